//! The annotation `muster.dev/run`, and its defence against tenants, who can edit it.

use muster_api as api;
use muster_engine::{Stamp, Uid};
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{clock, pod, terms};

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
    /// A [`SealedTerms`], which 0.1.0 did not write. It is signed as text, so that it can gain fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    terms: Option<Box<RawValue>>,
    seal: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SealedTerms {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    lone: bool,
    min_member: u32,
    minimums_hash: String,
    #[serde(flatten)]
    others: api::Terms,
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
        let (min_member, minimums_hash) =
            (stamp.terms.size.min_member, format!("{:016x}", stamp.terms.size.minimums));
        let sealed = terms::write(&stamp.terms).map(|others| SealedTerms {
            lone: stamp.is_lone,
            min_member,
            minimums_hash,
            others,
        });
        let mut annotation = Annotation {
            id: stamp.run.to_string(),
            group: stamp.group.to_string(),
            admitted_at: clock::timestamp(stamp.admitted_at),
            size: stamp.size,
            queue: stamp.terms.queue.to_string(),
            next: pod::uid_text(next_member),
            terms: sealed.and_then(|sealed| to_raw_value(&sealed).ok()),
            seal: String::new(),
        };
        annotation.seal = hex::encode(hmac::sign(&self.key, &annotation.signed_bytes(pod)));
        serde_json::to_string(&annotation).unwrap_or_default()
    }

    /// `None` unless Muster wrote exactly this for this pod.
    pub fn read(&self, pod: Uid, annotation: &str) -> Option<(Stamp, Uid)> {
        let annotation: Annotation = serde_json::from_str(annotation).ok()?;
        let signature = hex::decode(&annotation.seal).ok()?;
        if self.is_checked {
            hmac::verify(&self.key, &annotation.signed_bytes(pod), &signature).ok()?;
        }
        let Annotation { id, group, admitted_at, size, queue, next, terms, .. } = annotation;
        let (is_lone, terms) = match terms {
            None => (false, terms::read(None, queue.into(), 0, 0)),
            Some(text) => {
                let SealedTerms { lone, min_member, minimums_hash, others } =
                    serde_json::from_str(text.get()).ok()?;
                (
                    lone,
                    terms::read(
                        Some(&others),
                        queue.into(),
                        min_member,
                        u64::from_str_radix(&minimums_hash, 16).ok()?,
                    ),
                )
            }
        };
        let (admitted_at, terms) = (clock::to_time(admitted_at), terms.into());
        Some((
            Stamp { run: id.into(), group: group.into(), is_lone, admitted_at, size, terms },
            pod::uid(&next),
        ))
    }
}

impl Annotation {
    /// Stored pods depend on this layout. No name that Muster signs holds a line break.
    fn signed_bytes(&self, pod: Uid) -> Vec<u8> {
        let Self { id, group, size, queue, .. } = self;
        let (admitted_at, next) = (clock::to_time(self.admitted_at).0, pod::uid(&self.next).0);
        let terms = self.terms.as_ref().map(|terms| format!("\n{}", terms.get())).unwrap_or_default();
        format!("{:032x}\n{id}\n{group}\n{admitted_at}\n{size}\n{queue}\n{next:032x}{terms}", pod.0)
            .into_bytes()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use muster_engine::{GangSize, Layout, Resource, Terms, Time, Topology};

    use super::*;

    /// As 0.1.0 stores it.
    const WITHOUT_TERMS: &str = r#"{"id":"r","group":"g","admittedAt":"2026-01-01T00:00:00.5Z","size":8,"queue":"small","next":"00000000-0000-0000-0000-000000000002","seal":"59241b6982cf8a88d9ba67c434fea51fa1970e965c1e454b0abe9aabcb404476"}"#;
    const WITH_TERMS: &str = r#"{"id":"r","group":"g","admittedAt":"2026-01-01T00:00:00.5Z","size":8,"queue":"small","next":"00000000-0000-0000-0000-000000000002","terms":{"minMember":6,"minimumsHash":"00000000000000ff","priority":7,"preemptible":true,"maxRuntimeSeconds":600,"requiredTopology":["rack"],"requests":{"cpu":"1500m"}},"seal":"edcee6cbc3928a8abee3b4281212d8c63a2ec67498e0dc9d6e96125bdb6fc869"}"#;

    fn assert_is_stored_as(terms: Terms, stored: &str) {
        let (admitted_at, terms) = (Time(1_767_225_600_500), terms.into());
        let stamp = Stamp { run: "r".into(), group: "g".into(), is_lone: false, admitted_at, size: 8, terms };
        assert_eq!(Seal::new(b"key").write(Uid(1), &stamp, Uid(2)), stored);
        assert_eq!(Seal::new(b"key").read(Uid(1), stored), Some((stamp, Uid(2))));
    }

    #[test]
    fn a_stored_annotation_reads_back_and_is_written_the_same() {
        assert_is_stored_as(Terms::unrecorded("small".into(), GangSize::default()), WITHOUT_TERMS);
        let terms = Terms {
            queue: "small".into(),
            user: Default::default(),
            priority: 7,
            preemptible: true,
            max_runtime: Some(Duration::from_secs(600)),
            booking: None,
            spares: 0,
            layout: Layout {
                topology: Topology { required: vec!["rack".into()], preferred: Vec::new() },
                ..Layout::default()
            },
            size: GangSize {
                roles: Default::default(),
                min_member: 6,
                minimums: 255,
                requests: [(Resource::Cpu, 1500)].into_iter().collect(),
            },
        };
        assert_is_stored_as(terms, WITH_TERMS);
    }

    #[test]
    fn an_edited_or_copied_annotation_is_void() {
        let seal = Seal::new(b"key");
        let edits = [
            ("small", "big"),
            (":8", ":9"),
            ("\"r\"", "\"s\""),
            ("\"g\"", "\"h\""),
            ("2026", "2025"),
            ("0002", "0003"),
        ];
        let edits_of_terms = [(":600", ":900"), ("true", "false"), (":7", ":70"), ("\"terms\"", "\"gone\"")];
        for (stored, more) in [(WITHOUT_TERMS, &[][..]), (WITH_TERMS, &edits_of_terms)] {
            for (from, to) in edits.iter().chain(more) {
                assert_eq!(seal.read(Uid(1), &stored.replace(from, to)), None, "{from}");
            }
            assert_eq!(seal.read(Uid(2), stored), None);
            assert_eq!(Seal::new(b"other").read(Uid(1), stored), None);
        }
    }
}
