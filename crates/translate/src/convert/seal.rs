//! The annotation `muster.dev/run`, and its defence against tenants, who can edit it.

use muster_engine::{Stamp, Uid};
use ring::hmac;
use serde::{Deserialize, Serialize};

use super::{clock, pod};

/// Signs stamps. A signature covers the pod's UID, so it cannot be copied to another pod.
#[derive(Clone)]
pub struct Seal {
    key: hmac::Key,
    is_checked: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Annotation {
    id: String,
    group: String,
    admitted_at: jiff::Timestamp,
    size: u32,
    queue: String,
    next: String,
    seal: String,
}

impl Seal {
    pub fn new(key: &[u8]) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, key), is_checked: true }
    }

    /// Takes every stamp at its word. It is for commands that only show, and may not read the key.
    pub fn unchecked() -> Self {
        Self { is_checked: false, ..Self::new(&[]) }
    }

    pub fn write(&self, pod: Uid, stamp: &Stamp, next_member: Uid) -> String {
        let annotation = Annotation {
            id: stamp.run.to_string(),
            group: stamp.group.to_string(),
            admitted_at: clock::timestamp(stamp.admitted_at),
            size: stamp.size,
            queue: stamp.queue.to_string(),
            next: pod::uid_text(next_member),
            seal: hex::encode(hmac::sign(&self.key, &signed_bytes(pod, stamp, next_member))),
        };
        serde_json::to_string(&annotation).unwrap_or_default()
    }

    /// `None` unless Muster wrote exactly this for this pod.
    pub fn read(&self, pod: Uid, annotation: &str) -> Option<(Stamp, Uid)> {
        let Annotation { id, group, admitted_at, size, queue, next, seal } =
            serde_json::from_str(annotation).ok()?;
        let admitted_at = clock::to_time(admitted_at);
        let stamp = Stamp { run: id.into(), group: group.into(), admitted_at, size, queue: queue.into() };
        let is_sound =
            hmac::verify(&self.key, &signed_bytes(pod, &stamp, pod::uid(&next)), &hex::decode(seal).ok()?)
                .is_ok();
        (is_sound || !self.is_checked).then(|| (stamp, pod::uid(&next)))
    }
}

/// Stored pods depend on this layout. No name that Muster signs holds a line break.
fn signed_bytes(pod: Uid, Stamp { run, group, admitted_at, size, queue }: &Stamp, next: Uid) -> Vec<u8> {
    format!("{:032x}\n{run}\n{group}\n{}\n{size}\n{queue}\n{:032x}", pod.0, admitted_at.0, next.0)
        .into_bytes()
}

#[cfg(test)]
mod tests {
    use muster_engine::Time;

    use super::*;

    const STORED: &str = r#"{"id":"r","group":"g","admittedAt":"2026-01-01T00:00:00.5Z","size":8,"queue":"small","next":"00000000-0000-0000-0000-000000000002","seal":"59241b6982cf8a88d9ba67c434fea51fa1970e965c1e454b0abe9aabcb404476"}"#;

    #[test]
    fn a_stored_annotation_reads_back_and_is_written_the_same() {
        let admitted_at = Time(1_767_225_600_500);
        let stamp = Stamp { run: "r".into(), group: "g".into(), admitted_at, size: 8, queue: "small".into() };
        assert_eq!(Seal::new(b"key").write(Uid(1), &stamp, Uid(2)), STORED);
        assert_eq!(Seal::new(b"key").read(Uid(1), STORED), Some((stamp, Uid(2))));
    }

    #[test]
    fn an_edited_or_copied_annotation_is_void() {
        let seal = Seal::new(b"key");
        for (from, to) in [
            ("small", "big"),
            (":8", ":9"),
            ("\"r\"", "\"s\""),
            ("\"g\"", "\"h\""),
            ("2026", "2025"),
            ("0002", "0003"),
        ] {
            assert_eq!(seal.read(Uid(1), &STORED.replace(from, to)), None, "{from}");
        }
        assert_eq!(seal.read(Uid(2), STORED), None);
        assert_eq!(Seal::new(b"other").read(Uid(1), STORED), None);
    }
}
