//! A proxy on loopback between Muster and the real API server, which fails when told to.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::*;

pub enum Fault {
    None,
    /// Answers with this code, and passes nothing on.
    Reject(u16),
    /// Passes the request on, and answers 504.
    LoseAnswer,
    /// Passes the request on, and then sends no byte of the answer's body, as a dead connection does.
    Silence,
    /// Passes the request on once the token is cancelled.
    HoldUntil(CancellationToken),
}

/// Chooses a fault from the method and the path with its query.
type Rule = Box<dyn FnMut(&str, &str) -> Fault + Send>;

pub struct Proxy {
    pub kubeconfig: PathBuf,
    rule: Arc<Mutex<Rule>>,
    streams: Arc<Mutex<CancellationToken>>,
    _server: JoinSet<std::io::Result<()>>,
}

impl Proxy {
    /// It passes requests on with the token of Muster's account.
    pub async fn start(cluster: &Cluster) -> Result<Self> {
        let upstream = Api::new(&cluster.kubeconfig_for(HOME, "muster").await?).await?;
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        let kubeconfig = cluster.plane.file(&format!("kubeconfig-{}", address.port()));
        Endpoint { server: format!("http://{address}"), token: "none".into(), ..cluster.plane.admin.clone() }
            .write_kubeconfig(&kubeconfig)?;

        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Box::new(|_, _| Fault::None)));
        let streams = Arc::new(Mutex::new(CancellationToken::new()));
        let shared = (upstream, rule.clone(), streams.clone());
        let handler = async move |request: Request| {
            let (upstream, rule, streams) = shared;
            let fault = rule.lock().unwrap()(request.method().as_str(), &request.uri().to_string());
            let cut = streams.lock().unwrap().clone();
            serve(upstream, request, fault, cut)
                .await
                .unwrap_or_else(|_| StatusCode::BAD_GATEWAY.into_response())
        };
        let mut server = JoinSet::new();
        server.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Ok(Self { kubeconfig, rule, streams, _server: server })
    }

    pub fn set(&self, rule: impl FnMut(&str, &str) -> Fault + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }

    /// Holds back the requests whose path has `part`, until the token is cancelled.
    pub fn hold(&self, part: &'static str) -> CancellationToken {
        let token = CancellationToken::new();
        let release = token.clone();
        self.set(
            move |_, path| if path.contains(part) { Fault::HoldUntil(token.clone()) } else { Fault::None },
        );
        release
    }

    /// Breaks off every answer that is still being sent, which is to say the watches.
    pub fn cut_streams(&self) {
        std::mem::take(&mut *self.streams.lock().unwrap()).cancel();
    }
}

async fn serve(upstream: Api, request: Request, fault: Fault, cut: CancellationToken) -> Result<Response> {
    match &fault {
        Fault::Reject(code) => {
            return Ok(
                (StatusCode::from_u16(*code)?, [(header::RETRY_AFTER, "1")], "injected").into_response()
            );
        }
        Fault::HoldUntil(token) => token.cancelled().await,
        Fault::None | Fault::LoseAnswer | Fault::Silence => {}
    }
    let (mut parts, body) = request.into_parts();
    parts.headers.remove(header::AUTHORIZATION);
    let body = axum::body::to_bytes(body, usize::MAX).await?;
    let response = upstream.client.send(Request::from_parts(parts, body.to_vec().into())).await?;
    if matches!(fault, Fault::LoseAnswer) {
        return Ok(StatusCode::GATEWAY_TIMEOUT.into_response());
    }
    let (mut parts, body) = response.into_parts();
    parts.headers.remove(header::TRANSFER_ENCODING);
    if matches!(fault, Fault::Silence) {
        let nothing = futures::stream::pending::<Result<Vec<u8>, axum::Error>>();
        return Ok(Response::from_parts(parts, Body::from_stream(nothing)));
    }
    let data = Body::new(body).into_data_stream().take_until(cut.clone().cancelled_owned());
    let breaks = futures::stream::iter([()])
        .filter_map(move |()| std::future::ready(cut.is_cancelled().then(|| Err(axum::Error::new("cut")))));
    Ok(Response::from_parts(parts, Body::from_stream(data.chain(breaks))))
}
