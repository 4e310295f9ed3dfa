//! Settles which DeviceClass serves each extended resource: the newest that asks to, and then the first by name.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use muster_engine::{Aliases, DeviceClass, DeviceFact, Name, Resource};

use super::Translator;
use crate::convert::devices;
use crate::wire;

#[derive(Default)]
pub struct Classes {
    /// Each with the alias that it asks for, and the time of its creation.
    asked: BTreeMap<Name, (DeviceClass, Option<Timestamp>)>,
    pub aliases: Aliases,
    /// Kubernetes has these on by default from 1.36.
    pub have_implicit_names: bool,
}

impl Classes {
    fn settle(&self) -> Aliases {
        let mut by_age = Vec::from_iter(&self.asked);
        by_age.sort_by_key(|(name, (_, created))| (*created, Reverse(*name)));
        let winners = by_age
            .into_iter()
            .filter_map(|(name, (class, _))| Some((class.alias.clone()?, Resource::of_class(name))));
        // A later entry replaces an earlier one.
        Aliases(winners.fold(BTreeMap::new(), |mut all, (alias, class)| {
            all.retain(|_, known| *known != alias);
            all.insert(class, alias);
            all
        }))
    }

    fn fact(&self, name: &Name) -> DeviceFact {
        let class = self.asked.get(name).map(|(class, _)| DeviceClass {
            alias: self.aliases.0.get(&Resource::of_class(name)).cloned(),
            implicit: self.have_implicit_names.then(|| Resource::implicit_of_class(name)),
            ..class.clone()
        });
        DeviceFact::Class(name.clone(), class)
    }
}

impl Translator {
    pub(super) fn put_device_class(&mut self, name: Name, class: Option<&wire::DeviceClass>) -> DeviceFact {
        let class = class.map(|it| (devices::class(it, &mut self.devices), it.metadata.creation_timestamp));
        self.classes.asked.remove(&name);
        self.classes.asked.extend(class.map(|class| (name.clone(), class)));
        let aliases = self.classes.settle();
        if aliases != self.classes.aliases {
            self.classes.aliases = aliases;
            let others = Vec::from_iter(
                self.classes.asked.keys().filter(|it| **it != name).map(|it| self.classes.fact(it)),
            );
            others.into_iter().for_each(|fact| self.emit(fact.into()));
            // The shapes of pods with claims count their devices under both names.
            self.derive_all_readers();
        }
        self.classes.fact(&name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_class_serves_a_resource_and_then_the_first_by_name() {
        let gpu = Resource::named("nvidia.com/gpu");
        let class = |(name, second): (&str, i64)| {
            (
                name.into(),
                (
                    DeviceClass { alias: Some(gpu.clone()), ..DeviceClass::default() },
                    Timestamp::from_second(second).ok(),
                ),
            )
        };
        let classes =
            Classes { asked: [("a", 1), ("b", 2), ("c", 2)].map(class).into(), ..Classes::default() };
        assert_eq!(classes.settle(), Aliases([(Resource::of_class("b"), gpu)].into()));
    }
}
