use crate::ledger::{NodeId, Nodes};
use crate::model::{Resource, Shape};

/// A node for each of up to `count` pods. The fullest nodes are filled first, so whole ones stay free.
pub fn choose(nodes: &mut Nodes, shape: &Shape, count: u32) -> Vec<NodeId> {
    let mut chosen = Vec::new();
    let mut left = count;
    nodes.tightest_first(shape, packed_by(shape), |node, room| {
        let taken = room.min(left);
        chosen.extend(std::iter::repeat_n(node, taken as usize));
        left -= taken;
        left > 0
    });
    chosen
}

/// How many pods of the shape fit, counted no further than `limit`.
pub fn room_for(nodes: &mut Nodes, shape: &Shape, limit: u32) -> u32 {
    let mut total = 0_u32;
    nodes.tightest_first(shape, packed_by(shape), |_, room| {
        total = total.saturating_add(room);
        total < limit
    });
    total.min(limit)
}

/// GPUs if the shape has any, else another device, else CPU, else whatever it asks for.
fn packed_by(shape: &Shape) -> &Resource {
    let resources = || shape.requests.iter().map(|(resource, _)| resource);
    resources()
        .find(|resource| resource.name().contains("gpu"))
        .or(resources().next())
        .unwrap_or(&Resource::Pods)
}
