//! Takes in nodes, gives each the verdict on its health, and has them booked.

use std::time::Duration;

use super::Engine;
use crate::group::Timer;
use crate::inventory::Fleet;
use crate::ledger::ChargeState;
use crate::model::{Name, Node, Notice};

impl Engine {
    /// How long a node is on probation after a fault. With zero, none ever is. Call it before the first decision.
    pub fn set_probation(&mut self, period: Duration) {
        self.health.set_period(period);
    }

    pub(super) fn take_in_node(&mut self, name: &Name, mut node: Option<Node>) {
        self.health.note(name, node.as_mut().map(|node| std::mem::take(&mut node.symptoms)));
        self.put_node(name, node);
    }

    fn put_node(&mut self, name: &Name, node: Option<Node>) {
        let health = self.health.of(name);
        let node = node.map(|node| self.world.ledger().devices().equip(Node { health, ..node }));
        let known = self.world.ledger().nodes().named(name).and_then(|known| known.cards.as_ref());
        let has_other_cards = known != node.as_ref().and_then(|node| node.cards.as_ref());
        self.shifts.nodes |= self.world.ledger_mut().put_node(name, node);
        if has_other_cards && let Some(notice) = self.lacked_card(name) {
            self.world.announce(notice);
        }
    }

    /// Names a pod that is on a card which the node does not have.
    fn lacked_card(&self, name: &Name) -> Option<Notice> {
        let ledger = self.world.ledger();
        let entry = ledger.nodes().get(ledger.nodes().find(name)?);
        let (all, mut charges) = (entry.shared_cards()?, entry.charges.iter().map(|id| ledger.get(*id)));
        let pod =
            charges.find(|it| it.state == ChargeState::Bound && it.cards.is_beyond(all))?.occupant.pod?;
        Some(Notice::CardsInDoubt { pod: self.world.catalog().pod(pod)?.reference(), node: name.clone() })
    }

    pub(super) fn judge_nodes(&mut self) {
        let (now, ledger) = (self.world.now(), self.world.ledger());
        for (node, placed_at) in std::mem::take(&mut self.shifts.rejections) {
            self.health.strike(&node, placed_at, ledger.version(), now);
        }
        if self.shifts.nodes || self.health.is_due(now) {
            let (nodes, with_gpus) = (ledger.nodes(), ledger.nodes().with_accelerators());
            let has_gpus = &|name: &Name| nodes.find(name).is_some_and(|id| with_gpus.contains(id.0));
            let fleet = Fleet { nodes: nodes.ids().count(), gpu_nodes: with_gpus.count_ones(..), has_gpus };
            let (judged, news) = self.health.judge(&fleet, now);
            judged.iter().for_each(|name| self.reevaluate_node(name));
            news.into_iter().for_each(|news| self.world.announce(Notice::Health(news)));
            self.shown.changed_nodes.extend(judged);
        }
        self.world.timers_mut().set(Timer::NodeHealth, self.health.deadline());
    }

    /// Returns whether the booked nodes, or who may use them, have changed.
    pub(super) fn judge_bookings(&mut self, has_cluster_changed: bool) -> bool {
        if !has_cluster_changed && !self.booker.is_due(self.world.now()) {
            return false;
        }
        self.shown.changed_bookings.extend(self.booker.current().cloned());
        let has_changed = self.booker.judge(&self.groups, &mut self.world);
        // A node that one Booking has given up may suit another that was judged before it.
        while has_changed && self.booker.judge(&self.groups, &mut self.world) {}
        if has_changed {
            self.world.ledger_mut().note_hardware_change();
            self.to_review.extend(self.groups.keys().cloned());
        }
        self.world.timers_mut().set(Timer::Booking, self.booker.deadline());
        has_changed
    }

    /// Call it when what the engine adds to the node, its devices or its health, has changed.
    pub(super) fn reevaluate_node(&mut self, name: &Name) {
        self.put_node(name, self.world.ledger().nodes().named(name).cloned());
    }
}
