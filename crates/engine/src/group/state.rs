//! A group's state, and the questions and changes that other layers may put to it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::demand::{Demand, DemandKind};
use super::eviction::{Eviction, Reprieve, Stage};
use super::members::{Headcount, MemberSet, MemberState, Members};
use super::run::{Broken, Milestones, Restart, Run, RunState, WaitState};
use super::world::Catalog;
use crate::ledger::{Allotment, Ledger, Occupant};
use crate::model::*;
use crate::quota::Allowance;

pub type Groups = FxHashMap<GroupId, Box<Group>>;

#[derive(Clone)]
pub struct Group {
    pub(super) id: GroupId,
    pub(super) object: Option<GroupObject>,
    pub(super) members: Members,
    pub(super) run: Option<Run>,
    pub(super) eviction: Option<Box<Eviction>>,
    pub(super) last_eviction: Option<Box<LastEviction>>,
    pub(super) reprieve: Option<Box<Reprieve>>,
    pub(super) backoff: Option<Box<Backoff>>,
    /// The room that members have left since the last review, which may become holds.
    pub(super) vacancies: Vec<Vacancy>,
    /// The pods that have ceased to be assumed since their admission last looked, and whether each was bound.
    pub(super) settled: Vec<(Uid, bool)>,
    /// How many members beyond its minimum it asks for at once, as pods are being evicted for them.
    pub(super) claimed_members: u32,
    /// The rules by which the members have been cut into segments.
    pub(super) segment_rules: Vec<SegmentRule>,
    pub(super) broken: BTreeMap<Segment, Broken>,
    /// For each segment of which only the first pod is bound, until when the others are expected. `None` once that has passed.
    pub(super) followers_due: BTreeMap<Segment, Option<Time>>,

    /// The size that the gang had before the admission that grows it, while that is under way.
    pub(super) size_before: Option<Box<GangSize>>,
    /// The terminating pods whose grace period Muster has tried to shorten for a Booking.
    pub(super) hastened: Vec<Uid>,
    /// Its last pod has gone to another group.
    pub(super) is_deserted: bool,
    /// What an earlier leader left has been read. A group may be reviewed twice at start-up, and must get its holds once.
    pub(super) is_taken_up: bool,

    // Each review derives the rest anew.
    /// The UIDs of what makes its pods.
    pub(super) followed: Vec<Name>,
    /// Those of them that its time limits end. It keeps them while it has no pods.
    pub(super) limited: Vec<Name>,
    /// What it is listed under in [`super::world::Readers`].
    pub(super) late_claims: Vec<Option<crate::model::ObjectKey>>,
    /// `None` unless Muster can read all those.
    pub(super) job_state: Option<JobState>,
    /// What its members' controllers count as successes.
    pub(super) reported_successes: Headcount,
    /// The terms that the group runs on or, if it does not run, those that it asks for.
    pub(super) terms: Arc<Terms>,
    pub(super) late_roles: Vec<Name>,

    pub(super) phase: Phase,
    pub(super) ends: Option<Time>,
    pub(super) outlook: Outlook,
    /// Set if it asks for no pods, and has misplaced holds.
    pub(super) relocation: Option<Box<Demand>>,
}

/// What the group waits for.
#[derive(Clone)]
pub(super) enum Outlook {
    Nothing,
    /// It is to be evicted as soon as its admission has ended.
    Eviction,
    /// It may not ask for room.
    Blocked(Box<Blocker>),
    /// It asks for room, and its last try, if any, met this blocker.
    InLine(Box<Demand>, Option<Box<Blocker>>),
}

/// The pause after an admission that the API server refused.
#[derive(Clone)]
pub(super) struct Backoff {
    pub until: Time,
    pub blocker: Blocker,
    pub refusals: u32,
    /// The devices that their drivers could not prepare for it. It takes others if it can.
    pub failed_devices: Vec<Pick>,
}

/// Room that a member no longer takes.
#[derive(Clone)]
pub(super) struct Vacancy {
    pub occupant: Occupant,
    pub shape: Shared<Shape>,
    pub node: Option<Name>,
    /// `None` where they are not known, so that any free ones will do.
    pub devices: Option<(CardSet, Box<[Allotment]>)>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// A bound member has gone.
    Lost,
    /// A pod that had room was not bound. It starts no new period, or refusals would hold room for ever.
    Unbound,
    /// A hold from before a restart, and when it ends.
    Recorded(Option<Time>),
    /// A restart finds a member missing and no hold recorded. Its quota is not taken for granted.
    Presumed,
}

impl Group {
    pub fn new(id: GroupId) -> Self {
        Self {
            id,
            object: None,
            members: Members::default(),
            run: None,
            eviction: None,
            last_eviction: None,
            reprieve: None,
            backoff: None,
            vacancies: Vec::new(),
            settled: Vec::new(),
            claimed_members: 0,
            segment_rules: Vec::new(),
            broken: BTreeMap::new(),
            followers_due: BTreeMap::new(),
            size_before: None,
            hastened: Vec::new(),
            is_deserted: false,
            is_taken_up: false,
            followed: Vec::new(),
            limited: Vec::new(),
            late_claims: Vec::new(),
            job_state: None,
            reported_successes: Headcount::default(),
            terms: Arc::default(),
            late_roles: Vec::new(),

            phase: Phase::Pending,
            ends: None,
            outlook: Outlook::Nothing,
            relocation: None,
        }
    }

    pub fn id(&self) -> &GroupId {
        &self.id
    }

    pub fn object(&self) -> Option<&GroupObject> {
        self.object.as_ref()
    }

    /// Returns whether the group needs a review. The stored run counts only while the cluster `is_loading`.
    pub fn put_object(&mut self, mut object: Option<GroupObject>, is_loading: bool) -> bool {
        if let Some(object) = object.as_mut().filter(|_| !is_loading) {
            object.record = None;
        }
        let has_changed = self.object != object || object.is_none();
        self.object = object;
        self.forget_run_if_void();
        has_changed
    }

    /// A PodGroup that is made again under the same name starts afresh, however soon it comes.
    pub(super) fn forget_run_if_void(&mut self) {
        if self.is_void() {
            (self.run, self.backoff, self.last_eviction) = (None, None, None);
        }
    }

    /// Whether nothing in the cluster refers to the group any more.
    pub fn is_void(&self) -> bool {
        self.object.is_none() && self.members.is_empty()
    }

    pub fn members(&self) -> &Members {
        &self.members
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    pub fn queue(&self) -> &Name {
        &self.terms.queue
    }

    pub fn payer(&self) -> Payer<'_> {
        self.terms.payer()
    }

    pub fn allowance<'a>(&'a self, catalog: &'a Catalog) -> Allowance<'a> {
        Allowance::new(&catalog.queues, self.payer(), self.terms.preemptible)
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// When its time limit will have ended the group, while it has members on nodes.
    pub fn ends(&self) -> Option<Time> {
        self.ends
    }

    /// What it asks for its pods.
    pub fn demand(&self) -> Option<&Demand> {
        if let Outlook::InLine(demand, _) = &self.outlook { Some(demand) } else { None }
    }

    /// What it asks for its pods, or else for its misplaced holds.
    pub fn any_demand(&self) -> Option<&Demand> {
        self.demand().or(self.relocation.as_deref())
    }

    /// Has a gang that asks for further members ask for so many at once. With zero, it takes as many as fit again.
    pub fn claim_members(&mut self, count: u32) {
        self.claimed_members = count;
        let is_further = self.demand().is_some_and(|demand| demand.kind == DemandKind::Extend);
        let intake = if is_further { self.further(count) } else { None };
        if let (Outlook::InLine(demand, _), Some(intake)) = (&mut self.outlook, intake) {
            (demand.shortfall, demand.late) = (intake.shortfall, intake.followers);
        }
    }

    pub fn has_segments(&self) -> bool {
        !self.segment_rules.is_empty()
    }

    pub fn blocker(&self) -> Option<&Blocker> {
        match &self.outlook {
            Outlook::Blocked(blocker) | Outlook::InLine(_, Some(blocker)) => Some(blocker),
            _ => None,
        }
    }

    /// A claimant is not requeued: room has been found for it, and its victims must not have gone for nothing.
    pub(super) fn is_claimant(&self) -> bool {
        self.blocker() == Some(&Blocker::Preempting)
    }

    /// Whether the group has pods that it would like placed, or a reason why they are not.
    pub fn waits(&self) -> bool {
        matches!(self.outlook, Outlook::Blocked(_) | Outlook::InLine(..))
    }

    /// Whether its last try failed for want of nodes.
    pub fn lacks_nodes(&self) -> bool {
        matches!(&self.outlook, Outlook::InLine(_, Some(blocker)) if blocker.wants_nodes())
    }

    /// Whether its last try showed that it would not fit even on empty nodes.
    pub fn never_fits(&self) -> bool {
        matches!(&self.outlook, Outlook::InLine(_, Some(blocker)) if matches!(&**blocker, Blocker::Capacity(it) if it.never.is_some()))
    }

    /// Whether its last try was cut off.
    pub fn is_too_costly(&self) -> bool {
        matches!(self.blocker(), Some(Blocker::TooCostly(_)))
    }

    /// Whether it is known which of its waiting pods its demand takes, but for pods that are alike.
    pub fn has_no_choice(&self) -> bool {
        let (mut sets, waiting) =
            (self.members.with(MemberState::Waiting), self.members.count(MemberState::is_waiting));
        let is_plain = |set: &MemberSet| {
            set.template.shape.relations.anti_affinity.is_empty() && set.template.shape.devices.is_empty()
        };
        self.demand().is_some_and(|demand| {
            demand.shortfall.total() == waiting
                || (demand.kind != DemandKind::Extend && demand.shortfall.singles() == 0)
                || (sets.next().is_some_and(is_plain) && sets.next().is_none())
        })
    }

    /// The shape that the group waits for most: one with GPUs before any other, and then the most numerous.
    pub fn main_shape(&self) -> Option<&Shared<Shape>> {
        let pods = self.members.with(MemberState::Waiting).map(|set| (&set.template.shape, set.size()));
        let shapes = pods.chain(self.demand()?.late.iter().map(|it| (&it.shape, it.count)));
        shapes.max_by_key(|(shape, count)| (shape.requests.accelerator().is_some(), *count)).map(|it| it.0)
    }

    /// The member sets that declare this group's spec. A pod that was relabelled after its bind declares another's.
    pub fn declaring(&self) -> impl Iterator<Item = (&MemberSet, &Shared<Declaration>)> + Clone {
        let own_name = self.id.lone.is_none().then_some(&self.id.name);
        let own = self.members.sets().filter(move |set| set.template.group.as_ref() == own_name);
        own.filter_map(|set| Some((set, set.template.declaration.as_ref()?)))
    }

    /// A PodGroup that someone wrote; else what the pods declare; else what they once declared.
    pub fn declaration(&self) -> Result<&Shared<Declaration>, Blocker> {
        if let Some(object) = self.object.as_ref().filter(|object| !object.generated) {
            return Ok(&object.declaration);
        }
        let present = self.declaring().filter(|(set, _)| !set.state.is_over());
        let snapshots = present.clone().filter(|(set, _)| set.template.is_snapshot);
        let current = present.filter(|(set, _)| !set.template.is_snapshot);
        let youngest =
            snapshots.max_by_key(|(set, _)| set.pods.last()).filter(|_| current.clone().next().is_none());
        let mut declared = current
            .chain(youngest)
            .filter_map(|(set, declaration)| Some((declaration, &set.pods.first()?.name)));
        if let Some((declaration, pod)) = declared.next() {
            return match declared.find(|(other, _)| *other != declaration) {
                None => Ok(declaration),
                Some((other, other_pod)) => Err(Blocker::Disagreement {
                    pods: [pod.clone(), other_pod.clone()],
                    specs: [declaration.source.clone(), other.source.clone()],
                }),
            };
        }
        let by_ended_pod = || self.declaring().next().map(|(_, declaration)| declaration);
        let earlier = self.object.as_ref().map(|object| &object.declaration).or_else(by_ended_pod);
        earlier.ok_or_else(|| Blocker::GroupNotFound { group: self.id.name.clone() })
    }

    /// The spec as it applies now. `None` while the group has no usable one.
    pub fn spec(&self) -> Option<Cow<'_, GroupSpec>> {
        Some(self.as_admitted(self.relaxed(self.declaration().ok()?.spec.as_ref().ok()?)))
    }

    /// A group that `onMaxWait` has relaxed is no longer a gang, until its spec drops the limit.
    pub(super) fn relaxed<'a>(&self, spec: &'a GroupSpec) -> Cow<'a, GroupSpec> {
        if spec.on_max_wait == OnMaxWait::Relax
            && spec.max_wait.is_some()
            && self.current_run().is_some_and(|it| it.wait == WaitState::Overdue)
        {
            let (roles, min_resources) = Default::default();
            return Cow::Owned(GroupSpec { min_member: 1, roles, min_resources, ..spec.clone() });
        }
        Cow::Borrowed(spec)
    }

    /// The job's own word on how it ended, unless pods wait that may be of its next incarnation.
    pub fn end(&self) -> Option<&End> {
        let end = self.object.as_ref()?.end.as_ref()?;
        let any_waits = self.members.any(|state| state.is_pending() || state == MemberState::Assumed);
        (!any_waits || self.current_run().is_some_and(|run| run.has_started)).then_some(end)
    }

    /// The run, unless the pods now waiting would start another.
    pub(super) fn current_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.continues_with(&self.members, &self.late_roles))
    }

    pub(super) fn milestones(&self) -> Option<&Milestones> {
        self.run.as_ref()?.milestones()
    }

    /// When the members of the current run were first all present.
    pub fn queued_at(&self) -> Option<Time> {
        self.current_run().map(|run| run.queued_at)
    }

    pub fn run_id(&self) -> Option<&Name> {
        self.current_run().map(|run| &run.id)
    }

    /// Since when the gang has been on nodes, through its restarts, if its latest start was whole.
    pub fn whole_since(&self) -> Option<Time> {
        self.milestones().and(self.run.as_ref()).map(Run::running_since)
    }

    pub fn has_timed_out(&self) -> bool {
        self.current_run().is_some_and(|run| run.failure.is_some())
    }

    /// Whether Muster can read its jobs, and they want no pods.
    pub fn is_given_up(&self) -> bool {
        self.job_state == Some(JobState::Over) || self.end().is_some()
    }

    /// As far as this leader knows.
    pub fn last_eviction(&self) -> Option<&LastEviction> {
        self.last_eviction.as_deref()
    }

    pub fn is_promoted(&self) -> bool {
        self.current_run().is_some_and(|run| run.is_promoted)
    }

    /// A promoted gang goes first in its queue. If it is in line, it then needs a review.
    pub fn set_promoted(&mut self, is_promoted: bool) {
        self.run.iter_mut().for_each(|run| run.is_promoted = is_promoted);
    }

    /// Names the object that puts the group on hold.
    pub(super) fn held_by(&self) -> Option<Name> {
        let by_object = self
            .object
            .as_ref()
            .filter(|it| it.is_on_hold)
            .map(|_| format!("PodGroup {}", self.id.name).into());
        by_object.or_else(|| {
            self.members.that(MemberState::is_pending).find_map(|set| set.template.held_by.clone())
        })
    }

    /// The latest admission of the minimum.
    pub fn start(&self) -> Option<&Start> {
        self.run.as_ref()?.start()
    }

    /// The start that its status has, until the first review takes that up.
    pub(super) fn recorded_start(&self) -> Option<&Start> {
        self.object.as_ref()?.record.as_ref()?.start.as_ref()
    }

    /// The queue that a live member is charged to.
    pub(super) fn charged_queue<'l>(&self, catalog: &Catalog, ledger: &'l Ledger) -> Option<&'l Name> {
        catalog.charge_of(self.members.pods(MemberState::is_live).next()?, ledger)?.queue.as_ref()
    }

    /// The queue that pays for the live members, and since when they have run. Pods with no valid seal may have been
    /// moved here from another group, so the age of the oldest counts for them.
    pub fn running_since<'a>(&'a self, catalog: &Catalog, ledger: &'a Ledger) -> Option<(&'a Name, Time)> {
        let live = self.members.that(MemberState::is_live);
        match self.start() {
            Some(start) if live.clone().any(|set| set.stamp.is_some()) => {
                Some((&start.terms.queue, self.run.as_ref()?.running_since()))
            }
            _ => self
                .charged_queue(catalog, ledger)
                .zip(live.filter_map(|set| Some(set.pods.first()?.created)).min()),
        }
    }

    pub fn successes(&self) -> Headcount {
        let seen = self.current_run().map(|run| run.successes(&self.members));
        seen.unwrap_or_default().at_least(&self.reported_successes)
    }

    /// The members that have failed in the current run.
    pub fn failures(&self) -> impl Iterator<Item = &MemberSet> {
        let run = self.current_run();
        self.members.with(MemberState::Failed).filter(move |set| run.is_some_and(|run| run.includes(set)))
    }

    /// The members that have a node or have succeeded, whether their segments are whole or not.
    pub fn covered(&self) -> Headcount {
        Headcount::of(self.members.that(MemberState::is_placed)).plus(&self.successes())
    }

    /// Whether the group has waited longer than `maxWaitSeconds`, and has never started.
    pub fn is_overdue(&self) -> bool {
        self.current_run().is_some_and(|run| run.wait == WaitState::Overdue && !run.has_started)
    }

    /// Whether the group has a run whose latest start, if any, was never whole.
    pub fn has_unstarted_run(&self) -> bool {
        self.run.is_some() && self.milestones().is_none()
    }

    /// Whether some members are bound, and the gang was never whole.
    pub fn is_cut(&self) -> bool {
        self.run.as_ref().is_some_and(|run| {
            matches!(run.state, RunState::Binding(..))
                && self.members.that(MemberState::is_live).any(|set| run.started_with(set))
        })
    }

    /// Whether the gang started whole, and now runs below its minimum.
    pub fn is_short(&self) -> bool {
        matches!(self.phase, Phase::Scheduled | Phase::Running)
            && self.milestones().is_some_and(|it| it.lost_at.is_some())
    }

    /// Until when its room is held, though it has no members on nodes.
    pub(super) fn restart_until(&self) -> Option<Time> {
        if let Restart::Awaited { until, .. } = self.milestones()?.restart { Some(until) } else { None }
    }

    pub fn is_restarting(&self) -> bool {
        self.restart_until().is_some()
    }

    pub fn is_deserted(&self) -> bool {
        self.is_deserted
    }

    pub fn is_being_admitted(&self) -> bool {
        self.members.any(|state| state == MemberState::Assumed)
    }

    pub fn is_being_evicted(&self) -> bool {
        self.eviction.is_some()
    }

    /// Whether all its members are being deleted, as opposed to some beyond its minimum.
    pub fn is_being_ended(&self) -> bool {
        self.eviction.as_ref().is_some_and(|eviction| !eviction.is_of_surplus)
    }

    /// Whether all its members are being deleted, and that can no longer be called off. Until then the group keeps its holds.
    pub(super) fn is_doomed(&self) -> bool {
        self.eviction.as_ref().is_some_and(|it| !it.is_of_surplus && !matches!(it.stage, Stage::Trying(_)))
    }

    /// Whether an eviction waits for the admission to end.
    pub fn is_due_for_eviction(&self) -> bool {
        matches!(self.outlook, Outlook::Eviction)
    }

    /// A victim that the API server does not let go, and the server's words.
    pub fn refused_eviction(&self) -> Option<(Uid, &Name)> {
        let earlier = || self.reprieve.as_ref().map(|it| (it.pod, &it.words));
        self.eviction.as_ref().and_then(|it| it.refusal()).or_else(earlier)
    }

    /// Until when the group is no victim, as the API server has refused to let it go.
    pub fn reprieved_until(&self) -> Option<Time> {
        self.reprieve.as_ref().map(|reprieve| reprieve.until)
    }

    /// The demand, if it is for the group's minimum.
    pub fn minimum_demand(&self) -> Option<&Demand> {
        self.demand().filter(|demand| demand.is_for_minimum())
    }

    /// Whether the API server refused the group's last admission.
    pub fn is_backing_off(&self) -> bool {
        self.backoff.is_some()
    }

    /// Whether a Binding has been refused at any time in this run.
    pub fn was_ever_refused(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.was_refused)
    }

    pub fn take_settled(&mut self) -> Vec<(Uid, bool)> {
        std::mem::take(&mut self.settled)
    }
}
