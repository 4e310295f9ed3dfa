//! Nodes that break under the jobs.

use super::*;

const MINUTE: Millis = 60_000;

fn outages(nodes: u32, text: &str) -> Result<Vec<Outage>> {
    trace::outages(&TextFile::decode("faults.csv", text.as_bytes()), &Hardware::new(nodes, 8)?)
}

/// A restart takes ten minutes, and jobs save each hour.
fn figures(nodes: u32, rows: &str, down: &str, edit: fn(&mut Faults)) -> (FaultFigures, History) {
    let outages = outages(nodes, &format!("node,down_s,up_s\n{down}")).unwrap();
    let mut faults = Faults {
        outages,
        restart_time: 10 * MINUTE,
        checkpoint_interval: Some(60 * MINUTE),
        ..Faults::default()
    };
    edit(&mut faults);
    let jobs = jobs(rows);
    let history = replay(jobs.clone(), &Setup { faults, ..setup(nodes, &jobs) }, drop).unwrap();
    (Report::of(&history).total.faults.unwrap(), history)
}

#[test]
fn a_gang_loses_its_work_since_the_checkpoint_waits_for_a_node_and_restarts() {
    // It runs for 90 minutes, keeps one node for 30, and then restarts for 10 and works for 60.
    let (it, history) = figures(2, "a,q,0,7200,16\n", "0,5400,6000\n0,5500,7200\n", |_| {});
    assert_eq!(history.jobs[0].1.completed, Some(Span { start: 120 * MINUTE, end: 190 * MINUTE }));
    assert_eq!((it.interruptions, it.useful_share), (1, Some(240.0 / 350.0)));
    assert_eq!(Report::of(&history).total.evictions, 0);
}

#[test]
fn probation_keeps_a_gang_off_a_node_that_fails_again() {
    let interruptions = |edit| figures(3, "a,q,100,7200,16\n", "0,0,10\n0,1000,2000\n", edit).0.interruptions;
    assert_eq!([interruptions(|_| {}), interruptions(|it| it.probation = std::time::Duration::ZERO)], [0, 1]);
}

#[test]
fn a_spare_makes_a_large_gang_whole_again_on_a_full_cluster() {
    let stall = |edit| {
        figures(17, "a,q,0,7200,128\nb,q,1,9000,8\n", "0,1000,5000\n", edit)
            .0
            .mean_large_gang_stall_seconds
            .unwrap()
    };
    assert_eq!(stall(|_| {}), 4000.0);
    assert!(stall(|it| it.spares = 1) <= 2.0);
}

#[test]
fn a_bad_file_names_its_line_and_column_and_a_spreadsheets_is_read() {
    for (text, words) in [
        ("", "faults.csv: the file is empty"),
        ("node,down_s\n1,2\n", "line 1: there is no column up_s"),
        ("node,down_s,up_s\n", "no faults below the header"),
        ("node,down_s,up_s\n4,1,2\n", "line 2, column node: there is no node 4"),
        ("node,down_s,up_s\n1,5,2\n", "line 2, column up_s: \"2\" is before down_s"),
        ("node,down_s,up_s\n1,soon,2\n", "line 2, column down_s"),
    ] {
        assert_fails(outages(4, text), words);
    }
    let saved = outages(4, "\u{feff}Outages\r\nUp (s);Node;Down (s);Note\r\n2,5;3;1;fan\r\n").unwrap();
    assert_eq!(saved, [Outage { node: 3, span: Span { start: 1000, end: 2500 } }]);
}

#[test]
fn half_the_work_of_generated_training_jobs_is_in_large_gangs() {
    let jobs = generate_training(&Hardware::new(400, 8).unwrap(), &[], 1, 100 * 24 * 60 * MINUTE).unwrap();
    let work = |least| {
        jobs.iter().filter(|job| job.gpus >= least).map(|job| job.duration * i64::from(job.gpus)).sum::<i64>()
    };
    assert!((49..=51).contains(&(100 * work(8 * LARGE_GANG) / work(0))));
}
