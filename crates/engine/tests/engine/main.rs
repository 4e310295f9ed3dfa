//! The engine's decisions, on the testbed's virtual clock.

mod brute_force;
mod gpus;
mod properties;
mod scenarios;
