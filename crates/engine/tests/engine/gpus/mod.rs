//! Shared cards, claimed devices and pools, in a cluster of their own. The checker judges every story too.

mod cards;
mod checker;
mod cluster;
mod devices;
mod facts;
mod pools;
mod properties;
mod state;

use cluster::Cluster;
use muster_engine::*;
use state::*;

impl Cluster {
    /// A gang in the queue `default` that needs all its pods.
    fn gang(&mut self, name: &str, size: usize, pod: GpuPod) -> Vec<u128> {
        self.gang_in("default", name, size, pod)
    }

    fn gang_in(&mut self, queue: &str, name: &str, size: usize, pod: GpuPod) -> Vec<u128> {
        let pods = self.submit(queue, name, size, pod);
        self.wait(2);
        pods
    }

    /// The engine has not heard of it yet.
    fn submit(&mut self, queue: &str, name: &str, size: usize, pod: GpuPod) -> Vec<u128> {
        self.put_group(name, queue, size as u32);
        (0..size).map(|_| self.create(name, pod.clone())).collect()
    }

    fn end(&mut self, pods: &[u128], phase: PodPhase) {
        pods.iter().for_each(|uid| self.edit_pod(*uid, |pod| pod.phase = phase));
        self.wait(2);
    }

    fn finish(&mut self, pods: &[u128]) {
        self.end(pods, PodPhase::Succeeded);
    }

    /// Lets the terminating pods go.
    fn reap(&mut self) {
        let leaving = self.state.pods.iter().filter(|(_, pod)| pod.terminating).map(|(uid, _)| *uid);
        Vec::from_iter(leaving).into_iter().for_each(|uid| self.remove_pod(uid));
        self.wait(2);
    }

    fn running<'a>(&'a self, group: &'a str) -> impl Iterator<Item = (u128, &'a GpuPod)> {
        self.state.members(group).filter(|(_, pod)| pod.takes_room())
    }

    fn nodes_of<'a>(&'a self, group: &'a str) -> Vec<&'a str> {
        self.running(group).filter_map(|(_, pod)| pod.node.as_deref()).collect()
    }

    fn live<const N: usize>(&self, groups: [&str; N]) -> [usize; N] {
        groups.map(|group| self.running(group).count())
    }

    /// The group of each pod that is terminating.
    fn evicted(&self) -> Vec<&str> {
        self.state.pods.values().filter(|pod| pod.terminating).map(|pod| pod.group.as_str()).collect()
    }

    fn blocker(&self, group: &str) -> Blocker {
        self.view(group).blocker.expect("the group is not blocked")
    }

    fn rejections(&self, group: &str) -> Vec<(Rejection, u32)> {
        match self.blocker(group) {
            Blocker::Capacity(shortage) => shortage.census.rejected,
            other => panic!("{group} waits for {other:?}"),
        }
    }
}
