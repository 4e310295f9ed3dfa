//! Reads manifests as people save them.

use std::io::Read;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use serde_saphyr::Spanned;

const MAX_MIB: u64 = 4;
const MAX_DEPTH: usize = 48;

pub struct Manifest {
    /// The file and line, for errors.
    pub place: String,
    pub object: Value,
}

impl Manifest {
    pub fn text(&self, pointer: &str) -> &str {
        self.object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        (self.text("/apiVersion"), self.text("/kind")) == (api_version, kind)
    }

    pub fn title(&self) -> String {
        format!("{}: {} {}", self.place, self.text("/kind"), self.text("/metadata/name"))
    }
}

pub fn read(name: &str, source: impl Read) -> Result<Vec<Manifest>> {
    let mut bytes = Vec::new();
    source
        .take((MAX_MIB << 20) + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= MAX_MIB << 20, "{name} is larger than {MAX_MIB} MiB, which is the limit");
    // UTF-8, unless a byte-order mark says otherwise.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);

    let budget = serde_saphyr::budget! { max_depth: MAX_DEPTH, enforce_alias_anchor_ratio: false };
    // kubectl reads a file mode such as 0755 as octal.
    let options = serde_saphyr::options! { budget: budget, legacy_octal_numbers: true };
    let documents: Vec<Spanned<Value>> =
        serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| {
            anyhow!("{name}:{}: {}", error.location().map_or(1, |it| it.line()), error.without_snippet())
        })?;
    let mut manifests = Vec::new();
    for document in documents {
        add(&mut manifests, &format!("{name}:{}", document.referenced.line()), document.value)?;
    }
    Ok(manifests)
}

fn add(manifests: &mut Vec<Manifest>, place: &str, mut object: Value) -> Result<()> {
    if object.is_null() {
        return Ok(());
    }
    ensure!(object.is_object(), "{place}: this is not a Kubernetes object");
    if object["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) && object.get("items").is_some() {
        let items = object["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
        return items
            .into_iter()
            .zip(1..)
            .try_for_each(|(item, number)| add(manifests, &format!("{place}, item {number}"), item));
    }
    ensure!(object["metadata"].is_object(), "{place}: the object has no metadata");
    // An object that was saved from a cluster is planned as a new one.
    object.as_object_mut().map(|it| it.remove("status"));
    for field in ["resourceVersion", "uid", "managedFields"] {
        object["metadata"].as_object_mut().map(|it| it.remove(field));
    }
    if let Some(prefix) =
        object["metadata"]["generateName"].as_str().filter(|_| object["metadata"]["name"].is_null())
    {
        object["metadata"]["name"] = format!("{prefix}plan{}", manifests.len()).into();
    }
    let manifest = Manifest { place: place.into(), object };
    for field in ["apiVersion", "kind", "metadata.name"] {
        ensure!(
            !manifest.text(&format!("/{}", field.replace('.', "/"))).is_empty(),
            "{place}: the object has no {field}"
        );
    }
    manifests.push(manifest);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str =
        "apiVersion: v1\nkind: Pod\nmetadata: {name: a, labels: {x: y1}}\nspec: {nodeSelector: {x: y1}}\n";

    fn objects(bytes: impl AsRef<[u8]>) -> Result<Vec<Value>> {
        Ok(read("f.yaml", bytes.as_ref())?.into_iter().map(|it| it.object).collect())
    }

    #[test]
    fn a_manifest_reads_the_same_however_it_was_saved() {
        let clean = objects(CLEAN).unwrap();
        let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [
            CLEAN.replace('\n', "\r\n"),
            format!("\u{feff}{CLEAN}"),
            CLEAN.replace("name: a,", "name: a, uid: u, resourceVersion: '7',") + "status: {phase: Running}",
            format!("---\n# nothing\n---\n{CLEAN}---\n"),
            format!("{:#}", clean[0]).replace("  ", "\t"),
            serde_json::json!({"apiVersion": "v1", "kind": "List", "items": clean}).to_string(),
            CLEAN
                .replacen("{x: y1}", "&same {x: y1}", 1)
                .replace("nodeSelector: {x: y1}", "nodeSelector: *same"),
        ];
        for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(objects(&bytes).unwrap(), clean, "{}", String::from_utf8_lossy(&bytes));
        }
    }

    #[test]
    fn a_file_mode_is_octal() {
        assert_eq!(objects(format!("{CLEAN}mode: 0755")).unwrap()[0]["mode"], 0o755);
    }

    #[test]
    fn a_bad_one_is_named_by_file_and_line() {
        let laughs =
            (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect::<String>();
        for (text, words) in [
            (
                format!("{CLEAN}---\nkind: Pod\nmetadata: {{name: b}}"),
                "f.yaml:6: the object has no apiVersion",
            ),
            (format!("{CLEAN}status: [\n"), "f.yaml:5: "),
            ("just words".into(), "f.yaml:1: this is not"),
            ("[".repeat(100) + &"]".repeat(100), "f.yaml:1: "),
            (format!("a0: &a0 x\n{laughs}"), "f.yaml:"),
            ("#".repeat(5 << 20), "larger than 4 MiB"),
        ] {
            let error = objects(text).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
