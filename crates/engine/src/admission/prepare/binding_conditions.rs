//! Waits until the drivers say that the devices of every member's ResourceClaims are ready.
//!
//! The step writes nothing. If it fails the group backs off, and the claims of a blocked group give their devices back.

use std::time::Duration;

use super::devices;
use super::long_wait::LongWait;
use super::step::{Context, Prepare, Readiness};
use crate::model::*;

/// kube-scheduler waits as long, from the time of the allocation.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone)]
struct Conditions {
    began_at: Time,
    overdue_at: Time,
    wait: LongWait,
    blocker: Blocker,
}

/// A pod, one of its claims, and what that lacks.
type Lack = (Name, Name, Unready);

pub fn begin(context: &mut Context) -> Option<Box<dyn Prepare>> {
    let began_at = context.world.now();
    let lack = most_pressing(context, began_at)?;
    Some(Box::new(Conditions {
        began_at,
        overdue_at: overdue_at(&lack.2, began_at),
        wait: LongWait::begin(context, |pod| pod.identity.device_claims.is_some()),
        blocker: blocker(lack, false),
    }))
}

impl Prepare for Conditions {
    fn advance(&mut self, context: &mut Context) -> Readiness {
        if self.wait.must_give_way(context) || !devices::are_reserved(context) {
            return Readiness::Failed(None);
        }
        let Some(lack) = most_pressing(context, self.began_at) else {
            LongWait::end(context);
            return Readiness::Ready;
        };
        self.overdue_at = overdue_at(&lack.2, self.began_at);
        let is_over = self.overdue_at <= context.world.now();
        self.blocker = blocker(lack, is_over);
        if is_over { Readiness::Failed(Some(self.blocker.clone())) } else { Readiness::Pending }
    }

    fn undo(&mut self, _: &mut Context) -> bool {
        true
    }

    fn deadline(&self) -> Time {
        self.overdue_at.min(self.wait.latest_start)
    }

    fn blocker(&self) -> Option<&Blocker> {
        Some(&self.blocker)
    }
}

/// The claim that has failed, or else the one that has waited longest.
fn most_pressing(Context { slots, world, .. }: &Context, began_at: Time) -> Option<Lack> {
    if world.claim_book().is_empty() {
        return None;
    }
    let lacks = slots.pods().filter_map(|uid| world.catalog().pod(uid)).flat_map(|pod| {
        pod.identity.device_claims().filter_map(move |key| {
            let unready = world.ledger().devices().claim(&key)?.unready.clone()?;
            Some((pod.name.clone(), key.1, unready))
        })
    });
    lacks.min_by_key(|(.., unready)| overdue_at(unready, began_at))
}

/// A time of allocation that lies in the future does not lengthen the wait.
fn overdue_at(unready: &Unready, began_at: Time) -> Time {
    match unready {
        Unready::Awaited { since, .. } => since.map_or(began_at, |since| since.min(began_at)) + PATIENCE,
        Unready::Failed { .. } => began_at,
    }
}

fn blocker((pod, claim, unready): Lack, is_over: bool) -> Blocker {
    let trouble = match unready {
        Unready::Awaited { condition, .. } if is_over => DeviceTrouble::Overdue(condition),
        Unready::Awaited { condition, .. } => DeviceTrouble::Awaited(condition),
        Unready::Failed { condition } => DeviceTrouble::Failed(condition),
    };
    Blocker::DeviceClaim { pod, claim, trouble }
}
