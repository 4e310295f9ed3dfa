//! The members that a group lacks to meet its minimum and every role's.

use super::members::Headcount;
use crate::model::{GroupSpec, Name};

#[derive(Clone, Debug, Default)]
pub struct Shortfall {
    roles: Vec<(Name, u32)>,
    /// Further members, of any role.
    any: u32,
}

impl Shortfall {
    pub fn any(count: u32) -> Self {
        Self { roles: Vec::new(), any: count }
    }

    pub fn of(spec: &GroupSpec, covered: &Headcount) -> Self {
        let roles: Vec<_> = spec
            .roles
            .iter()
            .map(|role| {
                (role.name.clone(), role.min_member.saturating_sub(covered.get(&Some(role.name.clone()))))
            })
            .collect();
        let by_role = roles.iter().map(|(_, count)| count).sum();
        Self { roles, any: spec.min_member.saturating_sub(covered.total()).saturating_sub(by_role) }
    }

    pub fn by_role(count: &Headcount) -> Self {
        Self {
            roles: count.iter().filter_map(|(role, count)| Some((role.clone()?, count))).collect(),
            any: 0,
        }
    }

    pub fn of_roles_only(&self) -> Self {
        Self { roles: self.roles.clone(), any: 0 }
    }

    pub fn total(&self) -> u32 {
        self.any + self.roles.iter().map(|(_, count)| count).sum::<u32>()
    }

    pub fn is_met(&self) -> bool {
        self.total() == 0
    }

    pub fn short_role(&self) -> Option<&Name> {
        self.roles.iter().find(|(_, count)| *count > 0).map(|(role, _)| role)
    }

    /// Counts up to `offered` members against the shortfall, and returns how many it could use.
    pub fn fill(&mut self, role: &Option<Name>, offered: u32) -> u32 {
        let own = self.roles.iter_mut().find(|(name, _)| Some(name) == role.as_ref());
        let for_role = own.map_or(0, |(_, count)| take(count, offered));
        for_role + take(&mut self.any, offered - for_role)
    }
}

fn take(from: &mut u32, most: u32) -> u32 {
    let taken = most.min(*from);
    *from -= taken;
    taken
}
