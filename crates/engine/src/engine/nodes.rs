//! Takes in nodes, and keeps those that reject pods out of use.

use super::Engine;
use crate::group::Timer;
use crate::inventory::health;
use crate::ledger::ChargeState;
use crate::model::{Name, Node, Notice};

impl Engine {
    pub(super) fn put_node(&mut self, name: &Name, node: Option<Node>) {
        let avoided = self.health.is_avoided(name);
        let node = node.map(|node| self.world.ledger().devices().equip(Node { avoided, ..node }));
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
        for (node, placed_at) in std::mem::take(&mut self.shifts.rejections) {
            if self.health.strike(&node, placed_at, self.world.ledger().version(), self.world.now()) {
                self.reevaluate_node(&node);
                self.world.announce(Notice::NodeAvoided {
                    node,
                    rejections: health::STRIKES,
                    period: health::MEMORY,
                });
            }
            self.world.timers_mut().set(Timer::NodeHealth, self.health.deadline());
        }
    }

    pub(super) fn forgive_nodes(&mut self) {
        self.health.forgive(self.world.now()).iter().for_each(|name| self.reevaluate_node(name));
        self.world.timers_mut().set(Timer::NodeHealth, self.health.deadline());
    }

    /// Call it when what the engine adds to the node, its devices or its health, has changed.
    pub(super) fn reevaluate_node(&mut self, name: &Name) {
        self.put_node(name, self.world.ledger().nodes().named(name).cloned());
    }
}
