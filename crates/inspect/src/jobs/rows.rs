//! All that waits or runs, with a row for each job: a group, or the lone pods of one owner in one queue.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use muster_api::{Forecast, Phase, PodGroupStatus, ResourceList};
use muster_engine::{CardShare, GroupId, Name, Pod, PodPhase, Resources};
use muster_translate::{timestamp, to_list};
use serde::Serialize;

use crate::output;
use crate::picture::{Picture, is_waiting, maker};
use crate::snapshot::Snapshot;

/// The object that a person knows a job by.
#[derive(Serialize, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobKey {
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

impl JobKey {
    fn new(namespace: &str, kind: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), kind: kind.into(), name: name.into() }
    }

    /// As kubectl and `muster explain` take it.
    pub fn target(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    #[serde(flatten)]
    pub key: JobKey,
    /// `None` for lone pods.
    pub pod_group: Option<String>,
    pub user: String,
    pub queue: String,
    /// Pending, Scheduled, Running, Stopping or Failed.
    pub state: &'static str,
    pub bound: u32,
    pub waiting: u32,
    /// What all those pods ask for. A share of a card is a fraction.
    pub gpus: f64,
    mig_devices: i64,
    resources: ResourceList,
    pub created: Timestamp,
    /// These are of the group, or of the lone pod that is first in line. One that waiting cannot help has no place.
    pub position: Option<i32>,
    /// Waiting cannot help it.
    permanent: bool,
    estimated_start: Option<Timestamp>,
    pub forecast: Option<Forecast>,
    pub reason: Option<String>,
    pub message: Option<String>,
}

impl Job {
    pub fn waits(&self) -> bool {
        self.waiting > 0 || self.state == "Pending"
    }

    /// The forecast or, without one, the time by which time limits will have freed its room.
    pub fn start_text(&self) -> Option<String> {
        let start = self.forecast.as_ref().and_then(|it| Some(it.start.as_ref()?.0)).or(self.estimated_start);
        if self.permanent { Some("never".into()) } else { start.map(output::until) }
    }

    pub fn gpus_text(&self) -> String {
        match (output::number(self.gpus), self.mig_devices) {
            (gpus, 0) => gpus,
            (_, slices) if self.gpus == 0.0 => format!("{slices} MIG"),
            (gpus, slices) => format!("{gpus} + {slices} MIG"),
        }
    }

    /// Those that have a node, of all.
    pub fn pods_text(&self) -> String {
        format!("{}/{}", self.bound, self.bound + self.waiting)
    }
}

pub struct Jobs {
    /// Those that wait come first, by queue and place; then the others, by name.
    pub all: Vec<Job>,
    keys: BTreeMap<GroupId, JobKey>,
}

/// A group, and its pods that have not ended.
type Members<'a> = (GroupId, Vec<&'a Pod>);

impl Jobs {
    pub fn of(snapshot: &Snapshot) -> Self {
        let picture = &snapshot.picture;
        let mut members = BTreeMap::from_iter(picture.groups.keys().map(|id| (id.clone(), Vec::new())));
        for pod in
            picture.pods().filter(|pod| !pod.phase.has_ended() && pod.template.other_scheduler.is_none())
        {
            pod.group().into_iter().for_each(|id| members.entry(id).or_default().push(pod));
        }
        members.retain(|id, pods| !pods.is_empty() || picture.status_of(id).is_some_and(is_unfinished));
        let keys = keys_of(&members, picture);
        let mut rows = BTreeMap::<_, Vec<Members>>::new();
        for (id, pods) in members {
            rows.entry((&keys[&id], snapshot.payer_of(&id, pods.first().copied())))
                .or_default()
                .push((id, pods));
        }
        let mut all =
            Vec::from_iter(rows.into_iter().map(|((key, payer), groups)| job(key, payer, &groups, picture)));
        all.sort_by(|a, b| {
            let [place_a, place_b] = [a, b].map(|it| {
                (!it.waits(), it.waits().then_some((&it.queue, it.position.is_none(), it.position)))
            });
            let by_name = || alphanumeric_sort::compare_str(&a.key.name, &b.key.name);
            place_a.cmp(&place_b).then_with(|| a.key.namespace.cmp(&b.key.namespace)).then_with(by_name)
        });
        Self { all, keys }
    }

    /// A group that is no job of Muster's, such as another scheduler's pod, goes by its own name.
    pub fn key_of(&self, id: &GroupId) -> JobKey {
        self.keys.get(id).cloned().unwrap_or_else(|| own_key(id))
    }
}

fn is_unfinished(status: &PodGroupStatus) -> bool {
    !matches!(status.phase, Some(Phase::Succeeded | Phase::Failed))
}

fn own_key(id: &GroupId) -> JobKey {
    JobKey::new(&id.namespace, if id.lone.is_some() { "Pod" } else { "PodGroup" }, &id.name)
}

/// Lone pods go by their owner. So does a PodGroup that Muster generates, unless the owner has other groups too.
fn keys_of(members: &BTreeMap<GroupId, Vec<&Pod>>, picture: &Picture) -> BTreeMap<GroupId, JobKey> {
    let owner = |id: &GroupId, pods: &[&Pod]| match picture.groups.get(id).map(|it| &it.jobs[..]) {
        Some([(kind, name)]) => Some(JobKey::new(&id.namespace, kind, name)),
        Some(_) => None,
        None => maker(pods.first()?).map(|it| JobKey::new(&id.namespace, &it.kind, &it.name)),
    };
    let owners = Vec::from_iter(members.iter().map(|(id, pods)| (id, owner(id, pods))));
    let mut counts = BTreeMap::<_, u32>::new();
    owners.iter().for_each(|(_, owner)| *counts.entry(owner).or_default() += 1);
    let key = |(id, owner): &(&GroupId, Option<JobKey>)| {
        let key = owner.clone().filter(|_| id.lone.is_some() || counts[owner] == 1);
        ((*id).clone(), key.unwrap_or_else(|| own_key(id)))
    };
    owners.iter().map(key).collect()
}

fn job(key: &JobKey, (queue, user): (Name, Name), groups: &[Members], picture: &Picture) -> Job {
    let pods = || groups.iter().flat_map(|(_, pods)| pods).copied();
    let group = groups.iter().find_map(|(id, _)| picture.groups.get(id));
    let statuses = groups.iter().filter_map(|(id, _)| picture.status_of(id));
    let status = statuses.min_by_key(|it| (it.position.is_none(), it.position));
    let (mut asked, mut counted) = (Resources::default(), BTreeSet::new());
    pods().for_each(|pod| asked.add(&picture.asked_by(pod, &mut counted), 1));
    let mut counts = [
        pods().filter(|it| it.node.is_some()).count() as u32,
        pods().filter(|it| is_waiting(it)).count() as u32,
    ];
    // The caller may not list pods, or does not know the name that Muster answers to.
    if let (None, Some(group)) = (pods().next(), group) {
        (asked, counts) =
            (group.charged(), [group.status.bound, group.status.waiting].map(i32::unsigned_abs));
    }
    let cards = pods().find_map(|pod| pod.template.shape.cards.as_ref()).map(|it| &it.kind);
    let gpus = asked
        .iter()
        .filter(|(it, _)| it.is_accelerator() && !it.is_mig() && cards.is_none_or(|kind| kind == *it));
    let unit = if cards.is_some() { CardShare::FULL as f64 } else { 1.0 };
    let permanent = status.and_then(|it| it.shortage.as_ref()).is_some_and(|it| it.permanent);
    let created = pods().map(|pod| pod.created).chain(group.map(|it| it.created)).min();
    Job {
        key: key.clone(),
        pod_group: groups.iter().find(|(id, _)| id.lone.is_none()).map(|(id, _)| id.name.to_string()),
        user: user.to_string(),
        queue: queue.to_string(),
        state: state(group.and_then(|it| it.status.phase), pods()),
        bound: counts[0],
        waiting: counts[1],
        gpus: gpus.map(|(_, amount)| amount).sum::<i128>() as f64 / unit,
        mig_devices: asked.iter().filter(|(it, _)| it.is_mig()).map(|(_, amount)| amount).sum::<i128>()
            as i64,
        resources: to_list(&asked),
        created: timestamp(created.unwrap_or_default()),
        position: status.filter(|_| !permanent).and_then(|it| it.position),
        permanent,
        estimated_start: status.and_then(|it| Some(it.estimated_start.as_ref()?.0)),
        forecast: status.and_then(|it| it.forecast.clone()),
        reason: status.and_then(|it| it.reason.clone()).or_else(|| {
            pods().filter(|pod| is_waiting(pod)).find_map(|pod| pod.told.reason.as_deref()).map(String::from)
        }),
        message: status.and_then(|it| it.message.clone()),
    }
}

/// The pods are asked first, as the phase is old while no scheduler leads.
fn state<'a>(phase: Option<Phase>, pods: impl Iterator<Item = &'a Pod>) -> &'static str {
    let liveliest = pods.map(|pod| match pod.phase {
        _ if pod.terminating => (0, "Stopping"),
        _ if pod.node.is_none() => (1, "Pending"),
        PodPhase::Pending => (2, "Scheduled"),
        _ => (3, "Running"),
    });
    match (phase, liveliest.max()) {
        (Some(Phase::Failed), Some((1, _))) => "Failed",
        (_, Some((_, state))) => state,
        (Some(Phase::Running), None) => "Running",
        (Some(Phase::Scheduled), None) => "Scheduled",
        _ => "Pending",
    }
}
