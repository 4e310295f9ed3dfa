//! Lengths of time in flags, and the flag that several commands share.

use std::time::Duration;

use muster_api::limits::MAX_SECONDS;

/// Fair share takes some 2,000 samples in each half-life.
const SHORTEST_HALF_LIFE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct FairShare {
    /// How long past use takes to count half in fair share. With 0, only present use counts.
    #[arg(long = "fair-share-half-life", value_name = "DURATION", default_value = "168h", value_parser = half_life)]
    pub half_life: Duration,
}

pub fn parse(text: &str) -> Result<Duration, String> {
    let span: Option<jiff::Span> = if text == "0" { Some(jiff::Span::new()) } else { text.parse().ok() };
    let signed = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let duration = signed.filter(|it| it.as_secs() <= MAX_SECONDS).and_then(|it| Duration::try_from(it).ok());
    duration.ok_or_else(|| "write a length of time up to 3650d, such as 90m, 36h or 7d".into())
}

fn half_life(text: &str) -> Result<Duration, String> {
    Some(parse(text)?)
        .filter(|it| it.is_zero() || *it >= SHORTEST_HALF_LIFE)
        .ok_or_else(|| "must be 0, or at least 1m".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_of_time_needs_a_unit_unless_it_is_zero() {
        for (text, hours) in [("0", 0), ("0s", 0), ("7d", 168), ("1w", 168), ("168h0m0s", 168), ("120m", 2)] {
            assert_eq!(half_life(text), Ok(Duration::from_secs(hours * 3600)), "{text}");
        }
        for text in ["", "7", "-1h", "1mo", "9999d", "week", "59s"] {
            assert!(half_life(text).is_err(), "{text}");
        }
        assert_eq!(half_life("168h"), Ok(muster_engine::DEFAULT_HALF_LIFE));
        assert_eq!(parse("14d"), Ok(muster_engine::DEFAULT_PROBATION));
    }
}
