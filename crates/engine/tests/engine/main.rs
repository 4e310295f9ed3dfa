//! The engine's decisions, on a virtual clock.

mod properties;
mod scenarios;
mod sim;
