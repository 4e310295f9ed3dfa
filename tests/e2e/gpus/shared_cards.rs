//! PaddleFlow's protocol. Each case has a model of its own, which keeps its pods to its nodes.

use super::{apply_example, writes_with};
use crate::harness::*;

const NO_CARD: &str = "1 has no shared card with that much free";

/// Each card has 32 of memory.
async fn add_node(cluster: &Cluster, name: &str, model: &str, cards: u32) -> Result<()> {
    let room = json!({format!("baidu.com/{model}_cgpu"): cards * 100, format!("baidu.com/{model}_cgpu_memory"): cards * 32});
    let node = with(node(name, 0), json!({"status": {"capacity": room, "allocatable": room}}));
    cluster.api.create(NODES, &node).await.map(drop)
}

fn limited(name: &str, limits: Value) -> Value {
    with(pod(name, "", 0), json!({"spec": {"containers": {"resources": {"limits": limits}}}}))
}

fn share(name: &str, model: &str, compute: u32, memory: u32) -> Value {
    let amounts = [("", 1), ("_core", compute), ("_memory", memory)];
    limited(
        name,
        amounts.map(|(part, amount)| (format!("baidu.com/{model}_cgpu{part}"), amount)).into_iter().collect(),
    )
}

fn on(node: &str, pod: Value) -> Value {
    with(pod, json!({"spec": {"nodeSelector": {"kubernetes.io/hostname": node}}}))
}

/// Waits until the pod is bound, and returns its cards, compute and memory as annotated.
async fn grant(cluster: &Cluster, name: &str) -> Result<[String; 3]> {
    cluster.node_of_pod(name).await?;
    let pod = cluster.api.get(&format!("{PODS}/{name}")).await?;
    let text = |key| pod["metadata"]["annotations"][key].as_str().unwrap_or("none").to_owned();
    Ok(["GPU_IDX", "GPU_CORE_POD", "GPU_MEM_POD"].map(text))
}

/// Creates the pod, and returns the cards that it gets.
async fn start(cluster: &Cluster, pod: Value) -> Result<String> {
    cluster.api.create(PODS, &pod).await?;
    grant(cluster, name_of(&pod)).await.map(|[cards, ..]| cards)
}

/// Creates the pod, and returns the message with which it waits.
async fn refused(cluster: &Cluster, pod: Value, reason: &str) -> Result<String> {
    cluster.api.create(PODS, &pod).await?;
    cluster.pod_waits(name_of(&pod), reason).await
}

pub async fn the_binding_names_the_card(cluster: &Cluster) -> Result<()> {
    add_node(cluster, "v100", "v100", 1).await?;
    apply_example(cluster, "shared-card.yaml").await?;
    assert_eq!(grant(cluster, "notebook").await?, ["0", "30", "8"]);
    let writes = writes_with(cluster, "create pods/binding notebook").await?;
    assert!(!writes.contains(&"patch pods notebook".into()), "{writes:?}");

    let copied = json!({"metadata": {"annotations": {"GPU_IDX": "5", "GPU_CORE_POD": "1"}}});
    start(cluster, with(share("copy", "v100", 70, 24), copied)).await?;
    assert_eq!(grant(cluster, "copy").await?, ["0", "70", "24"]);
    Ok(())
}

pub async fn two_half_free_cards_are_not_a_whole_one(cluster: &Cluster) -> Result<()> {
    add_node(cluster, "halves", "t4", 2).await?;
    // Their memory keeps them apart.
    let left = start(cluster, share("left", "t4", 50, 17)).await?;
    let right = start(cluster, share("right", "t4", 50, 17)).await?;
    assert_ne!(left, right);
    let whole = limited("whole", json!({"baidu.com/t4_cgpu": 1}));
    assert_mentions(refused(cluster, whole, "Unschedulable").await?, &[NO_CARD]);

    cluster.set_phase("right", "Succeeded").await?;
    assert_eq!(grant(cluster, "whole").await?[..2], [right, "100".into()]);
    assert_eq!(start(cluster, share("rest", "t4", 50, 15)).await?, left);
    Ok(())
}

pub async fn a_malformed_index_closes_only_that_nodes_cards(cluster: &Cluster) -> Result<()> {
    add_node(cluster, "doubtful", "a10", 2).await?;
    add_node(cluster, "sound", "a10", 2).await?;
    let foreign = json!({
        "metadata": {"annotations": {"GPU_IDX": "first"}},
        "spec": {"nodeName": "doubtful", "schedulerName": "default-scheduler"},
    });
    cluster.api.create(PODS, &with(share("foreign", "a10", 10, 1), foreign)).await?;
    assert_mentions(cluster.event("doubtful", "SharedCardsInDoubt").await?, &["default/foreign"]);

    start(cluster, share("anywhere", "a10", 10, 1)).await?;
    assert_eq!(cluster.node_of_pod("anywhere").await?, "sound");
    assert_eq!(start(cluster, on("doubtful", pod("no-card", "", 0))).await?, "none");
    let pinned = on("doubtful", share("pinned", "a10", 95, 1));
    assert_mentions(
        refused(cluster, pinned, "Unschedulable").await?,
        &["1 has a pod whose card is not known"],
    );

    cluster
        .api
        .patch(&format!("{PODS}/foreign"), &json!({"metadata": {"annotations": {"GPU_IDX": "0"}}}))
        .await?;
    assert_eq!(grant(cluster, "pinned").await?[0], "1");
    Ok(())
}

pub async fn other_protocols_are_unsupported(cluster: &Cluster) -> Result<()> {
    for (name, resource) in [
        ("hami", "nvidia.com/gpumem"),
        ("volcano", "volcano.sh/vgpu-number"),
        ("percent", "baidu.com/v100_cgpu_memory_percent"),
    ] {
        assert_mentions(
            refused(cluster, limited(name, json!({resource: 1})), "Unsupported").await?,
            &[resource],
        );
    }
    let kai = with(pod("kai", "", 0), json!({"metadata": {"annotations": {"gpu-fraction": "0.5"}}}));
    assert_mentions(refused(cluster, kai, "Unsupported").await?, &["gpu-fraction"]);
    Ok(())
}

pub async fn accounts_are_rebuilt_after_a_restart(cluster: &Cluster, muster: Muster) -> Result<()> {
    add_node(cluster, "restarted", "l4", 3).await?;
    let mut cards = Vec::new();
    for name in ["before-0", "before-1", "before-2"] {
        cards.push(start(cluster, share(name, "l4", 60, 1)).await?);
    }
    // Packing the two that remain anew would leave another card free.
    cluster.set_phase("before-1", "Succeeded").await?;
    let _muster = cluster.restart(muster).await?;
    assert_eq!(start(cluster, share("after", "l4", 60, 1)).await?, cards[1]);
    assert_mentions(refused(cluster, share("too-many", "l4", 60, 1), "Unschedulable").await?, &[NO_CARD]);
    Ok(())
}
