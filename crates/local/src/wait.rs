//! Waits on a condition, so that nothing need sleep for a fixed time.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Repeats `check` until it succeeds. After `limit` it fails with the check's last error.
pub async fn wait_for<T>(
    what: &str,
    limit: Duration,
    mut check: impl AsyncFnMut() -> Result<T>,
) -> Result<T> {
    let started = Instant::now();
    loop {
        match check().await {
            Err(_) if started.elapsed() < limit => {
                let pause =
                    (started.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(250));
                tokio::time::sleep(pause).await;
            }
            result => return result.with_context(|| format!("waited {} s for {what}", limit.as_secs())),
        }
    }
}
