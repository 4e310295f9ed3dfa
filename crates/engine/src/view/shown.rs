//! What is kept only to be shown, and which views may have changed.

use std::collections::{BTreeMap, BTreeSet};

use super::forecasts::Forecasts;
use super::positions::Positions;
use super::run_times::RunTimeBook;
use super::runs::Runs;
use super::scale_up::ScaleUp;
use super::tallies::Tallies;
use super::usage::Usage;
use crate::group::{Group, Groups, World};
use crate::ledger::Ledger;
use crate::model::{GroupId, Name, Notice, Warning};
use crate::queueing::Line;
use crate::quota::warnings;

#[derive(Clone, Default)]
pub struct Shown {
    /// Nobody reads the views, so no time is spent on their numbers.
    is_terse: bool,
    /// Neither usage nor run times are kept, and so nothing is forecast.
    keeps_no_accounts: bool,
    pub(super) tallies: Tallies,
    pub(super) positions: Positions,
    pub(super) scale_up: ScaleUp,
    pub usage: Usage,
    /// The queues, each with some of its users, whose use may have changed in this decision.
    pub usage_due: BTreeMap<Name, Vec<Name>>,
    pub runs: Runs,
    pub run_times: RunTimeBook,
    pub forecasts: Forecasts,
    pub(super) warnings: BTreeMap<Name, Vec<Warning>>,
    /// A queue or a node has changed since the warnings were found.
    are_warnings_stale: bool,
    pub changed_groups: BTreeSet<GroupId>,
    pub changed_queues: BTreeSet<Name>,
    pub changed_nodes: BTreeSet<Name>,
    pub changed_bookings: BTreeSet<Name>,
    /// The ledger's version when the Bookings were last reported. `None` if a group has been reviewed since.
    bookings_shown_at: Option<u64>,
    /// The groups whose reservation may have changed. That happens often, so they are reported at the next refresh.
    due_at_refresh: BTreeSet<GroupId>,
}

impl Shown {
    pub fn is_explaining(&self) -> bool {
        !self.is_terse
    }

    pub fn set_explaining(&mut self, is_explaining: bool) {
        self.is_terse = !is_explaining;
    }

    pub fn is_accounting(&self) -> bool {
        !self.keeps_no_accounts
    }

    pub fn stop_accounting(&mut self) {
        self.keeps_no_accounts = true;
        self.usage = Usage::default();
    }

    pub fn note_review(&mut self, group: &Group, world: &mut World) {
        for run in self.runs.note_review(group, world) {
            if self.is_accounting() && world.catalog().queues.get(&run.queue).is_some() {
                self.run_times.learn(&run);
            }
            world.announce(Notice::RunEnded(Box::new(run)));
        }
        self.bookings_shown_at = None;
        self.forecasts.note_review(group, world.now());
        self.changed_groups.insert(group.id().clone());
        self.changed_queues.extend(self.tallies.update(group));
        if group.minimum_demand().is_none() {
            self.positions.forget(group.id());
        }
        if group.demand().is_none() {
            self.scale_up.forget(group.id());
        }
    }

    /// Returns whether a refresh is due, as the group has come to lack nodes or ceased to.
    pub fn note_failed_try(&mut self, group: &Group, lacked_nodes: bool, line: &Line) -> bool {
        self.changed_groups.insert(group.id().clone());
        if self.is_explaining() {
            self.positions.note_arrival(group.id(), line);
        }
        if group.lacks_nodes() != lacked_nodes {
            self.scale_up.forget(group.id());
        }
        group.lacks_nodes() != lacked_nodes
    }

    pub fn report_at_refresh(&mut self, groups: impl Iterator<Item = GroupId>) {
        if self.is_explaining() {
            self.due_at_refresh.extend(groups);
        }
    }

    /// Any change to a group or to the ledger may change what is in a Booking's way.
    pub fn note_decision<'a>(&mut self, bookings: impl Iterator<Item = &'a Name>, ledger: &Ledger) {
        if self.bookings_shown_at.replace(ledger.version()) != Some(ledger.version()) {
            self.changed_bookings.extend(bookings.cloned());
        }
    }

    pub fn outdate_warnings(&mut self) {
        self.are_warnings_stale = self.is_explaining();
    }

    pub fn awaits_refresh(&self) -> bool {
        !self.due_at_refresh.is_empty() || self.are_warnings_stale
    }

    pub fn refresh(&mut self, line: &Line, groups: &Groups, world: &mut World) {
        if self.is_explaining() {
            self.changed_groups.extend(self.scale_up.judge(line, groups, world));
            self.changed_groups.extend(self.positions.update(line, world));
            self.changed_groups.append(&mut self.due_at_refresh);
        }
        if std::mem::take(&mut self.are_warnings_stale) {
            let new = warnings::of_all(&world.catalog().queues, world.ledger().nodes());
            let old = std::mem::replace(&mut self.warnings, new);
            let warned = old.keys().chain(self.warnings.keys());
            self.changed_queues.extend(warned.filter(|it| old.get(*it) != self.warnings.get(*it)).cloned());
        }
    }
}
