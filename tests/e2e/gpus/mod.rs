//! Shared cards, pools and DRA. A cluster is costly, so cases share one, each with nodes of its own.

mod claims;
mod closed_devices;
mod divided_devices;
mod extended_resources;
mod nvidia;
mod pools;
mod shared_cards;

use muster_local::Settings;

use crate::harness::*;

#[tokio::test]
async fn shared_cards_and_pools_work_on_a_cluster_without_the_device_api() -> Result<()> {
    // 1.33 refuses the flag, as it has no such API to turn off.
    let has_api = kubernetes_minor().await? >= 34;
    let flags = has_api.then(|| "--runtime-config=resource.k8s.io/v1=false".into());
    let cluster =
        Cluster::bare(Settings { api_server_flags: Vec::from_iter(flags), ..Settings::default() }).await?;
    cluster.install(&[]).await?;
    let muster = cluster.start_muster().await?;

    only_a_pod_with_a_claim_misses_the_device_api(&cluster, &muster).await?;
    pools::a_gang_goes_where_it_has_quota(&cluster).await?;
    pools::a_gang_stays_on_one_model_when_it_can(&cluster).await?;
    shared_cards::the_binding_names_the_card(&cluster).await?;
    shared_cards::two_half_free_cards_are_not_a_whole_one(&cluster).await?;
    shared_cards::a_malformed_index_closes_only_that_nodes_cards(&cluster).await?;
    shared_cards::other_protocols_are_unsupported(&cluster).await?;
    shared_cards::accounts_are_rebuilt_after_a_restart(&cluster, muster).await
}

#[tokio::test]
async fn claims_are_allocated_for_whole_gangs_and_within_quota() -> Result<()> {
    let mut cluster = Cluster::with_nodes(&[0]).await?;
    if !cluster.serves(Feature::Devices).await? {
        return Ok(());
    }
    cluster.plane.start_controller_manager().await?;
    let _muster = cluster.start_muster().await?;

    claims::devices_do_not_bypass_queue_quota(&cluster).await?;
    claims::the_example_gets_the_large_gpus(&cluster).await?;
    claims::members_share_a_claim_that_counts_once(&cluster).await?;
    claims::a_bad_claim_holds_up_only_its_group(&cluster).await?;
    claims::a_refused_bind_gives_the_devices_back(&cluster).await
}

async fn only_a_pod_with_a_claim_misses_the_device_api(cluster: &Cluster, muster: &Muster) -> Result<()> {
    assert_mentions(cluster.api.get(DEVICE_API).await.unwrap_err(), &[": 404 "]);
    cluster.api.create(NODES, &node("plain", 2)).await?;
    let claims = json!({"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimName": "wanted"}]}});
    let claiming = cluster.api.create(PODS, &with(pod("claiming", "", 0), claims)).await?;
    // 1.33 drops the field.
    if claiming["spec"]["resourceClaims"].is_array() {
        assert_mentions(cluster.pod_waits("claiming", "WaitingForDevices").await?, &["ResourceClaim wanted"]);
    }
    cluster.gang("plain", 2, 1).await?;
    assert_eq!(cluster.bound("plain", 2).await?, ["plain"; 2]);
    let log = muster.process.log();
    assert!(!log.contains("resource.k8s.io"), "{log}");
    Ok(())
}

async fn apply_example(cluster: &Cluster, name: &str) -> Result<()> {
    cluster.api.apply_yaml(&std::fs::read_to_string(repository("examples").join(name))?).await
}

/// Muster's writes, once the audit log has this one.
async fn writes_with(cluster: &Cluster, write: &str) -> Result<Vec<String>> {
    eventually(write, async || {
        let writes = cluster.writes()?;
        ensure!(writes.iter().any(|it| it == write), "there are only {writes:?}");
        Ok(writes)
    })
    .await
}
