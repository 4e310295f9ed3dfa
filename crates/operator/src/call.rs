//! One request to the API server, and the one place that sends and counts it.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, Request, header};
use muster_cluster::{ApiError, Connection};
use muster_engine::{PodRef, STEP_TIMEOUT};
use serde_json::Value;

use crate::health::Health;
use crate::metrics::Metrics;

pub const API_VERSION: &str = "muster.dev/v1alpha1";
pub const MUSTER_API: &str = "/apis/muster.dev/v1alpha1";

/// The longest `Retry-After` that start-up waits for.
const LONGEST_PATIENCE: Duration = Duration::from_secs(10);

pub struct Call {
    /// As RBAC names them.
    pub verb: &'static str,
    pub resource: &'static str,
    method: Method,
    path: String,
    content_type: &'static str,
    body: Option<Value>,
    dry_run: bool,
}

impl Call {
    fn new(
        verb: &'static str,
        method: Method,
        resource: &'static str,
        path: String,
        body: Option<Value>,
    ) -> Self {
        Self { verb, resource, method, path, content_type: "application/json", body, dry_run: false }
    }

    pub fn get(resource: &'static str, path: String) -> Self {
        Self::new("get", Method::GET, resource, path, None)
    }

    pub fn create(resource: &'static str, path: String, body: Value) -> Self {
        Self::new("create", Method::POST, resource, path, Some(body))
    }

    pub fn update(resource: &'static str, path: String, body: Value) -> Self {
        Self::new("update", Method::PUT, resource, path, Some(body))
    }

    pub fn delete(resource: &'static str, path: String, preconditions: Value) -> Self {
        Self::new(
            "delete",
            Method::DELETE,
            resource,
            path,
            Some(serde_json::json!({"preconditions": preconditions})),
        )
    }

    /// Sets whole fields of the object with this UID, and of no later one with its name.
    pub fn set_fields(resource: &'static str, path: String, uid: &str, fields: &[(&str, Value)]) -> Self {
        let test = serde_json::json!({"op": "test", "path": "/metadata/uid", "value": uid});
        let sets =
            fields.iter().map(|(path, value)| serde_json::json!({"op": "add", "path": path, "value": value}));
        Self::json_patch(resource, path, std::iter::once(test).chain(sets).collect())
    }

    pub fn json_patch(resource: &'static str, path: String, operations: Value) -> Self {
        Self { content_type: "application/json-patch+json", ..Self::merge(resource, path, operations) }
    }

    pub fn merge(resource: &'static str, path: String, patch: Value) -> Self {
        Self {
            content_type: "application/merge-patch+json",
            ..Self::new("patch", Method::PATCH, resource, path, Some(patch))
        }
    }

    /// Sets one condition of a pod. A UID or a version in `metadata` is a precondition, and an annotation is set too.
    pub fn set_pod_condition(pod: &PodRef, metadata: Value, condition: Value) -> Self {
        let body = serde_json::json!({"metadata": metadata, "status": {"conditions": [condition]}});
        Self::strategic_merge("pods/status", format!("{}/status", pod_path(pod)), body)
    }

    pub fn strategic_merge(resource: &'static str, path: String, patch: Value) -> Self {
        Self { content_type: "application/strategic-merge-patch+json", ..Self::merge(resource, path, patch) }
    }

    /// Gives a deletion this grace period. `None` leaves the pod's own.
    pub fn within(mut self, grace: Option<Duration>) -> Self {
        if let Some((options, grace)) = self.body.as_mut().zip(grace) {
            options["gracePeriodSeconds"] = grace.as_secs().into();
        }
        self
    }

    pub fn dry_run(mut self) -> Self {
        // A deletion with a body takes all its options from there, and ignores the query.
        if let (&Method::DELETE, Some(options)) = (&self.method, &mut self.body) {
            options["dryRun"] = serde_json::json!(["All"]);
        }
        Self { dry_run: true, ..self }
    }

    fn into_request(self) -> http::Result<Request<Vec<u8>>> {
        let dry_run = if self.dry_run { "&dryRun=All" } else { "" };
        Request::builder()
            .method(self.method)
            .uri(format!("{}?timeout={}s{dry_run}", self.path, STEP_TIMEOUT.as_secs()))
            .header(header::CONTENT_TYPE, self.content_type)
            .body(self.body.map(|body| body.to_string().into_bytes()).unwrap_or_default())
    }
}

pub fn pod_path(pod: &PodRef) -> String {
    format!("/api/v1/namespaces/{}/pods/{}", pod.namespace, pod.name)
}

pub type Answer = Result<Vec<u8>, ApiError>;

#[derive(Clone)]
pub struct Caller {
    pub connection: Connection,
    pub metrics: Arc<Metrics>,
    pub health: Arc<Health>,
}

impl Caller {
    pub async fn send(&self, call: Call) -> Answer {
        let (verb, resource) = (call.verb, call.resource);
        let request = call.into_request().map_err(|error| ApiError::Transport(error.to_string()))?;
        let answer = self.connection.send(request).await;
        // Asking whether something exists is no error.
        if let Some(error) = answer.as_ref().err().filter(|error| !(verb == "get" && error.is_not_found())) {
            self.count_error(verb, resource, error);
        }
        answer
    }

    pub async fn read<T: serde::de::DeserializeOwned>(&self, call: Call) -> Result<T, ApiError> {
        serde_json::from_slice(&self.send(call).await?)
            .map_err(|error| ApiError::Transport(error.to_string()))
    }

    /// For start-up, where one busy moment must not pass for a fault. Only for calls that change nothing.
    pub async fn read_patiently<T: serde::de::DeserializeOwned>(
        &self,
        call: impl Fn() -> Call,
    ) -> Result<T, ApiError> {
        for pause in [100, 200, 400, 800, 1600] {
            match self.read(call()).await {
                Err(error) if matches!(error.code(), Some(429 | 500..)) => {
                    let asked = error.retry_after().unwrap_or_default().min(LONGEST_PATIENCE);
                    tokio::time::sleep(asked.max(Duration::from_millis(pause))).await
                }
                result => return result,
            }
        }
        self.read(call()).await
    }

    pub fn count_error(&self, verb: &str, resource: &str, error: &ApiError) {
        let code = error.code().map_or_else(|| "none".into(), |code| code.to_string());
        self.metrics.api_errors.with_label_values(&[verb, resource, &code]).inc();
        if error.code() == Some(403) {
            self.health.forbidden.notify_one();
        }
    }
}
