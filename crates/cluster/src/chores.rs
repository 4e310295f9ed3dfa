//! Runs the translator's CEL on a thread of its own, so that neither the watches nor the engine wait for it.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures::FutureExt;
use muster_translate::Translator;

use crate::shared::Shared;

/// A new leader waits this long for tenants' selectors, so that their groups keep their places.
const PATIENCE: Duration = Duration::from_millis(500);

/// Call it before the first decision. The DeviceClasses' selectors are always finished, as all claims depend on them.
pub async fn catch_up(shared: &Shared<'_>) {
    let started = Instant::now();
    while (started.elapsed() < PATIENCE || shared.translate(|it| it.has_chores_of_classes()))
        && do_one(shared).await
    {}
}

/// It returns only between chores, so none is lost.
pub async fn keep_up_until<T>(shared: &Shared<'_>, end: impl Future<Output = T>) -> T {
    let mut end = pin!(end);
    loop {
        if let Some(ended) = end.as_mut().now_or_never() {
            return ended;
        }
        if !do_one(shared).await {
            tokio::select! {
                ended = &mut end => return ended,
                () = shared.has_chores.notified() => {}
            }
        }
    }
}

/// Returns whether there was one.
async fn do_one(shared: &Shared<'_>) -> bool {
    let Some(chore) = shared.translate(Translator::next_chore) else { return false };
    match tokio::task::spawn_blocking(|| chore.run()).await {
        Ok(done) => shared.translate(|translator| translator.finish_chore(done)),
        Err(error) => tracing::error!(%error, "a CEL selector could not be run, so its claims wait"),
    }
    true
}
