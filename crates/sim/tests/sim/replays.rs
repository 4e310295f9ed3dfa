use std::collections::BTreeMap;

use crate::*;

fn generated(seed: u64) -> Vec<Job> {
    generate(&Hardware::new(6, 8).unwrap(), &[], seed).unwrap()
}

fn jobs_out(jobs: &[Job], declare_runtimes: bool) -> String {
    let history = replay(jobs.to_vec(), &Setup { declare_runtimes, ..setup(6, jobs) }, drop).unwrap();
    assert!(history.jobs.iter().all(|(_, fate)| fate.cuts.is_empty()));
    let mut out = Vec::new();
    output::jobs_csv(&history, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn every_job_runs_its_time_and_no_node_is_overcommitted() {
    let jobs = generated(1);
    for declare_runtimes in [false, true] {
        let out = jobs_out(&jobs, declare_runtimes);
        assert_eq!(out.lines().count(), jobs.len() + 1);
        let mut changes = BTreeMap::<(&str, i64), i64>::new();
        for (job, row) in jobs.iter().zip(out.lines().skip(1)) {
            let cells: Vec<_> = row.split(',').collect();
            let [start, end] = [1, 2].map(|index| cells[index].parse::<i64>().unwrap() * 1000);
            assert!(cells[0] == job.name && start >= job.submitted && end - start == job.duration, "{row}");
            assert_eq!(cells[3].split(' ').count() as u32, job.gpus.div_ceil(8));
            for node in cells[3].split(' ') {
                *changes.entry((node, start)).or_default() += i64::from(job.gpus.min(8));
                *changes.entry((node, end)).or_default() -= i64::from(job.gpus.min(8));
            }
        }
        // Each node ends empty, so one running sum serves them all.
        let mut used = 0;
        for (place, change) in changes {
            used += change;
            assert!(used <= 8, "{used} GPUs at {place:?}");
        }
    }
}

#[test]
fn the_same_jobs_give_the_same_result_in_any_order() {
    let mut shuffled = generated(2);
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    assert_eq!(jobs_out(&generated(2), false), jobs_out(&shuffled, false));
    assert_ne!(generated(2), generated(3));
}

#[test]
fn generated_jobs_are_mostly_small_and_load_the_cluster() {
    let jobs = generate(&Hardware::new(32, 8).unwrap(), &[], 1).unwrap();
    let work: i64 = jobs.iter().map(|job| job.duration * i64::from(job.gpus)).sum();
    assert!((0.87..0.90).contains(&(work as f64 / (256.0 * 7.0 * 86_400_000.0))));
    let gangs = jobs.iter().filter(|job| job.gpus > 8).count();
    assert!((1..5).contains(&(gangs * 100 / jobs.len())));
}

#[test]
fn a_job_that_can_never_start_is_reported_and_holds_up_nobody() {
    let history = run(2, "huge,q,0,10,24\nsmall,q,5,10,1");
    assert_eq!(starts(&history), [None, Some(5)]);
    let report = Report::of(&history);
    assert_eq!((report.total.started, report.total.never_started), (1, 1));
    assert_eq!((report.total.utilisation_while_waiting, report.total.mean_wait_seconds), (None, Some(0.0)));
    let text = output::text(&report);
    assert!(text.contains("\"huge\": InsufficientCapacity: needs 3 pods of 8 nvidia.com/gpu"), "{text}");
}

#[test]
fn no_job_is_killed_at_its_declared_runtime() {
    let jobs = jobs("a,q,0,0,8\nb,q,0,1.5,8\nc,q,0,10,8\nd,q,20,1,0");
    let history = replay(jobs.clone(), &Setup { declare_runtimes: true, ..setup(1, &jobs) }, drop).unwrap();
    let total = Report::of(&history).total;
    assert_eq!((total.started, total.evictions), (4, 0));
}
