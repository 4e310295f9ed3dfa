//! Asks the API server what it is and what it serves.
//!
//! Invariant: a question is put again until the server answers it, as a guess would last for the leader's whole term.

use std::time::Duration;

use muster_translate::Kind;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::connection;
use crate::shared::Shared;
use crate::update::Update;

const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);
const RESOURCE: &str = "the server's version and kinds";

#[derive(Deserialize)]
struct Version {
    minor: String,
}

#[derive(Deserialize)]
struct Group {
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    name: String,
}

/// The 37 of 1.37. `None` if the server does not say.
pub async fn minor(shared: &Shared<'_>) -> Option<u32> {
    // Managed clusters add a plus sign.
    let minor =
        ask::<Version>(shared, "/version").await.and_then(|it| it.minor.trim_end_matches('+').parse().ok());
    if minor.is_none() {
        tracing::warn!("the API server does not give its version, so the rules of the oldest one apply");
    }
    minor
}

/// A list that is forbidden does not tell, as rights are checked first.
pub async fn is_served<K: Kind>(shared: &Shared<'_>) -> bool {
    let group = ask::<Group>(shared, &format!("/{}", K::API)).await;
    group.is_some_and(|group| group.resources.iter().any(|it| it.name == K::PLURAL))
}

/// `None` if the server has no such answer for Muster.
async fn ask<T: DeserializeOwned>(shared: &Shared<'_>, path: &str) -> Option<T> {
    let mut is_behind = false;
    let body = loop {
        match shared.connection.send(connection::get(path).ok()?).await {
            Err(error) if !matches!(error.code(), Some(403 | 404)) => {
                let pause =
                    error.retry_after().unwrap_or_default().clamp(ASK_AGAIN_AFTER, 60 * ASK_AGAIN_AFTER);
                (shared.sink)(Update::Behind { resource: RESOURCE, verb: "list", error });
                is_behind = true;
                tokio::time::sleep(pause).await;
            }
            answer => break answer.ok(),
        }
    };
    if is_behind {
        (shared.sink)(Update::CaughtUp { resource: RESOURCE });
    }
    serde_json::from_slice(&body?).ok()
}
