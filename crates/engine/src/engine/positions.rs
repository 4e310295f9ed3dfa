//! Each waiting group's place in its queue. Every start moves all of them, so those far back are left to lag.

use super::Engine;

/// So many at the front are exact.
const EXACT: u32 = 10;

impl Engine {
    pub(super) fn update_positions(&mut self) {
        for (id, position) in self.line.positions() {
            let Some(group) = self.groups.get_mut(id) else { continue };
            let is_close = |shown: u32| {
                shown == position || (position.min(shown) > EXACT && shown.abs_diff(position) * 2 <= position)
            };
            if !group.position.is_some_and(is_close) {
                group.position = Some(position);
                self.changed_groups.insert(id.clone());
            }
        }
    }
}
