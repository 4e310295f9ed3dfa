use std::process::Stdio;

use muster_local::{Endpoint, Process, Tool, free_port};

use super::*;

fn words(text: &str, first: &str) -> String {
    let line = text.lines().find(|line| line.contains(first)).unwrap_or_default();
    Vec::from_iter(line.split_whitespace()).join(" ")
}

pub async fn queues_are_a_tree_with_bars(cluster: &Cluster) -> Result<()> {
    cluster.queue_status("vision", json!({"waiting": 1, "used": {GPU: "8"}})).await?;
    let text = cluster.ask(&["queues"]).await?.text;
    assert_eq!(words(&text, "vision"), "└─ vision Open 1 1 nvidia.com/gpu ███████▒▒▒▒▒▒▒······ 8 12 4 4");
    assert!(words(&text, "speech").starts_with("├─ speech") && !text.contains('\x1b'), "{text}");

    assert!(words(&text, "lab ").starts_with("lab Parent 1 1"), "{text}");

    let mut forced = muster_command(&["queues"]);
    forced.env("KUBECONFIG", cluster.plane.kubeconfig()).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR");
    assert_mentions(succeed(forced).await?, &["\x1b[33m▒"]);
    Ok(())
}

pub async fn groups_have_kubectls_habits(cluster: &Cluster) -> Result<()> {
    assert!(words(&cluster.ask(&["groups"]).await?.text, "vit").starts_with("vit vision Pending 3 3 0"));
    assert_mentions(
        cluster.ask(&["groups", "-A", "-o", "wide"]).await?.text,
        &["NAMESPACE", "queue vision uses 8 of 12"],
    );
    assert_eq!(
        cluster.ask(&["groups", "-n", HOME]).await?.text,
        format!("No PodGroups in namespace {HOME}.\n")
    );
    let (json, yaml) = (
        cluster.ask(&["groups", "-ojson"]).await?.json()?,
        cluster.ask(&["groups", "-o", "yaml"]).await?.text,
    );
    assert_eq!(
        [name_of(&json["items"][1]), name_of(&serde_saphyr::from_str::<Value>(&yaml)?["items"][1])],
        ["vit"; 2]
    );

    let mut kubectl = std::process::Command::new(cluster.plane.tools.path(Tool::Kubectl).await?);
    let plugins = Path::new(env!("CARGO_BIN_EXE_kubectl-muster")).parent().context("no folder")?;
    kubectl.env("PATH", plugins).env("KUBECONFIG", "/nonexistent").args([
        "muster",
        "groups",
        "--context",
        "local",
        "--kubeconfig",
    ]);
    kubectl.arg(cluster.plane.kubeconfig());
    assert_mentions(succeed(kubectl).await?, &["resnet", "QuotaExceeded"]);
    assert_mentions(
        succeed(muster_command(&["completion", "bash"])).await?,
        &["explain", "--all-namespaces"],
    );
    Ok(())
}

pub async fn a_watch_prints_each_change(cluster: &Cluster) -> Result<()> {
    let mut command = muster_command(&["groups", "--watch"]);
    let watch = Process::spawn(
        command.env("KUBECONFIG", cluster.plane.kubeconfig()),
        &cluster.plane.file("watch.log"),
    )?;
    let shows = async |name: &str| {
        eventually(name, async || watch.log().contains(name).then_some(()).with_context(|| watch.log())).await
    };
    shows("resnet").await?;
    cluster.api.create(POD_GROUPS, &pod_group("newcomer", json!({"minMember": 1}))).await?;
    shows("newcomer").await
}

pub async fn failures_get_one_line(cluster: &Cluster) -> Result<()> {
    cluster
        .ask(&["explain", "pytorchjob/absent"])
        .await?
        .complains(&["no group, pod or job pytorchjob/absent"]);
    cluster.ask(&["groups", "-n", "../x"]).await?.complains(&["cannot be the name of a namespace"]);
    let nobody = cluster.account_with("nobody", Some("default"), &["get"], &["configmaps"]).await?;
    for command in ["groups", "dashboard"] {
        ask(&nobody, &[command]).await?.complains(&["cannot list", "forbidden"]);
    }
    let (server, nowhere) = (format!("https://127.0.0.1:{}", free_port()?), cluster.plane.file("nowhere"));
    Endpoint { server: server.clone(), ..cluster.plane.admin.clone() }.write_kubeconfig(&nowhere)?;
    let example = repository("examples/gang.yaml");
    for arguments in
        [&["queues"][..], &["explain", "vit"], &["dashboard"], &["plan", "-f", example.to_str().unwrap()]]
    {
        ask(&nowhere, arguments).await?.complains(&["cannot reach", &server]);
    }

    let (reader, closed) = std::io::pipe()?;
    drop(reader);
    let mut command = muster_command(&["queues"]);
    command.env("KUBECONFIG", cluster.plane.kubeconfig()).stdout(Stdio::from(closed));
    let output = output(command).await?;
    assert_eq!((output.status.code(), String::from_utf8(output.stderr)?), (Some(0), String::new()));
    Ok(())
}
