//! Asks which version of Kubernetes the API server is.

use serde::Deserialize;

use crate::connection::{self, Connection};

#[derive(Deserialize)]
struct Version {
    minor: String,
}

/// The 37 of 1.37. `None` if the server does not say.
pub async fn minor(connection: &Connection) -> Option<u32> {
    let body = connection.send(connection::get("/version").ok()?).await.ok()?;
    // Managed clusters add a plus sign.
    serde_json::from_slice::<Version>(&body).ok()?.minor.trim_end_matches('+').parse().ok()
}
