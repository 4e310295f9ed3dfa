//! The fields of PersistentVolumeClaims, PersistentVolumes and the `storage.k8s.io` kinds that scheduling needs.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ObjectReference, TopologySelectorTerm, VolumeNodeAffinity};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use muster_api::{Quantity, ResourceList};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Meta, Requirements};

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Claim {
    pub metadata: Meta,
    pub spec: ClaimSpec,
    pub status: Phase,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSpec {
    #[serde(flatten)]
    pub traits: VolumeTraits,
    pub resources: Requirements,
    pub selector: Option<LabelSelector>,
    pub volume_name: String,
}

/// The fields that claims and volumes share.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeTraits {
    pub access_modes: Vec<String>,
    pub storage_class_name: String,
    pub volume_attributes_class_name: String,
    pub volume_mode: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Phase {
    pub phase: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Volume {
    pub metadata: Meta,
    pub spec: VolumeSpec,
    pub status: Phase,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeSpec {
    #[serde(flatten)]
    pub traits: VolumeTraits,
    pub capacity: ResourceList,
    pub claim_ref: Option<ObjectReference>,
    pub node_affinity: Option<VolumeNodeAffinity>,
    pub csi: Option<CsiSource>,
    /// Only the keys matter: one is the kind of volume.
    #[serde(flatten)]
    pub rest: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct CsiSource {
    pub driver: String,
    pub volume_handle: String,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageClass {
    pub metadata: Meta,
    pub provisioner: String,
    pub volume_binding_mode: String,
    pub allowed_topologies: Vec<TopologySelectorTerm>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct CsiDriver {
    pub metadata: Meta,
    pub spec: CsiDriverSpec,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct CsiDriverSpec {
    pub storage_capacity: bool,
    pub prevent_pod_scheduling_if_missing: bool,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct CsiStorageCapacity {
    pub metadata: Meta,
    pub storage_class_name: String,
    pub node_topology: Option<LabelSelector>,
    pub capacity: Option<Quantity>,
    pub maximum_volume_size: Option<Quantity>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct CsiNode {
    pub metadata: Meta,
    pub spec: CsiNodeSpec,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct CsiNodeSpec {
    /// Null when there are none.
    pub drivers: Option<Vec<CsiNodeDriver>>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct CsiNodeDriver {
    pub name: String,
    pub allocatable: AttachLimit,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct AttachLimit {
    pub count: Option<u32>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct VolumeAttachment {
    pub metadata: Meta,
    pub spec: AttachmentSpec,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentSpec {
    pub node_name: String,
    pub source: AttachmentSource,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentSource {
    pub persistent_volume_name: Option<String>,
}
