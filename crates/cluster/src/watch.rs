use std::time::Duration;

use kube::client::Body;
use muster_translate::{Object, wire};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::connection::{self, ApiError, Connection};

/// The server ends each watch after this long, so a longer silence means that the connection is dead.
const WATCH_SECONDS: u64 = 60;
const SILENCE_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS + 10);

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
}

impl Watch {
    pub async fn open(connection: &Connection, path: &str, version: &str) -> Result<Self, ApiError> {
        let query = format!(
            "watch=1&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={version}"
        );
        let response = connection.open(connection::get(&format!("{path}?{query}"))?);
        let body = connection::within(Duration::from_secs(10), response).await?.into_body();
        Ok(Self { body, buffer: Vec::new() })
    }

    /// Passes on events until the server ends the watch, and keeps `version` at the point to resume from.
    /// It may be cancelled and called again.
    pub async fn run<K: Object>(
        &mut self,
        version: &mut String,
        mut visit: impl FnMut(Event<K>),
    ) -> Result<(), ApiError> {
        loop {
            let seen = self.buffer.len();
            if !connection::read_more(&mut self.body, &mut self.buffer, SILENCE_LIMIT).await? {
                return Ok(());
            }
            let Some(last_break) = self.buffer[seen..].iter().rposition(|byte| *byte == b'\n') else {
                continue;
            };
            let mut lines =
                serde_json::Deserializer::from_slice(&self.buffer[..seen + last_break]).into_iter();
            for line in &mut lines {
                let line: Line<&RawValue> = line.map_err(ApiError::transport)?;
                let object = line.object.get();
                match line.kind {
                    "ERROR" => return Err(ApiError::from_status(read(object)?, None)),
                    // It has the kind's shape, with nulls where real objects never have them.
                    "BOOKMARK" => *version = read::<wire::Anything>(object)?.metadata.resource_version,
                    kind => match serde_json::from_str::<K>(object) {
                        Ok(object) => {
                            version.clone_from(&object.meta().resource_version);
                            visit(if kind == "DELETED" {
                                Event::Deleted(object)
                            } else {
                                Event::Changed(object)
                            });
                        }
                        Err(error) => visit(Event::Unreadable(error)),
                    },
                }
            }
            self.buffer.drain(..=seen + last_break);
        }
    }
}

fn read<T: DeserializeOwned>(json: &str) -> Result<T, ApiError> {
    serde_json::from_str(json).map_err(ApiError::transport)
}
