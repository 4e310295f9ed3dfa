//! Many cases against one cluster, since starting one costs more than most cases do.

use futures::future::{LocalBoxFuture, join_all};

use super::*;

/// Runs the functions at once, each with the cluster, and names every one that fails.
macro_rules! cases {
    ($cluster:expr, [$($case:path),+ $(,)?]) => {
        run_cases(vec![$((stringify!($case), Box::pin($case($cluster)))),+])
    };
}
pub(crate) use cases;

pub async fn run_cases(cases: Vec<(&str, LocalBoxFuture<'_, Result<()>>)>) -> Result<()> {
    let (names, cases): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let outcomes = names.into_iter().zip(join_all(cases).await);
    let failures: Vec<_> =
        outcomes.filter_map(|(name, outcome)| Some(format!("{name}: {:#}", outcome.err()?))).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n\n"));
    Ok(())
}
