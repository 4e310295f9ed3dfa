//! Seeded choices.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use fastrand::Rng;

/// Rolls through a shared reference, so that choices can nest.
pub struct Dice(RefCell<Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(RefCell::new(Rng::with_seed(seed)))
    }

    pub fn roll(&self, range: RangeInclusive<u32>) -> u32 {
        self.0.borrow_mut().u32(range)
    }

    pub fn one_in(&self, times: u32) -> bool {
        self.roll(1..=times) == 1
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.roll(1..=choices.len() as u32) as usize - 1].clone()
    }

    /// Different choices, in any order.
    pub fn some_of<T: Clone>(&self, count: RangeInclusive<u32>, choices: &[T]) -> Vec<T> {
        let mut chosen = choices.to_vec();
        self.0.borrow_mut().shuffle(&mut chosen);
        chosen.truncate(self.roll(count) as usize);
        chosen
    }

    pub fn several<T>(&self, count: RangeInclusive<u32>, make: impl FnMut() -> T) -> Vec<T> {
        std::iter::repeat_with(make).take(self.roll(count) as usize).collect()
    }
}
