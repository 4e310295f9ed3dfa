//! Names that have no effect as they are written, each with the one that was probably meant.

use std::collections::BTreeSet;

use muster_api::keys::{ANNOTATIONS, LABELS};
use muster_engine::{GroupId, GroupSpec, Pod, Resource};
use muster_translate::resources_in;
use serde_json::Value;

use crate::picture::{Picture, is_waiting};

const DOMAIN: &str = "muster.dev";

/// The keys in an object's metadata, and in that of the templates within it.
pub fn in_keys(object: &Value) -> BTreeSet<String> {
    let title = format!("{} {}", text(&object["kind"]), text(&object["metadata"]["name"]));
    let (mut notes, mut to_visit) = (BTreeSet::new(), vec![object]);
    while let Some(value) = to_visit.pop() {
        to_visit.extend(value.as_array().into_iter().flatten());
        to_visit.extend(
            value.as_object().into_iter().flatten().filter(|(key, _)| *key != "status").map(|(_, it)| it),
        );
        for (field, [own, other]) in [("labels", [LABEL, ANNOTATION]), ("annotations", [ANNOTATION, LABEL])] {
            let keys = value["metadata"][field].as_object().into_iter().flatten();
            let faults = keys.filter_map(|(key, _)| Some((key, fault_of_key(key, own, other)?)));
            notes.extend(
                faults.map(|(key, fault)| format!("the {} {key} on {title} has no effect{fault}", own.0)),
            );
        }
    }
    notes
}

/// A sort of key, and those of Muster's that are of it.
type Keys = (&'static str, &'static [&'static str]);
const LABEL: Keys = ("label", LABELS);
const ANNOTATION: Keys = ("annotation", ANNOTATIONS);

fn fault_of_key(key: &str, own: Keys, other: Keys) -> Option<String> {
    let domain = key.split_once('/')?.0;
    let is_meant_for_muster =
        domain.starts_with("muster") || strsim::damerau_levenshtein(domain, DOMAIN) <= 1;
    if !is_meant_for_muster || own.1.contains(&key) {
        return None;
    }
    let name = |key: &'static str| key.trim_start_matches(DOMAIN);
    let names = own.1.iter().chain(other.1).copied().map(name);
    Some(match nearest(&key[domain.len()..], names).map(|it| format!("{DOMAIN}{it}")) {
        Some(meant) if meant == key => format!(": Muster reads it only among the {}s", other.0),
        Some(meant) if other.1.contains(&&*meant) => format!("; did you mean the {} {meant}?", other.0),
        Some(meant) => format!("; did you mean {meant}?"),
        None => format!(": Muster has no such {}", own.0),
    })
}

/// The roles, resources and node labels that a group and its members name.
pub fn in_group(picture: &Picture, id: &GroupId) -> BTreeSet<String> {
    let pods = Vec::from_iter(picture.members(id).filter(|pod| !pod.phase.has_ended()));
    let (spec, waiting) =
        (picture.spec_of(id, pods.first().copied()), pods.iter().filter(|pod| is_waiting(pod)));
    let mut notes = BTreeSet::from_iter(spec.into_iter().flat_map(|spec| roles(spec, &pods)));
    let shapes = BTreeSet::from_iter(waiting.map(|pod| &pod.template.shape));
    notes.extend(resources(
        picture,
        shapes.iter().flat_map(|it| it.requests.iter()).map(|(it, _)| it).collect(),
    ));
    let layout = spec.map(|spec| &spec.layout).into_iter();
    let topologies = layout.flat_map(|it| {
        let (of_roles, of_segments) =
            (it.role_topologies.iter().map(|(_, it)| it), it.segments.iter().map(|it| &it.topology));
        [&it.topology].into_iter().chain(of_roles).chain(of_segments)
    });
    let of_topology = topologies.flat_map(|it| {
        let required = it.required.iter().map(|key| (&**key, "topology.required"));
        required.chain(it.preferred.iter().map(|key| (&**key, "topology.preferred")))
    });
    let selected =
        shapes.iter().flat_map(|it| &it.constraints.node_selector.0).map(|it| (&*it.key, "its nodeSelector"));
    notes.extend(node_labels(picture, of_topology.chain(selected).collect()));
    if spec.is_none() && id.lone.is_none() && !picture.groups.contains_key(id) {
        let names = picture.groups.keys().filter(|it| it.namespace == id.namespace).map(|it| &*it.name);
        notes.extend(
            nearest(&id.name, names)
                .map(|it| format!("there is no PodGroup {}; did you mean {it}?", id.name)),
        );
    }
    let queues = &picture.objects.queues;
    if let Some(queue) = spec.and_then(|it| it.queue.as_ref()).filter(|it| !queues.contains_key(*it)) {
        notes.extend(
            nearest(queue, queues.keys().map(|it| &**it))
                .map(|it| format!("there is no Queue {queue}; did you mean {it}?")),
        );
    }
    notes
}

/// A role that the spec does not name is legal, so it is told of only where it may be why a named one lacks pods.
fn roles(spec: &GroupSpec, pods: &[&Pod]) -> Vec<String> {
    let count = |role| pods.iter().filter(|pod| pod.template.role.as_ref() == Some(role)).count() as u32;
    let short = spec
        .roles
        .iter()
        .filter(|it| it.late.is_none() && count(&it.name) < it.min_member)
        .map(|it| &*it.name);
    let short = Vec::from_iter(short);
    let mut told = BTreeSet::new();
    let strays = pods.iter().filter(|pod| {
        let role = &pod.template.role;
        !short.is_empty() && spec.roles.iter().all(|it| Some(&it.name) != role.as_ref()) && told.insert(role)
    });
    let note = |pod: &&Pod| match &pod.template.role {
        Some(role) => {
            let meant = guess(role, short.iter().copied());
            format!("pod {} has the role {role}, which the PodGroup does not name{meant}", pod.name)
        }
        None => format!("pod {} has no label {}, so it counts for no role", pod.name, muster_api::keys::ROLE),
    };
    strays.map(note).collect()
}

fn resources(picture: &Picture, asked: BTreeSet<&Resource>) -> Vec<String> {
    let nodes = &picture.objects.nodes;
    let mut known =
        BTreeSet::from_iter(nodes.values().flat_map(|it| it.allocatable.iter()).map(|(it, _)| it.clone()));
    known.extend(
        picture.objects.device_classes.values().flat_map(|it| it.alias.iter().chain(&it.implicit)).cloned(),
    );
    // A caller who may not list nodes still sees what the queues use.
    let used = picture.queue_statuses.values().map(|it| resources_in(&it.used));
    used.for_each(|it| known.extend(it.iter().map(|(it, _)| it.clone())));
    let unknown = asked
        .into_iter()
        .filter(|it| matches!(it, Resource::Extended(_)) && !it.is_of_class() && !known.contains(it));
    let note = |resource: &Resource| {
        let (name, meant) = (resource.name(), guess(resource.name(), known.iter().map(Resource::name)));
        match nodes.is_empty() {
            false => Some(format!("no node has the resource {name}{meant}")),
            true => (!meant.is_empty()).then(|| format!("no queue uses the resource {name}{meant}")),
        }
    };
    unknown.filter_map(note).collect()
}

/// Each key comes with the field that names it.
fn node_labels(picture: &Picture, named: BTreeSet<(&str, &str)>) -> Vec<String> {
    let nodes = || picture.objects.nodes.values();
    let unknown = named
        .into_iter()
        .filter(|(key, _)| nodes().len() > 0 && nodes().all(|it| it.labels.get(key).is_none()));
    let note = |(key, field): (&str, &str)| {
        let known = BTreeSet::from_iter(nodes().flat_map(|it| it.labels.iter()).map(|it| &*it.0));
        format!("no node has the label {key}, which {field} names{}", guess(key, known))
    };
    unknown.map(note).collect()
}

/// The end of a sentence, or nothing.
pub fn guess<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(written, known).map(|meant| format!("; did you mean {meant}?")).unwrap_or_default()
}

/// A name is near if it differs by a slip or two, or only in its domain.
fn nearest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let last = |name: &str| name.rsplit('/').next().unwrap_or_default().to_lowercase();
    let most = if written.len() <= 4 { 1 } else { 2 };
    let distances = known
        .into_iter()
        .map(|it| (strsim::damerau_levenshtein(&written.to_lowercase(), &it.to_lowercase()), it));
    distances.filter(|(distance, it)| *distance <= most || last(it) == last(written)).min().map(|(_, it)| it)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_that_has_no_effect_is_named_with_the_one_that_was_meant() {
        let notes = |metadata: Value| {
            let job = json!({"kind": "Job", "metadata": {"name": "a"}, "spec": {"template": {"metadata": metadata}}});
            Vec::from_iter(in_keys(&job)).concat()
        };
        for (field, key, end) in [
            ("labels", "muster.dev/qeue", "on Job a has no effect; did you mean muster.dev/queue?"),
            ("labels", "muster.io/queue", "did you mean muster.dev/queue?"),
            ("annotations", "muster.dev/queue", "Muster reads it only among the labels"),
            ("labels", "muster.dev/gang", "Muster reads it only among the annotations"),
            ("labels", "muster.dev/minMember", "did you mean the annotation muster.dev/min-member?"),
            ("labels", "muster.dev/colour", "Muster has no such label"),
        ] {
            let note = notes(json!({field: {key: "x"}}));
            assert!(note.contains(key) && note.ends_with(end), "{note}");
        }
        let sound = json!({"labels": {"muster.dev/queue": "x", "cluster.dev/queue": "x", "queue": "x"}, "annotations": {"muster.dev/spec": ""}});
        assert_eq!(notes(sound), "");
    }
}
