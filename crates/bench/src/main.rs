//! Benchmarks of Muster beside its peers. Internal: this crate is unpublished and free to change.

mod cluster;
mod engine;
mod packing;
mod replay;
mod samples;

use clap::{Parser, Subcommand};

/// Benchmarks of Muster.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    benchmark: Benchmark,
}

#[derive(Subcommand)]
enum Benchmark {
    /// How fast each scheduler binds pods that wait when it starts, and at what cost.
    Bind(cluster::bind::Arguments),
    /// How soon room is used again on a full cluster with a backlog.
    Churn(cluster::churn::Arguments),
    /// The time from a gang's last pod to its last bind, on a quiet cluster.
    Latency(cluster::latency::Arguments),
    /// What Muster costs with many queues, users and guarantees under churn, with and without accounting.
    Tenants(cluster::tenants::Arguments),
    /// The time from the leader's SIGTERM to the standby's first bind.
    Failover(cluster::failover::Arguments),
    /// Whether Muster's memory grows with the groups that have come and gone.
    Memory(cluster::memory::Arguments),
    /// What one tenant's costly input costs another queue.
    Costly(cluster::costly::Arguments),
    /// How the cost of `muster simulate` grows with the backlog and with the queues.
    Replay(replay::Arguments),
    /// The engine alone, on a virtual clock.
    Engine(engine::Arguments),
    /// How much of the GPUs is handed out to pods that share cards, on a trace.
    Packing(packing::Arguments),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let benchmark = Arguments::parse().benchmark;
    anyhow::ensure!(!cfg!(debug_assertions), "figures from a debug build mean nothing; add --release");
    match benchmark {
        Benchmark::Bind(arguments) => cluster::bind::run(arguments).await,
        Benchmark::Churn(arguments) => cluster::churn::run(arguments).await,
        Benchmark::Latency(arguments) => cluster::latency::run(arguments).await,
        Benchmark::Tenants(arguments) => cluster::tenants::run(arguments).await,
        Benchmark::Failover(arguments) => cluster::failover::run(arguments).await,
        Benchmark::Memory(arguments) => cluster::memory::run(arguments).await,
        Benchmark::Costly(arguments) => cluster::costly::run(arguments).await,
        Benchmark::Replay(arguments) => replay::run(&arguments),
        Benchmark::Engine(arguments) => engine::run(&arguments),
        Benchmark::Packing(arguments) => packing::run(&arguments),
    }
}
