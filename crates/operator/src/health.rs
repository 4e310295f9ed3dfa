//! The problems that `/readyz` reports.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

/// What keeps this replica from being ready. Each problem is logged when it comes and when it goes.
#[derive(Default)]
pub struct Health {
    state: Mutex<State>,
    /// Rung when a request is answered with 403.
    pub forbidden: Notify,
}

#[derive(Default)]
struct State {
    is_listed: bool,
    /// It has the Lease, and may not decide yet.
    is_taking_over: bool,
    problems: BTreeMap<&'static str, String>,
}

impl Health {
    pub fn set_listed(&self, is_listed: bool) {
        self.state().is_listed = is_listed;
    }

    pub fn set_taking_over(&self, is_taking_over: bool) {
        self.state().is_taking_over = is_taking_over;
    }

    pub fn report(&self, subject: &'static str, problem: String) {
        if self.state().problems.insert(subject, problem.clone()).as_ref() != Some(&problem) {
            tracing::warn!("{problem}");
        }
    }

    pub fn clear(&self, subject: &'static str) {
        if self.state().problems.remove(subject).is_some() {
            tracing::info!(subject, "recovered");
        }
    }

    /// The error has a line for each problem.
    pub fn readiness(&self) -> Result<(), String> {
        let state = self.state();
        match (state.problems.is_empty(), state.is_listed && !state.is_taking_over) {
            (true, true) => Ok(()),
            (true, false) => Err("starting\n".into()),
            (false, _) => Err(state.problems.values().map(|problem| format!("{problem}\n")).collect()),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
