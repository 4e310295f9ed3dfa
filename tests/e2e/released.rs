//! The current build takes over what each release left in the API. `tests/released` describes the objects.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::harness::*;

/// A count that no status in the data has.
const STALE: u32 = 999;

#[tokio::test]
async fn what_a_release_stored_is_taken_over_with_no_eviction_and_the_same_charges() -> Result<()> {
    let mut folders = entries(&repository("tests/released"))?;
    folders.retain(|path| path.is_dir());
    ensure!(!folders.is_empty(), "no release has left data");
    for folder in folders {
        take_over(&folder).await.with_context(|| format!("the data in {}", folder.display()))?;
    }
    Ok(())
}

async fn take_over(folder: &Path) -> Result<()> {
    let stored = Stored::read(folder)?;
    let cluster = Cluster::with_nodes(&[]).await?;
    cluster.restore(&stored.0).await?;

    // Muster writes a status only on change. A wrong count makes it write each one afresh.
    for object in stored.with_status() {
        cluster.set_status(object, json!({"waiting": STALE})).await?;
    }
    let _muster = cluster.start_muster().await?;
    for object in stored.with_status() {
        eventually(&format!("Muster to write the status of {}", path_of(object)), async || {
            ensure!(status_now(&cluster, object).await?["waiting"] != STALE);
            Ok(())
        })
        .await?;
    }
    the_cut_bind_is_completed(&cluster, &stored).await?;
    cluster.writes_at_rest().await?;

    no_other_pod_is_bound_or_evicted(&cluster, &stored).await?;
    runs_and_charges_are_as_stored(&cluster, &stored).await?;
    the_reservation_stands(&cluster, &stored).await?;
    expected_members_take_their_holds(&cluster, &stored).await?;
    a_new_borrower_is_evicted(&cluster).await?;
    no_other_pod_is_bound_or_evicted(&cluster, &stored).await
}

/// Only the seals tell of this start. If they were void, `rival` would take the room.
async fn the_cut_bind_is_completed(cluster: &Cluster, stored: &Stored) -> Result<()> {
    let bound =
        stored.members("cut").find(|pod| pod["spec"]["nodeName"].is_string()).context("none is bound")?;
    let (before, sealed) = (&stored.get("PodGroup", "cut")?["status"]["run"], run_annotation(bound)?);
    let status = cluster.status("cut", json!({"phase": "Scheduled", "waiting": 0})).await?;
    same_fields(&status["run"], before, &["/id", "/queuedAt"]).context("the run of cut")?;
    same_fields(&status["run"], &sealed, &["/id", "/queue"]).context("the run of cut")?;
    let admitted_at = |run: &Value| serde_json::from_value::<jiff::Timestamp>(run["admittedAt"].clone());
    assert_same(admitted_at(&status["run"])?, admitted_at(&sealed)?).context("the start of cut")?;
    for pod in cluster.members("cut").await? {
        same_fields(&run_annotation(&pod)?, &sealed, &["/id"]).context("the run of a member of cut")?;
    }
    // The group is alone in using its queue, which was charged for all of it before the bind was cut.
    let queue = stored.get("Queue", sealed["queue"].as_str().unwrap_or_default())?;
    assert_same(&status["charged"], &queue["status"]["used"]).context("the charge of cut")
}

async fn no_other_pod_is_bound_or_evicted(cluster: &Cluster, stored: &Stored) -> Result<()> {
    for before in stored.all("Pod") {
        let (name, now) = (name_of(before), cluster.api.get(&path_of(before)).await?);
        let mark = condition(&now["status"], "DisruptionTarget");
        ensure!(mark.is_null(), "pod {name} is marked with {mark}");
        ensure!(now["metadata"]["deletionTimestamp"].is_null(), "pod {name} is deleted");
        if group_of(before) != "cut" {
            same_fields(&now, before, &["/spec/nodeName"]).with_context(|| format!("pod {name}"))?;
        }
    }
    Ok(())
}

/// Only its seal tells the queue of the pod `lone`. If that were void, the use of two queues would differ.
async fn runs_and_charges_are_as_stored(cluster: &Cluster, stored: &Stored) -> Result<()> {
    for group in stored.all("PodGroup").filter(|group| name_of(group) != "cut") {
        let (now, before) = (status_now(cluster, group).await?, &group["status"]);
        same_fields(&now, before, &["/phase", "/queue", "/charged", "/heldQuota", "/succeeded"])
            .and(same_fields(&now, before, &["/run/id", "/run/queuedAt", "/run/admittedAt", "/run/queue"]))
            .and(same_items(&now, before, "holds", &["/role", "/node", "/count", "/resources", "/until"]))
            .with_context(|| format!("PodGroup {}", name_of(group)))?;
    }
    for queue in stored.all("Queue") {
        let (now, before) = (status_now(cluster, queue).await?, &queue["status"]);
        same_fields(&now, before, &["/used"])
            .and(same_items(&now, before, "pools", &["/name", "/used"]))
            .with_context(|| format!("Queue {}", name_of(queue)))?;
    }
    Ok(())
}

async fn the_reservation_stands(cluster: &Cluster, stored: &Stored) -> Result<()> {
    let large = stored.get("PodGroup", "large")?;
    let fields = ["/reservation/nodes", "/reservation/resources", "/estimatedStart"];
    same_fields(&status_now(cluster, large).await?, &large["status"], &fields).context("PodGroup large")?;
    cluster.waits("small", "BehindReservation").await.map(drop)
}

async fn expected_members_take_their_holds(cluster: &Cluster, stored: &Stored) -> Result<()> {
    // The only room on the node of `lost` is held, so a pod from outside finds none.
    let held = &stored.get("PodGroup", "lost")?["status"]["holds"][0]["node"];
    cluster.gang_with("outsider", json!({"minMember": 1}), 1, |pod| only_on(held, pod), 1).await?;
    cluster.waits("outsider", "InsufficientCapacity").await?;

    for name in ["lost", "late"] {
        let before = &stored.get("PodGroup", name)?["status"];
        let (hold, sibling) = (&before["holds"][0], stored.members(name).next().context("no member")?);
        let count = hold["count"].as_u64().context("no hold")?;
        let members = (0..count).map(|n| member_for(hold, sibling, &format!("{name}-new-{n}")));
        for node in cluster.place(&Vec::from_iter(members)).await? {
            assert_same(&hold["node"], node.as_str()).with_context(|| format!("a new member of {name}"))?;
        }
        let now = cluster.status(name, json!({"holds": null, "waiting": 0})).await?;
        same_fields(&now, before, &["/charged", "/run/id", "/run/admittedAt"])
            .with_context(|| format!("PodGroup {name}, with its new members"))?;
    }
    Ok(())
}

/// Muster plans evictions for the oldest claimant first. Once it has evicted for a new one, it has had its
/// chance to evict `protected` for `owed`.
async fn a_new_borrower_is_evicted(cluster: &Cluster) -> Result<()> {
    cluster.submit(&node("new", 1)).await?;
    let submit = async |name: &str, guaranteed: u32| {
        cluster.submit(&queue(name, json!({"guaranteed": {GPU: guaranteed}}))).await?;
        let spec = json!({"minMember": 1, "queue": name});
        cluster.gang_with(name, spec, 1, |pod| only_on(&json!("new"), pod), 1).await
    };
    submit("borrower", 0).await?;
    cluster.bound("borrower", 1).await?;
    submit("claimant", 1).await?;
    cluster.evicted("borrower-0", "Reclaimed").await
}

/// The objects of one release.
struct Stored(Vec<Value>);

impl Stored {
    fn read(folder: &Path) -> Result<Self> {
        let mut objects = Vec::new();
        for file in entries(folder)?.iter().filter(|file| file.extension().is_some_and(|it| it == "yaml")) {
            objects.extend(serde_saphyr::from_multiple::<Value>(&std::fs::read_to_string(file)?)?);
        }
        Ok(Self(objects))
    }

    fn all(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |object| object["kind"] == kind)
    }

    fn get(&self, kind: &'static str, name: &str) -> Result<&Value> {
        self.all(kind).find(|object| name_of(object) == name).with_context(|| format!("no {kind} {name}"))
    }

    fn members(&self, group: &'static str) -> impl Iterator<Item = &Value> {
        self.all("Pod").filter(move |pod| group_of(pod) == group)
    }

    /// The objects whose status is Muster's.
    fn with_status(&self) -> impl Iterator<Item = &Value> {
        self.all("PodGroup").chain(self.all("Queue"))
    }
}

fn entries(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

async fn status_now(cluster: &Cluster, object: &Value) -> Result<Value> {
    Ok(cluster.api.get(&path_of(object)).await?["status"].take())
}

fn group_of(pod: &Value) -> &str {
    pod["metadata"]["labels"]["muster.dev/pod-group"].as_str().unwrap_or_default()
}

fn only_on(node: &Value, pod: Value) -> Value {
    with(pod, json!({"spec": {"nodeSelector": {"kubernetes.io/hostname": node}}}))
}

/// A pod of the hold's role and size, with its sibling's group, controller and choice of nodes.
fn member_for(hold: &Value, sibling: &Value, name: &str) -> Value {
    let mut limits = hold["resources"].clone();
    limits.as_object_mut().and_then(|list| list.remove("pods"));
    let labels = if hold["role"].is_null() { json!({}) } else { json!({"muster.dev/role": hold["role"]}) };
    let patch = json!({
        "metadata": {"labels": labels, "ownerReferences": sibling["metadata"]["ownerReferences"]},
        "spec": {"nodeSelector": sibling["spec"]["nodeSelector"], "containers": {"resources": {"limits": limits}}},
    });
    with(pod(name, group_of(sibling), 0), patch)
}

fn run_annotation(pod: &Value) -> Result<Value> {
    let text = pod["metadata"]["annotations"]["muster.dev/run"].as_str().context("no run annotation")?;
    Ok(serde_json::from_str(text)?)
}

/// Compares only the fields at these pointers, as later builds add others.
fn same_fields(now: &Value, before: &Value, fields: &[&str]) -> Result<()> {
    for field in fields {
        let [now, before] = [now, before].map(|it| it.pointer(field).unwrap_or(&Value::Null));
        ensure!(now == before, "{field} is {now}, and was {before}");
    }
    Ok(())
}

/// The same for the items of a list, in any order.
fn same_items(now: &Value, before: &Value, list: &str, fields: &[&str]) -> Result<()> {
    let describe = |item: &Value| json!(Vec::from_iter(fields.iter().map(|it| item.pointer(it)))).to_string();
    let [now, before] = [now, before].map(|status| {
        let mut items = Vec::from_iter(status[list].as_array().into_iter().flatten().map(describe));
        items.sort();
        items.join(", ")
    });
    ensure!(now == before, "{list} are [{now}], and were [{before}]");
    Ok(())
}
