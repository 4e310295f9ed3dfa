//! What tenants do to keep borrowed room, and the owner who then wants it back.

use super::game::{Game, QUEUES, Style};
use crate::scenario::*;

const YEAR: u64 = 365 * 24 * 3600;

impl Game {
    /// A job takes what it can, and makes itself hard to move.
    pub fn squat(&mut self) {
        let name = self.next_job();
        let mut pod = TestPod {
            grace: Some(self.pick(&[30, 290, 3600, YEAR])),
            tolerant: true,
            ..self.gpu_pod(&name, 2)
        };
        let (mut spec, mut size) =
            (TestSpec { hold: YEAR, ..TestSpec::in_queue(self.pick(&QUEUES), 1) }, self.rng.usize(1..4));
        match self.rng.u32(..5) {
            // A driver without GPUs, and room that is held for members that never come.
            0 | 1 => {
                let count = self.rng.u32(1..6);
                (spec.late, spec.roles, spec.min) =
                    ((self.pick(&[0, 2, 4]), 0, YEAR), vec![("late", count)], 1 + count);
                (pod, size) = (TestPod { grace: pod.grace, ..member(&name, 0) }, 1);
            }
            2 => pod.relations.anti_affinity.push(term("role", "worker", "zone")),
            3 => pod.cpus = self.rng.i64(10..40),
            _ => spec.min = size as u32,
        }
        self.start_job(name, spec, vec![pod; size]);
    }

    /// A job that is slow to leave takes the GPUs that are left, just before an owner wants some.
    pub fn squat_ahead_of_owner(&mut self) {
        if self.style != Style::Calm {
            return;
        }
        let (name, queue) = (self.next_job(), self.pick(&QUEUES));
        let pod = TestPod { grace: Some(3600), tolerant: true, ..self.gpu_pod(&name, 2) };
        self.start_job(name, TestSpec::in_queue(queue, 1), vec![pod; 6]);
        self.flush_network();
        self.cluster.wait(1);
        self.call_in_guarantee();
    }

    /// A tenant deletes a pod of its own that has a long grace period.
    pub fn linger(&mut self) {
        let slow = self.cluster.pods().filter(|pod| pod.node.is_some() && pod.template.grace.as_secs() > 30);
        if let Some(uid) = self.rng.choice(Vec::from_iter(slow.map(|pod| pod.uid))) {
            self.delete_pod(uid);
        }
    }

    /// Groups that can never fit go to the head of some queue's line.
    pub fn flood(&mut self) {
        let queue = self.pick(&QUEUES);
        for _ in 0..2 {
            let name = self.next_job();
            let pod = TestPod { priority: 2, cpus: 1000, ..self.gpu_pod(&name, 1) };
            self.start_job(name, TestSpec::in_queue(queue, 1), vec![pod]);
        }
    }

    /// A queue that has a guarantee submits a job, and waits for as long as the manual says.
    pub fn call_in_guarantee(&mut self) {
        let queues = &self.cluster.server.objects.queues;
        let is_owed =
            |name: &&str| queues.get(*name).is_some_and(|it| it.guaranteed.iter().any(|(_, owed)| *owed > 0));
        let Some(queue) = self.rng.choice(Vec::from_iter(QUEUES.into_iter().filter(is_owed))) else { return };
        let (name, size, gpus) = (self.next_job(), self.rng.usize(1..3), self.pick(&[1, 2, 2, 4]));
        let pod = TestPod { role: "worker", cpus: self.rng.i64(0..16), ..self.gpu_pod(&name, gpus) };
        let min = if self.chance(20) { 1 } else { size as u32 };
        self.start_job(name, TestSpec::in_queue(queue, min), vec![pod; size]);
        if self.style == Style::Calm || self.chance(20) {
            self.flush_network();
            self.cluster.wait(3);
        }
    }

    pub fn next_job(&mut self) -> String {
        self.make_way_for_job();
        self.jobs_made += 1;
        // In a storm, names are used again, which keeps the jobs few.
        let name =
            format!("h{}", if self.style == Style::Stormy { self.jobs_made % 5 } else { self.jobs_made });
        self.delete_pods_of(&name);
        name
    }

    pub fn start_job(&mut self, name: String, spec: TestSpec, mut pods: Vec<TestPod>) {
        pods.iter_mut().for_each(|pod| pod.job = Some(self.jobs_made));
        self.cluster.put_group(&name, Some(spec));
        self.jobs.insert(name.clone(), pods);
        self.make_pods(&name, 100);
    }
}
