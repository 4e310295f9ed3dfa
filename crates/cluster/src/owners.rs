//! Asks after owners that pods name and no watch has shown, as a watch cannot prove that one does not exist.

use std::convert::Infallible;
use std::time::Duration;

use futures::StreamExt;
use muster_translate::{Catalog, Sought, wire};

use crate::list::list;
use crate::shared::Shared;

/// Time enough for most to come by their watch.
const PAUSE: Duration = Duration::from_millis(250);
const IN_FLIGHT: usize = 8;

pub async fn seek(shared: &Shared<'_>, catalog: &Catalog) -> Infallible {
    let mut unanswered = Vec::new();
    loop {
        let mut owners = shared.translate(|translator| translator.take_sought());
        tokio::time::sleep(if unanswered.is_empty() { PAUSE } else { PAUSE * 8 }).await;
        owners.append(&mut unanswered);
        owners.retain(|owner| shared.translate(|translator| translator.still_seeks(owner)));
        let ask = |owner| async move { (exists(shared, catalog, &owner).await, owner) };
        let mut answers = futures::stream::iter(owners).map(ask).buffer_unordered(IN_FLIGHT);
        while let Some((answer, owner)) = answers.next().await {
            match answer {
                Some(true) => {}
                Some(false) => shared.translate(|translator| translator.note_missing(owner)),
                None => unanswered.push(owner),
            }
        }
    }
}

/// By a list, which needs no further right.
async fn exists(shared: &Shared<'_>, catalog: &Catalog, owner: &Sought) -> Option<bool> {
    // A reference may hold any text, and no object of these kinds has other characters in its name.
    if !owner.name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)) {
        return Some(false);
    }
    let path = format!(
        "{}?fieldSelector=metadata.name%3D{}",
        catalog.kinds()[owner.kind].path(&owner.namespace),
        owner.name
    );
    let mut found = false;
    let visit = |item: serde_json::Result<wire::Anything>| {
        found |= item.is_ok_and(|it| owner.uid.as_ref().is_none_or(|uid| **uid == it.metadata.uid));
    };
    match list(&shared.connection, &path, visit).await {
        Ok(_) => Some(found),
        Err(error) => (error.code() == Some(404)).then_some(false),
    }
}
