//! Arithmetic on histories small enough to work out by hand.

use crate::*;

#[test]
fn utilisation_counts_only_while_a_job_waits_and_up_to_the_last_submission() {
    // Of 16 GPUs, a holds 4 until 100. The gang b waits from 20 and runs until 200. c waits from 150.
    let report = Report::of(&run(2, "a,x,0,100,4\nb,y,20,100,12\nc,x,150,200,8\nd,x,170,200,8"));
    let expected = Figures {
        faults: None,
        jobs: 4,
        gangs: 1,
        started: 4,
        never_started: 0,
        utilisation_while_waiting: Some((4.0 * 80.0 + 16.0 * 20.0) / (16.0 * 100.0)),
        utilisation_overall: Some((400.0 + 3.0 * 1600.0) / (16.0 * 400.0)),
        mean_wait_seconds: Some((80.0 + 50.0 + 30.0) / 4.0),
        median_wait_seconds: Some(30.0),
        p99_wait_seconds: Some(80.0),
        longest_wait_seconds: Some(80.0),
        longest_gang_wait_seconds: Some(80.0),
        evictions: 0,
        lost_gpu_hours: 0.0,
        gpu_hours: (400.0 + 3.0 * 1600.0) / 3600.0,
        timed_out: 0,
    };
    assert_eq!(report.total, expected);

    let x = &report.queues[0].figures;
    assert_eq!((x.jobs, x.utilisation_while_waiting), (3, Some(0.2)));
    assert_eq!((x.longest_wait_seconds, x.longest_gang_wait_seconds), (Some(50.0), None));
}

#[test]
fn an_eviction_loses_work_and_the_wait_after_it_counts() {
    let hours = |start: i64, end: i64| Span { start: start * 3_600_000, end: end * 3_600_000 };
    let fate = Fate {
        cuts: vec![Cut { run: hours(1, 3), is_fault: false, saved: 0 }],
        completed: Some(hours(6, 10)),
        ..Fate::default()
    };
    let job = jobs("a,q,0,14400,8").remove(0);
    let total = Report::of(&History {
        restart_time: None,
        hardware: Hardware::new(1, 8).unwrap(),
        jobs: vec![(job, fate)],
        warnings: Vec::new(),
        work: 0,
        has_forecasts: false,
    })
    .total;
    assert_eq!((total.evictions, total.lost_gpu_hours), (1, 16.0));
    assert_eq!((total.mean_wait_seconds, total.utilisation_overall), (Some(4.0 * 3600.0), Some(0.6)));
}

#[test]
fn percentiles_go_by_nearest_rank() {
    let rows: String = (0..200).map(|number| format!("j{number},q,0,1,8\n")).collect();
    let total = Report::of(&run(1, &rows)).total;
    let waits = [total.median_wait_seconds, total.p99_wait_seconds, total.longest_wait_seconds];
    assert_eq!(waits, [99.0, 197.0, 199.0].map(Some));
}
