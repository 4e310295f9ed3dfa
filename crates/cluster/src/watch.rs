//! Reads one watch request as a stream of events.

use std::time::Duration;

use kube::client::Body;
use muster_translate::{Object, wire};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::Instant;

use crate::connection::{self, ApiError, Connection};

/// The server ends each watch on time, so a silence of this much longer means that the connection is dead.
const OVERDUE_AFTER: Duration = Duration::from_secs(5);

pub enum Event<K> {
    Changed(K),
    Deleted(K),
    Unreadable(serde_json::Error),
}

#[derive(Deserialize)]
struct Line<'a, T> {
    #[serde(rename = "type")]
    kind: &'a str,
    object: T,
}

/// One watch request.
pub struct Watch {
    body: Body,
    buffer: Vec<u8>,
    /// When the server is to end it.
    ends: Instant,
}

impl Watch {
    pub async fn open(
        connection: &Connection,
        path: &str,
        version: &str,
        seconds: u64,
    ) -> Result<Self, ApiError> {
        let query =
            format!("watch=1&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={version}");
        let response = connection.open(connection::get(&format!("{path}?{query}"))?);
        let body = connection::within(Duration::from_secs(10), response).await?.into_body();
        Ok(Self { body, buffer: Vec::new(), ends: Instant::now() + Duration::from_secs(seconds) })
    }

    /// Passes on the events that come next, and keeps `version` at the point to resume from. Returns false once the
    /// server has ended the watch. It may be cancelled and called again.
    pub async fn read<K: Object>(
        &mut self,
        version: &mut String,
        mut visit: impl FnMut(Event<K>),
    ) -> Result<bool, ApiError> {
        let (seen, silence) = (self.buffer.len(), self.ends - Instant::now() + OVERDUE_AFTER);
        if !connection::read_more(&mut self.body, &mut self.buffer, silence).await? {
            return Ok(false);
        }
        if let Some(last_break) = self.buffer[seen..].iter().rposition(|byte| *byte == b'\n') {
            let lines = str::from_utf8(&self.buffer[..seen + last_break]).map_err(ApiError::transport)?;
            for line in lines.lines().filter(|line| !line.trim().is_empty()) {
                event(line, version)?.into_iter().for_each(&mut visit);
            }
            self.buffer.drain(..=seen + last_break);
        }
        Ok(true)
    }
}

/// `None` for a line that only moves the version on.
fn event<K: Object>(line: &str, version: &mut String) -> Result<Option<Event<K>>, ApiError> {
    let error = match serde_json::from_str::<Line<K>>(line) {
        Ok(Line { kind: kind @ ("ADDED" | "MODIFIED" | "DELETED"), object }) => {
            version.clone_from(&object.meta().resource_version);
            return Ok(Some(if kind == "DELETED" { Event::Deleted(object) } else { Event::Changed(object) }));
        }
        other => other.err(),
    };
    // Only the rare lines are parsed twice.
    let Line::<&RawValue> { kind, object } = read(line)?;
    match kind {
        "ERROR" => Err(ApiError::from_status(read(object.get())?, None)),
        // It has the kind's shape, with nulls where real objects never have them.
        "BOOKMARK" => {
            *version = read::<wire::Anything>(object.get())?.metadata.resource_version;
            Ok(None)
        }
        _ => Ok(error.map(Event::Unreadable)),
    }
}

fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ApiError> {
    serde_json::from_str(json).map_err(ApiError::transport)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_line_is_told_apart_and_only_a_sound_one_moves_the_version() {
        let outcome = |kind: &str, object: &str| {
            let mut version = "1".to_owned();
            let event = match event::<wire::Pod>(
                &format!(r#"{{"object":{object},"type":"{kind}"}}"#),
                &mut version,
            ) {
                Ok(Some(Event::Changed(_))) => "changed".into(),
                Ok(Some(Event::Deleted(_))) => "deleted".into(),
                Ok(Some(Event::Unreadable(_))) => "unreadable".into(),
                Ok(None) => "nothing".into(),
                Err(error) => format!("error {:?}", error.code()),
            };
            format!("{event} at {version}")
        };
        let (sound, odd) =
            (r#"{"metadata":{"resourceVersion":"2"}}"#, r#"{"metadata":{"resourceVersion":"2"},"spec":7}"#);
        assert_eq!(outcome("ADDED", sound), "changed at 2");
        assert_eq!(outcome("MODIFIED", sound), "changed at 2");
        assert_eq!(outcome("DELETED", sound), "deleted at 2");
        assert_eq!(outcome("MODIFIED", odd), "unreadable at 1");
        assert_eq!(outcome("BOOKMARK", sound), "nothing at 2");
        assert_eq!(outcome("BOOKMARK", odd), "nothing at 2");
        assert_eq!(outcome("ERROR", r#"{"status":"Failure","code":410}"#), "error Some(410) at 1");
        assert_eq!(outcome("ERROR", r#"{"code":410}"#), "error Some(410) at 1");
        assert_eq!(outcome("ADDED", "{"), "error None at 1");
    }
}
