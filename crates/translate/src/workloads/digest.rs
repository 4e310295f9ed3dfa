//! What is kept of a job: enough to group its pods, and no pod template.

use muster_api::{Late, keys};
use muster_engine::{Controls, End, Job, JobState, Labels, Name, Owner, Shared};
use serde_json::Value;

use super::life::Life;
use super::outline::{Outline, Role};
use super::table::WorkloadKind;
use crate::convert::field::Field;
use crate::convert::{job_mark, late, pod};
use crate::keys::{OF_JOBS, kueue};
use crate::wire;

#[derive(Debug, PartialEq)]
pub struct Workload {
    pub itself: Owner,
    pub controller: Option<Owner>,
    pub tags: Tags,
    /// Its roles are in `parts`. The error names the field.
    pub outline: Result<Outline, String>,
    pub parts: Box<[Part]>,
    pub end: Option<End>,
}

/// What the metadata of an owner or a template says to Muster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tags {
    pub queue: Option<Name>,
    pub annotations: wire::Annotations,
    pub labels: Labels,
}

impl From<&wire::Meta> for Tags {
    fn from(meta: &wire::Meta) -> Self {
        Self {
            queue: meta.label(keys::QUEUE).map(Name::from),
            annotations: meta.annotations.without(&[keys::SUSPENDED, keys::ENDED, keys::CHECKPOINTED_AT]),
            labels: OF_JOBS.iter().filter_map(|key| Some((*key, meta.label(key)?))).collect(),
        }
    }
}

/// A role, and what its template says.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub role: Role,
    pub scheduler: Option<Name>,
    pub group: Option<Name>,
    pub tags: Tags,
    pub late: Option<Box<Late>>,
    /// The first field of a late template that Muster cannot check.
    pub unsupported: Option<String>,
    /// Kueue has admitted it.
    pub is_kueues: bool,
}

impl Workload {
    pub fn read(kind: &WorkloadKind, object: &wire::Foreign) -> (Self, Life) {
        let whole = object.to_value();
        let life = super::life(kind, &Field::root(&whole), &object.metadata);
        let read = super::outline(kind, &whole).and_then(|mut outline| {
            let parts =
                std::mem::take(&mut outline.roles).into_iter().map(Part::of).collect::<Result<_, _>>()?;
            Ok((outline, parts))
        });
        let (outline, parts) = match read {
            Ok((outline, parts)) => (Ok(outline), parts),
            Err(problem) => {
                (Err(format!("{} {}: {problem}", kind.kind, object.metadata.name)), Box::default())
            }
        };
        let controller = object.metadata.controlling_owner();
        // A Deployment copies its annotations to its ReplicaSets, and never takes one off again.
        let has_copies =
            kind.kind == "ReplicaSet" && controller.as_ref().is_some_and(|it| &*it.kind == "Deployment");
        let mut tags = Tags::from(&object.metadata);
        if has_copies {
            tags.annotations = Default::default();
        }
        let workload = Self {
            itself: object.metadata.as_owner(&kind.api_version, &kind.kind),
            controller,
            tags,
            outline,
            parts,
            end: life.end.clone(),
        };
        (workload, life)
    }

    /// The job as the engine sees it. Muster writes to none that Kueue manages.
    pub fn job(&self, kind: &WorkloadKind, object: &wire::Meta, life: Life, may_patch: bool) -> Job {
        let is_kueues = object.label(kueue::QUEUE).is_some() || self.parts.iter().any(|it| it.is_kueues);
        let may_patch = may_patch && !is_kueues;
        let text = |patch: Option<Value>| patch.filter(|_| may_patch).map(|it| Name::from(it.to_string()));
        let outline = self.outline.as_ref().ok();
        let replicas = outline.and_then(|it| Some(it.replicas?.1));
        let is_empty = !self.parts.is_empty() && self.parts.iter().all(|part| part.role.size == 0);
        let controls = Controls {
            plural: kind.plural.as_str().into(),
            suspend: text(life.suspend),
            resume: text(life.resume),
            end: text(life.end_patch),
            backoff_limit: life.backoff_limit.filter(|_| may_patch),
            generation: object.generation,
            end_fails_job: life.end_fails_job,
        };
        Job {
            itself: self.itself.clone(),
            namespace: object.namespace.as_str().into(),
            version: object.resource_version.as_str().into(),
            parent: self.controller.as_ref().map(|it| it.uid.clone()),
            state: match (life.end, life.is_suspended) {
                (Some(_), _) => JobState::Over,
                (None, true) => JobState::Suspended,
                (None, false) if is_empty || replicas == Some(0) => JobState::Over,
                (None, false) => JobState::Active,
            },
            replicas,
            successes: life.successes,
            has_steps: !kind.gang && !kind.is_patched() && self.parts.is_empty() && outline.is_some(),
            fragility: life.fragility,
            controls: Shared::new(controls),
            mark: job_mark::read(object, life.is_suspended),
            checkpoint: pod::checkpoint(object),
        }
    }

    pub fn last_stage(&self) -> u32 {
        self.parts.iter().map(|part| part.role.stage).max().unwrap_or(0)
    }
}

impl Part {
    fn of(mut role: Role) -> Result<Self, String> {
        let template = role.template.take();
        let in_role =
            |problem| format!("the template of role {}: {problem}", role.name.as_deref().unwrap_or_default());
        let meta: wire::Meta = Field::root(&template).at("/metadata").read().map_err(in_role)?;
        let late = role.is_late.then(|| late::of_template(&template)).transpose().map_err(in_role)?;
        let (mut late, unsupported) =
            late.map(|(late, field)| (Some(Box::new(late)), field)).unwrap_or_default();
        if let Some((late, term)) = late.as_mut().zip(role.shuns.take()) {
            let affinity = late.affinity.get_or_insert_default().pod_anti_affinity.get_or_insert_default();
            affinity.required_during_scheduling_ignored_during_execution.get_or_insert_default().push(term);
        }
        role.name = meta.label(keys::ROLE).map(str::to_lowercase).or(role.name);
        Ok(Self {
            role,
            scheduler: Field::root(&template).at("/spec/schedulerName").text().map(Name::from),
            group: meta.label(keys::POD_GROUP).map(Name::from),
            tags: Tags::from(&meta),
            late,
            unsupported,
            is_kueues: meta.label(kueue::POD_SET).is_some()
                || meta.annotations.get(kueue::WORKLOAD).is_some(),
        })
    }
}
