//! The CEL selectors that are in use, and the work that is due on them.
//!
//! Invariant: nothing here runs CEL. That is a [`Chore`], which the caller does wherever it holds nobody up. Each selector
//! is compiled once, and put to each device once. DeviceClasses go first, and namespaces then take turns.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use muster_engine::{Device, DeviceFact, DeviceSelector, DeviceTrouble, Name, Shared, Verdicts};
use rustc_hash::FxHashMap;

use super::program::Program;
use super::register::Register;
use crate::convert::text::device_trouble;

const DEVICES_PER_CHORE: usize = 256;
/// Compiled patterns are large, so only so many of a namespace's are kept. Its other selectors are compiled for each chore.
const PATTERNS_KEPT: usize = 16;

type Compiled = Result<Arc<Program>, DeviceTrouble>;

struct Entry {
    /// What objects are given. Once nobody else has a clone of it, the selector is forgotten.
    handle: DeviceSelector,
    /// The namespace whose turns it takes. `None` for a DeviceClass's.
    owner: Option<Name>,
    program: Option<Compiled>,
    verdicts: Verdicts,
    /// The engine has had its verdicts on all the devices that there were at some time.
    is_announced: bool,
    is_due: bool,
}

#[derive(Default)]
pub struct Selectors {
    entries: FxHashMap<Name, Entry>,
    /// The selectors that have a chore waiting, by owner.
    due: BTreeMap<Option<Name>, VecDeque<Name>>,
    last_owner: Option<Name>,
    sweep_at: usize,
    /// For the engine.
    pub facts: Vec<DeviceFact>,
}

/// Compiles one selector if that is still to do, and puts it to some devices.
pub struct Chore {
    source: Name,
    program: Option<Compiled>,
    devices: Vec<Shared<Device>>,
}

pub struct DoneChore {
    source: Name,
    program: Compiled,
    verdicts: Vec<(Shared<Device>, Result<bool, Name>)>,
}

impl Chore {
    pub fn run(self) -> DoneChore {
        let Self { source, program, devices } = self;
        let program = program.unwrap_or_else(|| Program::compile(&source).map(Arc::new));
        // Only a DeviceClass's selector is put to devices although it cannot be compiled.
        let judge = |device: &Device| match &program {
            Ok(program) => program.judge(device),
            Err(trouble) => Err(format!("the class {}", device_trouble(trouble)).into()),
        };
        let most = if program.as_ref().is_ok_and(|it| it.computes_patterns) { 1 } else { devices.len() };
        let verdicts =
            devices.into_iter().take(most).map(|device| (device.clone(), judge(&device))).collect();
        DoneChore { source, program, verdicts }
    }
}

impl Selectors {
    /// The selector with this text, for a claim of the namespace or, with none, for a DeviceClass.
    pub fn get(&mut self, source: &str, namespace: Option<&Name>) -> DeviceSelector {
        if !self.entries.contains_key(source) && self.entries.len() >= self.sweep_at {
            self.forget_unused();
        }
        let source = Name::from(source);
        let entry = self.entries.entry(source.clone()).or_insert_with(|| Entry {
            handle: Shared::new(source.clone()),
            owner: namespace.cloned(),
            program: None,
            verdicts: Verdicts::default(),
            is_announced: false,
            is_due: false,
        });
        let (handle, is_promoted) =
            (entry.handle.clone(), namespace.is_none() && entry.owner.take().is_some());
        if is_promoted && entry.is_due {
            self.due.entry(None).or_default().push_back(source);
        } else if is_promoted || !entry.is_announced {
            self.make_due(&source);
        }
        handle
    }

    /// Sweeping at each doubling costs constant time per selector.
    fn forget_unused(&mut self) {
        let unused = self.entries.extract_if(|_, entry| entry.handle.is_last());
        let mut unused = Vec::from_iter(unused.map(|(source, _)| source));
        unused.sort();
        self.facts.extend(unused.into_iter().map(|source| DeviceFact::Verdicts(Shared::new(source), None)));
        self.sweep_at = (self.entries.len() * 2).max(64);
    }

    /// What keeps a claim with this selector from being tried.
    pub fn trouble(&self, selector: &DeviceSelector) -> Option<DeviceTrouble> {
        match self.entries.get(&**selector)? {
            Entry { program: Some(Err(trouble)), .. } => Some(trouble.clone()),
            entry => (!entry.is_announced).then_some(DeviceTrouble::BeingJudged),
        }
    }

    pub fn note_new_devices(&mut self) {
        let is_needed = |entry: &Entry| entry.owner.is_none() || !matches!(entry.program, Some(Err(_)));
        let idle = self.entries.iter().filter(|(_, entry)| !entry.is_due && is_needed(entry));
        let mut idle = Vec::from_iter(idle.map(|(source, _)| source.clone()));
        idle.sort();
        idle.iter().for_each(|source| self.make_due(source));
    }

    fn make_due(&mut self, source: &Name) {
        if let Some(entry) = self.entries.get_mut(source).filter(|entry| !entry.is_due) {
            entry.is_due = true;
            self.due.entry(entry.owner.clone()).or_default().push_back(source.clone());
        }
    }

    pub fn has_chores(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn has_chores_of_classes(&self) -> bool {
        self.due.contains_key(&None)
    }

    /// Call [`Selectors::finish`] with its result before asking for the next.
    pub fn next_chore(&mut self, register: &Register) -> Option<Chore> {
        loop {
            let later = self.due.range((Bound::Excluded(&self.last_owner), Bound::Unbounded));
            let owner =
                self.due.get_key_value(&None).into_iter().chain(later).chain(&self.due).next()?.0.clone();
            let source = self.due.get_mut(&owner).and_then(VecDeque::pop_front);
            if self.due.get(&owner).is_some_and(VecDeque::is_empty) {
                self.due.remove(&owner);
            }
            self.last_owner = owner.or(self.last_owner.take());
            if let Some((source, entry)) =
                source.and_then(|it| self.entries.get_key_value(&it)).filter(|(_, it)| it.is_due)
            {
                let devices =
                    register.since(entry.verdicts.judged_before()).take(DEVICES_PER_CHORE).cloned().collect();
                return Some(Chore { source: source.clone(), program: entry.program.clone(), devices });
            }
        }
    }

    fn may_keep(&self, source: &Name, program: &Program) -> bool {
        let entry = self.entries.get(source).filter(|it| it.program.is_none() && program.pattern_count() > 0);
        let Some(owner) = entry.and_then(|entry| entry.owner.as_ref()) else { return true };
        let owned = self.entries.values().filter(|it| it.owner.as_ref() == Some(owner));
        let kept: usize =
            owned.filter_map(|it| Some(it.program.as_ref()?.as_ref().ok()?.pattern_count())).sum();
        kept + program.pattern_count() <= PATTERNS_KEPT
    }

    /// Returns the selector, if the claims that have it need no longer wait for it.
    pub fn finish(
        &mut self,
        DoneChore { source, program, verdicts }: DoneChore,
        register: &Register,
    ) -> Option<DeviceSelector> {
        let is_kept = program.as_ref().ok().is_none_or(|program| self.may_keep(&source, program));
        let entry = self.entries.get_mut(&source)?;
        // The selector may have been forgotten meanwhile, and have begun again.
        let next = register.since(entry.verdicts.judged_before()).next();
        if verdicts.first().zip(next).is_some_and(|((first, _), next)| first.serial <= next.serial) {
            verdicts.into_iter().for_each(|(device, verdict)| entry.verdicts.record(&device, verdict));
        }
        let is_of_no_use = program.is_err() && entry.owner.is_some();
        (entry.program, entry.is_due) = (is_kept.then_some(program), false);
        if !is_of_no_use && register.since(entry.verdicts.judged_before()).next().is_some() {
            self.make_due(&source);
            return None;
        }
        // The engine's key must not count as a use of the handle.
        self.facts.push(DeviceFact::Verdicts(Shared::new(source), Some(Box::new(entry.verdicts.clone()))));
        (!std::mem::replace(&mut entry.is_announced, true)).then(|| entry.handle.clone())
    }
}

#[cfg(test)]
mod tests {
    use muster_engine::DeviceId;

    use super::*;

    fn publish(register: &mut Register, slice: &str, count: usize) {
        let device = |index: usize| {
            let id = DeviceId { driver: "d.com".into(), pool: slice.into(), name: index.to_string().into() };
            Device { id: Shared::new(id), ..Device::default() }
        };
        register.put(&slice.into(), (0..count).map(device).collect());
    }

    /// Does all chores. Returns each one's selector, whether it compiled that, and how many devices it judged.
    fn do_chores(selectors: &mut Selectors, register: &Register) -> Vec<(String, bool, usize)> {
        let mut done = Vec::new();
        while let Some(chore) = selectors.next_chore(register) {
            done.push((chore.source.to_string(), chore.program.is_none(), chore.devices.len()));
            selectors.finish(chore.run(), register);
        }
        done
    }

    #[test]
    fn a_selector_is_compiled_once_and_put_to_each_device_once() {
        let (mut selectors, mut register) = (Selectors::default(), Register::default());
        publish(&mut register, "first", 300);
        let handles = ["a", "b"].map(|namespace| selectors.get("true", Some(&namespace.into())));
        assert_eq!(selectors.trouble(&handles[0]), Some(DeviceTrouble::BeingJudged));
        assert_eq!(
            do_chores(&mut selectors, &register),
            [("true".into(), true, 256), ("true".into(), false, 44)]
        );
        assert_eq!(selectors.trouble(&handles[1]), None);

        publish(&mut register, "first", 300);
        publish(&mut register, "second", 8);
        selectors.note_new_devices();
        assert_eq!(do_chores(&mut selectors, &register), [("true".into(), false, 8)]);
    }

    #[test]
    fn patterns_cost_a_namespace_bounded_memory_and_short_turns() {
        let (mut selectors, mut register) = (Selectors::default(), Register::default());
        let sources = (0..20)
            .map(|n| format!("device.driver.matches('d{n}')"))
            .chain(["device.driver.matches('d' + '.')".into()]);
        let _handles = Vec::from_iter(sources.map(|source| selectors.get(&source, Some(&"a".into()))));
        do_chores(&mut selectors, &register);
        publish(&mut register, "first", 3);
        selectors.note_new_devices();
        let done = do_chores(&mut selectors, &register);
        assert_eq!(done.iter().filter(|(_, compiles, _)| *compiles).count(), 20 - PATTERNS_KEPT);
        assert_eq!(done.iter().filter(|(source, ..)| source.contains('+')).count(), 3);
    }

    #[test]
    fn classes_go_first_and_namespaces_take_turns() {
        let mut selectors = Selectors::default();
        let asked = [
            ("1 > 0", Some("a")),
            ("2 > 0", Some("a")),
            ("3 > 0", Some("a")),
            ("4 > 0", Some("b")),
            ("5 > 0", None),
        ];
        let _handles =
            asked.map(|(source, namespace)| selectors.get(source, namespace.map(Name::from).as_ref()));
        let order = do_chores(&mut selectors, &Register::default()).into_iter().map(|(source, ..)| source);
        assert_eq!(Vec::from_iter(order), ["5 > 0", "1 > 0", "4 > 0", "2 > 0", "3 > 0"]);
    }
}
