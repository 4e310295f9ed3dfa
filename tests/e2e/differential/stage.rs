//! One control plane, on which each scene is set and cleared in turn. It runs no controller, so nothing
//! changes a scene once it is set.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt};
use muster_local::Settings;

use super::scene::{Offers, Scene, is_marked_deleted, push};
use super::selectors::NAMESPACES;
use super::{kube_scheduler, newer_rules};
use crate::harness::*;

/// In an owner reference, it stands for the UID that the server gives to the pod that is named there.
pub const UID_TO_FILL_IN: &str = "to-fill-in";

pub struct Stage {
    pub cluster: Cluster,
}

impl Stage {
    pub async fn start(offers: Offers) -> Result<Self> {
        let flags = [
            // The first would keep storage from being deleted, and the second pods from naming their overhead.
            "--disable-admission-plugins=StorageObjectInUseProtection,RuntimeClass",
            // kube-scheduler's first lists would come from that cache, which may lag.
            "--watch-cache=false",
            "--delete-collection-workers=8",
        ];
        let flags = flags.into_iter().chain(offers.newer_rules.then_some(newer_rules::GATES));
        let settings =
            Settings { api_server_flags: flags.map(String::from).collect(), ..Settings::default() };
        let cluster = Cluster::bare(settings).await?;
        cluster.api.install_crds().await?;
        cluster.api.create(QUEUES, &queue("default", json!({}))).await?;
        let namespaces =
            NAMESPACES.map(|(name, team)| json!({"metadata": {"name": name, "labels": {"team": team, "resource.kubernetes.io/admin-access": "true"}}}));
        cluster.api.create_all("/api/v1/namespaces", namespaces).await?;
        Ok(Self { cluster })
    }

    /// The waiting pods get one more gate, for [`kube_scheduler`] to lift when it is ready.
    pub async fn set(&self, scene: &Scene) -> Result<()> {
        for_each(&scene.waiting, async |pod| {
            let mut pod = pod.clone();
            push(&mut pod["spec"]["schedulingGates"], json!({"name": kube_scheduler::GATE}));
            self.create(pod).await
        })
        .await?;
        for_each(&scene.objects, async |object| self.create(object.clone()).await).await
    }

    pub async fn clear(&self, scene: &Scene) -> Result<()> {
        let api = &self.cluster.api;
        let collections: BTreeSet<_> =
            scene.objects.iter().chain(&scene.waiting).map(collection_of).collect();
        let at_once = json!({"gracePeriodSeconds": 0});
        for_each(&collections, async |collection| api.delete_with(collection, &at_once).await).await?;
        let let_go = json!({"metadata": {"finalizers": null}});
        let kept = scene.objects.iter().filter(|object| is_marked_deleted(object));
        for_each(kept, async |object| api.patch(&path_of(object), &let_go).await.map(drop)).await
    }

    async fn create(&self, mut object: Value) -> Result<()> {
        let api = &self.cluster.api;
        let owner = &object["metadata"]["ownerReferences"][0];
        if owner["uid"] == UID_TO_FILL_IN {
            let metadata = json!({"namespace": object["metadata"]["namespace"], "name": owner["name"]});
            let pod = json!({"kind": "Pod", "metadata": metadata});
            object["metadata"]["ownerReferences"][0]["uid"] =
                api.get(&path_of(&pod)).await?["metadata"]["uid"].take();
        }
        api.create(&collection_of(&object), &object).await.with_context(|| object.to_string())?;
        // Only a node keeps the status that it is created with.
        if object["status"].is_object() && object["kind"] != "Node" {
            api.patch(&format!("{}/status", path_of(&object)), &json!({"status": object["status"]})).await?;
        }
        if is_marked_deleted(&object) {
            api.delete(&path_of(&object)).await?;
        }
        Ok(())
    }
}

/// In any order, several at a time.
pub async fn for_each<T>(
    items: impl IntoIterator<Item = T>,
    act: impl AsyncFn(T) -> Result<()>,
) -> Result<()> {
    futures::stream::iter(items).map(|item| act(item)).buffer_unordered(16).try_collect().await
}

pub fn collection_of(object: &Value) -> String {
    let (core, storage) = ("/api/v1", "/apis/storage.k8s.io/v1");
    let (group, plural) = match object["kind"].as_str().unwrap_or_default() {
        "Node" => (core, "nodes"),
        "Pod" => (core, "pods"),
        "PersistentVolume" => (core, "persistentvolumes"),
        "PersistentVolumeClaim" => (core, "persistentvolumeclaims"),
        "CSIDriver" => (storage, "csidrivers"),
        "CSINode" => (storage, "csinodes"),
        "CSIStorageCapacity" => (storage, "csistoragecapacities"),
        "StorageClass" => (storage, "storageclasses"),
        "VolumeAttachment" => (storage, "volumeattachments"),
        "DeviceClass" => (DEVICE_API, "deviceclasses"),
        "DeviceTaintRule" => (DEVICE_API, "devicetaintrules"),
        "ResourceClaim" => (DEVICE_API, "resourceclaims"),
        "ResourceSlice" => (DEVICE_API, "resourceslices"),
        kind => panic!("no path is known for a {kind}"),
    };
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("{group}/namespaces/{namespace}/{plural}"),
        None => format!("{group}/{plural}"),
    }
}

pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), name_of(object))
}
