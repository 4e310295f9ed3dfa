//! Hardware that breaks, or is booked.

mod bookings;
mod health;
mod spares;

use crate::harness::*;

/// Sets one of NVSentinel's conditions on the node, or clears it.
async fn set_broken(cluster: &Cluster, node: &str, is_broken: bool) -> Result<()> {
    let condition = json!({"type": "SysLogsXIDError", "status": if is_broken { "True" } else { "False" }});
    cluster
        .api
        .patch(&format!("{NODES}/{node}/status"), &json!({"status": {"conditions": [condition]}}))
        .await
        .map(drop)
}

/// So many whole seconds from now.
fn in_seconds(seconds: i64) -> Result<jiff::Timestamp> {
    Ok(jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + seconds)?)
}
