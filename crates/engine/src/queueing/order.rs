//! The one order in which groups are served.

use std::collections::{BTreeMap, BTreeSet, btree_set};
use std::iter::Peekable;

use rustc_hash::FxHashMap;

use crate::admission::added_bill;
use crate::group::{Catalog, Groups};
use crate::ledger::Ledger;
use crate::model::{Bill, Effort, GroupId, Meter, Name, Payer, QueueSpec, Rank, Tier, Time, limit_on};
use crate::quota::{Share, guarantee};

/// Of the users who take turns in a queue, so many are compared: those whose first groups have waited longest.
pub const USERS_COMPARED: usize = 1024;

/// Whether a guarantee covers what a group asks for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    Owed,
    Borrowed,
}

/// Completions come first, then what is owed, and in each minimums come before members beyond them.
pub type Standing = (bool, Cover, Tier);

/// A group's place among the first groups of all queues; the least goes first.
///
/// Priority never decides between queues, or any tenant could put itself first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn<'a> {
    pub standing: Standing,
    /// From the root of its queue's tree down, so that siblings are compared.
    shares: Vec<Share>,
    age: (Time, &'a GroupId),
}

pub fn turn<'a>(
    queue: &Name,
    rank: &'a Rank,
    groups: &Groups,
    catalog: &Catalog,
    ledger: &Ledger,
) -> Turn<'a> {
    let bill = || groups.get(&rank.group).map(|group| added_bill(group, ledger)).unwrap_or_default();
    turn_for(queue, rank, bill, catalog, ledger)
}

/// The same, for a group that would add this bill to its queue's use.
pub fn turn_for<'a>(
    queue: &Name,
    rank: &'a Rank,
    bill: impl FnOnce() -> Bill,
    catalog: &Catalog,
    ledger: &Ledger,
) -> Turn<'a> {
    let shares = shares_down(catalog.queues.lineage(queue), catalog, ledger);
    let is_owed = guarantee::covers(&catalog.queues, ledger, queue, bill);
    Turn {
        standing: (
            rank.tier != Tier::Completion,
            if is_owed { Cover::Owed } else { Cover::Borrowed },
            rank.tier,
        ),
        shares,
        age: (rank.queued_at, &rank.group),
    }
}

fn shares_down<'a>(
    lineage: impl Iterator<Item = (&'a Name, &'a QueueSpec)>,
    catalog: &Catalog,
    ledger: &Ledger,
) -> Vec<Share> {
    let mut shares = Vec::from_iter(lineage.map(|level| catalog.history.share_of_queue(level, ledger)));
    shares.reverse();
    shares
}

/// The share of the group's user. `None` unless the queue's users take turns.
pub fn user_share(queue: &Name, rank: &Rank, catalog: &Catalog, ledger: &Ledger) -> Option<Share> {
    let (user, queue) = (rank.user.as_ref()?, catalog.queues.fair_to_users(queue)?);
    ledger.work().spend(Effort::Members, 4);
    Some(catalog.history.share_of_user(Payer { queue, user }, ledger))
}

/// The one to serve next of a queue's groups, which come in the order of their ranks.
pub fn first_in_queue<'a>(
    queue: &Name,
    ranks: impl Iterator<Item = &'a Rank>,
    catalog: &Catalog,
    ledger: &Ledger,
) -> Option<&'a Rank> {
    let mut ranks = ranks.peekable();
    let first = *ranks.peek()?;
    let peers = ranks.take_while(|it| it.band() == first.band());
    let peers = peers.take(if first.user.is_some() { USERS_COMPARED } else { 1 });
    peers.min_by_key(|rank| user_share(queue, rank, catalog, ledger))
}

/// The candidate to serve next: the first of each queue, and between queues by turn. The `overdrawn` queues go last.
pub fn first<'a>(
    mut candidates: Vec<(&'a Name, &'a Rank)>,
    overdrawn: &BTreeSet<Name>,
    groups: &Groups,
    catalog: &Catalog,
    ledger: &Ledger,
) -> Option<(&'a Name, &'a Rank)> {
    candidates.sort();
    let firsts = candidates.chunk_by(|a, b| a.0 == b.0).filter_map(|of_queue| {
        let queue = of_queue[0].0;
        Some((queue, first_in_queue(queue, of_queue.iter().map(|(_, rank)| *rank), catalog, ledger)?))
    });
    let candidates = Vec::from_iter(firsts);
    if let [only] = candidates[..] {
        return Some(only);
    }
    let place = |(queue, rank): &(&Name, &'a Rank)| {
        (overdrawn.contains(*queue), turn(queue, rank, groups, catalog, ledger))
    };
    candidates.into_iter().min_by_key(place)
}

/// Many queues, kept in the order of their turns so that a decision need not work each out again.
///
/// Siblings have all shares in common but their own, so their order changes only with their own share. The caller takes a
/// queue out when that, or its first group, has changed, and starts afresh when a node or a Queue has.
#[derive(Clone, Default)]
pub struct Ranking {
    families: BTreeMap<Family, BTreeSet<(Key, Name)>>,
    places: FxHashMap<Name, (Family, Key)>,
}

/// The standing, since when room has been idle for the group, the queue's own share, and the group's age.
type Key = (Standing, Time, Share, Time, GroupId);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Family {
    Below(Option<Name>),
    /// The queue stands on an ancestor's guarantee, so its turn changes with its siblings' use.
    Alone(Name),
}

impl Ranking {
    pub fn insert(&mut self, queue: &Name, turn: &Turn, idle_since: Time, catalog: &Catalog) {
        self.remove(queue);
        let mut lineage = catalog.queues.lineage(queue).map(|(_, spec)| &spec.guaranteed);
        let own = lineage.next();
        let is_named =
            |meter: &Meter| own.is_some_and(|own| limit_on(own, &Meter::overall(&meter.resource)).is_some());
        let family = match lineage.flatten().all(|(meter, _)| is_named(meter)) {
            true => Family::Below(catalog.queues.parents().get(queue).cloned()),
            false => Family::Alone(queue.clone()),
        };
        let key = (
            turn.standing,
            idle_since,
            turn.shares.last().copied().unwrap_or_default(),
            turn.age.0,
            turn.age.1.clone(),
        );
        self.families.entry(family.clone()).or_default().insert((key.clone(), queue.clone()));
        self.places.insert(queue.clone(), (family, key));
    }

    pub fn remove(&mut self, queue: &Name) {
        let Some((family, key)) = self.places.remove(queue) else { return };
        if self.families.get_mut(&family).is_some_and(|it| it.remove(&(key, queue.clone())) && it.is_empty())
        {
            self.families.remove(&family);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Lists of queues, each in order. The first of all is the first of one of them.
    pub fn lists<'a>(&'a self, catalog: &Catalog, ledger: &Ledger) -> Vec<Merged<'a>> {
        let (mut lists, mut siblings) = (Vec::new(), Vec::new());
        for (family, queues) in &self.families {
            let Family::Below(parent) = family else {
                lists.push(Merged(vec![(Vec::new(), queues.iter().peekable())]));
                continue;
            };
            let above = parent.iter().flat_map(|parent| catalog.queues.lineage(parent));
            siblings.push((shares_down(above, catalog, ledger), queues.iter().peekable()));
        }
        lists.push(Merged(siblings));
        lists
    }
}

/// The queues of several families in the order of their turns. Each family comes with its ancestors' shares.
pub struct Merged<'a>(Vec<(Vec<Share>, Siblings<'a>)>);
type Siblings<'a> = Peekable<btree_set::Iter<'a, (Key, Name)>>;

impl<'a> Iterator for Merged<'a> {
    type Item = &'a Name;

    fn next(&mut self) -> Option<&'a Name> {
        let heads = self
            .0
            .iter_mut()
            .enumerate()
            .filter_map(|(family, (above, rest))| Some((family, &*above, &rest.peek()?.0)));
        let (family, ..) = heads.min_by(|(_, above_a, a), (_, above_b, b)| {
            let by_share = || above_a.iter().chain([&a.2]).cmp(above_b.iter().chain([&b.2]));
            (a.0, a.1).cmp(&(b.0, b.1)).then_with(by_share).then_with(|| (a.3, &a.4).cmp(&(b.3, &b.4)))
        })?;
        self.0[family].1.next().map(|(_, queue)| queue)
    }
}
