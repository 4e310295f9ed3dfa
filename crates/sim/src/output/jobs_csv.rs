//! The file that `--jobs-out` writes.

use std::io::Write;

use anyhow::Result;

use crate::History;
use crate::job::seconds;

/// A row for each job, with the run that completed. One that never started has only its name.
pub fn jobs_csv(history: &History, out: impl Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(["job", "start_s", "end_s", "nodes"])?;
    for (job, fate) in &history.jobs {
        let times = fate.completed.map(|run| [run.start, run.end].map(|time| seconds(time).to_string()));
        let [start, end] = times.unwrap_or_default();
        writer.write_record([as_text(&job.name), start, end, fate.nodes.join(" ")])?;
    }
    Ok(writer.flush()?)
}

/// A spreadsheet would run a cell that begins like a formula.
fn as_text(name: &str) -> String {
    if name.starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name.into() }
}
