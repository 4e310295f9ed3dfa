//! The two ways in which the engine keeps a map in step with the cluster.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Sets or removes the entry. Returns whether the map changed.
pub(crate) fn put<K: Hash + Eq + Clone, V: PartialEq>(
    map: &mut FxHashMap<K, V>,
    key: &K,
    value: Option<V>,
) -> bool {
    if map.get(key) == value.as_ref() {
        return false;
    }
    match value {
        Some(value) => map.insert(key.clone(), value),
        None => map.remove(key),
    };
    true
}

/// Counts one more, or one fewer. No entry is left at zero.
pub(crate) fn count<K: Hash + Eq>(map: &mut FxHashMap<K, u32>, key: K, present: bool) {
    match (map.entry(key), present) {
        (entry, true) => *entry.or_default() += 1,
        (Entry::Occupied(mut entry), false) if *entry.get() > 1 => *entry.get_mut() -= 1,
        (Entry::Occupied(entry), false) => drop(entry.remove()),
        (Entry::Vacant(_), false) => {}
    }
}
