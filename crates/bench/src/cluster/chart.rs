//! Times as bars, in one panel for each workload.

use svg::Document;
use svg::node::element::{Line, Rectangle, Text};

use super::schedulers::Scheduler;
use crate::samples::Samples;

const WIDTH: f64 = 760.0;
const BARS_START: f64 = 170.0;
const LONGEST_BAR: f64 = 490.0;
const ROW: f64 = 20.0;

pub struct Bar {
    workload: String,
    scheduler: Scheduler,
    seconds: f64,
    /// `None` for a run that was stopped.
    range: Option<(f64, f64)>,
}

impl Bar {
    /// With no `seconds` if any run was stopped at the limit.
    pub fn new(workload: &str, scheduler: Scheduler, seconds: Option<&Samples>, limit: f64) -> Self {
        Self {
            workload: workload.into(),
            scheduler,
            seconds: seconds.and_then(Samples::median).unwrap_or(limit),
            range: seconds.and_then(Samples::range),
        }
    }

    fn colour(&self) -> &'static str {
        match (self.scheduler, self.range) {
            (Scheduler::Muster, _) => "#1b6ec2",
            (Scheduler::Blind, _) => "#8fb8e0",
            (_, Some(_)) => "#8c8c8c",
            (_, None) => "#d4d4d4",
        }
    }
}

pub fn draw(title: &str, bars: &[Bar]) -> Document {
    let longest = bars.iter().map(|bar| bar.range.map_or(bar.seconds, |(_, most)| most)).fold(1.0, f64::max);
    let x_of = |seconds: f64| (BARS_START + seconds / longest * LONGEST_BAR).round();
    let text = |words: &str, x: f64, y: f64| Text::new(words).set("x", x).set("y", y + 12.0);
    let mut document = Document::new()
        .add(Rectangle::new().set("width", "100%").set("height", "100%").set("fill", "white"))
        .add(text(title, 10.0, 10.0).set("font-size", 15).set("font-weight", "bold"));
    let mut y = ROW;
    for panel in bars.chunk_by(|a, b| a.workload == b.workload) {
        y += ROW;
        document = document.add(text(&panel[0].workload, 10.0, y).set("font-weight", "bold"));
        for bar in panel {
            y += ROW;
            let area = Rectangle::new().set("x", BARS_START).set("y", y).set("height", ROW - 5.0);
            let (end, label) = match bar.range {
                Some((_, most)) => (most, format!("{:.1}", bar.seconds)),
                None => (bar.seconds, format!("stopped at {:.0}", bar.seconds)),
            };
            document = document
                .add(text(&bar.scheduler.name(), BARS_START - 8.0, y).set("text-anchor", "end"))
                .add(area.set("width", x_of(bar.seconds) - BARS_START).set("fill", bar.colour()))
                .add(text(&label, x_of(end) + 6.0, y));
            if let Some((least, most)) = bar.range {
                let line = Line::new().set("y1", y + 7.5).set("y2", y + 7.5).set("stroke", "black");
                document = document.add(line.set("x1", x_of(least)).set("x2", x_of(most)));
            }
        }
        y += ROW / 2.0;
    }
    let height = y + ROW;
    document
        .set("viewBox", (0.0, 0.0, WIDTH, height))
        .set("width", WIDTH)
        .set("height", height)
        .set("font-family", "sans-serif")
        .set("font-size", 12)
}
