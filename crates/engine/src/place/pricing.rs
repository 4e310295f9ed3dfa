//! What a caller that makes room says of the charges in the way.

use std::ops::Add;

use fixedbitset::FixedBitSet;

use crate::ledger::{ChargeId, Ledger, NodeId};
use crate::model::{Amount, Resource};

/// Which nodes are worth pricing.
pub enum ToPrice<P> {
    /// The emptiest so many, and more only while there is too little to choose from.
    Emptiest(FixedBitSet, usize),
    /// Each node, with a price that none of its openings is below. The cheapest openings of all are found.
    Bounded(Vec<(P, NodeId)>),
}

/// A clone is the state to go back to when a domain fails.
pub trait Clearing: Clone {
    type Price: Copy + Ord + Default + Add<Output = Self::Price>;
    /// Whether exactly the charges that are chosen will go, so that it pays to look for a cheaper set. A caller that only
    /// waits gets the room of whichever pods end first.
    const IS_CHOICE_BINDING: bool;

    /// Which of the nodes to price, for pods with so much of this resource.
    fn to_price(
        &self,
        ledger: &Ledger,
        nodes: FixedBitSet,
        main: (&Resource, Amount),
    ) -> ToPrice<Self::Price>;

    /// `None` if the charge must stay.
    fn price(&self, ledger: &Ledger, id: ChargeId) -> Option<Self::Price>;

    /// Is told what room for the main pod set costs on each node that was priced, the cheapest first.
    fn note_prices(&mut self, _prices: impl Iterator<Item = (Self::Price, NodeId)>) {}

    /// Whether the charges may all go, one after another.
    fn may_clear_all(&self, _ledger: &mut Ledger, _ids: &[ChargeId]) -> bool {
        true
    }

    /// Releases the charge, if it may, and whatever must go with it. Returns the nodes that those were on.
    fn clear(&mut self, ledger: &mut Ledger, id: ChargeId) -> Vec<NodeId>;
}
