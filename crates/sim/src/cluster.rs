//! Plays the jobs and their controllers on the testbed. None of it takes any time.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use muster_engine::{Cause, Fact, GroupId, Name, Pod, PodPhase, Step, Time, Uid, Verb};
use muster_testbed::{Observer, Testbed};
use muster_translate::Translator;
use rustc_hash::FxHashMap;

use crate::faults::Change;
use crate::job::seconds;
use crate::{Cut, Fate, Job, Millis, Setup, Span, objects};

/// So that a trace of absurd jobs cannot exhaust memory.
const MAX_PODS: usize = 2_000_000;
/// The engine's clock is this far ahead of the trace's, so that the cluster is there before any job.
pub const HEAD_START: Millis = 1000;

/// Jobs are known by their index in the order of arrival.
pub struct Cluster<'a> {
    pub testbed: Testbed<Writes>,
    setup: &'a Setup,
    jobs: &'a [Job],
    translator: Translator,
    /// The jobs that wait or run.
    active: FxHashMap<usize, Active>,
    /// The job of each pod, and its place among that job's pods.
    places: FxHashMap<Uid, (usize, usize)>,
    pods_made: u128,
    endings: BTreeSet<(Millis, usize)>,
    pub fates: Vec<Fate>,
    pub completed: usize,
    /// In the order in which faults number them.
    nodes: Vec<Name>,
}

struct Active {
    model: Pod,
    pods: Vec<Uid>,
    /// The node of each pod that has one.
    bound: BTreeMap<Uid, Name>,
    /// When its present run began, and when that will end.
    run: Option<Span>,
    /// When a pod last got or lost a node.
    changed_at: Millis,
}

/// What Muster has done to pods, in order, that the jobs have not yet reacted to.
#[derive(Default)]
pub struct Writes(Vec<(Uid, Write)>);

enum Write {
    Bound(Name),
    Lost { is_fault: bool },
    TimedOut,
}

impl Observer for Writes {
    fn changed(&mut self, _: &Fact, by: Option<&Step>, _: Time) {
        match by {
            Some(Step { verb: Verb::Bind { pod, node, .. }, .. }) => {
                self.0.push((pod.uid, Write::Bound(node.clone())))
            }
            Some(Step { verb: Verb::Delete(pod, Cause::RuntimeLimit, _), .. }) => {
                self.0.push((pod.uid, Write::TimedOut))
            }
            Some(Step { verb: Verb::Delete(pod, ..), .. }) => {
                self.0.push((pod.uid, Write::Lost { is_fault: false }))
            }
            _ => {}
        }
    }
}

impl<'a> Cluster<'a> {
    pub fn new(setup: &'a Setup, jobs: &'a [Job]) -> Self {
        let (mut testbed, mut translator) = (Testbed::new(Time(0), Writes::default()), objects::translator());
        testbed.put(objects::namespace(&mut translator));
        setup.queues.specs().into_iter().for_each(|(name, spec)| testbed.put(Fact::Queue(name, Some(spec))));
        testbed.set_half_life(setup.half_life);
        testbed.set_probation(setup.faults.probation);
        objects::nodes(setup, &mut translator).into_iter().for_each(|node| testbed.put(node));
        let nodes = testbed.server.objects.nodes.keys().cloned().collect();
        Self {
            testbed,
            setup,
            jobs,
            translator,
            active: FxHashMap::default(),
            places: FxHashMap::default(),
            pods_made: 0,
            endings: BTreeSet::new(),
            fates: vec![Fate::default(); jobs.len()],
            completed: 0,
            nodes,
        }
    }

    pub fn submit(&mut self, index: usize) -> Result<()> {
        let job = &self.jobs[index];
        let size = self.setup.hardware.pods(job) as usize;
        ensure!(
            self.places.len() + size <= MAX_PODS,
            "job {:?} brings the pods that wait or run to more than {MAX_PODS}, which is the limit",
            job.name
        );
        let model = objects::pod(index, job, self.setup, &mut self.translator);
        let pods = (0..size).map(|place| self.create_pod(&model, (index, place), job.submitted)).collect();
        self.active.insert(index, Active { model, pods, bound: BTreeMap::new(), run: None, changed_at: 0 });
        Ok(())
    }

    pub fn next_ending(&self) -> Option<Millis> {
        self.endings.first().map(|(time, _)| *time)
    }

    /// The pods of every job that is due succeed, and are deleted.
    pub fn complete_jobs(&mut self, now: Millis) {
        while self.next_ending().is_some_and(|end| end <= now)
            && let Some((end, index)) = self.endings.pop_first()
            && let Some(job) = self.active.remove(&index)
        {
            self.end(index, &job, end);
            for uid in job.pods {
                let mut pod = self.testbed.server.objects.pods[&uid].clone();
                pod.phase = PodPhase::Succeeded;
                self.testbed.put(Fact::Pod(uid, Some(pod)));
                self.testbed.put(Fact::Pod(uid, None));
            }
        }
    }

    fn end(&mut self, index: usize, job: &Active, end: Millis) {
        self.completed += 1;
        // A time limit may end a job that waits for a replacement.
        let start = job.run.map(|run| run.start).or(self.fates[index].cuts.last().map(|_| end));
        self.fates[index].completed = start.map(|start| Span { start, end });
        self.fates[index].nodes = job.pods.iter().filter_map(|uid| job.bound.get(uid)).cloned().collect();
        job.pods.iter().for_each(|uid| _ = self.places.remove(uid));
    }

    /// Lets Muster and the jobs answer each other until neither has more to say at this moment.
    pub fn settle(&mut self, now: Millis) -> Result<()> {
        self.testbed.now = Time(now + HEAD_START);
        loop {
            self.testbed.settle().with_context(|| format!("at second {}", seconds(now)))?;
            for (uid, write) in std::mem::take(&mut self.testbed.observer.0) {
                self.react(uid, write, now);
            }
            if !self.testbed.is_busy() {
                return Ok(());
            }
        }
    }

    /// A node that goes down shows a health signal, is cordoned, and loses its pods.
    pub fn change_node(&mut self, Change { at, node, is_down }: Change) {
        let name = self.nodes[node as usize].clone();
        let mut node = self.testbed.server.objects.nodes[&name].clone();
        (node.cordoned, node.symptoms.signals) =
            (is_down, Vec::from_iter(is_down.then(|| "Fault=True".into())));
        self.testbed.put(Fact::Node(name.clone(), Some(node)));
        let pods = self.testbed.server.objects.pods.values().filter(|pod| pod.node.as_ref() == Some(&name));
        for uid in Vec::from_iter(pods.map(|pod| pod.uid)) {
            self.testbed.put(Fact::Pod(uid, None));
            self.react(uid, Write::Lost { is_fault: true }, at);
        }
    }

    /// A job starts with its last Binding. With its first lost pod it loses the work that it has not saved, and it makes
    /// the pod again. A time limit ends it for good.
    fn react(&mut self, uid: Uid, write: Write, now: Millis) {
        let Some(&(index, place)) = self.places.get(&uid) else { return };
        let Some(mut job) = self.active.remove(&index) else { return };
        let (faults, fate) = (&self.setup.faults, &mut self.fates[index]);
        let restart_time = if fate.cuts.is_empty() { 0 } else { faults.restart_time };
        if job.run.is_none() {
            fate.stalled_pod_time += job.bound.len() as Millis * (now - job.changed_at);
        }
        job.changed_at = now;
        match write {
            Write::Bound(node) => {
                job.bound.insert(uid, node);
                if job.bound.len() == job.pods.len() {
                    let left =
                        self.jobs[index].duration - fate.cuts.iter().map(|cut| cut.saved).sum::<Millis>();
                    let run = job.run.insert(Span { start: now, end: now + restart_time + left });
                    self.endings.insert((run.end, index));
                }
            }
            Write::TimedOut => {
                job.run.iter().for_each(|run| _ = self.endings.remove(&(run.end, index)));
                fate.is_timed_out = true;
                return self.end(index, &job, now);
            }
            Write::Lost { is_fault } => {
                if let Some(Span { start, end }) = job.run.take() {
                    self.endings.remove(&(end, index));
                    fate.cuts.push(Cut {
                        run: Span { start, end: now },
                        is_fault,
                        saved: faults.saved(now - start - restart_time),
                    });
                }
                job.bound.remove(&uid);
                self.places.remove(&uid);
                job.pods[place] = self.create_pod(&job.model, (index, place), now);
            }
        }
        self.active.insert(index, job);
    }

    /// `None` unless the job waits.
    pub fn waiting_group(&self, index: usize) -> Option<GroupId> {
        self.active.get(&index).filter(|job| job.run.is_none())?.model.group()
    }

    pub fn waiting_pod(&self, index: usize) -> Option<Uid> {
        let job = self.active.get(&index)?;
        job.pods.iter().copied().find(|uid| !job.bound.contains_key(uid))
    }

    fn create_pod(&mut self, model: &Pod, place: (usize, usize), now: Millis) -> Uid {
        self.pods_made += 1;
        let (uid, name) = (Uid(self.pods_made), Name::from(format!("pod-{}", self.pods_made)));
        let pod =
            Pod { uid, name, index: Some(place.1 as u32), created: Time(now + HEAD_START), ..model.clone() };
        self.places.insert(uid, place);
        self.testbed.put(Fact::Pod(uid, Some(Box::new(pod))));
        uid
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Hardware, Queues};

    #[test]
    fn an_evicted_gang_is_made_again_and_starts_over() {
        let jobs = [Job {
            name: "a".into(),
            queue: "q".into(),
            submitted: 0,
            duration: 100,
            gpus: 16,
            ..Job::default()
        }];
        let hardware = Hardware::new(2, 8).unwrap();
        let setup = Setup::new(hardware, Queues::unlimited(&jobs));
        let mut cluster = Cluster::new(&setup, &jobs);
        cluster.submit(0).unwrap();
        cluster.settle(0).unwrap();
        for uid in cluster.active[&0].pods.clone() {
            cluster.testbed.put(Fact::Pod(uid, None));
            cluster.react(uid, Write::Lost { is_fault: false }, 30);
        }
        assert_eq!(cluster.next_ending(), None);

        cluster.settle(30).unwrap();
        cluster.complete_jobs(130);
        assert_eq!(
            cluster.fates[0].cuts,
            [Cut { run: Span { start: 0, end: 30 }, is_fault: false, saved: 0 }]
        );
        assert_eq!(cluster.fates[0].completed, Some(Span { start: 30, end: 130 }));
    }
}
