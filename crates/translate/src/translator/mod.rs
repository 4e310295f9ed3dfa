//! Turns each change of an API object into facts, and derives again the facts that depended on the object.
//!
//! Invariant: the facts depend on the objects that exist, and not on the order in which they came.

mod classes;
mod devices;
mod foreign;
mod groups;
mod kinds;
mod members;
mod mirrors;
mod observed;
mod pods;
mod queues;

use std::collections::BTreeSet;
use std::sync::Arc;

use classes::Classes;
use devices::Unjudged;
use groups::Groups;
pub use kinds::{Kind, Object};
use members::Members;
use muster_engine::{
    Constraints, Declaration, Fact, Identity, Interner, Labels, Name, Relations, Shape, Stamp, Template,
};
pub use observed::{Observed, Stored};
use queues::Queues;

use crate::convert::devices::Cache;
use crate::convert::node_health::HealthSignals;
use crate::convert::requests::Resizing;
use crate::convert::seal::Seal;
use crate::directory::{Catalog, Directory, Readers, Sought};
use crate::wire::{Annotations, Meta};

/// Holds what has been read of the cluster, and the values that facts share.
pub struct Translator {
    seal: Seal,
    resizing: Resizing,
    may_patch_jobs: bool,
    health_signals: HealthSignals,
    effects: Vec<Observed>,

    directory: Directory,
    readers: Readers,
    sought: BTreeSet<Sought>,
    members: Members,
    groups: Groups,
    queues: Queues,

    devices: Cache,
    classes: Classes,
    unjudged: Unjudged,
    annotations: Interner<Annotations>,
    constraints: Interner<Constraints>,
    declarations: Interner<Declaration>,
    identities: Interner<Identity>,
    labels: Interner<(Name, Name)>,
    shapes: Interner<Shape>,
    stamps: Interner<Stamp>,
    templates: Interner<Template>,
    relations: Interner<Relations>,
}

impl Translator {
    pub fn new(scheduler_names: &[String], catalog: Catalog, seal: Seal) -> Self {
        Self {
            seal,
            resizing: Resizing::default(),
            may_patch_jobs: true,
            health_signals: HealthSignals::default(),
            effects: Vec::new(),
            directory: Directory::new(Arc::new(catalog), scheduler_names),
            readers: Readers::default(),
            sought: BTreeSet::new(),
            members: Members::default(),
            groups: Groups::default(),
            queues: Queues::default(),
            devices: Cache::default(),
            classes: Classes::default(),
            unjudged: Unjudged::default(),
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

    /// Closes every device while the DeviceTaintRules of this API cannot be read. The taint's key says why.
    pub fn set_taint_rules_unread(&mut self, api: &str, are_unread: bool) {
        let rule = are_unread.then(crate::convert::devices::rule_for_unread_rules);
        self.emit(muster_engine::DeviceFact::TaintRule(api.into(), rule).into());
    }

    /// Call it before the first object, with the 37 of 1.37. Otherwise the rules are those of the oldest version.
    pub fn set_kubernetes_minor(&mut self, minor: u32) {
        self.resizing = Resizing::in_version(minor);
        self.classes.have_implicit_names = minor >= 36;
    }

    /// Call it before the first object.
    pub fn set_may_patch_jobs(&mut self, may: bool) {
        self.may_patch_jobs = may;
    }

    /// Call it before the first object.
    pub fn set_health_signals(&mut self, signals: HealthSignals) {
        self.health_signals = signals;
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.directory.catalog.clone()
    }

    pub fn emit(&mut self, fact: Fact) {
        self.effects.push(Observed::Fact(fact));
    }

    /// All that has followed from the objects taken in since the last call. The engine must get it before it next decides.
    pub fn take_effects(&mut self) -> Vec<Observed> {
        self.emit_verdicts();
        std::mem::take(&mut self.effects)
    }

    fn labels(&mut self, object: &Meta) -> Labels {
        let label = |(key, value): (&String, &String)| (key.as_str().into(), value.as_str().into());
        object.labels.iter().map(|pair| self.labels.intern(label(pair))).collect()
    }
}
