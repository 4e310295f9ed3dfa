//! The nodes that Muster allows a pod. The cluster is read as `muster plan` reads it, and a new engine is
//! asked about each node.

use std::fmt;

use muster_cluster::Connection;
use muster_engine::{ChargeKind, Engine, Fact, Pod, Resource, Shape, Shared, Template};
use muster_translate::{Catalog, Observed, Seal, Translator};

use super::NodeSet;
use crate::harness::*;

/// A pod is pinned by asking for this, which one node has. Spread would see a node selector.
const PIN: &str = "example.com/pin";

pub struct Answer {
    nodes: NodeSet,
    /// Where the pod goes when it is not pinned.
    choice: Option<String>,
}

impl Answer {
    pub fn agrees_with(&self, nodes: &NodeSet) -> bool {
        self.nodes == *nodes && self.choice.as_ref().map_or(nodes.is_empty(), |node| nodes.contains(node))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Muster allows {:?}, and chooses {}", self.nodes, self.choice.as_deref().unwrap_or("none"))
    }
}

pub struct Facts {
    cluster: Vec<Fact>,
    waiting: Vec<Pod>,
}

impl Facts {
    pub async fn read(cluster: &Cluster) -> Result<Self> {
        let connection = Connection::new(Some(&cluster.plane.kubeconfig()), None).await?;
        let translator =
            Translator::new(&["muster".into()], Catalog::empty(), Seal::new(b"no pod has a stamp"));
        let loaded = muster_cluster::load(connection, translator).await;
        let (_, seen) =
            loaded.map_err(|(kind, error)| anyhow::anyhow!("Muster cannot list {kind}: {error}"))?;
        let mut facts = Self { cluster: Vec::new(), waiting: Vec::new() };
        for observed in seen {
            let Observed::Fact(fact) = observed else { continue };
            match fact {
                Fact::Pod(_, Some(pod)) if pod.node.is_none() && pod.template.other_scheduler.is_none() => {
                    facts.waiting.push(*pod)
                }
                fact => facts.cluster.push(fact),
            }
        }
        Ok(facts)
    }

    pub fn answer(&self, name: &str) -> Result<Answer> {
        let pod = self.waiting.iter().find(|pod| &*pod.name == name);
        let pod = pod.with_context(|| format!("Muster did not see the pod {name}"))?;
        let nodes = self.cluster.iter().filter_map(|fact| match fact {
            Fact::Node(name, _) => self.place(pinned(pod), Some(name)),
            _ => None,
        });
        Ok(Answer { nodes: nodes.collect(), choice: self.place(pod.clone(), None) })
    }

    fn place(&self, pod: Pod, node_with_pin: Option<&str>) -> Option<String> {
        let mut engine = Engine::default();
        for mut fact in self.cluster.iter().cloned() {
            if let Fact::Node(name, Some(node)) = &mut fact
                && node_with_pin == Some(name)
            {
                node.allocatable.set(&Resource::named(PIN), 1);
            }
            engine.apply(fact);
        }
        let now = pod.created;
        engine.apply(Fact::Pod(pod.uid, Some(Box::new(pod))));
        engine.decide(now);
        let mut assumed =
            engine.view().charges().into_iter().filter(|charge| charge.kind == ChargeKind::Assumed);
        assumed.find_map(|charge| charge.node).map(|node| node.to_string())
    }
}

fn pinned(pod: &Pod) -> Pod {
    let mut shape = Shape::clone(&pod.template.shape);
    shape.requests.set(&Resource::named(PIN), 1);
    let template = Template { shape: Shared::new(shape), ..Template::clone(&pod.template) };
    Pod { template: Shared::new(template), ..pod.clone() }
}
