//! `muster dashboard`: read-only pages on loopback. They have no script, and the browser is told to run none.

mod map;
mod pages;
mod style;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use axum::extract::{Path, Request, State};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use http::{HeaderValue, StatusCode, Uri, header};
use muster_cluster::Update;
use muster_engine::GroupKey;
use muster_translate::Catalog;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::Reader;
use crate::picture::{self, Picture};
use crate::plan::Settings;

const POLICY: &str =
    "default-src 'none'; style-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

#[derive(Default)]
struct Live {
    picture: Picture,
    /// The kinds whose changes are being missed, and why.
    behind: BTreeMap<&'static str, String>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Live>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Live> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Calls `ready` once the cluster has been read, and then serves for ever. Port 0 is any free one.
pub async fn serve(
    reader: &Reader,
    settings: &Settings,
    port: u16,
    ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("cannot listen on port {port}"))?;
    let (live, (loading, mut loaded)) = (Shared::default(), mpsc::channel(1));
    let translator = picture::translator(&settings.scheduler_names, Catalog::with(&settings.workload_kinds));
    let follow = muster_cluster::follow(reader.connection.clone(), translator, |update| match update {
        Update::Observed(observed) => observed.into_iter().for_each(|it| live.lock().picture.observe(it)),
        Update::Loaded => _ = loading.try_send(Ok(())),
        Update::Behind { resource, verb, error } => {
            live.lock().behind.insert(resource, error.to_string());
            if verb == "list" {
                _ = loading.try_send(Err(reader.complaint(resource, &error)));
            }
        }
        Update::CaughtUp { resource } => _ = live.lock().behind.remove(resource),
    });
    let routes = axum::Router::new()
        .route("/", get(overview))
        .route("/groups/{namespace}/{name}", get(group))
        .route("/style.css", get(([(header::CONTENT_TYPE, "text/css")], style::SHEET)))
        .layer(middleware::from_fn(guard))
        .with_state(live.clone());
    let server = async {
        loaded.recv().await.transpose()?;
        ready(listener.local_addr()?)?;
        Ok(axum::serve(listener, routes).await?)
    };
    tokio::select! {
        never = follow => match never {},
        result = server => result,
    }
}

/// A page elsewhere can point a name of its own at loopback, and would then read with the caller's rights.
async fn guard(request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    // Any port will do, as it may be a tunnel's.
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    if !["127.0.0.1", "localhost", "[::1]"].contains(&name) {
        return (StatusCode::FORBIDDEN, "This page is served only to localhost.\n").into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn overview(State(live): State<Shared>, uri: Uri) -> Html<String> {
    let live = live.lock();
    Html(pages::frame("Cluster", &live.behind, &uri, &pages::overview(&live.picture)).into())
}

async fn group(
    State(live): State<Shared>,
    Path((namespace, name)): Path<(String, String)>,
    uri: Uri,
) -> Response {
    let (live, title) = (live.lock(), format!("{namespace}/{name}"));
    let content = pages::group(&live.picture, &GroupKey::named(namespace, name));
    let status = if content.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let content = content.unwrap_or_else(|| maud::html! { p { "There is no group " (title) "." } });
    (status, Html(String::from(pages::frame(&title, &live.behind, &uri, &content)))).into_response()
}
