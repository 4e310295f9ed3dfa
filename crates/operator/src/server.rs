//! Serves `/metrics`, `/healthz` and `/readyz`.

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use http::{StatusCode, header};
use tokio::net::TcpListener;

use crate::health::Health;
use crate::metrics::Metrics;

pub async fn serve(listener: TcpListener, metrics: Arc<Metrics>, health: Arc<Health>) -> std::io::Result<()> {
    let scrape = async move || match metrics.render() {
        Ok(text) => Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    };
    let ready = async move || {
        health.readiness().map(|()| "ok\n").map_err(|why| (StatusCode::SERVICE_UNAVAILABLE, why))
    };
    let routes = Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready));
    axum::serve(listener, routes).await
}
