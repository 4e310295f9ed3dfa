//! Builds Kubernetes' programs from their Go module, for a version that cannot be had otherwise.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::{Tool, progress};

const MODULE: &str = "k8s.io/kubernetes";

pub struct Build<'a> {
    tool: Tool,
    version: &'a str,
}

impl<'a> Build<'a> {
    /// `None` for a tool that is no part of Kubernetes.
    pub fn of(tool: Tool, version: &'a str) -> Option<Self> {
        (!matches!(tool, Tool::Etcd | Tool::Helm)).then_some(Self { tool, version })
    }

    fn path(&self, cache: &Path) -> PathBuf {
        cache.join(format!("go-{}", self.version)).join(self.tool.name())
    }

    pub fn installed(&self, cache: &Path) -> Option<PathBuf> {
        Some(self.path(cache)).filter(|path| path.is_file())
    }

    pub fn install(&self, cache: &Path) -> Result<PathBuf> {
        let what =
            format!("{} {} by building it with Go, which takes minutes", self.tool.name(), self.version);
        let spinner = progress(&what, ProgressBar::new_spinner());
        let built = self.build(cache);
        spinner.finish_and_clear();
        built
    }

    fn build(&self, cache: &Path) -> Result<PathBuf> {
        let (folder, name) = (tempfile::tempdir_in(cache)?, self.tool.name());
        let go = |arguments: &[&str]| {
            let output =
                Command::new("go").current_dir(&folder).env("CGO_ENABLED", "0").args(arguments).output();
            let output = output.context("cannot run go")?;
            let complaint = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "go {} failed: {}", arguments[0], complaint.trim());
            Ok(output.stdout)
        };
        let found = go(&["list", "-m", "-f", "{{.GoMod}}", &format!("{MODULE}@v{}", self.version)])?;
        let theirs = fs::read_to_string(String::from_utf8(found)?.trim())?;
        fs::write(folder.path().join("go.mod"), self.module_file(&theirs))?;

        let minor = self.version.split('.').nth(1).unwrap_or_default();
        let stamps = [("gitVersion", &*format!("v{}", self.version)), ("gitMajor", "1"), ("gitMinor", minor)]
            .map(|(variable, value)| format!("-X k8s.io/component-base/version.{variable}={value}"));
        let (flags, package) =
            (format!("-ldflags=-s -w {}", stamps.join(" ")), format!("{MODULE}/cmd/{name}"));
        go(&["build", "-mod=mod", "-gcflags=all=-dwarf=false", &flags, "-o", name, &package])?;
        let path = self.path(cache);
        fs::create_dir_all(path.parent().unwrap_or(cache))?;
        fs::rename(folder.path().join(name), &path)?;
        Ok(path)
    }

    /// Kubernetes names the modules of its own tree at `v0.0.0`. Each is published with the release's minor and patch.
    fn module_file(&self, theirs: &str) -> String {
        let published = self.version.replacen("1.", "v0.", 1);
        let mut lines = vec!["module build".into(), format!("require {MODULE} v{}", self.version)];
        for line in theirs.lines() {
            match Vec::from_iter(line.split_whitespace())[..] {
                ["go", _] => lines.push(line.into()),
                [module, "=>", folder] if folder.starts_with("./staging/") => {
                    lines.push(format!("replace {module} => {module} {published}"))
                }
                _ => {}
            }
        }
        lines.join("\n") + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_modules_of_kubernetes_own_tree_are_pinned_to_the_release() {
        let theirs = "go 1.26.0\nrequire (\n\tk8s.io/api v0.0.0\n\tk8s.io/klog/v2 v2.1.0\n)\n\
            replace (\n\tk8s.io/api => ./staging/src/k8s.io/api\n)\n";
        assert_eq!(
            Build::of(Tool::Scheduler, "1.37.2").unwrap().module_file(theirs),
            "module build\nrequire k8s.io/kubernetes v1.37.2\ngo 1.26.0\nreplace k8s.io/api => k8s.io/api v0.37.2\n"
        );
    }
}
