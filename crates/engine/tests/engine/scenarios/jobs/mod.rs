//! Jobs that Muster can read, through their restarts, resizes, evictions and ends.

mod ending;
mod evicting;
mod resizing;
mod restarting;

use muster_engine::*;
use muster_testbed::scenario::*;

/// It makes again any pod that it loses, at no cost.
const STURDY: TestJob = TestJob {
    fragility: Fragility { losable_pods: None, whole: Cost::Nothing },
    is_batch: false,
    has_suspend: false,
    is_read_only: false,
};

/// A batch Job with a `backoffLimit` of 1, and no `podFailurePolicy`.
const BATCH: TestJob = TestJob {
    fragility: Fragility { losable_pods: Some(1), whole: Cost::Retry },
    is_batch: true,
    has_suspend: true,
    is_read_only: false,
};

/// Starts the job, with as many pods of one GPU as its minimum.
fn start(cluster: &mut Scenario, name: &str, job: TestJob, spec: TestSpec) -> Vec<Uid> {
    cluster.put_job(name, 1, Some(job));
    let pods = vec![member(name, 1); spec.min as usize];
    cluster.submit(spec, pods)
}

fn make_pods(cluster: &mut Scenario, count: usize, pod: TestPod) -> Vec<Uid> {
    (0..count).map(|_| cluster.add(pod.clone())).collect()
}

fn set_state(cluster: &mut Scenario, name: &str, state: JobState) {
    cluster.edit_job(name, 1, |job| job.state = state);
    cluster.settle();
}

fn state_of(cluster: &Scenario, name: &str) -> (JobState, Option<JobMark>) {
    cluster.job(name, 1).map(|job| (job.state, job.mark)).expect("the job is gone")
}

/// The Events that Muster has left on jobs.
fn news(cluster: &Scenario) -> Vec<JobNews> {
    let of_job =
        |notice: &Notice| if let Notice::Job { news, .. } = notice { Some(news.clone()) } else { None };
    cluster.observer.events.iter().filter_map(of_job).collect()
}
