//! The `muster` command: arguments and wiring.

mod cluster;
mod crds;
#[cfg(feature = "tools")]
mod demo;
mod durations;
#[cfg(feature = "tools")]
mod inspect;
mod run;
mod signals;
#[cfg(feature = "tools")]
mod simulate;
#[cfg(feature = "tools")]
mod usage;

use std::io::Write;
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
    Run(Box<run::Arguments>),
    /// Print the CustomResourceDefinitions as YAML.
    Crds,
    #[cfg(feature = "tools")]
    #[command(flatten)]
    Inspect(inspect::Command),
    /// Watch gangs start and wait on a real local control plane with simulated GPU nodes.
    #[cfg(feature = "tools")]
    Demo(demo::Arguments),
    /// Replay a trace of jobs through the scheduler on a virtual clock. It needs no cluster.
    #[cfg(feature = "tools")]
    Simulate(simulate::Arguments),
    /// Print a script that completes these commands in a shell.
    #[cfg(feature = "tools")]
    Completion { shell: clap_complete::Shell },
}

// One thread does all I/O; the engine has another of its own.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match perform(Arguments::parse().command).await {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let line = format!("{error:#}").replace(|c: char| c.is_control() && c != '\n', " ");
            _ = writeln!(std::io::stderr(), "error: {line}");
            ExitCode::FAILURE
        }
    }
}

async fn perform(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(arguments) => run::main(*arguments).await?,
        Command::Crds => crds::main()?,
        #[cfg(feature = "tools")]
        Command::Inspect(command) => return inspect::main(command).await,
        #[cfg(feature = "tools")]
        Command::Demo(arguments) => demo::main(arguments).await?,
        #[cfg(feature = "tools")]
        Command::Simulate(arguments) => simulate::main(&arguments)?,
        #[cfg(feature = "tools")]
        Command::Completion { shell } => {
            // The generator would panic on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut <Arguments as clap::CommandFactory>::command(),
                "muster",
                &mut script,
            );
            std::io::stdout().write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref().map(std::io::Error::kind) == Some(std::io::ErrorKind::BrokenPipe)
}
