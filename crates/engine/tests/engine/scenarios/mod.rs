//! Stories with one right ending. The checker judges each of them too.

mod accounting;
mod autoscalers;
mod binding;
mod late;
mod limits;
mod neighbours;
mod order;
mod packing;
mod placement;
mod preemption;
mod recovery;
mod reservations;
mod topology;
mod tree;
mod volumes;

use muster_engine::*;

use crate::sim::*;

/// A pod of the group's first Job.
fn member(group: &str, gpus: i64) -> SimPod {
    SimPod { group: group.into(), job: Some(1), gpus, ..SimPod::default() }
}

impl Sim {
    /// Creates a PodGroup and as many pods as it needs, a moment after whatever came before, and settles.
    fn gang(&mut self, name: &str, size: u32, gpus: i64) -> Vec<u128> {
        self.submit(SimSpec::of(size), vec![member(name, gpus); size as usize])
    }

    fn gang_in(&mut self, queue: &str, name: &str, size: u32, gpus: i64) -> Vec<u128> {
        self.submit(
            SimSpec { queue: queue.into(), ..SimSpec::of(size) },
            vec![member(name, gpus); size as usize],
        )
    }

    fn submit(&mut self, spec: SimSpec, pods: Vec<SimPod>) -> Vec<u128> {
        self.state.now += 1;
        self.put_group(&pods[0].group, Some(spec));
        self.settle();
        let uids = pods.into_iter().map(|pod| self.create(pod)).collect();
        self.settle();
        uids
    }

    fn add(&mut self, pod: SimPod) -> u128 {
        let uid = self.create(pod);
        self.settle();
        uid
    }

    fn set_life(&mut self, pods: &[u128], life: Life) {
        pods.iter().for_each(|uid| self.edit_pod(*uid, |pod| pod.life = life));
        self.settle();
    }

    fn finish(&mut self, pods: &[u128]) {
        self.set_life(pods, Life::Succeeded);
    }

    /// Deletes the pods and lets them go at once.
    fn remove(&mut self, pods: &[u128]) {
        pods.iter().for_each(|uid| self.remove_pod(*uid));
        self.settle();
    }

    /// The node of each live member, oldest first.
    fn nodes_of(&self, group: &str) -> Vec<String> {
        self.state
            .members(group)
            .filter(|(_, pod)| pod.is_live())
            .filter_map(|(_, pod)| pod.node.clone())
            .collect()
    }

    fn live<const N: usize>(&self, groups: [&str; N]) -> [usize; N] {
        groups.map(|group| self.nodes_of(group).len())
    }

    fn blocker(&self, group: &str) -> Blocker {
        self.view(group).blocker.expect("the group is not blocked")
    }

    fn shortage(&self, group: &str) -> Shortage {
        match self.blocker(group) {
            Blocker::Capacity(shortage) => *shortage,
            other => panic!("{group} waits for {other:?}"),
        }
    }

    fn used(&self, queue: &str) -> i128 {
        self.engine.queue(queue).unwrap().overall.used.get(&Resource::named("nvidia.com/gpu"))
    }

    fn reserved(&self, group: &str) -> Option<Vec<String>> {
        Some(self.view(group).reservation?.nodes.iter().map(Name::to_string).collect())
    }

    /// The group of each pod that is terminating.
    fn evicted(&self) -> Vec<&str> {
        self.state.pods.values().filter(|pod| pod.terminating).map(|pod| pod.group.as_str()).collect()
    }

    fn held_nodes(&self) -> Vec<String> {
        let holds = self.engine.charges().into_iter().filter(|charge| charge.kind == ChargeKind::Held);
        holds.filter_map(|charge| Some(charge.node?.to_string())).collect()
    }
}
