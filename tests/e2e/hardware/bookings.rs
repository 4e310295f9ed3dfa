//! Bookings. Each is first made for an hour from now, and moved close once all is in place, so no test races its start.

use super::*;

const BOOKINGS: &str = "/apis/muster.dev/v1alpha1/bookings";

/// From so many seconds from now, for two hours.
fn times(start: i64) -> Result<Value> {
    Ok(json!({"start": in_seconds(start)?, "end": in_seconds(start + 7200)?}))
}

fn booking(name: &str, start: i64, spec: Value) -> Result<Value> {
    Ok(object("muster.dev/v1alpha1", "Booking", name, with(times(start)?, spec)))
}

fn time_at(object: &Value, pointer: &str) -> Result<jiff::Timestamp> {
    Ok(object
        .pointer(pointer)
        .and_then(Value::as_str)
        .with_context(|| format!("{object} lacks {pointer}"))?
        .parse()?)
}

fn with_grace(seconds: u32) -> impl Fn(Value) -> Value {
    move |pod| with(pod, json!({"spec": {"terminationGracePeriodSeconds": seconds}}))
}

#[tokio::test]
async fn maintenance_has_empty_nodes_at_its_start_and_short_jobs_run_up_to_it() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8]).await?;
    cluster.gang_with("old", json!({"minMember": 2, "preemptible": false}), 2, with_grace(20), 4).await?;
    cluster.bound("old", 2).await?;
    let work = cluster.submit(&booking("work", 3600, json!({"nodeSelector": {}}))?).await?;
    let status =
        cluster.status_at(&path_of(&work), json!({"phase": "Upcoming", "nodes": ["n1", "n2"]})).await?;
    let obstacle = &status["inTheWay"][0];
    assert_eq!(
        [&obstacle["name"], &obstacle["exit"], &status["clearAt"]],
        [&json!("old"), &json!("Eviction"), &work["spec"]["start"]]
    );
    cluster.group("old").says(&["Booking work has some of its nodes, and evicts it at"]).await?;
    muster.metrics_with(&[r#"muster_booking_ready{booking="work"} 1"#]).await?;

    let file = cluster.plane.file("borrower.json");
    std::fs::write(
        &file,
        with(pod("borrower", "", 1), json!({"apiVersion": "v1", "kind": "Pod"})).to_string(),
    )?;
    let mut plan = muster_command(&["plan", "--kubeconfig"]);
    plan.arg(cluster.plane.kubeconfig()).arg("-f").arg(file);
    assert_mentions(
        succeed(plan).await?,
        &["would start now", "Booking work has some of its nodes, and evicts it at"],
    );

    let limited = |seconds| json!({"minMember": 1, "preemptible": false, "maxRuntimeSeconds": seconds});
    cluster.gang_with("long", limited(7200), 1, |pod| pod, 8).await?;
    assert_mentions(cluster.waits("long", "NodesBooked").await?, &["Booking work", "maxRuntimeSeconds"]);
    cluster.gang_with("short", limited(3000), 1, |pod| pod, 8).await?;
    cluster.bound("short", 1).await?;
    cluster.finish("short").await?;

    let work = cluster.edit(&work, json!({"spec": times(35)?})).await?;
    cluster.shows(&work, json!({"clearAt": work["spec"]["start"]})).await?;
    let _muster = cluster.restart(muster).await?;
    for name in ["old-0", "old-1"] {
        cluster.event(name, "NodesBooked").await?;
        let pod = cluster.api.get(&format!("{PODS}/{name}")).await?;
        assert!(time_at(&pod, "/metadata/deletionTimestamp")? <= time_at(&work, "/spec/start")?, "{pod}");
        cluster.reap(name).await?;
    }
    let status = cluster.status_at(&path_of(&work), json!({"phase": "Active", "inTheWay": null})).await?;
    assert_eq!(condition(&status, "Ready")["status"], "True");
    cluster.waits("long", "NodesBooked").await?;
    assert_mentions(cluster.kubectl(&["get", "mb"]).await?, &["Active", "nothing is in the way"]);
    cluster.api.delete(&path_of(&work)).await?;
    cluster.bound("long", 1).await.map(drop)
}

#[tokio::test]
async fn a_teams_gang_starts_on_its_booked_nodes_at_the_start() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8, 8]).await?;
    cluster.api.create(QUEUES, &queue("language", json!({}))).await?;
    let launch =
        cluster.submit(&booking("launch", 3600, json!({"nodes": 2, "queues": ["language"]}))?).await?;
    cluster.shows(&launch, json!({"nodes": ["n1", "n2"]})).await?;
    set_broken(&cluster, "n1", true).await?;
    cluster.shows(&launch, json!({"nodes": ["n2", "n3"]})).await?;
    cluster.gang_with("borrower", json!({"minMember": 2}), 2, with_grace(10), 8).await?;
    cluster.bound("borrower", 2).await?;
    let spec = json!({"minMember": 2, "queue": "language", "booking": "launch", "preemptible": false});
    cluster.gang_with("team", spec, 2, |pod| pod, 8).await?;
    assert_mentions(cluster.waits("team", "NodesBooked").await?, &["its Booking launch begins at"]);

    let launch = cluster.edit(&launch, json!({"spec": times(25)?})).await?;
    cluster.shows(&launch, json!({"clearAt": launch["spec"]["start"]})).await?;
    let muster = cluster.restart(muster).await?;
    cluster.event("borrower", "NodesBooked").await?;
    cluster.reap_all("borrower").await?;
    cluster.gang("other", 2, 8).await?;
    let _muster = cluster.restart(muster).await?;
    assert_eq!(cluster.bound("team", 2).await?, ["n2", "n3"]);
    let status = cluster.status("team", json!({"bound": 2})).await?;
    assert!(time_at(&status, "/run/admittedAt")? >= time_at(&launch, "/spec/start")?);
    cluster.waits("other", "InsufficientCapacity").await.map(drop)
}

#[tokio::test]
async fn a_bad_booking_is_refused_or_says_why_and_evicts_nothing() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    cluster.gang("a", 1, 8).await?;
    cluster.bound("a", 1).await?;
    for (spec, words) in [
        (json!({"nodes": 1, "end": in_seconds(-60)?}), "spec.end: Invalid value"),
        (json!({"nodes": 1, "end": "9999-12-31T23:59:59Z"}), "before the year 9999"),
        (json!({}), "give nodeSelector or nodes"),
        (json!({"nodes": 0}), "spec.nodes"),
        (json!({"nodes": 1, "start": "Thursday"}), "spec.start"),
        (json!({"nodes": 1, "atStart": "Drain"}), "spec.atStart"),
    ] {
        assert_mentions(cluster.submit(&booking("bad", 0, spec)?).await.unwrap_err(), &[words]);
    }
    cluster
        .kubectl(&[
            "apply",
            "--validate=strict",
            "-f",
            repository("examples/booking.yaml").to_str().context("a path")?,
        ])
        .await?;
    cluster.submit(&booking("few", 0, json!({"nodes": 2}))?).await?;
    assert_mentions(cluster.event("few", "TooFewNodes").await?, &["matches 1 of the cluster's nodes"]);
    cluster.submit(&booking("nobodys", 0, json!({"nodes": 1, "queues": ["typo"]}))?).await?;
    assert_mentions(cluster.event("nobodys", "QueueNotFound").await?, &["no Queue typo"]);
    cluster.submit(&booking("first", 60, json!({"nodes": 1, "atStart": "Wait"}))?).await?;
    assert_mentions(cluster.event("first", "NodesInUse").await?, &["group default/a has no time limit"]);
    let second = cluster.submit(&booking("second", 0, json!({"nodes": 1}))?).await?;
    assert_mentions(cluster.event("second", "Overlap").await?, &["Booking first"]);
    cluster.shows(&second, json!({"phase": "Refused", "nodes": null})).await?;
    muster
        .metrics_with(&[
            r#"muster_booking_ready{booking="first"} 0"#,
            r#"muster_booking_ready{booking="second"} 0"#,
        ])
        .await?;
    assert!(cluster.writes_at_rest().await?.iter().all(|write| !write.starts_with("delete")));
    Ok(())
}

#[tokio::test]
async fn a_cluster_without_the_crd_works_and_takes_bookings_once_it_has_it() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let crd = format!("{CRDS}/bookings.muster.dev");
    cluster.api.delete(&crd).await?;
    cluster.gone(&crd).await?;
    let _muster = cluster.start_muster().await?;
    cluster.gang("a", 1, 8).await?;
    cluster.bound("a", 1).await?;
    cluster.kubectl(&["create", "-f", repository("crds/bookings.yaml").to_str().context("a path")?]).await?;
    cluster.api.wait_for_crds().await?;
    cluster.api.create(BOOKINGS, &booking("now", 0, json!({"nodes": 1}))?).await?;
    cluster.evicted("a-0", "NodesBooked").await?;
    cluster.reap("a-0").await?;
    cluster.api.delete(&crd).await?;
    cluster.gang("b", 1, 8).await?;
    cluster.bound("b", 1).await.map(drop)
}
