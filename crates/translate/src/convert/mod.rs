//! Converts the fields of one API object to the engine's values, and back where Muster stores them.
//!
//! Invariant: a result depends only on the object that is given. No other object is looked up here.

pub mod amounts;
pub mod autoscalers;
pub mod booking;
pub mod bounds;
pub mod clock;
pub mod constraints;
pub mod devices;
pub mod features;
pub mod field;
pub mod group_names;
pub mod job_mark;
pub mod late;
pub mod layout;
pub mod node;
pub mod node_health;
pub mod pod;
pub mod pod_group;
pub mod queue;
pub mod rank;
pub mod record;
pub mod relations;
pub mod requests;
pub mod seal;
pub mod selector;
pub mod sharing;
pub mod storage;
pub mod terms;
pub mod text;
pub mod unsupported;
pub mod usage;
