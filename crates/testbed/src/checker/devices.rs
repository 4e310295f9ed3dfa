//! What a scenario's devices can carry, from how the scenario makes them and not from their slices' counters.

use std::collections::BTreeSet;

use muster_engine::*;

use crate::hardware::{PARTITIONED, SHAREABLE, SHARED_MEMORY, halves_of};

/// The least memory that a share has.
pub const LEAST_SHARE: Amount = 2;

fn memory_of(pick: &Pick) -> Amount {
    match &pick.portion {
        Portion::Share(share) => share.get(&"memory".into()),
        Portion::Whole => SHARED_MEMORY,
        Portion::Admin => 0,
    }
}

/// The halves of partitioned cards that the picks cover, each as often as it is covered.
fn halves<'a>(picks: &[&'a Pick]) -> Vec<(&'a Name, usize, usize)> {
    let of_cards =
        picks.iter().filter(|it| it.portion != Portion::Admin && &*it.device.driver == PARTITIONED);
    of_cards
        .flat_map(|pick| {
            let (card, halves) = halves_of(&pick.device);
            halves.iter().map(move |half| (&pick.device.pool, card, *half))
        })
        .collect()
}

fn memory_left(device: &DeviceId, picks: &[&Pick]) -> Amount {
    SHARED_MEMORY - picks.iter().filter(|it| *it.device == *device).map(|it| memory_of(it)).sum::<Amount>()
}

/// Whether the devices can carry all these picks at once. A device that is taken whole has no memory left.
pub fn can_carry(picks: &[&Pick]) -> bool {
    let halves = halves(picks);
    BTreeSet::from_iter(&halves).len() == halves.len()
        && picks.iter().all(|it| memory_left(&it.device, picks) >= 0)
}

/// The most further requests, each for the least that there is of one device, that the slice can serve.
pub fn places_left(slice: &Slice, picks: &[&Pick]) -> Amount {
    let taken = halves(picks);
    let places = |device: &DeviceId| match (&*device.driver, halves_of(device)) {
        (PARTITIONED, (card, [half])) => (!taken.contains(&(&device.pool, card, *half))).into(),
        (PARTITIONED, _) => 0,
        (SHAREABLE, _) => memory_left(device, picks).max(0) / LEAST_SHARE,
        _ => (memory_left(device, picks) == SHARED_MEMORY).into(),
    };
    slice.devices.iter().map(|it| places(&it.id)).sum()
}

/// Whether the pick is of the size and kind that the choice asks for.
pub fn suits(choice: &DeviceChoice, pick: &Pick) -> bool {
    let asked = choice.capacity.first().map_or(SHARED_MEMORY / 2, |(_, asked)| (*asked).max(LEAST_SHARE));
    let wants_whole_card = choice.selectors.iter().any(|it| &***it == "whole");
    let has_its_portion = match &pick.portion {
        Portion::Admin => choice.is_admin,
        _ if choice.is_admin => false,
        Portion::Share(_) => &*pick.class == SHAREABLE && memory_of(pick) == asked + asked % 2,
        Portion::Whole => &*pick.class != SHAREABLE,
    };
    has_its_portion && (!wants_whole_card || halves_of(&pick.device).1.len() == 2)
}
