//! `muster dashboard`: read-only pages on loopback.
//!
//! Invariant: a page is whole without its script, which only keeps it up to date. The templates escape all that is put into them.

mod address;
mod frame;
mod gpus;
mod job;
mod job_list;
mod live;
mod map;
mod node;
mod node_list;
mod overview;
mod paging;
mod queue;
mod queue_list;
mod search;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use address::Query;
use anyhow::{Context, Result};
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use frame::Page;
use http::{HeaderValue, StatusCode, Uri, header};
use live::{Live, Scene};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::explain::{Leads, Target};
use crate::{Reader, Settings};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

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
    let (live, (loading, mut loaded)) = (Arc::new(Live::new(reader, settings)), mpsc::channel(1));
    let server = async {
        loaded.recv().await.transpose()?;
        ready(listener.local_addr()?)?;
        Ok(axum::serve(listener, routes().with_state(live.clone())).await?)
    };
    tokio::select! {
        never = live.follow(loading) => match never {},
        result = server => result,
    }
}

fn routes() -> axum::Router<Arc<Live>> {
    let file = |kind: &'static str, text: &'static str| get(([(header::CONTENT_TYPE, kind)], text));
    let list = |draw: fn(&Scene, &Query) -> Page| {
        get(move |State(live): State<Arc<Live>>, uri: Uri| async move {
            show(&live, &uri, |it, query| Some(draw(it, query))).await
        })
    };
    let named = |draw: fn(&Scene, &Query, &str) -> Option<Page>| {
        get(
            move |State(live): State<Arc<Live>>, name: Result<Path<String>, PathRejection>, uri: Uri| async move {
                show(&live, &uri, |it, query| draw(it, query, &name.ok()?)).await
            },
        )
    };
    axum::Router::new()
        .route("/", list(overview::page))
        .route("/jobs", list(job_list::page))
        .route("/jobs/{namespace}/{kind}/{name}", get(show_job))
        .route("/groups/{namespace}/{name}", get(show_job))
        .route("/nodes", list(node_list::page))
        .route("/nodes/{name}", named(node::page))
        .route("/queues", list(queue_list::page))
        .route("/queues/{name}", named(queue::page))
        .route("/search", list(search::page))
        .route("/style.css", file("text/css", include_str!("style.css")))
        .route("/refresh.js", file("text/javascript", include_str!("refresh.js")))
        .route("/icon.svg", file("image/svg+xml", include_str!("icon.svg")))
        .fallback(async |State(live): State<Arc<Live>>, uri: Uri| show(&live, &uri, |_, _| None).await)
        .layer(middleware::from_fn(guard))
}

async fn show(live: &Live, uri: &Uri, draw: impl FnOnce(&Scene, &Query) -> Option<Page>) -> Response {
    let (scene, query) = (live.scene().await, Query::of(uri));
    frame::respond(draw(&scene, &query), uri, &query, &live.freshness(&scene))
}

#[derive(Deserialize, Default)]
struct JobPath {
    namespace: String,
    #[serde(default)]
    kind: String,
    name: String,
}

async fn show_job(
    State(live): State<Arc<Live>>,
    path: Result<Path<JobPath>, PathRejection>,
    uri: Uri,
) -> Response {
    let JobPath { namespace, kind, name } = path.map(|it| it.0).unwrap_or_default();
    let found = {
        let (scene, text) = (live.scene().await, format!("{kind}/{name}"));
        let picture = &scene.snapshot.picture;
        let subject = Target::parse(&namespace, &text).and_then(|it| it.find(picture)).ok().flatten();
        subject.map(|it| (Leads::of(&namespace, &it, picture, &live.catalog), it))
    };
    let Some((leads, subject)) = found else { return show(&live, &uri, |_, _| None).await };
    // The scene is not locked meanwhile, so a slow API server holds up no other page.
    let evidence = leads.follow(&live.reader).await;
    show(&live, &uri, |scene, query| {
        Some(job::page(scene, query, (&namespace, &subject), &evidence, &live.settings))
    })
    .await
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
