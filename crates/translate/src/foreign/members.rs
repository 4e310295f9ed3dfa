//! Keeps what grouping read of each pod, so that the pod can be grouped again when its owner changes.

use std::collections::BTreeMap;

use muster_engine::{Fact, Identity, Name, ObjectKey, Shared, Template, Uid};

use super::readers::{Reader, Topic};
use crate::grouping::{self, Cast, Clues};
use crate::{Translator, wire};

#[derive(Default)]
pub struct Members(BTreeMap<Uid, Member>);

struct Member {
    identity: Shared<Identity>,
    annotations: Shared<wire::Annotations>,
    scheduler: Name,
    bound_in: Option<Name>,
    /// Without a group, and with.
    plain: Shared<Template>,
    grouped: Shared<Template>,
    supplies_cast: bool,
}

impl Member {
    fn cast_key(&self) -> Option<ObjectKey> {
        Some((self.plain.namespace.clone(), self.grouped.group.clone().filter(|_| self.supplies_cast)?))
    }
}

impl Translator {
    /// The template with the pod's group. `bound_in` is the group on its stamp.
    pub(crate) fn group(
        &mut self,
        uid: Uid,
        pod: &wire::Pod,
        identity: &Shared<Identity>,
        plain: Template,
        bound_in: Option<Name>,
    ) -> Shared<Template> {
        let plain = self.templates.intern(plain);
        let annotations = self.annotations.intern(pod.metadata.annotations.without(muster_api::keys::RUN));
        let names = &self.directory.scheduler_names;
        let scheduler =
            names.iter().find(|name| ***name == pod.spec.scheduler_name).cloned().unwrap_or_default();
        let old = self.members.0.remove(&uid);
        let (grouped, supplies_cast) =
            old.as_ref().map_or((plain.clone(), false), |old| (old.grouped.clone(), old.supplies_cast));
        let member = Member {
            identity: identity.clone(),
            annotations,
            scheduler,
            bound_in,
            plain,
            grouped,
            supplies_cast,
        };
        self.derive_member(uid, member)
    }

    pub(crate) fn forget_pod(&mut self, uid: Uid) {
        let Some(member) = self.members.0.remove(&uid) else { return };
        self.set_topics(Reader::Pod(uid), Vec::new());
        self.move_cast(member.cast_key(), None);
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
        let Member { identity, annotations, scheduler, bound_in, plain, .. } = &member;
        let known = self.directory.lookup(&plain.namespace);
        let clues = Clues {
            labels: &identity.labels,
            annotations,
            controller: plain.owner.as_ref(),
            scheduler,
            bound_in: bound_in.as_ref(),
        };
        let membership = grouping::of(&clues, &known);
        let (topics, sought) = (known.topics.take(), known.sought.take());
        self.sought.extend(sought.filter(|_| membership.unresolved.is_some()));

        let template = self.templates.intern(Template {
            group: membership.group,
            role: membership.role,
            declaration: membership.declaration.map(|declaration| self.declarations.intern(declaration)),
            workload: membership.workload,
            unresolved: membership.unresolved,
            unsupported: plain.unsupported.clone().or(membership.unsupported),
            ..(**plain).clone()
        });
        let old_key = member.cast_key();
        (member.grouped, member.supplies_cast) = (template.clone(), membership.cast.is_some());
        let cast = member.cast_key().zip(membership.cast);
        if let Some(source) = &membership.source {
            self.claim_foreign_group(&template.namespace, source);
        }
        if !topics.is_empty() {
            self.members.0.insert(uid, member);
        }
        self.set_topics(Reader::Pod(uid), topics);
        self.move_cast(old_key, cast);
        template
    }

    /// A member supplies a cast to the group `to`, and no longer to `from`.
    fn move_cast(&mut self, from: Option<ObjectKey>, to: Option<(ObjectKey, Cast)>) {
        let (casts, mut changed) = (&mut self.directory.casts, Vec::new());
        if let Some((key, cast)) = to {
            let (first, members) = casts.entry(key.clone()).or_insert_with(|| (cast.clone(), 0));
            if *members == 0 || first.job == cast.job && *first != cast {
                *first = cast;
                changed.push(key);
            }
            *members += 1;
        }
        if let Some(((_, members), key)) = from.and_then(|key| casts.get_mut(&key).zip(Some(key))) {
            *members -= 1;
            if *members == 0 {
                casts.remove(&key);
                changed.push(key);
            }
        }
        changed
            .into_iter()
            .for_each(|(namespace, group)| self.derive_readers_of(Topic::of(&namespace, &group)));
    }
}
