//! Starts and stops etcd, kube-apiserver and the controllers, on loopback.

use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::{Api, Process, Tool, Tools, free_port, wait_for};

const START_WITHIN: Duration = Duration::from_secs(120);
/// Those that workloads need. The node lifecycle controller is left out, as simulated nodes send no heartbeats.
const CONTROLLERS: &str = "clusterrole-aggregation,cronjob,deployment,disruption,garbagecollector,job,namespace,persistentvolume-binder,podgc,\
    replicaset,resourceclaim-controller,resourcequota,root-ca-cert-publisher,serviceaccount,statefulset,ttl-after-finished";

#[derive(Default)]
pub struct Settings {
    /// Where the API is served. Default: a free port on loopback.
    pub address: Option<(Ipv4Addr, u16)>,
    /// They come last, so they override the defaults.
    pub api_server_flags: Vec<String>,
    /// The same, for kube-controller-manager.
    pub controller_flags: Vec<String>,
    /// How often etcd tells a watch that nothing has changed. An etcd older than 3.4.31 cannot be asked.
    pub progress_interval: Option<Duration>,
    /// Whether pods are given service account tokens. That needs the controller manager.
    pub service_accounts: bool,
    /// The objects to start with.
    pub snapshot: Option<Snapshot>,
}

/// The objects of a control plane that has stopped. Starting from them is faster than creating them again.
#[derive(Clone)]
pub struct Snapshot(Arc<TempDir>);

/// How a client reaches the API server.
#[derive(Clone)]
pub struct Endpoint {
    pub server: String,
    pub certificate: PathBuf,
    pub token: String,
    pub namespace: String,
}

impl Endpoint {
    pub fn write_kubeconfig(&self, path: &Path) -> Result<()> {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": {"server": self.server, "certificate-authority": self.certificate}}],
            "users": [{"name": "local", "user": {"token": self.token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local", "namespace": self.namespace}}],
        });
        fs::write(path, config.to_string())?;
        Ok(fs::set_permissions(path, fs::Permissions::from_mode(0o600))?)
    }
}

/// etcd and kube-apiserver. Dropping it ends every process and deletes every file.
pub struct ControlPlane {
    pub api: Api,
    pub admin: Endpoint,
    pub tools: Tools,
    // Fields drop in this order: clients before their servers, and processes before their folder.
    others: Vec<Process>,
    api_server: Option<Process>,
    api_server_command: Command,
    controller_flags: Vec<String>,
    _etcd: Process,
    folder: TempDir,
}

impl ControlPlane {
    pub async fn start(settings: Settings) -> Result<Self> {
        let tools = Tools::from_env()?;
        let (etcd, api_server) = (tools.path(Tool::Etcd).await?, tools.path(Tool::ApiServer).await?);
        let folder = tempfile::Builder::new()
            .prefix("muster-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()?;
        let file = |name: &str| folder.path().join(name);

        if let Some(Snapshot(saved)) = &settings.snapshot {
            let copied =
                Command::new("cp").arg("-R").arg(saved.path().join("etcd")).arg(file("etcd")).status()?;
            ensure!(copied.success(), "cannot copy the snapshot");
        }
        let (clients, peers) =
            (format!("http://127.0.0.1:{}", free_port()?), format!("http://127.0.0.1:{}", free_port()?));
        let mut etcd = Command::new(etcd);
        etcd.current_dir(&folder)
            .env("ETCD_UNSUPPORTED_ARCH", "arm64")
            .args(["--data-dir=etcd", "--unsafe-no-fsync"]);
        etcd.args([
            "--listen-client-urls",
            &clients,
            "--advertise-client-urls",
            &clients,
            "--listen-peer-urls",
            &peers,
        ]);
        // An etcd that no longer has the setting passes over a variable, and would refuse a flag.
        let interval = settings.progress_interval.map(|it| format!("{}ms", it.as_millis()));
        etcd.envs(interval.map(|it| ("ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL", it)));
        let etcd = Process::spawn(&mut etcd, &file("etcd.log"))?;

        let secret = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new());
        let token = hex::encode(secret.map_err(|_| anyhow!("the system gave no random bytes"))?.expose());
        let account_key = rcgen::KeyPair::generate()?;
        fs::write(file("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
        fs::write(file("accounts.key"), account_key.serialize_pem())?;
        fs::write(file("accounts.pub"), account_key.public_key_pem())?;

        let (ip, port) =
            settings.address.map_or_else(|| free_port().map(|port| (Ipv4Addr::LOCALHOST, port)), Ok)?;
        let mut command = Command::new(api_server);
        command.current_dir(&folder).args([
            &format!("--etcd-servers={clients}"),
            &format!("--bind-address={ip}"),
            &format!("--advertise-address={ip}"),
            &format!("--secure-port={port}"),
            "--cert-dir=certs",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.pub",
            "--service-account-signing-key-file=accounts.key",
            "--disable-admission-plugins=TaintNodesByCondition",
        ]);
        command.args((!settings.service_accounts).then_some("--disable-admission-plugins=ServiceAccount"));
        command.args(settings.api_server_flags);

        let certificate = file("certs/apiserver.crt");
        let admin = Endpoint {
            server: format!("https://{ip}:{port}"),
            certificate,
            token,
            namespace: "default".into(),
        };
        admin.write_kubeconfig(&file("kubeconfig"))?;
        let (api_server, api) = start_api_server(&mut command, folder.path()).await?;
        Ok(Self {
            api,
            admin,
            tools,
            others: Vec::new(),
            api_server: Some(api_server),
            api_server_command: command,
            controller_flags: settings.controller_flags,
            _etcd: etcd,
            folder,
        })
    }

    pub fn into_snapshot(self) -> Snapshot {
        Snapshot(Arc::new(self.folder))
    }

    /// A path in the folder that is deleted with the control plane.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.file("kubeconfig")
    }

    /// A command for the tool that can reach only this cluster, as its admin.
    pub async fn command(&self, tool: Tool) -> Result<Command> {
        let mut command = Command::new(self.tools.path(tool).await?);
        command.env("HOME", self.folder.path()).env("KUBECONFIG", self.kubeconfig());
        command.arg("--kubeconfig").arg(self.kubeconfig());
        Ok(command)
    }

    /// Install CRDs first: its garbage collector looks for new ones only every 30 s.
    pub async fn start_controller_manager(&mut self) -> Result<()> {
        let mut command = self.command(Tool::ControllerManager).await?;
        command.args([
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=200",
            "--controllers",
            CONTROLLERS,
        ]);
        command.arg("--root-ca-file").arg(&self.admin.certificate).args(&self.controller_flags);
        let mut process = Process::spawn(&mut command, &self.file("kube-controller-manager.log"))?;
        let started =
            wait_for("kube-controller-manager", START_WITHIN, async || match process.check_alive() {
                Ok(()) => {
                    self.api.get("/api/v1/namespaces/default/serviceaccounts/default").await.map(|_| Ok(()))
                }
                Err(died) => Ok(Err(died)),
            });
        started.await??;
        self.others.push(process);
        Ok(())
    }

    /// Kills kube-apiserver. Its data stays in etcd.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    pub async fn restart_api_server(&mut self) -> Result<()> {
        self.stop_api_server();
        self.api_server = Some(start_api_server(&mut self.api_server_command, self.folder.path()).await?.0);
        Ok(())
    }
}

async fn start_api_server(command: &mut Command, folder: &Path) -> Result<(Process, Api)> {
    let mut process = Process::spawn(command, &folder.join("kube-apiserver.log"))?;
    let ready = wait_for("kube-apiserver", START_WITHIN, async || {
        if let Err(died) = process.check_alive() {
            return Ok(Err(died));
        }
        // The certificate that the kubeconfig names is written during start-up.
        let api = Api::new(&folder.join("kubeconfig")).await?;
        api.text("/readyz").await?;
        api.get("/api/v1/namespaces/default").await?;
        Ok(Ok(api))
    });
    let api = ready.await??;
    Ok((process, api))
}
