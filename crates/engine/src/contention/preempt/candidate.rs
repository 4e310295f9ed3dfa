//! One group that a plan may take from: which of its charges go together, and what each loss is.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;
use std::time::Duration;

use super::departures::Scene;
use super::price::{self, Grade, Loss, Work};
use super::stake::{Scales, Stake, is_for_good};
use crate::group::{DemandKind, Group, MemberSet, MemberState, Surplus, Unit, will_be_held};
use crate::ledger::{Charge, ChargeId, Ledger};
use crate::model::{Cause, Segment, Uid};

/// What a plan does to have some room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Take {
    /// Evicts a whole gang, which gives up its holds and its admission too.
    Gang,
    /// Evicts a member beyond its gang's minimum.
    Member,
    /// Evicts a segment beyond its gang's minimum.
    Segment,
    /// Gives up an admission that is still preparing, or the room that is held for a restart. No pod is deleted.
    Admission,
    /// Takes a hold off its node.
    Hold,
    /// Ends a spare, which its gang gets back when room is free.
    Spare,
    /// Shortens a terminating pod's grace period to its queue's cap.
    Grace,
    /// Waits for a pod that is slow to terminate.
    Wait,
}

/// A group that the rules allow to be evicted.
pub struct Candidate<'a> {
    pub group: &'a Group,
    pub stake: Stake,
    pub cause: Cause,
    pub grade: Grade,

    /// The live pods, the youngest first.
    pub pods: Vec<(Uid, ChargeId)>,
    /// What its admission has been granted, or is held for its restart, if the rest of the group does not depend on that.
    pub admission: Vec<ChargeId>,
    /// How long the terminating pods among those take to go.
    pub admission_ends_in: Duration,
    /// All else that goes with the gang: holds, replacements, and terminating pods whose room would be held.
    pub rest: Vec<ChargeId>,
    pub whole: Loss,
    pub surplus: Surplus,
    /// The youngest pods that together are beyond the minimum.
    pub parting: BTreeSet<Uid>,
    /// The live pods of each segment, and what their eviction would lose.
    pub segments: BTreeMap<&'a Segment, (Vec<ChargeId>, Loss)>,
}

impl<'a> Candidate<'a> {
    /// It has no prices yet.
    pub fn new(
        group: &'a Group,
        stake: Stake,
        cause: Cause,
        preparing: Option<DemandKind>,
        scene: Scene,
        ledger: &Ledger,
    ) -> Self {
        let (members, catalog) = (group.members(), scene.catalog);
        let charge_of = |pod: Uid| catalog.pods.get(&pod)?.charge;
        let live =
            members.that(MemberState::is_live).flat_map(|set| set.pods.iter().map(move |it| (it, set)));
        let mut live = Vec::from_iter(live);
        live.sort_by(|(a, _), (b, _)| b.cmp(a));
        let (surplus, mut going) = (Surplus::of(group), BTreeSet::new());
        let mut left = surplus.clone();
        let may_part = |(_, set): &&(_, &'a MemberSet)| {
            let parting = if going.contains(&set.segment) {
                Some(Unit::Segment)
            } else {
                left.take(&set.template.role, &set.segment)
            };
            going.extend((parting == Some(Unit::Segment)).then(|| set.segment.clone()));
            parting.is_some()
        };
        let parting = live.iter().filter(may_part).map(|(member, _)| member.uid).collect();
        let mut segments = BTreeMap::<_, Vec<_>>::new();
        for (member, segment) in live.iter().filter_map(|(member, set)| Some((member, set.segment.as_ref()?)))
        {
            segments.entry(segment).or_default().extend(charge_of(member.uid));
        }
        let pods = Vec::from_iter(live.iter().filter_map(|(it, _)| Some((it.uid, charge_of(it.uid)?))));

        let mut admission =
            Vec::from_iter(members.pods(|state| state == MemberState::Assumed).filter_map(charge_of));
        let holds = ledger.held_for(group.id()).map(|(id, ..)| id);
        let mut rest = Vec::from_iter(holds.chain(ledger.spares_of(group.id()).map(|(id, ..)| id)));
        let leaving = members.pods(|state| state == MemberState::Leaving).filter_map(charge_of);
        let is_held = |charge| will_be_held(charge, scene.groups, catalog) && !charge.is_stuck(catalog.now);
        rest.extend(leaving.filter(|id| is_held(ledger.get(*id))));
        match preparing {
            _ if pods.is_empty() => admission.append(&mut rest),
            Some(DemandKind::Extend) => {}
            _ => rest.append(&mut admission),
        }

        let segments =
            segments.into_iter().map(|(segment, pods)| (segment, (pods, Loss::default()))).collect();
        Self {
            group,
            stake,
            cause,
            grade: Grade::default(),
            pods,
            admission_ends_in: admission
                .iter()
                .map(|id| scene.time_to_leave(ledger.get(*id)))
                .max()
                .unwrap_or_default(),
            admission,
            rest,
            whole: Loss::default(),
            surplus,
            parting,
            segments,
        }
    }

    pub fn set_prices(&mut self, grade: Grade, (scene, scales): (Scene, &Scales), ledger: &Ledger) {
        self.grade = grade;
        self.whole = self.price_whole((scene, scales), ledger);
        for (segment, (pods, _)) in std::mem::take(&mut self.segments) {
            let loss = self.price_part(&pods, (scene, scales), ledger);
            self.segments.insert(segment, (pods, loss));
        }
    }

    pub fn charges(&self) -> impl Iterator<Item = ChargeId> {
        self.pods.iter().map(|(_, id)| id).chain(&self.admission).chain(&self.rest).copied()
    }

    fn price_whole(&self, (scene, scales): (Scene, &Scales), ledger: &Ledger) -> Loss {
        let pods = self.pods.iter().map(|(_, id)| ledger.get(*id));
        let breaks_budget = !price::within_budgets(&scene.catalog.budgets, &mut BTreeMap::new(), pods);
        let slowest = self.charges().map(|id| scene.time_to_leave(ledger.get(id))).max().unwrap_or_default();
        whole_loss(&self.stake, (Grade { breaks_budget, ..self.grade }, slowest), (scene, scales), ledger)
    }

    /// The loss of live pods that go while their gang runs on.
    pub fn price_part(&self, ids: &[ChargeId], (scene, scales): (Scene, &Scales), ledger: &Ledger) -> Loss {
        let pods = || ids.iter().map(|id| ledger.get(*id));
        let victims = pods().filter_map(|charge| scene.catalog.pod(charge.occupant.pod?));
        let for_good = is_for_good(victims.map(|pod| (pod.template.maker(), 1)), scene.catalog);
        let breaks_budget = !price::within_budgets(&scene.catalog.budgets, &mut BTreeMap::new(), pods());
        let grade = Grade { breaks_budget, for_good, is_running: true, ..self.grade };
        let work = |charge: &Charge| scales.work(&self.stake, &charge.shape, 1, ledger);
        let slowest = pods().map(|charge| scene.time_to_leave(charge)).max().unwrap_or_default();
        Loss::new(grade, pods().map(work).fold(Work::default(), Work::add), slowest)
    }
}

/// The loss of a whole gang, whose last charge takes so long to go.
pub fn whole_loss(
    stake: &Stake,
    (grade, slowest): (Grade, Duration),
    (scene, scales): (Scene, &Scales),
    ledger: &Ledger,
) -> Loss {
    let grade =
        Grade { for_good: stake.is_for_good(scene.catalog), whole_gang: true, is_running: true, ..grade };
    Loss::new(grade, stake.work(scales, ledger), slowest)
}
