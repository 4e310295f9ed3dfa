//! A replay's results for people, spreadsheets and browsers.

mod chart;
mod jobs_csv;
mod text;

pub use chart::chart;
pub use jobs_csv::jobs_csv;
pub use text::text;
