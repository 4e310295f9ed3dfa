//! News of the nodes' health, in words.

use muster_api::keys::PROBATION;
use muster_engine::{HealthNews, Name};

use crate::convert::clock::timestamp;

/// The node that it is about, if it is about one, and the reason of the Event there.
pub fn subject(news: &HealthNews) -> Option<(&Name, &'static str)> {
    match news {
        HealthNews::Avoided { node, .. } => Some((node, "NodeAvoided")),
        HealthNews::Unhealthy { node, .. } => Some((node, "NodeUnhealthy")),
        HealthNews::OnProbation { node, .. } => Some((node, "NodeOnProbation")),
        HealthNews::Distrusted { .. } | HealthNews::TrustedAgain { .. } => None,
    }
}

pub fn explain(news: &HealthNews) -> String {
    match news {
        HealthNews::Avoided { rejections, period, .. } => {
            format!(
                "the kubelet rejected {rejections} pods; Muster places none here for {} s",
                period.as_secs()
            )
        }
        HealthNews::Unhealthy { signal, .. } => {
            format!("the node has {signal}; Muster places no pod here, and leaves those that run")
        }
        HealthNews::OnProbation { until, .. } => format!(
            "the node has recovered; gangs of several nodes come here last until {}, or until the annotation {PROBATION} is removed",
            timestamp(*until)
        ),
        HealthNews::Distrusted { signal, nodes } => {
            format!("{nodes} nodes have {signal}, which is too many to believe; Muster goes on using them")
        }
        HealthNews::TrustedAgain { signal } => format!("{signal} is trusted again, as few nodes have it"),
    }
}
