//! The thread that owns the engine. It takes in messages, lets the engine decide, and starts writes.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use muster_cluster::{ApiError, Update};
use muster_engine::{Engine, Name, Outcome, Play, Ticket, Time, Verb};
use muster_translate::{Observed, to_time};

use crate::backlog::Backlog;
use crate::call::{Answer, Call, Caller};
use crate::election::Mandate;
use crate::forecaster::Forecaster;
use crate::lag::Lag;
use crate::metrics::QueueSeries;
use crate::reconcile::{Event, Reconcilers, Subject, Write};
use crate::usage_series::UsageSeries;
use crate::{log, steps};

const MAX_STEPS_IN_FLIGHT: usize = 64;
/// While that window is full, answers and facts gather for an eighth of a step's round trip, and at most so long.
/// Waking for each one costs more CPU, and the server has the rest of the window to work on meanwhile.
const LONGEST_GATHERING: Duration = Duration::from_millis(10);
const MAX_WRITES_IN_FLIGHT: usize = 16;
/// While binds fill their window, other writes go only once they are this late, and few at a time.
const DEFERRED_FOR: Duration = Duration::from_secs(10);
const MAX_DEFERRED_IN_FLIGHT: usize = 4;
/// So that a flood of facts cannot put off decisions and writes.
const MAX_MESSAGES_PER_DECISION: usize = 10_000;
const METRICS_DELAY: Duration = Duration::from_millis(100);

pub enum Message {
    Update(Update),
    /// With how long the answer took.
    Stepped(Ticket, Outcome, Duration),
    Written(Subject, Option<Event>, Answer),
    Played(Vec<Play>),
    /// Finish the binds that have begun, write the status, and return.
    Drain,
    /// Return at once.
    Abort,
}

/// Sends requests on the I/O runtime for as long as the mandate lasts.
#[derive(Clone)]
pub struct Outbox {
    pub caller: Caller,
    pub mandate: Mandate,
    pub runtime: tokio::runtime::Handle,
    pub replies: Sender<Message>,
}

impl Outbox {
    fn send(&self, call: Call, reply: impl FnOnce(Answer, &Caller) -> Message + Send + 'static) {
        let Self { caller, mandate, replies, .. } = self.clone();
        self.runtime.spawn(async move {
            let answer = match mandate.is_valid() {
                true => caller.send(call).await,
                false => Err(ApiError::Transport("this replica no longer leads".into())),
            };
            let _ = replies.send(reply(answer, &caller));
        });
    }
}

pub struct Driver {
    engine: Engine,
    reconcilers: Reconcilers,
    outbox: Outbox,
    annotator: steps::Annotator,
    series: QueueSeries,
    series_due: Backlog<Name>,
    usage_series: UsageSeries,
    forecaster: Forecaster,
    steps_in_flight: usize,
    /// Of the last step.
    round_trip: Duration,
    writes_in_flight: usize,
    draining: bool,
}

impl Driver {
    pub fn new(
        engine: Engine,
        outbox: Outbox,
        reconcilers: Reconcilers,
        annotator: steps::Annotator,
    ) -> Self {
        Self {
            engine,
            reconcilers,
            outbox,
            annotator,
            series: QueueSeries::default(),
            series_due: Backlog::default(),
            usage_series: UsageSeries::default(),
            forecaster: Forecaster::default(),
            steps_in_flight: 0,
            round_trip: Duration::ZERO,
            writes_in_flight: 0,
            draining: false,
        }
    }

    /// Call it once the whole cluster has been observed.
    pub fn run(&mut self, inbox: &Receiver<Message>, lag: &mut Lag) {
        // Time passes as the monotonic clock says, so setting the wall clock cannot expire anything.
        let (epoch, started) = (to_time(jiff::Timestamp::now()), Instant::now());
        let clock = || epoch + started.elapsed();

        self.outbox.caller.health.set_taking_over(false);
        tracing::info!("loaded the cluster; scheduling");
        let mut first = None;
        loop {
            let now = clock();
            for message in first.into_iter().chain(inbox.try_iter()).take(MAX_MESSAGES_PER_DECISION) {
                if matches!(message, Message::Abort) {
                    return;
                }
                self.take(message, lag, now);
            }
            self.engine.set_paused(self.draining || lag.is_behind());
            self.decide(clock());
            self.start_steps(clock());
            self.start_writes(clock());
            self.start_plays(clock());
            if self.draining && !self.engine.has_steps() && self.writes_in_flight == 0 {
                return;
            }
            if self.is_saturated() {
                std::thread::sleep((self.round_trip / 8).min(LONGEST_GATHERING));
            }
            let pause = self.deadline().map_or(Duration::from_secs(3600), |deadline| deadline.since(clock()));
            first = match inbox.recv_timeout(pause) {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
        }
    }

    pub fn observe(&mut self, observed: Observed, now: Time) {
        match observed {
            Observed::Fact(fact) => self.engine.apply(fact),
            Observed::Stored(stored) => self.reconcilers.observe(stored, now),
        }
    }

    fn take(&mut self, message: Message, lag: &mut Lag, now: Time) {
        match message {
            Message::Update(Update::Observed(observed)) => {
                observed.into_iter().for_each(|it| self.observe(it, now))
            }
            Message::Update(Update::Listed | Update::Loaded) => {}
            Message::Update(Update::Behind { resource, verb, error }) => {
                lag.fall_behind(resource, verb, &error)
            }
            Message::Update(Update::CaughtUp { resource }) => lag.catch_up(resource),
            Message::Stepped(ticket, outcome, round_trip) => {
                self.round_trip = round_trip;
                self.steps_in_flight -= 1;
                self.engine.report(ticket, outcome, now);
            }
            Message::Written(subject, event, answer) => {
                self.writes_in_flight -= 1;
                self.reconcilers.finish(subject, event, &answer, now);
            }
            Message::Played(plays) => {
                self.forecaster.finish(now);
                self.engine.take_in_plays(&plays);
            }
            Message::Drain | Message::Abort => self.draining = true,
        }
    }

    fn decide(&mut self, now: Time) {
        let metrics = &self.outbox.caller.metrics;

        metrics.decision_duration.observe_closure_duration(|| self.engine.decide(now));

        for notice in self.engine.take_notices() {
            log::notice(&notice, now);
            metrics.count_notice(&notice);
            self.reconcilers.notice(&notice, now);
        }
        for id in self.engine.take_changed_groups() {
            self.reconcilers.group_changed(id, now);
        }
        for name in self.engine.take_changed_bookings() {
            self.reconcilers.booking_changed(name, now);
        }
        let nodes = self.engine.take_changed_nodes();
        if !nodes.is_empty() {
            metrics.hardware.update_health(self.engine.view());
        }
        nodes.into_iter().for_each(|name| self.reconcilers.node_changed(name, now));
        for name in self.engine.take_changed_queues() {
            self.series_due.add(name.clone(), now + METRICS_DELAY);
            self.reconcilers.queue_changed(name, now);
        }
        while let Some(name) = self.series_due.pop(now) {
            let view = self.engine.view().queue(&name);
            self.usage_series.update(&metrics.usage, &name, view.as_ref().and_then(|it| it.usage), now);
            self.series.update(metrics, &name, view);
        }
        self.usage_series.tick(&metrics.usage, now);
    }

    /// Binds go first: while they fill their window, the line is about to change anyway.
    fn forecast_due_at(&self) -> Option<Time> {
        self.forecaster.due_at(&self.engine).filter(|_| !self.is_saturated() && !self.draining)
    }

    fn start_plays(&mut self, now: Time) {
        if self.forecast_due_at().is_some_and(|due| due <= now) {
            let replies = self.outbox.replies.clone();
            self.forecaster.start(&self.engine, now, move |plays| _ = replies.send(Message::Played(plays)));
        }
    }

    fn is_saturated(&self) -> bool {
        self.steps_in_flight >= MAX_STEPS_IN_FLIGHT
    }

    fn start_steps(&mut self, now: Time) {
        while !self.is_saturated()
            && let Some(step) = self.engine.next_step(now)
        {
            self.steps_in_flight += 1;
            let sent = Instant::now();
            self.outbox.send(steps::call(&step.verb, &self.annotator, now), move |answer, caller| {
                let outcome = steps::outcome(&step, answer);
                if let Verb::Bind { .. } = step.verb {
                    caller.metrics.count_bind(&outcome, sent.elapsed().as_secs_f64());
                }
                log::failure(&step, &outcome);
                Message::Stepped(step.ticket, outcome, sent.elapsed())
            });
        }
    }

    /// How many other writes may be in flight, and how late one must be to go.
    fn write_allowance(&self) -> (usize, Duration) {
        match self.is_saturated() {
            true => (MAX_DEFERRED_IN_FLIGHT, DEFERRED_FOR),
            false => (MAX_WRITES_IN_FLIGHT, Duration::ZERO),
        }
    }

    fn start_writes(&mut self, now: Time) {
        let (limit, lateness) = self.write_allowance();
        while self.writes_in_flight < limit {
            let write = match self.draining {
                // The next leader needs the status. It can write the rest itself.
                true => self.reconcilers.next_before_stopping(&self.engine, now),
                false => self.reconcilers.next(&self.engine, now - lateness, now),
            };
            let Some(Write { call, subject, event }) = write else { return };
            self.writes_in_flight += 1;
            let (verb, resource) = (call.verb, call.resource);
            self.outbox.send(call, move |answer, _| {
                // These two only mean that the object changed or went first.
                if let Some(error) =
                    answer.as_ref().err().filter(|error| !matches!(error.code(), Some(404 | 409)))
                {
                    tracing::warn!(%error, "cannot {verb} {resource}");
                }
                Message::Written(subject, event, answer)
            });
        }
    }

    fn deadline(&self) -> Option<Time> {
        let (limit, lateness) = self.write_allowance();
        let writes = self.reconcilers.deadline().filter(|_| self.writes_in_flight < limit && !self.draining);
        let deadlines = [
            self.engine.deadline(),
            self.series_due.deadline(),
            self.usage_series.deadline(),
            self.forecast_due_at(),
            writes.map(|due| due + lateness),
        ];
        deadlines.into_iter().flatten().min()
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.outbox.caller.metrics.step_down();
    }
}
