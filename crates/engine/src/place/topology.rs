//! Which nodes a gang's placement looks at, and which of them first.
//!
//! Domains are measured in pods of the gang's main want. That only orders them; whether the gang fits in
//! one is for the placement to find.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Gang, Want, packing};
use crate::ledger::{Ledger, NodeId, Nodes};
use crate::model::{Amount, Name, Resource, Shape};
use crate::rules::{self, Fit, Liking};

/// The most domains that one decision tries.
const MAX_DOMAINS: usize = 256;
/// So many wants are checked against each domain before it is tried.
const MAX_WANTS_CHECKED: usize = 8;

#[derive(Default)]
pub struct Scope {
    /// `None` for all nodes.
    pub within: Option<FixedBitSet>,
    /// Ever wider sets of nodes, to be used in this order.
    pub near: Vec<FixedBitSet>,
}

impl Scope {
    fn narrowed(mut self, gang: &Gang) -> Self {
        if let Some(allowed) = &gang.within {
            self.within.get_or_insert_with(|| allowed.clone()).intersect_with(allowed);
        }
        self.near.extend(gang.favoured.clone().filter(|_| self.near.is_empty()));
        self
    }

    pub fn candidates(&self, nodes: &mut Nodes, shape: &Shape) -> FixedBitSet {
        let mut candidates = nodes.candidates(shape);
        self.within.iter().for_each(|within| candidates.intersect_with(within));
        candidates
    }
}

/// The scopes that may hold the wants, the best first. Each is one domain of the required keys and of
/// the `implied` ones.
pub fn scopes(
    ledger: &mut Ledger,
    gang: &Gang,
    wants: &[Want],
    implied: &[Name],
) -> impl Iterator<Item = Scope> + use<> {
    let required: Vec<_> = gang.layout.required.iter().chain(implied).collect();
    let confined = !required.is_empty();
    let survey =
        (confined || !gang.layout.preferred.is_empty()).then(|| Survey::new(ledger, gang, wants, &required));
    let Some(survey) = survey.flatten() else {
        return Vec::from([Scope::default().narrowed(gang)]).into_iter();
    };

    let mut domains: Vec<_> = survey.domains().collect();
    for want in wants.iter().take(MAX_WANTS_CHECKED).filter(|_| confined) {
        let (fit, candidates) =
            (Fit::by_lasting_rules(ledger, &gang.newcomer(want)), ledger.nodes_mut().candidates(&want.shape));
        domains.retain(|spots| {
            let nodes = spots.iter().map(|spot| spot.node).filter(|node| candidates.contains(node.0));
            nodes.map(|node| u64::from(fit.room(ledger, node))).sum::<u64>() >= want.count.into()
        });
    }
    domains.retain(|spots| {
        !confined || packing::adds_up(ledger.nodes(), wants, spots.iter().map(|spot| spot.node))
    });
    let mut ranked: Vec<_> = domains.into_iter().map(|spots| (survey.rank(spots), spots)).collect();
    ranked.sort_by(|((a, _), _), ((b, _), _)| a.cmp(b));
    let scopes = ranked
        .into_iter()
        .take(MAX_DOMAINS)
        .map(|((_, plan), spots)| plan.scope(spots, confined).narrowed(gang));
    scopes.collect::<Vec<_>>().into_iter()
}

/// The scope for pods that join the gang's members. `None` if those do not show which domain that is.
pub fn beside_members(ledger: &mut Ledger, gang: &Gang, want: &Want) -> Option<Scope> {
    let required: Vec<_> = gang.layout.required.iter().collect();
    if required.is_empty() && gang.layout.preferred.is_empty() {
        return Some(Scope::default());
    }
    let survey = Survey::new(ledger, gang, std::slice::from_ref(want), &required)?;
    let spots = survey.domains().next().filter(|_| required.is_empty() || survey.home.is_some())?;
    Some(survey.rank(spots).1.scope(spots, !required.is_empty()))
}

/// The domain of the required keys that comes nearest to holding the wants.
pub fn roomiest(ledger: &mut Ledger, gang: &Gang, wants: &[Want]) -> Scope {
    let required: Vec<_> = gang.layout.required.iter().collect();
    let survey = (!required.is_empty()).then(|| Survey::new(ledger, gang, wants, &required)).flatten();
    let within = survey.map(|survey| {
        let spots = survey.domains().min_by_key(|spots| Reverse((room(spots.iter()), spots.len())));
        nodes_of(spots.unwrap_or_default().iter())
    });
    Scope { within, near: Vec::new() }
}

/// A node, as the gang's main want sees it.
struct Spot {
    node: NodeId,
    /// Its required domain, then its domain at each preferred level, from the widest. `None` from the first
    /// label that it lacks. Each number stands for the whole path so far, as racks may share a name.
    path: Vec<Option<usize>>,
    room: u32,
    liking: Liking,
    members: u32,
}

struct Survey {
    /// Sorted by path. Nodes that lack a required label are left out.
    spots: Vec<Spot>,
    /// The required domain of the members that have a node.
    home: Option<usize>,
    /// The wants, in pods of the main one.
    needed: u64,
    /// With the members that wait beyond them.
    hoped: u64,
}

/// The least is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// By how much the domain falls short of the room hoped for.
    shortfall: u64,
    worst_liking: Liking,
    preferred_domains: Vec<usize>,
    room: u64,
}

/// The fewest domains at each preferred level that have enough room.
#[derive(Default)]
struct Plan {
    counts: Vec<usize>,
    nodes: Vec<FixedBitSet>,
}

impl Survey {
    /// `None` if nothing is wanted.
    fn new(ledger: &mut Ledger, gang: &Gang, wants: &[Want], required: &[&Name]) -> Option<Self> {
        let main =
            wants.iter().max_by_key(|want| (want.shape.requests.accelerator().is_some(), want.count))?;
        let (fit, candidates) =
            (Fit::by_lasting_rules(ledger, &gang.newcomer(main)), ledger.nodes_mut().candidates(&main.shape));
        let nodes = ledger.nodes();
        let mut members = FxHashMap::<_, u32>::default();
        gang.occupied.iter().for_each(|node| *members.entry(node).or_default() += 1);
        let levels = widest_first(nodes, &gang.layout.preferred);

        let mut numbers = FxHashMap::default();
        let mut spots = Vec::new();
        for (id, node) in nodes.ids().filter_map(|id| Some((id, nodes.check(id)?))) {
            let mut descend = |parent: usize, key: &Name| {
                let next = numbers.len() + 1;
                Some(*numbers.entry((parent, node.labels.get(key)?)).or_insert(next))
            };
            let Some(top) = required.iter().try_fold(0, |parent, key| descend(parent, key)) else { continue };
            let mut path = vec![Some(top)];
            levels
                .iter()
                .for_each(|key| path.push(path[path.len() - 1].and_then(|parent| descend(parent, key))));
            let is_open =
                candidates.contains(id.0) && gang.within.as_ref().is_none_or(|within| within.contains(id.0));
            let room = if is_open { fit.room(ledger, id) } else { 0 };
            let liking = rules::liking(&main.shape.constraints, node);
            spots.push(Spot {
                node: id,
                path,
                room,
                liking,
                members: members.get(&id).copied().unwrap_or(0),
            });
        }
        spots.sort_by(|a, b| a.path.cmp(&b.path));

        // An edit to the spec can leave the members in several domains.
        let members_in = |spots: &&[Spot]| spots.iter().map(|spot| spot.members).sum::<u32>();
        let home = spots
            .chunk_by(|a, b| a.path[0] == b.path[0])
            .filter(|it| members_in(it) > 0)
            .max_by_key(members_in);
        let needed = in_pods_of(main, wants);
        let beyond = gang.waiting.saturating_sub(wants.iter().map(|want| want.count).sum());
        Some(Self {
            home: home.and_then(|spots| spots[0].path[0]),
            spots,
            needed,
            hoped: needed + u64::from(beyond),
        })
    }

    /// The required domains that the gang may use.
    fn domains(&self) -> impl Iterator<Item = &[Spot]> {
        let all = self.spots.chunk_by(|a, b| a.path[0] == b.path[0]);
        all.filter(|spots| self.home.is_none() || spots[0].path[0] == self.home)
    }

    fn rank(&self, spots: &[Spot]) -> (Rank, Plan) {
        let total = room(spots.iter());
        let demand = self.hoped.min(total).max(self.needed.min(total));
        // The better liked nodes alone are planned for, if they are enough.
        let mut by_liking = BTreeMap::<_, u64>::new();
        spots.iter().for_each(|spot| *by_liking.entry(spot.liking).or_default() += u64::from(spot.room));
        let mut sum = 0;
        let enough = by_liking.into_iter().find(|(_, room)| {
            sum += room;
            sum >= demand
        });
        let worst_liking = enough.map(|(liking, _)| liking).unwrap_or_default();
        let pool: Vec<_> =
            spots.iter().filter(|spot| spot.liking <= worst_liking || spot.members > 0).collect();
        let plan = Plan::new(&pool, 1, demand);
        let shortfall = self.hoped.saturating_sub(total);
        (Rank { shortfall, worst_liking, preferred_domains: plan.counts.clone(), room: total }, plan)
    }
}

impl Plan {
    /// Domains that have members come free. Then the roomiest are taken, and for what is left the one
    /// that needs the fewest domains below it, and is tightest.
    fn new(spots: &[&Spot], level: usize, demand: u64) -> Self {
        if spots.first().is_none_or(|spot| level >= spot.path.len()) {
            return Self::default();
        }
        let room = |spots: &[&Spot]| room(spots.iter().copied());
        let domains =
            spots.chunk_by(|a, b| a.path[level] == b.path[level]).filter(|it| it[0].path[level].is_some());
        let (mut chosen, mut others): (Vec<_>, Vec<_>) =
            domains.partition(|it| it.iter().any(|spot| spot.members > 0));
        others.sort_by_cached_key(|spots| room(spots));
        let mut left = demand.saturating_sub(chosen.iter().map(|spots| room(spots)).sum());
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
        let mut plan = Self::new(&inside, level + 1, demand);
        // Nodes that lack the label are as far from each other as can be.
        plan.counts.insert(0, if left > 0 { usize::MAX } else { chosen.len() });
        plan.nodes.push(nodes_of(inside.into_iter()));
        plan
    }

    fn scope(self, domain: &[Spot], confined: bool) -> Scope {
        Scope { within: confined.then(|| nodes_of(domain.iter())), near: self.nodes }
    }
}

fn room<'a>(spots: impl Iterator<Item = &'a Spot>) -> u64 {
    spots.map(|spot| u64::from(spot.room)).sum()
}

fn nodes_of<'a>(spots: impl Iterator<Item = &'a Spot>) -> FixedBitSet {
    spots.map(|spot| spot.node.0).collect()
}

/// The keys by their number of values, so that it does not matter in which order they are written.
fn widest_first<'a>(nodes: &Nodes, keys: &'a [Name]) -> Vec<&'a Name> {
    let values = |key: &Name| {
        let of_nodes = nodes.ids().filter_map(|id| nodes.check(id)?.labels.get(key));
        rustc_hash::FxHashSet::from_iter(of_nodes).len()
    };
    let mut keys: Vec<_> =
        keys.iter().map(|key| (values(key), key)).filter(|(values, _)| *values > 0).collect();
    keys.sort_by_key(|(values, _)| *values);
    keys.into_iter().map(|(_, key)| key).collect()
}

/// As many pods of `main` as ask for what all the wants do, of its GPUs or else its CPU.
fn in_pods_of(main: &Want, wants: &[Want]) -> u64 {
    let requests = &main.shape.requests;
    let resource = requests.accelerator().unwrap_or(&Resource::Cpu);
    let sum = |resource| {
        wants.iter().map(|it| it.shape.requests.get(resource) * Amount::from(it.count)).sum::<Amount>()
    };
    let pods = match requests.get(resource) {
        0 => wants.iter().map(|want| Amount::from(want.count)).sum(),
        each => (sum(resource) + each - 1) / each,
    };
    u32::try_from(pods).unwrap_or(u32::MAX).into()
}
