//! The command line, and what it says when it cannot work.

use std::path::Path;

use muster_local::{Endpoint, Process, Settings, free_port};
use rustix::process::Signal;

use crate::harness::*;

/// Runs `muster run`, expects it to fail with one line, and returns that line.
async fn complaint(flags: &[&str]) -> Result<String> {
    let output = output(muster_command(&[&["run"], flags].concat())).await?;
    let text = String::from_utf8(output.stderr)?;
    assert_eq!((output.status.code(), text.lines().count()), (Some(1), 1), "{text}");
    Ok(text)
}

#[tokio::test]
async fn a_cluster_that_cannot_be_used_gets_one_line_with_the_cure() -> Result<()> {
    assert_mentions(complaint(&[]).await?, &["cannot find a cluster", "KUBECONFIG"]);

    let cluster = Cluster::bare(Settings::default()).await?;
    let (admin, file) = (&cluster.plane.admin, cluster.plane.file("other-kubeconfig"));
    let with = async |endpoint: Endpoint, flag: &str| {
        endpoint.write_kubeconfig(&file)?;
        complaint(&["--kubeconfig", file.to_str().unwrap(), flag]).await
    };
    let taken = std::net::TcpListener::bind("127.0.0.1:0")?;
    let flag = format!("--metrics-addr={}", taken.local_addr()?);
    let server = format!("https://127.0.0.1:{}", free_port()?);
    assert_mentions(
        with(Endpoint { server: server.clone(), ..admin.clone() }, &flag).await?,
        &[&server, "refused"],
    );
    assert_mentions(
        with(Endpoint { token: "wrong".into(), ..admin.clone() }, &flag).await?,
        &["refused the credentials"],
    );
    assert_mentions(
        with(admin.clone(), &flag).await?,
        &["podgroups.muster.dev is not installed", "muster crds | kubectl apply"],
    );

    cluster.kubectl(&["apply", "-f", repository("crds").to_str().unwrap()]).await?;
    cluster.api.wait_for_crds().await?;
    assert_mentions(with(admin.clone(), &flag).await?, &["cannot serve metrics", "--metrics-addr"]);
    Ok(())
}

/// The processes whose working folder is inside `folder`, or whose arguments name it.
fn processes_in(folder: &Path) -> Vec<String> {
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
    let inside = |process: std::path::PathBuf| {
        let command = std::fs::read_to_string(process.join("cmdline")).ok()?;
        let working = std::fs::read_link(process.join("cwd")).ok()?;
        (working.starts_with(folder) || command.contains(folder.to_str()?)).then_some(command)
    };
    processes.filter_map(inside).collect()
}

#[tokio::test]
async fn the_demo_tells_its_story_from_any_folder_and_leaves_nothing_behind() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut demo = muster_command(&["demo"]);
    demo.current_dir(&folder).env("TMPDIR", folder.path());
    let story = [
        "bert: Running",
        "QuotaExceeded",
        "InsufficientCapacity",
        "recommender: Running",
        "llm: Running, 4 pods",
    ];
    assert_mentions(succeed(demo).await?, &story);
    assert_eq!((processes_in(folder.path()), std::fs::read_dir(&folder)?.count()), (vec![], 0));
    Ok(())
}

#[tokio::test]
async fn a_kept_demo_serves_until_it_is_interrupted_or_killed() -> Result<()> {
    for signal in [Signal::INT, Signal::KILL] {
        let (folder, log) = (tempfile::tempdir()?, tempfile::NamedTempFile::new()?);
        let mut demo =
            Process::spawn(muster_command(&["demo", "--keep"]).env("TMPDIR", folder.path()), log.path())?;
        let kubeconfig = eventually("a kubeconfig", async || {
            Ok(demo
                .log()
                .split_once("export KUBECONFIG=")
                .and_then(|(_, rest)| rest.split_once('\n'))
                .context(demo.log())?
                .0
                .to_owned())
        });
        let api = muster_local::Api::new(Path::new(&kubeconfig.await?)).await?;
        assert_eq!(processes_in(folder.path()).len(), 3);
        let llama = "/apis/muster.dev/v1alpha1/namespaces/language/podgroups/job-llama";
        eventually("a gang that waits with a forecast, and a sweep", async || {
            ensure!(api.get(llama).await?["status"]["forecast"]["start"].is_string());
            let sweep =
                api.list("/api/v1/pods?labelSelector=job-name%3Dsweep&fieldSelector=status.phase%3DRunning");
            ensure!(!sweep.await?.is_empty());
            Ok(())
        })
        .await?;

        eventually("the role edit to cover PodGroups", async || {
            let role = api.text("/apis/rbac.authorization.k8s.io/v1/clusterroles/edit").await?;
            assert_same(role.matches("\"podgroups\"").count(), 2)
        })
        .await?;
        eventually("the dashboard", async || {
            demo.log().contains("The dashboard is at http://127.0.0.1:").then_some(()).context("not yet")
        })
        .await?;

        demo.signal(signal)?;
        let status =
            eventually("the demo to end", async || demo.exit_status()?.context("it is running")).await?;
        assert_eq!(status.success(), signal == Signal::INT);
        eventually("its servers to end", async || assert_same(processes_in(folder.path()), [""; 0])).await?;
    }
    Ok(())
}
