//! What must be so before it is worth starting at all.

use muster_cluster::Connection;
use serde_json::Value;

use crate::Error;
use crate::call::MUSTER_API;

pub async fn check(connection: &Connection) -> Result<(), Error> {
    let server = connection.server().to_owned();
    let served = match connection.get::<Value>(MUSTER_API).await {
        Ok(discovery) => discovery["resources"].as_array().cloned().unwrap_or_default(),
        Err(error) if error.code() == Some(404) => Vec::new(),
        Err(error) if matches!(error.code(), Some(401 | 403)) => {
            return Err(Error::Credentials { server, error });
        }
        Err(error) => return Err(Error::Unreachable { server, error }),
    };
    match ["podgroups", "queues"]
        .into_iter()
        .find(|plural| served.iter().all(|resource| resource["name"] != *plural))
    {
        Some(plural) => Err(Error::MissingCrd(plural)),
        None => Ok(()),
    }
}
