//! `muster queues`.

use anyhow::Result;
use muster_translate::wire;
use serde_json::Value;

use crate::output::{self, GOOD, HEADING, Report, WARY, plain, styled};
use crate::picture::Picture;
use crate::tree::{self, Bar};
use crate::{Reader, Scope};

const BAR_WIDTH: u32 = 20;
const COLUMNS: [&str; 10] =
    ["QUEUE", "STATE", "WAITING", "RUNNING", "RESOURCE", "USE", "USED", "QUOTA", "GUARANTEED", "BORROWED"];

pub struct Queues(Vec<Value>);

pub async fn read(reader: &Reader) -> Result<Queues> {
    reader.list::<wire::Queue, _>(Scope::Cluster).await.map(Queues)
}

impl Report for Queues {
    fn text(&self, wide: bool) -> Result<String> {
        let (picture, mut rows) =
            (Picture::of::<wire::Queue>(&self.0), vec![COLUMNS.map(|it| styled(HEADING, it)).to_vec()]);
        let mut faults = String::new();
        for branch in tree::branches(&picture, wide) {
            let line = |words| format!("{}: {}\n", styled(WARY, branch.name), plain(words));
            faults.extend(branch.faults.iter().map(line));
            let state =
                styled(if ["Open", "Parent"].contains(&branch.state) { GOOD } else { WARY }, branch.state);
            let mut first = Some([
                plain(format!("{}{}", branch.stem, branch.name)),
                state,
                plain(branch.waiting),
                plain(branch.running),
            ]);
            for bar in &branch.bars {
                rows.push(
                    first
                        .take()
                        .unwrap_or_default()
                        .into_iter()
                        .chain([plain(&bar.label), draw(bar)])
                        .chain(bar.figures())
                        .collect(),
                );
            }
            rows.extend(first.map(|cells| cells.into_iter().chain(<[String; 6]>::default()).collect()));
        }
        Ok(output::table(rows)? + if faults.is_empty() { "" } else { "\n" } + &faults)
    }

    fn value(&self) -> Value {
        output::as_list(&self.0)
    }
}

/// Each part has a character of its own, so the bar reads without colour.
fn draw(bar: &Bar) -> String {
    let Some(parts) = bar.parts(BAR_WIDTH) else { return "no quota".into() };
    let [own, borrowed] = parts.map(|cells| cells as usize);
    let free = "·".repeat((BAR_WIDTH as usize).saturating_sub(own + borrowed));
    format!("{}{}{free}", styled(GOOD, "█".repeat(own)), styled(WARY, "▒".repeat(borrowed)))
}
