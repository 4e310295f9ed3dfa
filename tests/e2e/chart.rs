//! The Helm chart, and the rights that it gives to Muster and to tenants.

use std::collections::BTreeSet;

use muster_local::{Api, Settings, Tool, Tools};

use crate::harness::*;

async fn helm(arguments: &[&str]) -> Result<String> {
    let mut helm = std::process::Command::new(Tools::from_env()?.path(Tool::Helm).await?);
    helm.env("KUBECONFIG", "/nonexistent")
        .args([arguments[0], "--kube-version=1.34.0", "--namespace", HOME])
        .args(&arguments[1..])
        .arg(repository("charts/muster"));
    succeed(helm).await
}

pub async fn render(values: &str) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_multiple(&helm(&["template", "muster", "--set", values]).await?)?)
}

fn find<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects
        .iter()
        .find(|object| object["kind"] == kind && name_of(object) == "muster")
        .unwrap_or(&Value::Null)
}

#[tokio::test]
async fn a_wrong_value_fails_with_its_name() -> Result<()> {
    helm(&["lint", "--strict"]).await?;
    for (value, name) in [
        ("replicaCount=two", "replicaCount"),
        ("replicas=2", "replicas"),
        ("image.pullPolicy=Sometimes", "pullPolicy"),
        ("image.repositry=x", "repositry"),
        ("logFormat=xml", "logFormat"),
        ("schedulerNames={Not Valid}", "schedulerNames"),
        ("resources.limits.memory=1GB", "memory"),
        ("metrics.serviceMonitor.interval=soon", "interval"),
        ("fairShareHalfLife=7", "fairShareHalfLife"),
        ("probation=14", "probation"),
        ("unhealthyConditions={KernelDeadlock}", "unhealthyConditions"),
        ("userPolicy.enabled=true", "userPolicy.enabled: the cluster does not serve"),
    ] {
        assert_mentions(render(value).await.unwrap_err(), &[name]);
    }
    Ok(())
}

#[tokio::test]
async fn values_reach_the_objects() -> Result<()> {
    let values = "image.repository=registry.example.com/m,image.tag=7,nodeSelector.pool=infra,tolerations[0].operator=Exists,\
        resources.limits.memory=1Gi,priorityClassName=high,podLabels.team=ml,metrics.serviceMonitor.enabled=true,\
        metrics.serviceMonitor.labels.release=prom,podDisruptionBudget.enabled=false";
    let objects = render(values).await?;
    let template = &find(&objects, "Deployment")["spec"]["template"];
    let (spec, container) = (&template["spec"], &template["spec"]["containers"][0]);
    assert_eq!(
        [&container["image"], &container["resources"]["limits"]["memory"]],
        ["registry.example.com/m:7", "1Gi"]
    );
    assert_eq!([&spec["nodeSelector"]["pool"], &spec["tolerations"][0]["operator"]], ["infra", "Exists"]);
    assert_eq!([&spec["priorityClassName"], &template["metadata"]["labels"]["team"]], ["high", "ml"]);
    assert_eq!(find(&objects, "ServiceMonitor")["metadata"]["labels"]["release"], "prom");
    assert_eq!(find(&objects, "PodDisruptionBudget"), &Value::Null);

    let defaults = render("replicaCount=2").await?;
    let image = &find(&defaults, "Deployment")["spec"]["template"]["spec"]["containers"][0]["image"];
    assert_eq!(image, concat!("muster:", env!("CARGO_PKG_VERSION")));
    assert_eq!(find(&defaults, "ServiceMonitor"), &Value::Null);
    let class = &find(&defaults, "Deployment")["spec"]["template"]["spec"]["priorityClassName"];
    let scope = &find(&defaults, "ResourceQuota")["spec"]["scopeSelector"]["matchExpressions"][0];
    assert_eq!([class, &scope["values"][0]], ["system-cluster-critical"; 2]);
    assert_eq!(find(&objects, "ResourceQuota"), &Value::Null);
    Ok(())
}

#[tokio::test]
async fn on_gke_not_every_google_account_may_read_queues() -> Result<()> {
    let is_open = async |flags: &[&str]| {
        let text = helm(&[&["template", "muster"], flags].concat()).await?;
        Ok::<_, anyhow::Error>(text.contains("system:authenticated"))
    };
    let gke = "--api-versions=networking.gke.io/v1";
    assert!(is_open(&[]).await? && is_open(&[gke, "--set=rbac.allowAnyGoogleAccount=true"]).await?);
    assert!(!is_open(&[gke]).await? && !is_open(&["--kube-version=v1.34.1-gke.2037000"]).await?);
    Ok(())
}

#[tokio::test]
async fn the_seal_key_survives_an_upgrade_that_replaces_every_object() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[]).await?;
    let path = format!("/api/v1/namespaces/{HOME}/secrets/muster-seal");
    let key = cluster.api.get(&path).await?["data"]["key"].take();
    let mut upgrade = cluster.plane.command(Tool::Helm).await?;
    upgrade.args(["upgrade", "muster", "--force-replace", "--server-side=false", "--namespace", HOME]);
    upgrade.arg(repository("charts/muster"));
    succeed(upgrade).await?;
    assert!(key.is_string());
    assert_eq!(cluster.api.get(&path).await?["data"]["key"], key);
    Ok(())
}

#[tokio::test]
async fn a_missing_right_for_devices_is_logged_and_stops_nothing_else() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    if !cluster.serves(Feature::Devices).await? {
        return Ok(());
    }
    let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/muster-workloads";
    let mut rules = cluster.api.get(path).await?["rules"].take();
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"][2] != "resourceclaims/status");
    cluster.api.patch(path, &json!({"rules": rules})).await?;
    let muster = cluster.start_muster().await?;
    muster.logs("not allowed to patch resourceclaims, patch resourceclaims/binding, patch resourceclaims/status, so").await
}

#[tokio::test]
async fn the_roles_grant_exactly_what_muster_needs() -> Result<()> {
    for default_queue in [true, false] {
        let objects = render(&format!("defaultQueue={default_queue}")).await?;
        let mut granted = BTreeSet::new();
        for (kind, namespace) in [("ClusterRole", None), ("Role", Some(HOME))] {
            for rule in find(&objects, kind)["rules"].as_array().unwrap() {
                let all =
                    |field: &str| rule[field].as_array().into_iter().flatten().filter_map(Value::as_str);
                for (resource, verb) in
                    all("resources").flat_map(|resource| all("verbs").map(move |verb| (resource, verb)))
                {
                    granted.insert((
                        verb,
                        all("apiGroups").next().unwrap(),
                        resource,
                        namespace,
                        all("resourceNames").next(),
                    ));
                }
            }
        }
        assert!(granted.remove(&("create", "", "secrets", Some(HOME), None)), "the first start needs it");
        let needed = muster_operator::permissions::needed(HOME, true, default_queue);
        assert_eq!(
            granted,
            needed
                .iter()
                .map(|it| (it.verb, it.group, it.resource, it.namespace.as_deref(), it.name))
                .collect()
        );
    }
    Ok(())
}

#[tokio::test]
async fn every_foreign_kind_may_be_read_and_no_other() -> Result<()> {
    let row = "workloadKinds[0].apiVersion=example.com/v1,workloadKinds[0].kind=A,workloadKinds[0].plural=as";
    let objects = render(row).await?;
    let role =
        objects.iter().find(|it| it["kind"] == "ClusterRole" && name_of(it) == "muster-workloads").unwrap();
    let mut readable = BTreeSet::new();
    for rule in role["rules"].as_array().unwrap().iter().filter(|rule| rule["verbs"][1] == "watch") {
        let plurals = rule["resources"].as_array().unwrap().iter();
        readable
            .extend(plurals.map(|plural| (rule["apiGroups"][0].as_str().unwrap(), plural.as_str().unwrap())));
    }
    let catalog = muster_translate::Catalog::with(&[]);
    let known = catalog.kinds().iter().map(|kind| (kind.group(), kind.plural.as_str()));
    let known = known.chain(
        ["deviceclasses", "devicetaintrules", "resourceclaims", "resourceclaimtemplates", "resourceslices"]
            .map(|plural| ("resource.k8s.io", plural)),
    );
    assert_eq!(
        readable,
        known
            .chain([
                ("example.com", "as"),
                ("muster.dev", "bookings"),
                ("apiextensions.k8s.io", "customresourcedefinitions")
            ])
            .collect()
    );
    Ok(())
}

#[tokio::test]
async fn one_value_gives_the_right_to_patch_jobs() -> Result<()> {
    let catalog = muster_translate::Catalog::with(&[]);
    let jobs = Vec::from_iter(catalog.kinds().iter().filter_map(|kind| Some((kind, kind.workload()?))));
    for is_given in [true, false] {
        let objects = render(&format!("patchJobs={is_given}")).await?;
        let role = objects.iter().find(|it| it["kind"] == "ClusterRole" && name_of(it) == "muster-workloads");
        let has =
            |rule: &Value, field: &str, value: &str| rule[field].as_array().unwrap().contains(&value.into());
        for (kind, row) in &jobs {
            let may_patch = role.unwrap()["rules"].as_array().unwrap().iter().any(|rule| {
                has(rule, "apiGroups", kind.group())
                    && has(rule, "resources", &kind.plural)
                    && has(rule, "verbs", "patch")
            });
            assert_eq!(may_patch, is_given && row.is_patched(), "{}", kind.kind);
        }
    }
    Ok(())
}

#[tokio::test]
async fn the_health_signals_are_those_of_the_flags_and_only_probation_gives_the_right_to_patch_nodes()
-> Result<()> {
    use muster_translate::node_health::{DEFAULT_CONDITIONS, DEFAULT_LABELS};
    for (values, may_patch) in [("replicaCount=2", true), ("probation=0", false), ("probation=0d", false)] {
        let objects = render(values).await?;
        let flags = &find(&objects, "Deployment")["spec"]["template"]["spec"]["containers"][0]["args"];
        assert_mentions(
            flags,
            &[&format!("conditions={DEFAULT_CONDITIONS}\""), &format!("labels={DEFAULT_LABELS}\"")],
        );
        let mut rules = objects.iter().flat_map(|it| it["rules"].as_array()).flatten();
        assert_eq!(
            rules.any(|it| it["resources"][0] == "nodes" && it["verbs"][0] == "patch"),
            may_patch,
            "{values}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_missing_permission_shows_in_the_log_and_in_readiness_until_it_is_granted() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/muster";
    let all = cluster.api.get(path).await?["rules"].take();
    let grant_all_but = async |resource: &str| {
        let rules: Vec<_> =
            all.as_array().unwrap().iter().filter(|rule| rule["resources"][0] != resource).collect();
        cluster.api.patch(path, &json!({"rules": rules})).await
    };
    let complains = async |muster: &Muster, words: &str| {
        muster.logs(words).await?;
        let (code, text) = muster.get("/readyz").await?;
        assert_eq!((code, muster.process.log().matches(words).count()), (503, 1));
        assert_mentions(text, &[words]);
        Ok::<_, anyhow::Error>(())
    };

    grant_all_but("pods/binding").await?;
    let muster = cluster.spawn_muster(&cluster.kubeconfig_for(HOME, "muster").await?, &[]).await?;
    complains(&muster, "not allowed to create pods/binding; grant").await?;
    grant_all_but("nothing").await?;
    let muster = muster.ready().await?;

    grant_all_but("pods/status").await?;
    cluster.api.create(PODS, &pod("big", "", 16)).await?;
    complains(&muster, "not allowed to patch pods/status; grant").await?;
    grant_all_but("nothing").await?;
    let _muster = muster.ready().await?;
    cluster.pod_waits("big", "Unschedulable").await.map(drop)
}

#[tokio::test]
async fn the_pod_is_restricted_the_lease_has_priority_and_removal_keeps_the_users_objects() -> Result<()> {
    let cluster = Cluster::bare(Settings::default()).await?;
    let advice =
        if kubernetes_minor().await? >= 36 { "The label is enough" } else { "Set schedulerName by hand" };
    assert_mentions(cluster.install(&[]).await?, &[advice]);

    let restricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    cluster.api.patch(&format!("/api/v1/namespaces/{HOME}"), &restricted).await?;
    let pods = format!("/api/v1/namespaces/{HOME}/pods?dryRun=All");
    eventually("enforcement", async || {
        ensure!(cluster.api.create(&pods, &pod("lax", "", 0)).await.is_err());
        Ok(())
    })
    .await?;
    let template = cluster.api.get(&format!("/apis/apps/v1/namespaces/{HOME}/deployments/muster")).await?["spec"]["template"].take();
    cluster.api.create(&pods, &with(template, json!({"metadata": {"name": "muster"}}))).await?;

    let account = Api::new(&cluster.kubeconfig_for(HOME, "muster").await?).await?;
    let schema =
        cluster.api.get("/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/muster-leader-election").await?;
    eventually("the FlowSchema to match", async || {
        let answer = account.client.send(axum::http::Request::get(LEASE).body(Vec::new().into())?).await?;
        assert_same(&schema["metadata"]["uid"], answer.headers()["x-kubernetes-pf-flowschema-uid"].to_str()?)
    })
    .await?;

    let group = cluster.api.create(POD_GROUPS, &pod_group("kept", json!({"minMember": 1}))).await?;
    let mut uninstall = cluster.plane.command(Tool::Helm).await?;
    uninstall.args(["uninstall", "muster", "--namespace", HOME]);
    succeed(uninstall).await?;
    cluster.install(&[]).await?;
    assert_eq!(cluster.api.get(&format!("{POD_GROUPS}/kept")).await?, group);
    Ok(())
}

#[tokio::test]
async fn the_label_alone_is_enough_where_the_cluster_has_mutating_policies() -> Result<()> {
    let cluster = Cluster::with_mutating_policies().await?;
    assert_mentions(cluster.install(&[]).await?, &["The label is enough"]);
    let scheduler_of = async |group, given: Value| {
        let pod = with(pod("p", group, 1), json!({"spec": {"schedulerName": given}}));
        Ok::<_, anyhow::Error>(
            cluster.api.create(&format!("{PODS}?dryRun=All"), &pod).await?["spec"]["schedulerName"].take(),
        )
    };
    eventually("the policy to apply", async || assert_same(scheduler_of("g", json!(null)).await?, "muster"))
        .await?;
    assert_eq!(scheduler_of("", json!(null)).await?, "default-scheduler");
    assert_eq!(scheduler_of("g", json!("other")).await?, "other");

    let _muster = cluster.start_muster().await?;
    cluster.api.create(NODES, &node("n1", 8)).await?;
    cluster
        .gang_with(
            "g",
            json!({"minMember": 2}),
            2,
            |pod| with(pod, json!({"spec": {"schedulerName": null}})),
            1,
        )
        .await?;
    cluster.bound("g", 2).await.map(drop)
}

#[tokio::test]
async fn a_tenant_runs_gangs_in_its_namespace_and_cannot_get_round_its_quota() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    let _kubelets = cluster.start_controllers().await?;
    cluster.kubectl(&["apply", "-f", repository("examples/two-teams.yaml").to_str().unwrap()]).await?;
    cluster.kubectl(&["-n", "vision", "create", "serviceaccount", "user"]).await?;
    cluster
        .kubectl(&[
            "-n",
            "vision",
            "create",
            "rolebinding",
            "user",
            "--clusterrole=edit",
            "--serviceaccount=vision:user",
        ])
        .await?;
    let user = Api::new(&cluster.kubeconfig_for("vision", "user").await?).await?;
    let (groups, pods) = (POD_GROUPS.replace("default", "vision"), PODS.replace("default", "vision"));

    eventually("the roles to be aggregated", async || {
        user.create(&groups, &pod_group("g", json!({"minMember": 2}))).await
    })
    .await?;
    user.create_all(&pods, [pod("g-0", "g", 4), pod("g-1", "g", 4)]).await?;
    cluster.status_at(&format!("{groups}/g"), json!({"phase": "Running", "queue": "vision"})).await?;
    assert_eq!(user.get(&format!("{groups}/g")).await?["status"]["running"], 2);
    assert_eq!(user.get(&format!("{QUEUES}/vision")).await?["spec"]["quota"][GPU], 8);

    for path in [
        format!("{groups}/g/status"),
        format!("{QUEUES}/vision"),
        "/api/v1/namespaces/vision".into(),
        format!("{pods}/g-0/status"),
    ] {
        assert_mentions(user.patch(&path, &json!({})).await.unwrap_err(), &["403"]);
    }
    assert_mentions(user.list(POD_GROUPS).await.unwrap_err(), &["403"]);
    for (queue, reason) in
        [("vision", "QuotaExceeded"), ("speech", "QueueNotAllowed"), ("default", "QueueNotAllowed")]
    {
        user.create(
            &pods,
            &with(pod(queue, "", 1), json!({"metadata": {"labels": {"muster.dev/queue": queue}}})),
        )
        .await?;
        cluster.pod_waits_in("vision", queue, reason).await?;
    }
    for spec in [json!({"nodeName": "n2"}), json!({"schedulerName": null})] {
        let refusal = user.create(&pods, &with(pod("sly", "", 1), json!({"spec": spec}))).await;
        assert_mentions(refusal.unwrap_err(), &["a pod with GPUs needs schedulerName: muster"]);
    }
    let resize = cluster.api.patch(&format!("{pods}/g-0/resize"), &json!({})).await;
    assert_mentions(resize.unwrap_err(), &["may not be resized"]);
    let annotate = async |key: &str, value: Value| {
        user.patch(&format!("{pods}/g-0"), &json!({"metadata": {"annotations": {key: value}}})).await
    };
    assert_mentions(
        annotate("muster.dev/run", Value::Null).await.unwrap_err(),
        &["may not be edited or removed"],
    );
    annotate("example.com/note", json!("any")).await?;
    user.delete(&format!("{groups}/g")).await
}
