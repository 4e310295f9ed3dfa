//! Borrowing, reclaim, preemption and reservations.

use muster_local::{Process, Tool};

use crate::harness::*;

const PRIORITIES: &str = "/apis/scheduling.k8s.io/v1/priorityclasses";

async fn terminating(cluster: &Cluster) -> Result<Vec<String>> {
    let pods = cluster.api.list(PODS).await?;
    let leaving = pods.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_string());
    Ok(leaving.map(|pod| name_of(pod).into()).collect())
}

#[tokio::test]
async fn a_team_reclaims_its_guarantee_on_nodes_that_kube_scheduler_uses_too() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8, 8]).await?;
    cluster.api.apply_yaml(&std::fs::read_to_string(repository("examples/three-teams.yaml"))?).await?;
    let mut command = cluster.plane.command(Tool::Scheduler).await?;
    command.args(["--secure-port=0", "--leader-elect=false"]);
    let _kube_scheduler = Process::spawn(&mut command, &cluster.plane.file("kube-scheduler.log"))?;
    let foreign =
        |name, gpus| with(pod(name, "", gpus), json!({"spec": {"schedulerName": "default-scheduler"}}));
    cluster.api.create(PODS, &foreign("foreign", 1)).await?;
    let pinned = cluster.node_of_pod("foreign").await?;

    cluster.gang_in("interns", "large", 2, 8).await?;
    cluster.bound("large", 2).await?;
    cluster.gang_in("interns", "small", 1, 7).await?;
    assert_eq!(cluster.bound("small", 1).await?, [pinned.as_str()]);
    cluster.queue_status("interns", json!({"borrowed": {GPU: "23"}})).await?;
    cluster.queue_status("lab", json!({"used": {GPU: "23"}})).await?;

    cluster.gang_in("language", "llm", 2, 8).await?;
    cluster.evicted("large-0", "Reclaimed").await?;
    cluster.evicted("large-1", "Reclaimed").await?;
    cluster.waits("llm", "Preempting").await?;
    cluster.pod_waits("llm-0", "Preempting").await?;
    assert_eq!(terminating(&cluster).await?, ["large-0", "large-1"]);

    // The freed room is kept across a restart, though only against Muster's own pods.
    drop(muster);
    cluster.reap("large-0").await?;
    cluster.gang_in("interns", "thief", 1, 1).await?;
    let _muster = cluster.start_muster().await?;
    assert_mentions(cluster.waits("thief", "BehindReservation").await?, &["group llm of queue language"]);
    cluster.reap("large-1").await?;
    assert!(!cluster.bound("llm", 2).await?.contains(&pinned));

    // Only the other scheduler's pod stands between this gang and a whole node, so nothing is evicted for it.
    cluster.gang_in("vision", "blocked", 1, 8).await?;
    cluster.waits("blocked", "InsufficientCapacity").await?;
    cluster.writes_at_rest().await?;
    assert_eq!(terminating(&cluster).await?, [""; 0]);
    cluster.reap("foreign").await?;
    cluster.evicted("small-0", "Reclaimed").await
}

#[tokio::test]
async fn priority_preempts_within_a_queue_and_spares_what_is_protected() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 8, 8]).await?;
    cluster.api.create(QUEUES, &queue("q", json!({"preemption": {"withinQueue": "LowerPriority"}}))).await?;
    let class = |name, policy| json!({"metadata": {"name": name}, "value": 10, "preemptionPolicy": policy});
    cluster
        .api
        .create_all(PRIORITIES, [class("high", "PreemptLowerPriority"), class("polite", "Never")])
        .await?;
    let budget = json!({"metadata": {"name": "b"}, "spec": {"maxUnavailable": 0, "selector": {"matchLabels": {"muster.dev/pod-group": "guarded"}}}});
    cluster.api.create("/apis/policy/v1/namespaces/default/poddisruptionbudgets", &budget).await?;
    let submit = async |name, spec| {
        cluster.gang_with(name, with(json!({"minMember": 1, "queue": "q"}), spec), 1, |pod| pod, 8).await
    };
    for (name, spec) in
        [("plain", json!({})), ("notebook", json!({"preemptible": false})), ("guarded", json!({}))]
    {
        submit(name, spec).await?;
        cluster.bound(name, 1).await?;
    }

    submit("first", json!({"priorityClassName": "high"})).await?;
    cluster.evicted("plain-0", "Preempted").await?;
    cluster.reap("plain-0").await?;
    cluster.bound("first", 1).await?;
    submit("polite", json!({"priorityClassName": "polite"})).await?;
    cluster.waits("polite", "InsufficientCapacity").await?;
    cluster.writes_at_rest().await?;
    assert_eq!(terminating(&cluster).await?, [""; 0]);
    submit("second", json!({"priorityClassName": "high"})).await?;
    cluster.evicted("guarded-0", "Preempted").await?;
    assert_eq!(terminating(&cluster).await?, ["guarded-0"]);
    Ok(())
}

#[tokio::test]
async fn a_waiting_gang_shows_its_place_its_reservation_and_its_start() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    let timed = async |name, seconds| {
        cluster.gang_with(name, json!({"minMember": 1, "maxRuntimeSeconds": seconds}), 1, |pod| pod, 8).await
    };
    timed("running", 7200).await?;
    let admitted_at =
        cluster.status("running", json!({"phase": "Scheduled"})).await?["run"]["admittedAt"].take();
    cluster.gang("big", 2, 8).await?;
    let reservation = json!({"nodes": ["n1", "n2"], "resources": {GPU: "16"}});
    let status =
        cluster.status("big", json!({"position": 1, "reservation": reservation, "charged": null})).await?;
    let [start, admitted_at] = [&status["estimatedStart"], &admitted_at]
        .map(|time| serde_json::from_value::<jiff::Timestamp>(time.clone()));
    assert_eq!(start?.as_second() - admitted_at?.as_second(), 7200);

    timed("long", 7201).await?;
    assert_mentions(
        cluster.waits("long", "BehindReservation").await?,
        &["group big", "maxRuntimeSeconds ends it by"],
    );
    cluster.status("long", json!({"position": 2, "estimatedStart": null})).await?;
    timed("short", 60).await?;
    cluster.bound("short", 1).await?;
    cluster.finish("short").await?;
    cluster.finish("running").await?;
    cluster.status("big", json!({"bound": 2, "position": null, "reservation": null})).await?;
    cluster.status("long", json!({"position": 1})).await.map(drop)
}

#[tokio::test]
async fn a_fault_in_the_tree_is_shown_on_its_queue_and_stops_no_other() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let under = |(name, parent)| queue(name, json!({"parent": parent}));
    cluster
        .api
        .create_all(QUEUES, [("x", "y"), ("y", "x"), ("orphan", "gone"), ("leaf", "root")].map(under))
        .await?;
    cluster.api.create(QUEUES, &queue("root", json!({}))).await?;
    for (name, words) in [
        ("x", "spec.parent: the parents form a cycle, x > y > x"),
        ("orphan", "spec.parent: Queue gone does not exist"),
    ] {
        let status = cluster.queue_status(name, json!({"summary": format!("InvalidSpec: {words}")})).await?;
        assert_eq!(condition(&status, "Ready")["status"], "False");
        assert_eq!(status["state"], "Invalid");
        cluster.gang_in(name, name, 1, 1).await?;
        assert_mentions(cluster.waits(name, "QueueNotOpen").await?, &[words]);
    }
    cluster.gang_in("root", "inner", 1, 1).await?;
    assert_mentions(cluster.waits("inner", "QueueNotOpen").await?, &["queue root has queues below it"]);
    cluster.gang_in("leaf", "fine", 1, 1).await?;
    cluster.bound("fine", 1).await.map(drop)
}
