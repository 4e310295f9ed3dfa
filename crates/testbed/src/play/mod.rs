//! Seeded runs in which tenants, admins, Kubernetes' controllers and the network all act at random.
//!
//! A seed gives a cluster and a list of events. Each event draws from a seed of its own, so any of them can be left
//! out without changing what the others draw. That is how a failing run shrinks.

mod admin;
mod consistency;
mod faults;
mod game;
mod hostility;
mod kubernetes;
mod layouts;
mod network;
mod operators;
mod tenants;
mod users;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use muster_engine::Fact;

use self::game::Game;
use crate::checker::Violation;
use crate::scenario::Scenario;

pub const EVENTS_PER_SEED: u64 = 1000;
/// Shrinking stops once it has played so many events.
const SHRINKING_EFFORT: usize = 20_000;

#[derive(Clone)]
pub struct Script {
    pub seed: u64,
    events: Vec<u64>,
    /// See [`crate::Testbed::distort`].
    pub distort: fn(&mut Fact),
}

pub struct Played {
    pub cluster: Scenario,
    /// The check that failed, and why. A panic in the engine has the check "panic".
    pub failure: Option<(&'static str, String)>,
    /// How many events were played before that.
    events: usize,
}

impl Played {
    pub fn coverage(&self) -> BTreeMap<&'static str, u64> {
        self.cluster.observer.verdicts.coverage()
    }
}

impl Script {
    pub fn of(seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        Self { seed, events: (0..EVENTS_PER_SEED).map(|_| rng.u64(..)).collect(), distort: |_| {} }
    }

    pub fn event_count(&self) -> usize {
        self.events.len()
    }

    pub fn play(&self) -> Played {
        self.play_on(Game::new(self.seed, self.distort, false))
    }

    /// Everything that happens, one line each.
    pub fn trace(&self) -> Vec<String> {
        self.play_on(Game::new(self.seed, self.distort, true))
            .cluster
            .observer
            .trace
            .take()
            .unwrap_or_default()
    }

    fn play_on(&self, mut game: Game) -> Played {
        let mut events = 0;
        let result = catch_unwind(AssertUnwindSafe(|| {
            game.set_up();
            for event in &self.events {
                events += 1;
                game.play(*event);
            }
            game.end();
        }));
        let failure = result.err().map(|payload| match payload.downcast::<Violation>() {
            Ok(violation) => (violation.check, violation.to_string()),
            Err(other) => {
                let literal = other.downcast_ref::<&str>().map(|words| words.to_string());
                ("panic", literal.or(other.downcast_ref::<String>().cloned()).unwrap_or_default())
            }
        });
        Played { cluster: game.cluster, failure, events }
    }

    /// A script that fails the same check, with as many events left out as could be.
    pub fn shrunk(mut self) -> Self {
        let Played { failure: Some((check, _)), events, .. } = self.play() else { return self };
        self.events.truncate(events);
        let (mut stride, mut effort) = (self.events.len(), 0);
        while stride > 0 {
            let (mut start, before) = (0, self.events.len());
            while start < self.events.len() && effort < SHRINKING_EFFORT {
                let mut shorter = self.clone();
                shorter.events.drain(start..(start + stride).min(self.events.len()));
                effort += shorter.events.len();
                match shorter.play() {
                    Played { failure: Some((other, _)), events, .. } if other == check => {
                        shorter.events.truncate(events);
                        self = shorter;
                    }
                    _ => start += stride,
                }
            }
            if stride > 1 || self.events.len() == before {
                stride /= 2;
            }
        }
        self
    }
}
