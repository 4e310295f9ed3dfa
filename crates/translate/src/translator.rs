use muster_engine::{
    Constraints, Declaration, Identity, Interner, Labels, Name, Relations, Shape, Stamp, Template,
};

use crate::Seal;
use crate::wire::Meta;

/// Its only state is interned values, so the same object always gives the same fact.
pub struct Translator {
    pub(crate) scheduler_names: Vec<String>,
    pub(crate) seal: Seal,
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
    pub fn new(scheduler_names: Vec<String>, seal: Seal) -> Self {
        Self {
            scheduler_names,
            seal,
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

    pub(crate) fn labels(&mut self, object: &Meta) -> Labels {
        let label = |(key, value): (&String, &String)| (key.as_str().into(), value.as_str().into());
        object.labels.iter().map(|pair| self.labels.intern(label(pair))).collect()
    }
}
