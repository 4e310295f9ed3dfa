//! Installs Kubernetes' programs from conda-forge.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::{HELM_VERSION, Tool, progress};

/// The newest that conda-forge has.
const ETCD_VERSION: &str = "3.4.16";
/// Written last, so that an interrupted install is not taken for a whole one.
const COMPLETE: &str = "complete";

pub fn find() -> Option<PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH")?).collect();
    let mut paths = ["micromamba", "mamba", "conda"]
        .into_iter()
        .flat_map(|name| folders.iter().map(move |f| f.join(name)));
    paths.find(|path| path.is_file())
}

pub struct Package<'a> {
    tool: Tool,
    name: &'static str,
    version: &'a str,
}

impl<'a> Package<'a> {
    pub fn of(tool: Tool, kubernetes: &'a str) -> Self {
        let (name, version) = match tool {
            Tool::Etcd => ("etcd", ETCD_VERSION),
            Tool::Helm => ("kubernetes-helm", HELM_VERSION),
            Tool::Kubectl => ("kubernetes-client", kubernetes),
            Tool::ApiServer | Tool::ControllerManager | Tool::Scheduler | Tool::Kubelet => {
                ("kubernetes-server", kubernetes)
            }
        };
        Self { tool, name, version }
    }

    fn prefix(&self, cache: &Path) -> PathBuf {
        cache.join(format!("conda-{}-{}", self.name, self.version))
    }

    pub fn installed(&self, cache: &Path) -> Option<PathBuf> {
        let prefix = self.prefix(cache);
        Some(prefix.join("bin").join(self.tool.name()))
            .filter(|path| path.is_file() && prefix.join(COMPLETE).is_file())
    }

    pub fn install(&self, conda: &Path, cache: &Path) -> Result<PathBuf> {
        let (prefix, spec) = (self.prefix(cache), format!("{}={}", self.name, self.version));
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        let spinner =
            progress(&format!("{} {} from conda-forge", self.name, self.version), ProgressBar::new_spinner());
        let mut command = Command::new(conda);
        command.args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel=conda-forge",
            &spec,
            "--prefix",
        ]);
        let output = command.arg(&prefix).output();
        spinner.finish_and_clear();

        let output = output.with_context(|| format!("cannot run {}", conda.display()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{} cannot install {spec}: {}", conda.display(), complaint.trim());
        fs::write(prefix.join(COMPLETE), "")?;
        self.installed(cache).with_context(|| format!("{spec} has no {}", self.tool.name()))
    }
}
