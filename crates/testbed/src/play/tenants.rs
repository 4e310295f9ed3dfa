//! What tenants do: they submit jobs, and edit, relabel and delete their own objects at any time.

use muster_engine::{HostPort, OnMaxWait};

use super::game::{Game, Gpus, MODELS, PRIORITY_CLASSES, QUEUES, SHARED_CLAIMS, Style};
use crate::scenario::*;

/// A crowded cluster gets no more small jobs while it has so many.
const MOST_JOBS: usize = 30;

impl Game {
    fn random_pod(&mut self, group: &str, job: Option<u32>) -> TestPod {
        let mut pod = TestPod {
            group: group.into(),
            job,
            cpus: self.rng.i64(0..16),
            zone: self.chance(10).then(|| self.rng.u8(..2)),
            model: self.chance(15).then(|| self.pick(&MODELS)),
            tolerant: self.chance(30),
            user: self.random_user(),
            ..TestPod::default()
        };
        pod.relations.host_ports.extend(self.chance(8).then(HostPort::default));
        let count = self.pick(&[1, 1, 1, 2]);
        match (self.pick_gpus(), self.rng.u32(..10)) {
            (Gpus::Plain, _) => pod.gpus = self.pick(&[0, 1, 1, 2, 4, 8]),
            (Gpus::SharedCards, 0..3) => pod.share = Some(card_share(count, 0, 0)),
            (Gpus::SharedCards, 3) => pod.share = Some(card_share(count, 0, self.rng.i64(1..12))),
            (Gpus::SharedCards, _) => {
                pod.share = Some(card_share(count, self.pick(&[10, 25, 30, 50, 70]), self.rng.i64(0..10)))
            }
            (Gpus::Devices, kind) => {
                pod.device_claims = match kind {
                    0 => vec![first_of(&[("gpu", 0)])],
                    1 => vec![first_of(&[("gpu", 2), ("oldgpu", count)])],
                    2 => vec![on_one_numa_node("gpu", 2)],
                    3 => vec![first_of(&[("gpu", 1)]), first_of(&[("link", 1)])],
                    4 => vec![],
                    _ => vec![first_of(&[(self.pick(&["gpu", "gpu", "oldgpu"]), count)])],
                };
                pod.shared_claim = (4..6).contains(&kind).then(|| self.pick(&SHARED_CLAIMS).into());
            }
            (Gpus::DividedDevices, kind) => {
                pod.device_claims = match kind {
                    0 | 1 => vec![whole_cards(count)],
                    2 | 3 => vec![first_of(&[(PARTITIONED, count)])],
                    4 => vec![],
                    5 => vec![admin_access(self.pick(&[PARTITIONED, SHAREABLE]), 1)],
                    6 => vec![first_of(&[(SHAREABLE, count)])],
                    7 => vec![memory_shares(1, 2)],
                    _ => vec![memory_shares(count, self.rng.i128(1..=SHARED_MEMORY))],
                };
                pod.shared_claim = (kind == 4).then(|| self.pick(&SHARED_CLAIMS).into());
            }
        }
        pod
    }

    fn random_spec(&mut self, min: u32) -> TestSpec {
        let mut spec = TestSpec {
            priority_class: self.chance(20).then(|| self.pick(&PRIORITY_CLASSES).0),
            protected: self.chance(10),
            max_runtime: self.chance(35).then(|| self.rng.u64(1..400)),
            max_wait: self.chance(12).then(|| self.rng.u64(1..200)),
            on_max_wait: self.pick(&[OnMaxWait::Wait, OnMaxWait::Fail, OnMaxWait::Relax]),
            hold: self.rng.u64(0..150),
            requeue_after: self.chance(30).then(|| self.rng.u64(0..30)),
            ..TestSpec::in_queue(self.pick(&QUEUES), min)
        };
        spec.layout.pods_per_node = self.chance(15).then(|| self.rng.u32(1..3));
        spec.layout.topology.required.extend(self.chance(15).then(|| "zone".into()));
        self.with_care_for_faults(spec)
    }

    /// A new job. In a storm it is often one that is made again under an old name, while its pods may still run.
    pub fn submit(&mut self) {
        self.jobs_made += 1;
        let reuses_names = self.style == Style::Stormy;
        let name = format!("g{}", if reuses_names { self.rng.u32(..10) } else { self.jobs_made });
        if self.jobs.contains_key(&name) && self.chance(70) {
            return;
        }
        self.readable(&name).into_iter().for_each(|number| self.cluster.put_job(&name, number, None));
        self.delete_pods_of(&name);
        self.make_way_for_job();

        let job = (self.style == Style::Crowded || self.chance(75)).then(|| self.rng.u32(..));
        if let Some(number) = job.filter(|_| self.has_operators && self.chance(85)) {
            self.give_kind(&name, number);
        }
        let mut worker =
            TestPod { role: "worker", priority: self.rng.i32(0..3), ..self.random_pod(&name, job) };
        worker.never_preempts = self.chance(5);
        if self.chance(10) {
            let shunned = if self.rng.bool() { name.clone() } else { format!("g{}", self.rng.usize(..10)) };
            worker.relations.anti_affinity.push(term("group", &shunned, "host"));
        }
        let mut pods = vec![worker.clone(); self.rng.usize(1..if reuses_names { 6 } else { 4 })];
        let mut spec = self.random_spec(pods.len() as u32);
        if self.chance(25) {
            pods.extend(vec![worker; self.rng.usize(1..3)]);
        }
        let is_cut = self.has_racks && self.chance(60);
        if is_cut {
            self.make_segments(&mut spec, &mut pods);
        }
        match self.style {
            Style::Crowded => (spec.max_runtime, spec.max_wait) = (None, None),
            _ => self.complicate(&mut spec, &mut pods),
        }
        if self.has_racks {
            self.lay_out_roles(&mut spec, &mut pods);
        }
        spec.is_on_hold = self.has_users && self.chance(10);
        self.cluster.put_group(&name, Some(spec));
        self.jobs.insert(name.clone(), pods);
        if !reuses_names {
            self.make_pods(&name, 100);
        }
    }

    /// Adds volumes, a second role, a late role or `minResources`.
    fn complicate(&mut self, spec: &mut TestSpec, pods: &mut Vec<TestPod>) {
        let TestPod { group, job, priority, .. } = pods[0].clone();
        if self.chance(10) {
            pods.iter_mut().for_each(|pod| pod.claim = Some(String::new()));
        }
        if self.chance(25) {
            let (gpus, cpus) = (self.pick(&[0, 0, 1, 4]), self.rng.i64(0..24));
            pods.push(TestPod { role: "ps", job, cpus, priority, ..member(&group, gpus) });
            spec.roles = if self.rng.bool() { vec![("ps", 1), ("worker", spec.min)] } else { vec![] };
            spec.min += 1;
        }
        if self.chance(15) {
            let (gpus, cpus, count) = (self.pick(&[0, 1, 2, 4]), self.rng.i64(0..16), self.rng.u32(1..4));
            spec.late = (gpus, cpus, self.rng.u64(0..200));
            spec.roles.push(("late", count));
            spec.min += count;
            pods.extend(vec![
                TestPod { role: "late", job, cpus, priority, ..member(&group, gpus) };
                count as usize
            ]);
        }
        match self.rng.u32(..100) {
            0..8 => spec.min_gpus = self.rng.i64(1..16),
            8..12 => spec.min_cpus = self.rng.i64(1..60),
            _ => {}
        }
    }

    pub fn submit_lone_pod(&mut self) {
        let lone = Some(TestSpec { layout: Default::default(), ..self.random_spec(1) });
        let pod = TestPod { lone, priority: self.rng.i32(0..3), ..self.random_pod("lone", None) };
        self.cluster.create(pod);
    }

    /// The job that has run longest ends, evictions take their course, and small jobs come.
    pub fn turn_over(&mut self) {
        let running = self.cluster.pods().filter(|pod| !pod.phase.has_ended());
        let oldest = running.filter_map(|pod| pod.stamp.clone()).min_by_key(|stamp| stamp.admitted_at);
        if let Some(stamp) = oldest {
            self.delete_job(&stamp.group);
            self.cluster.reap_and_recreate();
        }
        for _ in 0..2.min(MOST_JOBS.saturating_sub(self.jobs.len())) {
            let queue = self.pick(&QUEUES);
            self.submit_small(TestSpec::in_queue(queue, 1), 1);
        }
        self.cluster.wait(2);
        // A job that can never start is given up in the end, so that such jobs do not fill the cluster's list.
        let is_stale = |name: &&String| {
            self.cluster.members(name).all(|it| self.cluster.now.0 - it.created.0 > 1_200_000)
        };
        if let Some(name) = self.jobs.keys().find(is_stale).cloned() {
            self.delete_job(&name);
        }
    }

    /// A small job comes to a queue in which another group has a reservation. It may take none of that, unless its time
    /// limit ends it first.
    pub fn tempt(&mut self) {
        self.make_way_for_job();
        self.cluster.settle();
        let statuses = self.cluster.write_statuses().groups;
        let reserved = statuses.values().filter_map(|it| Some((&it.queue, it.reservation.as_ref()?.start)));
        let Some((queue, start)) = self.rng.choice(Vec::from_iter(reserved)) else { return };
        let window = start.map(|start| start.since(self.cluster.now).as_secs());
        let max_runtime = window.map(|window| self.rng.u64(window / 2..=window * 2) + 1);
        let gpus = self.pick(&[0, 1, 1]);
        self.submit_small(TestSpec { max_runtime, ..TestSpec::in_queue(queue, 1) }, gpus);
    }

    /// A job of one pod.
    fn submit_small(&mut self, spec: TestSpec, gpus: u32) {
        self.jobs_made += 1;
        let name = format!("g{}", self.jobs_made);
        let pod = TestPod { user: self.random_user(), ..self.gpu_pod(&name, gpus) };
        self.cluster.put_group(&name, Some(spec));
        self.cluster.create(pod.clone());
        self.jobs.insert(name, vec![pod]);
    }

    /// A plain pod with so many GPUs, of any kind that the cluster has.
    pub fn gpu_pod(&mut self, group: &str, gpus: u32) -> TestPod {
        match self.pick_gpus() {
            _ if gpus == 0 => TestPod { cpus: 8, ..member(group, 0) },
            Gpus::Plain => member(group, gpus.into()),
            Gpus::SharedCards => TestPod { share: Some(card_share(gpus, 50, 0)), ..member(group, 0) },
            Gpus::DividedDevices => {
                TestPod { device_claims: vec![first_of(&[(PARTITIONED, gpus)])], ..member(group, 0) }
            }
            Gpus::Devices => TestPod { device_claims: vec![first_of(&[("gpu", gpus)])], ..member(group, 0) },
        }
    }

    /// A calm cluster has few jobs at a time.
    pub fn make_way_for_job(&mut self) {
        if self.style == Style::Calm && self.jobs.len() >= 8 {
            let old = self.rng.choice(self.jobs.keys()).cloned().unwrap_or_default();
            self.delete_job(&old);
        }
    }

    fn delete_job(&mut self, name: &str) {
        self.readable(name).into_iter().for_each(|number| self.cluster.put_job(name, number, None));
        self.jobs.remove(name);
        self.cluster.put_group(name, None);
        match self.style {
            Style::Crowded => {
                let pods = Vec::from_iter(self.cluster.members(name).map(|pod| pod.uid));
                pods.into_iter().for_each(|uid| self.cluster.remove_pod(uid));
            }
            _ => self.delete_pods_of(name),
        }
    }

    pub fn delete_pods_of(&mut self, name: &str) {
        let pods = Vec::from_iter(self.cluster.members(name).map(|pod| pod.uid));
        pods.into_iter().for_each(|uid| self.delete_pod(uid));
    }

    /// Edits one field of a PodGroup, whether it waits or runs, or deletes it.
    pub fn edit_group(&mut self) {
        let Some((name, mut spec)) = self.rng.choice(self.cluster.specs.clone()) else { return };
        let other = self.random_spec(1);
        match self.rng.u32(..10) {
            0 => return self.cluster.put_group(&name, None),
            1 => spec.min += 1,
            2 => spec.min = (spec.min - 1).max(spec.roles.iter().map(|(_, min)| min).sum()).max(1),
            3 => spec.queue = other.queue,
            4 | 5 => spec.max_runtime = other.max_runtime,
            6 => spec.protected ^= true,
            7 => spec.priority_class = Some(self.pick(&PRIORITY_CLASSES).0),
            8 => spec.layout = other.layout,
            _ if self.has_faults && self.chance(50) => {
                (spec.spares, spec.booking) = (other.spares, other.booking)
            }
            _ => spec.min_gpus = self.rng.i64(0..16),
        }
        self.cluster.put_group(&name, Some(spec));
    }

    /// Moves a pod to another group, or to one that does not exist, or gives it another role.
    pub fn relabel_pod(&mut self) {
        let own = Vec::from_iter(self.cluster.pods().filter(|pod| pod.template.other_scheduler.is_none()));
        let Some(uid) = self.rng.choice(own).map(|pod| pod.uid) else { return };
        let TestPod { group, role, lone, .. } = self.cluster.template(uid).clone();
        match self.rng.u32(..4) {
            0 if lone.is_none() => {
                self.cluster.relabel(uid, &group, if role == "ps" { "worker" } else { "ps" })
            }
            1 => self.cluster.relabel(uid, "nowhere", role),
            _ => {
                let other = self.rng.choice(self.cluster.specs.keys()).cloned().unwrap_or(group);
                self.cluster.relabel(uid, &other, role);
            }
        }
    }

    /// From now on a Job makes larger pods, and it loses one so that it has to.
    pub fn enlarge_job(&mut self) {
        let Some(name) = self.rng.choice(self.jobs.keys()).cloned() else { return };
        let (gpus, first) = (self.pick(&[4, 8]), self.cluster.members(&name).next().map(|pod| pod.uid));
        if self.gpus.contains(&Gpus::Plain) {
            let plain = self.jobs.get_mut(&name).into_iter().flatten().filter(|pod| pod.share.is_none());
            plain.filter(|pod| pod.device_claims.is_empty()).for_each(|pod| pod.gpus = gpus);
        }
        if self.rng.bool() {
            first.into_iter().for_each(|uid| self.delete_pod(uid));
        } else {
            self.jobs.entry(name).and_modify(|pods| pods.push(pods[0].clone()));
        }
    }
}
