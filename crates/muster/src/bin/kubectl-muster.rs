//! Lets kubectl find Muster as a plugin. It runs the `muster` that is installed beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let muster = std::env::current_exe().unwrap_or_default().with_file_name("muster");
    let error = Command::new(&muster).args(std::env::args_os().skip(1)).exec();
    eprintln!("error: cannot run {}: {error}", muster.display());
    ExitCode::FAILURE
}
