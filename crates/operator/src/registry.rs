//! Puts metrics in a registry.

use prometheus::Registry;
use prometheus::core::Collector;

/// Returns a handle to the same metric.
pub fn add<M: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<M>,
) -> prometheus::Result<M> {
    let metric = metric?;
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}
