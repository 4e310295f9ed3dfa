//! What the CRDs take and refuse.

use crate::harness::*;

#[tokio::test]
async fn the_crds_in_the_repository_and_the_chart_are_those_of_the_types() -> Result<()> {
    let printed = succeed(muster_command(&["crds"])).await?;
    for (name, document) in
        ["podgroups", "queues", "bookings"].into_iter().zip(printed.split("---\n").skip(1))
    {
        for folder in ["crds", "charts/muster/files"] {
            let (path, expected) = (repository(&format!("{folder}/{name}.yaml")), format!("---\n{document}"));
            if std::env::var_os("MUSTER_UPDATE_CRDS").is_some() {
                std::fs::write(&path, &expected)?;
            }
            assert!(
                std::fs::read_to_string(&path)? == expected,
                "{folder}/{name}.yaml is stale; rerun with MUSTER_UPDATE_CRDS=1"
            );
        }
    }
    assert_eq!(
        serde_saphyr::from_multiple::<Value>(&printed)?.len(),
        std::fs::read_dir(repository("crds"))?.count()
    );
    Ok(())
}

#[tokio::test]
async fn the_schemas_refuse_bad_objects_and_name_the_field() -> Result<()> {
    let cluster = Cluster::with_nodes(&[]).await?;
    let role = |name: &str, min| json!({"name": name, "minMember": min});
    let many_roles: Vec<_> = (0..65).map(|n| role(&format!("r{n}"), 0)).collect();
    for (spec, field) in [
        (json!(null), "spec"),
        (json!({}), "spec.minMember"),
        (json!({"minMember": 0}), "spec.minMember"),
        (json!({"minMember": 100_001}), "spec.minMember"),
        (json!({"minMember": "2"}), "spec.minMember"),
        (json!({"minMember": 2, "queue": ""}), "spec.queue"),
        (json!({"minMember": 2, "roles": [role("a", 2), role("b", 1)]}), "spec.roles"),
        (json!({"minMember": 2, "roles": [role("a", 1), role("a", 1)]}), "spec.roles[1]"),
        (json!({"minMember": 2, "roles": [role("a", -1)]}), "spec.roles[0].minMember"),
        (json!({"minMember": 2, "roles": many_roles}), "spec.roles"),
    ] {
        assert_mentions(
            cluster.api.create(POD_GROUPS, &pod_group("g", spec)).await.unwrap_err(),
            &["422", field],
        );
    }
    let long_name = pod_group(&"g".repeat(64), json!({"minMember": 1}));
    assert_mentions(
        cluster.api.create(POD_GROUPS, &long_name).await.unwrap_err(),
        &["metadata.name must be at most 63"],
    );
    cluster
        .api
        .create(POD_GROUPS, &pod_group("widest", json!({"minMember": 100_000, "roles": many_roles[1..]})))
        .await?;

    for amount in [
        json!(-1),
        json!("-1"),
        json!(-0.5),
        json!("8 GPUs"),
        json!("1GB"),
        json!(""),
        json!(true),
        json!([1]),
        json!({}),
    ] {
        let refusal = cluster.api.create(QUEUES, &queue("q", json!({"quota": {"cpu": amount}}))).await;
        assert_mentions(refusal.unwrap_err(), &["422", "spec.quota.cpu"]);
    }
    assert_mentions(
        cluster.api.create(QUEUES, &queue("q", json!({"state": "Shut"}))).await.unwrap_err(),
        &["spec.state", "Paused"],
    );

    let explained = eventually("the schema to be published", async || {
        cluster.kubectl(&["explain", "mpg.spec.minMember"]).await
    });
    assert_mentions(explained.await?, &["How many members"]);
    Ok(())
}

#[tokio::test]
async fn quantities_are_taken_as_users_write_them() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[]).await?;
    let cases = [
        ("8", "8"),
        ("\"8\"", "8"),
        ("0.5", "0.5"),
        ("500m", "0.5"),
        ("1.5Gi", "1610612736"),
        ("1e3", "1000"),
        (".25", "0.25"),
    ];
    let manifest = |(n, (written, _)): (usize, &(&str, &str))| {
        format!(
            "---\napiVersion: muster.dev/v1alpha1\nkind: Queue\nmetadata:\n  name: q{n}\nspec:\n  quota:\n    cpu: {written}\n"
        )
    };
    let file = cluster.plane.file("queues.yaml");
    std::fs::write(&file, cases.iter().enumerate().map(manifest).collect::<String>())?;
    cluster.kubectl(&["apply", "-f", file.to_str().unwrap()]).await?;
    for (n, (_, cores)) in cases.iter().enumerate() {
        muster
            .metrics_with(&[&format!(r#"muster_queue_quota{{queue="q{n}",resource="cpu"}} {cores}"#)])
            .await?;
    }
    Ok(())
}

#[tokio::test]
async fn an_object_that_got_past_the_schema_marks_only_itself() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({"name": "v1alpha1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": anything}});
    for plural in ["podgroups", "queues"] {
        let crd = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.muster.dev");
        cluster.api.patch(&crd, &json!({"spec": {"versions": [version]}})).await?;
    }
    eventually("a looser schema", async || {
        cluster.api.create(POD_GROUPS, &pod_group("bad", json!({"minMember": "many"}))).await
    })
    .await?;
    eventually("a looser schema", async || {
        cluster.api.create(QUEUES, &queue("bad", json!({"quota": {"cpu": [1]}}))).await
    })
    .await?;
    cluster.gang("fine", 2, 1).await?;

    let _muster = cluster.start_muster().await?;
    assert_mentions(cluster.waits("bad", "InvalidSpec").await?, &["spec.minMember", "many"]);
    assert_mentions(cluster.event("bad", "InvalidSpec").await?, &["spec."]);
    assert_mentions(
        &cluster.queue_status("bad", json!({"waiting": 0})).await?["summary"],
        &["InvalidSpec: spec.quota.cpu"],
    );
    cluster.bound("fine", 2).await.map(drop)
}
