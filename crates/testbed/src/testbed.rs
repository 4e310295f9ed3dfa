//! The engine, the server and the clock, joined as the operator joins them.
//!
//! Invariant: the engine learns of the cluster only through the watches and the answers to its steps. The driver
//! chooses when each is delivered, so it can make them late or lose them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::time::Duration;

use muster_engine::*;

use crate::claim_controller;
use crate::server::{Kubelets, Server};

/// After so many decisions at one moment, beyond one for each pod, the engine is taken to be looping.
const SPARE_DECISIONS: usize = 10_000;

/// Each kind of object has its own watch, so facts are in order only within one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    Nodes,
    Policies,
    Jobs,
    Groups,
    Storage,
    Slices,
    DeviceClaims,
    Pods,
}

impl Watch {
    pub const ALL: [Watch; 8] = [
        Self::Nodes,
        Self::Policies,
        Self::Jobs,
        Self::Groups,
        Self::Storage,
        Self::Slices,
        Self::DeviceClaims,
        Self::Pods,
    ];

    fn of(fact: &Fact) -> Self {
        match fact {
            Fact::Node(..) => Self::Nodes,
            Fact::Namespace(..)
            | Fact::PriorityClass(..)
            | Fact::Budget(..)
            | Fact::Queue(..)
            | Fact::Booking(..)
            | Fact::Usage(..) => Self::Policies,
            Fact::Job(..) => Self::Jobs,
            Fact::Group(..) => Self::Groups,
            Fact::Storage(_) => Self::Storage,
            Fact::Devices(DeviceFact::Claim(..)) => Self::DeviceClaims,
            Fact::Devices(_) => Self::Slices,
            Fact::Pod(..) | Fact::Template(..) => Self::Pods,
        }
    }
}

/// What Muster writes to the PodGroups, Queues and Bookings. A group that is about to be decided has no entry.
#[derive(Clone, Default)]
pub struct Statuses {
    pub groups: BTreeMap<GroupId, GroupView>,
    /// Each queue's overall account, then those of its pools.
    pub queues: BTreeMap<Name, (Account, Vec<(Name, Account)>)>,
    pub bookings: BTreeMap<Name, BookingView>,
}

/// Sees what passes between Muster and the API server, and nothing of the engine's insides.
pub trait Observer {
    /// An object has changed: by this step of Muster's, or by someone else.
    fn changed(&mut self, _fact: &Fact, _by: Option<&Step>, _now: Time) {}

    fn refused(&mut self, _step: &Step, _now: Time) {}

    /// A watch has shown the fact to Muster.
    fn delivered(&mut self, _fact: &Fact, _now: Time) {}

    /// Muster has left these Events.
    fn announced(&mut self, _notices: &[Notice], _statuses: &dyn Fn() -> Statuses, _now: Time) {}

    /// A new leader has listed the cluster.
    fn restarted(&mut self, _now: Time) {}
}

impl Observer for () {}

#[derive(Clone)]
pub struct Testbed<O = ()> {
    pub engine: Engine,
    pub server: Server,
    pub now: Time,
    pub observer: O,
    /// While the claim controller is down, claims keep their devices after their pods.
    pub claim_controller_is_down: bool,
    /// While the jobs' operators are down, a job that is suspended or has ended keeps its pods.
    pub operators_are_down: bool,
    /// Changes each fact on its way to the engine. Tests mislead the engine so, to show that the checker notices.
    pub distort: fn(&mut Fact),
    half_life: Duration,
    probation: Duration,
    decided_at: Time,
    watches: [VecDeque<Fact>; Watch::ALL.len()],
}

#[derive(Debug)]
pub struct Restless;

impl fmt::Display for Restless {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the scheduler does not come to rest; this is a bug in Muster")
    }
}

impl std::error::Error for Restless {}

impl<O: Observer> Testbed<O> {
    pub fn new(now: Time, observer: O) -> Self {
        Self {
            engine: Engine::default(),
            server: Server::default(),
            now,
            observer,
            claim_controller_is_down: false,
            operators_are_down: false,
            distort: |_| {},
            half_life: DEFAULT_HALF_LIFE,
            probation: DEFAULT_PROBATION,
            decided_at: now,
            watches: Default::default(),
        }
    }

    /// It holds for later leaders too.
    pub fn set_half_life(&mut self, half_life: Duration) {
        self.half_life = half_life;
        self.engine.set_half_life(half_life);
    }

    /// It holds for later leaders too.
    pub fn set_probation(&mut self, period: Duration) {
        self.probation = period;
        self.engine.set_probation(period);
    }

    /// A write by someone other than Muster.
    pub fn put(&mut self, fact: impl Into<Fact>) {
        let fact = fact.into();
        if let Fact::Pod(uid, None) = &fact {
            self.server.refusals.remove(uid);
        }
        self.store(fact, None);
    }

    fn store(&mut self, fact: Fact, by: Option<&Step>) {
        self.observer.changed(&fact, by, self.now);
        self.watches[Watch::of(&fact) as usize].push_back(fact.clone());
        self.server.objects.apply(fact);
    }

    /// Shows the engine up to `most` of the changes that the watch has pending.
    pub fn deliver(&mut self, watch: Watch, most: usize) {
        let pending = &mut self.watches[watch as usize];
        for mut fact in pending.drain(..most.min(pending.len())) {
            self.observer.delivered(&fact, self.now);
            (self.distort)(&mut fact);
            self.engine.apply(fact);
        }
    }

    pub fn deliver_all(&mut self) {
        Watch::ALL.into_iter().for_each(|watch| self.deliver(watch, usize::MAX));
    }

    pub fn decide(&mut self) {
        self.engine.decide(self.now);
        self.decided_at = self.now;
        drop((self.engine.take_changed_groups(), self.engine.take_changed_queues()));
        drop((self.engine.take_changed_nodes(), self.engine.take_changed_bookings()));
        let notices = self.engine.take_notices();
        if !notices.is_empty() {
            self.observer.announced(&notices, &|| statuses(&self.engine, &self.server), self.now);
        }
    }

    /// Has the server carry out the step. The engine does not get the answer.
    pub fn execute(&mut self, step: &Step) -> Outcome {
        match self.server.effect_of(step, self.now) {
            Ok(fact) => {
                self.store(fact, Some(step));
                Outcome::Done
            }
            Err(outcome) => {
                if matches!(outcome, Outcome::Refused(_)) {
                    self.observer.refused(step, self.now);
                }
                outcome
            }
        }
    }

    /// Has a policy deny the step, whatever it is. The engine does not get the answer.
    pub fn deny(&mut self, step: &Step) -> Outcome {
        self.observer.refused(step, self.now);
        Outcome::Refused("denied by policy".into())
    }

    /// Has the server carry out the step, and gives the engine the answer.
    pub fn answer(&mut self, step: &Step) {
        let outcome = self.execute(step);
        self.engine.report(step.ticket, outcome, self.now);
    }

    /// Lets the engine and the cluster answer each other until neither has more to say at this moment.
    pub fn settle(&mut self) -> Result<(), Restless> {
        self.settle_with(Self::answer)
    }

    /// The same, with `answer` in place of the server. A benchmark of the engine alone needs none.
    pub fn settle_with(&mut self, mut answer: impl FnMut(&mut Self, &Step)) -> Result<(), Restless> {
        for _ in 0..self.server.objects.pods.len() + SPARE_DECISIONS {
            self.deliver_all();
            self.decide();
            while let Some(step) = self.engine.next_step(self.now) {
                answer(self, &step);
            }
            if !self.is_busy() && !self.run_claim_controller(|| true) && !self.run_operators(|| true) {
                return Ok(());
            }
        }
        Err(Restless)
    }

    /// Whether the engine has facts to take in, or a decision to make, at this moment.
    pub fn is_busy(&self) -> bool {
        self.watches.iter().any(|pending| !pending.is_empty())
            || self.engine.deadline().is_some_and(|deadline| deadline <= self.now)
    }

    /// Moves the clock to the engine's next deadline, or to `end` if that is sooner.
    pub fn advance_toward(&mut self, end: Time) {
        self.now = self.now.max(self.engine.deadline().map_or(end, |deadline| deadline.min(end)));
    }

    /// The controller makes its next write to each claim that it `gets_to`. Returns whether it wrote any.
    pub fn run_claim_controller(&mut self, mut gets_to: impl FnMut() -> bool) -> bool {
        if self.claim_controller_is_down {
            return false;
        }
        let mut has_written = false;
        for key in Vec::from_iter(self.server.objects.device_claims.keys().cloned()) {
            if gets_to()
                && let Some(fact) = claim_controller::next_write(&mut self.server, &key)
            {
                self.put(fact);
                has_written = true;
            }
        }
        has_written
    }

    /// The operators delete each pod of a job that Muster has stopped, if they get to it. Returns whether they deleted any.
    pub fn run_operators(&mut self, mut gets_to: impl FnMut() -> bool) -> bool {
        let objects = &self.server.objects;
        let is_stopped = |job: &Job| job.mark.is_some() && job.state != JobState::Active;
        if self.operators_are_down || !objects.jobs.values().any(|job| is_stopped(job)) {
            return false;
        }
        let unwanted = objects.pods.values().filter(|pod| {
            !pod.terminating
                && !pod.phase.has_ended()
                && objects.job_of(pod).is_some_and(is_stopped)
                && gets_to()
        });
        let delete = |pod: &Pod| {
            let lingers = pod.node.is_some() && self.server.kubelets == Kubelets::Scripted;
            let gone_by = Some(self.now + pod.template.grace);
            Fact::Pod(pod.uid, lingers.then(|| Box::new(Pod { terminating: true, gone_by, ..pod.clone() })))
        };
        let deletions = Vec::from_iter(unwanted.map(|pod| delete(pod)));
        let has_deleted = !deletions.is_empty();
        deletions.into_iter().for_each(|fact| self.put(fact));
        has_deleted
    }

    /// Writes all that a restart keeps beside the pods: runs, usage, booked nodes and probations.
    pub fn write_statuses(&mut self) -> Statuses {
        let statuses = statuses(&self.engine, &self.server);
        for (id, object) in &mut self.server.objects.groups {
            if let Some(status) = statuses.groups.get(id) {
                object.record = status.run.clone().map(Box::new);
            }
        }
        let usage = |name: &Name| Some((name.clone(), Ok(Box::new(self.engine.view().usage_record(name)?))));
        self.server.objects.usage = self.server.objects.queues.keys().filter_map(usage).collect();
        for (name, object) in &mut self.server.objects.bookings {
            // The status of an earlier spec does not count for this one.
            if let Some(status) =
                statuses.bookings.get(name).filter(|_| self.watches[Watch::Policies as usize].is_empty())
            {
                object.record = status.record.clone();
            }
        }
        for (name, node) in &mut self.server.objects.nodes {
            if let Some(probation) =
                self.engine.view().unstored_probation(name).filter(|it| *it != node.symptoms.probation)
            {
                node.symptoms.probation = probation;
                self.watches[Watch::Nodes as usize].push_back(Fact::Node(name.clone(), Some(node.clone())));
            }
        }
        statuses
    }

    /// An engine that has listed the cluster, and decided nothing.
    pub fn new_leader(&self) -> Engine {
        let mut engine = Engine::default();
        engine.set_half_life(self.half_life);
        engine.set_probation(self.probation);
        engine.set_unattended_since(Some(self.decided_at));
        for mut fact in self.server.objects.clone().into_facts() {
            (self.distort)(&mut fact);
            engine.apply(fact);
        }
        engine
    }

    /// Muster is killed, and whatever it had not written is lost.
    pub fn restart(&mut self) {
        (self.engine, self.watches) = (self.new_leader(), Default::default());
        self.observer.restarted(self.now);
        self.decide();
    }
}

fn statuses(engine: &Engine, Server { objects, .. }: &Server) -> Statuses {
    let mut ids = BTreeSet::from_iter(objects.groups.keys().cloned());
    ids.extend(objects.pods.values().filter_map(|pod| pod.group()));
    let accounts =
        |name: &Name| engine.view().queue(name).map(|view| (name.clone(), (view.overall, view.pools)));
    Statuses {
        groups: ids.into_iter().filter_map(|id| engine.view().group(&id).map(|view| (id, view))).collect(),
        queues: objects.queues.keys().filter_map(accounts).collect(),
        bookings: objects
            .bookings
            .keys()
            .filter_map(|name| Some((name.clone(), engine.view().booking(name)?)))
            .collect(),
    }
}
