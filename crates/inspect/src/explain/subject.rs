//! Which job a name means.

use anyhow::{Result, bail};
use muster_engine::{GroupId, GroupKey, Name, Owner, Pod};

use crate::picture::{Picture, is_waiting, maker};
use crate::reader::check_name;

/// What is to be explained.
#[derive(Clone)]
pub enum Subject {
    /// With the job or controller, if that is what was named.
    Group(GroupId, Option<Owner>),
    /// It has no pod of Muster's.
    Job(Owner),
}

/// A name, or `KIND/NAME` as kubectl takes it: in any case, as a plural, or with its API group.
pub struct Target<'a> {
    pub namespace: Name,
    kind: String,
    pub name: &'a str,
}

impl<'a> Target<'a> {
    pub fn parse(namespace: &str, text: &'a str) -> Result<Self> {
        let (kind, name) = text.split_once('/').unwrap_or(("", text));
        check_name("group, pod or job", name)?;
        let kind = match &*kind.split('.').next().unwrap_or_default().to_lowercase() {
            "mpg" => "podgroup",
            "po" => "pod",
            "deploy" => "deployment",
            "sts" => "statefulset",
            "rs" => "replicaset",
            "cj" => "cronjob",
            kind => kind,
        }
        .into();
        Ok(Self { namespace: namespace.into(), kind, name })
    }

    pub fn may_be(&self, kind: &str) -> bool {
        self.kind.is_empty()
            || [&*self.kind, self.kind.trim_end_matches('s')].contains(&&*kind.to_lowercase())
    }

    fn is(&self, owner: &Owner) -> bool {
        self.may_be(&owner.kind) && *owner.name == *self.name
    }

    pub fn find(&self, picture: &Picture) -> Result<Option<Subject>> {
        let named = GroupKey::named(self.namespace.clone(), self.name);
        let pods = || picture.pods().filter(|pod| pod.template.namespace == self.namespace);
        if self.may_be("podgroup")
            && (picture.groups.contains_key(&named) || picture.members(&named).next().is_some())
        {
            return Ok(Some(Subject::Group(named, None)));
        }
        if let Some(pod) = pods().find(|pod| self.may_be("pod") && *pod.name == *self.name) {
            let scheduler = pod.template.other_scheduler.as_deref().unwrap_or_default();
            let Some(id) = pod.group() else {
                bail!("pod {} names the scheduler {scheduler}, not Muster", pod.name)
            };
            return Ok(Some(Subject::Group(id, None)));
        }
        let jobs = picture.objects.jobs.values().filter(|job| job.namespace == self.namespace);
        let job = jobs.map(|job| &job.itself).find(|it| self.is(it));
        let is_of_it = |pod: &&Pod| {
            let (template, parent) =
                (&pod.template, picture.objects.job_of(pod).and_then(|it| it.parent.as_ref()));
            let mut owners = template.job.iter().chain(&template.workload).chain(&template.owner);
            !pod.phase.has_ended()
                && (owners.any(|it| self.is(it)) || job.is_some_and(|it| Some(&it.uid) == parent))
        };
        let members = pods().filter(is_of_it).filter_map(|pod| Some((pod, pod.group()?)));
        let first = members.min_by_key(|(pod, id)| {
            let position = picture.status_of(id).and_then(|it| it.position);
            (!is_waiting(pod), pod.terminating, position.is_none(), position, pod.created, &pod.name)
        });
        if let Some((pod, id)) = first {
            return Ok(Some(Subject::Group(id, job.or(maker(pod)).cloned())));
        }
        let mut groups = picture.groups.iter().filter(|(id, _)| id.namespace == self.namespace);
        let owned =
            groups.find(|(_, it)| it.jobs.iter().any(|(kind, name)| self.may_be(kind) && name == self.name));
        Ok(owned.map(|(id, _)| Subject::Group(id.clone(), job.cloned())).or(job.cloned().map(Subject::Job)))
    }
}
