//! Room and quota kept for groups that wait.
//!
//! Invariant: on a node, a reservation is charged only what is idle, so it overcommits none. It is made afresh
//! whenever room comes free, before any other group is tried.

use fixedbitset::FixedBitSet;

use super::contenders::Class;
use super::order::Rank;
use crate::ledger::{Charge, ChargeId, ChargeKind, Ledger, NodeId, Occupant};
use crate::model::{GroupId, Name, Resources, Shape, Shared, Time};

pub struct Reservation {
    pub rank: Rank,
    pub class: Class,
    /// Pods have been evicted for it. It yields to nobody, and waits for nothing but pods that are leaving.
    pub firm: bool,
    /// What the group will be charged, pod by pod. Empty if only quota is reserved.
    pub slots: Vec<Charge>,
    /// What its `minResources` ask beyond those, which may be on any node.
    pub anywhere: Resources,
    pub demand: Resources,
    /// When all that it waits for will have ended, if that is known.
    pub start: Option<Time>,
    /// The longest wait for any one of its pods' room.
    pub longest: Wait,
    /// If only quota is reserved: the ledger's epoch when the nodes were found able to hold the group.
    pub epoch: u64,
    pub charges: Vec<ChargeId>,
}

/// What has been idle for a group. That is lost if it yields, so from then on it yields only to a higher tier,
/// to work within a guarantee, and to priority inside its queue.
#[derive(Clone, Copy, Default)]
pub struct Investment {
    /// Since when room on nodes has been.
    pub nodes: Option<Time>,
    pub quota: bool,
}

/// How long room may take to come free. The least is the soonest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait {
    /// Pods that are not preemptible and have no time limit, as notebooks and servers are, or are stuck terminating.
    pub lasting: u32,
    /// Pods with no time limit. Each is one more that may run for long, whatever its size.
    pub open_ended: u32,
    pub until: Time,
    pub amount: i128,
}

impl std::ops::Add for Wait {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            lasting: self.lasting + other.lasting,
            open_ended: self.open_ended + other.open_ended,
            until: self.until.max(other.until),
            amount: self.amount + other.amount,
        }
    }
}

impl Reservation {
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.slots.iter().filter_map(|slot| slot.node)
    }

    pub fn node_set(&self) -> FixedBitSet {
        self.nodes().map(|node| node.0).collect()
    }

    pub fn lift(&self, ledger: &mut Ledger) {
        self.charges.iter().for_each(|charge| ledger.release(*charge));
    }

    /// Charges it as if its group had started.
    pub fn fulfil(&self, ledger: &mut Ledger) {
        self.lift(ledger);
        self.slots
            .iter()
            .for_each(|slot| _ = ledger.add(Charge { kind: ChargeKind::Assumed, ..slot.clone() }));
        reserve(ledger, Some(&self.class.queue), self.anywhere.clone());
        reserve(ledger, None, self.anywhere.clone());
    }
}

/// Reserves quota, or with no queue, room on any node.
pub fn reserve(ledger: &mut Ledger, queue: Option<&Name>, requests: Resources) -> Option<ChargeId> {
    let shape = (!requests.is_empty()).then(|| Shared::new(Shape { requests, ..Shape::default() }))?;
    Some(ledger.add(Charge::new(shape, queue.cloned(), ChargeKind::Reserved, Occupant::default())))
}

#[derive(Default)]
pub struct Reservations {
    pub all: Vec<Reservation>,
    /// They must be made afresh before any group is tried.
    pub stale: bool,
}

impl Reservations {
    pub fn of(&self, group: &GroupId) -> Option<&Reservation> {
        self.all.iter().find(|reservation| reservation.rank.group == *group)
    }

    /// The group's own; those that will not need their room before it `ends`; and, unless they are firm, those
    /// behind it, which is all of them for a group that `completes` what is already running.
    pub fn open_to(&self, group: &GroupId, ends: Option<Time>, completes: bool) -> Vec<usize> {
        let own = self.all.iter().position(|it| it.rank.group == *group);
        let is_open = |(index, it): &(usize, &Reservation)| {
            let is_behind = completes || own.is_some_and(|own| own < *index);
            own == Some(*index)
                || (is_behind && !it.firm)
                || ends.zip(it.start).is_some_and(|(end, start)| end <= start)
        };
        self.all.iter().enumerate().filter(is_open).map(|(index, _)| index).collect()
    }

    /// An admission has released the charges of these.
    pub fn note_lifted(&mut self, indexes: &[usize]) {
        indexes.iter().for_each(|index| self.all[*index].charges.clear());
        self.stale |= !indexes.is_empty();
    }
}
