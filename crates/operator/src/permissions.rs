//! What Muster must be allowed to do, and the check that it is.

use std::convert::Infallible;
use std::time::Duration;

use futures::future::try_join_all;
use muster_cluster::{ApiError, WATCHED};
use serde_json::{Value, json};

use crate::call::{Call, Caller, MUSTER_API};
use crate::{Options, election, seal_key};

const SUBJECT: &str = "permissions";
const RECHECK_AFTER: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub verb: &'static str,
    pub group: &'static str,
    /// With its subresource, as in `pods/binding`.
    pub resource: &'static str,
    /// `None` for the whole cluster.
    pub namespace: Option<String>,
    pub name: Option<&'static str>,
}

/// All that a replica asks of the API server once the Secret for its key exists.
pub fn needed(namespace: &str, leader_elect: bool, default_queue: bool) -> Vec<Permission> {
    let anywhere = |verb, group, resource| Permission { verb, group, resource, namespace: None, name: None };
    let at_home = |verb, group, resource, name| Permission {
        namespace: Some(namespace.into()),
        name,
        ..anywhere(verb, group, resource)
    };
    let mut all = Vec::new();
    for &(api, resource) in WATCHED {
        let group = api.strip_prefix("apis/").and_then(|rest| rest.split('/').next()).unwrap_or_default();
        all.extend(["list", "watch"].map(|verb| anywhere(verb, group, resource)));
    }
    all.extend([
        anywhere("get", "", "pods"),
        anywhere("delete", "", "pods"),
        anywhere("create", "", "pods/binding"),
        anywhere("patch", "", "pods/status"),
        anywhere("patch", "", "persistentvolumeclaims"),
        anywhere("patch", "", "persistentvolumes"),
        anywhere("create", "events.k8s.io", "events"),
        anywhere("patch", "muster.dev", "podgroups/status"),
        anywhere("patch", "muster.dev", "queues/status"),
    ]);
    all.extend(["create", "patch", "delete"].map(|verb| anywhere(verb, "muster.dev", "podgroups")));
    all.extend(["get", "update"].map(|verb| at_home(verb, "", "secrets", Some(seal_key::SECRET))));
    all.extend(default_queue.then(|| anywhere("create", "muster.dev", "queues")));
    if leader_elect {
        all.push(at_home("create", "coordination.k8s.io", "leases", None));
        all.extend(
            ["get", "update"]
                .map(|verb| at_home(verb, "coordination.k8s.io", "leases", Some(election::LEASE))),
        );
    }
    all
}

/// The rights that only one feature needs, all in one API group.
struct Feature {
    /// The path that lists the group's kinds.
    api: &'static str,
    group: &'static str,
    /// Each is a verb and a resource.
    rights: Vec<(&'static str, &'static str)>,
    /// What goes wrong without them.
    loss: &'static str,
}

fn features(options: &Options) -> Vec<Feature> {
    let reads =
        ["deviceclasses", "devicetaintrules", "resourceclaims", "resourceclaimtemplates", "resourceslices"]
            .map(|it| [("list", it), ("watch", it)]);
    let writes =
        ["resourceclaims", "resourceclaims/binding", "resourceclaims/status"].map(|it| ("patch", it));
    let devices = Feature {
        api: "/apis/resource.k8s.io/v1",
        group: "resource.k8s.io",
        rights: [
            reads.as_flattened(),
            &writes,
            &[("create", "resourceclaims"), ("delete", "resourceclaims")],
        ]
        .concat(),
        loss: "ResourceClaims cannot be met, or DeviceTaintRules are missed",
    };
    let bookings = Feature {
        api: MUSTER_API,
        group: "muster.dev",
        rights: vec![("list", "bookings"), ("watch", "bookings"), ("patch", "bookings/status")],
        loss: "Bookings are ignored, or show no status",
    };
    let probation = Feature {
        api: "/api/v1",
        group: "",
        rights: vec![("patch", "nodes")],
        loss: "a restart forgets which nodes are on probation",
    };
    [devices, bookings].into_iter().chain((!options.probation.is_zero()).then_some(probation)).collect()
}

/// Logs the rights that the feature would miss. Nothing else needs them, so the replica stays ready.
async fn check_for(Feature { api, group, rights, loss }: &Feature, caller: &Caller, logged: &mut String) {
    let served = caller.send(Call::get("discovery", api.to_string())).await;
    let served = String::from_utf8_lossy(served.as_deref().unwrap_or_default());
    let rights =
        rights.iter().filter(|(_, resource)| served.contains(resource.split('/').next().unwrap_or_default()));
    let needed = Vec::from_iter(rights.map(|&(verb, resource)| Permission {
        verb,
        group,
        resource,
        namespace: None,
        name: None,
    }));
    if let Ok(missing) = missing(caller, &needed).await
        && std::mem::replace(logged, missing) != *logged
        && !logged.is_empty()
    {
        tracing::warn!("not allowed to {logged}, so {loss}; grant this as the Helm chart does");
    }
}

/// In words. Empty if none is missing.
async fn missing(caller: &Caller, needed: &[Permission]) -> Result<String, ApiError> {
    let results = try_join_all(needed.iter().map(|permission| if_missing(caller, permission))).await?;
    Ok(Vec::from_iter(results.into_iter().flatten()).join(", "))
}

/// Returns once nothing is missing. Until then, the log and readiness name what is.
pub(crate) async fn wait_for(caller: &Caller, options: &Options) {
    let needed = needed(&options.namespace, options.leader_elect, options.default_queue);
    loop {
        match missing(caller, &needed).await {
            Ok(missing) if missing.is_empty() => return caller.health.clear(SUBJECT),
            Ok(missing) => {
                caller.health.report(
                    SUBJECT,
                    format!(
                        "not allowed to {missing}; grant this to Muster's account, as the Helm chart does"
                    ),
                );
            }
            Err(error) => caller.health.report(SUBJECT, format!("cannot check permissions: {error}")),
        }
        tokio::time::sleep(RECHECK_AFTER).await;
    }
}

/// Checks again whenever a request is forbidden, as a role can be edited under a running replica.
pub(crate) async fn watch_over(caller: &Caller, options: &Options) -> Infallible {
    let mut features = Vec::from_iter(features(options).into_iter().map(|it| (it, String::new())));
    loop {
        for (feature, logged) in &mut features {
            check_for(feature, caller, logged).await;
        }
        caller.health.forbidden.notified().await;
        wait_for(caller, options).await;
        tokio::time::sleep(RECHECK_AFTER).await;
    }
}

async fn if_missing(caller: &Caller, permission: &Permission) -> Result<Option<String>, ApiError> {
    let Permission { verb, group, resource: full, namespace, name } = permission;
    let (resource, subresource) = full.split_once('/').unwrap_or((full, ""));
    let attributes = json!({"verb": verb, "group": group, "resource": resource, "subresource": subresource, "namespace": namespace, "name": name});
    let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    let review = || {
        Call::create(
            "selfsubjectaccessreviews",
            path.into(),
            json!({"spec": {"resourceAttributes": attributes}}),
        )
    };
    let allowed = caller.read_patiently::<Value>(review).await?["status"]["allowed"] == true;
    let place = namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    Ok((!allowed).then(|| format!("{verb} {full}{place}")))
}
