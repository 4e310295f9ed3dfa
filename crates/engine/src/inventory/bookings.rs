//! The Bookings that are in force, and what they leave open to one group.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use crate::model::{BookingSpec, Name};

/// Those that are accepted and have not ended. Two that share a node do not overlap in time.
pub type Bookings = BTreeMap<Name, Booked>;

#[derive(Clone, Debug)]
pub struct Booked {
    pub spec: BookingSpec,
    pub nodes: FixedBitSet,
}

/// What one group may do with room that is set aside for others.
#[derive(Clone, Default)]
pub struct Access {
    pub closed: FixedBitSet,
    /// The Bookings that have those nodes.
    pub closed_by: Vec<Name>,
    /// It may use these if it fits nowhere else, and will be evicted from them.
    pub lent: FixedBitSet,
    /// Booked nodes that it may use at no risk, and that would otherwise be idle.
    pub favoured: FixedBitSet,
    /// It does not borrow other gangs' spares.
    pub keeps_off_spares: bool,
}

impl Access {
    pub fn without_lent_nodes(&self) -> Self {
        Self { closed: &self.closed | &self.lent, lent: FixedBitSet::new(), ..self.clone() }
    }

    /// As if there were no Bookings.
    pub fn unbooked(&self) -> Self {
        Self { keeps_off_spares: self.keeps_off_spares, ..Self::default() }
    }
}
