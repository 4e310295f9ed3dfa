//! The network between Muster and the API server, and Muster's own death.

use std::time::Duration;

use muster_engine::{Outcome, STEP_TIMEOUT, Verb};

use super::game::{Game, Style};
use crate::testbed::Watch;

impl Game {
    /// Pods change most, so their watch is the likeliest.
    pub fn deliver_some(&mut self) {
        let watch = if self.chance(35) { Watch::Pods } else { self.pick(&Watch::ALL) };
        self.cluster.deliver(watch, self.rng.usize(1..16));
    }

    pub fn decide_and_send(&mut self) {
        self.cluster.decide();
        for _ in 0..self.rng.usize(..6) {
            let expiry = self.cluster.now + STEP_TIMEOUT;
            self.requests.extend(self.cluster.next_step().map(|step| (step, expiry)));
        }
    }

    pub fn serve_request(&mut self) {
        let Some(index) = self.rng.choice(0..self.requests.len()) else { return };
        let (step, expiry) = self.requests.swap_remove(index);
        let timeout = Outcome::Unknown("timeout".into());
        let answer = match self.rng.u32(..100) {
            _ if expiry <= self.cluster.now => Some(timeout),
            0..3 => Some(Outcome::Throttled(Duration::from_secs(1))),
            3..6 => Some(timeout),
            6..10 => {
                // The client gives up first, and the request lands later.
                self.requests.push((step.clone(), expiry));
                Some(timeout)
            }
            10 => None,
            11 => {
                self.cluster.execute(&step);
                None
            }
            12..15 if matches!(step.verb, Verb::Claim(_)) => Some(self.cluster.deny(&step)),
            _ => Some(self.cluster.execute(&step)),
        };
        if answer != Some(Outcome::Done) {
            let now = self.cluster.now;
            self.cluster.observer.note_unsettled(&step, now);
        }
        self.answers.extend(answer.map(|outcome| (step.ticket, outcome)));
    }

    /// A request's first answer always comes first. Now and then it is repeated.
    pub fn return_answer(&mut self) {
        let Some((ticket, _)) = self.rng.choice(&self.answers) else { return };
        let first = self.answers.iter().position(|(other, _)| other == ticket).unwrap_or_default();
        let (ticket, outcome) =
            if self.chance(5) { self.answers[first].clone() } else { self.answers.remove(first) };
        self.cluster.report(ticket, outcome);
    }

    pub fn flush_network(&mut self) {
        while !self.requests.is_empty() || !self.answers.is_empty() {
            self.serve_request();
            self.return_answer();
        }
    }

    pub fn write_statuses(&mut self) {
        self.cluster.write_statuses();
    }

    /// Some of the dead leader's requests still land, and pods change, before the next one lists the cluster.
    pub fn crash(&mut self) {
        for (step, expiry) in std::mem::take(&mut self.requests) {
            if self.rng.bool() && expiry > self.cluster.now {
                self.cluster.execute(&step);
            }
        }
        self.answers.clear();
        if self.style != Style::Crowded {
            (0..self.rng.usize(..3)).for_each(|_| self.change_pod());
        }
        self.cluster.now.0 += self.rng.i64(0..3000);
        self.cluster.restart();
    }
}
