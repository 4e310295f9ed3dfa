//! Finds the Kubernetes programs, fetching each once.

mod conda;
mod download;
mod go;

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

const KUBERNETES_VERSION: &str = "1.34.3";
const HELM_VERSION: &str = "4.2.0";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Etcd,
    ApiServer,
    ControllerManager,
    Scheduler,
    Kubelet,
    Kubectl,
    Helm,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
            Self::Kubelet => "kubelet",
            Self::Kubectl => "kubectl",
            Self::Helm => "helm",
        }
    }
}

#[derive(Clone)]
pub struct Tools {
    /// A folder of programs that the user has provided.
    assets: Option<PathBuf>,
    cache: PathBuf,
    conda: Option<PathBuf>,
    /// Kubernetes' own programs are built from source.
    builds: bool,
    /// Stands in for `https://` in download addresses.
    mirror: String,
    kubernetes_version: String,
}

impl Tools {
    pub fn from_env() -> Result<Self> {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user_cache = || path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = path("MUSTER_CACHE_DIR").or_else(|| Some(user_cache()?.join("muster")));
        Ok(Self {
            assets: path("KUBEBUILDER_ASSETS"),
            cache: cache.context("there is no home folder to keep Kubernetes in; set MUSTER_CACHE_DIR")?,
            conda: conda::find(),
            builds: path("MUSTER_BUILD_KUBERNETES").is_some(),
            mirror: "https://".into(),
            kubernetes_version: env::var("MUSTER_KUBERNETES_VERSION")
                .unwrap_or_else(|_| KUBERNETES_VERSION.into()),
        })
    }

    /// The 37 of 1.37.2, as the API server's program says it. One that the user provides may be of any version.
    pub async fn kubernetes_minor(&self) -> Result<u32> {
        let mut ask = std::process::Command::new(self.path(Tool::ApiServer).await?);
        let output = tokio::task::spawn_blocking(move || ask.arg("--version").output()).await??;
        let answer = String::from_utf8_lossy(&output.stdout);
        let minor = answer.split('.').nth(1).and_then(|minor| minor.parse().ok());
        minor.with_context(|| format!("kube-apiserver gives its version as {answer:?}"))
    }

    /// From `KUBEBUILDER_ASSETS` or the cache; else from source, if that is asked for; else from conda-forge; else from the project's own releases.
    pub async fn path(&self, tool: Tool) -> Result<PathBuf> {
        let tools = self.clone();
        tokio::task::spawn_blocking(move || tools.fetch(tool)).await?
    }

    fn fetch(&self, tool: Tool) -> Result<PathBuf> {
        if let Some(given) =
            self.assets.as_ref().map(|folder| folder.join(tool.name())).filter(|path| path.is_file())
        {
            return Ok(given);
        }
        let package = conda::Package::of(tool, &self.kubernetes_version);
        let release = download::Release::of(tool, &self.kubernetes_version);
        let _lock = lock(&self.cache)
            .with_context(|| format!("cannot write to {}; set MUSTER_CACHE_DIR", self.cache.display()))?;
        if let Some(cached) = package.installed(&self.cache).or_else(|| release.installed(&self.cache)) {
            return Ok(cached);
        }
        if let Some(build) = go::Build::of(tool, &self.kubernetes_version).filter(|_| self.builds) {
            return build.installed(&self.cache).map_or_else(|| build.install(&self.cache), Ok);
        }
        if let Some(conda) = &self.conda {
            match package.install(conda, &self.cache) {
                Ok(path) => return Ok(path),
                Err(error) => eprintln!("{error:#}; trying the official download"),
            }
        }
        let advice =
            || format!("cannot get {}; put it in a folder and name that in KUBEBUILDER_ASSETS", tool.name());
        ensure!(cfg!(target_os = "linux"), "{}: official builds are for Linux only", advice());
        release.install(&self.mirror, &self.cache).with_context(advice)
    }
}

/// Tests start many clusters at once, and only one of them may fetch.
fn lock(cache: &Path) -> std::io::Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Says what is being fetched. On a terminal it also shows progress.
fn progress(what: &str, bar: ProgressBar) -> ProgressBar {
    eprintln!("Fetching {what} (once)");
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
