//! What must be so before it is worth starting at all.

use serde_json::Value;

use crate::Error;
use crate::call::{Call, Caller, MUSTER_API};

pub async fn check(caller: &Caller) -> Result<(), Error> {
    let server = caller.connection.server().to_owned();
    let served = match caller.read_patiently::<Value>(|| Call::get("discovery", MUSTER_API.into())).await {
        Ok(discovery) => discovery["resources"].as_array().cloned().unwrap_or_default(),
        Err(error) if error.code() == Some(404) => Vec::new(),
        // A server that has just started forbids everything for a moment. The permission check will wait.
        Err(error) if error.code() == Some(403) => return Ok(()),
        Err(error) if error.code() == Some(401) => {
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
