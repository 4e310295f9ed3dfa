//! Finds nodes for shapes and counts. It knows nothing of pods or groups.

mod best_fit;
mod census;

use std::cmp::Reverse;

pub use best_fit::room_for;
pub use census::Censuses;

use crate::ledger::{Charge, ChargeId, ChargeKind, Ledger, Occupant};
use crate::model::{Name, Shape, Shared, Shortage};

/// How many orders of a mixed gang's shapes are tried.
const MAX_ORDERS: usize = 4;

#[derive(Clone, Debug)]
pub struct Want {
    pub shape: Shared<Shape>,
    pub count: u32,
    pub kind: ChargeKind,
    pub occupant: Occupant,
}

/// Charges room for every want, or for none. Returns the charges of each want, in the order given.
pub fn place(
    ledger: &mut Ledger,
    censuses: &mut Censuses,
    queue: &Name,
    wants: &[Want],
) -> Result<Vec<Vec<ChargeId>>, Box<Shortage>> {
    let mut order = most_constrained_first(ledger, censuses, wants)?;
    let mut orders_left = MAX_ORDERS.min(order.len());
    loop {
        orders_left = orders_left.saturating_sub(1);
        let attempt = ledger.transact(|ledger| {
            let mut charges = vec![Vec::new(); wants.len()];
            for (position, &index) in order.iter().enumerate() {
                let want = &wants[index];
                charges[index] = place_one_shape(ledger, queue, want).map_err(|fit| {
                    // Counting the nodes is the costly part, so only the last failure is explained.
                    let explain = || shortage(ledger, censuses, &want.shape, want.count, fit);
                    (position, (orders_left == 0).then(explain))
                })?;
            }
            Ok(charges)
        });
        match attempt {
            Ok(charges) => return Ok(charges),
            Err((position, Some(shortage))) => {
                return Err(Box::new(Shortage { beside_others: position > 0, ..*shortage }));
            }
            // The shape that was squeezed out chooses first next time.
            Err((position, None)) => order[..=position].rotate_right(1),
        }
    }
}

/// Charges room for the whole want, or returns how many would fit.
pub fn place_one_shape(ledger: &mut Ledger, queue: &Name, want: &Want) -> Result<Vec<ChargeId>, u32> {
    let nodes = best_fit::choose(ledger.nodes_mut(), &want.shape, want.count);
    if nodes.len() < want.count as usize {
        return Err(nodes.len() as u32);
    }
    let charge = |node| Charge {
        shape: want.shape.clone(),
        node: Some(node),
        queue: Some(queue.clone()),
        kind: want.kind,
        occupant: want.occupant.clone(),
    };
    Ok(nodes.into_iter().map(|node| ledger.add(charge(node))).collect())
}

/// Orders the wants, or fails on a shape that does not fit even alone.
fn most_constrained_first(
    ledger: &mut Ledger,
    censuses: &mut Censuses,
    wants: &[Want],
) -> Result<Vec<usize>, Box<Shortage>> {
    let mut order: Vec<usize> = (0..wants.len()).collect();
    if wants.len() < 2 {
        return Ok(order);
    }
    order.sort_by_key(|&index| &wants[index].shape);
    for alike in order.chunk_by(|&a, &b| wants[a].shape == wants[b].shape) {
        let shape = &wants[alike[0]].shape;
        let needed = alike.iter().map(|&index| wants[index].count).sum();
        let fit = room_for(ledger.nodes_mut(), shape, needed);
        if fit < needed {
            return Err(shortage(ledger, censuses, shape, needed, fit));
        }
    }
    order.sort_by_cached_key(|&index| {
        let shape = &wants[index].shape;
        (ledger.nodes_mut().candidates(shape).count_ones(..), Reverse(shape.requests.clone()))
    });
    Ok(order)
}

fn shortage(
    ledger: &Ledger,
    censuses: &mut Censuses,
    shape: &Shared<Shape>,
    needed: u32,
    fit: u32,
) -> Box<Shortage> {
    let census = censuses.of(ledger.nodes(), shape);
    Box::new(Shortage { shape: shape.clone(), needed, fit, beside_others: false, census })
}
