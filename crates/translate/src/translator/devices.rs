//! Holds back each ResourceClaim until its selectors have been put to the devices.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::{DeviceClaim, DeviceFact, DeviceSelector, DeviceTrouble, ObjectKey};

use super::Translator;
use crate::convert::devices::{Chore, DoneChore};

/// The claims that wait for a selector, as they will be once none is missing.
#[derive(Default)]
pub struct Unjudged {
    claims: BTreeMap<ObjectKey, (DeviceSelector, Box<DeviceClaim>)>,
    by_selector: BTreeMap<DeviceSelector, BTreeSet<ObjectKey>>,
}

impl Translator {
    /// The claim, with the trouble that its selectors give it.
    pub(super) fn put_device_claim(&mut self, key: ObjectKey, claim: Option<Box<DeviceClaim>>) -> DeviceFact {
        let Unjudged { claims, by_selector } = &mut self.unjudged;
        if let Some((selector, _)) = claims.remove(&key)
            && by_selector.get_mut(&selector).is_some_and(|keys| keys.remove(&key) && keys.is_empty())
        {
            by_selector.remove(&selector);
        }
        // A claim that has its devices needs no verdict.
        let Some(open) = claim.as_ref().filter(|it| it.trouble.is_none() && it.allocation.is_none()) else {
            return DeviceFact::Claim(key, claim);
        };
        let mut selectors = open.spec.requests.iter().flatten().flat_map(|choice| &choice.selectors);
        let (selector, trouble) =
            selectors.find_map(|it| Some((it, self.devices.selectors.trouble(it)?))).unzip();
        if let (Some(selector), Some(DeviceTrouble::BeingJudged)) = (selector, &trouble) {
            by_selector.entry(selector.clone()).or_default().insert(key.clone());
            claims.insert(key.clone(), (selector.clone(), open.clone()));
        }
        DeviceFact::Claim(key, Some(Box::new(DeviceClaim { trouble, ..(**open).clone() })))
    }

    /// Whether any CEL is waiting to be run.
    pub fn has_chores(&self) -> bool {
        self.devices.selectors.has_chores()
    }

    /// Whether any of it is a DeviceClass's.
    pub fn has_chores_of_classes(&self) -> bool {
        self.devices.selectors.has_chores_of_classes()
    }

    /// Run it without holding the translator, and give its result to [`Translator::finish_chore`].
    pub fn next_chore(&mut self) -> Option<Chore> {
        self.devices.selectors.next_chore(&self.devices.register)
    }

    pub fn finish_chore(&mut self, chore: DoneChore) {
        let judged = self.devices.selectors.finish(chore, &self.devices.register);
        self.emit_verdicts();
        for key in
            judged.and_then(|selector| self.unjudged.by_selector.remove(&selector)).into_iter().flatten()
        {
            let claim = self.unjudged.claims.remove(&key).map(|(_, claim)| claim);
            let fact = self.put_device_claim(key, claim);
            self.emit(fact.into());
        }
    }

    /// For a caller whom nobody waits behind.
    pub fn do_all_chores(&mut self) {
        while let Some(chore) = self.next_chore() {
            self.finish_chore(chore.run());
        }
    }

    pub(super) fn emit_verdicts(&mut self) {
        std::mem::take(&mut self.devices.selectors.facts).into_iter().for_each(|fact| self.emit(fact.into()));
    }
}
