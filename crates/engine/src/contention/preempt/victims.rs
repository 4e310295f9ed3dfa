//! Chooses victims among the candidates, as placement asks for their room.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use super::candidate::{Candidate, Take};
use super::candidates::Candidates;
use super::price::{Loss, Work, within_budgets};
use crate::group::{Surplus, Unit};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId, Occupant};
use crate::model::{Amount, Cause, GroupId, ObjectKey, Resource};
use crate::place::{Clearing, ToPrice};

/// Charges that go together.
#[derive(Clone)]
pub struct Victim {
    pub take: Take,
    pub loss: Loss,
    /// Set if the charges are those of a group that may be evicted, and not loose ones.
    pub cause: Option<Cause>,
    /// `None` for another scheduler's pod, which can only be waited for.
    pub group: Option<GroupId>,
    pub charges: Vec<(ChargeId, Charge)>,
}

/// One way of choosing among the candidates.
#[derive(Clone, Copy)]
pub struct Approach {
    pub may_break_budgets: bool,
    pub may_be_slow: bool,
    pub parting: Parting,
}

/// Which members may go without their gang.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parting {
    /// The youngest that are beyond the minimum. Each other pod costs its whole gang.
    Youngest,
    /// Any that are beyond it. A pod costs its part of what goes with it, which suits a claimant that needs many nodes.
    ProRata,
    /// None. A queue that has borrowed a little is within its guarantee after one victim, so that one must be enough.
    Never,
}

/// The victims that one approach has chosen so far.
#[derive(Clone)]
pub struct Victims<'a, 's> {
    candidates: &'a Candidates<'s>,
    approach: Approach,
    surpluses: BTreeMap<&'a GroupId, Surplus>,
    gone: FixedBitSet,
    disrupted: BTreeMap<&'a ObjectKey, u32>,
    pub taken: Vec<Victim>,
}

impl<'a, 's> Victims<'a, 's> {
    pub fn new(candidates: &'a Candidates<'s>, approach: Approach) -> Self {
        let (surpluses, gone, disrupted) = Default::default();
        Self { candidates, approach, surpluses, gone, disrupted, taken: Vec::new() }
    }

    /// The least that must be done to have the charge's room, and what that loses.
    fn cheapest_take(&self, ledger: &Ledger, id: ChargeId) -> Option<(Take, Loss)> {
        if self.gone.contains(id.index()) {
            return None;
        }
        if let Some(loose) = self.candidates.loose.get(&id) {
            return Some(*loose);
        }
        let candidate = self.candidates.of(id, ledger)?;
        if candidate.admission.contains(&id) {
            let work = Work::nominal(candidate.admission.len());
            return Some((Take::Admission, Loss::new(candidate.grade, work, candidate.admission_ends_in)));
        }
        match self.without_gang(ledger, candidate, id) {
            Some(part) => Some(part),
            None if candidate.pods.is_empty() => None,
            None => Some((Take::Gang, candidate.whole)),
        }
    }

    /// What goes with the pod, and the loss, if its gang can run on without it.
    fn without_gang(&self, ledger: &Ledger, candidate: &Candidate, id: ChargeId) -> Option<(Take, Loss)> {
        let (scene, surplus) = (self.candidates.scene, self.surpluses.get(candidate.group.id()));
        let Occupant { pod, role, segment, .. } = &ledger.get(id).occupant;
        let pod = scene.catalog.pod((*pod)?).filter(|it| it.node.is_some() && !it.terminating)?;
        let may_part = match self.approach.parting {
            Parting::Youngest => candidate.parting.contains(&pod.uid),
            parting => parting == Parting::ProRata,
        };
        if !may_part {
            return None;
        }
        Some(match surplus.unwrap_or(&candidate.surplus).allows(role, segment)? {
            Unit::Member => {
                (Take::Member, candidate.price_part(&[id], (scene, &self.candidates.scales), ledger))
            }
            Unit::Segment => (Take::Segment, candidate.segments.get(segment.as_ref()?)?.1),
        })
    }

    /// The live pods of the charge's segment.
    fn segment_of(&self, ledger: &Ledger, id: ChargeId) -> Option<&'a [ChargeId]> {
        Some(&self.candidates.of(id, ledger)?.segments.get(ledger.get(id).occupant.segment.as_ref()?)?.0)
    }

    /// Whether the group may still lose these charges. Earlier victims may have brought its queue back within its
    /// guarantee, or used up a disruption budget.
    fn admit_loss(
        &mut self,
        ledger: &Ledger,
        candidate: &'a Candidate,
        take: Take,
        charges: &[&Charge],
    ) -> bool {
        let (budgets, mut disrupted) = (&self.candidates.scene.catalog.budgets, self.disrupted.clone());
        let is_allowed =
            within_budgets(budgets, &mut disrupted, charges.iter().copied().filter(|it| it.is_live()));
        if !self.candidates.may_take(candidate, charges, ledger)
            || !(is_allowed || self.approach.may_break_budgets)
        {
            return false;
        }
        self.disrupted = disrupted;
        if matches!(take, Take::Member | Take::Segment) {
            let surplus =
                self.surpluses.entry(candidate.group.id()).or_insert_with(|| candidate.surplus.clone());
            surplus.take(&charges[0].occupant.role, &charges[0].occupant.segment);
        }
        true
    }
}

impl Clearing for Victims<'_, '_> {
    type Price = Loss;
    const IS_CHOICE_BINDING: bool = true;

    fn to_price(&self, ledger: &Ledger, nodes: FixedBitSet, main: (&Resource, Amount)) -> ToPrice<Loss> {
        ToPrice::Bounded(self.candidates.least_losses(&nodes, main, ledger))
    }

    fn price(&self, ledger: &Ledger, id: ChargeId) -> Option<Loss> {
        let is_pro_rata = self.approach.parting == Parting::ProRata;
        let (loss, pods) = match self.candidates.whole_price(id, ledger) {
            Some(whole) if !self.gone.contains(id.index()) && !self.candidates.loose.contains_key(&id) => {
                whole
            }
            _ => match self.cheapest_take(ledger, id)? {
                (Take::Gang, loss) => (loss, self.candidates.of(id, ledger)?.pods.len()),
                (Take::Segment, loss) => (loss, self.segment_of(ledger, id)?.len()),
                (_, loss) => (loss, 1),
            },
        };
        let loss = if is_pro_rata { loss.part(pods) } else { loss };
        let Approach { may_break_budgets, may_be_slow, .. } = self.approach;
        ((may_break_budgets || !loss.grade.breaks_budget) && (may_be_slow || loss.is_prompt()))
            .then_some(loss)
    }

    fn may_clear_all(&self, ledger: &mut Ledger, ids: &[ChargeId]) -> bool {
        let (surpluses, gone, disrupted) =
            (self.surpluses.clone(), self.gone.clone(), self.disrupted.clone());
        let mut trial = Victims { surpluses, gone, disrupted, taken: Vec::new(), ..*self };
        ledger.suppose(|ledger| {
            ids.iter().all(|id| trial.gone.contains(id.index()) || !trial.clear(ledger, *id).is_empty())
        })
    }

    fn clear(&mut self, ledger: &mut Ledger, id: ChargeId) -> Vec<NodeId> {
        let Some((take, loss)) = self.price(ledger, id).and_then(|_| self.cheapest_take(ledger, id)) else {
            return Vec::new();
        };
        let candidate =
            if self.candidates.loose.contains_key(&id) { None } else { self.candidates.of(id, ledger) };
        let mut ids = match (take, candidate) {
            (Take::Gang, Some(candidate)) => candidate.charges().collect(),
            (Take::Admission, Some(candidate)) => candidate.admission.clone(),
            (Take::Segment, _) => self.segment_of(ledger, id).unwrap_or_default().to_vec(),
            _ => vec![id],
        };
        ids.retain(|id| !self.gone.contains(id.index()));
        let charges = Vec::from_iter(ids.iter().map(|id| ledger.get(*id)));
        if candidate.is_some_and(|candidate| !self.admit_loss(ledger, candidate, take, &charges)) {
            return Vec::new();
        }
        let nodes = charges.iter().filter_map(|charge| charge.node).collect();
        let group = candidate.map(|it| it.group.id()).or(charges[0].occupant.group.as_ref()).cloned();
        let charges = ids.iter().copied().zip(charges.into_iter().cloned()).collect();
        self.taken.push(Victim { take, loss, cause: candidate.map(|it| it.cause), group, charges });
        ledger.release_all(&ids);
        self.gone.extend(ids.into_iter().map(ChargeId::index));
        nodes
    }
}
