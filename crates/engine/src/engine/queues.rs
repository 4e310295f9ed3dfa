//! Takes in Queues, and keeps the ledger's accounts in step with their tree.

use std::collections::BTreeSet;

use super::Engine;
use crate::ledger::{Charge, Hold, HoldScope, Purpose};
use crate::model::{Bill, Name, Payer, QueueSpec, QueueState, Resources, put};

const MAX_QUEUES: usize = 20_000;

impl Engine {
    /// Raises the queue's use to this, for a reader that may see the Queue's status and not all its pods. Call it after
    /// a decision, and for a queue before its parent.
    pub fn suppose_use(&mut self, queue: &Name, used: &Bill) {
        let scope = HoldScope::Quota(used.less(self.world.ledger().used(queue)));
        let hold = Hold { holder: None, purpose: Purpose::Unseen, scope, from: None, until: None };
        let payer = Payer { queue, user: &Name::default() };
        self.world.ledger_mut().add(Charge::unplaced(Resources::default(), Some(payer), hold));
    }

    pub(super) fn put_queue_within_limit(&mut self, name: Name, spec: Option<QueueSpec>) {
        let is_new_and_too_many =
            self.queues_in_use() >= MAX_QUEUES && self.world.catalog().queues.get(&name).is_none();
        let is_surplus = self.surplus_queues.remove(&name).is_some() || is_new_and_too_many;
        match spec {
            Some(spec) if is_surplus => {
                self.surplus_queues.insert(name.clone(), spec);
                let problem = format!("the cluster already has {MAX_QUEUES} Queues, which is the limit");
                self.put_queue(
                    name,
                    Some(QueueSpec { state: QueueState::Invalid(problem.into()), ..QueueSpec::default() }),
                );
            }
            spec => self.put_queue(name, spec),
        }
        if self.queues_in_use() < MAX_QUEUES
            && let Some((name, spec)) = self.surplus_queues.pop_first()
        {
            self.put_queue(name, Some(spec));
        }
    }

    fn queues_in_use(&self) -> usize {
        self.world.catalog().queues.specs.len() - self.surplus_queues.len()
    }

    fn put_queue(&mut self, name: Name, mut spec: Option<QueueSpec>) {
        let queues = self.world.queues_mut();
        // The time in the queue's status may be from an earlier closing.
        if let Some(QueueSpec { state: QueueState::Closed(since), .. }) = &mut spec {
            match queues.get(&name).map(|known| &known.state) {
                Some(QueueState::Closed(known)) => *since = *known,
                Some(_) => *since = None,
                None => {}
            }
        }
        if put(&mut queues.specs, &name, spec) {
            self.shifts.queues.insert(name.clone());
        }
        self.shown.changed_queues.insert(name);
    }

    /// Returns whether the edits to these queues have changed the tree.
    pub(super) fn rebuild_queues(&mut self, edited: &BTreeSet<Name>) -> bool {
        if edited.is_empty() {
            return false;
        }
        let now = self.world.now();
        for name in edited {
            if let Some(QueueSpec { state: QueueState::Closed(since), .. }) =
                self.world.queues_mut().specs.get_mut(name)
            {
                since.get_or_insert(now);
            }
        }
        let is_reshaped = self.world.queues_mut().rebuild();
        if is_reshaped {
            let (ledger, catalog) = self.world.split();
            ledger.set_tree(catalog.queues.parents().clone(), catalog.queues.pool_meters());
        }
        let queues = &self.world.catalog().queues;
        let is_affected =
            |name: &&Name| is_reshaped || queues.lineage(name).any(|(it, _)| edited.contains(it));
        self.shown.changed_queues.extend(queues.specs.keys().filter(is_affected).cloned());
        self.reserver.invalidate();
        self.refresh_soon();
        is_reshaped
    }
}
