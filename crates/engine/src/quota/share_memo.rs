//! The shares that have been worked out, as ordering thousands of users asks for each many times between two changes.
//!
//! Invariant: a share is given back only for the same present use, capacity and sample. The history forgets it when the
//! past use or the Queue changes.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::model::{Amount, Bill, Name, Time};

/// Users who only wait never have their use noted, so this bounds what is kept of them.
const MAX_USERS_OF_QUEUE: usize = 8192;

/// The least goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(pub(super) Amount);

/// When the last sample was taken, and the ledger's count of changes to hardware.
pub type Epoch = (Time, u64);

#[derive(Clone, Default)]
pub struct ShareMemo(RefCell<FxHashMap<Name, OfQueue>>);

#[derive(Clone, Default)]
struct OfQueue {
    own: Option<Known>,
    users: FxHashMap<Name, Known>,
}

#[derive(Clone)]
struct Known {
    epoch: Epoch,
    used: Bill,
    share: Share,
}

impl ShareMemo {
    /// Without a user, it is the queue's own share.
    pub fn share(
        &self,
        (queue, user): (&Name, Option<&Name>),
        (epoch, used): (Epoch, &Bill),
        work_out: impl Fn() -> Share,
    ) -> Share {
        let mut all = self.0.borrow_mut();
        let known = all.get(queue).and_then(|it| user.map_or(it.own.as_ref(), |user| it.users.get(user)));
        if let Some(known) = known.filter(|it| it.epoch == epoch && it.used == *used) {
            debug_assert_eq!(known.share, work_out());
            return known.share;
        }
        let (share, of_queue) = (work_out(), all.entry(queue.clone()).or_default());
        if of_queue.users.len() >= MAX_USERS_OF_QUEUE {
            of_queue.users.clear();
        }
        let known = Known { epoch, used: used.clone(), share };
        _ = match user {
            Some(user) => of_queue.users.insert(user.clone(), known),
            None => of_queue.own.replace(known),
        };
        share
    }

    /// Forgets the queue's share, and those of these users.
    pub fn forget(&mut self, queue: &Name, users: &[Name]) {
        if let Some(of_queue) = self.0.get_mut().get_mut(queue) {
            of_queue.own = None;
            users.iter().for_each(|user| _ = of_queue.users.remove(user));
        }
    }

    pub fn forget_all_of(&mut self, queue: &Name) {
        self.0.get_mut().remove(queue);
    }
}
