//! Short ways to write nodes, Bookings, queues, PodGroups and pods, and the objects that they stand for.

use std::time::Duration;

use muster_engine::*;

use crate::hardware::{CARD_MEMORY, compute, gpu, of_model};
use crate::server::Refused;

pub const NAMESPACE: &str = "ns";

pub fn id(group: &str) -> GroupId {
    GroupKey::named(NAMESPACE, group)
}

pub fn key(name: &str) -> ObjectKey {
    (NAMESPACE.into(), name.into())
}

/// An incarnation of the group's Job.
pub fn job_owner(group: &str, number: u32) -> Owner {
    Owner { name: group.into(), uid: format!("{group}-{number}").into(), ..Owner::default() }
}

/// Selects the pods with this label.
pub fn term(label: &str, value: &str, topology_key: &str) -> PodTerm {
    PodTerm { pods: labelled(label, value), topology_key: topology_key.into(), ..PodTerm::default() }
}

/// Requires one domain of each key.
pub fn within(keys: &[&str]) -> Topology {
    Topology { required: keys.iter().map(|key| Name::from(*key)).collect(), preferred: Vec::new() }
}

/// Prefers few domains of each key.
pub fn near(keys: &[&str]) -> Topology {
    Topology { required: Vec::new(), preferred: within(keys).required }
}

pub(super) fn labelled(key: &str, value: impl ToString) -> Selector {
    Selector(vec![Requirement { key: key.into(), test: Test::In(vec![value.to_string().into()]) }])
}

fn resources(gpus: i64, cpus: i64, pods: i64, cards: Option<&Cards>) -> Resources {
    let plain = [(gpu(), gpus), (Resource::Cpu, cpus), (Resource::Pods, pods)];
    let of_cards = cards.into_iter().flat_map(|it| {
        let memory = Amount::from(it.each.memory) * Amount::from(it.count);
        [(compute(), it.compute()), (Resource::named("baidu.com/cgpu_memory"), memory)]
    });
    plain.into_iter().map(|(resource, amount)| (resource, amount.into())).chain(of_cards).collect()
}

/// It has the labels `host`, `zone` and `model`, and `rack` if it is in one.
#[derive(Clone, Debug)]
pub struct TestNode {
    pub gpus: i64,
    /// GPUs that pods can share.
    pub cards: u32,
    pub model: &'static str,
    pub cpus: i64,
    pub max_pods: i64,
    pub zone: u8,
    pub rack: Option<u8>,
    pub tainted: bool,
    /// It has a `PreferNoSchedule` taint.
    pub disliked: bool,
    pub cordoned: bool,
    /// A health signal that fires on it.
    pub signal: Option<&'static str>,
}

impl TestNode {
    pub fn with_gpus(gpus: i64) -> Self {
        let (cards, zone, rack, tainted, disliked, cordoned, signal) = Default::default();
        Self {
            gpus,
            cards,
            model: "h100",
            cpus: 1000,
            max_pods: 110,
            zone,
            rack,
            tainted,
            disliked,
            cordoned,
            signal,
        }
    }

    pub(super) fn build(&self, name: &str) -> Node {
        let each = CardShare { compute: CardShare::FULL, memory: CARD_MEMORY };
        let cards = (self.cards > 0).then(|| Cards { kind: compute(), count: self.cards, each });
        let labels = [("host", name.into()), ("zone", self.zone.to_string()), ("model", self.model.into())];
        let taints = [(self.tainted, Effect::NoSchedule), (self.disliked, Effect::PreferNoSchedule)];
        let taint = |(_, effect)| Taint { key: "special".into(), value: "".into(), effect };
        Node {
            name: name.into(),
            labels: labels.into_iter().chain(self.rack.map(|rack| ("rack", rack.to_string()))).collect(),
            allocatable: resources(self.gpus, self.cpus, self.max_pods, cards.as_ref()),
            cards,
            taints: taints.into_iter().filter(|(is_set, _)| *is_set).map(taint).collect(),
            cordoned: self.cordoned,
            symptoms: Symptoms { signals: Vec::from_iter(self.signal.map(Name::from)), probation: None },
            ..Node::default()
        }
    }
}

/// A Booking's spec. Its times are in seconds from when it is made.
#[derive(Clone, Debug, Default)]
pub struct TestBooking {
    /// The names of the nodes that match. With none, all do.
    pub among: Vec<String>,
    pub count: Option<u32>,
    pub start: u64,
    pub end: u64,
    pub queues: Vec<&'static str>,
    /// `atStart: Wait`.
    pub waits: bool,
}

impl TestBooking {
    /// Maintenance of these nodes for ten minutes.
    pub fn of(nodes: &[&str], start: u64) -> Self {
        Self {
            among: nodes.iter().map(|it| it.to_string()).collect(),
            start,
            end: start + 600,
            ..Self::default()
        }
    }

    pub(super) fn build(&self, now: Time) -> BookingSpec {
        let hosts = Requirement {
            key: "host".into(),
            test: Test::In(self.among.iter().map(|it| it[..].into()).collect()),
        };
        BookingSpec {
            selector: Selector(Vec::from_iter((!self.among.is_empty()).then_some(hosts))),
            count: self.count,
            start: now + Duration::from_secs(self.start),
            end: now + Duration::from_secs(self.end),
            queues: self.queues.iter().map(|it| Name::from(*it)).collect(),
            evicts: !self.waits,
        }
    }
}

/// A limit on a resource: in the pool of the nodes of one model, or overall.
pub type TestLimit = (Option<&'static str>, Resource, Amount);

#[derive(Clone, Debug, Default)]
pub struct TestQueue {
    /// The overall quota of GPUs.
    pub gpus: Option<i64>,
    /// The overall guarantee of GPUs.
    pub guaranteed: Option<i64>,
    pub other_quotas: Vec<TestLimit>,
    pub other_guarantees: Vec<TestLimit>,
    /// The quota of GPUs for each user.
    pub user_gpus: Option<i64>,
    pub is_fair_to_users: bool,
    pub parent: Option<&'static str>,
    pub weight: u32,
    pub preempts: bool,
    /// In seconds.
    pub min_runtime: u64,
    pub reclaimable: bool,
    pub caps: Caps,
    pub paused: bool,
    pub closed: bool,
}

impl TestQueue {
    pub fn of(gpus: i64) -> Option<Self> {
        Some(Self { gpus: Some(gpus), ..Self::default() })
    }

    pub fn owed(gpus: i64) -> Option<Self> {
        Some(Self { guaranteed: Some(gpus), ..Self::default() })
    }

    pub fn limited(quotas: &[TestLimit], guarantees: &[TestLimit]) -> Option<Self> {
        Some(Self { other_quotas: quotas.into(), other_guarantees: guarantees.into(), ..Self::default() })
    }

    pub(super) fn build(&self) -> QueueSpec {
        let pool = |model| Shared::new(of_model(model));
        let limits = |gpus: Option<i64>, others: &[TestLimit]| {
            let others = others.iter().map(|(model, resource, amount)| {
                (Meter { pool: model.map(pool), resource: resource.clone() }, *amount)
            });
            gpus.map(|gpus| (Meter::overall(&gpu()), gpus.into())).into_iter().chain(others).collect()
        };
        let models = self.other_quotas.iter().chain(&self.other_guarantees).filter_map(|limit| limit.0);
        let models = std::collections::BTreeSet::from_iter(models);
        QueueSpec {
            quota: limits(self.gpus, &self.other_quotas),
            guaranteed: limits(self.guaranteed, &self.other_guarantees),
            pools: models.into_iter().map(|model| (model.into(), pool(model))).collect(),
            user_quota: limits(self.user_gpus, &[]),
            is_fair_to_users: self.is_fair_to_users,
            parent: self.parent.map(Name::from),
            weight: self.weight,
            preempts: self.preempts,
            min_runtime: Duration::from_secs(self.min_runtime),
            reclaimable: self.reclaimable,
            caps: self.caps,
            state: match (self.paused, self.closed) {
                (true, _) => QueueState::Paused,
                (_, true) => QueueState::Closed(None),
                _ => QueueState::Open,
            },
            ..QueueSpec::default()
        }
        .with_guarantees_cut()
    }
}

/// A PodGroup's spec. Its times are in seconds.
#[derive(Clone, Debug, Default)]
pub struct TestSpec {
    pub min: u32,
    /// Empty for `default`.
    pub queue: String,
    pub priority_class: Option<&'static str>,
    pub roles: Vec<(&'static str, u32)>,
    /// The GPUs and CPUs of each pod of the role "late", and how long its room is held.
    pub late: (i64, i64, u64),
    /// `preemptible: false`.
    pub protected: bool,
    /// These two are `minResources`.
    pub min_gpus: i64,
    pub min_cpus: i64,
    pub layout: Layout,
    pub max_runtime: Option<u64>,
    pub max_wait: Option<u64>,
    pub on_max_wait: OnMaxWait,
    pub hold: u64,
    pub restart_hold: u64,
    pub requeue_after: Option<u64>,
    pub ready_within: Option<u64>,
    pub spares: u32,
    pub checkpoint_interval: Option<u64>,
    pub booking: Option<&'static str>,
    /// The PodGroup has the annotation `muster.dev/hold`, which is no part of its spec.
    pub is_on_hold: bool,
}

impl TestSpec {
    pub fn of(min: u32) -> Self {
        Self { min, hold: 120, restart_hold: 30, ..Self::default() }
    }

    pub fn in_queue(queue: &str, min: u32) -> Self {
        Self { queue: queue.into(), ..Self::of(min) }
    }

    pub(super) fn build(&self) -> Shared<Declaration> {
        let role = |&(name, min_member): &(&str, u32)| {
            let (gpus, cpus, seconds) = self.late;
            let shape = Shared::new(Shape { requests: resources(gpus, cpus, 1, None), ..Shape::default() });
            let late = (name == "late").then_some(Late {
                shape,
                hold: Duration::from_secs(seconds),
                ..Late::default()
            });
            RoleSpec { name: name.into(), min_member, late }
        };
        let spec = GroupSpec {
            min_member: self.min,
            queue: Some(if self.queue.is_empty() { "default" } else { &self.queue }.into()),
            priority_class: self.priority_class.map(Name::from),
            protected: self.protected,
            roles: self.roles.iter().map(role).collect(),
            min_resources: resources(self.min_gpus, self.min_cpus, 0, None),
            layout: self.layout.clone(),
            max_runtime: self.max_runtime.map(Duration::from_secs),
            max_wait: self.max_wait.map(Duration::from_secs),
            on_max_wait: self.on_max_wait,
            recovery: Recovery {
                hold: Duration::from_secs(self.hold),
                restart_hold: Duration::from_secs(self.restart_hold),
                requeue_after: self.requeue_after.map(Duration::from_secs),
                ready_within: self.ready_within.map(Duration::from_secs),
                spares: self.spares,
            },
            checkpoint_interval: self.checkpoint_interval.map(Duration::from_secs),
            booking: self.booking.map(Name::from),
        };
        Shared::new(Declaration {
            spec: Ok(spec),
            source: format!("{:?}", Self { is_on_hold: false, ..self.clone() }).into(),
        })
    }
}

/// A job of a kind that Muster can read.
#[derive(Clone, Copy, Debug, Default)]
pub struct TestJob {
    pub fragility: Fragility,
    /// It counts its successes, and has a `backoffLimit`.
    pub is_batch: bool,
    pub has_suspend: bool,
    /// Muster may not patch it.
    pub is_read_only: bool,
}

impl TestJob {
    /// It fails if it loses a pod, and can be suspended.
    pub const FRAGILE: Self = Self {
        fragility: Fragility { losable_pods: Some(0), whole: Cost::Life },
        is_batch: false,
        has_suspend: true,
        is_read_only: false,
    };

    pub(super) fn build(&self, itself: Owner) -> Job {
        let patch = |is_known: bool| (is_known && !self.is_read_only).then(Name::default);
        let controls = Controls {
            suspend: patch(self.has_suspend),
            resume: patch(self.has_suspend),
            end: patch(true),
            backoff_limit: self.fragility.losable_pods.filter(|_| self.is_batch && !self.is_read_only),
            end_fails_job: self.is_batch,
            ..Controls::default()
        };
        Job {
            itself,
            namespace: NAMESPACE.into(),
            successes: self.is_batch.then_some(0),
            fragility: self.fragility,
            controls: Shared::new(controls),
            ..Job::default()
        }
    }
}

/// It has the labels `group`, `role` and `index`, which is its UID.
#[derive(Clone, Debug, Default)]
pub struct TestPod {
    /// Empty for another scheduler's pod.
    pub group: String,
    /// Makes it a lone pod with this spec. `group` is then only the start of its name.
    pub lone: Option<TestSpec>,
    pub user: Option<&'static str>,
    pub role: &'static str,
    /// Its rank in its role.
    pub rank: Option<u32>,
    /// Names its segment, as a label would.
    pub segment: Option<&'static str>,
    /// Which incarnation of the group's Job made it.
    pub job: Option<u32>,
    /// Unless it is 0, that Job made it through a controller of its own, which has this number.
    pub controller: u32,
    /// Set if its Job replaces the gang whole in a rollout.
    pub revision: Option<&'static str>,
    /// Its time limit is not from its Job.
    pub has_own_limits: bool,
    pub gpus: i64,
    pub cpus: i64,
    pub share: Option<Cards>,
    /// What each of the ResourceClaims that are made for it asks for.
    pub device_claims: Vec<ClaimSpec>,
    pub shared_claim: Option<String>,
    /// A PersistentVolumeClaim.
    pub claim: Option<String>,
    pub zone: Option<u8>,
    pub model: Option<&'static str>,
    pub likes_zone: Option<u8>,
    pub relations: Relations,
    pub tolerant: bool,
    /// A pod of priority 0 names no class.
    pub priority: i32,
    /// In seconds. The default is 30.
    pub grace: Option<u64>,
    pub never_preempts: bool,
    pub gated: bool,
    pub refused: Option<Refused>,
    /// These two are for a pod that is made with its node.
    pub node: Option<String>,
    pub cards: CardSet,
}

impl TestPod {
    pub(super) fn build(&self, uid: Uid, now: Time, objects: &Objects) -> Pod {
        let own = Vec::from_iter((0..self.device_claims.len()).map(|it| format!("c{}-{it}", uid.0).into()));
        let claims = DeviceClaims {
            own,
            shared: self.shared_claim.iter().map(|it| it[..].into()).collect(),
            ..DeviceClaims::default()
        };
        let labels = [("group", self.group.as_str()), ("role", self.role), ("index", &uid.0.to_string())];
        let identity = Identity {
            namespace: NAMESPACE.into(),
            labels: labels.into_iter().collect(),
            mounts: self.claim.iter().map(|claim| Mount { claim: claim[..].into(), owner: None }).collect(),
            device_claims: (claims != DeviceClaims::default()).then(|| Box::new(claims)),
        };
        Pod {
            uid,
            name: format!("{}-{:06}", self.group, uid.0).into(),
            // The API server keeps whole seconds.
            created: Time(now.0 / 1000 * 1000),
            template: Shared::new(self.template(objects)),
            index: self.rank,
            identity: Shared::new(identity),
            node: self.node.as_deref().map(Name::from),
            cards: self.cards,
            gated: self.gated,
            ..Pod::default()
        }
    }

    fn template(&self, objects: &Objects) -> Template {
        let in_zone = |zone| labelled("zone", zone);
        let selectors = self.zone.map(in_zone).into_iter().chain(self.model.map(of_model));
        let toleration = Toleration { key: Some("special".into()), ..Toleration::default() };
        let preference = |zone| (1, NodeTerm { labels: in_zone(zone), name: Vec::new() });
        let constraints = Constraints {
            node_selector: Selector(selectors.flat_map(|selector| selector.0).collect()),
            node_affinity: None,
            features: Vec::new(),
            preferred: Vec::from_iter(self.likes_zone.map(preference)),
            tolerations: Vec::from_iter(self.tolerant.then_some(toleration)),
        };
        let shape = Shape {
            requests: resources(self.gpus, self.cpus, 1, self.share.as_ref()),
            constraints: Shared::new(constraints),
            relations: Shared::new(self.relations.clone()),
            cards: self.share.clone(),
            ..Shape::default()
        };
        let job = self.job.map(|number| job_owner(&self.group, number));
        let controller = |job: &Owner| match self.controller {
            0 => job.clone(),
            number => {
                let uid = Name::from(format!("{}.{number}", job.uid));
                Owner { name: uid.clone(), uid, ..Owner::default() }
            }
        };
        Template {
            namespace: NAMESPACE.into(),
            shape: Shared::new(shape.with_devices(
                self.device_claims.iter().cloned().map(Shared::new).collect(),
                &objects.aliases(),
            )),
            other_scheduler: self.group.is_empty().then(|| "other".into()),
            group: (!self.group.is_empty() && self.lone.is_none()).then(|| self.group.as_str().into()),
            declaration: self.lone.as_ref().map(TestSpec::build),
            role: (!self.role.is_empty()).then(|| self.role.into()),
            numbering: Numbering { segment: self.segment.map(SegmentName::from), ..Numbering::default() },
            owner: job.as_ref().map(controller),
            job: job.filter(|job| objects.jobs.contains_key(&job.uid)),
            user: self.user.map(Name::from),
            revision: self.revision.map(Name::from),
            has_own_limits: self.has_own_limits,
            priority: self.priority,
            priority_class: (self.priority != 0).then(|| format!("p{}", self.priority).into()),
            grace: Duration::from_secs(self.grace.unwrap_or(30)),
            never_preempts: self.never_preempts,
            ..Template::default()
        }
    }
}
