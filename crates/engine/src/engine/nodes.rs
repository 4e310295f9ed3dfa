//! Takes in nodes, and keeps those that reject pods out of use.

use super::Engine;
use crate::inventory::health;
use crate::ledger::ChargeKind;
use crate::model::{Name, Node, Notice, Pod};

impl Engine {
    pub(super) fn put_node(&mut self, name: &Name, node: Option<Node>) {
        let node = node.map(|node| {
            let mut allocatable = self.world.ledger.devices().count_for(&node);
            node.allocatable
                .iter()
                .filter(|(it, _)| !it.is_of_class())
                .for_each(|(it, amount)| allocatable.set(it, amount));
            Node { avoided: self.health.is_avoided(name), allocatable, ..node }
        });
        let known = self.world.ledger.nodes().named(name).and_then(|known| known.cards.as_ref());
        let has_other_cards = known != node.as_ref().and_then(|node| node.cards.as_ref());
        self.shifts.nodes |= self.world.ledger.put_node(name, node);
        if has_other_cards {
            self.world.notices.extend(self.lacked_card(name));
        }
    }

    /// Names a pod that is on a card which the node does not have.
    fn lacked_card(&self, name: &Name) -> Option<Notice> {
        let ledger = &self.world.ledger;
        let entry = ledger.nodes().get(ledger.nodes().find(name)?);
        let (all, mut charges) = (entry.shared_cards()?, entry.charges.iter().map(|id| ledger.get(*id)));
        let pod = charges.find(|it| it.kind == ChargeKind::Bound && it.cards.is_beyond(all))?.occupant.pod?;
        Some(Notice::CardsInDoubt { pod: self.world.pods.get(&pod)?.pod.reference(), node: name.clone() })
    }

    /// Only pods that this engine placed count, so tenants cannot frame a node with pods of their own binding.
    pub(super) fn note_rejection(&mut self, fact: &Pod) {
        let entry = self.world.pods.get_mut(&fact.uid).filter(|_| fact.rejected);
        let placed_at = entry.and_then(|entry| entry.placed_at.take());
        self.rejections.extend(fact.node.clone().zip(placed_at));
    }

    pub(super) fn judge_nodes(&mut self) {
        let mut changed = self.health.forgive(self.world.now);
        for (node, placed_at) in std::mem::take(&mut self.rejections) {
            if self.health.strike(&node, placed_at, self.world.ledger.version(), self.world.now) {
                let (rejections, period) = (health::STRIKES, health::MEMORY);
                self.world.notices.push(Notice::NodeAvoided { node: node.clone(), rejections, period });
                changed.push(node);
            }
        }
        changed.iter().for_each(|name| self.reevaluate_node(name));
    }

    /// What the engine adds to the node has changed.
    pub(super) fn reevaluate_node(&mut self, name: &Name) {
        self.put_node(name, self.world.ledger.nodes().named(name).cloned());
    }
}
