//! Tells from Muster's Lease whether a scheduler leads. No alarm rests on comparing clocks: a Lease has run out only
//! when it has been seen unchanged for long.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::Value;

use crate::Reader;

/// A command does not know Muster's namespace.
const LEASES: &str = "/apis/coordination.k8s.io/v1/leases?fieldSelector=metadata.name%3Dmuster";
const LOOK_EVERY: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub const ABSENT: &str = "No scheduler leads, so no pod is being placed, and reasons and places in line are as they were last written.";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Leader {
    /// The Leases have not been read, or may not be.
    #[default]
    Unknown,
    Leads,
    Absent,
    NoLease,
}

pub(crate) async fn watch(reader: &Reader, tell: impl Fn(Leader)) -> Infallible {
    let mut first_seen = BTreeMap::new();
    loop {
        let leases = reader.try_list::<Value>(LEASES).await;
        let versions = leases.iter().flatten().map(version);
        first_seen = versions
            .map(|it| (it.clone(), first_seen.get(&it).copied().unwrap_or_else(Instant::now)))
            .collect();
        let is_held =
            |lease: &Value| term(lease).is_some_and(|term| first_seen[&version(lease)].elapsed() <= term);
        tell(match leases {
            Err(_) => Leader::Unknown,
            Ok(leases) if leases.is_empty() => Leader::NoLease,
            Ok(leases) if leases.iter().any(is_held) => Leader::Leads,
            Ok(_) => Leader::Absent,
        });
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// For a command, which cannot wait out a Lease. One that looks old by this machine's clock is read again, after
/// its holder would have renewed it twice.
pub async fn is_absent(reader: &Reader) -> bool {
    let Ok(leases) = reader.try_list::<Value>(LEASES).await else { return false };
    let looks_fresh = |lease: &Value| {
        let renewed = lease["spec"]["renewTime"].as_str().and_then(|it| it.parse::<Timestamp>().ok());
        renewed
            .zip(term(lease))
            .is_some_and(|(at, term)| Timestamp::now().duration_since(at).unsigned_abs() <= term)
    };
    if leases.is_empty() || leases.iter().any(looks_fresh) {
        return false;
    }
    let Some(term) = leases.iter().filter_map(term).max() else { return true };
    tokio::time::sleep((term / 3).min(LONGEST_WAIT)).await;
    let again = reader.try_list::<Value>(LEASES).await;
    again.is_ok_and(|again| again.iter().map(version).eq(leases.iter().map(version)))
}

/// `None` if nobody holds the Lease.
fn term(lease: &Value) -> Option<Duration> {
    lease["spec"]["holderIdentity"].as_str().filter(|it| !it.is_empty())?;
    Some(Duration::from_secs(lease["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(0)))
}

fn version(lease: &Value) -> String {
    lease["metadata"]["resourceVersion"].to_string()
}
