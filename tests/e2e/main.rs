//! Muster as users meet it: installed with Helm on a real API server, with only its own account's token.

mod autoscalers;
mod availability;
mod chaos;
mod chart;
mod commands;
mod dialects;
mod differential;
mod faults;
mod gangs;
mod gpus;
mod grouping;
mod harness;
mod inspect;
mod kinds;
mod layout;
mod limits;
mod manual;
mod operating;
mod queues;
mod recovery;
mod released;
mod rules;
mod schemas;
mod sharing;
mod simulate;
mod volumes;
