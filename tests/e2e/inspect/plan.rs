use std::collections::BTreeMap;

use super::*;

async fn plan_as(cluster: &Cluster, kubeconfig: &Path, text: &str) -> Result<Answer> {
    cluster.plan_as(kubeconfig, text, &["-o", "json"]).await
}

/// Plans the job, checks that nothing was stored, and then submits it.
async fn plan_and_submit(cluster: &Cluster, job: &Value, status: i32) -> Result<Value> {
    let answer = plan_as(cluster, &cluster.plane.kubeconfig(), &job.to_string()).await?;
    assert_eq!(answer.status, status, "{}{}", answer.text, answer.errors);
    cluster.lacks(&path_of(job)).await?;
    cluster.submit(job).await?;
    answer.json()
}

async fn nodes_of_job(cluster: &Cluster, name: &str, size: u32) -> Result<Value> {
    cluster.status(&format!("job-{name}"), json!({"running": size})).await?;
    let mut nodes = BTreeMap::<String, u32>::new();
    for pod in cluster.api.list(&format!("{PODS}?labelSelector=job-name%3D{name}")).await? {
        *nodes.entry(pod["spec"]["nodeName"].as_str().unwrap_or_default().into()).or_default() += 1;
    }
    Ok(json!(nodes))
}

pub async fn every_example_kind_is_planned(cluster: &Cluster) -> Result<()> {
    cluster.queue_status("default", json!({"waiting": 0})).await?;
    let runtime = json!({"template": {"spec": {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": {"spec": pod("", "", 0)["spec"]}}}}]}}});
    let mut files: Vec<_> =
        std::fs::read_dir(repository("examples/kinds"))?.flatten().map(|file| file.path()).collect();
    files.sort();
    for file in files {
        let mut text = std::fs::read_to_string(&file)?;
        let name = file.file_name().unwrap().to_string_lossy();
        if name.starts_with("trainjob")
            && !text.contains("kind: ClusterTrainingRuntime")
            && !text.contains("kind: TrainingRuntime")
        {
            text += &format!(
                "---\n{}",
                object("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", "torch", runtime.clone())
            );
        }
        let answer = plan_as(cluster, &cluster.plane.kubeconfig(), &text).await?;
        if name.starts_with("argo") {
            answer.complains(&["Workflow", "plan one of its pods"]);
            continue;
        }
        let plan = answer.json().context(name.to_string())?;
        let reasons =
            [Value::Null, "InsufficientCapacity".into(), "BehindReservation".into(), "QueueNotFound".into()];
        assert!(
            plan["groups"].as_array().unwrap().iter().all(|it| reasons.contains(&it["reason"])),
            "{name}: {plan}"
        );
        assert_eq!(answer.status, if plan["startsNow"] == true { 0 } else { 3 }, "{name}");
    }
    Ok(())
}

pub async fn followers_find_their_planned_leaders(cluster: &Cluster) -> Result<()> {
    let by_host = json!({"alpha.jobset.sigs.k8s.io/exclusive-topology": "kubernetes.io/hostname"});
    let mut set = variant("kinds/jobset", "exclusive", json!({}))?;
    set["spec"]["replicatedJobs"][1]["template"]["metadata"]["annotations"] = by_host;
    let answer = plan_as(cluster, &cluster.plane.kubeconfig(), &set.to_string()).await?;
    ensure!(answer.status == 0, "{}{}", answer.text, answer.errors);
    Ok(())
}

pub async fn a_start_with_only_limits(cluster: &Cluster) -> Result<()> {
    let guarantee = |name, gpus: u32| queue(name, json!({"guaranteed": {GPU: gpus}}));
    cluster.api.create_all(QUEUES, [guarantee("spare", 0), guarantee("owed", 16)]).await?;
    let plan = plan_and_submit(cluster, &indexed("first", 3, 4, "spare"), 0).await?;
    assert_eq!(
        (&plan["groups"][0]["name"], &plan["evictions"], &plan["notes"]),
        (&json!("job-first"), &json!([]), &json!([]))
    );
    assert_eq!(plan["groups"][0]["nodes"], nodes_of_job(cluster, "first", 3).await?);
    Ok(())
}

pub async fn a_wait_for_a_default_request(cluster: &Cluster) -> Result<()> {
    let range = object(
        "v1",
        "LimitRange",
        "greedy",
        json!({"limits": [{"type": "Container", "defaultRequest": {"cpu": "200"}}]}),
    );
    cluster.submit(&range).await?;
    eventually("the LimitRange to apply", async || {
        let stored = cluster.api.create(&format!("{PODS}?dryRun=All"), &pod("probe", "", 0)).await?;
        assert_same(&stored["spec"]["containers"][0]["resources"]["requests"]["cpu"], "200")
    })
    .await?;
    let job = indexed("second", 2, 1, "default");
    let predicted = plan_and_submit(cluster, &job, 3).await?["groups"][0].take();
    assert_mentions(&predicted["message"], &["200 cpu"]);
    cluster
        .status("job-second", json!({"reason": predicted["reason"], "message": predicted["message"]}))
        .await?;
    cluster.api.delete(&path_of(&job)).await?;
    cluster.api.delete(&path_of(&range)).await?;
    eventually("the LimitRange to end", async || {
        let stored = cluster.api.create(&format!("{PODS}?dryRun=All"), &pod("probe", "", 0)).await?;
        assert_same(&stored["spec"]["containers"][0]["resources"]["requests"]["cpu"], &Value::Null)
    })
    .await
}

pub async fn a_preemption(cluster: &Cluster) -> Result<()> {
    let plan = plan_and_submit(cluster, &indexed("third", 2, 8, "owed"), 0).await?;
    assert_eq!(
        plan["evictions"],
        json!([{"namespace": "default", "name": "job-first", "pods": 3, "reason": "Reclaimed"}])
    );
    assert_mentions(cluster.event("job-first", "Reclaimed").await?, &["deleting 3 of its pods"]);
    assert_eq!(plan["groups"][0]["nodes"], nodes_of_job(cluster, "third", 2).await?);
    Ok(())
}

pub async fn bad_input_and_missing_rights(cluster: &Cluster) -> Result<()> {
    let (admin, job) = (cluster.plane.kubeconfig(), indexed("fourth", 2, 9, "default"));
    let for_another = with(job.clone(), json!({"spec": {"template": {"spec": {"schedulerName": null}}}}));
    for (text, words) in [
        (indexed("third", 1, 1, "owed").to_string(), ".yaml:1: Job third: it exists already"),
        (
            format!("---\n\n{}", with(job.clone(), json!({"spec": {"parallelism": -1}}))),
            ".yaml:3: Job fourth: ",
        ),
        (for_another.to_string(), "no template has schedulerName: muster"),
        (
            with(job.clone(), json!({"spec": {"template": {"spec": {"priorityClassName": "hihg"}}}}))
                .to_string(),
            "no PriorityClass with name hihg",
        ),
        (with(job.clone(), json!({"metadata": {"namespace": "typo"}})).to_string(), "\"typo\" not found"),
        (with(job.clone(), json!({"kind": "Jbo"})).to_string(), "Jbo fourth is of no kind that Muster knows"),
        ("a: [\n".into(), ".yaml:"),
    ] {
        plan_as(cluster, &admin, &text).await?.complains(&[words]);
    }

    let (file, viewer) = (
        cluster.plane.file("piped.json"),
        cluster.account_with("viewer", None, &["list", "watch"], &["*"]).await?,
    );
    std::fs::write(&file, job.to_string())?;
    eventually("the role to apply", async || assert_same(ask(&viewer, &["groups"]).await?.status, 0)).await?;
    let mut piped = muster_command(&["plan", "-f", "-"]);
    piped.env("KUBECONFIG", viewer).stdin(std::fs::File::open(file)?);
    let output = output(piped).await?;
    assert_eq!(output.status.code(), Some(3));
    let expected =
        ["default/job-fourth would wait", "2 pods of 9 nvidia.com/gpu", "a dry run of a Pod was forbidden"];
    assert_mentions(String::from_utf8(output.stdout)?, &expected);
    Ok(())
}

#[tokio::test]
async fn with_rights_in_one_namespace_plan_checks_the_quota_and_claims_no_start() -> Result<()> {
    let (cluster, _muster) = busy_cluster().await?;
    cluster.submit(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}})).await?;
    cluster.queue_status("vision", json!({"used": {GPU: "8"}})).await?;
    let tenant = cluster.account_with("tenant", Some("team"), &["get", "list", "create"], &["*"]).await?;
    says(&tenant, &["groups", "-n", "team"], &["No PodGroups"]).await?;
    let plan = async |job: Value| cluster.plan_as(&tenant, &job.to_string(), &["-n", "team"]).await;

    let unchecked =
        ["team/job-a might start in queue vision", "Not checked: what runs and waits outside", "nodes"];
    plan(indexed("a", 2, 2, "vision")).await?.is(4, &unchecked);
    plan(indexed("b", 2, 4, "vision")).await?.is(3, &["would wait", "queue vision uses 8 of 12"]);
    plan(indexed("c", 2, 1, "vison")).await?.is(3, &["QueueNotFound", "did you mean vision?"]);
    let answer = cluster
        .plan_as(&tenant, &indexed("d", 1, 1, "speech").to_string(), &["-n", "team", "-o", "json"])
        .await?
        .json()?;
    assert_eq!((&answer["startsNow"], &answer["outlook"]), (&json!(false), &json!("Unknown")));
    Ok(())
}
