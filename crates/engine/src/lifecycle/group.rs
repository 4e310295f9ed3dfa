use super::ask::Ask;
use super::binding::{Admission, Backoff};
use super::eviction::Eviction;
use super::holds::{Hold, Vacancy};
use super::members::{Headcount, Member, Members, Standing};
use super::run::Run;
use crate::ledger::ChargeId;
use crate::model::{
    Blocker, Declaration, End, GroupId, GroupObject, Layout, Name, Phase, Shared, Template, Time, Uid,
};
use crate::place;
use crate::policy::contenders::Class;
use crate::policy::order::{Rank, Tier};
use crate::policy::reservations::Investment;

pub struct Group {
    pub id: GroupId,
    pub object: Option<GroupObject>,
    pub members: Members,
    pub run: Option<Run>,
    pub holds: Vec<Hold>,
    /// Room that members have left since the last review, which may become holds.
    pub vacancies: Vec<Vacancy>,
    /// What is left of `minResources`.
    pub reserve: Option<ChargeId>,
    pub admission: Option<Box<Admission>>,
    pub eviction: Option<Box<Eviction>>,
    pub backoff: Option<Box<Backoff>>,

    // The rest is derived anew by each review.
    pub queue: Name,
    /// These four stay as they were while the group has no usable spec. One that never had any is no victim.
    pub layout: Layout,
    pub late_roles: Vec<Name>,
    pub priority: i32,
    pub preemptible: bool,
    /// When its time limit ends it, while it has members on nodes.
    pub ends: Option<Time>,
    pub phase: Phase,
    pub ask: Option<Box<Ask>>,
    pub blocker: Option<Box<Blocker>>,
    pub deadline: Option<Time>,

    // These are set while it waits in line, and are lost in a restart.
    /// Judged a moment after the group is found to lack nodes, if its queue has a quota.
    pub beyond_quota: Option<Box<BeyondQuota>>,
    pub invested: Investment,
    /// Its place in its queue, as last shown.
    pub position: Option<u32>,
    /// A pod that was evicted for it, and has not gone in time.
    pub stuck_victim: Option<Uid>,
}

/// The waiting members that more nodes would not help, as their queue could not take them too.
pub struct BeyondQuota {
    /// The oldest such pod of each cohort that has any.
    pub first: Vec<(Shared<Template>, Member)>,
    pub blocker: Option<Blocker>,
}

impl Group {
    pub fn new(id: GroupId) -> Self {
        Self {
            id,
            object: None,
            members: Members::default(),
            run: None,
            holds: Vec::new(),
            vacancies: Vec::new(),
            reserve: None,
            admission: None,
            eviction: None,
            backoff: None,
            queue: Name::default(),
            layout: Layout::default(),
            late_roles: Vec::new(),
            priority: i32::MAX,
            preemptible: false,
            ends: None,
            phase: Phase::Pending,
            ask: None,
            blocker: None,
            deadline: None,
            beyond_quota: None,
            position: None,
            invested: Investment::default(),
            stuck_victim: None,
        }
    }

    /// Nothing in the cluster refers to the group any more.
    pub fn is_void(&self) -> bool {
        self.object.is_none() && self.members.is_empty()
    }

    /// A PodGroup that someone wrote; else what the pods declare; else what they once declared.
    pub fn declaration(&self) -> Result<&Shared<Declaration>, Blocker> {
        if let Some(object) = self.object.as_ref().filter(|object| !object.generated) {
            return Ok(&object.declaration);
        }
        let present = self.members.that(|standing| !standing.is_over());
        let snapshots =
            present.clone().filter(|it| it.template.is_snapshot && it.template.declaration.is_some());
        let mut declared = present
            .filter(|cohort| !cohort.template.is_snapshot)
            .chain(snapshots.max_by_key(|cohort| cohort.pods.last()))
            .filter_map(|cohort| Some((cohort.template.declaration.as_ref()?, &cohort.pods.first()?.name)));
        if let Some((declaration, pod)) = declared.next() {
            return match declared.find(|(other, _)| *other != declaration) {
                None => Ok(declaration),
                Some((other, other_pod)) => Err(Blocker::Disagreement {
                    pods: [pod.clone(), other_pod.clone()],
                    specs: [declaration.source.clone(), other.source.clone()],
                }),
            };
        }
        let by_ended_pod = || self.members.cohorts().find_map(|cohort| cohort.template.declaration.as_ref());
        let earlier = self.object.as_ref().map(|object| &object.declaration).or_else(by_ended_pod);
        earlier.ok_or_else(|| Blocker::GroupNotFound { group: self.id.name.clone() })
    }

    /// Its job's own word, unless pods wait that may be of the job's next incarnation.
    pub fn end(&self) -> Option<&End> {
        let any_waits = self.members.any(|standing| standing.is_pending() || standing == Standing::Assumed);
        self.object
            .as_ref()?
            .end
            .as_ref()
            .filter(|_| !any_waits || self.current_run().is_some_and(|run| run.has_started))
    }

    /// The run, unless the pods now waiting would start another.
    pub fn current_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.continues_with(&self.members, &self.late_roles))
    }

    /// The members that count toward the minimum.
    pub fn covered(&self) -> Headcount {
        let successes = self.current_run().map(|run| run.successes(&self.members)).unwrap_or_default();
        Headcount::of(self.members.that(Standing::is_placed)).plus(&successes)
    }

    /// Some members are bound, and the gang was never whole.
    pub fn is_cut(&self) -> bool {
        self.run.as_ref().is_some_and(|run| {
            !run.whole && self.members.that(Standing::is_live).any(|cohort| run.started_with(cohort))
        })
    }

    /// It started whole, and now runs below its minimum.
    pub fn is_short(&self) -> bool {
        matches!(self.phase, Phase::Scheduled | Phase::Running)
            && self.run.as_ref().is_some_and(|run| run.lost_at.is_some())
    }

    /// All its members are being deleted, as opposed to some beyond its minimum.
    pub fn is_being_ended(&self) -> bool {
        self.eviction.as_ref().is_some_and(|eviction| !eviction.is_of_surplus)
    }

    pub fn awaits_volumes(&self) -> bool {
        self.admission.as_ref().is_some_and(|admission| admission.awaited_volume().is_some())
    }

    /// What it waits for and its rank, if it asks for its minimum.
    pub fn contention(&self) -> Option<(Class, Rank)> {
        let ask = self.ask.as_ref().filter(|ask| ask.rank.tier != Tier::Extra)?;
        let pods = self.members.with(Standing::Waiting).map(|cohort| (&cohort.template.shape, cohort.size()));
        let shapes = pods.chain(ask.late.iter().map(|(_, shape, count)| (shape, *count)));
        let (main, _) =
            shapes.max_by_key(|(shape, count)| (shape.requests.accelerator().is_some(), *count))?;
        let (constraints, resource) = (main.constraints.clone(), place::packed_by(main).clone());
        Some((
            Class { queue: self.queue.clone(), constraints, resource, may_borrow: self.preemptible },
            ask.rank.clone(),
        ))
    }

    /// Its last try failed for want of nodes.
    pub fn lacks_nodes(&self) -> bool {
        self.ask.is_some() && self.blocker.as_ref().is_some_and(|blocker| blocker.wants_nodes())
    }

    /// Asks for a review no later than `time`.
    pub fn wake_at(&mut self, time: Time) {
        self.deadline = Some(self.deadline.map_or(time, |deadline| deadline.min(time)));
    }
}
