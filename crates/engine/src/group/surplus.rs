//! Which members and segments a running group can lose and still meet its minimum and every role's.

use std::collections::BTreeMap;

use super::members::{Headcount, MemberState};
use super::segments::Segments;
use super::state::Group;
use crate::model::{Name, Segment};

#[derive(Clone, Default)]
pub struct Surplus {
    total: u32,
    roles: Vec<(Name, u32)>,
    /// The segments that have live members, and none that is being bound.
    segments: BTreeMap<Segment, Contribution>,
}

/// What a segment counts for.
#[derive(Clone)]
struct Contribution {
    members: Headcount,
    /// How many it has beyond its size. Those may go one by one.
    beyond: u32,
    /// Whether they count toward the group's minimum.
    beyond_counts: bool,
}

/// The least that must go with a member.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Member,
    Segment,
}

impl Surplus {
    /// A group with no spec has no surplus. A member that is not bound yet does not count, as it may never be.
    pub fn of(group: &Group) -> Self {
        let Some(spec) = group.spec() else { return Self::default() };
        let segments = Segments::of(group, &spec);
        let counted = segments.counted(MemberState::is_live);
        let beyond =
            |name: &Name, least| Some((name.clone(), counted.get(&Some(name.clone())).checked_sub(least)?));
        let roles = spec.roles.iter().map(|role| beyond(&role.name, role.min_member)).collect();
        let (Some(roles), Some(total)) = (roles, counted.total().checked_sub(spec.min_member)) else {
            return Self::default();
        };
        let settled =
            segments.all.iter().filter(|(_, roster)| !roster.has(|state| state == MemberState::Assumed));
        let stakes = settled.map(|(segment, roster)| {
            let mut members = Headcount::default();
            roster.count(MemberState::is_live, &mut members);
            let beyond = Headcount::of(roster.that(MemberState::is_live))
                .total()
                .saturating_sub(roster.lack(|_| false));
            (
                Segment::clone(segment),
                Contribution { members, beyond, beyond_counts: roster.rule.role.is_some() },
            )
        });
        Self { total, roles, segments: stakes.collect() }
    }

    /// `None` if such a member can go only with the whole gang.
    pub fn allows(&self, role: &Option<Name>, segment: &Option<Segment>) -> Option<Unit> {
        let Some(segment) = segment else {
            return (self.total > 0 && self.has(role, 1)).then_some(Unit::Member);
        };
        match self.segments.get(segment)? {
            Contribution { beyond: 1.., beyond_counts, .. } => {
                (!beyond_counts || self.total > 0).then_some(Unit::Member)
            }
            Contribution { members, .. } => {
                let of_roles = members.iter().all(|(role, count)| self.has(role, count));
                (of_roles && self.total >= self.cost(segment)).then_some(Unit::Segment)
            }
        }
    }

    /// Counts such a member as gone, with all that must go with it, if it may go.
    pub fn take(&mut self, role: &Option<Name>, segment: &Option<Segment>) -> Option<Unit> {
        let unit = self.allows(role, segment)?;
        match (unit, segment) {
            (_, None) => {
                self.total -= 1;
                self.spend(role, 1);
            }
            (Unit::Member, Some(segment)) => {
                let contribution = self.segments.get_mut(segment)?;
                contribution.beyond -= 1;
                self.total -= u32::from(contribution.beyond_counts);
            }
            (Unit::Segment, Some(segment)) => {
                self.total -= self.cost(segment);
                self.segments
                    .remove(segment)?
                    .members
                    .iter()
                    .for_each(|(role, count)| self.spend(role, count));
            }
        }
        Some(unit)
    }

    /// What the group's total loses with a segment that has no members beyond its size left.
    fn cost(&self, segment: &Segment) -> u32 {
        let Contribution { members, beyond_counts, .. } = &self.segments[segment];
        members.total() - if *beyond_counts { members.get(&None) } else { 0 }
    }

    fn has(&self, role: &Option<Name>, count: u32) -> bool {
        self.roles.iter().all(|(name, beyond)| *beyond >= count || Some(name) != role.as_ref())
    }

    fn spend(&mut self, role: &Option<Name>, count: u32) {
        self.roles
            .iter_mut()
            .filter(|(name, _)| Some(name) == role.as_ref())
            .for_each(|(_, beyond)| *beyond -= count);
    }
}
