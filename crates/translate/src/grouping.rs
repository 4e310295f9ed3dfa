//! Which group a pod belongs to, and what it says of that group.

use muster_api::limits::MAX_SPEC_BYTES;
use muster_api::{PodGroupSpec, keys};
use muster_engine::{Declaration, Name};
use serde_json::{Map, Value};

use crate::pod_group;
use crate::wire::Meta;

/// Muster's own label, then those of the job operators.
const ROLE_LABELS: [&str; 8] = [
    keys::ROLE,
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "jobset.sigs.k8s.io/replicatedjob-name",
    "ray.io/node-type",
    "spark-role",
    "volcano.sh/task-spec",
    "paddle-res-type",
];

pub struct Membership {
    /// `None` for a lone pod.
    pub group: Option<Name>,
    pub role: Option<Name>,
    /// `None` when the pod leaves the spec to a PodGroup, or to other members.
    pub declaration: Option<Declaration>,
}

pub fn of(pod: &Meta) -> Membership {
    let group = label(pod, keys::POD_GROUP).map(Name::from);
    let declares = group.is_none() || pod.annotations.min_member.is_some() || pod.annotations.spec.is_some();
    let declared = || check_name(group.as_deref()).and_then(|()| declared_spec(pod, group.is_none()));
    let declaration = match declares.then(declared) {
        Some(Ok(Some(spec))) => Some(pod_group::declaration(&spec)),
        Some(Err(problem)) => Some(pod_group::invalid(problem)),
        Some(Ok(None)) | None => None,
    };
    let role = ROLE_LABELS.iter().find_map(|key| label(pod, key));
    Membership { group, role: role.map(|role| role.to_lowercase().into()), declaration }
}

fn label<'a>(pod: &'a Meta, key: &str) -> Option<&'a str> {
    pod.labels.get(key).map(String::as_str).filter(|value| !value.is_empty())
}

/// A label value may hold capitals and underscores, and the name of the PodGroup to be generated may not.
fn check_name(group: Option<&str>) -> Result<(), String> {
    let is_part = |part: &str| {
        part.trim_matches('-') == part
            && !part.is_empty()
            && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    };
    match group.filter(|name| !name.split('.').all(is_part)) {
        Some(name) => {
            Err(format!("label {}: {name:?} cannot name a PodGroup; use a-z, 0-9, - and .", keys::POD_GROUP))
        }
        None => Ok(()),
    }
}

/// `None` if the pod gives no size for its group.
fn declared_spec(pod: &Meta, lone: bool) -> Result<Option<PodGroupSpec>, String> {
    let in_annotation = |problem| format!("annotation {}: {problem}", keys::SPEC);
    let mut fields =
        pod.annotations.spec.as_deref().map_or(Ok(Map::new()), parse_fields).map_err(in_annotation)?;
    let mut set = |field: &str, value: Value, key: &str| match fields.insert(field.into(), value.clone()) {
        Some(other) if other != value => {
            Err(in_annotation(format!("{field} is {other}, but {key} is {value}")))
        }
        _ => Ok(()),
    };
    if let Some(text) = &pod.annotations.min_member {
        let size = text.trim().parse::<u32>().ok().filter(|size| *size > 0).ok_or_else(|| {
            format!("annotation {}: {text:?} is not a whole number of at least 1", keys::MIN_MEMBER)
        })?;
        set("minMember", size.into(), keys::MIN_MEMBER)?;
    }
    if let Some(queue) = label(pod, keys::QUEUE) {
        set("queue", queue.into(), keys::QUEUE)?;
    }
    if lone && fields.entry("minMember").or_insert(1.into()) != 1 {
        return Err(format!("the pod asks for a minMember above 1, but has no label {}", keys::POD_GROUP));
    }
    if !fields.contains_key("minMember") {
        return Ok(None);
    }

    // No schema has seen this, so a misspelt field must be caught here.
    let fields = Value::Object(fields);
    let mut unknown = None;
    let _: Result<PodGroupSpec, _> =
        serde_ignored::deserialize(&fields, |path| unknown = Some(path.to_string()));
    match unknown {
        Some(path) => Err(in_annotation(format!("spec.{} is not a PodGroup field", path.replace(".?", "")))),
        None => crate::wire::read_spec(&fields).map(Some).map_err(in_annotation),
    }
}

fn parse_fields(text: &str) -> Result<Map<String, Value>, String> {
    if text.len() > MAX_SPEC_BYTES {
        return Err(format!("is longer than {MAX_SPEC_BYTES} bytes"));
    }
    match serde_saphyr::from_str(text) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("must be a YAML or JSON map of PodGroup spec fields".into()),
        Err(error) => Err(error.without_snippet().to_string()),
    }
}
