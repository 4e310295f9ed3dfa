//! How the engine's cost grows with the cluster and with the backlog.

use std::time::Instant;

use anyhow::{Result, ensure};
use fastrand::Rng;
use muster_engine::*;

use crate::samples::Samples;

const ROUNDS: usize = 5;
const PODS_PER_NODE: usize = 30;
const QUEUES: usize = 10;
const EVENTS: usize = 100;

pub fn run() -> Result<()> {
    compare("Admission, µs per pod", ["500 nodes", "5,000 nodes"], |large| {
        admission(if large { 5000 } else { 500 })
    })?;
    let backlogs = ["100 gangs waiting", "10,000 gangs waiting"];
    for (cluster, idle_gpus) in [("full", 0), ("fragmented", 1)] {
        let title = format!("A GPU comes free and is used again, on a {cluster} cluster, µs");
        compare(&title, backlogs, |large| event(if large { 10_000 } else { 100 }, idle_gpus))?;
    }
    let rules = ["no rule", "hostname anti-affinity"];
    compare("A gang of 1,000 pods on 5,000 nodes, µs per pod", rules, |apart| {
        Ok(large_gang(1000, 5000, apart)?.0)
    })?;
    compare(
        "A gang of 512 GPUs on 5,000 nodes, ms",
        ["placed on free nodes", "planned for on full ones"],
        reclaim,
    )?;
    println!("Node checks for a gang with hostname anti-affinity");
    for (pods, nodes) in [(100, 500), (100, 5000), (1000, 5000)] {
        println!("  {pods} pods, {nodes} nodes: {}", large_gang(pods, nodes, true)?.1);
    }
    Ok(())
}

fn compare(title: &str, labels: [&str; 2], measure: impl Fn(bool) -> Result<f64>) -> Result<()> {
    let [mut small, mut large] = [Samples::default(), Samples::default()];
    for _ in 0..ROUNDS {
        small.push(measure(false)?);
        large.push(measure(true)?);
    }
    println!("{title}\n  {}: {}\n  {}: {}", labels[0], small.show(1), labels[1], large.show(1));
    println!("  ratio {:.2}", large.median() / small.median());
    Ok(())
}

/// From the pods' facts to their last Binding, on nodes of varied size, zone and taints.
fn admission(nodes: usize) -> Result<f64> {
    let mut bench = Bench::new();
    for n in 0..nodes {
        let (gpus, cores) = ([0, 4, 8, 8][bench.rng.usize(..4)], [48, 64, 96, 128][bench.rng.usize(..4)]);
        bench.add_node(n, gpus, cores);
    }
    let (mut facts, mut pods, no_relations) = (Vec::new(), 0, Shared::new(Relations::default()));
    while pods < nodes * PODS_PER_NODE {
        let size = [1, 2, 4, 8, 16, 32][bench.rng.usize(..6)];
        let gpus = if bench.rng.u8(..100) < 5 { [1, 1, 2, 4][bench.rng.usize(..4)] } else { 0 };
        let zone = (bench.rng.u8(..4) == 0).then(|| bench.rng.usize(..3));
        facts.extend(bench.gang(size, gpus, zone, no_relations.clone()));
        pods += size;
    }

    let started = Instant::now();
    facts.into_iter().for_each(|fact| bench.engine.apply(fact));
    let bound = bench.settle();
    let elapsed = started.elapsed();
    ensure!(bound * 100 >= pods * 95, "only {bound} of {pods} pods were bound");
    Ok(elapsed.as_secs_f64() * 1e6 / bound as f64)
}

/// The time per pod and the node checks, on nodes that each run 5 other pods. For the gang with anti-affinity,
/// half of the nodes, the fullest among them, are closed by pods that it selects.
fn large_gang(pods: usize, nodes: usize, apart: bool) -> Result<(f64, u64)> {
    let mut bench = Bench::new();
    (0..nodes).for_each(|n| bench.add_node(n, 8, 128));
    for n in 0..nodes * 5 {
        let (uid, node) = (Uid(u128::MAX - n as u128), Some(format!("node-{}", n % nodes).into()));
        let requests = [(gpu(), (n < nodes / 2).into()), (Resource::Pods, 1)].into_iter().collect();
        let shape = bench.shapes.intern(Shape { requests, ..Shape::default() });
        let template =
            Shared::new(Template { shape, other_scheduler: Some("other".into()), ..Template::default() });
        let identity = identity(if n < nodes / 2 { "train" } else { "serve" }, n);
        bench
            .engine
            .apply(Fact::Pod(uid, Some(Box::new(Pod { uid, node, template, identity, ..Pod::default() }))));
    }
    bench.settle();
    let trainers = Selector(vec![Requirement { key: "app".into(), test: Test::In(vec!["train".into()]) }]);
    let term = PodTerm { pods: trainers, topology_key: "hostname".into(), ..PodTerm::default() };
    let relations = Relations { repelled_by: Vec::from_iter(apart.then_some(term)), ..Relations::default() };
    let facts = bench.gang(pods, 1, None, Shared::new(relations));

    let (started, checks) = (Instant::now(), bench.engine.node_checks());
    facts.into_iter().for_each(|fact| bench.engine.apply(fact));
    ensure!(bench.settle() == pods, "the gang did not start");
    Ok((started.elapsed().as_secs_f64() * 1e6 / pods as f64, bench.engine.node_checks() - checks))
}

/// From the gang's facts to its last step: a Binding, or the deletion of a borrower's 4-GPU job.
fn reclaim(full: bool) -> Result<f64> {
    let mut bench = Bench::new();
    (0..5000).for_each(|n| bench.add_node(n, 8, 128));
    (0..if full { 10_000 } else { 0 }).for_each(|_| bench.submit(1, 4));
    bench.settle();
    for queue in 0..QUEUES {
        let spec = QueueSpec { guaranteed: vec![(gpu(), 0)], ..QueueSpec::default() };
        bench.engine.apply(Fact::Queue(format!("q{queue}").into(), Some(spec)));
    }
    bench.submit_as_owed(512);
    let facts = bench.gang(64, 8, None, Shared::default());

    let started = Instant::now();
    facts.into_iter().for_each(|fact| bench.engine.apply(fact));
    let mut steps = bench.settle();
    bench.now.0 += 1000;
    steps += bench.settle();
    ensure!(steps == if full { 2 * 128 } else { 64 }, "there were {steps} steps");
    Ok(started.elapsed().as_secs_f64() * 1e3)
}

fn identity(app: &str, index: usize) -> Shared<Identity> {
    let labels = [("app", app), ("index", &index.to_string())].into_iter().collect();
    Shared::new(Identity { namespace: "ns".into(), labels, ..Identity::default() })
}

/// A one-GPU job ends and another takes its place, on 500 nodes that each have `idle_gpus` free, while
/// gangs of 96 shapes and 5 sizes wait for GPUs in every queue. The new job is within a guarantee, so it takes
/// the GPU from the gang that has just reserved it.
fn event(backlog: usize, idle_gpus: usize) -> Result<f64> {
    let mut bench = Bench::new();
    (0..500).for_each(|n| bench.add_node(n, 8 - idle_gpus as Amount, 128));
    (0..500 * (8 - idle_gpus)).for_each(|_| bench.submit(1, 1));
    bench.settle();
    (0..500).for_each(|n| bench.add_node(n, 8, 128));
    for _ in 0..backlog {
        let (size, gpus) = ([2, 4, 8, 16, 64][bench.rng.usize(..5)], [2, 4, 8][bench.rng.usize(..3)]);
        bench.submit(size, gpus);
    }
    ensure!(bench.settle() == 0, "the backlog did not wait");

    bench.submit_as_owed(1_000_000);

    let started = Instant::now();
    for _ in 0..EVENTS {
        let newest = bench.bound.pop();
        newest.into_iter().for_each(|uid| bench.engine.apply(Fact::Pod(uid, None)));
        ensure!(bench.settle() == 0, "a gang started in one GPU");
        bench.submit(1, 1);
        ensure!(bench.settle() == 1, "the free GPU was not used");
    }
    Ok(started.elapsed().as_secs_f64() * 1e6 / EVENTS as f64)
}

struct Bench {
    engine: Engine,
    rng: Rng,
    now: Time,
    made: u128,
    /// Of new gangs. `None` for a random one.
    queue: Option<Name>,
    bound: Vec<Uid>,
    constraints: Interner<Constraints>,
    shapes: Interner<Shape>,
}

impl Bench {
    fn new() -> Self {
        let mut engine = Engine::default();
        engine.apply(Fact::Namespace("ns".into(), Some(Namespace::default())));
        for queue in 0..QUEUES {
            let spec = QueueSpec { quota: vec![(gpu(), 1_000_000)], ..QueueSpec::default() };
            engine.apply(Fact::Queue(format!("q{queue}").into(), Some(spec)));
        }
        let (constraints, shapes) = Default::default();
        Self {
            engine,
            rng: Rng::with_seed(1),
            now: Time(0),
            made: 0,
            queue: None,
            bound: Vec::new(),
            constraints,
            shapes,
        }
    }

    fn add_node(&mut self, number: usize, gpus: Amount, cores: Amount) {
        let name = Name::from(format!("node-{number}"));
        let taint = Taint { key: "reserved".into(), value: "".into(), effect: Effect::NoSchedule };
        let room = [
            (gpu(), gpus),
            (Resource::Cpu, cores * 1000),
            (Resource::Memory, cores << 32),
            (Resource::Pods, 110),
        ];
        let node = Node {
            labels: [("hostname", name.to_string()), ("zone", (number % 3).to_string())]
                .into_iter()
                .collect(),
            name: name.clone(),
            allocatable: room.into_iter().collect(),
            taints: (cores == 48 && number.is_multiple_of(5)).then_some(taint).into_iter().collect(),
            ..Node::default()
        };
        self.engine.apply(Fact::Node(name, Some(node)));
    }

    /// From now on, gangs go to a queue with this guarantee.
    fn submit_as_owed(&mut self, gpus: Amount) {
        let spec = QueueSpec { guaranteed: vec![(gpu(), gpus)], ..QueueSpec::default() };
        self.engine.apply(Fact::Queue("owed".into(), Some(spec)));
        self.queue = Some("owed".into());
        self.settle();
    }

    fn submit(&mut self, size: usize, gpus: Amount) {
        self.gang(size, gpus, None, Shared::default()).into_iter().for_each(|fact| self.engine.apply(fact));
    }

    /// Pods that declare their own group, with one of 32 sizes of CPU and memory.
    fn gang(
        &mut self,
        size: usize,
        gpus: Amount,
        zone: Option<usize>,
        relations: Shared<Relations>,
    ) -> Vec<Fact> {
        let in_zone =
            |zone: usize| Requirement { key: "zone".into(), test: Test::In(vec![zone.to_string().into()]) };
        let node_selector = Selector(zone.map(in_zone).into_iter().collect());
        let (millicores, gib) = (250 * self.rng.i128(1..=8), self.rng.i128(1..=4));
        let requests =
            [(gpu(), gpus), (Resource::Cpu, millicores), (Resource::Memory, gib << 30), (Resource::Pods, 1)];
        let constraints = self.constraints.intern(Constraints { node_selector, ..Constraints::default() });
        let mut spec = GroupSpec::new(size as u32);
        spec.queue = self.queue.clone().or(Some(format!("q{}", self.rng.usize(..QUEUES)).into()));
        let group = Name::from(format!("gang-{}", self.made));
        let template = Shared::new(Template {
            namespace: "ns".into(),
            shape: self.shapes.intern(Shape {
                requests: requests.into_iter().collect(),
                constraints,
                relations,
                ..Shape::default()
            }),
            owner: Some(Owner { uid: group.clone(), ..Owner::default() }),
            group: Some(group),
            declaration: Some(Shared::new(Declaration { spec: Ok(spec), source: "".into() })),
            ..Template::default()
        });
        let pod = |index| {
            self.made += 1;
            let (uid, name) = (Uid(self.made), format!("pod-{}", self.made).into());
            Fact::Pod(
                uid,
                Some(Box::new(Pod {
                    uid,
                    name,
                    template: template.clone(),
                    identity: identity("train", index),
                    ..Pod::default()
                })),
            )
        };
        (0..size).map(pod).collect()
    }

    /// Lets a millisecond pass, and answers every step as the operator would. Returns how many there were.
    fn settle(&mut self) -> usize {
        self.now.0 += 1;
        let before = self.bound.len();
        loop {
            self.engine.decide(self.now);
            while let Some(step) = self.engine.next_step(self.now) {
                self.bound.push(step.pod.uid);
                self.engine.report(step.ticket, Outcome::Done, self.now);
            }
            drop((
                self.engine.take_notices(),
                self.engine.take_changed_groups(),
                self.engine.take_changed_queues(),
            ));
            if self.engine.deadline().is_none_or(|deadline| deadline > self.now) {
                return self.bound.len() - before;
            }
        }
    }
}

fn gpu() -> Resource {
    Resource::named("nvidia.com/gpu")
}
