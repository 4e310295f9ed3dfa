//! How the engine's cost grows with the cluster and with the backlog.

mod devices;
mod driver;
mod release;
mod tenants;
mod workloads;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use devices::Source;
use muster_engine::{Layout, SegmentRule, Topology};
use workloads::{Event, admission, event, large_gang, large_job, reclaim};

use crate::samples::Samples;

#[derive(clap::Args)]
pub struct Arguments {
    /// How often each workload runs.
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Run only the workloads whose title has this in it.
    #[arg(long, default_value = "")]
    only: String,
    /// The two sizes of cluster.
    #[arg(long, num_args = 2, default_values_t = [500, 5000])]
    nodes: Vec<usize>,
    /// The muster-bench of an earlier release. It takes turns with this one at the workloads that both have.
    #[arg(long, conflicts_with = "nodes")]
    release: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let [small, large] = [0, 1].map(|index| arguments.nodes[index]);
    println!(
        "| Workload, µs | {small} nodes | {large} nodes | Ratio | Release, {large} nodes | To the release |"
    );
    println!("|---|---|---|---|---|---|");
    let in_a_block = Layout {
        topology: Topology { required: vec!["block".into()], preferred: vec!["rack".into()] },
        ..Layout::default()
    };
    arguments.row("Admission, per pod", |nodes| admission(nodes, &Layout::default()))?;
    arguments.row("Admission with a topology, per pod", |nodes| admission(nodes, &in_a_block))?;
    for (name, kind) in
        [("Unrelated", Event::Unrelated), ("Contested", Event::Contested), ("Fragmented", Event::Fragmented)]
    {
        for backlog in [100, 10_000] {
            arguments.row(&format!("{name} event, {backlog} gangs waiting"), |nodes| {
                event(nodes, backlog, kind, &Layout::default())
            })?;
        }
    }
    arguments.row("Contested event, the first gangs in segments", |nodes| {
        event(nodes, 10_000, Event::Contested, &in_segments(4))
    })?;
    arguments.row("Event among 200 queues and 2,000 users", tenants::event)?;
    arguments.row("512 GPUs, placed on free nodes", |nodes| Ok(reclaim(nodes, false)?.1))?;
    arguments.row("512 GPUs, their victims chosen on full nodes", |nodes| Ok(reclaim(nodes, true)?.0))?;
    arguments.row("512 GPUs, reclaimed on full nodes", |nodes| Ok(reclaim(nodes, true)?.1))?;
    for (rule, apart) in [("no rule", false), ("hostname anti-affinity", true)] {
        let title = format!("A pod for every fifth node, with {rule}, per pod");
        arguments.row(&title, |nodes| Ok(large_gang(nodes / 5, nodes, apart)?.0))?;
    }
    arguments.compare_segments()?;
    arguments.compare_sources_of_gpus()?;
    if arguments.only.is_empty() {
        println!("\nNode checks for a gang with hostname anti-affinity");
        for (pods, nodes) in [(100, 500), (100, 5000), (1000, 5000)] {
            println!("  {pods} pods, {nodes} nodes: {}", large_gang(pods, nodes, true)?.1);
        }
    }
    println!(
        "\nPeak memory, the testbed's too: {} MiB",
        muster_local::peak_memory(std::process::id())? >> 20
    );
    Ok(())
}

impl Arguments {
    fn compare_segments(&self) -> Result<()> {
        let layouts =
            [("No segments", Layout::default()), ("64 segments of 16, each in a rack", in_segments(16))];
        self.compare("1,024 pods on 5,000 nodes, with segments or not", "µs", layouts, |layout| {
            large_job(5000, layout)
        })
    }

    fn compare_sources_of_gpus(&self) -> Result<()> {
        let title = format!("GPUs on {} nodes, by plugin or DRA", devices::NODES);
        let sources = [
            ("Device plugin", Source::Plugin),
            ("DRA, as an extended resource", Source::ExtendedResource),
            ("DRA, by a claim", Source::Claim),
        ];
        self.compare(&title, "µs per pod", sources, |source| devices::admission(*source))
    }

    /// Times the cases in turn, and gives each as a ratio to the first.
    fn compare<T, const N: usize>(
        &self,
        title: &str,
        unit: &str,
        cases: [(&str, T); N],
        measure: impl Fn(&T) -> Result<Duration>,
    ) -> Result<()> {
        let mut cases = cases.map(|(name, case)| (name, case, Samples::default()));
        for _ in (0..self.rounds).filter(|_| title.contains(&self.only)) {
            for (_, case, samples) in &mut cases {
                samples.push(measure(case)?.as_secs_f64() * 1e6);
            }
        }
        let Some(first) = cases[0].2.median() else { return Ok(()) };
        println!("\n| {title} | {unit} | Ratio |\n|---|---|---|");
        for (name, _, samples) in &cases {
            println!(
                "| {name} | {} | {:.2} |",
                samples.show(1),
                samples.median().unwrap_or_default() / first
            );
        }
        Ok(())
    }

    fn row(&self, title: &str, measure: impl Fn(usize) -> Result<Duration>) -> Result<()> {
        let (mut samples, mut released) = (<[Samples; 2]>::default(), Samples::default());
        for _ in (0..self.rounds).filter(|_| title.contains(&self.only)) {
            for (nodes, samples) in self.nodes.iter().copied().zip(&mut samples) {
                samples.push(measure(nodes)?.as_secs_f64() * 1e6);
            }
            if let Some(bench) = &self.release {
                release::microseconds(bench, title)?.into_iter().for_each(|it| released.push(it));
            }
        }
        let [small, large] = samples;
        if let Some((less, more)) = small.median().zip(large.median()) {
            let [small, large, earlier] =
                [&small, &large, &released].map(|it| it.show(usize::from(less < 100.0)));
            let to_release = released.median().map(|it| format!("{:.3}", more / it)).unwrap_or_default();
            println!("| {title} | {small} | {large} | {:.2} | {earlier} | {to_release} |", more / less);
        }
        Ok(())
    }
}

/// Each segment goes in one rack.
fn in_segments(size: u32) -> Layout {
    let topology = Topology { required: vec!["rack".into()], preferred: Vec::new() };
    Layout { segments: vec![SegmentRule { size, topology, ..Default::default() }], ..Layout::default() }
}
