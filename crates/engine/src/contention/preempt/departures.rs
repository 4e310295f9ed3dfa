//! The room that is coming free by itself, and how soon.

use std::collections::BTreeSet;
use std::time::Duration;

use super::price::PROMPT;
use crate::admission::Admissions;
use crate::group::{Catalog, DemandKind, Groups, MemberState, will_be_held};
use crate::ledger::{Charge, ChargeId, Ledger};
use crate::model::{GroupId, capped};

/// All that a plan reads besides the ledger.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub groups: &'a Groups,
    pub admissions: &'a Admissions,
    pub catalog: &'a Catalog,
}

impl Scene<'_> {
    /// How long the charge's room takes to come free: from now if its pod is terminating, or else once that is deleted.
    pub fn time_to_leave(self, charge: &Charge) -> Duration {
        let Some(pod) =
            charge.occupant.pod.and_then(|uid| self.catalog.pod(uid)).filter(|it| it.node.is_some())
        else {
            return Duration::ZERO;
        };
        let cap = charge.queue.as_ref().and_then(|queue| self.catalog.queues.caps(queue).grace);
        pod.gone_by.map_or(capped(pod.template.grace, cap), |time| time.since(self.catalog.now))
    }

    pub fn has_slow_leavers(self, ledger: &Ledger) -> bool {
        ledger.leaving().any(|(_, charge)| self.time_to_leave(charge) > PROMPT)
    }

    /// Releases all that is going, however long that takes. Call it inside a transaction.
    pub fn release_all_going(self, ledger: &mut Ledger) {
        self.release_undone(ledger);
        ledger.release_leaving(self.catalog.now, |charge| !will_be_held(charge, self.groups, self.catalog));
    }

    /// Releases what will go promptly, and returns the charges that will go later. The room of the `doubtful` victims
    /// stays taken. Call it inside a transaction.
    pub fn release_prompt(self, doubtful: &[&GroupId], ledger: &mut Ledger) -> Vec<ChargeId> {
        self.release_undone(ledger);
        let is_doubtful =
            |charge: &Charge| charge.occupant.group.as_ref().is_some_and(|it| doubtful.contains(&it));
        for id in Vec::from_iter(ledger.leaving().filter(|(_, it)| is_doubtful(it)).map(|(id, _)| id)) {
            self.unbilled_if_evicted(id, ledger);
        }
        let is_going =
            |charge: &Charge| !is_doubtful(charge) && !will_be_held(charge, self.groups, self.catalog);
        ledger.release_leaving(self.catalog.now, |it| is_going(it) && self.time_to_leave(it) <= PROMPT);
        let slow = ledger.leaving().filter(|(_, it)| is_going(it) && !it.is_stuck(self.catalog.now));
        let slow = Vec::from_iter(slow.map(|(id, _)| id));
        slow.into_iter().map(|id| self.unbilled_if_evicted(id, ledger)).collect()
    }

    /// A queue has paid once it has lost a victim. Were that still its use, it would lose another for the same debt.
    fn unbilled_if_evicted(self, id: ChargeId, ledger: &mut Ledger) -> ChargeId {
        let charge = ledger.get(id);
        let pod = charge.occupant.pod.and_then(|uid| self.catalog.pod(uid));
        if pod.is_some_and(|pod| pod.terminating && pod.eviction_mark.is_none()) {
            return id;
        }
        let room = Charge { queue: None, ..charge.clone() };
        ledger.release(id);
        ledger.add(room)
    }

    /// The running groups whose holds are about to end, with their admission or with their eviction.
    pub fn losing_holds(self, ledger: &Ledger) -> BTreeSet<GroupId> {
        let undone = self.admissions.being_undone().filter(|(_, kind)| *kind == DemandKind::Start);
        let ended = ledger
            .running_holders()
            .chain(ledger.spare_holders())
            .filter(|id| self.groups.get(*id).is_some_and(|it| it.is_being_ended()));
        undone.map(|(id, _)| id).chain(ended).cloned().collect()
    }

    /// The room of replacements that were not bound becomes holds again, unless their gang goes too.
    fn release_undone(self, ledger: &mut Ledger) {
        let undone = self.admissions.being_undone().filter_map(|(id, kind)| {
            self.groups.get(id).filter(|it| kind != DemandKind::Restore || it.is_being_evicted())
        });
        let assumed = undone.flat_map(|group| group.members().pods(|state| state == MemberState::Assumed));
        let mut charges = Vec::from_iter(assumed.filter_map(|pod| self.catalog.pods.get(&pod)?.charge));
        for id in self.losing_holds(ledger) {
            charges.extend(
                ledger.held_for(&id).map(|(id, ..)| id).chain(ledger.spares_of(&id).map(|(id, ..)| id)),
            );
        }
        charges.sort();
        ledger.release_all(&charges);
    }
}
