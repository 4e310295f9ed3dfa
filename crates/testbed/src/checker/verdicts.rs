//! How a check is counted, and how it fails.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    WholeOrNothing,
    LegalPlacement,
    QuotaHolds,
    NobodyStarves,
    RunningWorkIsSafe,
    GuaranteeIsKept,
    TrueReasons,
    SafeToKill,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub promise: Promise,
    pub check: &'static str,
    pub words: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?} is broken ({}): {}", self.promise, self.check, self.words)
    }
}

#[derive(Clone, Default)]
pub struct Verdicts {
    /// A violation unwinds as a [`Violation`] and prints nothing, for a caller that catches it.
    pub is_silent: bool,
    coverage: RefCell<BTreeMap<&'static str, u64>>,
}

impl Verdicts {
    /// Counts one judgement under `check`, and unwinds unless the promise `is_kept`.
    pub fn require(
        &self,
        promise: Promise,
        check: &'static str,
        is_kept: bool,
        words: impl FnOnce() -> String,
    ) {
        *self.coverage.borrow_mut().entry(check).or_default() += 1;
        if is_kept {
            return;
        }
        let violation = Violation { promise, check, words: words() };
        assert!(self.is_silent, "{violation}");
        std::panic::resume_unwind(Box::new(violation));
    }

    /// How often each check had something to judge.
    pub fn coverage(&self) -> BTreeMap<&'static str, u64> {
        self.coverage.borrow().clone()
    }
}
