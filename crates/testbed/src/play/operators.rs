//! What jobs go through once they run: restarts, resizes, rollouts, suspensions and their end.

use muster_engine::{Cost, Fragility, JobMark, JobState, PodPhase};

use super::game::{Game, QUEUES};
use crate::scenario::*;

impl Game {
    /// Makes a job that is about to get its pods one of some kind that Muster can read.
    pub fn give_kind(&mut self, name: &str, number: u32) {
        let (losable_pods, whole, is_batch) = match self.rng.u32(..4) {
            0 => (None, Cost::Nothing, false),
            1 => (Some(self.rng.u32(..7)), Cost::Retry, true),
            2 => (None, Cost::Life, false),
            _ => (Some(0), Cost::Life, false),
        };
        let (has_suspend, is_read_only) = (whole != Cost::Nothing && self.chance(90), self.chance(10));
        let job =
            TestJob { fragility: Fragility { losable_pods, whole }, is_batch, has_suspend, is_read_only };
        self.cluster.put_job(name, number, Some(job));
    }

    /// The number of the group's present job, if Muster can read that.
    pub fn readable(&self, name: &str) -> Option<u32> {
        self.jobs.get(name)?.first()?.job.filter(|number| self.cluster.job(name, *number).is_some())
    }

    pub fn wants_pods(&self, name: &str) -> bool {
        self.readable(name)
            .and_then(|number| self.cluster.job(name, number))
            .is_none_or(|it| it.state == JobState::Active)
    }

    pub fn run_operators(&mut self) {
        self.cluster.run_operators(|| self.rng.u32(..100) < 60);
    }

    pub fn pick_running_job(&mut self) -> Option<String> {
        let runs = |name: &&String| !self.cluster.nodes_of(name).is_empty();
        self.rng.choice(Vec::from_iter(self.jobs.keys().filter(runs))).cloned()
    }

    /// A member fails, and the operator deletes them all. It may make the next ones through a new controller.
    pub fn restart_job(&mut self) {
        let Some(name) = self.pick_running_job() else { return };
        let first = self
            .cluster
            .members(&name)
            .find(|pod| pod.node.is_some() && !pod.phase.has_ended())
            .map(|pod| pod.uid);
        if let (Some(uid), true) = (first, self.rng.bool()) {
            self.cluster.edit_pod(uid, |pod| pod.phase = PodPhase::Failed);
        }
        self.delete_pods_of(&name);
        let counts = self.readable(&name).and_then(|it| self.cluster.job(&name, it)?.successes).is_some();
        if !counts && self.rng.bool() {
            self.jobs.get_mut(&name).into_iter().flatten().for_each(|pod| pod.controller += 1);
        }
        if self.chance(60) {
            let old = Vec::from_iter(self.cluster.members(&name).map(|pod| pod.uid));
            old.into_iter().for_each(|uid| self.cluster.remove_pod(uid));
            self.flush_network();
            if self.chance(30) {
                self.call_in_guarantee();
            }
            self.cluster.wait(self.rng.u64(..40));
            if self.jobs.contains_key(&name) {
                self.make_pods(&name, 100);
            }
        }
    }

    /// The job gets two more pods, or one fewer, and its minimum follows. It may then lose a member.
    pub fn resize_job(&mut self) {
        let Some(name) = self.pick_running_job() else { return };
        let is_plain = |spec: &&TestSpec| spec.layout.segments.is_empty();
        let Some(mut spec) = self.cluster.specs.get(&name).filter(is_plain).cloned() else { return };
        let (worker, least) =
            (self.jobs[&name][0].clone(), spec.roles.iter().map(|(_, min)| min).sum::<u32>());
        if self.rng.bool() {
            self.jobs.entry(name.clone()).and_modify(|pods| pods.extend([worker.clone(), worker]));
            spec.min += 2;
            spec.roles.iter_mut().filter(|(role, _)| *role == "worker").for_each(|(_, min)| *min += 2);
        } else if spec.min > least.max(1) && self.jobs[&name].len() > 1 {
            self.jobs.entry(name.clone()).and_modify(|pods| _ = pods.remove(0));
            spec.min -= 1;
            let youngest = self
                .cluster
                .members(&name)
                .filter(|it| it.template.role.as_deref() == Some(worker.role))
                .last();
            youngest.map(|pod| pod.uid).into_iter().for_each(|uid| self.delete_pod(uid));
        }
        self.cluster.put_group(&name, Some(spec));
        if self.chance(30) {
            self.make_pods(&name, 100);
        }
        let oldest = self.cluster.members(&name).find(|pod| pod.node.is_some()).map(|pod| pod.uid);
        if let (Some(uid), true) = (oldest, self.chance(70)) {
            self.flush_network();
            self.cluster.settle();
            self.cluster.remove_pod(uid);
            self.flush_network();
            self.cluster.settle();
            // The replacement may come with only some of the further pods.
            self.make_pods(&name, 60);
            self.cluster.settle();
        }
        self.make_pods(&name, 100);
    }

    /// The job names another queue, and replaces its pods one by one.
    pub fn roll_out(&mut self) {
        let Some(name) = self.pick_running_job().filter(|name| self.cluster.specs.contains_key(name)) else {
            return;
        };
        let queue = self.pick(&QUEUES);
        self.cluster.edit_group(&name, |spec| spec.queue = queue.into());
        for uid in Vec::from_iter(self.cluster.members(&name).map(|pod| pod.uid)).into_iter().take(3) {
            self.cluster.remove_pod(uid);
            self.make_pods(&name, 100);
            self.flush_network();
            self.cluster.wait(1);
        }
    }

    /// Its owner suspends, resumes or ends a job, or an admission policy begins or ceases to deny writes to it.
    pub fn steer_job(&mut self) {
        let names =
            Vec::from_iter(self.jobs.keys().filter_map(|name| Some((name.clone(), self.readable(name)?))));
        let Some((name, number)) = self.rng.choice(names) else { return };
        let Some(job) = self.cluster.job(&name, number).cloned() else { return };
        let state = match (job.state, self.rng.u32(..10)) {
            (_, 0) if self.cluster.server.closed_jobs.insert(job.itself.uid.clone()) => return,
            (_, 0..4) => return self.cluster.server.closed_jobs.retain(|uid| *uid != job.itself.uid),
            (JobState::Active, 4) => JobState::Over,
            (JobState::Active, 5..7) => JobState::Suspended,
            (JobState::Over, _) if job.controls.end_fails_job => return,
            _ => JobState::Active,
        };
        let keeps_mark = self.rng.bool();
        self.cluster.edit_job(&name, number, |job| {
            job.state = state;
            job.mark = match job.mark {
                Some(JobMark::Suspended(_)) if state == JobState::Suspended => Some(JobMark::Overtaken),
                mark => mark.filter(|_| keeps_mark),
            };
        });
        if state != JobState::Active {
            self.delete_pods_of(&name);
        }
    }

    /// A batch Job counts each pod that has succeeded.
    pub fn count_success(&mut self, pod: &TestPod) {
        if let Some(number) = pod.job.filter(|number| self.cluster.job(&pod.group, *number).is_some()) {
            self.cluster
                .edit_job(&pod.group, number, |job| job.successes.iter_mut().for_each(|count| *count += 1));
        }
    }
}
