//! What the charges have taken of one device, be it a shared card or one of Dynamic Resource Allocation.
//!
//! Invariant: a charge takes the whole device, or a share of each of its counters. Only this file says what that
//! leaves for others.

use super::{Charge, Purpose};
use crate::model::{Amount, Amounts, Capacities, CardShare, Portion};

/// The amounts in which a device can be shared.
pub trait Counters: Clone + Default {
    fn add_times(&mut self, other: &Self, times: i32);

    fn covers(&self, other: &Self) -> bool;
}

impl Counters for CardShare {
    fn add_times(&mut self, other: &Self, times: i32) {
        self.compute += other.compute * i64::from(times);
        self.memory += other.memory * i64::from(times);
    }

    fn covers(&self, other: &Self) -> bool {
        other.compute <= self.compute && other.memory <= self.memory
    }
}

impl<K: Clone + Ord + 'static> Counters for Amounts<K> {
    fn add_times(&mut self, other: &Self, times: i32) {
        self.add(other, Amount::from(times));
    }

    fn covers(&self, other: &Self) -> bool {
        other.iter().all(|(counter, amount)| amount <= self.get(counter))
    }
}

/// Why a charge has a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tenure {
    /// A pod or a running gang has it.
    Used,
    /// A claimant is to have it. Several may share one device, so each keeps only its own share.
    Claimed,
    /// A waiting group is to have it, and keeps all that is left of it until then.
    Reserved,
}

impl Tenure {
    pub fn of(charge: &Charge) -> Self {
        match charge.hold() {
            Some(hold) if hold.purpose == Purpose::Preemption => Self::Claimed,
            Some(hold) if hold.is_reserved() => Self::Reserved,
            _ => Self::Used,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceAccount<C> {
    used: C,
    users: i32,
    /// Those of the users that have the device to themselves.
    sole_users: i32,
    claimed: C,
    claimants: i32,
    /// The waiting groups that keep all that is left.
    reservations: i32,
}

impl<C: Counters> DeviceAccount<C> {
    /// Enters a share, or with `None` the whole device. A negative sign takes the entry back.
    pub fn count(&mut self, tenure: Tenure, share: Option<&C>, sign: i32) {
        match (tenure, share) {
            (Tenure::Used, Some(share)) => {
                self.used.add_times(share, sign);
                self.users += sign;
            }
            (Tenure::Used, None) => {
                self.sole_users += sign;
                self.users += sign;
            }
            (Tenure::Claimed, Some(share)) => {
                self.claimed.add_times(share, sign);
                self.claimants += sign;
            }
            (Tenure::Claimed, None) | (Tenure::Reserved, _) => self.reservations += sign,
        }
    }

    pub fn is_used(&self) -> bool {
        self.users > 0
    }

    /// How many holds of waiting groups have some of it.
    pub fn waiting_holds(&self) -> usize {
        (self.claimants + self.reservations) as usize
    }

    pub fn is_untouched(&self) -> bool {
        self.users == 0 && self.claimants == 0 && self.reservations == 0
    }

    /// What is left of the capacity. `None` if the device may not be shared at present.
    pub fn left_of(&self, capacity: &C) -> Option<C> {
        (self.sole_users == 0 && self.reservations == 0).then(|| {
            let mut left = capacity.clone();
            left.add_times(&self.used, -1);
            left.add_times(&self.claimed, -1);
            left
        })
    }

    /// Whether its users have more than there is.
    pub fn is_overdrawn(&self, capacity: &C) -> bool {
        (self.sole_users > 0 && self.users > 1) || !capacity.covers(&self.used)
    }
}

impl DeviceAccount<Capacities> {
    pub fn count_portion(&mut self, tenure: Tenure, portion: &Portion, sign: i32) {
        match portion {
            Portion::Whole => self.count(tenure, None, sign),
            Portion::Share(share) => self.count(tenure, Some(share), sign),
            Portion::Admin => {}
        }
    }

    pub fn has_room_for(&self, portion: &Portion, capacity: &Capacities) -> bool {
        match portion {
            Portion::Whole => self.is_untouched(),
            Portion::Share(share) => self.left_of(capacity).is_some_and(|left| left.covers(share)),
            Portion::Admin => true,
        }
    }
}
