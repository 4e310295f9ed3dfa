//! The annotation that keeps a node's probation.

use muster_engine::{Engine, Name, Time};
use muster_translate::node_health;

use super::{Subject, Write};
use crate::backlog::Backlog;
use crate::call::{Answer, Call};

#[derive(Default)]
pub struct Probations(Backlog<Name>);

impl Probations {
    pub fn changed(&mut self, node: Name, now: Time) {
        self.0.add(node, now);
    }

    pub fn deadline(&self) -> Option<Time> {
        self.0.deadline()
    }

    pub fn next(&mut self, engine: &Engine, due_by: Time) -> Option<Write> {
        self.0.next(due_by, |node| {
            let patch = node_health::patch(engine.view().unstored_probation(node)?);
            let call = Call::merge("nodes", format!("/api/v1/nodes/{node}"), patch);
            Some(Write { call, subject: Subject::Node(node.clone()), event: None })
        })
    }

    /// Without the right to patch nodes, a probation lasts only as long as this leader, and is not asked for again.
    pub fn finish(&mut self, node: Name, answer: &Answer, now: Time) {
        self.0.finish(node, answer.as_ref().err().is_none_or(|error| error.code() == Some(403)), now);
    }
}
