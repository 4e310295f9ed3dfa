//! `maxPodsPerNode`, of the group and of the role. Terminating members and holds count.

use super::fit::{IncomingPod, Rule, Site};
use crate::ledger::Ledger;
use crate::model::{GroupId, Name, Rejection};

struct PodsPerNode {
    group: GroupId,
    role: Option<Name>,
    of_group: u32,
    of_role: u32,
}

pub(super) fn set_up(
    _: &mut Ledger,
    IncomingPod { occupant, layout, .. }: &IncomingPod,
) -> Option<Box<dyn Rule>> {
    let own_role = layout.role_pods_per_node.iter().find(|(role, _)| Some(role) == occupant.role.as_ref());
    let of_role = own_role.map(|(_, limit)| *limit);
    of_role.or(layout.pods_per_node)?;
    Some(Box::new(PodsPerNode {
        group: occupant.group.clone()?,
        role: occupant.role.clone(),
        of_group: layout.pods_per_node.unwrap_or(u32::MAX),
        of_role: of_role.unwrap_or(u32::MAX),
    }))
}

impl Rule for PodsPerNode {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        let own = || site.charges().filter(|charge| charge.occupant.group.as_ref() == Some(&self.group));
        let members = || own().filter(|charge| !charge.is_spare());
        let in_role = members().filter(|charge| charge.occupant.role == self.role).count();
        let left = |limit: u32, there: usize| limit.saturating_sub(there as u32 + site.taken);
        match left(self.of_group, members().count()).min(left(self.of_role, in_role)) {
            0 => Err(Rejection::PodsPerNode),
            room => Ok(room),
        }
    }
}
