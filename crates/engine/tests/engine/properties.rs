//! Seeded runs of the testbed under the checker.

use std::collections::BTreeMap;
use std::sync::Mutex;

use muster_testbed::play::{EVENTS_PER_SEED, Script};
use muster_testbed::scenario::*;

const DEFAULT_EVENTS: u64 = 240_000;

const FEWEST_JUDGEMENTS: u64 = 5;

/// Each of these must have judged at least [`FEWEST_JUDGEMENTS`] times.
const CHECKS: &[&str] = &[
    "allocations",
    "announced",
    "booked nodes",
    "booked out",
    "bookings honoured",
    "cards",
    "claimants",
    "claims",
    "complete plans",
    "counted",
    "cut binds",
    "cut segments",
    "devices",
    "domains",
    "drained nodes",
    "endings",
    "exclusive segments",
    "extended resources",
    "gangs' claims",
    "gates",
    "grace periods",
    "groups on hold",
    "groups' charges",
    "guarantees",
    "holds",
    "idle clusters",
    "jobs come back",
    "jobs survive",
    "jobs told",
    "ledgers",
    "loops",
    "marked first",
    "needed victims",
    "neighbours",
    "never ready",
    "obstacles",
    "over runtime",
    "over wait",
    "partitions",
    "placements",
    "pods per node",
    "pool quotas",
    "preempted",
    "promised starts",
    "prompt reclaims",
    "queues' charges",
    "queues' time limits",
    "quotas",
    "ready timeouts",
    "reasons",
    "reclaimed",
    "releases",
    "replacements",
    "requeued",
    "reservations",
    "reservations honoured",
    "resizes",
    "restart holds",
    "restarts",
    "resumptions",
    "retries",
    "rights",
    "roles' domains",
    "room kept",
    "room used",
    "segments evicted",
    "segments' domains",
    "shares",
    "slow reclaims",
    "spares",
    "spares kept",
    "spares refilled",
    "spares taken back",
    "spares used",
    "starvation",
    "surplus evicted",
    "suspensions",
    "time limits",
    "undone",
    "unhealthy nodes",
    "user quotas",
    "victims",
    "volumes",
    "waiting gangs",
    "whole gangs",
    "whole segments",
];

fn from_env(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("not a number"))
}

/// Each seed, with how often each check judged and why it failed. The seeds are shared among the cores.
fn play_all(
    seeds: impl Iterator<Item = u64> + Send,
) -> Vec<(u64, BTreeMap<&'static str, u64>, Option<String>)> {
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
    let seeds = from_env("MUSTER_SIM_EVENTS").unwrap_or(DEFAULT_EVENTS).div_ceil(EVENTS_PER_SEED);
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
    if seeds * EVENTS_PER_SEED >= DEFAULT_EVENTS {
        let idle =
            Vec::from_iter(CHECKS.iter().filter(|check| coverage.get(**check) < Some(&FEWEST_JUDGEMENTS)));
        assert!(idle.is_empty(), "these checks judged too little: {idle:?}");
        assert!(coverage.keys().all(|check| CHECKS.contains(check)), "a check is not listed");
    }
}

#[test]
fn the_same_seed_gives_the_same_decisions() {
    let [first, second] = [(); 2].map(|()| Script::of(7).trace());
    assert!(first.iter().any(|line| line.contains("has started")));
    assert_eq!(first, second);
}

#[test]
fn a_clone_of_the_engine_decides_as_the_original_does() {
    let mut original = Scenario::new(&[("n1", 8), ("n2", 8)]);
    original.put_queue("default", Some(TestQueue { preempts: true, ..TestQueue::default() }));
    original.submit(TestSpec { max_runtime: Some(600), ..TestSpec::of(2) }, vec![member("low", 8); 2]);
    original.gang("next", 2, 8);
    original.submit(TestSpec::of(1), vec![TestPod { priority: 1, ..member("high", 8) }]);
    original.wait(2);

    let mut clone = original.clone();
    let play_on = |cluster: &mut Scenario| {
        assert_eq!(cluster.live(["high"]), [0]);
        cluster.reap_and_recreate();
        cluster.wait(60);
        assert_eq!(cluster.live(["high"]), [1]);
        (cluster.engine.view().charges(), cluster.observer.events.clone())
    };
    assert_eq!(play_on(&mut clone), play_on(&mut original));
}
