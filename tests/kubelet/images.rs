//! Builds the two images with no registry to pull from.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{repository, run};

pub const BUSYBOX: &str = "localhost/busybox:1";
pub const ARCHIVES: [&str; 2] = ["muster.tar", "busybox.tar"];
const MUSTER: &str = concat!("localhost/muster:", env!("CARGO_PKG_VERSION"));

pub fn build(folder: &Path) -> Result<()> {
    let context = folder.join("context");
    fs::create_dir(&context)?;
    compile(&context.join("muster"))?;
    fs::copy("/bin/busybox", context.join("busybox")).context("install busybox-static")?;
    let busybox = "FROM scratch\nCOPY bin /bin\nENV PATH=/bin\nCMD [\"sleep\", \"99999\"]\n";
    fs::write(context.join("Busybox"), busybox)?;
    fs::create_dir(context.join("bin"))?;
    fs::rename(context.join("busybox"), context.join("bin/busybox"))?;
    for applet in ["ls", "sh", "sleep", "touch", "wc"] {
        std::os::unix::fs::symlink("busybox", context.join("bin").join(applet))?;
    }

    let buildah = || {
        let mut buildah = Command::new("buildah");
        buildah.current_dir(folder).args(["--storage-driver=vfs", "--root=storage", "--runroot=run"]);
        buildah
    };
    let dockerfiles = [repository("Dockerfile"), context.join("Busybox")];
    for ((tag, dockerfile), archive) in [MUSTER, BUSYBOX].into_iter().zip(dockerfiles).zip(ARCHIVES) {
        let prebuilt = format!("--build-context=binary={}", context.display());
        run(buildah()
            .args(["build", "--pull-never", &prebuilt, "--tag", tag, "--file"])
            .arg(dockerfile)
            .arg(&context))?;
        run(buildah().args(["push", tag, &format!("docker-archive:{archive}:{tag}")]))?;
    }

    let container = run(buildah().args(["from", "--pull-never", MUSTER]))?;
    let files = fs::read_dir(folder.join(run(buildah().args(["mount", container.trim()]))?.trim()))?;
    assert_eq!(files.map(|file| Ok(file?.file_name())).collect::<Result<Vec<_>>>()?, ["muster"]);
    Ok(())
}

/// Runs the Dockerfile's own build command, since its first stage has no base image here. It leaves
/// out only the profile, and uses a target folder where it replaces no other test's binary. The
/// dependencies are those that the tests have compiled.
fn compile(binary: &Path) -> Result<()> {
    let dockerfile = fs::read_to_string(repository("Dockerfile"))?;
    let line = dockerfile
        .lines()
        .find_map(|line| line.strip_prefix("RUN cargo rustc "))
        .context("the Dockerfile builds nothing")?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository("")).env("CARGO_TARGET_DIR", env!("CARGO_TARGET_TMPDIR"));
    cargo.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join(".."));
    cargo
        .args(["rustc", "--message-format=json"])
        .args(line.split(' ').filter(|word| *word != "--profile=image"));
    let messages = run(&mut cargo)?;
    let built = messages
        .lines()
        .find_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.to_owned()));
    fs::copy(built.context("cargo built no program")?, binary)?;
    Ok(())
}
