//! Which nodes a gang's placement looks at, and which of them first.
//!
//! Domains are measured in pods of the gang's main pod set. That only orders them; whether the gang fits in
//! one is for the placement to find.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::scope::Scope;
use super::{Gang, PodSet, packing, shortlist};
use crate::inventory::NodePath;
use crate::inventory::node_rules::{self, Preference};
use crate::ledger::{Ledger, NodeId};
use crate::model::{Amount, Layout, Name, Resource};
use crate::rules::Fit;

/// The most domains that one decision tries.
const MAX_DOMAINS: usize = 256;
/// The most pod sets that are checked against each domain before it is tried.
const MAX_SETS_CHECKED: usize = 8;

#[derive(Clone, Copy)]
pub enum Among {
    /// A few of the best domains, or none. It is for a first try, as the gang may fit only elsewhere.
    Shortlist,
    All,
}

/// The scopes that may hold the pod sets, the best first. Each is one domain of the required keys and of
/// the `implied` ones.
pub fn scopes(
    ledger: &mut Ledger,
    gang: &Gang,
    sets: &[PodSet],
    implied: &[Name],
    among: Among,
) -> Vec<Scope> {
    let required = [&gang.layout.required, implied].concat();
    let confined = !required.is_empty();
    let has_topology = confined || !gang.layout.preferred.is_empty();
    let extent = match (Extent::of(gang, sets), among) {
        (Some(extent), Among::All) if has_topology => extent,
        (_, Among::All) => return vec![Scope::default().narrowed(gang)],
        (Some(extent), Among::Shortlist) if has_topology && gang.occupied.is_empty() => extent,
        (_, Among::Shortlist) => return Vec::new(),
    };
    let domains = ledger.nodes_mut().domains(&required, &gang.layout.preferred);
    let places = match among {
        Among::Shortlist => {
            shortlist::of(ledger, gang, (extent.main, extent.hoped), (&domains, if confined { 1 } else { 2 }))
        }
        Among::All => domains.places.iter().collect(),
    };
    if places.is_empty() {
        return Vec::new();
    }
    Survey::new(ledger, gang, extent, places.into_iter()).scopes(ledger, gang, sets, confined)
}

/// The scope for pods that join the gang's members. `None` if those do not show which domain that is.
pub fn beside_members(ledger: &mut Ledger, gang: &Gang, set: &PodSet) -> Option<Scope> {
    let Layout { required, preferred, .. } = gang.layout;
    if required.is_empty() && preferred.is_empty() {
        return Some(Scope::default());
    }
    let (extent, domains) =
        (Extent::of(gang, std::slice::from_ref(set))?, ledger.nodes_mut().domains(required, preferred));
    let survey = Survey::new(ledger, gang, extent, domains.places.iter());
    if !required.is_empty() && survey.home.is_none() {
        return None;
    }
    let spots = survey.domains().next()?;
    Some(survey.score(spots).1.scope(spots, !required.is_empty()))
}

/// The domain of the required keys that comes nearest to holding the pod sets.
pub fn roomiest(ledger: &mut Ledger, gang: &Gang, sets: &[PodSet]) -> Scope {
    let Layout { required, preferred, .. } = gang.layout;
    if required.is_empty() {
        return Scope::default();
    }
    let within = Extent::of(gang, sets).map(|extent| {
        let domains = ledger.nodes_mut().domains(required, preferred);
        let survey = Survey::new(ledger, gang, extent, domains.places.iter());
        let spots = survey.domains().min_by_key(|spots| Reverse((room(spots.iter()), spots.len())));
        nodes_of(spots.unwrap_or_default().iter())
    });
    Scope { within, near: Vec::new() }
}

/// How much room a gang needs, in pods of its main pod set.
#[derive(Clone, Copy)]
struct Extent<'a> {
    main: &'a PodSet,
    needed: u64,
    /// This also counts the members that wait beyond the minimum.
    hoped: u64,
}

impl<'a> Extent<'a> {
    /// `None` if there are no pods.
    fn of(gang: &Gang, sets: &'a [PodSet]) -> Option<Self> {
        let main = sets.iter().max_by_key(|set| (set.shape.requests.accelerator().is_some(), set.count))?;
        let needed = in_pods_of(main, sets);
        let beyond = gang.waiting.saturating_sub(sets.iter().map(|set| set.count).sum());
        Some(Self { main, needed, hoped: needed + u64::from(beyond) })
    }
}

/// A node, as the gang's main pod set sees it.
struct Spot<'a> {
    node: NodeId,
    /// As in [`NodePath`].
    path: &'a [Option<usize>],
    room: u32,
    preference: Preference,
    members: u32,
}

struct Survey<'a> {
    /// Sorted by path.
    spots: Vec<Spot<'a>>,
    /// The required domain of the members that have a node.
    home: Option<usize>,
    extent: Extent<'a>,
}

/// How well a required domain suits the gang. The least is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DomainScore {
    /// By how much the domain falls short of the room hoped for.
    shortfall: u64,
    worst_preference: Preference,
    preferred_domains: Vec<usize>,
    room: u64,
}

/// The fewest domains at each preferred level that have enough room.
#[derive(Default)]
struct Cover {
    counts: Vec<usize>,
    nodes: Vec<FixedBitSet>,
}

impl<'a> Survey<'a> {
    fn new<'p: 'a>(
        ledger: &mut Ledger,
        gang: &Gang,
        extent: Extent<'a>,
        places: impl Iterator<Item = &'p NodePath>,
    ) -> Self {
        let shape = &extent.main.shape;
        let fit = Fit::by_lasting_rules(ledger, &gang.incoming(extent.main));
        let mut open = ledger.nodes_mut().candidates(shape);
        gang.within.iter().for_each(|within| open.intersect_with(within));
        let mut members = FxHashMap::<_, u32>::default();
        gang.occupied.iter().for_each(|node| *members.entry(node).or_default() += 1);
        let spot = |NodePath { node, path }: &'p NodePath| {
            Some(Spot {
                node: *node,
                path,
                room: if open.contains(node.0) { fit.room(ledger, *node) } else { 0 },
                preference: node_rules::preference(&shape.constraints, ledger.nodes().check(*node)?),
                members: members.get(node).copied().unwrap_or(0),
            })
        };
        let spots: Vec<_> = places.filter_map(spot).collect();

        // An edit to the spec can leave the members in several domains.
        let members_in = |spots: &&[Spot]| spots.iter().map(|spot| spot.members).sum::<u32>();
        let home = spots
            .chunk_by(|a, b| a.path[0] == b.path[0])
            .filter(|it| members_in(it) > 0)
            .max_by_key(members_in);
        Self { home: home.and_then(|spots| spots[0].path[0]), spots, extent }
    }

    /// The scopes that may hold the pod sets, the best first.
    fn scopes(&self, ledger: &mut Ledger, gang: &Gang, sets: &[PodSet], confined: bool) -> Vec<Scope> {
        let mut domains: Vec<_> = self.domains().collect();
        for set in sets.iter().take(if confined { MAX_SETS_CHECKED } else { 0 }) {
            let (fit, candidates) = (
                Fit::by_lasting_rules(ledger, &gang.incoming(set)),
                ledger.nodes_mut().candidates(&set.shape),
            );
            domains.retain(|spots| {
                let mut nodes = spots.iter().map(|spot| spot.node).filter(|node| candidates.contains(node.0));
                let mut lacking = set.count;
                lacking == 0
                    || nodes.any(|node| {
                        lacking = lacking.saturating_sub(fit.room(ledger, node));
                        lacking == 0
                    })
            });
        }
        // A domain that has room for each pod set alone may still lack it for all together.
        if confined && sets.len() > 1 {
            domains
                .retain(|spots| packing::adds_up(ledger.nodes(), sets, spots.iter().map(|spot| spot.node)));
        }
        let mut ranked: Vec<_> = domains.into_iter().map(|spots| (self.score(spots), spots)).collect();
        ranked.sort_by(|((a, _), _), ((b, _), _)| a.cmp(b));
        let best = ranked.into_iter().take(MAX_DOMAINS);
        best.map(|((_, cover), spots)| cover.scope(spots, confined).narrowed(gang)).collect()
    }

    /// The required domains that the gang may use.
    fn domains(&self) -> impl Iterator<Item = &[Spot<'a>]> {
        let all = self.spots.chunk_by(|a, b| a.path[0] == b.path[0]);
        all.filter(|spots| self.home.is_none() || spots[0].path[0] == self.home)
    }

    fn score(&self, spots: &[Spot]) -> (DomainScore, Cover) {
        let total = room(spots.iter());
        let extent = self.extent.hoped.min(total).max(self.extent.needed.min(total));
        // The more preferred nodes alone are planned for, if they are enough.
        let mut by_preference = BTreeMap::<_, u64>::new();
        spots
            .iter()
            .for_each(|spot| *by_preference.entry(spot.preference).or_default() += u64::from(spot.room));
        let mut sum = 0;
        let enough = by_preference.into_iter().find(|(_, room)| {
            sum += room;
            sum >= extent
        });
        let worst_preference = enough.map(|(preference, _)| preference).unwrap_or_default();
        let preferred: Vec<_> =
            spots.iter().filter(|spot| spot.preference <= worst_preference || spot.members > 0).collect();
        let cover = Cover::new(&preferred, 1, extent);
        let shortfall = self.extent.hoped.saturating_sub(total);
        (
            DomainScore { shortfall, worst_preference, preferred_domains: cover.counts.clone(), room: total },
            cover,
        )
    }
}

impl Cover {
    /// Domains that have members come free. Then the roomiest are taken, and for what is left the one
    /// that needs the fewest domains below it, and is tightest.
    fn new(spots: &[&Spot], level: usize, extent: u64) -> Self {
        if spots.first().is_none_or(|spot| level >= spot.path.len()) {
            return Self::default();
        }
        let room = |spots: &[&Spot]| room(spots.iter().copied());
        let domains =
            spots.chunk_by(|a, b| a.path[level] == b.path[level]).filter(|it| it[0].path[level].is_some());
        let (mut chosen, mut others): (Vec<_>, Vec<_>) =
            domains.partition(|it| it.iter().any(|spot| spot.members > 0));
        others.sort_by_cached_key(|spots| room(spots));
        let mut left = extent.saturating_sub(chosen.iter().map(|spots| room(spots)).sum());
        while let Some(roomiest) = others.last().copied().filter(|spots| left > 0 && room(spots) > 0) {
            let enough = others.iter().copied().filter(|spots| room(spots) >= left);
            let next = match room(roomiest) >= left {
                true => enough.min_by_key(|spots| Self::new(spots, level + 1, left).counts),
                false => others.pop(),
            };
            left = left.saturating_sub(next.map_or(left, room));
            chosen.extend(next);
        }
        chosen.sort_by_key(|spots| spots[0].path[level]);
        let inside = chosen.concat();
        let mut cover = Self::new(&inside, level + 1, extent);
        // Nodes that lack the label are as far from each other as can be.
        cover.counts.insert(0, if left > 0 { usize::MAX } else { chosen.len() });
        cover.nodes.push(nodes_of(inside.into_iter()));
        cover
    }

    fn scope(self, domain: &[Spot], confined: bool) -> Scope {
        Scope { within: confined.then(|| nodes_of(domain.iter())), near: self.nodes }
    }
}

fn room<'a>(spots: impl Iterator<Item = &'a Spot<'a>>) -> u64 {
    spots.map(|spot| u64::from(spot.room)).sum()
}

fn nodes_of<'a>(spots: impl Iterator<Item = &'a Spot<'a>>) -> FixedBitSet {
    spots.map(|spot| spot.node.0).collect()
}

/// As many pods of `main` as ask for what all the pod sets do, of its GPUs or else its CPU.
fn in_pods_of(main: &PodSet, sets: &[PodSet]) -> u64 {
    let requests = &main.shape.requests;
    let resource = requests.accelerator().unwrap_or(&Resource::Cpu);
    let sum = |resource| {
        sets.iter().map(|it| it.shape.requests.get(resource) * Amount::from(it.count)).sum::<Amount>()
    };
    let pods = match requests.get(resource) {
        0 => sets.iter().map(|set| Amount::from(set.count)).sum(),
        each => (sum(resource) + each - 1) / each,
    };
    u32::try_from(pods).unwrap_or(u32::MAX).into()
}
