//! What a running group stands to lose, in a form that time does not change.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Add;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::price::{ASSUMED_CHECKPOINT, Work};
use crate::group::checkpoints::{self, Saved};
use crate::group::{Catalog, Group, MemberState};
use crate::ledger::Ledger;
use crate::model::{Amount, Name, Shape, Shared, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Stake {
    /// The queue that pays for its pods.
    pub queue: Name,
    pub priority: i32,
    pub since: Time,
    pub reprieved_until: Option<Time>,
    pub saved: Option<Saved>,
    /// The live members. Most groups have only one kind, which then takes no allocation of its own.
    first: Option<Kind>,
    others: Vec<Kind>,
}

/// So many live members of one template.
#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    pub shape: Shared<Shape>,
    pub maker: Option<Name>,
    pub grace: Duration,
    pub count: u32,
}

impl Stake {
    pub fn of(group: &Group, (queue, since): (&Name, Time), catalog: &Catalog) -> Self {
        let mut kinds = group.members().that(MemberState::is_live).map(|set| Kind {
            shape: set.template.shape.clone(),
            maker: set.template.maker().cloned(),
            grace: set.template.grace,
            count: set.size(),
        });
        Self {
            queue: queue.clone(),
            priority: group.terms().priority,
            since,
            reprieved_until: group.reprieved_until(),
            saved: checkpoints::saved(group, catalog),
            first: kinds.next(),
            others: kinds.collect(),
        }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> + Clone {
        self.first.iter().chain(&self.others)
    }

    /// Its shape, if it has only one.
    pub fn only_shape(&self) -> Option<&Shared<Shape>> {
        let shape = &self.first.as_ref()?.shape;
        self.others.iter().all(|it| it.shape == *shape).then_some(shape)
    }

    /// From when its work is unsaved, and for how long at most.
    pub fn unsaved_span(&self) -> (Time, Duration) {
        match self.saved {
            None => (self.since, Duration::MAX),
            Some(Saved::At(time)) => (self.since.max(time), Duration::MAX),
            Some(Saved::Every(interval)) => (self.since, interval),
        }
    }

    pub fn work(&self, scales: &Scales, ledger: &Ledger) -> Work {
        self.kinds().map(|it| scales.work(self, &it.shape, it.count, ledger)).fold(Work::default(), Work::add)
    }

    pub fn is_for_good(&self, catalog: &Catalog) -> bool {
        is_for_good(self.kinds().map(|it| (it.maker.as_ref(), it.count)), catalog)
    }
}

/// Weighs work for one plan.
pub struct Scales {
    now: Time,
    /// Whether some group that the plan may take says how much of its work is saved.
    pub has_checkpoints: bool,
    shares: RefCell<FxHashMap<Shared<Shape>, Amount>>,
}

impl Scales {
    pub fn new(now: Time) -> Self {
        Self { now, has_checkpoints: false, shares: RefCell::default() }
    }

    /// That of so many of the group's pods.
    pub fn work(&self, stake: &Stake, shape: &Shared<Shape>, pods: u32, ledger: &Ledger) -> Work {
        let known = self.shares.borrow().get(shape).copied();
        let share = known.unwrap_or_else(|| {
            let (share, _) = ledger.nodes().dominant_share(&shape.under_one_name(ledger.devices().aliases()));
            *self.shares.borrow_mut().entry(shape.clone()).or_insert(share)
        });
        let run_time = self.now.since(stake.since);
        let (from, most) = stake.unsaved_span();
        let most = if self.has_checkpoints && stake.saved.is_none() { ASSUMED_CHECKPOINT } else { most };
        let unsaved = self.now.since(from).min(most);
        let over =
            |time: Duration| (share + 1).saturating_mul((i128::from(time.as_secs()) + 1) * i128::from(pods));
        Work { unsaved: over(unsaved), done: over(run_time) }
    }
}

/// Whether so many pods of each maker would not come back, or would take the rest of their job with them.
pub fn is_for_good<'a>(
    victims: impl Iterator<Item = (Option<&'a Name>, u32)> + Clone,
    catalog: &Catalog,
) -> bool {
    let is_lost =
        |(maker, count): (Option<&Name>, u32)| maker.is_none_or(|it| catalog.jobs.is_hurt_by(it, count));
    if victims.clone().nth(1).is_none() {
        return victims.into_iter().any(is_lost);
    }
    let mut by_maker = BTreeMap::<_, u32>::new();
    victims.for_each(|(maker, count)| *by_maker.entry(maker).or_default() += count);
    by_maker.into_iter().any(is_lost)
}
