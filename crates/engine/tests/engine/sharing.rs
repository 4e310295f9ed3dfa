//! Random queue trees and workloads on a busy cluster, with no faults, so that outcomes can be judged exactly.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use fastrand::Rng;

use crate::properties::from_env;
use crate::sim::*;

const LEAVES: [&str; 4] = ["a", "b", "c", "d"];

struct Run {
    sim: Sim,
    rng: Rng,
    made: u32,
    restarts: bool,
}

impl Run {
    fn new(seed: u64) -> Self {
        let (mut sim, mut rng) = (Sim::new(&[]), Rng::with_seed(seed));
        (sim.checker.strict, sim.traced) = (true, from_env("MUSTER_SIM_SEED").is_some());
        for n in 0..rng.usize(2..7) {
            sim.put_node(&format!("n{n}"), Some(SimNode { zone: rng.u8(..2), ..SimNode::with_gpus(8) }));
        }
        for name in ["org"].into_iter().chain(LEAVES) {
            let queue = SimQueue {
                gpus: (rng.u8(..3) == 0).then(|| rng.i64(12..32)),
                guaranteed: (rng.u8(..4) > 0).then(|| rng.i64(0..=12)),
                parent: (name != "org" && rng.bool()).then_some("org"),
                weight: rng.u32(1..4),
                preempts: rng.bool(),
                ..SimQueue::default()
            };
            sim.put_queue(name, Some(queue));
        }
        Self { sim, rng, made: 0, restarts: true }
    }

    fn submit(&mut self, size: u32, gpus: i64, priority: i32) -> String {
        let rng = &mut self.rng;
        self.made += 1;
        let group = format!("g{}", self.made);
        let mut spec = SimSpec { queue: LEAVES[rng.usize(..4)].into(), ..SimSpec::of(size) };
        spec.layout.pods_per_node = (rng.u8(..6) == 0).then_some(1);
        spec.layout.required.extend((rng.u8(..6) == 0).then(|| "zone".into()));
        let mut pod = SimPod { group: group.clone(), job: Some(1), gpus, priority, ..SimPod::default() };
        pod.zone = (rng.u8(..6) == 0).then(|| rng.u8(..2));
        pod.relations.host_ports.extend((rng.u8(..8) == 0).then(Default::default));
        let extras = if rng.u8(..5) == 0 { 2 } else { 0 };
        self.sim.state.now += 1;
        self.sim.put_group(&group, Some(spec));
        (0..size + extras).for_each(|_| _ = self.sim.create(pod.clone()));
        self.sim.settle();
        group
    }

    fn submit_any(&mut self) -> String {
        let (size, gpus, priority) = (self.rng.u32(1..4), 1 << self.rng.u8(..4), self.rng.i32(0..3));
        self.submit(size, gpus, priority)
    }

    fn is_running(&self, group: &str) -> bool {
        self.sim.state.members(group).filter(|(_, pod)| pod.is_live()).count() as u32
            >= self.sim.state.groups[group].min
    }

    /// Lets evictions play out, and returns how many pods they took.
    fn round_of_evictions(&mut self) -> usize {
        let bound = |sim: &Sim| sim.state.pods.values().filter(|pod| pod.node.is_some()).count();
        let before = bound(&self.sim);
        self.sim.wait(2);
        let victims = self.sim.state.pods.values().filter(|pod| pod.terminating).count();
        let preemptors = self.sim.state.records.iter().filter(|(_, run)| run.preempted_at.is_some());
        let preemptors = Vec::from_iter(preemptors.map(|(name, _)| name.clone()));
        assert!(
            victims == 0 || !preemptors.is_empty() || bound(&self.sim) > before,
            "pods were evicted for nobody"
        );
        if self.restarts && self.rng.u8(..4) == 0 {
            self.sim.restart();
        }
        self.sim.reap_and_recreate();
        for name in &preemptors {
            let has_started = self.sim.state.members(name).any(|(_, pod)| pod.node.is_some());
            assert!(has_started, "pods were evicted for {name}, and it does not fit");
        }
        victims
    }

    /// Whether it would start if it were alone in the cluster.
    fn can_fit(&self, group: &str) -> bool {
        let (state, mut alone) = (&self.sim.state, Sim::new(&[]));
        state.nodes.iter().for_each(|(name, node)| alone.put_node(name, Some(node.clone())));
        state.queues.iter().for_each(|(name, queue)| alone.put_queue(name, Some(queue.clone())));
        alone.put_group(group, Some(state.groups[group].clone()));
        state.members(group).for_each(|(_, pod)| _ = alone.create(pod.clone()));
        alone.settle();
        alone.state.pods.values().any(SimPod::is_live)
    }

    fn finish_oldest(&mut self) {
        let live = self.sim.state.pods.values().filter(|pod| pod.is_live());
        let Some(group) =
            live.min_by_key(|pod| pod.stamp.as_ref().map(|it| it.0.admitted_at)).map(|pod| pod.group.clone())
        else {
            return;
        };
        Vec::from_iter(self.sim.state.members(&group).map(|(uid, _)| uid))
            .into_iter()
            .for_each(|uid| self.sim.remove_pod(uid));
        self.sim.put_group(&group, None);
        self.sim.settle();
    }
}

/// Returns the sum of what the seeds return.
fn for_seeds(count: u64, play: fn(Run) -> usize) -> usize {
    let seeds = from_env("MUSTER_SIM_SEED")
        .map_or(0..from_env("MUSTER_SHARING_SEEDS").unwrap_or(count), |seed| seed..seed + 1);
    let results = Vec::from_iter(seeds.map(|seed| catch_unwind(|| play(Run::new(seed))).map_err(|_| seed)));
    assert_eq!(
        Vec::from_iter(results.iter().filter_map(|it| it.err())),
        [0; 0],
        "replay these with MUSTER_SIM_SEED"
    );
    results.into_iter().flatten().sum()
}

#[test]
fn evictions_let_their_preemptor_start_and_cease_when_arrivals_do() {
    let evicted = for_seeds(300, |mut run| {
        let mut evicted = 0;
        for _ in 0..14 {
            run.submit_any();
            evicted += if run.rng.bool() { run.round_of_evictions() } else { 0 };
        }
        // A restart can give a reservation to another group, and so open the way for one more plan.
        run.restarts = false;
        let quiet_after = (0..15).find(|_| run.round_of_evictions() + run.round_of_evictions() == 0);
        assert!(quiet_after.is_some(), "evictions go on");
        run.sim.wait(3600);
        assert!(run.sim.state.pods.values().all(|pod| !pod.terminating), "evictions start again");
        assert_eq!(run.sim.engine.deadline(), None);
        evicted
    });
    assert!(evicted > 300 || from_env("MUSTER_SIM_SEED").is_some(), "only {evicted} pods were evicted");
}

#[test]
fn every_group_that_can_fit_starts_though_small_ones_never_stop_coming() {
    let waited = for_seeds(12, |mut run| {
        // Each restart may cost a group its turn against other queues.
        run.restarts = false;
        // Work within a guarantee goes first for as long as it comes, so here there is none.
        for (name, queue) in run.sim.state.queues.clone() {
            run.sim.put_queue(&name, Some(SimQueue { guaranteed: None, ..queue }));
        }
        (0..30).for_each(|_| _ = run.submit(1, 1, 0));
        let mut waiting = BTreeSet::from_iter((0..5).map(|_| run.submit_any()));
        waiting.retain(|group| !run.is_running(group) && run.can_fit(group));
        let waited = waiting.len();
        for _ in 0..500 {
            waiting.retain(|group| !run.is_running(group));
            if waiting.is_empty() {
                return waited;
            }
            if run.sim.state.groups.len() < 70 {
                (0..2).for_each(|_| _ = run.submit(1, 1, 0));
            }
            run.round_of_evictions();
            waiting.retain(|group| !run.is_running(group));
            run.finish_oldest();
        }
        let views = run.sim.state.groups.keys().map(|name| (name, run.sim.view(name)));
        let told = views.filter(|(name, view)| view.reservation.is_some() || waiting.contains(*name));
        let told = Vec::from_iter(told.map(|(name, view)| {
            format!("{name} in {}: {:?} {:?}", view.queue, view.reservation, view.blocker)
        }));
        panic!("{waiting:?} starve:\n{}", told.join("\n"));
    });
    assert!(waited > 20 || from_env("MUSTER_SIM_SEED").is_some(), "only {waited} groups had to wait");
}
