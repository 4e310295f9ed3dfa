//! What every command's output has in common. Colours are always written; the terminal's stream decides on them.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use muster_engine::{Resource, Resources};
use muster_translate::message::one_line;
use muster_translate::readable;
use serde_json::Value;

pub const HEADING: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARY: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Wide,
    Json,
    Yaml,
}

pub trait Report {
    fn text(&self, wide: bool) -> Result<String>;
    fn value(&self) -> Value;

    fn render(&self, format: Format) -> Result<String> {
        Ok(match format {
            Format::Text | Format::Wide => self.text(format == Format::Wide)?,
            Format::Json => serde_json::to_string_pretty(&self.value())? + "\n",
            Format::Yaml => serde_saphyr::to_string(&self.value())?,
        })
    }
}

/// Text from the cluster can hold anything, so it reaches a terminal only through here.
pub fn styled(style: Style, text: impl AsRef<str>) -> String {
    format!("{style}{}{style:#}", one_line(text.as_ref()))
}

pub fn plain(text: impl ToString) -> String {
    one_line(&text.to_string())
}

pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
    let mut writer = tabwriter::TabWriter::new(Vec::new()).padding(3).ansi(true);
    for row in rows {
        writeln!(writer, "{}", row.join("\t"))?;
    }
    let text = String::from_utf8(writer.into_inner()?)?;
    Ok(text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect())
}

pub fn phase_style(phase: &str) -> Style {
    match phase {
        "Pending" => WARY,
        "Failed" => BAD,
        _ => GOOD,
    }
}

/// Without the one of `pods` that every pod takes.
pub fn amounts(resources: &Resources) -> String {
    let asked = resources.iter().filter(|(resource, _)| **resource != Resource::Pods);
    Vec::from_iter(
        asked.map(|(resource, amount)| format!("{} {}", readable(resource, amount), resource.name())),
    )
    .join(", ")
}

pub fn pods(count: impl Into<i64>) -> String {
    match count.into() {
        1 => "1 pod".into(),
        count => format!("{count} pods"),
    }
}

/// In its largest unit, as kubectl shows an age.
pub fn span(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// With at most two decimals, as shared GPUs come in fractions.
pub fn number(amount: f64) -> String {
    ((amount * 100.0).round() / 100.0 + 0.0).to_string()
}

/// How long it is until then.
pub fn until(time: jiff::Timestamp) -> String {
    match time.as_second() - jiff::Timestamp::now().as_second() {
        wait @ 1.. => format!("in {}", span(wait)),
        _ => "any moment".into(),
    }
}

/// The first few, and how many more there are.
pub fn some_of(names: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = names.len().checked_sub(most).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    Vec::from_iter(names.take(most)).join(", ") + &more.unwrap_or_default()
}

pub fn forecast(forecast: &muster_api::Forecast) -> String {
    let (Some(start), Some(latest)) = (&forecast.start, &forecast.latest) else {
        return format!("none: {}", forecast.message.as_deref().unwrap_or_default());
    };
    let (start, latest) = (start.0, latest.0);
    let wait = start.as_second() - jiff::Timestamp::now().as_second();
    let when = if wait > 0 { format!("in about {}", span(wait)) } else { "any moment now".into() };
    format!("{when}, at {start}; by {latest} in nine cases of ten")
}

pub fn as_list(items: &[Value]) -> Value {
    serde_json::json!({"apiVersion": "v1", "kind": "List", "items": items})
}
