//! Users, what they have used, and when their jobs will start.

mod forecasts;
mod policy;
mod rules;
mod usage;

use crate::harness::*;

const USER: &str = "muster.dev/user";

fn annotated(object: Value, key: &str, value: &str) -> Value {
    with(object, json!({"metadata": {"annotations": {key: value}}}))
}

/// A lone pod that a simulated kubelet ends after so long.
fn sleeper(name: &str, user: &str, gpus: u32, seconds: u32) -> Value {
    let command = json!({"spec": {"containers": {"command": ["sleep", seconds.to_string()]}}});
    annotated(with(pod(name, "", gpus), command), USER, user)
}

impl Cluster {
    pub async fn muster_says(&self, arguments: &[&str]) -> Result<String> {
        let mut command = muster_command(arguments);
        command.env("KUBECONFIG", self.plane.kubeconfig());
        let output = output(command).await?;
        // With 3, `plan` says that the job would wait.
        ensure!(matches!(output.status.code(), Some(0 | 3)), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }
}
