//! The key that seals run annotations, kept in a Secret so that every leader has the same.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use muster_cluster::ApiError;
use ring::rand::{SecureRandom, SystemRandom};
use serde_json::json;

use crate::call::{Call, Caller};

pub const SECRET: &str = "muster-seal";
const FIELD: &str = "key";

/// Reads the key. If there is none, a leader makes it, and a standby gets an empty one. An earlier chart may have left
/// the Secret there, and empty.
pub async fn load(caller: &Caller, namespace: &str, leads: bool) -> Result<Vec<u8>, ApiError> {
    let collection = format!("/api/v1/namespaces/{namespace}/secrets");
    let path = format!("{collection}/{SECRET}");
    let mut secret = match caller.read::<Secret>(Call::get("secrets", path.clone())).await {
        Err(error) if error.is_not_found() => Secret::default(),
        found => found?,
    };
    let data = secret.data.get_or_insert_default();
    if let Some(key) = data.get(FIELD).filter(|key| !key.0.is_empty()) {
        return Ok(key.0.clone());
    }

    if !leads {
        return Ok(Vec::new());
    }
    let mut key = vec![0; 32];
    SystemRandom::new()
        .fill(&mut key)
        .map_err(|_| ApiError::Transport("the system gave no random bytes".into()))?;

    data.insert(FIELD.into(), ByteString(key.clone()));
    let call = match secret.metadata.name.replace(SECRET.into()) {
        Some(_) => Call::update("secrets", path, json!(secret)),
        None => Call::create("secrets", collection, json!(secret)),
    };
    caller.send(call).await.map(|_| key)
}
