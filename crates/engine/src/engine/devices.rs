//! Takes in the objects of Dynamic Resource Allocation, and works out which nodes and pods they concern.

use super::Engine;
use crate::model::{DeviceFact, Name, Slice};

impl Engine {
    pub(super) fn put_devices(&mut self, fact: DeviceFact) {
        let known = self.world.ledger().devices();
        let (claim, nodes): (_, Vec<Option<Name>>) = match &fact {
            DeviceFact::Claim(key, _) => (Some(key.clone()), Vec::new()),
            DeviceFact::Class(..) => {
                self.world.device_claims().note_class();
                (None, vec![None])
            }
            DeviceFact::Verdicts(selector, _) if known.is_of_class(selector) => {
                let judged = known.verdicts(selector).map_or(0, |old| old.judged_before());
                (None, known.slices_since(judged).flat_map(Slice::nodes).collect())
            }
            DeviceFact::TaintRule(..) => (None, vec![None]),
            DeviceFact::Verdicts(..) => (None, Vec::new()),
            // A new generation outdates the pool's other slices.
            DeviceFact::Slice(name, new) => {
                let slices = known.slice(name).into_iter().chain(new.as_deref());
                (
                    None,
                    slices
                        .flat_map(|slice| known.in_pool(&slice.pool).chain([slice]))
                        .flat_map(Slice::nodes)
                        .collect(),
                )
            }
        };
        let is_foreseen = matches!(&fact, DeviceFact::Claim(key, Some(claim)) if self.world.claim_book().foresees(key, claim));
        if self.world.ledger_mut().put_devices(fact) && !is_foreseen {
            self.world.ledger_mut().note_external_change();
            self.shifts.device_nodes.extend(nodes);
        }
        claim.into_iter().for_each(|key| self.world.device_claims().note_claim(&key));
    }

    pub(super) fn recount_devices(&mut self) {
        let (changed, nodes) = (std::mem::take(&mut self.shifts.device_nodes), self.world.ledger().nodes());
        let names: Vec<Name> = match changed.contains(&None) {
            true => nodes.ids().filter_map(|id| nodes.name(id).cloned()).collect(),
            false => changed.into_iter().flatten().collect(),
        };
        names.iter().for_each(|name| self.reevaluate_node(name));
    }
}
