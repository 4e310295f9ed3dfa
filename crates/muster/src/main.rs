//! The `muster` command: arguments and wiring.

mod crds;
#[cfg(feature = "tools")]
mod demo;
mod run;
mod signals;
#[cfg(feature = "tools")]
mod simulate;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A gang scheduler for Kubernetes GPU clusters.
#[derive(Parser)]
#[command(name = "muster", version, args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the scheduler.
    Run(run::Arguments),
    /// Print the CustomResourceDefinitions as YAML.
    Crds,
    /// Watch gangs start and wait on a real local control plane with simulated GPU nodes.
    #[cfg(feature = "tools")]
    Demo(demo::Arguments),
    /// Replay a trace of jobs through the scheduler on a virtual clock. It needs no cluster.
    #[cfg(feature = "tools")]
    Simulate(simulate::Arguments),
}

// One thread does all I/O; the engine has another of its own.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Run(arguments) => run::main(arguments).await,
        Command::Crds => crds::main(),
        #[cfg(feature = "tools")]
        Command::Demo(arguments) => demo::main(arguments).await,
        #[cfg(feature = "tools")]
        Command::Simulate(arguments) => simulate::main(&arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error.downcast_ref().map(std::io::Error::kind) == Some(std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
