use std::path::Path;
use std::process::{Command, ExitStatus};

use muster_local::{Process, free_port};
use rustix::process::Signal;

use super::*;

/// The binary under test, with no way to find a cluster by itself.
pub fn muster_command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
    command
        .args(arguments)
        .env("KUBECONFIG", "/nonexistent")
        .env_remove("KUBERNETES_SERVICE_HOST")
        .env_remove("RUST_LOG");
    command
}

/// A replica. Dropping it is a SIGKILL.
pub struct Muster {
    pub process: Process,
    pub port: u16,
}

impl Cluster {
    /// A replica that is ready.
    pub async fn start_muster(&self) -> Result<Muster> {
        self.spawn_muster(&self.kubeconfig_for(HOME, "muster").await?, &[]).await?.ready().await
    }

    /// Runs the Deployment's own command line, followed by `flags`.
    pub async fn spawn_muster(&self, kubeconfig: &Path, flags: &[&str]) -> Result<Muster> {
        let deployment = self.api.get(&format!("/apis/apps/v1/namespaces/{HOME}/deployments/muster")).await?;
        let arguments =
            deployment["spec"]["template"]["spec"]["containers"][0]["args"].as_array().context("no args")?;
        let port = free_port()?;
        let mut command = muster_command(&arguments.iter().filter_map(Value::as_str).collect::<Vec<_>>());
        command.env("KUBECONFIG", kubeconfig).arg(format!("--metrics-addr=127.0.0.1:{port}")).args(flags);
        Ok(Muster {
            process: Process::spawn(&mut command, &self.plane.file(&format!("muster-{port}.log")))?,
            port,
        })
    }

    /// Kills the replica and starts another, without the wait for its Lease to expire.
    pub async fn restart(&self, muster: Muster) -> Result<Muster> {
        self.kill(muster).await?;
        self.start_muster().await
    }

    pub async fn kill(&self, muster: Muster) -> Result<()> {
        drop(muster);
        self.api.patch(LEASE, &json!({"spec": {"holderIdentity": null}})).await.map(drop)
    }
}

impl Muster {
    pub async fn ready(mut self) -> Result<Self> {
        let ready = eventually("Muster to be ready", async || match self.process.check_alive() {
            Ok(()) => assert_same(self.get("/readyz").await?, (200, "ok\n".to_owned())).map(Ok),
            Err(died) => Ok(Err(died)),
        });
        ready.await??;
        Ok(self)
    }

    pub async fn get(&self, path: &str) -> Result<(u16, String)> {
        let url = format!("http://127.0.0.1:{}{path}", self.port);
        let get = move || {
            let agent =
                ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
            let mut response = agent.get(url).call()?;
            Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
        };
        tokio::task::spawn_blocking(get).await?
    }

    /// Waits until `/metrics` has each of these lines, and returns it all.
    pub async fn metrics_with(&self, lines: &[&str]) -> Result<String> {
        eventually("metrics", async || {
            let (_, text) = self.get("/metrics").await?;
            for line in lines {
                ensure!(text.lines().any(|shown| shown == *line), "no {line} in\n{text}");
            }
            Ok(text)
        })
        .await
    }

    pub async fn logs(&self, part: &str) -> Result<()> {
        eventually(part, async || {
            ensure!(self.process.log().contains(part));
            Ok(())
        })
        .await
    }

    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        self.process.signal(Signal::TERM)?;
        self.exit().await
    }

    pub async fn exit(&mut self) -> Result<ExitStatus> {
        eventually("Muster to exit", async || self.process.exit_status()?.context("it is running")).await
    }
}

impl Drop for Muster {
    fn drop(&mut self) {
        // The test runner shows this only for a test that fails.
        let log = self.process.log();
        let lines: Vec<_> = log.lines().collect();
        eprintln!("Muster on port {}:\n{}", self.port, lines[lines.len().saturating_sub(30)..].join("\n"));
    }
}
