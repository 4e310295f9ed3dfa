//! Benchmarks of Muster beside its peers. Internal: this crate is unpublished and free to change.

mod binds;
mod cluster;
mod engine;
mod memory;
mod muster;
mod packing;
mod samples;

use clap::{Parser, Subcommand};

/// Benchmarks of Muster. With no command, `engine` and `cluster` are run.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    only: Option<Benchmark>,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Muster, kube-scheduler and a blind binder, in turn, on a real API server.
    Cluster(cluster::Arguments),
    /// The engine alone, on a virtual clock.
    Engine,
    /// Muster's memory under churn, and with large pods.
    Memory(memory::Arguments),
    /// How much of the GPUs is handed out to pods that share cards, on a trace.
    Packing(packing::Arguments),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    anyhow::ensure!(!cfg!(debug_assertions), "figures from a debug build mean nothing; add --release");
    match Arguments::parse().only {
        Some(Benchmark::Cluster(arguments)) => cluster::run(&arguments).await,
        Some(Benchmark::Engine) => engine::run(),
        Some(Benchmark::Memory(arguments)) => memory::run(&arguments).await,
        Some(Benchmark::Packing(arguments)) => packing::run(&arguments),
        None => {
            engine::run()?;
            cluster::run(&cluster::Arguments::parse_from([""])).await
        }
    }
}
