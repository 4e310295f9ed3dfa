use std::collections::BTreeSet;
use std::sync::Arc;

use muster_engine::{
    Constraints, Declaration, DeviceAsk, Fact, Identity, Interner, Labels, Name, Relations, Shape, Stamp,
    Template, Trait,
};

use crate::devices::Selectors;
use crate::foreign::{Catalog, Directory, Groups, Members, Queues, Readers, Sought};
use crate::wire::{Annotations, Meta};
use crate::{Seal, Stored};

pub enum Observed {
    Fact(Fact),
    Stored(Stored),
}

/// The facts that it gives depend on the objects that exist, and not on the order in which they came.
pub struct Translator {
    pub(crate) seal: Seal,
    pub(crate) effects: Vec<Observed>,

    pub(crate) directory: Directory,
    pub(crate) readers: Readers,
    pub(crate) sought: BTreeSet<Sought>,
    pub(crate) members: Members,
    pub(crate) groups: Groups,
    pub(crate) queues: Queues,

    pub(crate) selectors: Selectors,
    pub(crate) device_asks: Interner<DeviceAsk>,
    pub(crate) traits: Interner<(Name, Trait)>,
    pub(crate) annotations: Interner<Annotations>,
    pub(crate) constraints: Interner<Constraints>,
    pub(crate) declarations: Interner<Declaration>,
    pub(crate) identities: Interner<Identity>,
    labels: Interner<(Name, Name)>,
    pub(crate) shapes: Interner<Shape>,
    pub(crate) stamps: Interner<Stamp>,
    pub(crate) templates: Interner<Template>,
    pub(crate) relations: Interner<Relations>,
}

impl Translator {
    pub fn new(scheduler_names: &[String], catalog: Catalog, seal: Seal) -> Self {
        Self {
            seal,
            effects: Vec::new(),
            directory: Directory::new(Arc::new(catalog), scheduler_names),
            readers: Readers::default(),
            sought: BTreeSet::new(),
            members: Members::default(),
            groups: Groups::default(),
            queues: Queues::default(),
            selectors: Selectors::default(),
            device_asks: Interner::default(),
            traits: Interner::default(),
            annotations: Interner::default(),
            constraints: Interner::default(),
            declarations: Interner::default(),
            identities: Interner::default(),
            labels: Interner::default(),
            shapes: Interner::default(),
            stamps: Interner::default(),
            templates: Interner::default(),
            relations: Interner::default(),
        }
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.directory.catalog.clone()
    }

    pub fn emit(&mut self, fact: Fact) {
        self.effects.push(Observed::Fact(fact));
    }

    /// All that has followed from the objects taken in since the last call. The engine must get it before it next decides.
    pub fn take_effects(&mut self) -> Vec<Observed> {
        std::mem::take(&mut self.effects)
    }

    pub(crate) fn labels(&mut self, object: &Meta) -> Labels {
        let label = |(key, value): (&String, &String)| (key.as_str().into(), value.as_str().into());
        object.labels.iter().map(|pair| self.labels.intern(label(pair))).collect()
    }
}
