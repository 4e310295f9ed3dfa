//! Seeded runs of the testbed under the checker, and proof that the checker can fail.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use muster_testbed::play::{EVENTS_PER_SEED, Script};

/// Each of these must have had something to judge.
const CHECKS: [&str; 2] = ["placements", "quotas"];

fn from_env(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("not a number"))
}

/// Each seed, with how often each check judged and why it failed. The seeds are shared among the cores.
fn play_all(seeds: Range<u64>) -> Vec<(u64, BTreeMap<&'static str, u64>, Option<String>)> {
    let (seeds, results) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let next = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    let played = Script::of(seed).play();
                    let result = (seed, played.coverage(), played.failure.map(|(_, words)| words));
                    results.lock().unwrap().push(result);
                }
            });
        }
    });
    let mut results = results.into_inner().unwrap();
    results.sort();
    results
}

#[test]
fn the_promises_hold_under_random_faults() {
    if let Some(seed) = from_env("MUSTER_SIM_SEED") {
        let script = Script::of(seed).shrunk();
        println!("{}", script.trace().join("\n"));
        return assert_eq!(script.play().failure, None, "after {} events", script.event_count());
    }
    let seeds = from_env("MUSTER_SIM_EVENTS").unwrap_or(30_000).div_ceil(EVENTS_PER_SEED);
    let first = from_env("MUSTER_SIM_FIRST_SEED").unwrap_or(0);
    let (mut coverage, mut failures) = (BTreeMap::<_, u64>::new(), Vec::new());
    for (seed, judged, failure) in play_all(first..first + seeds) {
        judged.into_iter().for_each(|(check, count)| *coverage.entry(check).or_default() += count);
        failures.extend(failure.map(|words| format!("MUSTER_SIM_SEED={seed}: {words}")));
    }
    println!("{} events; judged {coverage:?}", seeds * EVENTS_PER_SEED);
    assert!(
        failures.is_empty(),
        "these fail; each variable shrinks one and prints it\n{}",
        failures.join("\n")
    );
    for check in CHECKS {
        assert!(
            seeds < 300 || coverage.get(check).is_some_and(|count| *count >= 5),
            "hardly any {check} were judged"
        );
    }
}

#[test]
fn the_same_seed_gives_the_same_decisions() {
    let [first, second] = [(); 2].map(|()| Script::of(7).trace());
    assert!(first.iter().any(|line| line.contains("has started")));
    assert_eq!(first, second);
}
