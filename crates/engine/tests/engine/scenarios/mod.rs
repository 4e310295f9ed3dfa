//! Stories with one right ending. The checker judges each of them too.

mod accounting;
mod autoscalers;
mod binding;
mod guarantees;
mod hardware;
mod jobs;
mod late;
mod limits;
mod neighbours;
mod order;
mod packing;
mod people;
mod placement;
mod preemption;
mod recovery;
mod reservations;
mod segments;
mod terms;
mod topology;
mod tree;
mod upkeep;
mod victim_index;
mod volumes;
mod work;

use muster_engine::*;

use muster_testbed::scenario::*;
