//! A job that can never start is told so, and a mistyped name is pointed out.

use super::*;

#[tokio::test]
async fn a_job_that_waiting_cannot_help_is_told_what_to_change() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[]).await?;
    let racked =
        |n: u32| labelled(node(&format!("n{n}"), 8), json!({"example.com/rack": format!("r{}", n / 2)}));
    cluster.api.create_all(NODES, (0..4).map(racked)).await?;
    cluster.api.create(QUEUES, &queue("small", json!({"quota": {GPU: 8}}))).await?;
    let _kubelets = cluster.start_controllers().await?;
    let within = |key: &str| json!({"minMember": 3, "topology": {"required": [key]}});
    let misnamed =
        |pod| with(pod, json!({"spec": {"containers": {"resources": {"limits": {"nvidia.com/gpus": 1}}}}}));
    cluster.gang_with("key", within("example.com/rak"), 3, |pod| pod, 1).await?;
    cluster.gang_with("rack", within("example.com/rack"), 3, |pod| pod, 8).await?;
    cluster.gang_with("resource", json!({"minMember": 1}), 1, misnamed, 0).await?;
    cluster.gang("pod", 1, 16).await?;
    for (group, words) in [
        (
            "key",
            "no node has the label example.com/rak, which topology.required names; did you mean example.com/rack?",
        ),
        ("rack", "one domain holds at most 2 of these pods"),
        ("resource", "no node has the resource nvidia.com/gpus; did you mean nvidia.com/gpu?"),
        ("pod", "ask for less in each pod"),
    ] {
        let text = cluster
            .says(
                &["explain", group],
                &["Estimated start never", "waiting for other jobs does not help", words],
            )
            .await?;
        assert!(!text.contains("wait for other") && !text.contains("Held by"), "{text}");
        cluster.status(group, json!({"shortage": {"permanent": true}})).await?;
    }

    let text = cluster.says(&["explain", "key"], &["check the key example.com/rak"]).await?;
    assert!(!text.contains("ask for less"), "{text}");
    cluster.says(&["jobs"], &["podgroup/pod default default 16 0/1 Pending - never"]).await?;
    cluster.ask(&["jobs", "-n", "visoin"]).await?.complains(&["there is no namespace visoin"]);

    // It lacks quota too, and no part of it could start.
    cluster.api.create(QUEUES, &queue("other", json!({"quota": {GPU: 12}}))).await?;
    cluster.submit(&indexed("huge", 2, 9, "other")).await?;
    let text = cluster
        .says(&["explain", "huge"], &["QuotaExceeded", "can never fit", "Estimated start never"])
        .await?;
    assert!(!text.contains("muster.dev/gang") && !text.contains("ask an admin to raise"), "{text}");

    let roles = json!({"minMember": 1, "roles": [{"name": "worker", "minMember": 1}]});
    cluster
        .gang_with("role", roles, 1, |pod| labelled(pod, json!({"muster.dev/role": "workers"})), 1)
        .await?;
    cluster.says(&["explain", "role"], &["pod role-0 has the role workers", "did you mean worker?"]).await?;

    let job = labelled(indexed("keys", 1, 1, "default"), json!({"muster.dev/qeue": "small"}));
    let job = annotated(
        job,
        json!({"muster.dev/queue": "small", "muster.dev/spec": "topology: {preferred: [rack]}"}),
    );
    let warnings = [
        "the label muster.dev/qeue on Job keys has no effect; did you mean muster.dev/queue?",
        "the annotation muster.dev/queue on Job keys has no effect: Muster reads it only among the labels",
        "no node has the label rack, which topology.preferred names; did you mean example.com/rack?",
    ];
    cluster.plan(&[&job], &[]).await?.is(0, &warnings);
    cluster.submit(&job).await?;
    cluster.says(&["explain", "keys"], &[&["is Running"], &warnings[..]].concat()).await?;

    let sweep = cluster.submit(&indexed("sweep", 20, 1, "small")).await?;
    cluster
        .says(&["explain", "sweep"], &["To start", "annotate Job sweep with muster.dev/gang: \"false\""])
        .await?;
    cluster.api.patch(&path_of(&sweep), &annotated(json!({}), json!({"muster.dev/gang": "false"}))).await?;
    cluster.says(&["jobs"], &["job/sweep default small 20 8/20 Running 1"]).await.map(drop)
}
