//! Muster as users meet it: installed with Helm on a real API server, with only its own account's token.

mod availability;
mod chart;
mod commands;
mod gangs;
mod grouping;
mod harness;
mod operating;
mod queues;
mod rules;
mod schemas;
