//! Requests to the API server, with errors that fit on one line.

use anyhow::{Result, anyhow, ensure};
use muster_cluster::{ApiError, Connection};
use muster_translate::Kind;
use serde_json::Value;

pub struct Reader {
    pub connection: Connection,
}

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Cluster,
    Namespace(&'a str),
}

/// Names go into URLs.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    ensure!(is_plain && !name.trim_matches('.').is_empty(), "{name:?} cannot be the name of a {what}");
    Ok(())
}

pub fn path_of<K: Kind>(scope: Scope) -> String {
    match scope {
        Scope::Cluster => format!("/{}/{}", K::API, K::PLURAL),
        Scope::Namespace(name) => format!("/{}/namespaces/{name}/{}", K::API, K::PLURAL),
    }
}

impl Reader {
    /// The given namespace, else the context's.
    pub fn namespace<'a>(&'a self, given: Option<&'a str>) -> Result<&'a str> {
        let namespace = given.unwrap_or(self.connection.namespace());
        check_name("namespace", namespace).map(|()| namespace)
    }

    /// Objects that cannot be read are left out, so that they hide no others.
    pub(crate) async fn try_list<T: serde::de::DeserializeOwned>(
        &self,
        path: &str,
    ) -> Result<Vec<T>, ApiError> {
        let mut items = Vec::new();
        muster_cluster::list(&self.connection, path, |item| items.extend(item.ok())).await?;
        Ok(items)
    }

    pub(crate) async fn list<K: Kind, T: serde::de::DeserializeOwned>(
        &self,
        scope: Scope<'_>,
    ) -> Result<Vec<T>> {
        self.try_list(&path_of::<K>(scope)).await.map_err(|error| self.complaint(K::PLURAL, &error))
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value, ApiError> {
        self.send(http::Request::get(path), Vec::new()).await
    }

    /// The object as the server would store it.
    pub(crate) async fn dry_run(&self, path: &str, object: &Value) -> Result<Value, ApiError> {
        let request = http::Request::post(format!("{path}?dryRun=All"))
            .header(http::header::CONTENT_TYPE, "application/json");
        self.send(request, object.to_string().into()).await
    }

    async fn send(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Value, ApiError> {
        let request = request.body(body).map_err(|error| ApiError::Transport(error.to_string()))?;
        serde_json::from_slice(&self.connection.send(request).await?)
            .map_err(|error| ApiError::Transport(error.to_string()))
    }

    pub(crate) fn complaint(&self, plural: &str, error: &ApiError) -> anyhow::Error {
        let server = self.connection.server();
        match error.code() {
            None => anyhow!("cannot reach the API server at {server}: {error}"),
            Some(401) => anyhow!("the API server at {server} refused the credentials: {error}"),
            Some(404) => anyhow!("the cluster at {server} has no {plural}; is Muster installed?"),
            Some(_) => anyhow!("cannot list {plural}: {error}"),
        }
    }
}
