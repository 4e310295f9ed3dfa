//! PaddleFlow's protocol. A pod asks for `*cgpu` cards, and for `*cgpu_core` percent and `*cgpu_memory` in all.
//! A node has 100 `*cgpu` for each card.

use muster_api::ResourceList;
use muster_engine::{Amount, CardSet, CardShare, Cards, Resource, Resources};

use crate::keys::cgpu::{COMPUTE, INDEXES, MEMORY};
use crate::wire::Annotations;

const PER_CARD: Amount = 100;

/// The name that a model's three resources start with.
fn model(name: &str) -> Option<&str> {
    let stem = name.strip_suffix("_core").or(name.strip_suffix("_memory")).unwrap_or(name);
    (stem.ends_with("cgpu") && stem.contains('/')).then_some(stem)
}

/// The resources of the count, the compute and the memory.
fn resources(amounts: &Resources) -> Option<[Resource; 3]> {
    let stem = amounts.iter().find_map(|(resource, _)| model(resource.name()))?;
    Some(["", "_core", "_memory"].map(|part| Resource::named(&format!("{stem}{part}"))))
}

fn narrow(amount: Amount) -> i64 {
    amount.clamp(0, u32::MAX.into()) as i64
}

/// It also counts whole cards in the requests' compute, so that one quota covers both kinds of pod.
pub fn cards_of_pod(requests: &mut Resources) -> Option<Cards> {
    let [count, kind, memory] = resources(requests)?;
    let by_compute = (requests.get(&kind) + PER_CARD - 1) / PER_CARD;
    let count = Some(requests.get(&count)).filter(|count| *count > 0).unwrap_or(by_compute.max(1));
    let each = |resource| narrow((requests.get(resource) + count - 1) / count);
    let each = CardShare { compute: each(&kind), memory: each(&memory) };
    let cards = Cards { kind, count: narrow(count) as u32, each };
    requests.set(&cards.kind, cards.compute());
    Some(cards)
}

/// It also gives the node its compute, if it does not publish that.
pub fn cards_of_node(allocatable: &mut Resources) -> Option<Cards> {
    let [count, kind, memory] = resources(allocatable)?;
    let count =
        (allocatable.get(&count).max(allocatable.get(&kind)) / PER_CARD).min(CardSet::CAPACITY.into());
    let memory = narrow(allocatable.get(&memory).checked_div(count)?);
    allocatable.set(&kind, count * PER_CARD);
    Some(Cards { kind, count: count as u32, each: CardShare { compute: CardShare::FULL, memory } })
}

/// Empty unless the annotations name as many different cards as the pod asks for.
pub fn cards_taken(annotations: &Annotations, asked: &Cards) -> CardSet {
    let number = |text: &str| text.trim().parse::<usize>().ok();
    let indexes = annotations
        .get(INDEXES)
        .and_then(|list| list.split(',').map(number).collect::<Option<Vec<_>>>())
        .unwrap_or_default();
    let cards = CardSet::from_iter(indexes.iter().copied());
    let has_amounts =
        [COMPUTE, MEMORY].iter().filter_map(|key| annotations.get(key)).all(|text| number(text).is_some());
    let is_sound = has_amounts && [indexes.len(), cards.indexes().count()] == [asked.count as usize; 2];
    if is_sound { cards } else { CardSet::default() }
}

/// All are always written, as a pod may have been made with stale ones.
pub fn annotations(asked: &Cards, cards: CardSet) -> [(&'static str, String); 3] {
    let indexes: Vec<_> = cards.indexes().map(|index| index.to_string()).collect();
    let memory = Amount::from(asked.each.memory) * Amount::from(asked.count);
    [(INDEXES, indexes.join(",")), (COMPUTE, asked.compute().to_string()), (MEMORY, memory.to_string())]
}

/// The annotations have room for one ask only.
pub fn unsupported<'a>(containers: impl Iterator<Item = &'a ResourceList>) -> Option<String> {
    let mut asks = Vec::new();
    for (index, name) in
        containers.enumerate().flat_map(|(index, requests)| requests.keys().map(move |name| (index, name)))
    {
        if name.ends_with("cgpu_memory_percent") {
            return Some(format!("the GPU-sharing resource {name}"));
        }
        asks.extend(model(name).map(|model| (index, model)));
    }
    asks.dedup();
    (asks.len() > 1).then(|| "shared cards in more than one container, or of more than one model".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asking(count: Amount, compute: Amount, memory: Amount) -> (Cards, Amount) {
        let names = ["a.com/t4_cgpu", "a.com/t4_cgpu_core", "a.com/t4_cgpu_memory"].map(Resource::named);
        let mut requests = names.clone().into_iter().zip([count, compute, memory]).collect();
        (cards_of_pod(&mut requests).unwrap(), requests.get(&names[1]))
    }

    #[test]
    fn amounts_are_for_all_cards_together_and_none_means_whole_ones() {
        let each =
            |(cards, charged): (Cards, Amount)| (cards.count, cards.each.compute, cards.each.memory, charged);
        assert_eq!(each(asking(2, 50, 10)), (2, 25, 5, 50));
        assert_eq!(each(asking(2, 0, 0)), (2, 0, 0, 200));
        assert_eq!(each(asking(1, 0, 7)), (1, 0, 7, 0));
        assert_eq!(each(asking(0, 37, 0)), (1, 37, 0, 37));
    }

    #[test]
    fn only_sound_annotations_name_cards() {
        let (asked, _) = asking(2, 50, 10);
        let taken = |key, text: &str| {
            let mut given = Annotations::default();
            annotations(&asked, CardSet::from_iter([1, 3]))
                .into_iter()
                .for_each(|(key, value)| given.set(key, value));
            given.set(key, text.into());
            Vec::from_iter(cards_taken(&given, &asked).indexes())
        };
        assert_eq!([taken(COMPUTE, "50"), taken(INDEXES, "7, 0")], [[1, 3], [0, 7]]);
        for text in ["", "1", "1,1", "1,2,3", "1,x", "-1,2", "1,64", "1,2,"] {
            assert_eq!(taken(INDEXES, text), [0; 0], "{text}");
        }
        assert_eq!(taken(COMPUTE, "half"), [0; 0]);
    }
}
