//! Reads an input file as text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

const MAX_MIB: u64 = 256;

/// An input file as text, with the name by which errors call it.
pub struct TextFile {
    pub(crate) name: String,
    /// Every line ends in `\n`.
    pub(crate) text: String,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        let (name, limit, mut bytes) = (path.display().to_string(), MAX_MIB << 20, Vec::new());
        let size = File::open(path)
            .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(size as u64 <= limit, "{name} is larger than {MAX_MIB} MiB, which is the limit");
        Ok(Self::decode(name, &bytes))
    }

    /// UTF-8, unless a byte-order mark says otherwise. Bad bytes become U+FFFD.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Self {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        Self { name: name.into(), text: text.replace("\r\n", "\n").replace('\r', "\n") }
    }
}
