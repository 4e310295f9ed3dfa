//! How many members a running group can lose and still meet its minimum and every role's.

use super::members::{Headcount, MemberState};
use super::state::Group;
use crate::model::Name;

#[derive(Clone, Default)]
pub struct Surplus {
    total: u32,
    roles: Vec<(Name, u32)>,
}

impl Surplus {
    /// A group with no spec has no surplus. A member that is not bound yet does not count, as it may never be.
    pub fn of(group: &Group) -> Self {
        let covered = Headcount::of(group.members.that(MemberState::is_live)).plus(&group.successes());
        let Some(spec) = group.spec() else { return Self::default() };
        let spare =
            |name: &Name, least| Some((name.clone(), covered.get(&Some(name.clone())).checked_sub(least)?));
        match spec.roles.iter().map(|role| spare(&role.name, role.min_member)).collect() {
            Some(roles) => Self { total: covered.total().saturating_sub(spec.min_member), roles },
            None => Self::default(),
        }
    }

    pub fn allows(&self, role: &Option<Name>) -> bool {
        self.total > 0 && self.roles.iter().all(|(name, spare)| *spare > 0 || Some(name) != role.as_ref())
    }

    /// Counts a member as gone, if it may go.
    pub fn take(&mut self, role: &Option<Name>) -> bool {
        let allowed = self.allows(role);
        if allowed {
            self.total -= 1;
            self.roles
                .iter_mut()
                .filter(|(name, _)| Some(name) == role.as_ref())
                .for_each(|(_, spare)| *spare -= 1);
        }
        allowed
    }
}
