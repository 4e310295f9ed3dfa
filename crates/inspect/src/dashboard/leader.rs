//! Tells from Muster's Lease whether a scheduler leads. Clocks are not compared: a Lease has run out when it has been
//! seen unchanged for its whole duration.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Reader;

/// The dashboard does not know Muster's namespace.
const LEASES: &str = "/apis/coordination.k8s.io/v1/leases?fieldSelector=metadata.name%3Dmuster";
const LOOK_EVERY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Leader {
    /// The Leases have not been read, or may not be.
    #[default]
    Unknown,
    Leads,
    Absent,
    NoLease,
}

pub async fn watch(reader: &Reader, tell: impl Fn(Leader)) -> Infallible {
    let mut first_seen = BTreeMap::new();
    loop {
        let leases = reader.try_list::<Value>(LEASES).await;
        let versions = leases.iter().flatten().map(version);
        first_seen = versions
            .map(|it| (it.clone(), first_seen.get(&it).copied().unwrap_or_else(Instant::now)))
            .collect();
        let is_held = |lease: &Value| {
            let duration = Duration::from_secs(lease["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(0));
            lease["spec"]["holderIdentity"].as_str().is_some_and(|it| !it.is_empty())
                && first_seen[&version(lease)].elapsed() <= duration
        };
        tell(match leases {
            Err(_) => Leader::Unknown,
            Ok(leases) if leases.is_empty() => Leader::NoLease,
            Ok(leases) if leases.iter().any(is_held) => Leader::Leads,
            Ok(_) => Leader::Absent,
        });
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

fn version(lease: &Value) -> String {
    lease["metadata"]["resourceVersion"].to_string()
}
