//! Puts a made-up cluster on the testbed.

use std::time::{Duration, Instant};

use fastrand::Rng;
use muster_engine::*;
use muster_testbed::Testbed;

pub const QUEUES: usize = 10;
const NODES_PER_RACK: usize = 16;
const NODES_PER_BLOCK: usize = 128;

/// Pods that declare their own group, with one of 32 sizes of CPU and memory.
#[derive(Clone, Default)]
pub struct Gang {
    pub size: usize,
    pub gpus: Amount,
    pub zone: Option<usize>,
    /// `None` for any of the ten.
    pub queue: Option<Name>,
    pub user: Option<Name>,
    pub layout: Layout,
    pub relations: Shared<Relations>,
}

impl Gang {
    pub fn of(size: usize, gpus: Amount) -> Self {
        Self { size, gpus, ..Self::default() }
    }
}

pub struct Driver {
    pub testbed: Testbed,
    /// The pods that Muster has written to, in order.
    pub written: Vec<Uid>,
    /// Those that it has deleted.
    pub deleted: Vec<Uid>,
    /// When it first wrote to one since this was last taken.
    pub first_write: Option<Instant>,
    pub rng: Rng,
    pub shapes: Interner<Shape>,
    constraints: Interner<Constraints>,
    made: u128,
}

impl Driver {
    pub fn new() -> Self {
        let (testbed, (shapes, constraints)) = (Testbed::new(Time(0), ()), Default::default());
        let mut driver = Self {
            testbed,
            written: Vec::new(),
            deleted: Vec::new(),
            first_write: None,
            rng: Rng::with_seed(1),
            shapes,
            constraints,
            made: 0,
        };
        driver.testbed.put(Fact::Namespace("ns".into(), Some(Namespace::default())));
        for queue in 0..QUEUES {
            driver.put_queue(
                &format!("q{queue}"),
                QueueSpec { quota: vec![(Meter::overall(&gpu()), 1_000_000)], ..QueueSpec::default() },
            );
        }
        driver
    }

    pub fn put_queue(&mut self, name: &str, spec: QueueSpec) {
        self.testbed.put(Fact::Queue(name.into(), Some(spec)));
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// The GPUs and cores of so many nodes.
    pub fn varied_nodes(&mut self, count: usize) -> Vec<(Amount, Amount)> {
        (0..count).map(|_| (self.pick(&[0, 4, 8, 8]), self.pick(&[48, 64, 96, 128]))).collect()
    }

    /// Some of the smallest are tainted, if they have no GPUs.
    pub fn put_nodes(&mut self, nodes: impl IntoIterator<Item = (Amount, Amount)>) {
        for (number, (gpus, cores)) in nodes.into_iter().enumerate() {
            let name = Name::from(format!("node-{number}"));
            let taint = Taint { key: "reserved".into(), value: "".into(), effect: Effect::NoSchedule };
            let room = [
                (gpu(), gpus),
                (Resource::Cpu, cores * 1000),
                (Resource::Memory, cores << 32),
                (Resource::Pods, 110),
            ];
            let places = [
                ("zone", number % 3),
                ("block", number / NODES_PER_BLOCK),
                ("rack", number / NODES_PER_RACK),
            ];
            let labels = places.map(|(key, value)| (key, value.to_string()));
            let node = Node {
                labels: labels.into_iter().chain([("hostname", name.to_string())]).collect(),
                name: name.clone(),
                allocatable: room.into_iter().collect(),
                taints: Vec::from_iter((cores == 48 && gpus == 0).then_some(taint)),
                ..Node::default()
            };
            self.testbed.put(Fact::Node(name, Some(node)));
        }
    }

    pub fn submit(&mut self, gang: Gang) {
        let facts = self.facts(gang);
        self.apply(facts);
    }

    /// Stores the objects. The engine hears of them only when it next settles.
    pub fn apply(&mut self, facts: Vec<Fact>) {
        facts.into_iter().for_each(|fact| self.testbed.put(fact));
    }

    pub fn facts(&mut self, Gang { size, gpus, zone, queue, user, layout, relations }: Gang) -> Vec<Fact> {
        let in_zone =
            |zone: usize| Requirement { key: "zone".into(), test: Test::In(vec![zone.to_string().into()]) };
        let node_selector = Selector(zone.map(in_zone).into_iter().collect());
        let (millicores, gib) = (250 * self.rng.i128(1..=8), self.rng.i128(1..=4));
        let requests =
            [(gpu(), gpus), (Resource::Cpu, millicores), (Resource::Memory, gib << 30), (Resource::Pods, 1)];
        let constraints = self.constraints.intern(Constraints { node_selector, ..Constraints::default() });
        let queue = queue.or_else(|| Some(format!("q{}", self.rng.usize(..QUEUES)).into()));
        let spec = GroupSpec { queue, layout, ..GroupSpec::new(size as u32) };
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
            user,
            declaration: Some(Shared::new(Declaration { spec: Ok(spec), source: "".into() })),
            ..Template::default()
        });
        let pod = |index| {
            self.made += 1;
            let (uid, name) = (Uid(self.made), format!("pod-{}", self.made).into());
            let (template, identity) = (template.clone(), identity("train", index));
            Fact::Pod(
                uid,
                Some(Box::new(Pod {
                    uid,
                    name,
                    template,
                    index: Some(index as u32),
                    identity,
                    ..Pod::default()
                })),
            )
        };
        (0..size).map(pod).collect()
    }

    /// Gives the facts to the engine alone, and settles.
    pub fn admit(&mut self, facts: Vec<Fact>) -> usize {
        facts.into_iter().for_each(|fact| self.testbed.engine.apply(fact));
        self.settle()
    }

    /// Lets a millisecond pass, and lets every step succeed. Returns how many there were.
    pub fn settle(&mut self) -> usize {
        self.testbed.now.0 += 1;
        let before = self.written.len();
        let settled = self.testbed.settle_with(|testbed, Step { ticket, verb }| {
            self.first_write.get_or_insert_with(Instant::now);
            if !matches!(verb, Verb::DryRun(_)) {
                self.written.extend(verb.pod().map(|pod| pod.uid));
            }
            if let Verb::Delete(pod, ..) = verb {
                self.deleted.push(pod.uid);
            }
            testbed.engine.report(*ticket, Outcome::Done, testbed.now);
        });
        settled.expect("the benchmark's cluster is sound");
        self.written.len() - before
    }
}

/// It is never inlined, so that a profile can tell what is timed from what prepares it.
#[inline(never)]
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

pub fn identity(app: &str, index: usize) -> Shared<Identity> {
    let labels = [("app", app), ("index", &index.to_string())].into_iter().collect();
    Shared::new(Identity { namespace: "ns".into(), labels, ..Identity::default() })
}

pub fn gpu() -> Resource {
    Resource::named("nvidia.com/gpu")
}
