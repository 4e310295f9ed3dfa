use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ledger::Nodes;
use crate::model::{Census, Lack, Shape, Shared};
use crate::rules;

/// Remembers censuses while the nodes stand still, so a backlog of like groups pays for one.
#[derive(Default)]
pub struct Censuses {
    revision: u64,
    by_shape: FxHashMap<Shared<Shape>, Census>,
}

impl Censuses {
    pub fn of(&mut self, nodes: &Nodes, shape: &Shared<Shape>) -> Census {
        if self.revision != nodes.revision() || self.by_shape.len() >= 1024 {
            *self = Self { revision: nodes.revision(), by_shape: FxHashMap::default() };
        }
        self.by_shape.entry(shape.clone()).or_insert_with(|| count(nodes, shape)).clone()
    }
}

fn count(nodes: &Nodes, shape: &Shape) -> Census {
    let mut census = Census::default();
    let mut rejected = BTreeMap::new();
    let mut lacking = BTreeMap::new();
    for (node, free) in nodes.iter() {
        census.nodes += 1;
        if let Err(rejection) = rules::check(&shape.constraints, node) {
            *rejected.entry(rejection).or_default() += 1;
        } else if let Some((resource, _)) = shape.requests.iter().find(|(r, amount)| free.get(r) < *amount) {
            let lack = lacking.entry(resource).or_insert_with(|| Lack {
                resource: resource.clone(),
                nodes: 0,
                most_free: 0,
                total_free: 0,
            });
            let free = free.get(resource).max(0);
            lack.nodes += 1;
            lack.most_free = lack.most_free.max(free);
            lack.total_free += free;
        }
    }
    census.lacking.extend(lacking.into_values());
    census.rejected.extend(rejected);
    census
}
