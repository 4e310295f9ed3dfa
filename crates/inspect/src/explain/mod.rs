//! `muster explain`. It is made only of objects that the caller has read, so it can reveal nothing else.
//!
//! Invariant: the reason, its numbers and the advice are the leader's own, from the status.

mod evidence;
mod holders;
mod sections;
mod subject;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
pub(crate) use evidence::{Evidence, Leads};
use holders::Holder;
use muster_api::{Eviction, Forecast, PodGroupStatus, ResourceList, Shortage, reasons};
use muster_engine::{GroupId, JobMark, JobState, Name, Owner, Payer, Pod, Resources};
use muster_translate::{POD_SCHEDULED, message, to_list, wire};
pub(crate) use sections::Line;
use serde::Serialize;
pub(crate) use subject::{Subject, Target};

use crate::jobs::Jobs;
use crate::picture::{Picture, is_waiting, maker};
use crate::reader::path_of;
use crate::reading::{self, Kinds, Reading};
use crate::snapshot::Snapshot;
use crate::{Reader, Scope, Settings, near_misses};

const QUEUES_NAMED: usize = 3;

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    /// `PodGroup`; `Pod` for one that has none; or the kind of a job that has no pods.
    pub(crate) kind: String,
    namespace: String,
    pub(crate) name: String,
    pub(crate) phase: String,
    /// The owner of a lone pod, with all its pods.
    owner: Option<OwnerSummary>,
    pub(crate) queue: Option<String>,
    pub(crate) user: Option<String>,
    min_member: i64,
    /// The pods that wait, by size.
    needs: Vec<Need>,
    reason: Option<String>,
    message: Option<String>,
    shortage: Option<Shortage>,
    holders: Vec<Holder>,
    /// The caller may not list other namespaces, so there may be more holders.
    own_namespace_only: bool,
    position: Option<i32>,
    /// Room or quota is being kept for it.
    has_reservation: bool,
    estimated_start: Option<jiff::Timestamp>,
    forecast: Option<Forecast>,
    /// Its own or its queue's, while it runs.
    time_limit_seconds: Option<i64>,
    /// The node of each of its spares.
    spares: Vec<String>,
    last_eviction: Option<Eviction>,
    /// Names that have no effect, and what the job's controller complains of.
    warnings: BTreeSet<String>,
    advice: Vec<String>,
}

#[derive(Serialize)]
struct Need {
    pods: u32,
    each: ResourceList,
}

#[derive(Serialize)]
struct OwnerSummary {
    kind: String,
    name: String,
    bound: usize,
    waiting: usize,
}

/// `target` is the name of a group, a pod or a job, or `KIND/NAME`.
pub async fn read(
    reader: &Reader,
    settings: &Settings,
    namespace: &str,
    target: &str,
) -> Result<Explanation> {
    let (settings, wanted) =
        (&with_names_in_use(reader, settings, namespace).await, Target::parse(namespace, target)?);
    let mut reading = reading::namespace(reader, settings, namespace, Kinds::OfJobs).await?;
    let all_groups = path_of::<wire::PodGroup>(Scope::Cluster);
    let own_namespace_only = reader.get(&format!("{all_groups}?limit=1")).await.is_err();
    if wanted.find(&reading.picture)?.is_some_and(|subject| needs_nodes(&subject, &reading)) {
        reading = reading::widest(reader, settings, namespace).await?;
        if !reading.extent.is_whole() && !own_namespace_only {
            let others =
                Picture::of::<wire::PodGroup>(&reader.try_list(&all_groups).await.unwrap_or_default());
            reading.picture.groups.extend(others.groups);
        }
    }
    let Some(subject) = wanted.find(&reading.picture)? else {
        return of_absent(reader, &wanted, target, &reading).await;
    };
    let leads = Leads::of(namespace, &subject, &reading.picture, &reading.translator.catalog());
    let (evidence, snapshot) = (leads.follow(reader).await, Snapshot::from(reading));
    let it = Explanation::of(namespace, &subject, &evidence, &snapshot, &Jobs::of(&snapshot), settings);
    Ok(Explanation { own_namespace_only, ..it })
}

/// A tenant cannot see which names Muster answers to, so any that the namespace's pods use may be one.
async fn with_names_in_use(reader: &Reader, settings: &Settings, namespace: &str) -> Settings {
    let path =
        format!("/api/v1/namespaces/{namespace}/pods?fieldSelector=spec.schedulerName!%3Ddefault-scheduler");
    let others = settings.scheduler_names.iter().map(|name| format!(",spec.schedulerName!%3D{name}"));
    let pods = reader.try_list::<wire::Pod>(&(path + &String::from_iter(others))).await.unwrap_or_default();
    let names = pods.into_iter().map(|pod| pod.spec.scheduler_name).chain(settings.scheduler_names.clone());
    Settings { scheduler_names: Vec::from_iter(BTreeSet::from_iter(names)), ..settings.clone() }
}

/// The whole cluster is costly to read, so it is read only to name holders and to check node labels.
fn needs_nodes(subject: &Subject, Reading { picture, .. }: &Reading) -> bool {
    let Subject::Group(id, _) = subject else { return false };
    let has_topology =
        picture.spec_of(id, picture.members(id).next()).is_some_and(|it| it.layout != Default::default());
    has_topology || picture.status_of(id).is_some_and(|it| it.shortage.is_some())
}

/// The Events of an evicted pod or group outlive it.
async fn of_absent(
    reader: &Reader,
    wanted: &Target<'_>,
    target: &str,
    reading: &Reading,
) -> Result<Explanation> {
    let (namespace, picture) = (&wanted.namespace, &reading.picture);
    let evidence = Leads::of_name(namespace, wanted.name).follow(reader).await;
    if let Some((eviction, kind)) = evidence.eviction().filter(|(_, kind)| wanted.may_be(kind)) {
        let (kind, namespace, name) = (kind.into(), namespace.to_string(), wanted.name.into());
        let advice = vec!["if its job has made it again, muster jobs lists that".into()];
        let gone =
            Explanation { kind, namespace, name, phase: "Gone".into(), advice, ..Explanation::default() };
        return Ok(Explanation { last_eviction: Some(eviction), ..gone });
    }
    if reading.extent.lacks::<wire::Pod>() {
        bail!("{target} is no PodGroup of namespace {namespace}, and you may not list its pods");
    }
    if wanted.may_be("pod")
        && let Ok(pod) = reader.get(&format!("/api/v1/namespaces/{namespace}/pods/{}", wanted.name)).await
    {
        let scheduler = pod["spec"]["schedulerName"].as_str().unwrap_or_default();
        bail!("pod {} names the scheduler {scheduler}, not Muster", wanted.name);
    }
    let jobs = picture.objects.jobs.values().map(|job| &*job.itself.name);
    let names =
        jobs.chain(picture.groups.keys().map(|id| &*id.name)).chain(picture.pods().map(|pod| &*pod.name));
    let guess = near_misses::guess(wanted.name, names.filter(|name| *name != wanted.name));
    let hint = if guess.is_empty() { "; muster jobs lists them" } else { &guess };
    bail!("namespace {namespace} has no group, pod or job {target}{hint}")
}

impl Explanation {
    pub(crate) fn of(
        namespace: &str,
        subject: &Subject,
        evidence: &Evidence,
        snapshot: &Snapshot,
        jobs: &Jobs,
        settings: &Settings,
    ) -> Self {
        let mut it = Self { namespace: namespace.into(), ..Self::default() };
        match subject {
            Subject::Group(id, _) => it.tell_of_group(id, evidence, snapshot, jobs),
            Subject::Job(job) => it.tell_of_job(job, evidence, snapshot, settings),
        }
        it.last_eviction = it.last_eviction.or_else(|| Some(evidence.eviction()?.0));
        // A pod repeats the keys of its job's template.
        let made = if evidence.job.is_null() { &evidence.pod } else { &evidence.job };
        it.warnings.extend([made, &evidence.pod_group].into_iter().flat_map(near_misses::in_keys));
        if it.reason.as_deref() == Some(reasons::WAITING_FOR_MEMBERS) {
            let complaint = evidence.complaint();
            it.warnings
                .extend(complaint.map(|it| {
                    format!("{} {} has the Event {}: {}", it.kind, it.name, it.reason, it.message)
                }));
        }
        it
    }

    fn tell_of_group(&mut self, id: &GroupId, evidence: &Evidence, snapshot: &Snapshot, jobs: &Jobs) {
        let picture = &snapshot.picture;
        let members = Vec::from_iter(picture.members(id));
        let waiting = Vec::from_iter(members.iter().copied().filter(|pod| is_waiting(pod)));
        let (mut sizes, mut counted) = (BTreeMap::<_, u32>::new(), BTreeSet::new());
        waiting.iter().for_each(|pod| *sizes.entry(picture.asked_by(pod, &mut counted)).or_default() += 1);
        self.needs = sizes.iter().map(|(each, pods)| Need { pods: *pods, each: to_list(each) }).collect();
        let (queue, user) = snapshot.payer_of(id, members.first().copied());
        (self.name, self.queue, self.user) =
            (id.name.to_string(), Some(queue.to_string()), Some(user.to_string()));
        self.warnings = near_misses::in_group(picture, id);
        match (picture.groups.get(id), members.first()) {
            (Some(group), _) => {
                (self.kind, self.phase, self.min_member) =
                    ("PodGroup".into(), group.phase(), group.min_member);
                let run =
                    group.status.run.as_ref().filter(|run| group.status.bound > 0 && run.failure.is_none());
                self.time_limit_seconds = run.and_then(|run| run.terms.as_ref()?.max_runtime_seconds);
            }
            (None, pod) => pod.into_iter().for_each(|pod| self.tell_of_pod(pod, evidence, snapshot)),
        }
        if let Some(status) = picture.status_of(id) {
            self.holders = holders::of(id, status, &waiting, snapshot, jobs);
            self.copy(status.clone());
            let payer = Payer { queue: &queue, user: &user };
            self.advice.splice(..0, self.other_queues(id, payer, &waiting, snapshot));
        }
    }

    fn copy(&mut self, status: PodGroupStatus) {
        (self.reason, self.message, self.shortage) = (status.reason, status.message, status.shortage);
        (self.position, self.has_reservation) = (status.position, status.reservation.is_some());
        (self.estimated_start, self.forecast) = (status.estimated_start.map(|time| time.0), status.forecast);
        (self.spares, self.last_eviction, self.advice) = (status.spares, status.last_eviction, status.advice);
    }

    /// Until it has a status, all that Muster has said is in its condition.
    fn tell_of_pod(&mut self, pod: &Pod, evidence: &Evidence, snapshot: &Snapshot) {
        let object = &evidence.pod;
        let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
        let shown = conditions.find(|it| it["type"] == POD_SCHEDULED && it["status"] == "False");
        let text = |field: &str| shown.and_then(|it| it[field].as_str()).map(String::from);
        (self.kind, self.min_member) = ("Pod".into(), 1);
        self.name = object["metadata"]["name"].as_str().unwrap_or(&pod.name).into();
        self.phase = if pod.terminating {
            "Terminating"
        } else {
            object["status"]["phase"].as_str().unwrap_or("Pending")
        }
        .into();
        (self.reason, self.message) =
            (text("reason"), text("message").or(pod.trouble.as_deref().map(String::from)));
        if is_waiting(pod) && shown.is_none() {
            let scheduler = object["spec"]["schedulerName"].as_str().unwrap_or("its schedulerName");
            self.message = Some(format!(
                "no scheduler has answered yet; check that {scheduler} is Muster's name, and that it runs"
            ));
        }
        self.time_limit_seconds =
            pod.stamp.as_ref().and_then(|stamp| Some(stamp.terms.max_runtime?.as_secs() as i64));
        self.owner = maker(pod).map(|owner| {
            let siblings =
                snapshot.picture.pods().filter(|it| maker(it) == Some(owner) && !it.phase.has_ended());
            let (bound, waiting) = (
                siblings.clone().filter(|it| it.node.is_some()).count(),
                siblings.filter(|it| is_waiting(it)).count(),
            );
            OwnerSummary { kind: owner.kind.to_string(), name: owner.name.to_string(), bound, waiting }
        });
    }

    fn tell_of_job(&mut self, owner: &Owner, evidence: &Evidence, snapshot: &Snapshot, settings: &Settings) {
        let job = snapshot.picture.objects.jobs.get(&owner.uid);
        let (state, mark) = (job.map(|it| it.state).unwrap_or_default(), job.and_then(|it| it.mark));
        let schedulers = evidence.schedulers_of_job();
        let is_ours = schedulers.iter().any(|name| settings.scheduler_names.iter().any(|it| it == name));
        let (phase, reason, words, advice) = match (state, mark) {
            (_, Some(JobMark::Ended(ending))) => (
                "Ended",
                Some(reasons::TIMED_OUT),
                message::eviction(ending.cause).into(),
                "raise the time limit, and submit it anew",
            ),
            (JobState::Suspended, Some(JobMark::Suspended(cause))) => {
                let words = format!("Muster has suspended it: {}", message::eviction(cause));
                ("Suspended", Some(reasons::SUSPENDED), words, "wait: Muster resumes the job by itself")
            }
            (JobState::Suspended, _) => (
                "Suspended",
                Some(reasons::SUSPENDED),
                "it is suspended, and not by Muster".into(),
                "resume it",
            ),
            (JobState::Over, _) => ("Ended", None, "it has ended, or is scaled to nothing".into(), ""),
            _ if snapshot.extent.lacks::<wire::Pod>() => {
                ("Active", None, "it has no PodGroup, and you may not list its pods".into(), "")
            }
            // A TrainJob takes its templates from its runtime.
            _ if !is_ours && !evidence.job.is_null() && &*owner.kind != "TrainJob" => {
                let words = format!(
                    "its pods go to {}, not to Muster",
                    schedulers.first().unwrap_or(&"default-scheduler")
                );
                (
                    "Active",
                    Some(reasons::WRONG_SCHEDULER),
                    words,
                    "name Muster as the schedulerName in every pod template",
                )
            }
            _ => {
                let advice = "see why its controller makes no pods, with kubectl describe on the job";
                (
                    "Pending",
                    Some(reasons::WAITING_FOR_MEMBERS),
                    "it has no pod that waits or runs".into(),
                    advice,
                )
            }
        };
        (self.kind, self.name, self.phase) = (owner.kind.to_string(), owner.name.to_string(), phase.into());
        (self.reason, self.message) = (reason.map(String::from), Some(words));
        self.advice.extend((!advice.is_empty()).then(|| advice.into()));
    }

    /// This advice is not the leader's, as a change in any queue would then rewrite every waiting group's status.
    fn other_queues(
        &self,
        id: &GroupId,
        payer: Payer,
        waiting: &[&Pod],
        snapshot: &Snapshot,
    ) -> Option<String> {
        let of_queue = [
            reasons::QUOTA_EXCEEDED,
            reasons::QUEUE_NOT_FOUND,
            reasons::QUEUE_NOT_OPEN,
            reasons::QUEUE_NOT_ALLOWED,
        ];
        let (picture, view) = (&snapshot.picture, snapshot.engine.view());
        // A gang that runs cannot change its queue.
        if !of_queue.contains(&self.reason.as_deref()?) || self.phase != "Pending" || waiting.is_empty() {
            return None;
        }
        let (mut oldest, mut demand, mut counted) = (waiting.to_vec(), Resources::default(), BTreeSet::new());
        oldest.sort_by_key(|pod| (pod.created, &pod.name));
        oldest
            .iter()
            .take(self.min_member as usize)
            .for_each(|pod| demand.add(&picture.asked_by(pod, &mut counted), 1));
        let demand = picture.objects.aliases().spell_out(demand);
        let may_borrow = picture.spec_of(id, waiting.first().copied()).is_none_or(|spec| !spec.protected);
        let has_room = |queue: &&Name| {
            *queue != payer.queue
                && view.takes_groups(queue, &id.namespace)
                && view.has_quota_for(Payer { queue, ..payer }, may_borrow, &demand)
        };
        let others =
            Vec::from_iter(picture.objects.queues.keys().filter(has_room).take(QUEUES_NAMED).map(|it| &**it));
        let how = match picture.objects.groups.get(id).is_some_and(|it| !it.generated) {
            true => "give the PodGroup spec.queue".into(),
            false => format!("give it the label {}", muster_api::keys::QUEUE),
        };
        (!others.is_empty()).then(|| format!("{how}: {}, which has quota for it", others.join(" or ")))
    }
}
