//! `muster usage`, the counters and the log, against the pods' own times.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::*;

const FORMULA: &str = "=cmd|\"a, b\"<b>";

/// GPU-seconds by user, once every pod has ended.
async fn by_pods_own_times(cluster: &Cluster) -> Result<BTreeMap<String, f64>> {
    let mut sums = BTreeMap::<_, f64>::new();
    for pod in cluster.api.list(PODS).await? {
        let time = |text: &Value| {
            Ok::<Timestamp, anyhow::Error>(text.as_str().context("a pod has not ended")?.parse()?)
        };
        let end = time(&pod["status"]["containerStatuses"][0]["state"]["terminated"]["finishedAt"])?;
        let start = time(&condition(&pod["status"], "PodScheduled")["lastTransitionTime"])?;
        let gpus: f64 =
            pod["spec"]["containers"][0]["resources"]["limits"][GPU].as_str().context("no GPUs")?.parse()?;
        let user = pod["metadata"]["annotations"][USER].as_str().context("no user")?;
        *sums.entry(user.to_owned()).or_default() += gpus * end.duration_since(start).as_secs_f64();
    }
    Ok(sums)
}

async fn reported(cluster: &Cluster, by: &str) -> Result<BTreeMap<String, f64>> {
    let report: Value =
        serde_json::from_str(&cluster.muster_says(&["usage", "--by", by, "-o", "json"]).await?)?;
    let rows = report["rows"].as_array().context("no rows")?.iter().filter(|row| row["resource"] == GPU);
    Ok(rows
        .filter_map(|row| Some((row["name"].as_str()?.into(), row["usedHours"].as_f64()? * 3600.0)))
        .collect())
}

#[tokio::test]
async fn usage_agrees_with_the_pods_through_leader_kills() -> Result<()> {
    let (mut cluster, mut muster) = Cluster::scheduling(&[64; 4]).await?;
    let _kubelets = cluster.start_controllers().await?;
    let pool = json!({"name": "all", "nodeSelector": {"model": "h100"}, "quota": {GPU: 256}});
    cluster.kubectl(&["label", "nodes", "--all", "model=h100"]).await?;
    cluster.api.patch(&format!("{QUEUES}/default"), &json!({"spec": {"pools": [pool]}})).await?;
    cluster
        .status_at(&format!("{QUEUES}/default"), json!({"pools": [{"name": "all", "used": {GPU: "0"}}]}))
        .await?;

    // A pod's own times are cut to the second, so most of the use is by pods that run for 100 times that.
    let mut log = String::new();
    for round in 0..4 {
        let pods = ["ada", FORMULA].into_iter().zip(0..).flat_map(|(user, n)| {
            let long = (round == 0).then(|| sleeper(&format!("long-{n}"), user, 64, 110));
            (0..3).map(move |k| sleeper(&format!("short-{round}-{n}-{k}"), user, 4, 2 + 6 * k)).chain(long)
        });
        cluster.place(&Vec::from_iter(pods)).await?;
        log += &muster.process.log();
        cluster.kill(muster).await?;
        cluster.status_at(&format!("{PODS}/short-{round}-1-1"), json!({"phase": "Succeeded"})).await?;
        muster = cluster.start_muster().await?;
    }
    let before = cluster.queue_status("default", json!({"running": 2})).await?;
    let writes = cluster.writes_at_rest().await?.len();
    let counted = |text: String| {
        let series =
            format!("muster_queue_used_seconds_total{{pool=\"all\",queue=\"default\",resource=\"{GPU}\"}} ");
        text.lines().find_map(|line| line.strip_prefix(&series)?.parse::<f64>().ok()).context("no series")
    };
    let earlier = counted(muster.get("/metrics").await?.1)?;
    cluster.renewals(2).await?;
    let (later, is_steady) = (counted(muster.get("/metrics").await?.1)?, cluster.writes()?.len() == writes);
    // On a slow machine the long pods may have ended by now.
    if cluster.api.get(&format!("{PODS}/long-0")).await?["status"]["phase"] == "Running" {
        assert!(later > earlier && is_steady, "{earlier}, then {later}, from {before}");
    }

    let expected = eventually("every pod to end", async || by_pods_own_times(&cluster).await).await?;
    cluster.queue_status("default", json!({"running": 0})).await?;
    let total = expected.values().sum::<f64>();
    for (by, expected) in [
        ("user", expected),
        ("queue", [("default".into(), total)].into()),
        ("pool", [("all".into(), total)].into()),
    ] {
        let shown = reported(&cluster, by).await?;
        println!("by {by}: {shown:?}, and by the pods {expected:?}");
        assert!(
            shown.keys().eq(expected.keys())
                && shown.values().zip(expected.values()).all(|(a, b)| (a / b - 1.0).abs() < 0.01)
        );
    }
    assert_mentions(
        cluster.muster_says(&["usage", "--by=user", "-o=csv"]).await?,
        &["\n\"'=cmd|\"\"a, b\"\"<b>\",nvidia.com/gpu,"],
    );
    assert_mentions(cluster.muster_says(&["usage", "--since=36d"]).await.unwrap_err(), &["at most 35d"]);

    let file = cluster.plane.file("muster.log");
    std::fs::write(&file, log + &muster.process.log())?;
    let replay = ["simulate", "--pool=all=4x64", "-o=json", "--trace", file.to_str().context("no path")?];
    let report: Value = serde_json::from_str(&cluster.muster_says(&replay).await?)?;
    assert_eq!((&report["jobs"], &report["users"][0]["name"]), (&json!(26), &json!(FORMULA)));
    assert!(
        (report["gpuHours"].as_f64().context("no hours")? * 3600.0 / total - 1.0).abs() < 0.02,
        "{report}"
    );
    Ok(())
}

#[tokio::test]
async fn damaged_usage_starts_afresh_with_a_warning() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    cluster.kill(muster).await?;
    let damage = json!({"status": {"usage": {"overall": {"used": {GPU: {"days": "12 lots"}}}}}});
    cluster.api.patch(&format!("{QUEUES}/default/status"), &damage).await?;
    assert_mentions(cluster.muster_says(&["usage", "-o=json"]).await?, &["queue default is left out"]);
    let muster = cluster.start_muster().await?;
    assert_mentions(
        cluster.event("default", "UsageLost").await?,
        &["status.usage.overall: \"lots\" is not a number"],
    );
    muster.logs("counted afresh").await?;
    cluster.gang("g", 1, 8).await?;
    cluster
        .queue_status("default", json!({"usage": {"users": {"default": {"used": {GPU: {"rate": "8"}}}}}}))
        .await
        .map(drop)
}

#[tokio::test]
async fn many_queues_store_their_usage_in_turn_and_all_before_the_leader_stops() -> Result<()> {
    const COUNT: usize = 45;
    let (cluster, mut muster) = Cluster::scheduling(&[64]).await?;
    let names = Vec::from_iter((0..COUNT).map(|n| format!("q{n}")));
    // How many run a group, and how many have stored that they use a GPU. None may lack its usage.
    let counts = async || {
        let queues = cluster.api.list(QUEUES).await?;
        let statuses = Vec::from_iter(queues.iter().map(|it| &it["status"]));
        ensure!(statuses.iter().all(|it| it.is_object()), "a queue has no status");
        assert!(statuses.iter().all(|it| it["usage"]["since"].is_string()), "{statuses:?}");
        let using = statuses.iter().filter(|it| it["usage"]["overall"]["used"][GPU]["rate"] == "1");
        Ok((statuses.iter().filter(|it| it["running"] == 1).count(), using.count()))
    };
    cluster.api.create_all(QUEUES, names.iter().map(|name| queue(name, json!({})))).await?;
    eventually("every status", counts).await?;

    let in_queue =
        |name: &String| with(pod(name, "", 1), json!({"metadata": {"labels": {"muster.dev/queue": name}}}));
    cluster.api.create_all(PODS, names.iter().map(in_queue)).await?;
    eventually("all use to be stored", async || assert_same(counts().await?, (COUNT, COUNT))).await?;

    cluster.api.delete_with(PODS, &json!({"gracePeriodSeconds": 0})).await?;
    eventually("no group to run", async || assert_same(counts().await?.0, 0)).await?;
    assert!(muster.terminate().await?.success());
    assert_same(counts().await?, (0, 0))
}
