//! A copy of the cluster in which Muster's writes succeed and its victims go at once.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use muster_engine::{GroupId, Notice, PLAYS, Time, View};
use muster_testbed::{Observer, Statuses, Testbed};
use muster_translate::{Observed, eviction_reason, status, to_time};
use serde::Serialize;

use crate::picture::Picture;
use crate::reading::Extent;
use crate::snapshot::suppose_unseen_use;

/// Evictions are planned a second after a group is blocked.
const HORIZON: Duration = Duration::from_secs(3);

pub struct Rehearsal(Testbed<Evictions>);

#[derive(Serialize)]
pub struct Eviction {
    pub namespace: String,
    pub name: String,
    pub pods: u32,
    pub reason: &'static str,
    #[serde(skip)]
    pub claimant: Option<GroupId>,
}

#[derive(Default)]
struct Evictions {
    begun: Vec<Eviction>,
    claimants: BTreeMap<GroupId, GroupId>,
}

impl Observer for Evictions {
    fn announced(&mut self, notices: &[Notice], _: &dyn Fn() -> Statuses, _: Time) {
        for notice in notices {
            match notice {
                Notice::Chosen { group, claimant, .. } => {
                    _ = self.claimants.insert(group.clone(), claimant.clone())
                }
                Notice::Evicting { group, cause, victims } => self.begun.push(Eviction {
                    namespace: group.namespace.to_string(),
                    name: group.name.to_string(),
                    pods: victims.len() as u32,
                    reason: eviction_reason(*cause),
                    claimant: self.claimants.get(group).cloned(),
                }),
                _ => {}
            }
        }
    }
}

impl Rehearsal {
    /// It has done all that the cluster's Muster is about to do.
    pub fn of(picture: &Picture, extent: &Extent, half_life: Duration) -> Result<Self> {
        let mut testbed = Testbed::new(to_time(jiff::Timestamp::now()), Evictions::default());
        testbed.set_half_life(half_life);
        picture.objects.clone().into_facts().for_each(|fact| testbed.put(fact));
        if !extent.is_whole() {
            testbed.engine.set_paused(true);
            testbed.settle()?;
            suppose_unseen_use(picture, &mut testbed.engine);
            testbed.engine.set_paused(false);
        }
        let mut it = Self(testbed);
        it.run().map(|_| it)
    }

    /// Adds the objects here and to the picture, and returns the evictions that follow.
    pub fn add(&mut self, observed: Vec<Observed>, picture: &mut Picture) -> Result<Vec<Eviction>> {
        for observed in observed {
            if let Observed::Fact(fact) = &observed {
                self.0.put(fact.clone());
            }
            picture.observe(observed);
        }
        self.run()
    }

    /// A gang that then waits for its volumes has its nodes.
    fn run(&mut self) -> Result<Vec<Eviction>> {
        let testbed = &mut self.0;
        let end = testbed.now + HORIZON;
        testbed.settle()?;
        while testbed.engine.deadline().is_some_and(|deadline| deadline <= end) {
            testbed.advance_toward(end);
            testbed.settle()?;
        }
        Ok(std::mem::take(&mut testbed.observer.begun))
    }

    pub fn view(&self) -> View<'_> {
        self.0.engine.view()
    }

    pub fn forecast(&mut self, groups: &[GroupId]) {
        let engine = &mut self.0.engine;
        if engine.forecast_due_at().is_some() {
            let plays =
                Vec::from_iter((0..PLAYS).map(|number| engine.clone().play_ahead(Some(groups), number)));
            engine.take_in_plays(&plays);
        }
    }

    pub fn notes(&self, id: &GroupId) -> Vec<String> {
        let notes = self.0.engine.view().group(id).into_iter().flat_map(|view| status::hardware_notes(&view));
        notes.map(|note| format!("{}/{}: {note}", id.namespace, id.name)).collect()
    }
}
