//! Names for the PodGroups that Muster generates. Stored pods depend on them, so they may never change.

use muster_api::keys;
use muster_engine::{Name, Owner};
use ring::digest;

const LONGEST: usize = 63;

/// The kind keeps jobs of one name apart, and off a PodGroup that a user has named after one.
pub fn name_after(job: &Owner) -> String {
    format!("{}-{}", job.kind.to_lowercase(), job.name)
}

/// A name that a PodGroup can have. One that had to be changed ends in a hash, so no two become the same.
pub fn of_stage(name: &str, stage: u32) -> Name {
    let wanted = if stage == 0 { name.into() } else { format!("{name}-stage-{}", stage + 1) };
    if wanted.len() <= LONGEST && is_valid(&wanted) {
        return wanted.into();
    }
    let hash = hex::encode(&digest::digest(&digest::SHA256, wanted.as_bytes()).as_ref()[..5]);
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let stem: String = wanted.chars().map(plain).take(LONGEST - hash.len() - 1).collect();
    format!("{stem}-{hash}").trim_start_matches('-').into()
}

/// A label value may hold capitals and underscores, and the name of the PodGroup to be generated may not.
pub fn check(name: &str) -> Result<(), String> {
    match is_valid(name) {
        true => Ok(()),
        false => {
            Err(format!("label {}: {name:?} cannot name a PodGroup; use a-z, 0-9, - and .", keys::POD_GROUP))
        }
    }
}

fn is_valid(name: &str) -> bool {
    name.split('.').all(|part| {
        part.trim_matches('-') == part
            && !part.is_empty()
            && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_a_valid_name_of_its_own() {
        assert_eq!(
            [&*of_stage("a.b", 0), &of_stage("a", 1), &of_stage("A", 0)],
            ["a.b", "a-stage-2", "a-559aead082"]
        );
        let long = "x".repeat(70);
        let names =
            ["a", "A", "_", "é", "", "a_b", "a-b", &long, &format!("{long}y")].map(|text| of_stage(text, 0));
        assert!(names.iter().all(|name| is_valid(name) && name.len() <= LONGEST), "{names:?}");
        assert_eq!(std::collections::BTreeSet::from(names.clone()).len(), names.len());
    }
}
