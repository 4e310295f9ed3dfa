//! Interning, so that 20,000 sibling pods cost one copy of what they have in common.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

/// An immutable value that many pods have in common.
///
/// It compares by value, so interning saves memory and time but never changes a decision.
/// The order is arbitrary, and the same in every process.
pub struct Shared<T> {
    inner: Arc<Hashed<T>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hashed<T> {
    hash: u64,
    value: T,
}

impl<T: Hash> Shared<T> {
    pub fn new(value: T) -> Self {
        Self { inner: Arc::new(Hashed { hash: FxBuildHasher.hash_one(&value), value }) }
    }
}

impl<T> Shared<T> {
    /// Whether this is the last clone of its allocation.
    pub fn is_last(&self) -> bool {
        Arc::strong_count(&self.inner) == 1
    }
}

impl<T: Hash + Default> Default for Shared<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self { inner: Arc::clone(&self.inner) }
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner.value
    }
}

impl<T: Eq> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.inner, &other.inner) || self.inner == other.inner
    }
}

impl<T: Eq> Eq for Shared<T> {}

impl<T: Ord> Ord for Shared<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.inner, &other.inner) { Ordering::Equal } else { self.inner.cmp(&other.inner) }
    }
}

impl<T: Ord> PartialOrd for Shared<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.inner.hash);
    }
}

impl<T: fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.value.fmt(f)
    }
}

/// Gives equal values one allocation, and frees those that nobody else holds.
pub struct Interner<T> {
    values: FxHashSet<Shared<T>>,
    sweep_at: usize,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: FxHashSet::default(), sweep_at: 0 }
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub fn intern(&mut self, value: T) -> Shared<T> {
        let value = Shared::new(value);
        if let Some(known) = self.values.get(&value) {
            return known.clone();
        }
        // Sweeping at each doubling costs constant time per value.
        if self.values.len() >= self.sweep_at {
            self.values.retain(|known| !known.is_last());
            self.sweep_at = (self.values.len() * 2).max(64);
        }
        self.values.insert(value.clone());
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_nobody_holds_are_freed() {
        let mut interner = Interner::default();
        let kept = interner.intern(0);
        for value in 1..10_000 {
            interner.intern(value);
        }
        assert!(interner.values.len() <= 64);
        assert!(Arc::ptr_eq(&kept.inner, &interner.intern(0).inner));
    }
}
