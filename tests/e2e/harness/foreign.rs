//! Other projects' kinds and objects.

use super::*;

pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const COSCHEDULING: &str = "scheduling.x-k8s.io/v1alpha1";
pub const VOLCANO: &str = "scheduling.volcano.sh/v1beta1";

/// The documents of a file in `examples/`, such as `kinds/tfjob`.
pub fn examples<const N: usize>(file: &str) -> Result<[Value; N]> {
    let text = std::fs::read_to_string(repository(&format!("examples/{file}.yaml")))?;
    let documents: Vec<Value> = serde_saphyr::from_multiple(&text)?;
    documents.try_into().ok().with_context(|| format!("{file} does not have {N} documents"))
}

pub fn example(file: &str) -> Result<Value> {
    examples(file).map(|[only]| only)
}

/// An example under another name, with `patch` merged into it.
pub fn variant(file: &str, name: &str, patch: Value) -> Result<Value> {
    Ok(with(with(example(file)?, json!({"metadata": {"name": name}})), patch))
}

pub fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn namespace_of(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or("default")
}

pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), name_of(object))
}

fn collection_of(object: &Value) -> String {
    let [version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
    let root = if version == "v1" { "api" } else { "apis" };
    let scope =
        if is_namespaced(kind) { format!("/namespaces/{}", namespace_of(object)) } else { String::new() };
    format!("/{root}/{version}{scope}/{}", plural(kind))
}

fn is_namespaced(kind: &str) -> bool {
    ![
        "Booking",
        "ElasticResourceQuota",
        "HyperNode",
        "Namespace",
        "Node",
        "PriorityClass",
        "Queue",
        "Topology",
    ]
    .contains(&kind)
}

pub(super) fn plural(kind: &str) -> String {
    match kind.strip_suffix("ogy") {
        Some(stem) => stem.to_lowercase() + "ogies",
        None => kind.to_lowercase() + if kind.ends_with('s') { "es" } else { "s" },
    }
}

/// A CRD that takes any fields.
pub fn crd(group: &str, versions: &[&str], kind: &str) -> Value {
    let version = |name: &&str| {
        json!({
            "name": name,
            "served": true,
            "storage": *name == versions[0],
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        })
    };
    // The API server asks this of groups under k8s.io.
    let approval = json!({"api-approved.kubernetes.io": "unapproved, for a test"});
    json!({
        "metadata": {"name": format!("{}.{group}", plural(kind)), "annotations": approval},
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural(kind)},
            "scope": if is_namespaced(kind) { "Namespaced" } else { "Cluster" },
            "versions": Vec::from_iter(versions.iter().map(version)),
        },
    })
}

impl Cluster {
    /// Creates the CRDs, and waits until they are served.
    pub async fn define(&self, crds: &[Value]) -> Result<()> {
        self.api.create_all(CRDS, crds.to_vec()).await?;
        for crd in crds {
            let text = |pointer| crd.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            let path = ["/spec/group", "/spec/versions/0/name", "/spec/names/plural"].map(text).join("/");
            eventually(&path, async || self.api.get(&format!("/apis/{path}")).await).await?;
        }
        Ok(())
    }

    /// Creates the object, and returns it as stored.
    pub async fn submit(&self, object: &Value) -> Result<Value> {
        self.api.create(&collection_of(object), object).await
    }

    pub async fn submit_in_order(&self, objects: &[Value]) -> Result<()> {
        for object in objects {
            self.submit(object).await?;
        }
        Ok(())
    }

    /// Merges the patch into the object, and returns it as stored.
    pub async fn edit(&self, object: &Value, patch: Value) -> Result<Value> {
        self.api.patch(&path_of(object), &patch).await
    }

    /// Waits until the object has these fields, and returns it.
    pub async fn becomes(&self, object: &Value, fields: Value) -> Result<Value> {
        eventually(&format!("{} to have {fields}", path_of(object)), async || {
            let stored = self.api.get(&path_of(object)).await?;
            ensure!(contains(&stored, &fields), "it is {stored}");
            Ok(stored)
        })
        .await
    }

    pub async fn set_status(&self, object: &Value, status: Value) -> Result<()> {
        self.api.patch(&format!("{}/status", path_of(object)), &json!({"status": status})).await.map(drop)
    }

    pub async fn shows(&self, object: &Value, status: Value) -> Result<()> {
        self.status_at(&path_of(object), status).await.map(drop)
    }

    /// Fails at once if the object exists.
    pub async fn lacks(&self, path: &str) -> Result<()> {
        let answer = self.api.get(path).await;
        ensure!(answer.is_err_and(|error| error.to_string().contains(": 404 ")), "{path} exists");
        Ok(())
    }
}
