//! The report, as text for a terminal.

use comfy_table::{CellAlignment, Table, presets};

use crate::{FaultFigures, Figures, LARGE_GANG, NamedFigures, Report};

const NOTHING: &str = "-";
/// Those who have had most.
const USERS_SHOWN: usize = 20;

pub fn text(report: &Report) -> String {
    let mut sections = vec![summary(report)];
    if report.queues.len() > 1 {
        sections.push(by_name("QUEUE", report.queues.iter()));
    }
    if report.users.len() > 1 {
        let mut users = Vec::from_iter(&report.users);
        users.sort_by(|a, b| b.figures.gpu_hours.total_cmp(&a.figures.gpu_hours));
        let more = (users.len() > USERS_SHOWN)
            .then(|| format!("\nand {} more; -o json lists all", users.len() - USERS_SHOWN));
        sections.push(by_name("USER", users.into_iter().take(USERS_SHOWN)) + &more.unwrap_or_default());
    }
    if report.total.never_started > 0 {
        sections.push(never_started(report));
    }
    sections.join("\n\n") + "\n"
}

fn summary(Report { nodes, gpus_per_node, pools, simulated_seconds, total, .. }: &Report) -> String {
    let Figures { jobs, gangs, started, never_started, evictions, lost_gpu_hours, .. } = total;
    let [mean, median, p99, longest, longest_gang] = waits(total);
    let overall = percent(total.utilisation_overall);
    let utilisation = match total.utilisation_while_waiting {
        Some(_) => format!("{} while jobs wait, {overall} overall", percent(total.utilisation_while_waiting)),
        None => format!("{overall} overall"),
    };
    let shape = |nodes: u32, gpus: u32| {
        format!("{} of {}", count(nodes as usize, "node"), count(gpus as usize, "GPU"))
    };
    let pools = Vec::from_iter(pools.iter().map(|it| {
        format!("{} in {}", shape(it.nodes, it.gpus_per_node), it.name.as_deref().unwrap_or_default())
    }));
    let cluster = if pools.is_empty() { shape(*nodes, *gpus_per_node) } else { pools.join(", ") };
    let gangs = count(*gangs, "gang");
    let timed_out = if total.timed_out > 0 {
        format!(", {} ended by a time limit", total.timed_out)
    } else {
        String::new()
    };
    let lines = [
        ("Cluster", format!("{cluster}, for {}", duration(*simulated_seconds))),
        ("Jobs", format!("{jobs} ({gangs}): {started} started, {never_started} never started{timed_out}")),
        ("Utilisation", utilisation),
        ("Wait", format!("mean {mean}, median {median}, p99 {p99}, longest {longest}")),
        ("Longest gang wait", longest_gang),
        ("Evictions", format!("{evictions}, losing {lost_gpu_hours:.1} GPU-hours")),
    ];
    let lines = lines.into_iter().chain(total.faults.iter().flat_map(fault_lines));
    Vec::from_iter(lines.map(|(label, value)| format!("{label:<19}{value}"))).join("\n")
}

fn fault_lines(it: &FaultFigures) -> [(&'static str, String); 2] {
    let stall = it
        .mean_large_gang_stall_seconds
        .map(|time| format!(", which were whole again after {} on average", duration(time)));
    let large =
        it.large_gang_useful_share.map(|share| format!(", and {} in those gangs", percent(Some(share))));
    [
        (
            "Interruptions",
            format!(
                "{}; {} in gangs of {LARGE_GANG} or more pods{}",
                it.interruptions,
                it.large_gang_interruptions,
                stall.unwrap_or_default()
            ),
        ),
        ("Useful GPU time", percent(it.useful_share) + &large.unwrap_or_default()),
    ]
}

fn by_name<'a>(title: &str, all: impl Iterator<Item = &'a NamedFigures>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header([
        format!("\n{title}").as_str(),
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
    for NamedFigures { name, figures } in all {
        let mut row = vec![name.clone(), figures.jobs.to_string(), figures.never_started.to_string()];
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
