//! The state that the followers of all kinds share.
//!
//! Invariant: effects go to the sink while the translator is locked, so they arrive in the order of their causes.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use muster_engine::Name;
use muster_translate::Translator;
use tokio::sync::{Notify, watch};

use crate::connection::Connection;
use crate::takeover::Takeover;
use crate::update::Update;

pub(crate) struct Shared<'a> {
    pub connection: Connection,
    translator: &'a Mutex<Translator>,
    pub sink: &'a (dyn Fn(Update) + Sync),
    /// The names of the cluster's CRDs, or `None` while they cannot be read.
    pub definitions: watch::Sender<Option<BTreeSet<Name>>>,
    /// Told whenever the translator has CEL to be run.
    pub has_chores: Notify,
    pub takeover: Takeover,
}

impl<'a> Shared<'a> {
    pub fn new(
        connection: Connection,
        translator: &'a Mutex<Translator>,
        sink: &'a (dyn Fn(Update) + Sync),
        takeover: Takeover,
    ) -> Self {
        Self {
            connection,
            translator,
            sink,
            definitions: watch::Sender::new(Some(BTreeSet::new())),
            has_chores: Notify::new(),
            takeover,
        }
    }

    /// Runs `work` on the translator, and sends its effects to the sink as one update.
    pub fn translate<T>(&self, work: impl FnOnce(&mut Translator) -> T) -> T {
        let mut translator = self.translator.lock().unwrap_or_else(PoisonError::into_inner);
        let (result, effects) = (work(&mut translator), translator.take_effects());
        if !effects.is_empty() {
            (self.sink)(Update::Observed(effects));
        }
        if translator.has_chores() {
            self.has_chores.notify_one();
        }
        result
    }
}
