//! The projects' own release downloads, checked against the checksums they publish.

use std::fs::Permissions;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use ring::digest::{SHA256, digest};
use ureq::tls::{RootCerts, TlsConfig};

use super::{HELM_VERSION, Tool, progress};

const ETCD_VERSION: &str = "3.5.21";
const ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

pub struct Release<'a> {
    tool: Tool,
    version: &'a str,
    /// Without the scheme.
    folder: String,
    file: String,
    checksums: String,
}

impl<'a> Release<'a> {
    pub fn of(tool: Tool, kubernetes: &'a str) -> Self {
        let (version, folder, file, checksums) = match tool {
            Tool::Etcd => (
                ETCD_VERSION,
                format!("github.com/etcd-io/etcd/releases/download/v{ETCD_VERSION}"),
                format!("etcd-v{ETCD_VERSION}-linux-{ARCH}.tar.gz"),
                "SHA256SUMS".into(),
            ),
            Tool::Helm => {
                let file = format!("helm-v{HELM_VERSION}-linux-{ARCH}.tar.gz");
                (HELM_VERSION, "get.helm.sh".into(), file.clone(), file + ".sha256sum")
            }
            _ => (
                kubernetes,
                format!("dl.k8s.io/release/v{kubernetes}/bin/linux/{ARCH}"),
                tool.name().into(),
                format!("{}.sha256", tool.name()),
            ),
        };
        Self { tool, version, folder, file, checksums }
    }

    fn path(&self, cache: &Path) -> PathBuf {
        cache.join(format!("release-{}", self.version)).join(self.tool.name())
    }

    pub fn installed(&self, cache: &Path) -> Option<PathBuf> {
        Some(self.path(cache)).filter(|path| path.is_file())
    }

    pub fn install(&self, mirror: &str, cache: &Path) -> Result<PathBuf> {
        let url = |file| format!("{mirror}{}/{file}", self.folder);
        let bar = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{bar:40} {bytes}/{total_bytes}")?);
        let bar = progress(&url(&self.file), bar);
        let checksums = get(&url(&self.checksums), &ProgressBar::hidden());
        let fetched = checksums.and_then(|checksums| Ok((checksums, get(&url(&self.file), &bar)?)));
        bar.finish_and_clear();
        let (checksums, bytes) = fetched?;

        let actual = hex::encode(digest(&SHA256, &bytes));
        let expected = self.checksum_in(&String::from_utf8_lossy(&checksums))?;
        ensure!(
            actual == expected,
            "{} has SHA-256 {actual}, but {} gives {expected}",
            url(&self.file),
            self.checksums
        );

        let mut program = tempfile::NamedTempFile::new_in(cache)?;
        self.unpack(&bytes, &mut program)?;
        program.as_file().set_permissions(Permissions::from_mode(0o755))?;
        let path = self.path(cache);
        std::fs::create_dir_all(path.parent().unwrap_or(cache))?;
        program.into_temp_path().persist(&path)?;
        Ok(path)
    }

    /// A line is a checksum alone, or one followed by a file's name.
    fn checksum_in(&self, text: &str) -> Result<String> {
        let ours = text.lines().find_map(|line| {
            let mut words = line.split_whitespace();
            words.next().filter(|_| words.next().is_none_or(|file| file == self.file))
        });
        ours.map(String::from).with_context(|| format!("{} does not list {}", self.checksums, self.file))
    }

    fn unpack(&self, mut bytes: &[u8], into: &mut impl io::Write) -> Result<u64> {
        if !self.file.ends_with(".tar.gz") {
            return Ok(io::copy(&mut bytes, into)?);
        }
        for entry in tar::Archive::new(flate2::read::GzDecoder::new(bytes)).entries()? {
            let mut entry = entry?;
            if entry.header().entry_type().is_file() && entry.path()?.ends_with(self.tool.name()) {
                return Ok(io::copy(&mut entry, into)?);
            }
        }
        bail!("{} holds no {}", self.file, self.tool.name())
    }
}

fn get(url: &str, bar: &ProgressBar) -> Result<Vec<u8>> {
    // The provider that kube uses. A second one in the build would leave rustls with no default.
    #[allow(deprecated, reason = "it is what kube uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let config = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_global(Some(Duration::from_secs(1800)));
    let failed = || format!("cannot download {url}");
    let body = config.build().new_agent().get(url).call().with_context(failed)?.into_body();
    body.content_length().into_iter().for_each(|length| bar.set_length(length));
    let mut bytes = Vec::new();
    bar.wrap_read(body.into_reader()).read_to_end(&mut bytes).with_context(failed)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::{Arc, Mutex};

    use axum::http::{StatusCode, Uri};

    use super::*;
    use crate::Tools;

    type Files = Arc<Mutex<BTreeMap<String, Vec<u8>>>>;

    /// Tools with no conda, whose downloads go to a file server on loopback.
    async fn serving(files: &Files, cache: &Path) -> Tools {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mirror = format!("http://{}/", listener.local_addr().unwrap());
        let files = files.clone();
        let serve =
            async move |uri: Uri| files.lock().unwrap().get(uri.path()).cloned().ok_or(StatusCode::NOT_FOUND);
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
        Tools {
            assets: None,
            cache: cache.into(),
            conda: None,
            builds: false,
            mirror,
            kubernetes_version: "1.34.3".into(),
        }
    }

    fn sha(bytes: &[u8]) -> String {
        hex::encode(digest(&SHA256, bytes))
    }

    fn api_server(program: &[u8], checksum_of: &[u8]) -> Files {
        let path = format!("/dl.k8s.io/release/v1.34.3/bin/linux/{ARCH}/kube-apiserver");
        Arc::new(Mutex::new(
            [(format!("{path}.sha256"), sha(checksum_of).into()), (path, program.into())].into(),
        ))
    }

    #[tokio::test]
    async fn a_program_is_downloaded_once_and_runs() {
        let (cache, script) = (tempfile::tempdir().unwrap(), b"#!/bin/sh\n");
        let files = api_server(script, script);
        let tools = serving(&files, cache.path()).await;

        let path = tools.path(Tool::ApiServer).await.unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), script);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o111, 0o111);

        files.lock().unwrap().clear();
        assert_eq!(tools.path(Tool::ApiServer).await.unwrap(), path);
    }

    #[tokio::test]
    async fn a_wrong_checksum_or_a_missing_file_is_named_and_leaves_nothing_cached() {
        let cache = tempfile::tempdir().unwrap();
        let tools = serving(&api_server(b"tampered", b"original"), cache.path()).await;
        for _ in 0..2 {
            let error = format!("{:#}", tools.path(Tool::ApiServer).await.unwrap_err());
            assert!(error.contains(&sha(b"original")) && error.contains("KUBEBUILDER_ASSETS"), "{error}");
        }
        let error = format!("{:#}", tools.path(Tool::Kubectl).await.unwrap_err());
        assert!(error.contains("kubectl.sha256") && error.contains("404"), "{error}");
    }

    #[tokio::test]
    async fn etcd_is_taken_from_its_archive_when_conda_fails() {
        let mut archive =
            tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        for name in ["etcdctl", "etcd"] {
            let mut header = tar::Header::new_gnu();
            header.set_size(name.len() as u64);
            archive.append_data(&mut header, format!("etcd-v3/{name}"), name.as_bytes()).unwrap();
        }
        let archive = archive.into_inner().unwrap().finish().unwrap();
        let (folder, file) = (
            "/github.com/etcd-io/etcd/releases/download/v3.5.21",
            format!("etcd-v3.5.21-linux-{ARCH}.tar.gz"),
        );
        let sums = format!("{}  etcd-v3.5.21-darwin-amd64.zip\n{}  {file}\n", sha(b"other"), sha(&archive));
        let files = [(format!("{folder}/SHA256SUMS"), sums.into()), (format!("{folder}/{file}"), archive)];

        let cache = tempfile::tempdir().unwrap();
        let tools = Tools {
            conda: Some("false".into()),
            ..serving(&Arc::new(Mutex::new(files.into())), cache.path()).await
        };
        assert_eq!(std::fs::read(tools.path(Tool::Etcd).await.unwrap()).unwrap(), b"etcd");
    }

    #[tokio::test]
    async fn programs_that_the_user_provides_come_first() {
        let (cache, assets) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        std::fs::write(assets.path().join("kube-apiserver"), "mine").unwrap();
        let tools = Tools {
            assets: Some(assets.path().into()),
            ..serving(&api_server(b"x", b"x"), cache.path()).await
        };
        assert_eq!(tools.path(Tool::ApiServer).await.unwrap(), assets.path().join("kube-apiserver"));
    }
}
