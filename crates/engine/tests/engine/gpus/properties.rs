//! Random hardware, gangs, event orders and faults. Each failure names the seed that replays it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fastrand::Rng;

use super::cluster::FEEDS;
use super::*;
use crate::properties::{from_env, take_any};

const DEFAULT_SEEDS: u64 = 32;
const EVENTS_PER_SEED: u64 = 1500;
const QUEUES: [&str; 3] = ["default", "a", "b"];
const MODELS: [&str; 2] = ["h100", "t4"];
const SHARED_CLAIMS: [&str; 3] = ["s0", "s1", "s2"];
/// Longer than the engine waits for any write to a claim.
const SETTLES_WITHIN: u64 = 35;

struct Run {
    cluster: Cluster,
    rng: Rng,
    /// Whether there are shared cards, devices and plain GPUs. With fewer kinds, gangs contend more.
    kinds: Vec<Kind>,
    /// The pod that each group's Job makes, and how many.
    jobs: BTreeMap<String, (GpuPod, usize)>,
    /// Requests on their way to the server, and answers on their way back.
    requests: Vec<(Step, Time)>,
    answers: Vec<(Ticket, Outcome)>,
}

#[derive(Clone, Copy)]
enum Kind {
    Cards,
    Devices,
    Plain,
}

impl Run {
    fn new(seed: u64) -> Self {
        let kinds = match seed % 4 {
            0 => vec![Kind::Cards],
            1 | 2 => vec![Kind::Devices],
            _ => vec![Kind::Cards, Kind::Devices, Kind::Plain],
        };
        let (cluster, rng) = (Cluster::new(), Rng::with_seed(seed));
        Self { cluster, rng, kinds, jobs: BTreeMap::new(), requests: vec![], answers: vec![] }
    }

    fn set_up(&mut self) {
        (0..self.rng.usize(2..6)).for_each(|_| self.change_node());
        for (name, reach) in [("anywhere", Reach::All), ("fabric", Reach::Model("h100"))] {
            self.cluster
                .put_slice(name, Some(GpuSlice { class: "link", reach, devices: self.rng.usize(..4) }));
        }
        for (name, class) in SHARED_CLAIMS.into_iter().zip(["gpu", "link", "link"]) {
            self.cluster.put_shared_claim(name, first_of(&[(class, self.rng.u32(1..3))]));
        }
        for name in &QUEUES[1..] {
            // One is owed much, and the other mostly borrows.
            let owed = if *name == "a" { 3..9 } else { 0..2 };
            let spec = queue(&self.random_limits(2..10, 40), &self.random_limits(owed, 80));
            self.cluster.put_queue(name, QueueSpec { preempts: self.rng.bool(), ..spec });
        }
        self.cluster.wait(0);
    }

    fn random_limits(&mut self, range: std::ops::Range<i128>, percent: u32) -> Vec<(Resource, Amount)> {
        let mut limits = Vec::new();
        let units = CLASSES.map(|class| (Resource::of_class(class), 1));
        for (resource, unit) in units.into_iter().chain([(gpu(), 1), (compute(), 100)]) {
            let pooled = MODELS.map(|model| (in_pool(resource.clone(), model), percent / 2));
            for (resource, percent) in pooled.into_iter().chain([(resource, percent)]) {
                if self.chance(percent) {
                    limits.push((resource, self.rng.i128(range.clone()) * unit));
                }
            }
        }
        limits
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn play(&mut self) {
        self.set_up();
        for _ in 0..EVENTS_PER_SEED {
            match self.rng.u32(..400) {
                0..20 => self.run_job_controller(),
                20..26 => self.submit(),
                26..50 => self.change_pod(),
                50..70 => self.run_claim_controller(),
                70 => self.change_node(),
                71 => self.change_slice(),
                72..75 => self.crash(),
                75..81 => self.cluster.write_status(),
                81..85 => self.check_quiet_point(),
                85..170 => self.cluster.deliver(self.rng.usize(..FEEDS), self.rng.usize(1..20)),
                170..240 => self.decide_and_send(),
                240..320 => self.serve_request(),
                _ => self.return_answer(),
            }
            self.cluster.state.now += self.rng.i64(0..20);
        }
        self.check_quiet_point();

        let pods = Vec::from_iter(self.cluster.state.pods.keys().copied());
        pods.into_iter().for_each(|uid| self.cluster.remove_pod(uid));
        self.cluster.wait(SETTLES_WITHIN);
        assert_eq!(self.cluster.engine.charges(), []);
        for name in QUEUES {
            assert_eq!(self.cluster.engine.queue(name).unwrap().overall.used, Resources::default());
        }
    }

    fn check_quiet_point(&mut self) {
        while !self.requests.is_empty() || !self.answers.is_empty() {
            self.serve_request();
            self.return_answer();
        }
        let cluster = &mut self.cluster;
        cluster.trace(format_args!("all goes quiet"));
        cluster.wait(SETTLES_WITHIN);
        cluster.engine.retry_all();
        assert_eq!(cluster.run_until(|_| true), None, "a group was left waiting that a retry admits");

        let mut rebuilt = cluster.rebuilt();
        rebuilt.set_paused(true);
        rebuilt.decide(cluster.now());
        // A restart may take a cut bind for a loss. A hold's record names its node, but no card or device.
        let is_cut = |it: GroupView| it.phase == Phase::Pending && it.counts.bound > 0;
        let any_cut = cluster.state.groups.keys().any(|name| is_cut(cluster.view(name)));
        let compared = |engine: &Engine| {
            let charges = engine.charges().into_iter().filter_map(|it| match it.kind {
                ChargeKind::Held if any_cut => None,
                ChargeKind::Held => Some(ChargeView { cards: CardSet::default(), devices: vec![], ..it }),
                ChargeKind::Reserved => None,
                ChargeKind::Bound | ChargeKind::Assumed => Some(it),
            });
            Vec::from_iter(charges)
        };
        assert_eq!(compared(&rebuilt), compared(&cluster.engine), "a rebuilt engine has another ledger");
    }

    fn decide_and_send(&mut self) {
        let now = self.cluster.now();
        self.cluster.engine.decide(now);
        for _ in 0..self.rng.usize(..6) {
            let Some(step) = self.cluster.engine.next_step(now) else { break };
            self.cluster.trace(format_args!("sent {:?} {:?}", step.ticket, step.verb));
            self.requests.push((step, now + STEP_TIMEOUT));
        }
    }

    fn serve_request(&mut self) {
        let Some((step, expiry)) = take_any(&mut self.rng, &mut self.requests) else { return };
        let (ticket, timeout) = (step.ticket, Outcome::Unknown("timeout".into()));
        match self.rng.u32(..100) {
            _ if expiry <= self.cluster.now() => self.answers.push((ticket, timeout)),
            0..2 => self.answers.push((ticket, Outcome::Throttled(Duration::from_secs(1)))),
            2..5 => self.answers.push((ticket, timeout)),
            5..10 => {
                // The client gives up first, and the request lands later.
                self.answers.push((ticket, timeout));
                self.requests.push((step, expiry));
            }
            10 => {}
            11 => drop(self.cluster.execute(&step)),
            12..15 if matches!(step.verb, Verb::Claim(_)) => {
                self.answers.push((ticket, Outcome::Refused("denied".into())))
            }
            _ => self.answers.push((ticket, self.cluster.execute(&step))),
        }
    }

    fn return_answer(&mut self) {
        // A request has one answer, which is the first that it was given.
        let Some(index) = self.rng.choice(0..self.answers.len()) else { return };
        let first = self.answers.iter().position(|it| it.0 == self.answers[index].0).unwrap();
        let (ticket, outcome) = self.answers.remove(first);
        self.cluster.trace(format_args!("answer {ticket:?} {outcome:?}"));
        self.cluster.engine.report(ticket, outcome, self.cluster.now());
    }

    /// Some of the dead leader's requests still land, before the next one lists the cluster.
    fn crash(&mut self) {
        for (step, expiry) in std::mem::take(&mut self.requests) {
            if self.rng.bool() && expiry > self.cluster.now() {
                self.cluster.execute(&step);
            }
        }
        self.answers.clear();
        (0..self.rng.usize(..3)).for_each(|_| self.change_pod());
        self.cluster.state.now += self.rng.i64(0..3000);
        self.cluster.restart();
    }

    fn random_pod(&mut self) -> GpuPod {
        let (kind, count) = (self.pick(&self.kinds.clone()), self.pick(&[1, 1, 1, 2]));
        let pod = match (kind, self.rng.u32(..10)) {
            (Kind::Plain, _) => plain(count.into()),
            (Kind::Cards, 0..3) => whole(count),
            (Kind::Cards, 3) => share(count, 0, self.rng.i64(1..12)),
            (Kind::Cards, _) => share(count, self.pick(&[10, 25, 30, 50, 70]), self.rng.i64(0..10)),
            (Kind::Devices, 0) => devices("gpu", 0),
            (Kind::Devices, 1) => claiming(first_of(&[("gpu", 2), ("oldgpu", count)])),
            (Kind::Devices, 2) => claiming(on_one_numa_node("gpu", 2)),
            (Kind::Devices, 3) => {
                GpuPod { asks: vec![first_of(&[("gpu", 1)]), first_of(&[("link", 1)])], ..plain(0) }
            }
            (Kind::Devices, 4) => GpuPod { shared_claim: Some(self.pick(&SHARED_CLAIMS).into()), ..plain(0) },
            (Kind::Devices, 5) => {
                GpuPod { shared_claim: Some(self.pick(&SHARED_CLAIMS).into()), ..devices("gpu", 1) }
            }
            (Kind::Devices, _) => devices(self.pick(&["gpu", "gpu", "oldgpu"]), count),
        };
        GpuPod { model: self.chance(20).then(|| self.pick(&MODELS)), priority: self.rng.i32(0..3), ..pod }
    }

    /// A new job, in the place of an old one if there are many.
    fn submit(&mut self) {
        if self.jobs.len() >= 6 {
            let old = self.rng.choice(self.jobs.keys()).unwrap().clone();
            self.jobs.remove(&old);
            let pods = Vec::from_iter(self.cluster.state.members(&old).map(|(uid, _)| uid));
            pods.into_iter().for_each(|uid| self.delete_pod(uid));
        }
        let (name, min) = (format!("g{}", self.cluster.state.groups.len()), self.rng.usize(1..4));
        let (queue, pod, extra) = (self.pick(&QUEUES), self.random_pod(), self.pick(&[0, 0, 0, 1, 2]));
        self.cluster.submit(queue, &name, min, pod.clone());
        self.jobs.insert(name, (pod, min + extra));
    }

    fn run_job_controller(&mut self) {
        let Some((name, (pod, count))) = self.rng.choice(self.jobs.clone()) else { return };
        let counts = |(_, pod): &(_, &GpuPod)| !pod.terminating && pod.phase != PodPhase::Failed;
        for _ in self.cluster.state.members(&name).filter(counts).count()..count {
            let refused = self.chance(8);
            self.cluster.create(&name, GpuPod { refused, ..pod.clone() });
        }
    }

    fn run_claim_controller(&mut self) {
        for name in Vec::from_iter(self.cluster.state.claims.keys().cloned()) {
            if self.chance(40) {
                self.cluster.sync_claim(&name);
            }
        }
    }

    fn change_pod(&mut self) {
        let Some((&uid, pod)) = self.rng.choice(self.cluster.state.pods.iter()) else { return };
        let phase = match self.rng.u32(..10) {
            _ if pod.terminating || pod.phase.has_ended() => return self.cluster.remove_pod(uid),
            0 | 1 => return self.delete_pod(uid),
            _ if pod.node.is_none() => return,
            2 => PodPhase::Failed,
            3..6 => PodPhase::Succeeded,
            _ => PodPhase::Ready,
        };
        self.cluster.edit_pod(uid, |pod| pod.phase = phase);
    }

    fn delete_pod(&mut self, uid: u128) {
        match self.cluster.state.pods[&uid].takes_room() {
            true => self.cluster.edit_pod(uid, |pod| pod.terminating = true),
            false => self.cluster.remove_pod(uid),
        }
    }

    fn change_node(&mut self) {
        let (name, model) = (format!("n{}", self.rng.usize(..6)), self.pick(&MODELS));
        let Some(node) = self.cluster.state.nodes.get(&name).cloned() else {
            let (mut node, count) = (GpuNode { model, ..GpuNode::default() }, self.rng.u32(1..5));
            match self.pick(&self.kinds.clone()) {
                Kind::Cards => node.cards = count,
                Kind::Plain => node.gpus = count.into(),
                Kind::Devices => {
                    let (class, reach) = (self.pick(&["gpu", "gpu", "oldgpu"]), Reach::Node(name.clone()));
                    let slice = GpuSlice { class, reach, devices: count as usize + 1 };
                    self.cluster.put_slice(&format!("{name}-{class}"), Some(slice));
                }
            }
            return self.cluster.put_node(&name, Some(node));
        };
        let node = match self.rng.u32(..5) {
            0 => None,
            1 => Some(GpuNode { cordoned: !node.cordoned, ..node }),
            2 if node.cards > 0 => Some(GpuNode { cards: self.rng.u32(1..5), ..node }),
            _ => Some(GpuNode { model, ..node }),
        };
        self.cluster.put_node(&name, node);
    }

    fn change_slice(&mut self) {
        let Some((name, slice)) = self.rng.choice(self.cluster.state.slices.clone()) else { return };
        let slice = self.chance(85).then(|| GpuSlice { devices: self.rng.usize(..6), ..slice });
        self.cluster.put_slice(&name, slice);
    }
}

#[test]
fn no_card_or_device_is_overcommitted_or_leaked_under_random_faults() {
    let all = 0..from_env("MUSTER_GPU_SEEDS").unwrap_or(DEFAULT_SEEDS);
    let seeds = from_env("MUSTER_GPU_SEED").map_or(all, |seed| seed..seed + 1);
    let (mut coverage, mut failed) = (BTreeMap::<_, u64>::new(), Vec::new());
    for seed in seeds.clone() {
        let mut run = Run::new(seed);
        run.cluster.traced = from_env("MUSTER_GPU_SEED").is_some();
        if catch_unwind(AssertUnwindSafe(|| run.play())).is_err() {
            eprintln!("replay that with MUSTER_GPU_SEED={seed}");
            failed.push(seed);
        }
        for (check, count) in run.cluster.checker.coverage {
            *coverage.entry(check).or_default() += count;
        }
    }
    println!("checked {coverage:?}");
    assert_eq!(failed, [0; 0], "these seeds failed");
    let checks = [
        "accounts",
        "allocations",
        "cards",
        "devices",
        "gangs",
        "holds",
        "pool quotas",
        "preempted",
        "quotas",
        "reclaimed",
        "releases",
        "undone",
        "waiting gangs",
    ];
    for check in checks.into_iter().filter(|_| seeds.clone().count() >= DEFAULT_SEEDS as usize) {
        assert!(coverage.contains_key(check), "no {check} were checked");
    }
}
