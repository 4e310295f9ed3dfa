//! Keeps what grouping read of each pod, so that its template can be derived again when its owner or a claim changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_api::keys;
use muster_engine::{Fact, GroupKey, Identity, Name, ObjectKey, Shared, Template, Uid};

use super::Translator;
use crate::directory::Reader;
use crate::grouping::{self, JobRoles};
use crate::keys::autoscalers::{DO_NOT_DISRUPT, SAFE_TO_EVICT};
use crate::lookup::{Claimer, Clues};
use crate::{dialects, wire};

#[derive(Default)]
pub struct Members(BTreeMap<Uid, Member>);

struct Member {
    identity: Shared<Identity>,
    annotations: Shared<wire::Annotations>,
    scheduler: Name,
    bound_in: Option<Name>,
    native: Option<Box<Native>>,
    /// The pod's template before its group is filled in.
    plain: Shared<Template>,
    grouped: Shared<Template>,
    supplies: Option<(ObjectKey, Arc<JobRoles>)>,
    /// Its job, and the PodGroup of Volcano's own making that it was bound in.
    earlier_group: Option<Box<(ObjectKey, Name)>>,
}

/// What is kept of a pod that names a native PodGroup.
struct Native {
    group: Name,
    pod: Name,
    is_bound: bool,
}

impl Translator {
    /// Returns the template with the pod's group filled in. `bound_in` is the group on the pod's stamp.
    pub(super) fn group(
        &mut self,
        uid: Uid,
        pod: &wire::Pod,
        identity: &Shared<Identity>,
        plain: Template,
        bound_in: Option<Name>,
    ) -> Shared<Template> {
        let plain = self.templates.intern(plain);
        // These differ between siblings, or change while the pod runs, and say nothing of its group.
        let own = [keys::RUN, keys::CHECKPOINTED_AT, keys::STATUS, DO_NOT_DISRUPT, SAFE_TO_EVICT];
        let annotations = self.annotations.intern(pod.metadata.annotations.without(&own));
        let names = &self.directory.scheduler_names;
        let scheduler =
            names.iter().find(|name| ***name == pod.spec.scheduler_name).cloned().unwrap_or_default();
        let (grouped, supplies, earlier_group) = match self.members.0.remove(&uid) {
            Some(old) => (old.grouped, old.supplies, old.earlier_group),
            None => (plain.clone(), None, None),
        };
        let native = pod.spec.scheduling_group.as_ref().map(|it| {
            let (group, is_bound) = (it.pod_group_name.as_str().into(), pod.spec.node_name.is_some());
            Box::new(Native { group, pod: (&pod.metadata).into(), is_bound })
        });
        let member = Member {
            native,
            identity: identity.clone(),
            annotations,
            scheduler,
            bound_in,
            grouped,
            plain,
            supplies,
            earlier_group,
        };
        self.derive_member(uid, member)
    }

    pub(super) fn forget_pod(&mut self, uid: Uid) {
        let Some(member) = self.members.0.remove(&uid) else { return };
        self.set_topics(Reader::Pod(uid), Vec::new());
        let changed = member.supplies.and_then(|old| self.directory.withdraw_job_roles(old));
        let forgotten = member.earlier_group.and_then(|old| self.directory.count_earlier_group(&old, false));
        changed.into_iter().chain(forgotten).for_each(|topic| self.derive_readers_of(topic));
    }

    pub(super) fn regroup(&mut self, uid: Uid) {
        let Some(member) = self.members.0.remove(&uid) else { return };
        let old = member.grouped.clone();
        let template = self.derive_member(uid, member);
        if template != old {
            self.emit(Fact::Template(uid, template));
        }
    }

    fn derive_member(&mut self, uid: Uid, mut member: Member) -> Shared<Template> {
        let Member { identity, annotations, scheduler, bound_in, native, plain, .. } = &member;
        let known = self.directory.lookup(&plain.namespace);
        let clues = Clues {
            labels: &identity.labels,
            annotations,
            controller: plain.owner.as_ref(),
            scheduler,
            native_group: native.as_ref().map(|it| &*it.group),
            bound_in: bound_in.as_ref(),
        };
        let mut membership = grouping::of(&clues, &known);
        if membership.is_orphan && bound_in.is_some() && member.grouped.job.is_some() {
            membership.keep_job_of(&member.grouped);
        }
        membership.declaration.iter_mut().for_each(|it| known.add_late_devices(it, &self.classes.aliases));
        let is_ours = plain.other_scheduler.is_none();
        let native_source = if is_ours { dialects::native::named_by(&clues, &known) } else { None };
        let own_claims = identity.device_claims.iter().flat_map(|claims| &claims.own);
        let asks: Vec<_> =
            own_claims.map(|claim| known.device_ask(claim).cloned().unwrap_or_default()).collect();
        let shape = if asks.is_empty() {
            plain.shape.clone()
        } else {
            self.shapes.intern(plain.shape.with_devices(asks, &self.classes.aliases))
        };
        let (topics, sought) = (known.topics.take(), known.sought.take());
        if membership.unresolved.is_some() {
            self.sought.extend(sought);
        }

        let template = self.templates.intern(Template {
            shape,
            group: membership.group,
            role: membership.role,
            numbering: membership.numbering,
            declaration: membership.declaration.map(|declaration| self.declarations.intern(declaration)),
            is_snapshot: membership.is_snapshot,
            protected: membership.is_protected,
            user: membership.user,
            held_by: membership.held_by,
            job: membership.job,
            replica: membership.replica,
            revision: membership.revision,
            has_own_limits: membership.has_own_limits,
            workload: membership.workload,
            unresolved: membership.unresolved,
            unsupported: plain.unsupported.clone().or(membership.unsupported),
            ..(**plain).clone()
        });
        let key = template.group.clone().map(|group| (template.namespace.clone(), group));
        let (supplies, added) = key
            .zip(membership.job_roles)
            .map(|(key, job_roles)| self.directory.supply_job_roles(key, job_roles))
            .unzip();
        let withdrawn = std::mem::replace(&mut member.supplies, supplies)
            .and_then(|old| self.directory.withdraw_job_roles(old));
        let earlier_group = member
            .bound_in
            .clone()
            .filter(|group| dialects::is_volcanos_own(group))
            .zip(template.job.as_ref());
        let earlier_group = earlier_group
            .map(|(group, job)| Box::new(((template.namespace.clone(), job.uid.clone()), group)));
        let counted = earlier_group.as_ref().and_then(|it| self.directory.count_earlier_group(it, true));
        let forgotten = std::mem::replace(&mut member.earlier_group, earlier_group)
            .and_then(|old| self.directory.count_earlier_group(&old, false));
        member.grouped = template.clone();
        for source in membership.source.iter().chain(&native_source) {
            self.claim_foreign_group(source, claimer(uid, &template, member.native.as_deref()));
        }
        if !topics.is_empty() || member.supplies.is_some() {
            self.members.0.insert(uid, member);
        }
        self.set_topics(Reader::Pod(uid), topics);
        // The recursion ends, since the late roles that a pod supplies do not depend on those of other pods.
        [added.flatten(), withdrawn, counted, forgotten]
            .into_iter()
            .flatten()
            .for_each(|topic| self.derive_readers_of(topic));
        self.members.0.get(&uid).map_or(template, |member| member.grouped.clone())
    }
}

fn claimer(uid: Uid, template: &Template, native: Option<&Native>) -> Claimer {
    let name = template.group.as_ref().or(native.map(|it| &it.pod)).cloned().unwrap_or_default();
    let lone = template.group.is_none().then_some(uid);
    let group = GroupKey::id(template.namespace.clone(), name, lone);
    Claimer { group, is_bound: native.is_some_and(|it| it.is_bound) }
}
