//! Ranks the domains that a branch may take.
//!
//! Domains are measured in pods of the branch's main pod set. That only orders them; whether the branch fits in
//! one is for the descent to find. The tightest comes first, so that whole ones stay free for the next large job.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::cover::{Cover, Spot, nodes_of, room};
use super::scope::Scope;
use super::suitability::Suitabilities;
use super::supply::{FreeRoom, Supply};
use super::tree::{Branch, Level};
use super::{Gang, PodSet, shortlist};
use crate::inventory::node_rules::{self, Preference};
use crate::inventory::{Domains, NodePath};
use crate::ledger::Ledger;
use crate::model::{Amount, Name, Resource};

/// The most domains that one branch tries from one survey.
pub const MAX_DOMAINS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Among {
    /// A few of the best domains, or none. It is for a first try, as the branch may fit only elsewhere.
    Shortlist,
    All,
}

/// Where in the scope a branch may go.
pub struct Question<'a> {
    pub gang: &'a Gang<'a>,
    pub level: &'a Level<'a>,
    pub branch: &'a Branch<'a>,
    /// All that are under the branch.
    pub sets: &'a [PodSet],
    pub scope: &'a Scope,
    /// The nodes of the domains that exclusive segments have.
    pub taken: &'a FixedBitSet,
    /// Keys that count as required, besides the level's.
    pub implied: &'a [Name],
}

/// How much room a branch needs, in pods of its main pod set.
#[derive(Clone, Copy)]
struct Extent<'a> {
    main: &'a PodSet,
    needed: u64,
    /// This also counts the members that wait beyond the minimum.
    hoped: u64,
}

struct Survey<'a, P> {
    /// Sorted by path.
    spots: Vec<Spot<'a>>,
    /// The prices of each spot's room.
    prices: Vec<Vec<P>>,
    /// The spots of each required domain that the branch may use.
    domains: Vec<Range<usize>>,
    extent: Extent<'a>,
}

/// How well a required domain suits the branch. The least is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DomainScore {
    /// By how much the domain falls short of the room hoped for.
    shortfall: u64,
    /// How far it is from the nodes that the levels above prefer.
    distance: usize,
    worst_preference: Preference,
    preferred_domains: Vec<usize>,
    room: u64,
}

impl Question<'_> {
    /// The scopes that may hold the branch, the best first. Each is listed as often as it may hold one of so many
    /// `copies` of the branch.
    pub fn scopes<S: Supply>(
        &self,
        ledger: &mut Ledger,
        supply: &S,
        among: Among,
        copies: usize,
    ) -> Vec<Scope> {
        let Some(extent) = self.extent() else { return Vec::new() };
        let (domains, is_confined) = (self.domains(ledger), self.is_confined());
        let places = match among {
            Among::All => self.places(&domains),
            Among::Shortlist
                if S::IS_FREE && self.branch.occupied.is_empty() && self.branch.levels.is_empty() =>
            {
                let steps = (&*domains, if is_confined { 1 } else { 2 });
                let wanted = (extent.main, extent.hoped, copies);
                shortlist::of(ledger, self.gang, wanted, steps, self.scope)
            }
            Among::Shortlist => Vec::new(),
        };
        if places.is_empty() {
            return Vec::new();
        }
        let mut survey = self.survey(ledger, supply, extent, &places, copies);
        if is_confined {
            survey
                .domains
                .retain(|spots| room(survey.spots[spots.clone()].iter()) >= extent.main.count.into());
        }
        if is_confined && self.sets.len() > 1 {
            let nodes =
                |spots: &Range<usize>| survey.spots[spots.clone()].iter().map(|spot| spot.node).collect();
            let mut listed = Vec::from_iter(survey.domains.iter().map(|spots| (spots.clone(), nodes(spots))));
            supply.narrow(ledger, self.gang, self.sets, &mut listed);
            survey.domains = listed.into_iter().map(|(spots, _)| spots).collect();
        }
        self.round_to_segments(ledger, &mut survey);

        let scored = Vec::from_iter(survey.domains.iter().map(|spots| self.score(&survey, spots)));
        let mut ranked = Vec::new();
        for (index, (spots, (score, _))) in survey.domains.iter().zip(&scored).enumerate() {
            let mut prices = survey.prices[spots.clone()].concat();
            prices.sort();
            let most = if self.level.is_exclusive() { 1 } else { copies };
            for copy in 0..((score.room / extent.needed.max(1)) as usize).clamp(1, most) {
                let own = prices.iter().skip(copy * extent.needed as usize).take(extent.needed as usize);
                ranked.push((own.fold(S::Price::default(), |sum, price| sum + *price), score, index));
            }
        }
        ranked.sort();
        ranked.truncate(copies + MAX_DOMAINS);
        let mut scopes = FxHashMap::default();
        let scope = |(.., index): (_, _, usize)| {
            let new = || self.scope(&survey.spots[survey.domains[index].clone()], &scored[index].1);
            scopes.entry(index).or_insert_with(new).clone()
        };
        ranked.into_iter().map(scope).collect()
    }

    /// The branch's own domain or, if it has none, the one that comes nearest to holding it.
    pub fn roomiest(&self, ledger: &mut Ledger) -> Scope {
        let (Some(extent), false) = (self.extent(), self.level.topology.is_empty()) else {
            return self.scope.clone();
        };
        let domains = self.domains(ledger);
        let mut survey = self.survey(ledger, &FreeRoom::for_sets(&[]), extent, &self.places(&domains), 1);
        let raw = Vec::from_iter(survey.domains.iter().map(|spots| room(survey.spots[spots.clone()].iter())));
        self.round_to_segments(ledger, &mut survey);
        let size = |(spots, raw): &(&Range<usize>, u64)| {
            Reverse((room(survey.spots[(*spots).clone()].iter()), *raw, spots.len()))
        };
        match survey.domains.iter().zip(raw).min_by_key(size) {
            Some((spots, _)) => self.scope(&survey.spots[spots.clone()], &self.score(&survey, spots).1),
            None => Scope { within: Some(FixedBitSet::new()), near: Vec::new() },
        }
    }

    /// Whether the branch has members, and their nodes do not show which domain it must stay in.
    pub fn has_lost_its_domain(&self, ledger: &mut Ledger) -> bool {
        self.is_confined()
            && !self.branch.occupied.is_empty()
            && self.domains(ledger).home(&self.branch.occupied).is_none()
    }

    fn is_confined(&self) -> bool {
        !self.level.topology.required.is_empty() || !self.implied.is_empty()
    }

    fn domains(&self, ledger: &mut Ledger) -> std::sync::Arc<Domains> {
        let topology = self.level.topology;
        ledger.nodes_mut().domains(&[&topology.required, self.implied].concat(), &topology.preferred)
    }

    /// The nodes in the scope, and in the domain of the branch's members if it has any.
    fn places<'d>(&self, domains: &'d Domains) -> Vec<&'d NodePath> {
        let home = if self.is_confined() { domains.home(&self.branch.occupied) } else { None };
        let Some(mut nodes) = home.map(|node| domains.beside(node)) else {
            return domains.among(self.scope.within.as_ref());
        };
        self.scope.within.iter().for_each(|within| nodes.intersect_with(within));
        domains.among(Some(&nodes))
    }

    /// `None` if there are no pods.
    fn extent(&self) -> Option<Extent<'_>> {
        let main =
            self.sets.iter().max_by_key(|set| (set.shape.requests.accelerator().is_some(), set.count))?;
        let needed = in_pods_of(main, self.sets);
        let beyond = self.branch.waiting.saturating_sub(self.sets.iter().map(|set| set.count).sum());
        Some(Extent { main, needed, hoped: needed + u64::from(beyond) })
    }

    fn survey<'s, S: Supply>(
        &self,
        ledger: &mut Ledger,
        supply: &S,
        extent: Extent<'s>,
        places: &[&'s NodePath],
        copies: usize,
    ) -> Survey<'s, S::Price> {
        let most = u32::try_from(extent.needed * copies as u64).unwrap_or(u32::MAX);
        let offers =
            supply.offers(ledger, self.gang, (extent.main, most), places.iter().map(|place| place.node));
        let mut members = FxHashMap::<_, u32>::default();
        self.branch.occupied.iter().for_each(|node| *members.entry(node).or_default() += 1);
        let (mut spots, mut prices) = (Vec::with_capacity(places.len()), Vec::with_capacity(places.len()));
        let with_room =
            places.iter().zip(&offers).filter(|(_, offer)| offer.room > 0).map(|(place, _)| place.node.0);
        let suitabilities =
            Suitabilities::among(&with_room.collect(), ledger.nodes(), self.gang, &extent.main.shape);
        for (NodePath { node, path }, offer) in places.iter().zip(offers) {
            let Some(found) = ledger.nodes().check(*node) else { continue };
            let preference = Preference {
                suitability: suitabilities.of(*node),
                ..node_rules::preference(&extent.main.shape.constraints, found)
            };
            let members = members.get(node).copied().unwrap_or(0);
            spots.push(Spot { node: *node, path, room: offer.room, preference, members });
            prices.push(offer.prices);
        }

        let (mut domains, mut start) = (Vec::new(), 0);
        let own = ledger.nodes_mut().domains(&self.level.topology.required, &self.level.topology.preferred);
        let must_be_alone = self.level.is_exclusive() && own.home(&self.branch.occupied).is_none();
        for domain in spots.chunk_by(|a, b| a.path[0] == b.path[0]) {
            if !must_be_alone || own.beside(domain[0].node).is_disjoint(self.taken) {
                domains.push(start..start + domain.len());
            }
            start += domain.len();
        }
        Survey { spots, prices, domains, extent }
    }

    /// Room that is too scattered for one of the main pod set's segments is of no use to the branch.
    fn round_to_segments<P>(&self, ledger: &mut Ledger, survey: &mut Survey<P>) {
        let (main, is_of_segment) = (survey.extent.main, self.level.rule.is_some());
        let rule = main.occupant.segment.as_ref().and_then(|segment| self.gang.layout.rule_of(segment));
        let Some(rule) = rule.filter(|rule| !is_of_segment && !rule.topology.required.is_empty()) else {
            return;
        };
        let domains = ledger.nodes_mut().domains(&rule.topology.required, &rule.topology.preferred);
        let mut usable = FxHashMap::<_, u32>::default();
        for spot in &survey.spots {
            let room = usable.entry((spot.path[0], domains.of(spot.node))).or_default();
            *room = room.saturating_add(spot.room);
        }
        let most = if rule.is_exclusive { 1 } else { u32::MAX };
        usable.iter_mut().for_each(|((_, domain), room)| {
            *room = domain.map_or(0, |_| (*room / rule.size).min(most) * rule.size)
        });
        for spot in &mut survey.spots {
            let left = usable.entry((spot.path[0], domains.of(spot.node))).or_default();
            spot.room = spot.room.min(*left);
            *left -= spot.room;
        }
    }

    fn score<P>(&self, survey: &Survey<P>, spots: &Range<usize>) -> (DomainScore, Cover) {
        let (spots, Extent { needed, hoped, .. }) = (&survey.spots[spots.clone()], survey.extent);
        let total = room(spots.iter());
        let extent = hoped.min(total).max(needed.min(total));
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
        let is_near =
            |near: &FixedBitSet| spots.iter().any(|spot| spot.room > 0 && near.contains(spot.node.0));
        let score = DomainScore {
            shortfall: hoped.saturating_sub(total),
            distance: self.scope.near.iter().position(is_near).unwrap_or(usize::MAX),
            worst_preference,
            preferred_domains: cover.counts.clone(),
            room: total,
        };
        (score, cover)
    }

    fn scope(&self, domain: &[Spot], cover: &Cover) -> Scope {
        let within =
            if self.is_confined() { Some(nodes_of(domain.iter())) } else { self.scope.within.clone() };
        Scope { within, near: [&cover.nodes[..], &self.scope.near].concat() }
    }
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
