//! `muster groups`.

use anyhow::Result;
use muster_translate::{to_time, wire};
use serde_json::Value;

use crate::output::{self, HEADING, Report, plain, styled};
use crate::picture::Picture;
use crate::{Reader, Scope};

const COLUMNS: [&str; 12] = [
    "NAMESPACE",
    "NAME",
    "QUEUE",
    "PHASE",
    "MIN",
    "WAITING",
    "RUNNING",
    "POSITION",
    "AGE",
    "REASON",
    "CHARGED",
    "MESSAGE",
];
const NARROW: usize = 10;

pub struct Groups {
    objects: Vec<Value>,
    /// `None` for all.
    namespace: Option<String>,
}

pub async fn read(reader: &Reader, scope: Scope<'_>) -> Result<Groups> {
    let namespace = if let Scope::Namespace(name) = scope { Some(name.into()) } else { None };
    Ok(Groups { objects: reader.list::<wire::PodGroup, _>(scope).await?, namespace })
}

impl Report for Groups {
    fn text(&self, wide: bool) -> Result<String> {
        if self.objects.is_empty() {
            return Ok(self.namespace.as_ref().map_or_else(
                || "No PodGroups.\n".into(),
                |it| format!("No PodGroups in namespace {it}.\n"),
            ));
        }
        let (picture, now) = (Picture::of::<wire::PodGroup>(&self.objects), to_time(jiff::Timestamp::now()));
        let rows = picture.groups.iter().map(|(id, group)| {
            let (status, phase) = (&group.status, group.phase());
            let text = |text: &Option<String>| plain(text.as_deref().unwrap_or_default());
            [
                plain(&id.namespace),
                plain(&id.name),
                text(&status.queue),
                styled(output::phase_style(&phase), &phase),
                plain(group.min_member),
                plain(status.waiting),
                plain(status.running),
                status.position.map(plain).unwrap_or_default(),
                output::span((now.0 - group.created.0) / 1000),
                text(&status.reason),
                plain(output::amounts(&group.charged())),
                text(&status.message),
            ]
        });
        let shown = usize::from(self.namespace.is_some())..if wide { COLUMNS.len() } else { NARROW };
        output::table(
            [COLUMNS.map(|it| styled(HEADING, it))]
                .into_iter()
                .chain(rows)
                .map(|row| row[shown.clone()].to_vec()),
        )
    }

    fn value(&self) -> Value {
        output::as_list(&self.objects)
    }
}
