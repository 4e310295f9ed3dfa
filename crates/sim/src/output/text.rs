//! The report, as text for a terminal.

use comfy_table::{CellAlignment, Table, presets};

use crate::{Figures, Report};

const NOTHING: &str = "-";

pub fn text(report: &Report) -> String {
    let mut sections = vec![summary(report)];
    if report.queues.len() > 1 {
        sections.push(by_queue(report));
    }
    if report.total.never_started > 0 {
        sections.push(never_started(report));
    }
    sections.join("\n\n") + "\n"
}

fn summary(Report { nodes, gpus_per_node, simulated_seconds, total, .. }: &Report) -> String {
    let Figures { jobs, gangs, started, never_started, evictions, lost_gpu_hours, .. } = total;
    let [mean, median, p99, longest, longest_gang] = waits(total);
    let overall = percent(total.utilisation_overall);
    let utilisation = match total.utilisation_while_waiting {
        Some(_) => format!("{} while jobs wait, {overall} overall", percent(total.utilisation_while_waiting)),
        None => format!("{overall} overall"),
    };
    let (nodes, gpus, gangs) =
        (count(*nodes as usize, "node"), count(*gpus_per_node as usize, "GPU"), count(*gangs, "gang"));
    let lines = [
        ("Cluster", format!("{nodes} of {gpus}, for {}", duration(*simulated_seconds))),
        ("Jobs", format!("{jobs} ({gangs}): {started} started, {never_started} never started")),
        ("Utilisation", utilisation),
        ("Wait", format!("mean {mean}, median {median}, p99 {p99}, longest {longest}")),
        ("Longest gang wait", longest_gang),
        ("Evictions", format!("{evictions}, losing {lost_gpu_hours:.1} GPU-hours")),
    ];
    lines.map(|(label, value)| format!("{label:<19}{value}")).join("\n")
}

fn by_queue(report: &Report) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header([
        "\nQUEUE",
        "\nJOBS",
        "NEVER\nSTARTED",
        "USE WHILE\nJOBS WAIT",
        "USE\nOVERALL",
        "MEAN\nWAIT",
        "MEDIAN\nWAIT",
        "P99\nWAIT",
        "LONGEST\nWAIT",
        "LONGEST\nGANG WAIT",
        "\nEVICTIONS",
        "LOST\nGPU-H",
    ]);
    for queue in &report.queues {
        let figures = &queue.figures;
        let mut row = vec![queue.name.clone(), figures.jobs.to_string(), figures.never_started.to_string()];
        row.extend([figures.utilisation_while_waiting, figures.utilisation_overall].map(percent));
        row.extend(waits(figures));
        row.extend([figures.evictions.to_string(), format!("{:.1}", figures.lost_gpu_hours)]);
        table.add_row(row);
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { 2 }, 0));
        column.set_cell_alignment(if index == 0 { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}

fn never_started(report: &Report) -> String {
    let examples = &report.never_started_examples;
    let mut lines = vec!["Never started:".to_owned()];
    lines.extend(examples.iter().map(|it| format!("  {:?}: {}: {}", it.job, it.reason, it.message)));
    let more = report.total.never_started - examples.len();
    lines.extend((more > 0).then(|| format!("  and {more} more")));
    lines.join("\n")
}

fn waits(figures: &Figures) -> [String; 5] {
    let waits = [
        figures.mean_wait_seconds,
        figures.median_wait_seconds,
        figures.p99_wait_seconds,
        figures.longest_wait_seconds,
        figures.longest_gang_wait_seconds,
    ];
    waits.map(|wait| wait.map_or(NOTHING.into(), duration))
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn percent(fraction: Option<f64>) -> String {
    fraction.map_or(NOTHING.into(), |fraction| format!("{:.1}%", fraction * 100.0))
}

fn duration(seconds: f64) -> String {
    match seconds / 3600.0 {
        _ if seconds < 60.0 => format!("{seconds:.0} s"),
        ..1.0 => format!("{:.1} min", seconds / 60.0),
        hours @ ..10.0 => format!("{hours:.2} h"),
        hours @ ..168.0 => format!("{hours:.1} h"),
        hours => format!("{:.1} days", hours / 24.0),
    }
}
