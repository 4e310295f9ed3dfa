//! Reads a list as it arrives, one item at a time.
//!
//! kube's own list holds a whole page, however large its pods are, and fails whole on one bad item.

use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::connection::{self, ApiError, Connection};

pub const PAGE_SIZE: usize = 1000;
/// The server gives up on a list after 60 s.
const SILENCE_LIMIT: Duration = Duration::from_secs(65);

/// Calls `visit` for each object of one consistent snapshot, and returns that snapshot's version.
pub async fn list<T: DeserializeOwned>(
    connection: &Connection,
    path: &str,
    mut visit: impl FnMut(serde_json::Result<T>),
) -> Result<String, ApiError> {
    let (mut next_page, mark) = (String::new(), if path.contains('?') { '&' } else { '?' });
    loop {
        let request = connection::get(&format!("{path}{mark}limit={PAGE_SIZE}&continue={next_page}"))?;
        let mut body = connection::within(SILENCE_LIMIT, connection.open(request)).await?.into_body();
        let mut page = Page::default();
        while page.place != Place::End {
            if !connection::read_more(&mut body, &mut page.buffer, SILENCE_LIMIT).await? {
                return Err(ApiError::Transport("the list was cut short".into()));
            }
            page.advance(&mut visit).map_err(ApiError::transport)?;
        }
        if page.meta.next_page.is_empty() {
            return Ok(page.meta.version);
        }
        next_page = page.meta.next_page;
    }
}

/// The version that the kind has at this moment. Asking also has the server bring its watch cache up to that.
pub async fn present_version(connection: &Connection, path: &str) -> Result<String, ApiError> {
    #[derive(Deserialize)]
    struct List {
        metadata: ListMeta,
    }
    let body = connection.send(connection::get(&format!("{path}?limit=1"))?).await?;
    Ok(serde_json::from_slice::<List>(&body).map_err(ApiError::transport)?.metadata.version)
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct ListMeta {
    #[serde(rename = "resourceVersion")]
    version: String,
    #[serde(rename = "continue")]
    next_page: String,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Key,
    ValueOf(String),
    Items,
    End,
}

#[derive(Default)]
struct Page {
    buffer: Vec<u8>,
    place: Place,
    meta: ListMeta,
}

impl Page {
    /// Consumes all the complete values in the buffer.
    fn advance<T: DeserializeOwned>(
        &mut self,
        visit: &mut impl FnMut(serde_json::Result<T>),
    ) -> serde_json::Result<()> {
        let buffer = std::mem::take(&mut self.buffer);
        let mut rest = buffer.as_slice();
        while !rest.is_empty() && self.place != Place::End {
            match self.step(rest, visit) {
                Ok(length) => rest = &rest[length..],
                Err(error) if error.is_eof() => break,
                Err(error) => return Err(error),
            }
        }
        self.buffer = rest.to_vec();
        Ok(())
    }

    /// Reads one mark or value, and returns its length.
    fn step<T: DeserializeOwned>(
        &mut self,
        bytes: &[u8],
        visit: &mut impl FnMut(serde_json::Result<T>),
    ) -> serde_json::Result<usize> {
        let (place, length) = match (&self.place, bytes[0]) {
            (Place::Key, b'{') | (_, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n') => return Ok(1),
            (Place::Key | Place::End, b'}') | (Place::End, _) => (Place::End, 1),
            (Place::Key, _) => value(bytes).map(|(key, length)| (Place::ValueOf(key), length))?,
            (Place::ValueOf(key), b'[') if key == "items" => (Place::Items, 1),
            (Place::ValueOf(key), _) if key == "metadata" => {
                let length;
                (self.meta, length) = value(bytes)?;
                (Place::Key, length)
            }
            (Place::ValueOf(_), _) => (Place::Key, value::<IgnoredAny>(bytes)?.1),
            (Place::Items, b']') => (Place::Key, 1),
            (Place::Items, _) => {
                let (item, length) = match value(bytes) {
                    Ok((item, length)) => (Ok(item), length),
                    Err(error) if error.is_eof() => return Err(error),
                    Err(error) => (Err(error), value::<IgnoredAny>(bytes)?.1),
                };
                visit(item);
                (Place::Items, length)
            }
        };
        self.place = place;
        Ok(length)
    }
}

/// The first JSON value of `bytes`, and its length.
fn value<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let result = values.next().unwrap_or_else(|| serde_json::from_slice(b""));
    match result {
        Ok(value) => Ok((value, values.byte_offset())),
        // A number that is cut off after its sign or its point reads as a syntax error.
        Err(error) if error.is_syntax() && bytes.last().is_some_and(|last| b"-+.eE".contains(last)) => {
            serde_json::from_slice(b"")
        }
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize, Debug, PartialEq)]
    struct Item {
        size: i32,
    }

    #[test]
    fn a_page_reads_the_same_wherever_it_is_split_and_one_bad_item_stops_no_other() {
        let text = r#"{"apiVersion":"v1","items":[{"size":-12,"x":["é]}\"",-1.5e+3,true]}, {"size":"bad"},
            {"size":345}],"metadata":{"continue":"more","resourceVersion":"7"}}"#;
        for piece_size in 1..=text.len() {
            let (mut page, mut items) = (Page::default(), Vec::new());
            for piece in text.as_bytes().chunks(piece_size) {
                page.buffer.extend(piece);
                page.advance(&mut |item: serde_json::Result<Item>| items.push(item.ok())).unwrap();
            }
            assert_eq!(items, [Some(Item { size: -12 }), None, Some(Item { size: 345 })], "{piece_size}");
            assert!(page.place == Place::End);
            assert_eq!((page.meta.version.as_str(), page.meta.next_page.as_str()), ("7", "more"));
        }
    }
}
