//! The few objects that an explanation needs whole, and their Events. Each that cannot be read is left out.

use futures::future::{join, join_all};
use muster_api::Eviction;
use muster_engine::{Cause, Owner, Pod};
use muster_translate::{Catalog, eviction_reason, wire};
use serde_json::{Value, json};

use super::subject::Subject;
use crate::picture::{Picture, is_waiting, maker};
use crate::reader::{check_name, path_of};
use crate::{Reader, Scope};

/// Of the objects that a job makes, such as a Deployment's ReplicaSets, so many are asked for their Events.
const MOST_CHILDREN: usize = 3;

/// What to ask the API server for.
#[derive(Default)]
pub struct Leads {
    namespace: String,
    /// API paths.
    pod: Option<String>,
    job: Option<String>,
    pod_group: Option<String>,
    /// The names of the objects whose Events bear on it.
    names: Vec<String>,
}

#[derive(Default)]
pub struct Evidence {
    /// Each is null if there is none.
    pub pod: Value,
    pub job: Value,
    pub pod_group: Value,
    /// The latest first.
    warnings: Vec<Warning>,
}

pub struct Warning {
    time: Option<jiff::Timestamp>,
    pub kind: String,
    pub name: String,
    pub reason: String,
    pub message: String,
}

impl Leads {
    pub fn of(namespace: &str, subject: &Subject, picture: &Picture, catalog: &Catalog) -> Self {
        let (mut leads, here) =
            (Self { namespace: namespace.into(), ..Self::default() }, Scope::Namespace(namespace));
        let job = match subject {
            Subject::Job(job) => Some(job),
            Subject::Group(id, job) => {
                let pod: Option<&Pod> = picture.members(id).min_by_key(|pod| (!is_waiting(pod), &pod.name));
                leads.pod = pod.map(|pod| format!("{}/{}", path_of::<wire::Pod>(here), pod.name));
                leads.pod_group = picture
                    .groups
                    .contains_key(id)
                    .then(|| format!("{}/{}", path_of::<wire::PodGroup>(here), id.name));
                leads.names.extend(pod.filter(|_| id.lone.is_some()).map(|pod| pod.name.to_string()));
                job.as_ref().or(pod.and_then(maker))
            }
        };
        // An owner reference may hold any text.
        if let Some(Owner { api_version, kind, name, uid }) =
            job.filter(|it| check_name("job", &it.name).is_ok())
        {
            let kind =
                catalog.kinds().iter().find(|it| *it.api_version == **api_version && *it.kind == **kind);
            leads.job = kind.map(|kind| format!("{}/{name}", kind.path(namespace)));
            let children = picture.objects.jobs.values().filter(|it| it.parent.as_ref() == Some(uid));
            let children = children.take(MOST_CHILDREN).map(|it| &it.itself.name);
            leads.names.extend([name].into_iter().chain(children).map(|it| it.to_string()));
        }
        leads
    }

    /// Only the Events of an object that has gone.
    pub fn of_name(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), names: vec![name.into()], ..Self::default() }
    }

    pub async fn follow(&self, reader: &Reader) -> Evidence {
        let objects = [&self.pod, &self.job, &self.pod_group].map(async |path| match path {
            Some(path) => reader.get(path).await.unwrap_or_default(),
            None => Value::Null,
        });
        let events = self.names.iter().map(|name| async move {
            let selector = format!("fieldSelector=type%3DWarning,involvedObject.name%3D{name}");
            let path = format!("/api/v1/namespaces/{}/events?{selector}", self.namespace);
            reader.try_list::<Value>(&path).await.unwrap_or_default()
        });
        let (objects, events) = join(join_all(objects), join_all(events)).await;
        let [pod, job, pod_group] = objects.try_into().unwrap_or_default();
        // The Events of an earlier job of the same name say nothing of this one.
        let is_of_namesake = |event: &&Value| {
            let about = &event["involvedObject"];
            about["kind"] == job["kind"]
                && about["name"] == job["metadata"]["name"]
                && about["uid"] != job["metadata"]["uid"]
        };
        let mut warnings =
            Vec::from_iter(events.iter().flatten().filter(|it| !is_of_namesake(it)).map(Warning::of));
        warnings.sort_by_key(|it| std::cmp::Reverse(it.time));
        Evidence { pod, job, pod_group, warnings }
    }
}

impl Warning {
    fn of(event: &Value) -> Self {
        let text =
            |pointer: &str| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime"];
        Self {
            time: times.into_iter().find_map(|it| text(it).parse().ok()),
            kind: text("/involvedObject/kind"),
            name: text("/involvedObject/name"),
            reason: text("/reason"),
            message: text("/message"),
        }
    }

    fn is_eviction(&self) -> bool {
        Cause::ALL.into_iter().any(|cause| eviction_reason(cause) == self.reason)
    }
}

impl Evidence {
    /// The latest, with the kind of the object that the Event is on.
    pub fn eviction(&self) -> Option<(Eviction, &str)> {
        let Warning { time, reason, message, kind, .. } = self.warnings.iter().find(|it| it.is_eviction())?;
        let time = time.map(|time| format!("{time:.0}"));
        Some((
            serde_json::from_value(json!({"time": time, "reason": reason, "message": message})).ok()?,
            kind,
        ))
    }

    /// What the job's own controller has last complained of.
    pub fn complaint(&self) -> Option<&Warning> {
        self.warnings
            .iter()
            .find(|it| it.kind != "Pod" && !it.is_eviction() && !it.reason.ends_with("ByMuster"))
    }

    /// The schedulers that the job names, wherever its kind keeps them.
    pub fn schedulers_of_job(&self) -> Vec<&str> {
        let (mut names, mut to_visit) = (Vec::new(), vec![&self.job["spec"]]);
        while let Some(value) = to_visit.pop() {
            names.extend(value["schedulerName"].as_str());
            to_visit.extend(
                value
                    .as_array()
                    .into_iter()
                    .flatten()
                    .chain(value.as_object().into_iter().flat_map(|it| it.values())),
            );
        }
        names
    }
}
