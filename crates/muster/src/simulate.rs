//! `muster simulate`: a trace through the engine, with no cluster.

use std::fs::File;
use std::io::{Write, stderr, stdout};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use muster_api::keys::DEFAULT_QUEUE;
use muster_api::limits::MAX_SPARES;
use muster_sim::trace::{self, QueueColumn, Trace};
use muster_sim::{
    Faults, Hardware, Millis, NodePool, Queues, Report, Setup, TextFile, forecast_stride, generate,
    generate_training, output, replay,
};

use crate::durations::{self, FairShare};

#[derive(clap::Args)]
pub struct Arguments {
    /// Muster's log, or a CSV file with the columns job, queue, submit_s, duration_s and gpus, and perhaps user, priority and pool. Default: a generated week of jobs.
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// How many nodes the cluster has.
    #[arg(long, value_name = "N", default_value_t = 32, allow_negative_numbers = true)]
    nodes: u32,

    /// A job that asks for more than this is a gang of whole nodes.
    #[arg(long, value_name = "N", default_value_t = 8, allow_negative_numbers = true)]
    gpus_per_node: u32,

    /// Nodes of one shape, such as h100=32x8, in place of --nodes. Repeat it for several. Traces and Queues know them by the name.
    #[arg(long, value_name = "NAME=NODESxGPUS", conflicts_with_all = ["nodes", "gpus_per_node"])]
    pool: Vec<NodePool>,

    /// Put the nodes in racks of this size. Each gang then stays in one rack, unless --segment cuts it.
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    nodes_per_rack: Option<u32>,

    /// Cut each gang into segments of this many nodes, each in one rack.
    #[arg(long, value_name = "N", requires = "nodes_per_rack", allow_negative_numbers = true)]
    segment: Option<u32>,

    /// Send every job to one queue with no ceiling.
    #[arg(long, conflicts_with = "queues")]
    single_queue: bool,

    /// Queue manifests, as kubectl takes or prints them. Default: no queue has a ceiling.
    #[arg(long, value_name = "FILE")]
    queues: Option<PathBuf>,

    /// Give each job its true duration as maxRuntimeSeconds.
    #[arg(long)]
    declare_runtimes: bool,

    #[command(flatten)]
    fair_share: FairShare,

    /// Add to --jobs-out the forecast that each waiting job got when it was submitted. Of over 3,000 such jobs, a sample gets one.
    #[arg(long, requires = "jobs_out")]
    forecast: bool,

    /// Break nodes as this CSV file says, with the columns node, down_s and up_s. Generated jobs are then longer and larger, and last as long as the faults do.
    #[arg(long, value_name = "FILE", conflicts_with = "declare_runtimes")]
    faults: Option<PathBuf>,
    /// With --faults, how long a job that was cut short takes to get back to work, once it has all its pods.
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = durations::parse, requires = "faults")]
    restart_time: Duration,
    /// With --faults, how often every job saves its work. With 0, none does.
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = durations::parse, requires = "faults")]
    checkpoint_interval: Duration,
    /// With --faults, the recovery.spares of each gang of 16 or more pods.
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_SPARES)), requires = "faults")]
    spares: u32,
    /// With --faults, for how long after a node's fault gangs of several nodes go there last. 0 turns it off.
    #[arg(long, value_name = "DURATION", default_value = "14d", value_parser = durations::parse, requires = "faults")]
    probation: Duration,
    /// Chooses the generated jobs.
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "trace")]
    seed: u64,

    /// Write each job's start, end and nodes as CSV.
    #[arg(long, value_name = "FILE")]
    jobs_out: Option<PathBuf>,

    /// Draw use and waits over time as SVG.
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,

    /// How to print the report.
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut hardware = match arguments.pool.is_empty() {
        true => Hardware::new(arguments.nodes, arguments.gpus_per_node)?,
        false => Hardware::of_pools(arguments.pool.clone())?,
    };
    if let Some(nodes) = arguments.nodes_per_rack {
        hardware = hardware.in_racks(nodes, arguments.segment)?;
    }
    let queues = arguments.queues.as_deref().map(|path| Queues::parse(&TextFile::read(path)?)).transpose()?;
    let faults = load_faults(arguments, &hardware)?;
    let (Trace { jobs, notices }, source) = load_jobs(arguments, &hardware, queues.as_ref(), &faults)?;
    for notice in queues.iter().flat_map(|queues| &queues.notices).chain(&notices) {
        writeln!(stderr(), "note: {notice}")?;
    }
    let queues = queues.unwrap_or_else(|| Queues::unlimited(&jobs));
    check_outputs(arguments)?;

    let style =
        ProgressStyle::with_template("Simulating {wide_bar} {human_pos}/{human_len} jobs, {elapsed}")?;
    let bar = ProgressBar::new(jobs.len() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    let mut setup = Setup {
        declare_runtimes: arguments.declare_runtimes,
        half_life: arguments.fair_share.half_life,
        faults,
        ..Setup::new(hardware, queues)
    };
    if arguments.forecast {
        setup.forecast_one_in = Some(forecast_stride(&replay(jobs.clone(), &setup, drop)?));
    }
    let history = replay(jobs, &setup, move |completed| bar.set_position(completed as u64))?;

    for warning in &history.warnings {
        writeln!(stderr(), "warning: {warning}")?;
    }
    if let Some(path) = &arguments.jobs_out {
        write_file(path, |file| output::jobs_csv(&history, file))?;
    }
    if let Some(path) = &arguments.chart {
        write_file(path, |mut file| Ok(file.write_all(output::chart(&history, &source).as_bytes())?))?;
    }
    let report = Report::of(&history);
    match arguments.output {
        Format::Text => write!(stdout(), "{source}\n\n{}", output::text(&report))?,
        Format::Json => writeln!(stdout(), "{}", serde_json::to_string_pretty(&report)?)?,
    }
    Ok(())
}

fn load_faults(arguments: &Arguments, hardware: &Hardware) -> Result<Faults> {
    let Some(path) = &arguments.faults else { return Ok(Faults::default()) };
    Ok(Faults {
        outages: trace::outages(&TextFile::read(path)?, hardware)?,
        restart_time: arguments.restart_time.as_millis() as Millis,
        checkpoint_interval: Some(arguments.checkpoint_interval.as_millis() as Millis).filter(|it| *it > 0),
        probation: arguments.probation,
        spares: arguments.spares,
    })
}

/// The jobs, and a title that says where they come from.
fn load_jobs(
    arguments: &Arguments,
    hardware: &Hardware,
    queues: Option<&Queues>,
    faults: &Faults,
) -> Result<(Trace, String)> {
    let Some(path) = &arguments.trace else {
        let names = match arguments.single_queue {
            true => vec![DEFAULT_QUEUE.into()],
            false => queues.map(Queues::leaves).unwrap_or_default(),
        };
        let (jobs, title) = match arguments.faults {
            None => (generate(hardware, &names, arguments.seed)?, "A generated week of jobs"),
            Some(_) => (
                generate_training(hardware, &names, arguments.seed, faults.period())?,
                "Generated training jobs",
            ),
        };
        return Ok((Trace { jobs, notices: Vec::new() }, format!("{title} (seed {})", arguments.seed)));
    };
    let column = match arguments.single_queue {
        true => QueueColumn::Ignored,
        false => queues.map_or(QueueColumn::AnyName, QueueColumn::OneOf),
    };
    let title = format!("The jobs of {}", path.file_name().unwrap_or_default().display());
    Ok((trace::parse(&TextFile::read(path)?, column)?, title))
}

/// Fails before a long replay rather than after it, and empties no file.
fn check_outputs(Arguments { trace, queues, faults, jobs_out, chart, .. }: &Arguments) -> Result<()> {
    let mut taken = vec![("--trace", trace), ("--queues", queues), ("--faults", faults)];
    for (flag, output) in [("--jobs-out", jobs_out), ("--chart", chart)] {
        // Opening a pipe just to look at it would end its reader.
        let Some(path) = output.as_ref().filter(|path| !path.exists() || path.is_file() || path.is_dir())
        else {
            continue;
        };
        let is_same =
            |other: &PathBuf| other.is_file() && same_file::is_same_file(path, other).unwrap_or(false);
        if let Some((other, _)) = taken.iter().find(|(_, other)| other.as_ref().is_some_and(is_same)) {
            bail!("{flag} would overwrite {}, the file of {other}; choose another name", path.display());
        }
        File::options().append(true).create(true).open(path).with_context(|| cannot_write(path))?;
        taken.push((flag, output));
    }
    Ok(())
}

fn write_file(path: &Path, write: impl FnOnce(File) -> Result<()>) -> Result<()> {
    File::create(path).map_err(Into::into).and_then(write).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
