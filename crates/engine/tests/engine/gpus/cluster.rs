//! An API server and Kubernetes' claim controller in memory, around a real engine.

use std::collections::VecDeque;
use std::time::Duration;

use muster_engine::*;

use super::checker::Checker;
use super::facts;
use super::state::*;

/// Each kind has its own watch: nodes, slices, queues and groups, claims, pods.
pub const FEEDS: usize = 5;

#[derive(Default)]
pub struct Cluster {
    pub state: State,
    pub engine: Engine,
    pub checker: Checker,
    feeds: [VecDeque<Fact>; FEEDS],
    /// Claims stay allocated after their pods.
    pub controller_is_down: bool,
    pub traced: bool,
}

impl Cluster {
    /// It has the queue `default`, which preempts by priority.
    pub fn new() -> Self {
        let mut cluster = Self::default();
        cluster.state.now = 1_000_000;
        cluster.put_queue("default", QueueSpec { preempts: true, ..QueueSpec::default() });
        cluster.restart();
        cluster
    }

    pub fn now(&self) -> Time {
        Time(self.state.now)
    }

    pub fn trace(&self, what: std::fmt::Arguments) {
        if self.traced {
            println!("{} {what}", self.state.now);
        }
    }

    pub fn put_node(&mut self, name: &str, node: Option<GpuNode>) {
        self.trace(format_args!("node {name} {node:?}"));
        self.feeds[0].push_back(facts::node(name, node.as_ref()));
        self.checker.hardware_changed = true;
        self.state.nodes.remove(name);
        self.state.nodes.extend(node.map(|node| (name.into(), node)));
    }

    pub fn put_slice(&mut self, name: &str, slice: Option<GpuSlice>) {
        self.trace(format_args!("slice {name} {slice:?}"));
        self.feeds[1].push_back(facts::slice(name, slice.as_ref()));
        self.checker.hardware_changed = true;
        self.state.slices.remove(name);
        self.state.slices.extend(slice.map(|slice| (name.into(), slice)));
    }

    pub fn put_queue(&mut self, name: &str, spec: QueueSpec) {
        self.trace(format_args!("queue {name} {spec:?}"));
        self.feeds[2].push_back(Fact::Queue(name.into(), Some(spec.clone())));
        self.state.queues.insert(name.into(), spec);
    }

    pub fn put_group(&mut self, name: &str, queue: &str, min: u32) {
        self.trace(format_args!("group {name} of {min} in {queue}"));
        self.state.groups.insert(name.into(), (queue.into(), min));
        self.feeds[2].push_back(facts::group(&self.state, name));
    }

    pub fn put_claim(&mut self, name: &str, claim: Option<DeviceClaim>) {
        self.state.serial += 1;
        let claim = claim.map(|it| DeviceClaim { version: self.state.serial.to_string().into(), ..it });
        self.feeds[3].push_back(facts::claim(name, claim.as_ref()));
        self.state.claims.remove(name);
        self.state.claims.extend(claim.map(|claim| (name.into(), claim)));
        let (picks, claim) = (self.state.picks(name).map(|it| &it.device), self.state.claims.get(name));
        let shown = claim.map(|it| (&it.version, &it.consumers));
        self.trace(format_args!("claim {name} {shown:?} {:?}", Vec::from_iter(picks)));
    }

    pub fn put_shared_claim(&mut self, name: &str, ask: DeviceAsk) {
        self.put_claim(name, Some(DeviceClaim { ask: Shared::new(ask), ..DeviceClaim::default() }));
    }

    /// With its own claims.
    pub fn create(&mut self, group: &str, pod: GpuPod) -> u128 {
        self.state.serial += 1;
        let uid = self.state.serial;
        for (name, ask) in pod.own_claims(uid).zip(&pod.asks) {
            let (ask, controller) = (Shared::new(ask.clone()), Some(Uid(uid)));
            self.put_claim(&name, Some(DeviceClaim { ask, controller, ..DeviceClaim::default() }));
        }
        self.state.pods.insert(uid, GpuPod { group: group.into(), created: self.state.now, ..pod });
        self.edit_pod(uid, |_| {});
        uid
    }

    pub fn edit_pod(&mut self, uid: u128, edit: impl FnOnce(&mut GpuPod)) {
        let pod = self.state.pods.get_mut(&uid).expect("no such pod");
        edit(pod);
        self.feeds[4].push_back(facts::pod(uid, pod));
        self.trace(format_args!("pod {uid} {:?}", self.state.pods[&uid]));
    }

    pub fn remove_pod(&mut self, uid: u128) {
        self.trace(format_args!("pod {uid} is gone"));
        let pod = self.state.pods.remove(&uid).expect("no such pod");
        self.checker.disturbed.insert(pod.group);
        self.feeds[4].push_back(Fact::Pod(Uid(uid), None));
    }

    /// The controller's next write to the claim. Returns whether there was one.
    pub fn sync_claim(&mut self, name: &str) -> bool {
        let is_done = |uid: &Uid| self.state.pods.get(&uid.0).is_none_or(|pod| pod.phase.has_ended());
        let mut claim = self.state.claims[name].clone();
        if claim.consumers.iter().any(is_done) {
            claim.consumers.retain(|uid| !is_done(uid));
        } else if claim.consumers.is_empty() && claim.is_protected && claim.allocation.is_some() {
            (claim.allocation, claim.is_protected) = (None, false);
        } else if claim.controller.as_ref().is_some_and(is_done) {
            self.put_claim(name, None);
            return true;
        } else {
            return false;
        }
        self.put_claim(name, Some(claim));
        true
    }

    pub fn deliver(&mut self, feed: usize, most: usize) {
        let count = most.min(self.feeds[feed].len());
        if count > 0 {
            self.trace(format_args!("feed {feed} delivers {count} of {}", self.feeds[feed].len()));
        }
        self.feeds[feed].drain(..count).for_each(|fact| self.engine.apply(fact));
    }

    /// Does what the API server would with the step.
    pub fn execute(&mut self, step: &Step) -> Outcome {
        let uid = step.pod.uid.0;
        match (&step.verb, self.state.pods.get(&uid)) {
            (Verb::Claim(write), _) => return self.write_claim(write),
            (Verb::Bind { .. }, None) => return Outcome::Unknown("404".into()),
            (_, None) => return Outcome::Gone,
            (Verb::Read, Some(pod)) => {
                let node = pod.node.as_deref().map(Name::from);
                return Outcome::Found { node, terminating: pod.terminating };
            }
            (Verb::Bind { .. }, Some(pod)) if pod.node.is_some() => return Outcome::Unknown("409".into()),
            (Verb::Bind { .. }, Some(pod)) if pod.refused => return Outcome::Refused("denied".into()),
            (Verb::Bind { dry_run: true, .. }, _) => {}
            (Verb::Bind { node, stamp, next_member, cards, .. }, _) => {
                self.edit_pod(uid, |pod| {
                    (pod.node, pod.stamp) = (Some(node.to_string()), Some((stamp.clone(), *next_member)));
                    pod.cards = cards.as_ref().map(|it| it.1).unwrap_or_default();
                });
                self.checker.bound(&self.state, uid);
            }
            (Verb::Doom(cause), _) => self.edit_pod(uid, |pod| pod.doomed = Some(*cause)),
            (Verb::Delete(cause), _) => {
                self.checker.count(match cause {
                    Cause::Preempted => "preempted",
                    Cause::Reclaimed => "reclaimed",
                    _ => "undone",
                });
                let gone_by = Some(self.now() + Duration::from_secs(30));
                self.edit_pod(uid, |pod| (pod.terminating, pod.gone_by) = (true, gone_by));
            }
            (Verb::Provide { .. } | Verb::Withdraw(_), _) => panic!("there are no volumes"),
        }
        Outcome::Done
    }

    fn write_claim(&mut self, ClaimWrite { claim: (_, name), version, change }: &ClaimWrite) -> Outcome {
        let Some(mut claim) = self.state.claims.get(&**name).filter(|it| it.version == *version).cloned()
        else {
            return Outcome::Unknown("409".into());
        };
        match change {
            ClaimChange::Protect => claim.is_protected = true,
            ClaimChange::Reserve { pods, allocation } => {
                if let Some(new) = allocation {
                    self.checker.allocating(&self.state, &claim, &new.allocation);
                    claim.allocation = Some(new.allocation.clone());
                }
                assert!(claim.allocation.is_some(), "{name} is reserved with no allocation");
                claim.consumers.retain(|uid| pods.iter().all(|pod| pod.uid != *uid));
                claim.consumers.extend(pods.iter().map(|pod| pod.uid));
            }
            ClaimChange::Release { pods, deallocate } => {
                let before = std::mem::take(&mut claim.consumers);
                let (dropped, kept): (Vec<_>, _) =
                    before.into_iter().partition(|uid| *deallocate || pods.contains(uid));
                claim.consumers = kept;
                claim.allocation.take_if(|_| *deallocate);
                self.checker.releasing(&self.state, &dropped);
            }
        }
        self.put_claim(name, Some(claim));
        Outcome::Done
    }

    /// Delivers everything, and sends and answers steps until there is none or the next is one to `stop` at.
    pub fn run_until(&mut self, stop: impl Fn(&Step) -> bool) -> Option<Step> {
        for _ in 0..10_000 {
            (0..FEEDS).for_each(|feed| self.deliver(feed, usize::MAX));
            self.engine.decide(self.now());
            match self.engine.next_step(self.now()) {
                Some(step) if stop(&step) => return Some(step),
                Some(step) => {
                    let outcome = self.execute(&step);
                    self.engine.report(step.ticket, outcome, self.now());
                }
                None if self.engine.deadline().is_some_and(|deadline| deadline <= self.now()) => {}
                None => return None,
            }
        }
        panic!("the engine never comes to rest");
    }

    /// The engine goes first, so that it sees each stage of the controller's work.
    pub fn settle(&mut self) {
        loop {
            self.run_until(|_| false);
            let claims = Vec::from_iter(self.state.claims.keys().cloned());
            if self.controller_is_down || claims.iter().filter(|name| self.sync_claim(name)).count() == 0 {
                return;
            }
        }
    }

    /// Lets time pass, settling at each of the engine's deadlines, and checks the promises at the end.
    pub fn wait(&mut self, seconds: u64) {
        self.settle();
        let end = self.now() + Duration::from_secs(seconds);
        while self.now() < end || self.engine.has_steps() {
            let deadline = self.engine.deadline().filter(|it| *it < end || self.now() >= end);
            self.state.now = deadline.unwrap_or(end).0;
            self.settle();
        }
        self.write_status();
        if !self.controller_is_down {
            self.checker.quiet(&self.state, &self.engine);
        }
    }

    pub fn write_status(&mut self) {
        for name in self.state.groups.keys() {
            if let Some(view) = self.engine.group(&facts::id(name)) {
                self.state.records.remove(name);
                self.state.records.extend(view.run.map(|run| (name.clone(), run)));
            }
        }
    }

    /// An engine that has loaded what the API holds, and decided nothing.
    pub fn rebuilt(&self) -> Engine {
        let mut engine = Engine::default();
        facts::all(&self.state).for_each(|fact| engine.apply(fact));
        engine
    }

    pub fn restart(&mut self) {
        self.trace(format_args!("restart"));
        (self.engine, self.feeds) = (self.rebuilt(), Default::default());
        self.engine.decide(self.now());
    }

    pub fn view(&self, group: &str) -> GroupView {
        self.engine.group(&facts::id(group)).expect("the group is unknown or undecided")
    }
}
