//! Who may use a queue, how much, and who goes next.

pub mod access;
pub mod contenders;
pub mod gate;
pub mod guarantee;
pub mod line;
pub mod order;
pub mod quota;
pub mod reservations;
pub mod tree;
