//! The kinds whose changes are being missed. While there are any, the replica is not ready and admits nothing.

use std::collections::BTreeSet;

use muster_cluster::ApiError;

use crate::call::Caller;

pub struct Lag {
    caller: Caller,
    resources: BTreeSet<&'static str>,
}

impl Lag {
    pub fn new(caller: Caller) -> Self {
        Self { caller, resources: BTreeSet::new() }
    }

    pub fn fall_behind(&mut self, resource: &'static str, verb: &str, error: &ApiError) {
        self.resources.insert(resource);
        self.caller.count_error(verb, resource, error);
        self.caller
            .health
            .report(resource, format!("cannot {verb} {resource}, so admitting nothing: {error}"));
    }

    pub fn catch_up(&mut self, resource: &'static str) {
        self.resources.remove(resource);
        self.caller.health.clear(resource);
    }

    pub fn is_behind(&self) -> bool {
        !self.resources.is_empty()
    }
}

impl Drop for Lag {
    fn drop(&mut self) {
        self.resources.iter().for_each(|resource| self.caller.health.clear(resource));
    }
}
