//! The Muster binary under measurement.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use muster_local::{ControlPlane, Process};

pub fn build() -> Result<PathBuf> {
    let cargo = std::env::var_os("CARGO").context("run this through `cargo run`, or give --muster")?;
    ensure!(
        Command::new(cargo).args(["build", "--release", "--package=muster"]).status()?.success(),
        "cannot build Muster"
    );
    Ok(std::env::current_exe()?.with_file_name("muster"))
}

/// With its default settings.
pub fn command(binary: &Path, plane: &ControlPlane) -> Command {
    let mut command = Command::new(binary);
    command.args(["run", "--metrics-addr=127.0.0.1:0", "--kubeconfig"]).arg(plane.kubeconfig());
    command
}

pub fn peak_mib(process: &Process) -> Result<f64> {
    Ok(process.peak_memory()? as f64 / f64::from(1 << 20))
}
