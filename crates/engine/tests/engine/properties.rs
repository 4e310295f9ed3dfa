//! Random clusters, workloads, event orders and faults. Each failure names the seed that replays it.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use muster_engine::{ChargeKind, ChargeView, HostPort, OnMaxWait, Outcome, Phase, Relations, Step, Ticket};

use crate::sim::*;

const EVENTS_PER_SEED: u64 = 1000;
/// Always played. In these, late pods of another controller continue a run that has successes.
const RARE_SEEDS: [u64; 2] = [742, 1410];
const QUEUES: [&str; 3] = ["default", "a", "b"];

struct Run {
    sim: Sim,
    rng: Rng,
    /// The pods that each group's Job makes.
    jobs: BTreeMap<String, Vec<SimPod>>,
    /// Requests on their way to the server, and answers on their way back.
    requests: Vec<Step>,
    answers: Vec<(Ticket, Outcome)>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut run = Self {
            sim: Sim::new(&[]),
            rng: Rng::with_seed(seed),
            jobs: BTreeMap::new(),
            requests: vec![],
            answers: vec![],
        };
        (0..run.rng.usize(3..12)).for_each(|_| run.change_node());
        for queue in &QUEUES[1..] {
            let spec = SimQueue { gpus: Some(run.rng.i64(4..24)), ..run.random_queue() };
            run.sim.put_queue(queue, Some(spec));
        }
        run.sim.put_queue("org", SimQueue::of(run.rng.i64(8..40)));
        run
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn play(&mut self) {
        for _ in 0..EVENTS_PER_SEED {
            match self.rng.u32(..200) {
                0..24 => self.run_controller(),
                24..30 => self.submit(),
                30..33 => self.run_provisioner(),
                33..56 => self.change_pod(),
                56..59 => self.change_node(),
                59 => self.change_queue(),
                60 => self.change_group(),
                61 => self.add_foreign_pod(),
                62 | 63 => self.crash(),
                64..68 => self.sim.write_status(),
                68..74 => self.check_quiet_point(),
                74 => self.let_time_pass(),
                75..110 => {
                    self.sim.deliver(self.rng.usize(..FEEDS + 3).min(FEEDS - 1), self.rng.usize(1..12))
                }
                110..140 => self.decide_and_send(),
                140..170 => self.serve_request(),
                _ => self.return_answer(),
            }
            self.sim.state.now += self.rng.i64(0..20);
        }
        self.check_quiet_point();

        // Nothing may be left charged once every pod is gone.
        let pods: Vec<_> = self.sim.state.pods.keys().copied().collect();
        pods.into_iter().for_each(|uid| self.sim.remove_pod(uid));
        self.sim.settle();
        assert_eq!(self.sim.engine.charges(), []);
    }

    fn check_quiet_point(&mut self) {
        self.flush_network();
        // A group that could never have fitted is judged again a second after a change.
        self.sim.wait(1);
        let (now, charges) = (self.sim.now(), unreserved(self.sim.engine.charges()));

        for name in self.sim.state.groups.keys().filter(|_| self.sim.traced) {
            let view = self.sim.view(name);
            println!("{name} waits for {:?}, with {:?}", view.blocker, view.reservation);
        }
        self.sim.engine.retry_all();
        assert_eq!(self.sim.run_steps(1), 0, "a group was left waiting that a retry admits");
        assert_eq!(unreserved(self.sim.engine.charges()), charges, "a retry moved a hold");

        let mut rebuilt = self.sim.rebuilt();
        rebuilt.set_paused(true);
        rebuilt.decide(now);
        // A restart may take a cut bind that has lost a pod for a loss, and then holds room as for one.
        let is_cut = |name: &String| {
            self.sim.view(name).phase == Phase::Pending && self.sim.view(name).counts.bound > 0
        };
        let any_cut = self.sim.state.groups.keys().any(is_cut);
        // An admission that waits for volumes leaves no record, and a restart decides it again.
        let any_unrecorded = any_cut || charges.iter().any(|charge| charge.kind == ChargeKind::Assumed);
        let compared = |charges: Vec<ChargeView>| {
            Vec::from_iter(charges.into_iter().filter(|it| !any_unrecorded || it.kind == ChargeKind::Bound))
        };
        assert_eq!(
            compared(unreserved(rebuilt.charges())),
            compared(charges),
            "an engine rebuilt from the API has another ledger"
        );
    }

    fn let_time_pass(&mut self) {
        self.flush_network();
        self.sim.wait(self.rng.u64(1..200));
    }

    fn flush_network(&mut self) {
        while !self.requests.is_empty() || !self.answers.is_empty() {
            self.serve_request();
            self.return_answer();
        }
    }

    fn decide_and_send(&mut self) {
        self.sim.decide();
        for _ in 0..self.rng.usize(..6) {
            self.requests.extend(self.sim.engine.next_step(self.sim.now()));
        }
    }

    fn serve_request(&mut self) {
        let Some(step) = take_any(&mut self.rng, &mut self.requests) else { return };
        let timeout = Outcome::Unknown("timeout".into());
        match self.rng.u32(..100) {
            0..3 => self.answers.push((step.ticket, Outcome::Throttled(std::time::Duration::from_secs(1)))),
            3..6 => self.answers.push((step.ticket, timeout)),
            6..9 => {
                // The client gives up first, and the request lands all the same.
                self.answers.push((step.ticket, timeout));
                self.sim.execute(&step);
            }
            9 => {}
            10 => drop(self.sim.execute(&step)),
            _ => self.answers.push((step.ticket, self.sim.execute(&step))),
        }
    }

    fn return_answer(&mut self) {
        let Some((ticket, outcome)) = take_any(&mut self.rng, &mut self.answers) else { return };
        if self.chance(5) {
            self.answers.push((ticket, outcome.clone()));
        }
        self.sim.engine.report(ticket, outcome, self.sim.now());
    }

    /// Some of the dead leader's requests still land, before the next one lists the cluster.
    fn crash(&mut self) {
        for step in std::mem::take(&mut self.requests) {
            if self.rng.bool() {
                self.sim.execute(&step);
            }
        }
        self.answers.clear();
        (0..self.rng.usize(..3)).for_each(|_| self.change_pod());
        self.sim.state.now += self.rng.i64(0..3000);
        self.sim.restart();
    }

    fn random_pod(&mut self) -> SimPod {
        SimPod {
            gpus: [0, 1, 1, 2, 4, 8][self.rng.usize(..6)],
            cpus: self.rng.i64(0..24),
            zone: self.chance(15).then(|| self.rng.u8(..2)),
            tolerant: self.chance(30),
            relations: Relations {
                host_ports: Vec::from_iter(self.chance(8).then(HostPort::default)),
                ..Relations::default()
            },
            ..SimPod::default()
        }
    }

    /// A new job, or one made again under an old name while its pods may still run.
    fn submit(&mut self) {
        let name = format!("g{}", self.rng.usize(..10));
        if self.jobs.contains_key(&name) && self.chance(70) {
            return;
        }
        let job = self.chance(70).then(|| self.rng.u32(..));
        let old: Vec<_> = self.sim.state.members(&name).map(|(uid, _)| uid).collect();
        old.into_iter().for_each(|uid| self.delete_pod(uid));

        let mut worker = SimPod {
            group: name.clone(),
            role: "worker",
            job,
            priority: self.rng.i32(0..3),
            ..self.random_pod()
        };
        if self.chance(15) {
            let shunned = if self.rng.bool() { name.clone() } else { format!("g{}", self.rng.usize(..10)) };
            worker.relations.repelled_by.push(term("group", &shunned, "host"));
        }
        // The controller gives each pod a claim of its own.
        worker.claim = self.chance(12).then(String::new);
        let mut pods = vec![worker.clone(); self.rng.usize(1..6)];
        let mut spec =
            SimSpec { queue: QUEUES[self.rng.usize(..3)].into(), ..SimSpec::of(pods.len() as u32) };
        if self.chance(35) {
            pods.push(SimPod { group: name.clone(), role: "ps", job, ..self.random_pod() });
            spec.roles = if self.rng.bool() { vec![("ps", 1), ("worker", spec.min)] } else { vec![] };
            spec.min += 1;
        }
        if self.chance(25) {
            pods.extend(vec![worker; self.rng.usize(1..3)]);
        }
        if self.chance(20) {
            let late = SimPod { group: name.clone(), role: "late", job, zone: None, ..self.random_pod() };
            let count = self.rng.u32(1..4);
            spec.late = (late.gpus, late.cpus, self.rng.u64(0..200));
            spec.roles.push(("late", count));
            spec.min += count;
            pods.extend(vec![late; count as usize]);
        }
        spec.layout.pods_per_node = self.chance(15).then(|| self.rng.u32(1..3));
        spec.layout.required.extend(self.chance(15).then(|| "zone".into()));
        spec.protected = self.chance(10);
        spec.min_gpus = if self.chance(15) { self.rng.i64(1..16) } else { 0 };
        spec.max_runtime = self.chance(15).then(|| self.rng.u64(1..300));
        spec.max_wait = self.chance(20).then(|| self.rng.u64(1..200));
        spec.on_max_wait = [OnMaxWait::Wait, OnMaxWait::Fail, OnMaxWait::Relax][self.rng.usize(..3)];
        spec.hold = self.rng.u64(0..150);
        spec.requeue_after = self.chance(30).then(|| self.rng.u64(0..30));
        self.sim.put_group(&name, Some(spec));
        self.jobs.insert(name, pods);
    }

    /// Makes some of the pods that a Job lacks.
    fn run_controller(&mut self) {
        let Some((name, wanted)) =
            self.rng.choice(self.jobs.iter()).map(|(name, pods)| (name.clone(), pods.clone()))
        else {
            return;
        };
        let counts = |pod: &SimPod| !pod.terminating && pod.life != Life::Failed;
        let mut present: Vec<_> =
            self.sim.state.members(&name).filter(|(_, pod)| counts(pod)).map(|(_, pod)| pod.role).collect();
        let started = self.sim.state.members(&name).any(|(_, pod)| pod.life == Life::Ready);
        for mut pod in wanted {
            if let Some(index) = present.iter().position(|role| *role == pod.role) {
                present.swap_remove(index);
            } else if self.chance(if pod.role != "late" || started { 85 } else { 5 }) {
                pod.gated = self.chance(3);
                pod.refused = self
                    .chance(3)
                    .then(|| if self.rng.bool() { Refused::Always } else { Refused::UnlessDryRun });
                if let Some(claim) = &mut pod.claim {
                    *claim = format!("c{}", self.sim.state.claims.len());
                    self.sim.edit_claim(claim, |_| {});
                }
                self.sim.create(pod);
            }
        }
    }

    /// Makes the volumes that have been asked for, now and then in the wrong zone, or asks for another node.
    fn run_provisioner(&mut self) {
        for (name, claim) in self.sim.state.claims.clone() {
            let Some(node) = claim.selected_node.filter(|_| claim.zone.is_none()) else { continue };
            let zone = self.sim.state.nodes.get(&node).map_or(0, |node| node.zone);
            match self.rng.u32(..20) {
                0 => self.sim.edit_claim(&name, |claim| claim.selected_node = None),
                1 => self.sim.edit_claim(&name, |claim| claim.zone = Some(1 - zone)),
                2..5 => {}
                _ => self.sim.edit_claim(&name, |claim| claim.zone = Some(zone)),
            }
        }
    }

    fn change_pod(&mut self) {
        let Some((&uid, pod)) = self.rng.choice(self.sim.state.pods.iter()) else { return };
        let pod = pod.clone();
        match self.rng.u32(..10) {
            _ if pod.terminating && pod.takes_room() && self.rng.bool() => {
                self.sim.edit_pod(uid, |pod| pod.life = Life::Failed)
            }
            _ if pod.terminating || (pod.node.is_some() && !pod.takes_room()) => self.sim.remove_pod(uid),
            _ if pod.gated => self.sim.edit_pod(uid, |pod| pod.gated = false),
            0 => self.delete_pod(uid),
            _ if pod.node.is_none() => {}
            1 => self.sim.edit_pod(uid, |pod| pod.life = Life::Failed),
            2..5 => self.sim.edit_pod(uid, |pod| pod.life = Life::Succeeded),
            _ => self.sim.edit_pod(uid, |pod| pod.life = Life::Ready),
        }
    }

    fn delete_pod(&mut self, uid: u128) {
        match self.sim.state.pods[&uid].takes_room() {
            true => self.sim.edit_pod(uid, |pod| pod.terminating = true),
            false => self.sim.remove_pod(uid),
        }
    }

    fn add_foreign_pod(&mut self) {
        let node = self.rng.choice(self.sim.state.nodes.keys()).cloned();
        let pod = SimPod { node, ..self.random_pod() };
        if pod.node.is_some() {
            self.sim.create(pod);
        }
    }

    fn change_node(&mut self) {
        let name = format!("n{}", self.rng.usize(..10));
        if !self.sim.state.nodes.contains_key(&name) {
            let (gpus, cpus, max_pods) =
                ([0, 2, 4, 8, 8, 8][self.rng.usize(..6)], self.rng.i64(16..100), self.rng.i64(3..12));
            let node = SimNode {
                gpus,
                cpus,
                max_pods,
                zone: self.rng.u8(..2),
                tainted: self.chance(15),
                ..SimNode::default()
            };
            return self.sim.put_node(&name, Some(node));
        }
        match self.rng.u32(..5) {
            0 => self.sim.put_node(&name, None),
            1 => self.sim.edit_node(&name, |node| node.gpus = (node.gpus - 1).max(0)),
            2 => self.sim.edit_node(&name, |node| node.tainted ^= true),
            _ => self.sim.edit_node(&name, |node| node.cordoned ^= true),
        }
    }

    fn random_queue(&mut self) -> SimQueue {
        SimQueue {
            guaranteed: self.chance(60).then(|| self.rng.i64(0..12)),
            parent: self.chance(40).then_some("org"),
            weight: self.rng.u32(1..4),
            preempts: self.chance(50),
            min_runtime: if self.chance(20) { 30 } else { 0 },
            ..SimQueue::default()
        }
    }

    fn change_queue(&mut self) {
        let queue = SimQueue {
            gpus: Some(self.rng.i64(0..32)),
            paused: self.chance(15),
            closed: self.chance(10),
            ..self.random_queue()
        };
        let queue = self.chance(90).then_some(queue);
        self.sim.put_queue(QUEUES[self.rng.usize(1..3)], queue);
    }

    fn change_group(&mut self) {
        let Some((name, mut spec)) =
            self.rng.choice(self.sim.state.groups.iter()).map(|(n, s)| (n.clone(), s.clone()))
        else {
            return;
        };
        let by_role: u32 = spec.roles.iter().map(|(_, min)| min).sum();
        spec.min = (spec.min + self.rng.u32(..3)).saturating_sub(1).max(by_role).max(1);
        spec.queue = QUEUES[self.rng.usize(..3)].into();
        let spec = self.chance(80).then_some(spec);
        self.sim.put_group(&name, spec);
    }
}

fn unreserved(mut charges: Vec<ChargeView>) -> Vec<ChargeView> {
    charges.retain(|charge| charge.kind != ChargeKind::Reserved);
    charges
}

pub fn take_any<T>(rng: &mut Rng, items: &mut Vec<T>) -> Option<T> {
    (!items.is_empty()).then(|| items.swap_remove(rng.usize(..items.len())))
}

pub fn from_env(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("not a number"))
}

#[test]
fn the_promises_hold_under_random_faults() {
    let all = 0..from_env("MUSTER_SIM_EVENTS").unwrap_or(300_000).div_ceil(EVENTS_PER_SEED);
    let all = BTreeSet::from_iter(all.chain(RARE_SEEDS));
    let seeds = from_env("MUSTER_SIM_SEED").map_or(all, |seed| [seed].into());
    let mut coverage = BTreeMap::<_, u64>::new();
    let mut failed = Vec::new();
    for &seed in &seeds {
        let mut run = Run::new(seed);
        run.sim.traced = from_env("MUSTER_SIM_SEED").is_some();
        if catch_unwind(AssertUnwindSafe(|| run.play())).is_err() {
            eprintln!("replay that with MUSTER_SIM_SEED={seed}");
            failed.push(seed);
        }
        run.sim
            .checker
            .coverage
            .iter()
            .for_each(|(check, count)| *coverage.entry(*check).or_default() += count);
    }
    assert_eq!(failed, [0; 0], "these seeds failed");
    println!("{} events; checked {coverage:?}", seeds.len() as u64 * EVENTS_PER_SEED);
    for check in [
        "placements",
        "quotas",
        "whole gangs",
        "cut binds",
        "holds",
        "waiting gangs",
        "undone",
        "requeued",
        "over runtime",
        "over wait",
        "neighbours",
        "volumes",
        "domains",
        "reservations",
        "preempted",
        "reclaimed",
    ] {
        assert!(
            seeds.len() < 100 || coverage.get(check).is_some_and(|count| *count >= 5),
            "hardly any {check} were checked"
        );
    }
}

#[test]
fn the_same_seed_gives_the_same_decisions() {
    let [first, second] = [(); 2].map(|()| {
        let mut run = Run::new(7);
        run.play();
        (run.sim.checker.coverage, run.sim.state.records, run.rng.get_seed())
    });
    assert!(!first.1.is_empty());
    assert_eq!(first, second);
}

#[test]
#[should_panic(expected = "bound in part")]
fn the_checker_catches_an_engine_that_binds_too_few() {
    for seed in 0..20 {
        let mut run = Run::new(seed);
        run.sim.understatement = 1;
        run.play();
    }
}
