//! Whether some requests can each have devices of their own, by augmenting paths.

use crate::ledger::Work;
use crate::model::Effort;

/// More devices than this are left to the search, which bounds the stack here.
const MAX_WANTED: usize = 256;

/// Each of the `wants` is a number of devices, and the indexes of those that will do.
pub fn is_impossible(wants: &[(usize, Vec<usize>)], devices: usize, work: &Work) -> bool {
    let wanted = wants.iter().fold(0_usize, |sum, (count, _)| sum.saturating_add(*count));
    if wanted > devices.min(MAX_WANTED) {
        return wanted > devices;
    }
    let mut matching =
        Matching { wants, owners: vec![None; devices], is_asked: vec![false; wants.len()], work };
    let mut units = wants.iter().enumerate().flat_map(|(want, (count, _))| std::iter::repeat_n(want, *count));
    !units.all(|want| {
        matching.is_asked.fill(false);
        matching.give_one_more(want)
    })
}

struct Matching<'a> {
    wants: &'a [(usize, Vec<usize>)],
    owners: Vec<Option<usize>>,
    /// The wants that the present path has passed through.
    is_asked: Vec<bool>,
    work: &'a Work,
}

impl Matching<'_> {
    /// Gives the want a device that is free, or one whose owner can have another in its place.
    fn give_one_more(&mut self, want: usize) -> bool {
        let usable = &self.wants[want].1;
        self.is_asked[want] = true;
        self.work.spend(Effort::Devices, 1 + usable.len() / 16);
        let free = usable.iter().copied().find(|device| self.owners[*device].is_none());
        let found = free.or_else(|| {
            usable.iter().copied().find(|device| {
                self.owners[*device].is_some_and(|owner| !self.is_asked[owner] && self.give_one_more(owner))
            })
        });
        found.inspect(|device| self.owners[*device] = Some(want)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hall's theorem: it is impossible exactly if some of the requests together want more than they can use.
    #[test]
    fn it_agrees_with_a_count_over_every_subset_of_the_requests() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut impossible = 0;
        for _ in 0..2000 {
            let want = |_| (rng.usize(1..3), Vec::from_iter((0..7).filter(|_| rng.bool())));
            let wants = Vec::from_iter((0..4).map(want));
            let is_short = |subset: usize| {
                let chosen = wants.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
                let usable = std::collections::BTreeSet::from_iter(chosen.clone().flat_map(|(_, it)| &it.1));
                chosen.map(|(_, it)| it.0).sum::<usize>() > usable.len()
            };
            let expected = (0..16).any(is_short);
            assert_eq!(is_impossible(&wants, 7, &Work::default()), expected, "{wants:?}");
            impossible += usize::from(expected);
        }
        assert!((200..1800).contains(&impossible));
    }
}
