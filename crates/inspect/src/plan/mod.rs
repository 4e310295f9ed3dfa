//! `muster plan`: runs the real engine on a copy of the cluster, with the job added.
//!
//! Invariant: it says that a job would start only if nothing that bears on that is left unchecked.

mod additions;
pub mod manifests;
mod pods;
mod rehearsal;
mod report;
mod submission;
mod train_job;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use manifests::Manifest;
use muster_engine::{Blocker, GroupId, Name, Progress};
use muster_translate::{Kind, message, status, wire};
use rehearsal::Rehearsal;
use report::Verdict;
pub use report::{Outlook, Plan};
use submission::Submission;

use crate::picture::Picture;
use crate::reader::check_name;
use crate::reading::{self, Extent, Reading};
use crate::{Reader, Settings, near_misses};

/// Objects that name no namespace go to `namespace`.
pub async fn make(
    reader: &Reader,
    namespace: &str,
    settings: &Settings,
    half_life: Duration,
    mut manifests: Vec<Manifest>,
) -> Result<Plan> {
    let mut warnings = BTreeSet::from_iter(manifests.iter().flat_map(|it| near_misses::in_keys(&it.object)));
    let named = manifests.iter().map(|it| it.text("/metadata/namespace")).rfind(|it| !it.is_empty());
    let home = named.unwrap_or(namespace).to_owned();
    for manifest in &mut manifests {
        if manifest.text("/metadata/namespace").is_empty() {
            manifest.object["metadata"]["namespace"] = namespace.into();
        }
        check_name("namespace", manifest.text("/metadata/namespace"))
            .map_err(|error| error.context(manifest.title()))?;
    }
    manifests.extend(Vec::from_iter(manifests.iter().flat_map(additions::objects_for)));
    let Reading { mut translator, mut picture, extent } = reading::widest(reader, settings, &home).await?;

    // What the cluster's Muster is about to do anyway is not the job's doing.
    let mut rehearsal = Rehearsal::of(&picture, &extent, half_life)?;
    let (groups, remarks) = Default::default();
    let (scheduler_names, objects) = (&settings.scheduler_names, &picture.objects);
    let mut submission = Submission {
        reader,
        translator: &mut translator,
        scheduler_names,
        objects,
        manifests: &manifests,
        groups,
        remarks,
    };
    submission.add_all().await?;
    let Submission { groups, mut remarks, .. } = submission;
    translator.do_all_chores();
    let groups = Vec::from_iter(BTreeSet::from_iter(groups));
    let edits_queues = manifests.iter().any(|it| it.text("/kind") == "Queue");
    let mut evictions = rehearsal.add(translator.take_effects(), &mut picture)?;
    evictions
        .retain(|it| edits_queues || it.claimant.as_ref().is_some_and(|claimant| groups.contains(claimant)));

    if let Extent::Namespace(forbidden) = &extent {
        evictions.clear();
        remarks
            .unchecked
            .insert(format!("what runs and waits outside namespace {home}, and so whether there is room"));
        let kinds = Vec::from_iter(forbidden.iter().copied()).join(", ");
        remarks.unchecked.extend((!kinds.is_empty()).then(|| format!("what you may not list: {kinds}")));
    } else {
        rehearsal.forecast(&groups);
        remarks.notes.extend(groups.iter().flat_map(|id| rehearsal.notes(id)));
    }
    // The pods of a sweep are many, and alike.
    let planned = picture
        .pods()
        .filter_map(|pod| Some((&pod.template, pod.group().filter(|id| groups.binary_search(id).is_ok())?)));
    let samples = BTreeSet::from_iter(BTreeMap::from_iter(planned).into_values());
    warnings.extend(samples.iter().flat_map(|id| near_misses::in_group(&picture, id)));
    let judge = Judge {
        rehearsal: &rehearsal,
        picture: &picture,
        extent: &extent,
        home: &home,
        is_checked: remarks.unchecked.is_empty(),
    };
    Ok(Plan::new(groups.iter().map(|id| judge.verdict(id)).collect(), evictions, warnings, remarks))
}

/// Tells what the rehearsal has shown from what it may have got wrong.
struct Judge<'a> {
    rehearsal: &'a Rehearsal,
    picture: &'a Picture,
    extent: &'a Extent,
    /// The one namespace that was read, if not all were.
    home: &'a str,
    is_checked: bool,
}

impl Judge<'_> {
    fn verdict(&self, id: &GroupId) -> Verdict {
        let (all, mut nodes) = (self.rehearsal.view(), BTreeMap::new());
        all.nodes_of(id).for_each(|node| *nodes.entry(node.to_string()).or_default() += 1);
        let view = all.group(id);
        let blocker = view.as_ref().and_then(|view| view.blocker.as_ref()).filter(|it| self.is_true(it, id));
        let outlook = match (nodes.is_empty(), blocker) {
            (false, _) if self.is_checked => Outlook::Starts,
            (true, _) if self.extent.is_whole() => Outlook::Waits,
            (true, Some(_)) => Outlook::Waits,
            _ => Outlook::Unknown,
        };
        nodes.retain(|_, _| self.extent.is_whole());
        let is_whole =
            view.as_ref().is_some_and(|it| it.progress == Progress::Whole) && self.extent.is_whole();
        let told = blocker.zip(view.as_ref()).filter(|_| outlook == Outlook::Waits || self.extent.is_whole());
        Verdict {
            namespace: id.namespace.to_string(),
            name: id.name.to_string(),
            queue: all.queue_of(id).map(|queue| queue.to_string()).unwrap_or_default(),
            starts_now: outlook == Outlook::Starts,
            outlook,
            nodes,
            pods_left_out: view.as_ref().filter(|_| is_whole).map_or(0, |it| it.counts.waiting),
            reason: told.map(|(blocker, _)| message::reason(blocker)),
            message: told.map(|(blocker, _)| message::explain(blocker)),
            advice: told.map(|(blocker, view)| message::advice::of(blocker, view, None)).unwrap_or_default(),
            forecast: view
                .as_ref()
                .filter(|_| self.extent.is_whole())
                .and_then(|view| status::forecast(view.forecast?)),
        }
    }

    /// Whether the blocker would stand whatever could not be read. Other pods can only add to a lack of room.
    fn is_true(&self, blocker: &Blocker, id: &GroupId) -> bool {
        let Extent::Namespace(forbidden) = self.extent else { return true };
        let has_read = |plurals: &[&str]| plurals.iter().all(|it| !forbidden.contains(it));
        let knows_its_queue = has_read(&[wire::Queue::PLURAL, wire::Namespace::PLURAL]);
        *id.namespace == *self.home
            && match blocker {
                Blocker::Capacity(_) | Blocker::MinResources { .. } | Blocker::TooCostly(_) => {
                    forbidden.is_empty()
                }
                Blocker::Claim { .. } | Blocker::DeviceClaim { .. } | Blocker::LateClaim { .. } => {
                    forbidden.is_empty()
                }
                Blocker::BehindReservation { .. } | Blocker::Preempting => false,
                Blocker::PriorityClassNotFound { .. } => has_read(&[wire::PriorityClass::PLURAL]),
                Blocker::Members { .. } | Blocker::Unresolved { .. } => has_read(&[wire::Pod::PLURAL]),
                Blocker::QueueNotFound { .. }
                | Blocker::QueueNotOpen { .. }
                | Blocker::QueueNotAllowed { .. } => knows_its_queue,
                // It might evict jobs of other namespaces for the quota.
                Blocker::Quota { queue, needed, quota, .. } => {
                    knows_its_queue && (needed > quota || !self.may_evict_for_quota(id, queue))
                }
                _ => true,
            }
    }

    fn may_evict_for_quota(&self, id: &GroupId, full: &Name) -> bool {
        let lineage = Vec::from_iter(
            self.rehearsal.view().queue_of(id).into_iter().flat_map(|queue| self.picture.lineage(queue)),
        );
        // A guarantee reclaims only from siblings, and so frees only an ancestor's quota.
        let mut below = lineage.iter().take_while(|(name, _)| *name != full);
        lineage.iter().any(|(_, spec)| spec.preempts) || below.any(|(_, spec)| !spec.guaranteed.is_empty())
    }
}
