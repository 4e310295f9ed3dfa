//! The commands for people, with kubectl's habits.

use std::fs::File;
use std::io::{IsTerminal, Write, stdin, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use muster_inspect::plan::{Outlook, manifests};
use muster_inspect::{
    Format, Reader, Report, Scope, Settings, dashboard, explain, groups, jobs, leader, nodes, plan, queues,
};

use crate::cluster::{Access, Remit};
use crate::durations::FairShare;
use crate::{signals, usage};

const WATCH_EVERY: Duration = Duration::from_secs(2);
/// A watch of a large cluster rests so many times as long as its reading took, to spare the API server.
const WATCH_REST: u32 = 5;
/// 1 is an error, and 2 a wrong flag.
const WOULD_WAIT: u8 = 3;
const UNCHECKED: u8 = 4;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the jobs that wait or run, with their place in line and expected start.
    Jobs {
        /// Only the jobs of this queue, and of those below it.
        #[arg(long, value_name = "NAME")]
        queue: Option<String>,
        /// Only the jobs of this user.
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        #[command(flatten)]
        listing: Listing,
        #[command(flatten)]
        remit: Remit,
    },
    /// List the nodes, with their GPUs, health, Bookings and jobs.
    Nodes {
        #[command(flatten)]
        view: View,
        #[command(flatten)]
        watch: Watch,
        #[command(flatten)]
        remit: Remit,
    },
    /// Draw the tree of queues, with their use, quota and borrowing.
    Queues(Listing),
    /// List PodGroups.
    Groups(Listing),
    /// Say why a job waits, and what would let it start.
    Explain {
        /// A PodGroup, a pod or a job: a name, or KIND/NAME such as pytorchjob/bert.
        target: String,
        #[command(flatten)]
        view: View,
        #[command(flatten)]
        watch: Watch,
        #[command(flatten)]
        remit: Remit,
    },
    /// Say whether a job would start now, where, and whom it would evict. It stores nothing.
    ///
    /// The exit status is 0 if it would start now, 3 if it would wait, 4 if not all could be checked, and 1 or 2 on an error.
    Plan {
        /// A file of manifests, or - for standard input. Repeat it for several.
        #[arg(long, short, value_name = "FILE", required = true)]
        filename: Vec<PathBuf>,
        #[command(flatten)]
        view: View,
        #[command(flatten)]
        remit: Remit,
        #[command(flatten)]
        fair_share: FairShare,
    },
    /// Report resource-hours by queue, user or pool.
    Usage(usage::Arguments),
    /// Serve a live, read-only map of the cluster on 127.0.0.1.
    Dashboard {
        /// [default: any that is free]
        #[arg(long)]
        port: Option<u16>,
        #[command(flatten)]
        access: Access,
        #[command(flatten)]
        remit: Remit,
    },
}

#[derive(clap::Args)]
pub struct Listing {
    /// Look in every namespace.
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    #[command(flatten)]
    view: View,
    #[command(flatten)]
    watch: Watch,
}

#[derive(clap::Args)]
pub struct View {
    /// [default: the context's]
    #[arg(long, short)]
    namespace: Option<String>,
    /// [default: text for people]
    #[arg(long, short, value_name = "FORMAT")]
    output: Option<Output>,
    #[command(flatten)]
    access: Access,
}

#[derive(clap::Args)]
pub struct Watch {
    /// Print it again whenever it changes.
    #[arg(long, short)]
    watch: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Json,
    Yaml,
    Wide,
}

impl Listing {
    fn scope<'a>(&self, namespace: &'a str) -> Scope<'a> {
        if self.all_namespaces { Scope::Cluster } else { Scope::Namespace(namespace) }
    }
}

impl View {
    async fn reader(&self) -> Result<Reader> {
        Ok(Reader { connection: self.access.connect().await? })
    }

    fn format(&self) -> Format {
        match self.output {
            None => Format::Text,
            Some(Output::Json) => Format::Json,
            Some(Output::Yaml) => Format::Yaml,
            Some(Output::Wide) => Format::Wide,
        }
    }

    async fn show<R: Report>(
        &self,
        Watch { watch }: &Watch,
        read: impl AsyncFn(&Reader, &str) -> Result<R>,
    ) -> Result<()> {
        let (reader, format, mut shown) = (self.reader().await?, self.format(), None);
        let namespace = reader.namespace(self.namespace.as_deref())?;
        loop {
            let began = Instant::now();
            let (report, rest) =
                (read(&reader, namespace).await?, WATCH_EVERY.max(began.elapsed() * WATCH_REST));
            // Ages alone are no change.
            if shown.replace(report.value()).is_some_and(|last| Some(last) == shown) {
                tokio::time::sleep(rest).await;
                continue;
            }
            let (before, after) = match (watch, format) {
                (false, _) | (_, Format::Json) => ("", ""),
                (_, Format::Yaml) => ("---\n", ""),
                _ if stdout().is_terminal() => ("\x1b[H\x1b[2J", ""),
                _ => ("", "\n"),
            };
            stdout().write_all(before.as_bytes())?;
            print(&(report.render(format)? + after))?;
            warn_if_no_leader(&reader).await;
            if !watch {
                return Ok(());
            }
            tokio::time::sleep(rest).await;
        }
    }
}

/// It comes after the answer, as it can take seconds to be sure.
async fn warn_if_no_leader(reader: &Reader) {
    if leader::is_absent(reader).await {
        _ = writeln!(std::io::stderr(), "warning: {}", leader::ABSENT);
    }
}

/// The stream drops colours unless it is a terminal that wants them.
fn print(text: &str) -> Result<()> {
    let mut stream = anstream::stdout();
    stream.write_all(text.as_bytes())?;
    Ok(stream.flush()?)
}

impl From<Remit> for Settings {
    fn from(remit: Remit) -> Self {
        Self {
            health_signals: remit.health_signals(),
            scheduler_names: remit.scheduler_name,
            workload_kinds: remit.workload_kind,
        }
    }
}

pub async fn main(command: Command) -> Result<ExitCode> {
    match command {
        Command::Queues(it) => it.view.show(&it.watch, async |reader, _| queues::read(reader).await).await?,
        Command::Groups(it) => {
            it.view.show(&it.watch, async |reader, own| groups::read(reader, it.scope(own)).await).await?
        }
        Command::Jobs { queue, user, listing: it, remit } => {
            let (settings, filter) = (remit.into(), jobs::Filter { queue, user });
            it.view
                .show(&it.watch, async |reader, own| {
                    jobs::read(reader, &settings, it.scope(own), &filter).await
                })
                .await?
        }
        Command::Nodes { view, watch, remit } => {
            let settings = remit.into();
            view.show(&watch, async |reader, _| nodes::read(reader, &settings).await).await?
        }
        Command::Explain { target, view, watch, remit } => {
            let settings = remit.into();
            view.show(&watch, async |reader, own| explain::read(reader, &settings, own, &target).await)
                .await?
        }
        Command::Plan { filename, view, remit, fair_share } => {
            return make_plan(&filename, &view, &remit.into(), fair_share.half_life).await;
        }
        Command::Usage(arguments) => print(&usage::report(arguments).await?)?,
        Command::Dashboard { port, access, remit } => {
            let (stop, reader, settings) =
                (signals::stop_token()?, Reader { connection: access.connect().await? }, remit.into());
            let ready = |address| print(&format!("The dashboard is at http://{address}/ until Ctrl-C.\n"));
            stop.run_until_cancelled(dashboard::serve(&reader, &settings, port.unwrap_or(0), ready))
                .await
                .transpose()?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn make_plan(
    files: &[PathBuf],
    view: &View,
    settings: &Settings,
    half_life: Duration,
) -> Result<ExitCode> {
    let mut all = Vec::new();
    for path in files {
        let name = path.display().to_string();
        all.extend(match name.as_str() {
            "-" => manifests::read("standard input", stdin())?,
            _ => manifests::read(&name, File::open(path).with_context(|| format!("cannot read {name}"))?)?,
        });
    }
    let reader = view.reader().await?;
    let plan =
        plan::make(&reader, reader.namespace(view.namespace.as_deref())?, settings, half_life, all).await?;
    // A reader that has stopped reading must not turn "would wait" into success.
    print(&plan.render(view.format())?)
        .or_else(|error| crate::is_closed_pipe(&error).then_some(()).ok_or(error))?;
    warn_if_no_leader(&reader).await;
    Ok(match plan.outlook {
        Outlook::Starts => ExitCode::SUCCESS,
        Outlook::Waits => WOULD_WAIT.into(),
        Outlook::Unknown => UNCHECKED.into(),
    })
}
