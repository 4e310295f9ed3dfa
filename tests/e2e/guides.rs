//! Runs every command of the two guides as it is written, and checks that each task has its effect.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use muster_local::Tool;

use crate::harness::*;

/// A shell with the guides' programs, in a folder that looks like a checkout.
struct Shell {
    folder: tempfile::TempDir,
    kubeconfig: PathBuf,
}

impl Shell {
    async fn new(cluster: &Cluster, kubeconfig: &Path) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let (bin, own_config) = (folder.path().join("bin"), folder.path().join("kubeconfig"));
        std::fs::create_dir(&bin)?;
        std::fs::copy(kubeconfig, &own_config)?;
        symlink(repository("charts"), folder.path().join("charts"))?;
        symlink(env!("CARGO_BIN_EXE_muster"), bin.join("muster"))?;
        for (tool, name) in [(Tool::Kubectl, "kubectl"), (Tool::Helm, "helm")] {
            symlink(cluster.plane.tools.path(tool).await?, bin.join(name))?;
        }
        Ok(Self { folder, kubeconfig: own_config })
    }

    /// Returns the output with single spaces between its words.
    async fn run(&self, script: &str) -> Result<String> {
        let (mut bash, home) = (Command::new("bash"), self.folder.path());
        bash.args(["-euo", "pipefail", "-c", script]).current_dir(home).env_clear().env("HOME", home);
        bash.env("KUBECONFIG", &self.kubeconfig).env("PATH", format!("{}/bin:/usr/bin:/bin", home.display()));
        let output = succeed(bash).await.with_context(|| script.to_owned())?;
        Ok(Vec::from_iter(output.split_whitespace()).join(" "))
    }

    async fn shows(&self, script: &str, words: &str) -> Result<()> {
        eventually(&format!("{script} to show {words:?}"), async || {
            let output = self.run(script).await?;
            ensure!(output.contains(words), "it shows {output}");
            Ok(())
        })
        .await
    }

    /// Each step is a command that checks one block, and words that it must come to print.
    async fn follow(&self, blocks: &[String], steps: &[(&str, &str)]) -> Result<()> {
        assert_eq!(blocks.len(), steps.len(), "each block of the guide needs a check");
        for (block, (check, words)) in blocks.iter().zip(steps) {
            let output = self.run(block).await?;
            match check.is_empty() {
                true => assert_mentions(output, &[words]),
                false => self.shows(check, words).await?,
            }
        }
        Ok(())
    }
}

fn blocks_of(guide: &str) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(repository(&format!("docs/{guide}-guide.md")))?;
    Ok(text.split("```sh\n").skip(1).filter_map(|rest| Some(rest.split("```").next()?.to_owned())).collect())
}

#[tokio::test]
async fn the_guides_can_be_followed_from_the_install_to_a_cancelled_job() -> Result<()> {
    let mut cluster = Cluster::bare(Default::default()).await?;
    let models = ["NVIDIA-H100-80GB-HBM3"; 3].into_iter().chain(["NVIDIA-L4"]);
    let nodes = models.zip(0..).map(|(model, n)| {
        let labels = json!({"nvidia.com/gpu.product": model, "example.com/rack": "r1"});
        with(node(&format!("n{n}"), 8), json!({"metadata": {"labels": labels}}))
    });
    cluster.api.create_all(NODES, nodes).await?;
    let (admin, blocks) = (Shell::new(&cluster, &cluster.plane.kubeconfig()).await?, blocks_of("admin")?);
    admin.run(&blocks[0]).await?;
    cluster.api.wait_for_crds().await?;
    // No node here can run the chart's own pods.
    cluster.kubectl(&["scale", "--namespace", HOME, "deployment/muster", "--replicas=0"]).await?;
    let (_muster, _kubelets) = (cluster.start_muster().await?, cluster.start_controllers().await?);
    let steps = [
        ("", "n3 nvidia.com/gpu 8 0 0 0 0 0 8 Healthy"),
        ("kubectl auth can-i create podgroups.muster.dev -n speech --as someone --as-group speech", "yes"),
        ("muster queues", "nvidia.com/gpu in h100"),
        ("kubectl get queue.muster.dev vision -o jsonpath={.spec.perUser.fairShare}", "true"),
        ("", "urgent created"),
        ("", "No such job waits or runs."),
        ("muster nodes", "firmware (starts in"),
        ("", "user,resource,used_hours"),
    ];
    admin.follow(&blocks[1..], &steps).await?;
    assert!(!admin.run("muster queues").await?.contains(": "), "a queue has a warning");

    admin.run("kubectl create serviceaccount researcher -n vision").await?;
    admin.run("kubectl create rolebinding researcher -n vision --clusterrole edit --serviceaccount vision:researcher").await?;
    let researcher = Shell::new(&cluster, &cluster.kubeconfig_for("vision", "researcher").await?).await?;
    let (blocks, priority) =
        (blocks_of("researcher")?, "kubectl get mpg job-racked -o jsonpath={.spec.priorityClassName}");
    let steps = [
        ("kubectl auth can-i create jobs", "yes"),
        ("muster jobs", "job/train my-name vision 8 2/2 Running"),
        ("muster jobs --user my-name", "job/trials my-name vision 50 8/50 Running 1"),
        ("muster jobs", "job/racked my-name vision 8 0/2 Pending"),
        ("muster explain racked", "UserQuotaExceeded: needs 8 nvidia.com/gpu"),
        ("muster explain racked", "OnHold"),
        ("muster explain racked", "Held by vision/train has 8"),
        (priority, "urgent"),
    ];
    researcher.follow(&blocks[..8], &steps).await?;
    researcher.shows("muster jobs", "job/racked my-name vision 8 0/2 Pending 1").await?;
    researcher.follow(&blocks[8..9], &[("muster jobs", "job/racked my-name shared 8 2/2 Running")]).await?;

    // The job has borrowed what another team is owed.
    let owed = researcher.folder.path().join("racked.yaml");
    admin
        .run(&format!(
            "sed '/muster.dev\\/spec/d; s/: 2$/: 4/' {} | kubectl apply -n language -f -",
            owed.display()
        ))
        .await?;
    researcher.shows("muster explain racked", "Last eviction Reclaimed").await?;
    researcher.shows("muster jobs", "job/racked my-name shared 8 0/2 Pending").await?;
    let steps = [("", "PodGroup vision/job-train is Running"), ("muster jobs", "No such job waits or runs")];
    researcher.follow(&blocks[9..], &steps).await
}
