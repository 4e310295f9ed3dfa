//! Plays copies of the engine ahead on a thread of their own, and paces that so that it costs little.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use muster_engine::{Engine, PLAYS, Play, Time};

const SHORTEST_REST: Duration = Duration::from_secs(5);
/// The rest is so many times as long as the plays took, which keeps them a small part of what a busy Muster uses.
const REST_PER_PLAY: u32 = 200;
/// Forecasts that are older than this are of little use, so long plays may take up to a twentieth of a core.
const LONG_REST: Duration = Duration::from_secs(600);
const REST_PER_LONG_PLAY: u32 = 20;
/// The copy is made on the engine's thread, which it may keep from decisions for far less of the time.
const REST_PER_COPY: u32 = 200;

#[derive(Default)]
pub struct Forecaster {
    /// Set while plays are under way.
    started: Option<Instant>,
    rests_until: Time,
}

impl Forecaster {
    pub fn due_at(&self, engine: &Engine) -> Option<Time> {
        engine.forecast_due_at().filter(|_| self.started.is_none()).map(|due| due.max(self.rests_until))
    }

    pub fn start(&mut self, engine: &Engine, now: Time, deliver: impl FnOnce(Vec<Play>) + Send + 'static) {
        let started = Instant::now();
        let copy = engine.clone();
        self.rests_until = now + SHORTEST_REST.max(started.elapsed() * REST_PER_COPY);
        let play = move || {
            // The last play takes the copy itself.
            let copies = std::iter::repeat_n(copy, PLAYS).enumerate();
            let plays = catch_unwind(AssertUnwindSafe(|| {
                copies.map(|(number, copy)| copy.play_ahead(None, number)).collect()
            }));
            deliver(
                plays
                    .inspect_err(|_| tracing::error!("a forecast has failed; this is a bug in Muster"))
                    .unwrap_or_default(),
            )
        };
        match std::thread::Builder::new().name("forecast".into()).spawn(play) {
            Ok(_) => self.started = Some(started),
            Err(error) => tracing::warn!(%error, "cannot start a thread for forecasts"),
        }
    }

    pub fn finish(&mut self, now: Time) {
        let took = self.started.take().map_or(Duration::ZERO, |started| started.elapsed());
        let rest = (took * REST_PER_PLAY).min(LONG_REST).max(took * REST_PER_LONG_PLAY);
        self.rests_until = self.rests_until.max(now + rest);
    }
}
