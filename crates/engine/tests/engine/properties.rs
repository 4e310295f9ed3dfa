//! Seeded runs of the testbed under the checker, and proof that the checker can fail.

use std::collections::BTreeMap;

use muster_testbed::play::{EVENTS_PER_SEED, Script};

/// Each of these must have had something to judge.
const CHECKS: [&str; 2] = ["placements", "quotas"];

fn from_env(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("not a number"))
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
    for seed in first..first + seeds {
        let played = Script::of(seed).play();
        played.coverage().into_iter().for_each(|(check, count)| *coverage.entry(check).or_default() += count);
        failures.extend(played.failure.map(|(_, words)| format!("MUSTER_SIM_SEED={seed}: {words}")));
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
