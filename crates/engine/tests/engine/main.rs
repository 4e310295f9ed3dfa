//! The engine's decisions, on a virtual clock.

mod brute_force;
mod gpus;
mod properties;
mod scenarios;
mod sharing;
mod sim;
