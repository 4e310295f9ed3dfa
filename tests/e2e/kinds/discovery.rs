//! Kinds that come and go, that an admin adds, and that Muster may not read.

use crate::harness::operators::{ray_pods, replicas, tf_job, training_pods};
use crate::harness::*;

const ROLE: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/muster-workloads";
const SIMULATIONS: [&str; 9] = [
    "apiVersion=example.com/v1",
    "kind=Simulation",
    "plural=simulations",
    "roleLabel=example.com/role",
    "roles[0].name=leader",
    "roles[0].at=/spec/leader",
    "roles[1].each=/spec/pools",
    "roles[1].late=true",
    "queue=/spec/queue",
];

#[tokio::test]
async fn kinds_and_rights_change_without_a_restart() -> Result<()> {
    let cluster = Cluster::bare(Default::default()).await?;
    cluster.install(&[&SIMULATIONS.map(|field| format!("workloadKinds[0].{field}")).join(",")]).await?;
    cluster.api.create(NODES, &node("n1", 64)).await?;
    cluster
        .define(&[crd("kubeflow.org", &["v1"], "TFJob"), crd("example.com", &["v1"], "Simulation")])
        .await?;
    let mut rules: Vec<Value> = serde_json::from_value(cluster.api.get(ROLE).await?["rules"].take())?;
    rules.retain(|rule| rule["apiGroups"][0] != "kubeflow.org");
    cluster.api.patch(ROLE, &json!({"rules": rules})).await?;
    let _muster = cluster.start_muster().await?;
    cases!(
        &cluster,
        [
            pods_wait_while_their_owner_may_not_be_read,
            a_kind_from_the_charts_values,
            a_kind_of_job_is_installed_removed_and_installed_again,
            a_kind_of_quota_binds_only_while_it_is_installed,
        ]
    )
    .await
}

#[tokio::test]
async fn a_pods_message_follows_its_cause_though_the_reason_stays() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    cluster.define(&[crd("kubeflow.org", &["v1"], "TFJob")]).await?;
    let proxy = Proxy::start(&cluster).await?;
    let lookup = proxy.hold("metadata.name%3Dabsent");
    let _muster = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?.ready().await?;
    let job = variant("kinds/tfjob", "absent", json!({"metadata": {"uid": "never-created"}}))?;
    let pods = training_pods(&job, &["PS", "Worker"]);
    cluster.submit_in_order(&pods).await?;
    cluster.held_back(&pods, "PodGroupNotFound", &["has not yet seen"]).await?;
    lookup.cancel();
    cluster.held_back(&pods, "PodGroupNotFound", &["TFJob absent", "does not exist"]).await
}

#[tokio::test]
async fn a_pod_that_names_its_group_waits_for_an_owner_that_may_be_on_its_way() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let proxy = Proxy::start(&cluster).await?;
    let lookup = proxy.hold("metadata.name%3Dabsent");
    let _muster = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?.ready().await?;
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "absent", "uid": "absent", "controller": true});
    let of_job = |pod| with(pod, json!({"metadata": {"ownerReferences": [owner]}}));
    cluster.gang_with("a", json!({"minMember": 1}), 1, of_job, 1).await?;
    assert_mentions(cluster.waits("a", "PodGroupNotFound").await?, &["has not yet seen"]);
    lookup.cancel();
    cluster.bound("a", 1).await.map(drop)
}

async fn pods_wait_while_their_owner_may_not_be_read(cluster: &Cluster) -> Result<()> {
    let (_, pods) = tf_job(cluster, "secret", json!({})).await?;
    cluster.submit_in_order(&pods[..2]).await?;
    cluster.held_back(&pods[..2], "PodGroupNotFound", &["cannot read", "TFJob secret", "forbidden"]).await?;
    cluster.gang("other", 2, 1).await?;
    cluster.bound("other", 2).await?;

    let mut rules: Vec<Value> = serde_json::from_value(cluster.api.get(ROLE).await?["rules"].take())?;
    rules.push(json!({"apiGroups": ["kubeflow.org"], "resources": ["tfjobs"], "verbs": ["list", "watch"]}));
    cluster.api.patch(ROLE, &json!({"rules": rules})).await?;
    cluster.group("tfjob-secret").waits_with(&pods[..2]).await?;
    cluster.submit(&pods[2]).await?;
    cluster.all_bound(&pods).await.map(drop)
}

async fn a_kind_from_the_charts_values(cluster: &Cluster) -> Result<()> {
    cluster.submit(&queue("physics", json!({}))).await?;
    let template = json!({"spec": pod("", "", 1)["spec"]});
    let leader = json!({"replicas": 2, "template": template});
    let pool = json!({"name": "solvers", "replicas": 3, "template": template});
    let spec = json!({"queue": "physics", "leader": leader, "pools": [pool]});
    let job = cluster.submit(&object("example.com/v1", "Simulation", "storm", spec)).await?;
    let pods = |spec, role| replicas(&job, spec, &format!("storm-{role}"), json!({"example.com/role": role}));

    let group = cluster.group("simulation-storm");
    group.starts_whole(&pods(&leader, "leader")).await?;
    group.needs(5, &["2 leader", "3 late solvers"]).await?;
    group.shows(json!({"queue": "physics", "charged": {GPU: "5"}})).await?;
    group.takes_late("solvers", &pods(&pool, "solvers")).await?;
    group.is_owned_by(&job).await
}

async fn a_kind_of_job_is_installed_removed_and_installed_again(cluster: &Cluster) -> Result<()> {
    let definition = [crd("ray.io", &["v1"], "RayCluster")];
    let path = format!("{CRDS}/rayclusters.ray.io");
    cluster.define(&definition).await?;
    let pods = ray_pods(&cluster.submit(&variant("kinds/raycluster", "before", json!({}))?).await?);
    cluster.submit(&pods[0]).await?;
    cluster.group("raycluster-before").waits_with(&pods[..1]).await?;

    cluster.api.delete(&path).await?;
    cluster.gone(&path).await?;
    cluster.held_back(&pods[..1], "PodGroupNotFound", &["RayCluster before"]).await?;

    cluster.define(&definition).await?;
    let pods = ray_pods(&cluster.submit(&variant("kinds/raycluster", "after", json!({}))?).await?);
    cluster.group("raycluster-after").starts_whole(&pods).await
}

async fn a_kind_of_quota_binds_only_while_it_is_installed(cluster: &Cluster) -> Result<()> {
    let [namespace, quota, _, _] = examples("dialects/coscheduling")?;
    let lone = |name, gpus| [with(pod(name, "", gpus), json!({"metadata": {"namespace": "vision"}}))];
    cluster.define(&[crd("scheduling.x-k8s.io", &["v1alpha1"], "ElasticQuota")]).await?;
    cluster.submit_in_order(&[namespace, quota.clone()]).await?;
    let named = json!({"metadata": {"labels": {"muster.dev/queue": "vision.gpus"}}});
    cluster.place(&lone("within", 4).map(|pod| with(pod, named.clone()))).await?;
    cluster.shows(&quota, json!({"used": {GPU: "4"}})).await?;
    let beyond = lone("beyond", 1);
    cluster.submit_in_order(&beyond).await?;
    cluster.held_back(&beyond, "QuotaExceeded", &["vision.gpus"]).await?;

    cluster.api.delete(&format!("{CRDS}/elasticquotas.scheduling.x-k8s.io")).await?;
    cluster.all_bound(&beyond).await.map(drop)
}
