//! Finds the API server, and sends it requests.
//!
//! Invariant: a request is sent at most once. Only the caller decides to repeat it.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use http::{HeaderValue, Request, Response, StatusCode, header};
use http_body_util::BodyExt;
use kube::Config;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::Status;
use muster_translate::message::one_line;

use crate::credentials::RenewingClient;

/// The longest wait for a whole answer to anything but a list or a watch.
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const USER_AGENT: &str = concat!("muster/", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
pub struct Connection {
    client: RenewingClient,
    server: String,
    namespace: String,
}

#[derive(thiserror::Error, Debug)]
#[error("cannot find a cluster: {0}; set KUBECONFIG or --kubeconfig, or run in a pod")]
pub struct ConnectError(String);

#[derive(thiserror::Error, Clone, Debug)]
pub enum ApiError {
    #[error("{message}")]
    Status { code: u16, reason: String, message: String, retry_after: Option<Duration> },
    /// The request may or may not have reached the server.
    #[error("{0}")]
    Transport(String),
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            Self::Transport(_) => None,
        }
    }

    /// How long the server has asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Status { retry_after, .. } => *retry_after,
            Self::Transport(_) => None,
        }
    }

    /// The API server itself says so, rather than a proxy in front of it.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Status { code: 404, reason, .. } if reason == "NotFound")
    }

    pub(crate) fn transport(error: impl Error) -> Self {
        Self::Transport(root_cause(&error))
    }

    pub(crate) fn from_status(status: Status, retry_after: Option<Duration>) -> Self {
        // An error inside a watch has no header of its own.
        let in_body = status.details.as_ref().map(|it| it.retry_after_seconds).filter(|seconds| *seconds > 0);
        let retry_after = retry_after.or(in_body.map(|seconds| Duration::from_secs(seconds.into())));
        Self::Status {
            code: status.code,
            reason: status.reason,
            message: one_line(&status.message),
            retry_after,
        }
    }
}

impl Connection {
    /// Finds the cluster as kubectl does, and else from inside a pod. It sends nothing yet.
    pub async fn new(kubeconfig: Option<&Path>, context: Option<String>) -> Result<Self, ConnectError> {
        let failed = |error: &dyn Error| ConnectError(one_line(&error.to_string()));
        let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
        let mut config = match kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path).map_err(|error| failed(&error))?;
                Config::from_custom_kubeconfig(file, &options).await.map_err(|error| failed(&error))?
            }
            None => match Config::from_kubeconfig(&options).await {
                Ok(config) => config,
                Err(error) if options.context.is_some() => return Err(failed(&error)),
                Err(error) => Config::incluster().map_err(|_| failed(&error))?,
            },
        };
        // A write repeated behind the caller's back could land after the Lease is lost.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(5));
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        config.headers.push((header::USER_AGENT, HeaderValue::from_static(USER_AGENT)));
        let namespace = config.default_namespace.clone();
        Ok(Self { client: RenewingClient::new(config).map_err(|error| failed(&error))?, server, namespace })
    }

    pub fn server(&self) -> &str {
        &self.server
    }

    /// The namespace of the kubeconfig's context, or of the pod.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Sends the request once, and returns the body of a successful answer.
    pub async fn send(&self, request: Request<Vec<u8>>) -> Result<Vec<u8>, ApiError> {
        within(ANSWER_WITHIN, async { read_all(self.open(request).await?).await }).await
    }

    pub(crate) async fn open(&self, request: Request<Vec<u8>>) -> Result<Response<Body>, ApiError> {
        let response =
            self.client.current().send(request.map(Body::from)).await.map_err(ApiError::transport)?;
        let code = response.status();
        if code.is_success() {
            return Ok(response);
        }
        if code == StatusCode::UNAUTHORIZED {
            self.client.renew();
        }
        let seconds =
            response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let body = read_all(response).await?;
        let status = serde_json::from_slice::<Status>(&body).unwrap_or_else(|_| {
            Status::failure(&format!("{code}: {}", String::from_utf8_lossy(&body).trim()), "")
        });
        Err(ApiError::from_status(status.with_code(code.as_u16()), seconds.map(Duration::from_secs)))
    }
}

pub(crate) fn get(path: &str) -> Result<Request<Vec<u8>>, ApiError> {
    Request::get(path).body(Vec::new()).map_err(ApiError::transport)
}

pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    let late = |_| ApiError::Transport(format!("no answer within {} s", limit.as_secs()));
    tokio::time::timeout(limit, work).await.map_err(late)?
}

/// Appends the next piece of the body. Returns false at its end.
pub(crate) async fn read_more(
    body: &mut Body,
    buffer: &mut Vec<u8>,
    limit: Duration,
) -> Result<bool, ApiError> {
    let frame = within(limit, async { body.frame().await.transpose().map_err(ApiError::transport) }).await?;
    buffer.extend_from_slice(frame.as_ref().and_then(|frame| frame.data_ref()).map_or(&[], |data| data));
    Ok(frame.is_some())
}

async fn read_all(response: Response<Body>) -> Result<Vec<u8>, ApiError> {
    Ok(response.into_body().collect().await.map_err(ApiError::transport)?.to_bytes().into())
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| one_line(&error.to_string()), root_cause)
}
