//! Decisions between groups, for when there is too little for all: who reserves, and who is evicted.

mod idle_room;
mod leaving;
pub mod preemption;
pub mod reserving;
mod victims;
mod waiting;

pub use leaving::{next_stuck_at, stuck_pod};
use rustc_hash::FxHashMap;

use crate::lifecycle::Group;
use crate::model::GroupId;

pub type Groups = FxHashMap<GroupId, Box<Group>>;
