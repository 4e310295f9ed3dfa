//! An admission's state machine: its prepare steps, then the Bindings.
//!
//! Invariant: a pod keeps its room until it is known to be bound, or known never to become so.

use std::collections::BTreeMap;
use std::time::Duration;

use super::prepare::{self, Context, Prepare, Readiness};
use super::slots::{self, Slots, Tries};
use crate::group::{DemandKind, Group, World, pods};
use crate::ledger::{ChargeId, Ledger};
use crate::model::{Blocker, Name, Outcome, STEP_TIMEOUT, Shared, Stamp, Time, Uid, Verb};
use crate::place::{self, Gang};

/// After this long, a Binding that timed out can no longer land.
const LANDS_WITHIN: Duration = STEP_TIMEOUT.saturating_mul(2);
const READ_AGAIN_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Admission {
    slots: Slots,
    stage: Stage,
    health: Health,
    /// The pods whose Bindings have had setbacks.
    troubled: BTreeMap<Uid, Trouble>,
    /// The ledger's count of external changes when the rules last allowed every slot.
    checked_at: u64,
}

#[derive(Clone, Default)]
struct Trouble {
    tries: Tries,
    /// The Binding is given up with these words, unless a last read finds that it has landed.
    last_words: Option<Name>,
}

#[derive(Clone)]
enum Stage {
    /// Holds the step under way, and the index in [`prepare::STEPS`] of the one after it.
    Preparing(Box<dyn Prepare>, usize),
    /// The Bindings are requested and none has gone out.
    Queued(Shared<Stamp>),
    Binding(Shared<Stamp>),
}

#[derive(Clone)]
enum Health {
    Sound,
    /// Some pod has dropped out, or a prepare step has failed. Holds the API server's refusal, if that was why.
    Broken(Option<Blocker>),
}

impl Admission {
    /// An admission that has no pods yet, as victims must go first.
    pub fn awaiting_victims(kind: Option<DemandKind>) -> Self {
        Self::new(Slots::default(), Stage::Preparing(Box::new(prepare::AwaitVictims::new(kind)), 0), 0)
    }

    pub fn begin(slots: Slots, group: &mut Group, world: &mut World) -> Self {
        let stage = stage_from(0, &mut Context { group, slots: &slots, world });
        Self::new(slots, stage, world.ledger().external_changes())
    }

    fn new(slots: Slots, stage: Stage, checked_at: u64) -> Self {
        Self { slots, stage, health: Health::Sound, troubled: BTreeMap::new(), checked_at }
    }

    pub fn has_pods(&self) -> bool {
        !self.slots.is_empty()
    }

    /// The prepare step under way.
    pub fn step(&self) -> Option<&dyn Prepare> {
        if let Stage::Preparing(step, _) = &self.stage { Some(&**step) } else { None }
    }

    pub fn give_up(&mut self, refusal: Option<Blocker>) {
        if !matches!(self.health, Health::Broken(Some(_))) {
            self.health = Health::Broken(refusal);
        }
    }

    pub fn kind(&self) -> DemandKind {
        self.slots.kind
    }

    pub fn is_preparing(&self) -> bool {
        self.has_pods() && self.step().is_some()
    }

    pub fn is_broken(&self) -> bool {
        matches!(self.health, Health::Broken(_))
    }

    pub fn is_binding(&self) -> bool {
        matches!(self.stage, Stage::Binding(_))
    }

    fn close_settled(&mut self, group: &mut Group) {
        for (pod, was_bound) in group.take_settled() {
            if self.slots.close(pod) && !(was_bound && self.is_binding()) {
                self.give_up(None);
            }
        }
    }

    /// Takes the admission as far as it can go now. Returns whether it has ended.
    pub fn advance(&mut self, group: &mut Group, world: &mut World) -> bool {
        self.close_settled(group);
        while let (Stage::Preparing(step, next), Health::Sound) = (&mut self.stage, &self.health) {
            let mut context = Context { group, slots: &self.slots, world };
            match step.advance(&mut context) {
                Readiness::Pending => {
                    if step.deadline() < Time::NEVER {
                        world.wake(group.id(), step.deadline().max(world.now().just_after()));
                    }
                    return false;
                }
                Readiness::Ready => {
                    self.stage = stage_from(*next, &mut context);
                    if self.step().is_some_and(|it| !it.can_be_undone()) && !self.may_go_on(group, world) {
                        self.give_up(None);
                    }
                }
                Readiness::Failed(refusal) => self.give_up(refusal),
            }
        }
        if let Stage::Preparing(step, _) = &mut self.stage
            && !step.undo(&mut Context { group, slots: &self.slots, world })
            && self.has_pods()
        {
            return false;
        }
        if self.is_broken() && !self.is_binding() {
            self.drop_all(group, world);
        }
        if self.has_pods() {
            return false;
        }
        match self.health.clone() {
            Health::Sound => group.note_all_bound(world),
            Health::Broken(Some(refusal)) => group.note_refusal(refusal, world),
            Health::Broken(None) => {}
        }
        true
    }

    fn drop_all(&mut self, group: &mut Group, world: &mut World) {
        self.slots.pods().for_each(|pod| pods::unassume(world, group, pod));
        self.close_settled(group);
    }

    /// The last look before a real Binding. Returns false, and gives up the pod's slot, if the cluster has moved on
    /// since the decision. Before the first Binding, that goes for all the slots together.
    pub fn confirm(&mut self, pod: Uid, group: &mut Group, world: &mut World) -> bool {
        self.close_settled(group);
        if let Stage::Queued(stamp) = &self.stage {
            let stamp = stamp.clone();
            if !self.may_go_on(group, world) {
                self.drop_all(group, world);
                return false;
            }
            self.stage = Stage::Binding(stamp);
            return true;
        }
        let may_have_landed = self.troubled.get(&pod).is_some_and(|it| it.tries.may_have_landed());
        let is_confirmed = may_have_landed || self.still_fit([pod].into_iter(), group, world);
        if !is_confirmed {
            pods::unassume(world, group, pod);
        }
        is_confirmed
    }

    /// The look at all the slots before a write that cannot be taken back.
    fn may_go_on(&mut self, group: &Group, world: &mut World) -> bool {
        let may = !self.is_broken()
            && !world.is_paused()
            && !group.is_admitted_to_closed_nodes(world)
            && self.still_fit(self.slots.pods(), group, world);
        if may {
            self.checked_at = world.ledger().external_changes();
        }
        may
    }

    fn still_fit(&self, mut pods: impl Iterator<Item = Uid>, group: &Group, world: &mut World) -> bool {
        let (ledger, catalog) = world.split();
        let (gang, has_changed) =
            (Gang::new(group.terms(), &catalog.namespaces), self.checked_at != ledger.external_changes());
        pods.all(|pod| {
            let charge = catalog.pods.get(&pod).and_then(|entry| entry.charge);
            charge.is_some_and(|id| {
                ledger.is_well_placed(id)
                    && (!has_changed
                        || place::still_fits(ledger, &gang, id)
                        || fits_beside_pods(ledger, &gang, id))
            })
        })
    }

    pub fn on_outcome(&mut self, verb: Verb, outcome: Outcome, group: &mut Group, world: &mut World) {
        match (&mut self.stage, verb.pod().map(|pod| pod.uid)) {
            (Stage::Preparing(step, _), _) => {
                step.on_outcome(verb, outcome, &mut Context { group, slots: &self.slots, world })
            }
            (Stage::Binding(stamp), Some(pod)) => {
                let stamp = stamp.clone();
                self.on_binding_outcome(pod, stamp, (verb, outcome), group, world)
            }
            _ => {}
        }
    }

    fn on_binding_outcome(
        &mut self,
        uid: Uid,
        stamp: Shared<Stamp>,
        answer: (Verb, Outcome),
        group: &mut Group,
        world: &mut World,
    ) {
        let next_member = self.slots.next_member(uid);
        let (verb, pause) = match answer {
            (Verb::Bind { node, .. }, Outcome::Done) => {
                pods::update(world, Some(group), uid, |pod| {
                    (pod.node, pod.stamp, pod.next_member) = (Some(node), Some(stamp), next_member)
                });
                return;
            }
            (Verb::Read(_), Outcome::Found { node: None, terminating: false }) => {
                return match self.troubled.get_mut(&uid).and_then(|it| it.last_words.take()) {
                    Some(words) => self.refuse(uid, words, group, world),
                    None => self.slots.request_binding(uid, &stamp, group, world),
                };
            }
            (Verb::Read(_), Outcome::Found { node, terminating }) => {
                let (stamp, next_member) = (node.is_some().then_some(stamp), node.as_ref().and(next_member));
                pods::update(world, Some(group), uid, |pod| {
                    (pod.node, pod.stamp, pod.next_member, pod.terminating) =
                        (node, stamp, next_member, terminating)
                });
                return;
            }
            (verb @ Verb::Read(_), Outcome::Throttled(pause)) => (verb, pause),
            (verb @ Verb::Read(_), _) => (verb, READ_AGAIN_AFTER),
            (verb, outcome) => {
                let Some(read) = verb.pod().cloned().map(Verb::Read) else { return };
                let Trouble { tries, last_words } = self.troubled.entry(uid).or_default();
                let is_throttled = matches!(outcome, Outcome::Throttled(_));
                match tries.count(outcome) {
                    Ok(pause) => (if is_throttled { verb } else { read }, pause),
                    Err(words) if !tries.may_have_landed() => return self.refuse(uid, words, group, world),
                    Err(words) => {
                        *last_words = Some(words);
                        (read, LANDS_WITHIN)
                    }
                }
            }
        };
        world.request(group.id(), verb, Some(world.now() + pause));
    }

    fn refuse(&mut self, pod: Uid, words: Name, group: &mut Group, world: &mut World) {
        self.give_up(slots::refusal(pod, words, world));
        pods::unassume(world, group, pod);
    }
}

/// A waiting group's holds may repel the pod, but they were made after its decision, and count on it.
fn fits_beside_pods(ledger: &mut Ledger, gang: &Gang, id: ChargeId) -> bool {
    ledger.suppose(|ledger| {
        ledger.release_all(&ledger.all_reserved());
        place::still_fits(ledger, gang, id)
    })
}

/// Begins the first step from `index` on that has anything to do, or else requests the Bindings.
fn stage_from(index: usize, context: &mut Context) -> Stage {
    let mut steps = prepare::STEPS.iter().enumerate().skip(index);
    steps.find_map(|(index, begin)| Some(Stage::Preparing(begin(context)?, index + 1))).unwrap_or_else(|| {
        let Context { group, slots, world } = context;
        let stamp = group.stamp().unwrap_or_default();
        slots.pods().for_each(|pod| slots.request_binding(pod, &stamp, group, world));
        Stage::Queued(stamp)
    })
}
