//! Runs a workload in the benchmarks of an earlier release.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The figure for 5,000 nodes. `None` if that release lacks the workload.
pub fn microseconds(bench: &Path, title: &str) -> Result<Option<f64>> {
    let output = Command::new(bench).args(["engine", "--rounds=1", "--only", title]).output();
    let output = output.with_context(|| format!("cannot run {}", bench.display()))?;
    ensure!(output.status.success(), "{}: {}", bench.display(), String::from_utf8_lossy(&output.stderr));
    let table = String::from_utf8(output.stdout)?;
    let mut rows = table.lines().map(|row| Vec::from_iter(row.split('|').map(str::trim)));
    let figure =
        rows.find(|cells| cells.get(1) == Some(&title)).and_then(|cells| Some(cells.get(3)?.parse()));
    figure.transpose().with_context(|| format!("cannot read this table:\n{table}"))
}
