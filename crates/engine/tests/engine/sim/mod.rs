//! A cluster in memory around a real engine. Tests choose what is delivered, lost or late.

mod checker;
mod facts;
mod state;

use std::collections::VecDeque;
use std::time::Duration;

pub use checker::Checker;
pub use facts::term;
use muster_engine::*;
pub use state::*;

/// Each kind has its own watch, so facts are in order only within a kind.
pub const FEEDS: usize = 5;

pub struct Sim {
    pub state: State,
    pub engine: Engine,
    pub checker: Checker,
    feeds: [VecDeque<Fact>; FEEDS],
    /// Tells the engine a `minMember` this much too low, to show that the checker notices.
    pub understatement: u32,
    /// Prints each change to the cluster.
    pub traced: bool,
}

impl Sim {
    /// A cluster with the queue `default`, and these nodes with so many GPUs each.
    pub fn new(nodes: &[(&str, i64)]) -> Self {
        let mut sim = Self {
            state: State { now: 1_000_000, ..State::default() },
            engine: Engine::default(),
            checker: Checker::default(),
            feeds: Default::default(),
            understatement: 0,
            traced: false,
        };
        sim.put_queue("default", Some(SimQueue::default()));
        nodes.iter().for_each(|(name, gpus)| sim.put_node(name, Some(SimNode::with_gpus(*gpus))));
        sim.restart();
        sim
    }

    pub fn now(&self) -> Time {
        Time(self.state.now)
    }

    fn trace(&self, what: std::fmt::Arguments) {
        if self.traced {
            println!("{} {what}", self.state.now);
        }
    }

    pub fn put_node(&mut self, name: &str, node: Option<SimNode>) {
        self.trace(format_args!("node {name} {node:?}"));
        self.feeds[0].push_back(facts::node(name, node.as_ref()));
        self.checker.node_changed(name);
        put(&mut self.state.nodes, name.into(), node);
    }

    pub fn edit_node(&mut self, name: &str, edit: impl FnOnce(&mut SimNode)) {
        let mut node = self.state.nodes[name].clone();
        edit(&mut node);
        self.put_node(name, Some(node));
    }

    pub fn put_queue(&mut self, name: &str, queue: Option<SimQueue>) {
        self.trace(format_args!("queue {name} {queue:?}"));
        self.feeds[1].push_back(facts::queue(name, queue.as_ref()));
        self.checker.queue_changed(name, queue.as_ref());
        put(&mut self.state.queues, name.into(), queue);
    }

    pub fn put_budget(&mut self, group: &str, allowed: u32) {
        self.state.budgets.insert(group.into(), allowed);
        self.feeds[1].push_back(facts::budget(group, allowed));
    }

    pub fn put_group(&mut self, name: &str, spec: Option<SimSpec>) {
        self.trace(format_args!("group {name} {spec:?}"));
        self.checker.group_written(name, spec.as_ref());
        if spec.is_none() {
            self.state.records.remove(name);
        }
        put(&mut self.state.groups, name.into(), spec);
        self.feeds[2].push_back(facts::group(&self.state, name, self.understatement));
    }

    /// Creates the claim if there is none.
    pub fn edit_claim(&mut self, name: &str, edit: impl FnOnce(&mut SimClaim)) {
        let new = SimClaim { access: Access::OneNode, version: 0, selected_node: None, zone: None };
        let claim = self.state.claims.entry(name.into()).or_insert(new);
        edit(claim);
        claim.version += 1;
        self.feeds[3].extend(facts::claim(name, claim));
        self.trace(format_args!("claim {name} {:?}", self.state.claims[name]));
    }

    pub fn create(&mut self, mut pod: SimPod) -> u128 {
        self.state.pods_made += 1;
        let uid = self.state.pods_made;
        pod.created = self.state.now;
        self.checker.pod_created(&pod);
        self.feeds[4].push_back(facts::pod(uid, &pod));
        self.trace(format_args!("pod {uid} {pod:?}"));
        self.state.pods.insert(uid, pod);
        uid
    }

    /// A change by someone other than Muster.
    pub fn edit_pod(&mut self, uid: u128, edit: impl FnOnce(&mut SimPod)) {
        let before = self.state.pods[&uid].clone();
        self.write_pod(uid, edit);
        self.checker.pod_changed(&before, self.state.pods.get(&uid));
    }

    pub fn remove_pod(&mut self, uid: u128) {
        self.trace(format_args!("pod {uid} is gone"));
        let pod = self.state.pods.remove(&uid).expect("no such pod");
        self.checker.pod_changed(&pod, None);
        self.feeds[4].push_back(Fact::Pod(Uid(uid), None));
    }

    fn write_pod(&mut self, uid: u128, edit: impl FnOnce(&mut SimPod)) {
        let pod = self.state.pods.get_mut(&uid).expect("no such pod");
        edit(pod);
        self.feeds[4].push_back(facts::pod(uid, pod));
        self.trace(format_args!("pod {uid} {:?}", self.state.pods[&uid]));
    }

    pub fn deliver(&mut self, feed: usize, most: usize) {
        let count = most.min(self.feeds[feed].len());
        self.feeds[feed].drain(..count).for_each(|fact| self.engine.apply(fact));
    }

    pub fn decide(&mut self) {
        self.engine.decide(self.now());
    }

    /// Does what the API server would with the step.
    pub fn execute(&mut self, step: &Step) -> Outcome {
        if let Verb::Provide { provision, .. } | Verb::Withdraw(provision) = &step.verb {
            return self.write_claim(provision, &step.verb);
        }
        let uid = step.pod.uid.0;
        let Some(pod) = self.state.pods.get(&uid).cloned() else {
            return if matches!(step.verb, Verb::Bind { .. }) {
                Outcome::Unknown("404".into())
            } else {
                Outcome::Gone
            };
        };
        match &step.verb {
            Verb::Read => {
                return Outcome::Found { node: pod.node.map(Name::from), terminating: pod.terminating };
            }
            Verb::Bind { .. } if pod.node.is_some() || pod.terminating => {
                return Outcome::Unknown("409".into());
            }
            Verb::Bind { dry_run, .. }
                if pod.refused.is_some_and(|when| when == Refused::Always || !dry_run) =>
            {
                self.checker.refused(&pod.group);
                return Outcome::Refused("denied by policy".into());
            }
            Verb::Bind { dry_run: true, .. } | Verb::Provide { .. } | Verb::Withdraw(_) | Verb::Claim(_) => {}
            Verb::Bind { node, stamp, next_member, .. } => {
                self.write_pod(uid, |pod| {
                    (pod.node, pod.stamp) = (Some(node.to_string()), Some((stamp.clone(), *next_member)))
                });
                self.checker.bound(&self.state, uid);
            }
            Verb::Doom(cause) => {
                self.checker.dooming(&self.state, uid, *cause);
                self.write_pod(uid, |pod| pod.doomed = Some(*cause))
            }
            Verb::Delete(cause) => {
                self.checker.deleting(&self.state, uid, *cause);
                let gone_by = Some(self.state.now + 30_000);
                self.write_pod(uid, |pod| (pod.terminating, pod.gone_by) = (true, gone_by));
            }
        }
        Outcome::Done
    }

    fn write_claim(
        &mut self,
        Provision { claim: (_, name), source, .. }: &Provision,
        verb: &Verb,
    ) -> Outcome {
        let Source::Node(node) = source else { panic!("there is no free volume") };
        let claim = &self.state.claims[&**name];
        let selected_node = match verb {
            Verb::Provide { version, .. } if **version == claim.version.to_string() => Some(node.to_string()),
            Verb::Withdraw(_) if claim.zone.is_none() && claim.selected_node.as_deref() == Some(node) => None,
            _ => return Outcome::Unknown("409".into()),
        };
        self.edit_claim(name, |claim| claim.selected_node = selected_node);
        Outcome::Done
    }

    /// Delivers everything, and sends and answers up to `most` steps. Returns how many there were.
    pub fn run_steps(&mut self, most: usize) -> usize {
        let mut done = 0;
        while done < most {
            (0..FEEDS).for_each(|feed| self.deliver(feed, usize::MAX));
            self.decide();
            match self.engine.next_step(self.now()) {
                Some(step) => {
                    let outcome = self.execute(&step);
                    self.engine.report(step.ticket, outcome, self.now());
                    done += 1;
                }
                None if self.engine.deadline().is_some_and(|deadline| deadline <= self.now()) => {}
                None => break,
            }
        }
        done
    }

    /// Runs to a quiet point, letting time pass only for steps that pause, and checks the promises there.
    pub fn settle(&mut self) {
        loop {
            assert!(self.run_steps(100_000) < 100_000, "the engine never comes to rest");
            match self.engine.deadline().filter(|_| self.engine.has_steps()) {
                Some(deadline) => self.state.now = deadline.0,
                None => break,
            }
        }
        self.write_status();
        self.checker.quiet(&self.state, &self.engine.charges());
    }

    /// Lets the terminating pods go, and has the controllers of those that have one make them again.
    pub fn reap_and_recreate(&mut self) {
        let leaving = Vec::from_iter(
            self.state.pods.iter().filter(|(_, pod)| pod.terminating).map(|(uid, pod)| (*uid, pod.clone())),
        );
        leaving.iter().for_each(|(uid, _)| self.remove_pod(*uid));
        for (_, pod) in leaving.into_iter().filter(|(_, pod)| pod.job.is_some()) {
            self.create(SimPod {
                node: None,
                stamp: None,
                doomed: None,
                terminating: false,
                gone_by: None,
                life: Life::Pending,
                ..pod
            });
        }
        self.settle();
    }

    /// Lets time pass, settling at each of the engine's deadlines.
    pub fn wait(&mut self, seconds: u64) {
        self.settle();
        let end = self.now() + Duration::from_secs(seconds);
        while self.now() < end {
            self.state.now = self.engine.deadline().map_or(end, |deadline| deadline.min(end)).0;
            self.settle();
        }
    }

    pub fn write_status(&mut self) {
        self.trace(format_args!("status is written"));
        for name in self.state.groups.keys() {
            if let Some(view) = self.engine.group(&facts::id(name)) {
                put(&mut self.state.records, name.clone(), view.run);
            }
        }
    }

    /// An engine that has loaded what the API holds, and decided nothing.
    pub fn rebuilt(&self) -> Engine {
        let mut engine = Engine::default();
        facts::all(&self.state, self.understatement).for_each(|fact| engine.apply(fact));
        engine
    }

    /// Muster is killed, and whatever it had not written is lost.
    pub fn restart(&mut self) {
        self.trace(format_args!("restart"));
        self.engine = self.rebuilt();
        self.feeds = Default::default();
        self.checker.restarted(&self.state);
        self.decide();
    }

    /// Why each of the group's waiting pods waits, oldest first.
    pub fn pod_blockers(&self, group: &str) -> Vec<Blocker> {
        let pods = self.state.members(group).filter(|(_, pod)| pod.node.is_none());
        pods.map(|(uid, _)| self.engine.why_waiting(Uid(uid)).expect("the pod shows nothing").1).collect()
    }

    pub fn view(&self, group: &str) -> GroupView {
        self.engine.group(&facts::id(group)).expect("the group is unknown or undecided")
    }
}

fn put<T>(map: &mut std::collections::BTreeMap<String, T>, key: String, value: Option<T>) {
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}
