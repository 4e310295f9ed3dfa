//! The values of the column `queue`.

use anyhow::{Result, ensure};
use muster_api::keys::DEFAULT_QUEUE;
use muster_engine::Name;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use crate::Queues;

const MAX_BYTES: usize = 253;

/// What to make of the column `queue`.
#[derive(Clone, Copy)]
pub enum QueueColumn<'a> {
    /// Every job goes to the default queue.
    Ignored,
    AnyName,
    OneOf(&'a Queues),
}

pub struct QueueNames<'a> {
    pub column: QueueColumn<'a>,
    /// Each name and the line that first has it, by its plainest spelling.
    seen: FxHashMap<String, (Name, usize)>,
}

impl<'a> QueueNames<'a> {
    pub fn new(column: QueueColumn<'a>) -> Self {
        Self { column, seen: FxHashMap::default() }
    }

    /// A job that names no queue goes to the default one, as in a cluster.
    pub fn read(&mut self, cell: &str, line: usize) -> Result<Name> {
        let composed: String = cell.nfc().collect();
        let name = if cell.is_empty() { DEFAULT_QUEUE } else { &composed };
        ensure!(name.len() <= MAX_BYTES, "is longer than {MAX_BYTES} bytes");
        ensure!(!name.contains(char::is_control), "{name:?} holds a control character");
        if let QueueColumn::OneOf(queues) = self.column {
            queues.check_has(name)?;
        }
        // A slip of the hand would otherwise make a second queue, with a share of its own.
        let plain = name.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect();
        let (known, first_line) = self.seen.entry(plain).or_insert_with(|| (name.into(), line));
        ensure!(**known == *name, "{name:?} is spelt {known:?} on line {first_line}; write both alike");
        Ok(known.clone())
    }
}
