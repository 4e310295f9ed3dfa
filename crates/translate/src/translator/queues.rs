//! Other schedulers' queues, which stand in wherever Muster has none of the name.

use std::collections::BTreeMap;

use muster_api::keys;
use muster_engine::{Fact, Name, Namespace, ObjectKey, QueueSpec, QueueState};

use super::Translator;
use crate::convert::field::Field;
use crate::convert::queue;
use crate::dialects::mirror::{self, Mirror, Reflected};
use crate::dialects::{QueueKind, volcano, yunikorn};
use crate::keys::volcano::QUEUE;
use crate::output::UsageText;
use crate::wire;

/// Stands for the kind of a queue that a namespace's annotations describe.
const BY_ANNOTATIONS: usize = usize::MAX;

#[derive(Default)]
pub struct Queues {
    /// Muster's own Queues, each with whether it gives way to another scheduler's of the same name.
    own: BTreeMap<Name, (QueueSpec, bool)>,
    /// What each has stored, as last read.
    usages: BTreeMap<Name, UsageText>,
    /// Other schedulers' queues by name and kind, each with the namespace that it is in, if any.
    foreign: BTreeMap<(Name, usize), (QueueSpec, Name)>,
    namespaces: BTreeMap<Name, Namespace>,
    /// Muster has the name of the scheduler whose quotas these are, so they bind their namespaces.
    ties_namespaces: bool,
}

impl Queues {
    fn fact(&self, name: &Name) -> Fact {
        let is_in_force =
            |(_, home): &&(QueueSpec, Name)| self.namespaces.get(home).is_none_or(|it| it.queue.is_none());
        let of_name = self.foreign.range((name.clone(), 0)..=(name.clone(), usize::MAX));
        let foreign = of_name.map(|(_, queue)| queue).find(is_in_force).map(|(spec, _)| spec);
        let spec = match (self.own.get(name), foreign) {
            // A foreign `default` gives back all that it has only if Muster's own would too. A parent leaves that to its children.
            (own @ (Some((_, true)) | None), Some(foreign)) => {
                let is_parent = || self.foreign.values().any(|(it, _)| it.parent.as_ref() == Some(name));
                let reclaimable =
                    foreign.reclaimable && own.is_none_or(|(own, _)| own.reclaimable) && !is_parent();
                Some(QueueSpec { reclaimable, ..foreign.clone() })
            }
            (own, _) => own.map(|(own, _)| own.clone()),
        };
        Fact::Queue(name.clone(), spec)
    }

    /// Most changes of a Queue leave its usage as it was, and that is costly to read.
    pub fn is_new_usage(&mut self, name: &Name, usage: Option<&UsageText>) -> bool {
        let known = self.usages.remove(name);
        self.usages.extend(usage.map(|it| (name.clone(), it.clone())));
        usage.is_none() || known.as_ref() != usage
    }

    /// The queue that Muster keeps by itself gives way, until someone edits it.
    pub fn put_own(&mut self, name: Name, queue: Option<(QueueSpec, &wire::Queue)>) -> Fact {
        self.own.remove(&name);
        if let Some((spec, queue)) = queue {
            let is_blank = || {
                wire::read_spec(&queue.spec).is_ok_and(|mut spec: muster_api::QueueSpec| {
                    spec.reclaimable = false;
                    spec == muster_api::QueueSpec::default()
                })
            };
            self.own.insert(name.clone(), (spec, *name == *keys::DEFAULT_QUEUE && is_blank()));
        }
        self.fact(&name)
    }

    /// Returns the names of the queues that are objects in this namespace.
    fn of_namespace<'a>(&'a self, namespace: &'a Name) -> impl Iterator<Item = &'a Name> {
        let prefix = format!("{namespace}.");
        let from_first = self.foreign.range((prefix.as_str().into(), 0)..);
        let named_so = from_first.take_while(move |((queue, _), _)| queue.starts_with(&prefix));
        named_so.filter(move |(_, (_, home))| home == namespace).map(|((queue, _), _)| queue)
    }

    fn namespace_fact(&self, name: Name) -> Fact {
        let mut namespace = self.namespaces.get(&name).cloned();
        if let Some(namespace) = namespace.as_mut().filter(|namespace| namespace.queue.is_none()) {
            let own = if self.ties_namespaces { &mut namespace.queue } else { &mut namespace.usual_queue };
            *own = self.of_namespace(&name).next().cloned().or(own.take());
        }
        Fact::Namespace(name, namespace)
    }
}

impl Translator {
    /// A namespace's queue label overrides the quotas in it, or a tenant could write itself a way round its queue.
    pub(super) fn put_namespace(&mut self, name: Name, object: Option<&wire::Namespace>) -> Fact {
        let tags_for = |names| {
            object.filter(|_| self.directory.answers_to_any(names)).map(|it| &it.metadata.annotations)
        };
        let usual = tags_for(volcano::SCHEDULERS)
            .and_then(|it| it.get(QUEUE))
            .filter(|it| *it != keys::DEFAULT_QUEUE);
        let annotated = tags_for(yunikorn::SCHEDULERS).map(|it| yunikorn::queue_of_namespace(&name, it));
        let annotated = annotated.and_then(|spec| stand_in(&format!("Namespace {name}"), spec));
        let key = (format!("{name}.yunikorn").into(), BY_ANNOTATIONS);
        if annotated.is_some() || self.queues.foreign.contains_key(&key) {
            self.put_stand_in(key, &name, annotated);
        }
        let namespace = object.map(|it| Namespace {
            labels: self.labels(&it.metadata),
            queue: it.metadata.label(keys::QUEUE).map(Name::from),
            usual_queue: usual.map(Name::from),
        });
        self.queues.namespaces.remove(&name);
        self.queues.namespaces.extend(namespace.map(|namespace| (name.clone(), namespace)));
        let quotas: Vec<_> = self.queues.of_namespace(&name).map(|queue| self.queues.fact(queue)).collect();
        quotas.into_iter().for_each(|fact| self.emit(fact));
        self.queues.namespace_fact(name)
    }

    fn put_stand_in(&mut self, key: (Name, usize), home: &Name, spec: Option<QueueSpec>) {
        let old = self.queues.foreign.remove(&key).map(|(spec, _)| spec);
        let parents = [&old, &spec].map(|it| it.as_ref().and_then(|it| it.parent.clone()));
        self.queues.foreign.extend(spec.map(|spec| (key.clone(), (spec, home.clone()))));
        self.emit(self.queues.fact(&key.0));
        for parent in parents.iter().flatten().filter(|_| parents[0] != parents[1]) {
            self.emit(self.queues.fact(parent));
        }
    }

    pub(super) fn put_foreign_queue(
        &mut self,
        kind: usize,
        dialect: &'static QueueKind,
        key: ObjectKey,
        object: Option<&wire::Foreign>,
    ) {
        let home = &key.0;
        let name: Name = if home.is_empty() { key.1.clone() } else { format!("{home}.{}", key.1).into() };
        let is_ours = self.directory.answers_to_any(dialect.schedulers);
        // Every Volcano has a queue of this name, and it must not govern pods that know nothing of Volcano.
        let object = if is_ours || *name != *keys::DEFAULT_QUEUE { object } else { None };
        let source = format!("{} of {}", dialect.kind, dialect.api_version);
        let spec = object.and_then(|it| stand_in(&source, (dialect.read)(&Field::root(&it.to_value()))));

        let mirror = match object {
            Some(object) if spec.is_some() && (is_ours || !home.is_empty()) => Some(Mirror {
                uid: object.metadata.uid.as_str().into(),
                status: mirror::without_lists(&object.status),
                of: Reflected::Queue(name.clone()),
                wording: mirror::Wording::Queue { dialect, only_if_used: !is_ours },
            }),
            _ => None,
        };
        self.emit_mirror(&(kind, key.clone()), mirror);

        self.put_stand_in((name, kind), home, spec);
        if !home.is_empty() {
            self.queues.ties_namespaces = is_ours;
            self.emit(self.queues.namespace_fact(home.clone()));
        }
    }
}

fn stand_in(source: &str, read: Result<Option<serde_json::Value>, String>) -> Option<QueueSpec> {
    Some(match read {
        Ok(spec) => queue::spec(&wire::Queue { spec: spec?, ..wire::Queue::default() }, None),
        Err(problem) => {
            let problem = format!("{source}: {problem}");
            QueueSpec { state: QueueState::Invalid(problem.into()), ..QueueSpec::default() }
        }
    })
}
