//! What jobs add to Muster's own PodGroups: late roles to one that a user wrote, and their end to a generated one.

use std::collections::BTreeMap;

use muster_api::PodGroupSpec;
use muster_engine::{Declaration, Fact, GroupId, GroupObject, Owner};

use super::Translator;
use crate::convert::pod_group;
use crate::directory::Reader;
use crate::grouping::{self, GroupLookup};
use crate::lookup::Lookup;

#[derive(Default)]
pub struct Groups(BTreeMap<GroupId, (GroupObject, Vec<Owner>)>);

impl Translator {
    pub(super) fn put_group(&mut self, id: &GroupId, object: Option<(GroupObject, Vec<Owner>)>) -> Fact {
        let Some(object) = object else {
            self.groups.0.remove(id);
            self.set_topics(Reader::Group(id.clone()), Vec::new());
            return Fact::Group(id.clone(), None);
        };
        self.groups.0.insert(id.clone(), object);
        Fact::Group(id.clone(), self.derive_group(id))
    }

    pub(super) fn reevaluate_group(&mut self, id: &GroupId) {
        if let Some(object) = self.derive_group(id) {
            self.emit(Fact::Group(id.clone(), Some(object)));
        }
    }

    fn derive_group(&mut self, id: &GroupId) -> Option<GroupObject> {
        let (object, owners) = self.groups.0.get(id)?;
        let (mut object, known) = (object.clone(), self.directory.lookup(&id.namespace));
        if object.generated {
            let ends: Vec<_> = owners.iter().map(|owner| known.owner(owner)?.end.as_ref()).collect();
            let ends = ends.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default();
            object.end = ends.into_iter().min_by_key(|end| end.succeeded).cloned();
        } else if let Some(job_roles) = known.job_roles_of(&id.name, None)
            && object.declaration.spec.is_ok()
        {
            let written: PodGroupSpec = serde_json::from_str(&object.declaration.source).ok()?;
            let spec = grouping::completed(written, Some(&job_roles))
                .map_or_else(pod_group::invalid, |it| pod_group::declaration(&it))
                .spec;
            object.declaration =
                self.declarations.intern(Declaration { spec, source: object.declaration.source.clone() });
        }
        let mut declaration = (*object.declaration).clone();
        known.add_late_devices(&mut declaration, &self.classes.aliases);
        object.declaration = self.declarations.intern(declaration);
        let topics = known.topics.take();
        self.set_topics(Reader::Group(id.clone()), topics);
        Some(object)
    }
}
