//! The values that the views return.

use std::collections::BTreeSet;

use super::bookings::BookingNote;
use super::tallies::Tally;
use crate::model::*;

#[derive(Clone, Debug)]
pub struct GroupView {
    pub phase: Phase,
    pub queue: Name,
    pub user: Name,
    pub progress: Progress,
    /// Why the minimum, or else the members beyond it, wait.
    pub blocker: Option<Blocker>,
    /// It has waited longer than `maxWaitSeconds`, and still waits.
    pub overdue: bool,
    /// Its place among the groups of its queue that wait for room or quota, from 1.
    pub position: Option<u32>,
    pub reservation: Option<ReservationView>,
    /// `None` unless it waits in line for its minimum, and could fit.
    pub forecast: Option<Forecast>,
    pub last_eviction: Option<LastEviction>,
    pub stuck_victim: Option<StuckVictim>,
    /// A member beyond the minimum that the API server does not let go, and the server's words.
    pub refused_eviction: Option<(Name, Name)>,
    /// A member that has failed or does not start, and why.
    pub trouble: Option<(Name, Name)>,
    pub booking: Option<BookingNote>,
    /// How many of the spares that it asks for it lacks, while it runs.
    pub spares_lacking: u32,
    pub end: Option<End>,
    pub min_member: u32,
    pub counts: Counts,
    pub charged: Resources,
    pub run: Option<RunRecord>,
    /// Present when the group is declared by its pods, so that its PodGroup is Muster's to write.
    pub generated: Option<Generated>,
}

/// A pod that was evicted for the group, and has not gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StuckVictim {
    pub node: Name,
    /// The API server has refused to let it go, as opposed to its being stuck terminating.
    pub is_refused: bool,
    /// Its name, and the server's words, are given only within its namespace.
    pub pod: Option<Name>,
    pub refusal: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct ReservationView {
    /// Empty if only quota is reserved.
    pub nodes: BTreeSet<Name>,
    pub demand: Resources,
    pub start: Option<Time>,
}

/// How far the group's minimum has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    NotAdmitted,
    Binding,
    Whole,
    /// It started whole, and is now below its minimum.
    Short,
    Over,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub waiting: u32,
    pub bound: u32,
    pub running: u32,
    pub ready: u32,
    pub succeeded: u32,
    pub failed: u32,
}

#[derive(Clone, Debug)]
pub struct Generated {
    /// [`Declaration::source`].
    pub spec: Name,
    pub owners: BTreeSet<Owner>,
    /// Some member has not ended.
    pub active: bool,
    pub lingering: Lingering,
}

/// Whether a generated PodGroup still has a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lingering {
    /// Some member, ended or not, still exists, or its job is known to be on its way back.
    Needed,
    /// Its pods have gone, and may be made again.
    Empty,
    /// Its pods have gone to other groups.
    Deserted,
}

#[derive(Clone, Debug)]
pub struct QueueView<'a> {
    /// Unlike the spec's, it tells of a missing parent or a cycle.
    pub state: &'a QueueState,
    /// The nearest ancestor that is not open, and its state.
    pub stopped_by: Option<(&'a Name, &'a QueueState)>,
    pub is_inner: bool,
    /// Its quota, or an ancestor's, allows no pod at all.
    pub lacks_quota: bool,
    pub warnings: &'a [Warning],
    pub overall: Account,
    pub pools: Vec<(Name, Account)>,
    pub groups: Tally,
    /// Since when its longest waiting group has had all its members.
    pub oldest_wait: Option<Time>,
    /// What is held or reserved on nodes for its own groups.
    pub idle: Resources,
    /// `None` until the first decision.
    pub usage: Option<&'a QueueUsage>,
}

/// A queue's limits and use, with the queues below it.
#[derive(Clone, Debug)]
pub struct Account {
    pub quota: Vec<(Resource, Amount)>,
    pub guaranteed: Vec<(Resource, Amount)>,
    pub used: Resources,
    pub borrowed: Resources,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChargeKind {
    Bound,
    Assumed,
    /// A hold for a running group, or for a ResourceClaim.
    Held,
    /// A hold for a group that waits.
    Reserved,
    Spare,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChargeView {
    pub node: Option<Name>,
    pub queue: Option<Name>,
    pub kind: ChargeKind,
    pub requests: Resources,
    pub cards: CardSet,
    pub devices: Vec<Shared<DeviceId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignalView<'a> {
    pub signal: &'a Name,
    /// On how many it fires.
    pub nodes: usize,
    pub is_trusted: bool,
}
