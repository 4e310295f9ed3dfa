//! Plays the API server, the kubelets and the jobs' controllers, none of which takes any time.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use muster_engine::{Fact, Name, Outcome, Pod, PodPhase, Step, Time, Uid, Verb};
use muster_translate::Translator;
use rustc_hash::FxHashMap;

use crate::{Fate, Job, Millis, Setup, Span, objects};

/// So that a trace of absurd jobs cannot exhaust memory.
const MAX_PODS: usize = 2_000_000;

/// Jobs are known by their index in the order of arrival.
pub struct Cluster<'a> {
    setup: &'a Setup,
    jobs: &'a [Job],
    translator: Translator,
    /// The jobs that wait or run.
    active: FxHashMap<usize, Active>,
    /// The job of each pod, and its place among that job's pods.
    places: FxHashMap<Uid, (usize, usize)>,
    pods_made: u128,
    endings: BTreeSet<(Millis, usize)>,
    to_replace: Vec<(usize, usize)>,
    /// What the engine has yet to be told.
    pub facts: Vec<Fact>,
    pub fates: Vec<Fate>,
    pub completed: usize,
}

struct Active {
    model: Pod,
    pods: Vec<Pod>,
    bound: usize,
    started: Option<Millis>,
}

impl<'a> Cluster<'a> {
    pub fn new(setup: &'a Setup, jobs: &'a [Job]) -> Self {
        let mut translator = objects::translator();
        let mut facts = vec![objects::namespace(&mut translator)];
        facts.extend(setup.queues.specs().into_iter().map(|(name, spec)| Fact::Queue(name, Some(spec))));
        facts.extend(objects::nodes(setup.hardware, &mut translator));
        Self {
            setup,
            jobs,
            translator,
            active: FxHashMap::default(),
            places: FxHashMap::default(),
            pods_made: 0,
            endings: BTreeSet::new(),
            to_replace: Vec::new(),
            facts,
            fates: vec![Fate::default(); jobs.len()],
            completed: 0,
        }
    }

    pub fn submit(&mut self, index: usize) -> Result<()> {
        let (job, Setup { hardware, declare_runtimes, .. }) = (&self.jobs[index], self.setup);
        let size = hardware.pods(job) as usize;
        ensure!(
            self.places.len() + size <= MAX_PODS,
            "job {:?} brings the pods that wait or run to more than {MAX_PODS}, which is the limit",
            job.name
        );
        let model = objects::pod(index, job, *hardware, *declare_runtimes, &mut self.translator);
        let pods = (0..size).map(|place| self.create_pod(&model, (index, place), job.submitted)).collect();
        self.active.insert(index, Active { model, pods, bound: 0, started: None });
        Ok(())
    }

    pub fn next_ending(&self) -> Option<Millis> {
        self.endings.first().map(|(time, _)| *time)
    }

    /// The pods of every job that is due succeed, and are deleted.
    pub fn complete_jobs(&mut self, now: Millis) {
        while self.next_ending().is_some_and(|end| end <= now)
            && let Some((end, index)) = self.endings.pop_first()
            && let Some(Active { pods, started, .. }) = self.active.remove(&index)
        {
            self.completed += 1;
            self.fates[index].completed = started.map(|start| Span { start, end });
            self.fates[index].nodes = pods.iter().filter_map(|pod| pod.node.clone()).collect();
            for pod in pods {
                let uid = pod.uid;
                self.places.remove(&uid);
                self.facts.extend([shown(Pod { phase: PodPhase::Succeeded, ..pod }), Fact::Pod(uid, None)]);
            }
        }
    }

    pub fn execute(&mut self, step: Step, now: Millis) -> Outcome {
        let uid = step.pod.uid;
        let Some(&(index, place)) = self.places.get(&uid) else { return Outcome::Gone };
        let Some(job) = self.active.get_mut(&index) else { return Outcome::Gone };
        let (size, duration) = (job.pods.len(), self.jobs[index].duration);
        let pod = &mut job.pods[place];
        match step.verb {
            Verb::Read => return Outcome::Found { node: pod.node.clone(), terminating: false },
            Verb::Bind { dry_run: false, node, stamp, next_member, .. } => {
                (pod.node, pod.stamp, pod.next_member) = (Some(node), Some(stamp), Some(next_member));
                pod.phase = PodPhase::Ready;
                self.facts.push(shown(pod.clone()));
                job.bound += 1;
                if job.bound == size {
                    job.started = Some(now);
                    self.endings.insert((now + duration, index));
                }
            }
            Verb::Doom(cause) => {
                pod.doomed = Some(cause);
                self.facts.push(shown(pod.clone()));
            }
            Verb::Delete(_) => {
                job.bound -= usize::from(pod.node.is_some());
                self.places.remove(&uid);
                self.facts.push(Fact::Pod(uid, None));
                self.to_replace.push((index, place));
                if let Some(start) = job.started.take() {
                    self.endings.remove(&(start + duration, index));
                    self.fates[index].evicted.push(Span { start, end: now });
                }
            }
            _ => {}
        }
        Outcome::Done
    }

    pub fn replace_deleted_pods(&mut self, now: Millis) {
        for (index, place) in std::mem::take(&mut self.to_replace) {
            if let Some(mut job) = self.active.remove(&index) {
                job.pods[place] = self.create_pod(&job.model, (index, place), now);
                self.active.insert(index, job);
            }
        }
    }

    pub fn waiting_pod(&self, index: usize) -> Option<Uid> {
        self.active.get(&index)?.pods.iter().find(|pod| pod.node.is_none()).map(|pod| pod.uid)
    }

    fn create_pod(&mut self, model: &Pod, place: (usize, usize), now: Millis) -> Pod {
        self.pods_made += 1;
        let (uid, name) = (Uid(self.pods_made), Name::from(format!("pod-{}", self.pods_made)));
        let pod = Pod { uid, name, created: engine_time(now), ..model.clone() };
        self.places.insert(uid, place);
        self.facts.push(shown(pod.clone()));
        pod
    }
}

/// The engine's clock is this far ahead of the trace's, so that the cluster is there before any job.
pub const HEAD_START: Millis = 1000;

pub fn engine_time(time: Millis) -> Time {
    Time(time + HEAD_START)
}

fn shown(pod: Pod) -> Fact {
    Fact::Pod(pod.uid, Some(Box::new(pod)))
}

#[cfg(test)]
mod tests {
    use muster_engine::{Cause, Engine};

    use super::*;
    use crate::{Hardware, Queues};

    fn steps(engine: &mut Engine, cluster: &mut Cluster, now: Millis) -> Vec<Step> {
        cluster.facts.drain(..).for_each(|fact| engine.apply(fact));
        engine.decide(engine_time(now));
        let steps: Vec<_> = std::iter::from_fn(|| engine.next_step(engine_time(now))).collect();
        for step in &steps {
            engine.report(step.ticket, cluster.execute(step.clone(), now), engine_time(now));
        }
        steps
    }

    #[test]
    fn an_evicted_gang_is_made_again_and_starts_over() {
        let jobs = [Job { name: "a".into(), queue: "q".into(), submitted: 0, duration: 100, gpus: 16 }];
        let hardware = Hardware::new(2, 8).unwrap();
        let setup = Setup { hardware, queues: Queues::unlimited(&jobs), declare_runtimes: false };
        let (mut engine, mut cluster) = (Engine::default(), Cluster::new(&setup, &jobs));
        cluster.submit(0).unwrap();
        for bind in steps(&mut engine, &mut cluster, 0) {
            for verb in [Verb::Doom(Cause::Requeued), Verb::Delete(Cause::Requeued)] {
                assert_eq!(cluster.execute(Step { verb, ..bind.clone() }, 30), Outcome::Done);
            }
        }
        assert_eq!(cluster.next_ending(), None);

        cluster.replace_deleted_pods(30);
        assert_eq!(steps(&mut engine, &mut cluster, 30).len(), 2);
        cluster.complete_jobs(130);
        assert_eq!(cluster.fates[0].evicted, [Span { start: 0, end: 30 }]);
        assert_eq!(cluster.fates[0].completed, Some(Span { start: 30, end: 130 }));
    }
}
