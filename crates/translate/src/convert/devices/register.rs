//! Numbers the devices of all slices, so that a selector's verdicts are a bit for each.
//!
//! Invariant: a device keeps its numbers for as long as its slice publishes it unchanged.

use std::collections::BTreeMap;

use muster_engine::{Device, Name, Shared};
use rustc_hash::FxHashMap;
use slab::Slab;

#[derive(Default)]
pub struct Register {
    by_slice: FxHashMap<Name, Vec<Shared<Device>>>,
    by_serial: BTreeMap<u64, Shared<Device>>,
    indexes: Slab<()>,
    next_serial: u64,
}

impl Register {
    /// Gives these devices their numbers, in place of those that the slice had.
    pub fn put(&mut self, slice: &Name, devices: Vec<Device>) -> Vec<Shared<Device>> {
        let mut old = self.by_slice.remove(slice).unwrap_or_default();
        let numbered = Vec::from_iter(devices.into_iter().map(|device| {
            let is_same = |it: &Shared<Device>| {
                (&it.id, &it.traits, &it.usage) == (&device.id, &device.traits, &device.usage)
            };
            match old.iter().position(is_same) {
                Some(position) => old.swap_remove(position),
                None => self.enter(device),
            }
        }));
        for gone in old {
            self.by_serial.remove(&gone.serial);
            self.indexes.remove(gone.index);
        }
        self.by_slice.extend((!numbered.is_empty()).then(|| (slice.clone(), numbered.clone())));
        numbered
    }

    fn enter(&mut self, device: Device) -> Shared<Device> {
        let device =
            Shared::new(Device { index: self.indexes.insert(()), serial: self.next_serial, ..device });
        self.by_serial.insert(device.serial, device.clone());
        self.next_serial += 1;
        device
    }

    pub fn next_serial(&self) -> u64 {
        self.next_serial
    }

    /// The devices from this serial on, in order.
    pub fn since(&self, serial: u64) -> impl Iterator<Item = &Shared<Device>> {
        self.by_serial.range(serial..).map(|(_, device)| device)
    }
}
