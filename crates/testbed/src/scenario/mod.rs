//! A testbed that the checker watches, with short ways to change the cluster and to look at it.
//!
//! Every object is in one namespace. A broken promise is a panic.

mod objects;
mod shorthand;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

pub use crate::hardware::*;
use muster_engine::*;
pub use objects::*;
pub use shorthand::member;

use crate::checker::Checker;
use crate::server::Kubelets;
pub use crate::server::Refused;
use crate::testbed::Testbed;
pub use crate::testbed::Watch;

/// No run of paused steps takes so long.
const SETTLES_WITHIN: Duration = Duration::from_secs(900);

#[derive(Clone)]
pub struct Scenario {
    testbed: Testbed<Checker>,
    /// What each object was made from, so that it can be edited or made again.
    pub nodes: BTreeMap<String, TestNode>,
    pub slices: BTreeMap<String, TestSlice>,
    pub specs: BTreeMap<String, TestSpec>,
    templates: BTreeMap<Uid, TestPod>,
    pods_made: u128,
    /// Every device that has been published, in order.
    devices: Vec<Shared<Device>>,
    judges: BTreeMap<DeviceSelector, Judge>,
}

impl Deref for Scenario {
    type Target = Testbed<Checker>;

    fn deref(&self) -> &Self::Target {
        &self.testbed
    }
}

impl DerefMut for Scenario {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.testbed
    }
}

impl Scenario {
    /// A cluster with the queue `default`, and these nodes with so many GPUs each.
    pub fn new(nodes: &[(&str, i64)]) -> Self {
        let testbed = Testbed::new(Time(1_000_000), Checker::default());
        let (slices, specs, templates, devices, judges) = Default::default();
        let mut cluster =
            Self { testbed, nodes: BTreeMap::new(), slices, specs, templates, pods_made: 0, devices, judges };
        cluster.server.kubelets = Kubelets::Scripted;
        cluster.put(Fact::Namespace(NAMESPACE.into(), Some(Namespace::default())));
        let lazy = StorageClass {
            waits_for_consumer: true,
            provisioner: Some("disks".into()),
            ..StorageClass::default()
        };
        cluster.put(StorageFact::Class("lazy".into(), Some(lazy)));
        cluster.selector("whole", is_whole_card);
        for class in CLASSES.into_iter().chain([PARTITIONED, SHAREABLE, REMOTE]) {
            let selectors = vec![cluster.selector(class, is_of_driver)];
            cluster.put(DeviceFact::Class(
                class.into(),
                Some(DeviceClass { selectors, ..DeviceClass::default() }),
            ));
        }
        cluster.put_queue("default", Some(TestQueue::default()));
        nodes.iter().for_each(|(name, gpus)| cluster.put_node(name, Some(TestNode::with_gpus(*gpus))));
        cluster.restart();
        cluster
    }

    /// From now on the class `gpu` serves `nvidia.com/gpu`. Call it before the first pod with a claim is made.
    pub fn serve_gpus_from_devices(&mut self) {
        let class = DeviceClass { alias: Some(gpu()), ..self.server.objects.device_classes["gpu"].clone() };
        self.put(DeviceFact::Class("gpu".into(), Some(class)));
    }

    /// An edit keeps the node's probation.
    pub fn put_node(&mut self, name: &str, node: Option<TestNode>) {
        let mut built = node.as_ref().map(|node| node.build(name));
        if let Some((new, old)) = built.as_mut().zip(self.server.objects.nodes.get(name)) {
            new.symptoms.probation = old.symptoms.probation;
        }
        self.put(Fact::Node(name.into(), built));
        remember(&mut self.nodes, name, node);
    }

    pub fn edit_node(&mut self, name: &str, edit: impl FnOnce(&mut TestNode)) {
        let mut node = self.nodes[name].clone();
        edit(&mut node);
        self.put_node(name, Some(node));
    }

    pub fn clear_probation(&mut self, name: &str) {
        let mut node = self.server.objects.nodes[name].clone();
        node.symptoms.probation = None;
        self.put(Fact::Node(name.into(), Some(node)));
    }

    /// An edit keeps the nodes in the Booking's status.
    pub fn put_booking(&mut self, name: &str, booking: Option<TestBooking>) {
        let (known, now) = (self.server.objects.bookings.get(name), self.now);
        let record =
            BookingRecord { is_accepted: false, ..known.map(|it| it.record.clone()).unwrap_or_default() };
        let created = known.map_or(now, |it| it.created);
        self.put(Fact::Booking(
            name.into(),
            booking.map(|it| Box::new(BookingObject { created, spec: Ok(it.build(now)), record })),
        ));
    }

    pub fn put_slice(&mut self, name: &str, slice: Option<TestSlice>) {
        let (known, built) =
            (self.devices.len(), slice.as_ref().map(|it| Box::new(it.build(name, &mut self.devices))));
        self.put(DeviceFact::Slice(name.into(), built));
        remember(&mut self.slices, name, slice);
        if self.devices.len() > known {
            Vec::from_iter(self.judges.keys().cloned())
                .iter()
                .for_each(|selector| self.put_verdicts(selector));
        }
    }

    /// A selector whose verdicts are kept up to date from now on.
    pub fn selector(&mut self, source: &str, judge: Judge) -> DeviceSelector {
        let selector = DeviceSelector::new(source.into());
        self.judges.insert(selector.clone(), judge);
        self.put_verdicts(&selector);
        selector
    }

    fn put_verdicts(&mut self, selector: &DeviceSelector) {
        let mut verdicts = self.server.objects.verdicts.get(selector).cloned().unwrap_or_default();
        for device in &self.devices[verdicts.judged_before() as usize..] {
            verdicts.record(device, self.judges[selector](selector, device));
        }
        self.put(DeviceFact::Verdicts(selector.clone(), Some(verdicts)));
    }

    pub fn put_queue(&mut self, name: &str, queue: Option<TestQueue>) {
        self.put(Fact::Queue(name.into(), queue.as_ref().map(TestQueue::build)));
    }

    pub fn put_priority_class(&mut self, name: &str, value: Option<i32>) {
        self.put(Fact::PriorityClass(
            name.into(),
            value.map(|value| {
                let kind = if name.starts_with("system-") { ClassKind::System } else { ClassKind::Ordinary };
                PriorityClass { value, kind, ..PriorityClass::default() }
            }),
        ));
    }

    /// A PodDisruptionBudget that lets so many of the group's pods go.
    pub fn put_budget(&mut self, group: &str, allowed: u32) {
        self.put(Fact::Budget(
            key(group),
            Some(DisruptionBudget { pods: labelled("group", group), allowed }),
        ));
    }

    /// An edit keeps the PodGroup's status, and a deletion loses it.
    pub fn put_group(&mut self, name: &str, spec: Option<TestSpec>) {
        let record = self.server.objects.groups.get(&id(name)).and_then(|object| object.record.clone());
        let object = |spec: &TestSpec| GroupObject {
            declaration: spec.build(),
            generated: false,
            is_on_hold: spec.is_on_hold,
            record,
            end: None,
        };
        self.put(Fact::Group(id(name), spec.as_ref().map(object)));
        remember(&mut self.specs, name, spec);
    }

    pub fn edit_group(&mut self, name: &str, edit: impl FnOnce(&mut TestSpec)) {
        let mut spec = self.specs[name].clone();
        edit(&mut spec);
        self.put_group(name, Some(spec));
    }

    /// Makes the group's Job of this number one that Muster can read, or deletes that. Call it before its pods are made.
    pub fn put_job(&mut self, group: &str, number: u32, job: Option<TestJob>) {
        let (owner, version) = (job_owner(group, number), self.server.next_version());
        let uid = owner.uid.clone();
        self.put(Fact::Job(uid, job.map(|job| Box::new(Job { version, ..job.build(owner) }))));
    }

    pub fn job(&self, group: &str, number: u32) -> Option<&Job> {
        self.server.objects.jobs.get(&job_owner(group, number).uid).map(Box::as_ref)
    }

    pub fn edit_job(&mut self, group: &str, number: u32, edit: impl FnOnce(&mut Job)) {
        let mut job = self.job(group, number).expect("the job is unknown").clone();
        edit(&mut job);
        job.version = self.server.next_version();
        self.put(Fact::Job(job.itself.uid.clone(), Some(Box::new(job))));
    }

    /// Takes away every PodGroup's status, as if none had been written yet.
    pub fn lose_statuses(&mut self) {
        self.server.objects.groups.values_mut().for_each(|object| object.record = None);
    }

    /// Edits a PersistentVolumeClaim. One that does not exist is made, to wait for its first consumer.
    pub fn edit_claim(&mut self, name: &str, edit: impl FnOnce(&mut VolumeClaim)) {
        let asks = VolumeTraits { class: "lazy".into(), access: vec![Access::OneNode], ..Default::default() };
        let new = || Box::new(VolumeClaim { uid: name.into(), asks, ..VolumeClaim::default() });
        let mut claim = self.server.objects.claims.get(&key(name)).cloned().unwrap_or_else(new);
        edit(&mut claim);
        claim.version = self.server.next_version();
        self.put(StorageFact::Claim(key(name), Some(claim)));
    }

    /// The claim gets a volume in the zone.
    pub fn provision(&mut self, name: &str, zone: u8) {
        self.edit_claim(name, |claim| claim.state = ClaimState::Bound(name.into()));
        let reach = vec![vec![labelled("zone", zone)]];
        let volume = Volume { claim: Some((key(name), None)), reach, ..Volume::default() };
        self.put(StorageFact::Volume(name.into(), Some(Box::new(volume))));
    }

    pub fn put_device_claim(&mut self, name: &str, claim: DeviceClaim) {
        let claim = DeviceClaim { version: self.server.next_version(), ..claim };
        self.put(DeviceFact::Claim(key(name), Some(Box::new(claim))));
    }

    pub fn put_shared_claim(&mut self, name: &str, ask: ClaimSpec) {
        self.put_device_claim(name, DeviceClaim { spec: Shared::new(ask), ..DeviceClaim::default() });
    }

    /// Makes the pod, with its own ResourceClaims.
    pub fn create(&mut self, template: TestPod) -> Uid {
        self.pods_made += 1;
        let uid = Uid(self.pods_made);
        let pod = template.build(uid, self.now, &self.server.objects);
        for ((_, name), ask) in pod.identity.device_claims().zip(&pod.template.shape.devices) {
            let claim = DeviceClaim { spec: ask.clone(), controller: Some(uid), ..DeviceClaim::default() };
            self.put_device_claim(&name, claim);
        }
        self.refuse(uid, template.refused);
        self.put(Fact::Pod(uid, Some(Box::new(pod))));
        self.templates.insert(uid, template);
        uid
    }

    /// From now on the server denies this request for the pod, and no other.
    pub fn refuse(&mut self, uid: Uid, request: Option<Refused>) {
        self.server.refusals.insert(uid, request.into_iter().collect());
    }

    pub fn pod(&self, uid: Uid) -> &Pod {
        &self.server.objects.pods[&uid]
    }

    pub fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.server.objects.pods.values().map(Box::as_ref)
    }

    /// The pods that were made for the group, oldest first, whatever their labels now say.
    pub fn members(&self, group: &str) -> impl Iterator<Item = &Pod> {
        self.pods().filter(move |pod| self.template(pod.uid).group == group)
    }

    pub fn template(&self, uid: Uid) -> &TestPod {
        &self.templates[&uid]
    }

    pub fn edit_pod(&mut self, uid: Uid, edit: impl FnOnce(&mut Pod)) {
        let mut pod = self.pod(uid).clone();
        edit(&mut pod);
        if pod.phase.has_ended() && pod.finished_at == Time::default() {
            pod.finished_at = Time(self.now.0 / 1000 * 1000);
        }
        self.put(Fact::Pod(uid, Some(Box::new(pod))));
    }

    /// Changes the labels that give the pod its group and role.
    pub fn relabel(&mut self, uid: Uid, group: &str, role: &str) {
        self.edit_pod(uid, |pod| {
            let (group, role) = (Some(group.into()), (!role.is_empty()).then(|| role.into()));
            pod.template =
                Shared::new(Template { group, role, declaration: None, ..(*pod.template).clone() });
        });
    }

    pub fn remove_pod(&mut self, uid: Uid) {
        self.put(Fact::Pod(uid, None));
        self.templates.remove(&uid);
    }

    /// Delivers everything, and answers steps one by one until there is none or the next is one to `stop` at.
    pub fn run_until(&mut self, mut stop: impl FnMut(&Step) -> bool) -> Option<Step> {
        for _ in 0..100_000 {
            self.deliver_all();
            self.decide();
            match self.next_step() {
                Some(step) if stop(&step) => return Some(step),
                Some(step) => self.answer(&step),
                None if self.is_busy() => {}
                None => return None,
            }
        }
        panic!("the engine never comes to rest");
    }

    /// Delivers everything, and answers one step. Returns whether there was one.
    pub fn run_one_step(&mut self) -> bool {
        self.run_until(|_| true).map(|step| self.answer(&step)).is_some()
    }

    pub fn next_step(&mut self) -> Option<Step> {
        self.testbed.engine.next_step(self.testbed.now)
    }

    pub fn report(&mut self, ticket: Ticket, outcome: Outcome) {
        self.testbed.engine.report(ticket, outcome, self.testbed.now);
    }

    /// Runs to a quiet point, letting time pass only for steps that pause and for debts of work, and checks the promises there.
    pub fn settle(&mut self) {
        let testbed = &mut self.testbed;
        let limit = testbed.now + SETTLES_WITHIN;
        while testbed.now < limit {
            testbed.settle().expect("the engine never comes to rest");
            // A group shows no status while its admission waits for a write to a ResourceClaim.
            let (statuses, mut pods) = (testbed.write_statuses(), testbed.server.objects.pods.values());
            let is_writing = pods.any(|pod| {
                let is_silent = |id| statuses.groups.get(&id).is_none_or(|status| status.blocker.is_none());
                let waits =
                    pod.node.is_none() && !pod.gated && !pod.terminating && pod.eviction_mark.is_none();
                waits && testbed.server.objects.may_have_claims(pod) && pod.group().is_some_and(is_silent)
            });
            let is_busy = testbed.engine.has_steps() || testbed.engine.has_overdrawn_queues() || is_writing;
            if testbed.engine.deadline().is_none() || !is_busy {
                return testbed.observer.judge_quiet_point(statuses, testbed.now);
            }
            testbed.advance_toward(Time::NEVER);
        }
        panic!("the engine never comes to rest");
    }

    /// Lets so many seconds pass, settling at each of the engine's deadlines.
    pub fn wait(&mut self, seconds: u64) {
        self.settle();
        let end = self.now + Duration::from_secs(seconds);
        while self.now < end {
            self.advance_toward(end);
            self.settle();
        }
    }

    /// Lets the terminating pods go, and has the controllers of those that have one make them again.
    pub fn reap_and_recreate(&mut self) {
        let leaving = Vec::from_iter(self.pods().filter(|pod| pod.terminating).map(|pod| pod.uid));
        let mut templates = Vec::from_iter(leaving.iter().map(|uid| self.template(*uid).clone()));
        leaving.into_iter().for_each(|uid| self.remove_pod(uid));
        if self.server.objects.jobs.values().any(|job| job.state == JobState::Suspended) {
            self.settle();
        }
        let is_wanted = |pod: &TestPod, number| {
            self.job(&pod.group, number).is_none_or(|it| it.state == JobState::Active)
        };
        templates.retain(|pod| pod.job.is_some_and(|number| is_wanted(pod, number)));
        templates.into_iter().for_each(|pod| _ = self.create(pod));
        self.settle();
    }
}

fn remember<T>(map: &mut BTreeMap<String, T>, name: &str, value: Option<T>) {
    map.remove(name);
    map.extend(value.map(|value| (name.into(), value)));
}
