//! What a caller that makes room says of the charges in the way.

use std::ops::Add;

use crate::ledger::{ChargeId, Ledger, NodeId};

/// A clone is the state to go back to when a domain fails.
pub trait Clearing: Clone {
    type Price: Copy + Ord + Default + Add<Output = Self::Price>;
    /// With enough to choose from, only so many nodes are priced, the emptiest.
    const NODES_PRICED: usize;
    /// Whether exactly the charges that are chosen will go, so that it pays to look for a cheaper set. A caller that only
    /// waits gets the room of whichever pods end first.
    const IS_CHOICE_BINDING: bool;

    /// `None` if the charge must stay.
    fn price(&self, ledger: &Ledger, id: ChargeId) -> Option<Self::Price>;

    /// Whether the charges may all go, one after another.
    fn may_clear_all(&self, _ledger: &mut Ledger, _ids: &[ChargeId]) -> bool {
        true
    }

    /// Releases the charge, if it may, and whatever must go with it. Returns the nodes that those were on.
    fn clear(&mut self, ledger: &mut Ledger, id: ChargeId) -> Vec<NodeId>;
}
