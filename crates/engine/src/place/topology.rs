//! Which nodes a gang's placement looks at, and which of them first.
//!
//! Domains are measured in pods of the gang's main want. That only orders them; whether the gang fits in
//! one is for the placement to find.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Gang, Want, packing, shortlist};
use crate::ledger::{Ledger, NodeId, Nodes, Place};
use crate::model::{Amount, Layout, Name, Resource, Shape};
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

#[derive(Clone, Copy)]
pub enum Among {
    /// A few of the best domains, or none. It is for a first try, as the gang may fit only elsewhere.
    Shortlist,
    All,
}

/// The scopes that may hold the wants, the best first. Each is one domain of the required keys and of
/// the `implied` ones.
pub fn scopes(
    ledger: &mut Ledger,
    gang: &Gang,
    wants: &[Want],
    implied: &[Name],
    among: Among,
) -> Vec<Scope> {
    let required = [&gang.layout.required, implied].concat();
    let confined = !required.is_empty();
    let demand = Demand::of(gang, wants).filter(|_| confined || !gang.layout.preferred.is_empty());
    let demand = match (demand, among) {
        (None, Among::All) => return vec![Scope::default().narrowed(gang)],
        (Some(demand), Among::All) => demand,
        (Some(demand), Among::Shortlist) if gang.occupied.is_empty() => demand,
        (_, Among::Shortlist) => return Vec::new(),
    };
    let domains = ledger.nodes_mut().domains(&required, &gang.layout.preferred);
    let places = match among {
        Among::Shortlist => {
            shortlist::of(ledger, gang, (demand.main, demand.hoped), (&domains, if confined { 1 } else { 2 }))
        }
        Among::All => domains.places.iter().collect(),
    };
    if places.is_empty() {
        return Vec::new();
    }
    Survey::new(ledger, gang, demand, places.into_iter()).scopes(ledger, gang, wants, confined)
}

/// The scope for pods that join the gang's members. `None` if those do not show which domain that is.
pub fn beside_members(ledger: &mut Ledger, gang: &Gang, want: &Want) -> Option<Scope> {
    let Layout { required, preferred, .. } = gang.layout;
    if required.is_empty() && preferred.is_empty() {
        return Some(Scope::default());
    }
    let (demand, domains) =
        (Demand::of(gang, std::slice::from_ref(want))?, ledger.nodes_mut().domains(required, preferred));
    let survey = Survey::new(ledger, gang, demand, domains.places.iter());
    let spots = survey.domains().next().filter(|_| required.is_empty() || survey.home.is_some())?;
    Some(survey.rank(spots).1.scope(spots, !required.is_empty()))
}

/// The domain of the required keys that comes nearest to holding the wants.
pub fn roomiest(ledger: &mut Ledger, gang: &Gang, wants: &[Want]) -> Scope {
    let Layout { required, preferred, .. } = gang.layout;
    let within = Demand::of(gang, wants).filter(|_| !required.is_empty()).map(|demand| {
        let domains = ledger.nodes_mut().domains(required, preferred);
        let survey = Survey::new(ledger, gang, demand, domains.places.iter());
        let spots = survey.domains().min_by_key(|spots| Reverse((room(spots.iter()), spots.len())));
        nodes_of(spots.unwrap_or_default().iter())
    });
    Scope { within, near: Vec::new() }
}

#[derive(Clone, Copy)]
struct Demand<'a> {
    main: &'a Want,
    /// The wants, in pods of the main one.
    needed: u64,
    /// With the members that wait beyond them.
    hoped: u64,
}

impl<'a> Demand<'a> {
    /// `None` if nothing is wanted.
    fn of(gang: &Gang, wants: &'a [Want]) -> Option<Self> {
        let main =
            wants.iter().max_by_key(|want| (want.shape.requests.accelerator().is_some(), want.count))?;
        let needed = in_pods_of(main, wants);
        let beyond = gang.waiting.saturating_sub(wants.iter().map(|want| want.count).sum());
        Some(Self { main, needed, hoped: needed + u64::from(beyond) })
    }
}

/// A node, as the gang's main want sees it.
struct Spot<'a> {
    node: NodeId,
    /// As in [`Place`].
    path: &'a [Option<usize>],
    room: u32,
    liking: Liking,
    members: u32,
}

struct Survey<'a> {
    /// Sorted by path.
    spots: Vec<Spot<'a>>,
    /// The required domain of the members that have a node.
    home: Option<usize>,
    demand: Demand<'a>,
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

impl<'a> Survey<'a> {
    fn new<'p: 'a>(
        ledger: &mut Ledger,
        gang: &Gang,
        demand: Demand<'a>,
        places: impl Iterator<Item = &'p Place>,
    ) -> Self {
        let shape = &demand.main.shape;
        let fit = Fit::by_lasting_rules(ledger, &gang.newcomer(demand.main));
        let mut open = ledger.nodes_mut().candidates(shape);
        gang.within.iter().for_each(|within| open.intersect_with(within));
        let mut members = FxHashMap::<_, u32>::default();
        gang.occupied.iter().for_each(|node| *members.entry(node).or_default() += 1);
        let spot = |Place { node, path }: &'p Place| {
            Some(Spot {
                node: *node,
                path,
                room: if open.contains(node.0) { fit.room(ledger, *node) } else { 0 },
                liking: rules::liking(&shape.constraints, ledger.nodes().check(*node)?),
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
        Self { home: home.and_then(|spots| spots[0].path[0]), spots, demand }
    }

    /// Those that may hold the wants, the best first.
    fn scopes(&self, ledger: &mut Ledger, gang: &Gang, wants: &[Want], confined: bool) -> Vec<Scope> {
        let mut domains: Vec<_> = self.domains().collect();
        for want in wants.iter().take(MAX_WANTS_CHECKED).filter(|_| confined) {
            let (fit, candidates) = (
                Fit::by_lasting_rules(ledger, &gang.newcomer(want)),
                ledger.nodes_mut().candidates(&want.shape),
            );
            domains.retain(|spots| {
                let mut nodes = spots.iter().map(|spot| spot.node).filter(|node| candidates.contains(node.0));
                let mut lacking = want.count;
                lacking == 0
                    || nodes.any(|node| {
                        lacking = lacking.saturating_sub(fit.room(ledger, node));
                        lacking == 0
                    })
            });
        }
        // What one want has room for also adds up.
        if confined && wants.len() > 1 {
            domains
                .retain(|spots| packing::adds_up(ledger.nodes(), wants, spots.iter().map(|spot| spot.node)));
        }
        let mut ranked: Vec<_> = domains.into_iter().map(|spots| (self.rank(spots), spots)).collect();
        ranked.sort_by(|((a, _), _), ((b, _), _)| a.cmp(b));
        let best = ranked.into_iter().take(MAX_DOMAINS);
        best.map(|((_, plan), spots)| plan.scope(spots, confined).narrowed(gang)).collect()
    }

    /// The required domains that the gang may use.
    fn domains(&self) -> impl Iterator<Item = &[Spot<'a>]> {
        let all = self.spots.chunk_by(|a, b| a.path[0] == b.path[0]);
        all.filter(|spots| self.home.is_none() || spots[0].path[0] == self.home)
    }

    fn rank(&self, spots: &[Spot]) -> (Rank, Plan) {
        let total = room(spots.iter());
        let demand = self.demand.hoped.min(total).max(self.demand.needed.min(total));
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
        let shortfall = self.demand.hoped.saturating_sub(total);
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

fn room<'a>(spots: impl Iterator<Item = &'a Spot<'a>>) -> u64 {
    spots.map(|spot| u64::from(spot.room)).sum()
}

fn nodes_of<'a>(spots: impl Iterator<Item = &'a Spot<'a>>) -> FixedBitSet {
    spots.map(|spot| spot.node.0).collect()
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
