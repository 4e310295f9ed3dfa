//! The moves and the questions that most scenarios are written in. Each move ends at a quiet point.

use muster_engine::*;

use super::Scenario;
use super::objects::{TestPod, TestSpec, id};
use crate::hardware::gpu;

/// A pod of the group's first Job.
pub fn member(group: &str, gpus: i64) -> TestPod {
    TestPod { group: group.into(), job: Some(1), gpus, ..TestPod::default() }
}

impl Scenario {
    /// A PodGroup in the queue `default`, and as many pods as it needs.
    pub fn gang(&mut self, name: &str, size: u32, gpus: i64) -> Vec<Uid> {
        self.gang_in("", name, size, gpus)
    }

    pub fn gang_in(&mut self, queue: &str, name: &str, size: u32, gpus: i64) -> Vec<Uid> {
        self.submit(TestSpec::in_queue(queue, size), vec![member(name, gpus); size as usize])
    }

    /// Makes a PodGroup and its pods, a moment after whatever came before.
    pub fn submit(&mut self, spec: TestSpec, pods: Vec<TestPod>) -> Vec<Uid> {
        self.now.0 += 1;
        self.put_group(&pods[0].group, Some(spec));
        let uids = pods.into_iter().map(|pod| self.create(pod)).collect();
        self.settle();
        uids
    }

    pub fn add(&mut self, pod: TestPod) -> Uid {
        let uid = self.create(pod);
        self.settle();
        uid
    }

    pub fn set_phase(&mut self, pods: &[Uid], phase: PodPhase) {
        pods.iter().for_each(|uid| self.edit_pod(*uid, |pod| pod.phase = phase));
        self.settle();
    }

    pub fn finish(&mut self, pods: &[Uid]) {
        self.set_phase(pods, PodPhase::Succeeded);
    }

    /// Deletes the pods and lets them go at once.
    pub fn remove(&mut self, pods: &[Uid]) {
        pods.iter().for_each(|uid| self.remove_pod(*uid));
        self.settle();
    }

    /// Lets the terminating pods go.
    pub fn reap(&mut self) {
        self.remove(&Vec::from_iter(self.pods().filter(|pod| pod.terminating).map(|pod| pod.uid)));
    }

    /// The node of each member that runs and is not terminating, oldest first.
    pub fn nodes_of(&self, group: &str) -> Vec<String> {
        let live = self.members(group).filter(|pod| !pod.phase.has_ended() && !pod.terminating);
        live.filter_map(|pod| pod.node.as_deref().map(String::from)).collect()
    }

    /// How many such members each group has.
    pub fn live<const N: usize>(&self, groups: [&str; N]) -> [usize; N] {
        groups.map(|group| self.nodes_of(group).len())
    }

    pub fn is_waiting(&self, uid: Uid) -> bool {
        self.pod(uid).node.is_none() && !self.pod(uid).terminating
    }

    /// The group of each pod that is terminating.
    pub fn evicted(&self) -> Vec<&str> {
        self.pods().filter(|pod| pod.terminating).map(|pod| self.template(pod.uid).group.as_str()).collect()
    }

    pub fn view(&self, group: &str) -> GroupView {
        self.engine.view().group(&id(group)).expect("the group is unknown or undecided")
    }

    pub fn blocker(&self, group: &str) -> Blocker {
        self.view(group).blocker.expect("the group is not blocked")
    }

    /// Why each of the group's waiting pods waits, oldest first.
    pub fn pod_blockers(&self, group: &str) -> Vec<Blocker> {
        let waiting = self.members(group).filter(|pod| pod.node.is_none());
        waiting.map(|pod| self.engine.view().why_waiting(pod.uid).expect("the pod shows nothing").1).collect()
    }

    pub fn shortage(&self, group: &str) -> Shortage {
        match self.blocker(group) {
            Blocker::Capacity(shortage) => *shortage,
            other => panic!("{group} waits for {other:?}"),
        }
    }

    /// The GPUs that the queue is charged.
    pub fn used(&self, queue: &str) -> Amount {
        self.engine.view().queue(queue).expect("the queue is unknown").overall.used.get(&gpu())
    }

    /// The nodes that are reserved for the group, if anything is.
    pub fn reserved(&self, group: &str) -> Option<Vec<String>> {
        Some(self.view(group).reservation?.nodes.iter().map(Name::to_string).collect())
    }

    pub fn booking(&self, name: &str) -> BookingView {
        self.engine.view().booking(&name.into()).expect("the Booking is unknown or unjudged")
    }

    pub fn spares(&self, group: &str) -> Vec<String> {
        self.view(group).run.iter().flat_map(|run| &run.spares).map(Name::to_string).collect()
    }

    /// A health signal begins to fire on the node, or stops.
    pub fn set_broken(&mut self, node: &str, is_broken: bool) {
        self.edit_node(node, |node| node.signal = is_broken.then_some("Xid=True"));
        self.settle();
    }

    /// The node breaks, and its pods are deleted and made again.
    pub fn lose_node(&mut self, node: &str) {
        self.set_broken(node, true);
        let lost =
            Vec::from_iter(self.pods().filter(|pod| pod.node.as_deref() == Some(node)).map(|pod| pod.uid));
        let templates = Vec::from_iter(lost.iter().map(|uid| self.template(*uid).clone()));
        self.remove(&lost);
        templates.into_iter().for_each(|pod| _ = self.add(pod));
    }

    /// The node of each hold for a member.
    pub fn held_nodes(&self) -> Vec<String> {
        let holds = self.engine.view().charges().into_iter().filter(|charge| charge.kind == ChargeKind::Held);
        holds.filter_map(|charge| Some(charge.node?.to_string())).collect()
    }
}
