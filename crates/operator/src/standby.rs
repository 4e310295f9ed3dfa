//! What a replica keeps of the cluster until it may decide.
//!
//! Invariant: it keeps only each object's latest state, and has no engine. So the engine that takes over is given what
//! a fresh list would have given it, however long the replica has stood by.

use std::collections::BTreeMap;

use muster_engine::{Fact, GroupId, Name, Objects, Uid};
use muster_translate::{Observed, Stored};

#[derive(Default)]
pub struct Standby {
    objects: Objects,
    stored: BTreeMap<Key, Stored>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Queue(Name),
    Booking(Name),
    Group(GroupId),
    Mirror(Name),
    LonePod(Uid),
}

impl Standby {
    pub fn into_observed(self) -> impl Iterator<Item = Observed> {
        self.stored.into_values().map(Observed::Stored).chain(self.objects.into_facts().map(Observed::Fact))
    }

    pub fn observe(&mut self, observed: Observed) {
        match observed {
            Observed::Stored(stored) => self.put(stored),
            Observed::Fact(fact) => {
                if let Fact::Pod(uid, pod) = &fact
                    && pod.as_ref().is_none_or(|it| it.told.status == 0)
                {
                    self.stored.remove(&Key::LonePod(*uid));
                }
                self.objects.apply(fact);
            }
        }
    }

    fn put(&mut self, stored: Stored) {
        let (key, exists) = match &stored {
            Stored::Queue(name, it) => (Key::Queue(name.clone()), it.is_some()),
            Stored::Booking(name, it) => (Key::Booking(name.clone()), it.is_some()),
            Stored::Group(id, it) => (Key::Group(id.clone()), it.is_some()),
            Stored::Mirror(path, it) => (Key::Mirror(path.clone()), it.is_some()),
            Stored::LonePod(uid, _) => (Key::LonePod(*uid), true),
        };
        _ = if exists { self.stored.insert(key, stored) } else { self.stored.remove(&key) };
    }
}

#[cfg(test)]
mod tests {
    use muster_engine::{Attachment, Pod, QueueSpec, StorageFact, Told};
    use muster_translate::{StoredQueue, Versioned};

    use super::*;

    #[test]
    fn nothing_is_kept_of_objects_that_have_gone_or_of_a_status_that_a_pod_has_lost() {
        let pod = |uid, status| {
            let pod = Pod { uid: Uid(uid), told: Told { status, ..Told::default() }, ..Pod::default() };
            Observed::Fact(Fact::Pod(Uid(uid), Some(Box::new(pod))))
        };
        let status = |uid| Observed::Stored(Stored::LonePod(Uid(uid), "{}".into()));
        let queue = |exists: bool| {
            let stored = StoredQueue { uid: "u".into(), generation: 1, status: Versioned::default() };
            let attachment = exists.then(Attachment::default);
            [
                Observed::Fact(Fact::Usage("q".into(), exists.then(|| Err("unreadable".into())))),
                Observed::Stored(Stored::Queue("q".into(), exists.then(|| Box::new(stored)))),
                Observed::Fact(Fact::Queue("q".into(), exists.then(QueueSpec::default))),
                Observed::Fact(StorageFact::Attachment("a".into(), attachment).into()),
            ]
        };
        let pods = [status(1), pod(1, 7), status(2), pod(2, 7), status(3), pod(3, 7)];
        let later = [pod(1, 0), Observed::Fact(Fact::Pod(Uid(2), None))];

        let mut standby = Standby::default();
        pods.into_iter()
            .chain(queue(true))
            .chain(later)
            .chain(queue(false))
            .for_each(|it| standby.observe(it));

        let kept = standby.into_observed().map(|observed| match observed {
            Observed::Stored(Stored::LonePod(Uid(uid), _)) => format!("status {uid}"),
            Observed::Fact(Fact::Pod(Uid(uid), _)) => format!("pod {uid}"),
            _ => "other".into(),
        });
        assert_eq!(Vec::from_iter(kept), ["status 3", "pod 1", "pod 3"]);
    }
}
