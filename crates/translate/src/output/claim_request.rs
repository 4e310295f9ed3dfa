//! The writes to a claim, as Kubernetes' claim controller and the kubelet expect them.

use muster_engine::{Amount, ClaimChange, ClaimWrite, NewAllocation, NodeTerm, Pick, Portion, Test, Time};
use serde_json::{Value, json};

use super::extended_claim;
use crate::convert::clock::timestamp;
use crate::convert::devices::FINALIZER;
use crate::convert::pod::uid_text;

/// Patches are strategic merge patches.
pub enum ClaimRequest {
    Create(Value),
    Patch(Value),
    PatchStatus(Value),
    /// Holds the preconditions.
    Delete(Value),
}

pub fn claim_request(write: &ClaimWrite, now: Time) -> ClaimRequest {
    let mut metadata = json!({"resourceVersion": *write.version});
    let status = match &write.change {
        ClaimChange::Create(claim) => return ClaimRequest::Create(extended_claim::object(claim)),
        ClaimChange::Delete => return ClaimRequest::Delete(metadata),
        ClaimChange::Protect => {
            metadata["finalizers"] = json!([FINALIZER]);
            return ClaimRequest::Patch(json!({"metadata": metadata}));
        }
        ClaimChange::Unprotect => {
            metadata["$deleteFromPrimitiveList/finalizers"] = json!([FINALIZER]);
            return ClaimRequest::Patch(json!({"metadata": metadata}));
        }
        ClaimChange::Reserve { pods, allocation: new } => {
            let consumers = pods
                .iter()
                .map(|pod| json!({"resource": "pods", "name": *pod.name, "uid": uid_text(pod.uid)}));
            let mut status = json!({"reservedFor": Value::from_iter(consumers)});
            new.iter().for_each(|new| status["allocation"] = allocation(new, now));
            status
        }
        ClaimChange::Release { deallocate: true, .. } => {
            json!({"reservedFor": null, "allocation": null, "devices": null})
        }
        ClaimChange::Release { pods, .. } => {
            json!({"reservedFor": Value::from_iter(pods.iter().map(|uid| json!({"$patch": "delete", "uid": uid_text(*uid)})))})
        }
    };
    ClaimRequest::PatchStatus(json!({"metadata": metadata, "status": status}))
}

fn allocation(new: &NewAllocation, now: Time) -> Value {
    let picks = &new.allocation.picks;
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    let entries = |list: &Value| {
        Vec::from_iter(list.as_array().into_iter().flatten().filter_map(Value::as_object).cloned())
    };
    let of_claim = parse(&new.claim_config);
    let results = picks.iter().map(|pick| {
        let mut result = result(pick);
        if let Some(tolerations) = of_claim["tolerations"].get(&*pick.request) {
            result["tolerations"] = tolerations.clone();
        }
        result
    });

    // A driver lets later entries win, so the classes' come first.
    let mut config = Vec::new();
    for (request, class_config) in &new.class_configs {
        let given = [("source".into(), json!("FromClass")), ("requests".into(), json!([**request]))];
        config.extend(
            entries(&parse(class_config))
                .into_iter()
                .map(|entry| Value::from_iter(entry.into_iter().chain(given.clone()))),
        );
    }
    let was_chosen = |name: &Value| {
        picks.iter().any(|it| *name == *it.request || name.as_str() == it.request.split('/').next())
    };
    for mut entry in entries(&of_claim["config"]) {
        let requests = entry.get("requests").and_then(Value::as_array);
        if requests.is_none_or(|names| names.is_empty() || names.iter().any(was_chosen)) {
            entry.insert("source".into(), "FromClaim".into());
            config.push(entry.into());
        }
    }
    let mut allocation = json!({"devices": {"results": Value::from_iter(results), "config": config}});
    if picks.iter().any(|it| it.conditions.is_some()) {
        allocation["allocationTimestamp"] = json!(timestamp(now));
    }
    if let Some(terms) = &new.allocation.reach {
        allocation["nodeSelector"] =
            json!({"nodeSelectorTerms": Value::from_iter(terms.iter().map(node_term))});
    }
    allocation
}

fn result(Pick { request, device, portion, conditions, .. }: &Pick) -> Value {
    let mut result =
        json!({"request": **request, "driver": *device.driver, "pool": *device.pool, "device": *device.name});
    match portion {
        Portion::Whole => {}
        Portion::Admin => result["adminAccess"] = true.into(),
        Portion::Share(share) => {
            result["shareID"] = uuid::Uuid::new_v4().to_string().into();
            result["consumedCapacity"] =
                share.iter().map(|(name, amount)| (&**name, quantity(amount))).collect();
        }
    }
    if let Some(conditions) = conditions {
        let [ready, failed] = [&conditions.ready, &conditions.failed]
            .map(|types| Value::from_iter(types.iter().map(|it| &**it)));
        (result["bindingConditions"], result["bindingFailureConditions"]) = (ready, failed);
    }
    result
}

/// The API server shortens it, and keeps a binary unit if it is given one.
fn quantity(nanos: Amount) -> String {
    const KIBI: Amount = 1024 * 1_000_000_000;
    if nanos % (1024 * KIBI) == 0 { format!("{}Ki", nanos / KIBI) } else { format!("{nanos}n") }
}

fn node_term(term: &NodeTerm) -> Value {
    let requirement = |key: &str, test: &Test| {
        let (operator, values) = match test {
            Test::In(values) => ("In", values.iter().map(|it| it.to_string()).collect()),
            Test::NotIn(values) => ("NotIn", values.iter().map(|it| it.to_string()).collect()),
            Test::Exists => ("Exists", Vec::new()),
            Test::DoesNotExist => ("DoesNotExist", Vec::new()),
            Test::Gt(bound) => ("Gt", vec![bound.to_string()]),
            Test::Lt(bound) => ("Lt", vec![bound.to_string()]),
        };
        json!({"key": key, "operator": operator, "values": values})
    };
    json!({
        "matchExpressions": Value::from_iter(term.labels.0.iter().map(|it| requirement(&it.key, &it.test))),
        "matchFields": Value::from_iter(term.name.iter().map(|test| requirement("metadata.name", test))),
    })
}
