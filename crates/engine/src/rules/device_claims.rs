//! A node must reach the devices that a pod's claims have, and have free ones for the claims that have none.

use rustc_hash::FxHashSet;

use super::allocator::Offer;
use super::allowance::Allowance;
use super::fit::{Newcomer, Rule, Site};
use crate::ledger::{Allotment, Devices, Ledger, NodeId};
use crate::model::*;

/// No more pods are counted on one node than the kubelet takes by default.
const MOST_PER_NODE: u32 = 110;

/// One claim of the newcomer: its own first, then the shared.
#[derive(Clone)]
struct Need {
    shared: Option<ObjectKey>,
    ask: Shared<DeviceAsk>,
    allocation: Option<Shared<Allocation>>,
}

struct DeviceClaims {
    needs: Vec<Need>,
    given_out: FxHashSet<Shared<DeviceId>>,
    allowance: Allowance,
    /// A claim's devices have been given to another too, by a write that landed late.
    clashes: bool,
}

impl DeviceClaims {
    fn of(ledger: &Ledger, newcomer: &Newcomer) -> Option<Self> {
        let (devices, identity) = (ledger.devices(), &newcomer.occupant.identity);
        if newcomer.shape.devices.is_empty() && identity.device_claims.is_none() {
            return None;
        }
        let mut own_keys = identity.own_device_claims();
        let own = newcomer.shape.devices.iter().map(|ask| {
            let allocation = own_keys.next().and_then(|key| devices.allocation(&key).cloned());
            Need { shared: None, ask: ask.clone(), allocation }
        });
        let shared = identity.shared_device_claims().map(|key| Need {
            ask: devices.claim(&key).map(|claim| claim.ask.clone()).unwrap_or_default(),
            allocation: devices.allocation(&key).cloned(),
            shared: Some(key),
        });
        let needs: Vec<_> = own.chain(shared).collect();
        // A claim that no pod holds has one charge of its own.
        let unheld =
            needs.iter().filter(|need| need.shared.as_ref().is_none_or(|key| !devices.is_promised(key)));
        let mut picks = unheld.flat_map(|need| &need.allocation).flat_map(|it| &it.picks);
        let clashes = picks.any(|pick| devices.takers(&pick.device) > 1);
        Some(Self {
            needs,
            given_out: FxHashSet::default(),
            allowance: Allowance::of(ledger, newcomer),
            clashes,
        })
    }

    fn offer<'a>(&self, site: &'a Site) -> Offer<'a> {
        Offer::new(site.ledger.devices(), site.node, site.pools(), &self.given_out, self.allowance.clone())
    }
}

/// The allocations of one more pod. Its shared claims are settled from then on.
fn serve(needs: &mut [Need], offer: &mut Offer, node: &Node) -> Result<Vec<Allotment>, Rejection> {
    let mut reaches = needs.iter().filter_map(|need| need.allocation.as_ref()?.reach.as_ref());
    if !reaches.all(|terms| terms.iter().any(|term| term.matches(node))) {
        return Err(Rejection::DevicesOutOfReach);
    }
    let asks: Vec<_> =
        needs.iter().filter(|need| need.allocation.is_none()).map(|need| need.ask.clone()).collect();
    let mut fresh = offer.take(&asks)?.into_iter().map(Shared::new);
    let allot = |need: &mut Need| {
        let allocation = need.allocation.clone().or_else(|| fresh.next()).unwrap_or_default();
        if need.shared.is_some() {
            need.allocation = Some(allocation.clone());
        }
        Allotment { shared: need.shared.clone(), allocation }
    };
    Ok(needs.iter_mut().map(allot).collect())
}

pub(super) fn set_up(ledger: &mut Ledger, newcomer: &Newcomer) -> Option<Box<dyn Rule>> {
    DeviceClaims::of(ledger, newcomer).map(|rule| Box::new(rule) as _)
}

impl Rule for DeviceClaims {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        if self.clashes {
            return Err(Rejection::Devices);
        }
        let (mut needs, mut offer) = (self.needs.clone(), self.offer(site));
        serve(&mut needs, &mut offer, site.node)?;
        if needs.iter().all(|need| need.allocation.is_some()) {
            return Ok(u32::MAX);
        }
        Ok(1 + (1..MOST_PER_NODE).take_while(|_| serve(&mut needs, &mut offer, site.node).is_ok()).count()
            as u32)
    }

    fn take(&mut self, site: &Site, count: u32) {
        let mut offer = self.offer(site);
        for allotment in
            (0..count).filter_map(|_| serve(&mut self.needs, &mut offer, site.node).ok()).flatten()
        {
            self.given_out.extend(allotment.allocation.picks.iter().map(|pick| pick.device.clone()));
        }
        self.allowance = offer.allowance;
    }
}

/// What the next such pod gets on the node. Empty if it has no claims, or they cannot be met there.
pub fn allotments(ledger: &Ledger, newcomer: &Newcomer, id: NodeId) -> Vec<Allotment> {
    let Some((mut rule, node)) = DeviceClaims::of(ledger, newcomer).zip(ledger.nodes().get(id).node.as_ref())
    else {
        return Vec::new();
    };
    let site = Site { ledger, id, node, taken: 0 };
    let mut offer = rule.offer(&site);
    serve(&mut rule.needs, &mut offer, node).unwrap_or_default()
}

/// Whether where the first pod goes settles where the devices of a shared claim are.
pub fn is_undecided(devices: &Devices, pod: &Identity) -> bool {
    pod.shared_device_claims().any(|key| devices.allocation(&key).is_none())
}

/// The first claim that no node could serve.
pub fn check(devices: &Devices, pod: &Pod) -> Result<(), (Name, DeviceTrouble)> {
    let own = pod.identity.own_device_claims().map(|key| (key, true));
    own.chain(pod.identity.shared_device_claims().map(|key| (key, false))).try_for_each(|(key, is_own)| {
        let trouble = match devices.claim(&key) {
            None if key.1.is_empty() => Some(DeviceTrouble::NotMade),
            None => Some(DeviceTrouble::Missing),
            Some(claim) if is_own && claim.controller != Some(pod.uid) => Some(DeviceTrouble::NotOwned),
            Some(claim) => claim.trouble.clone().or_else(|| {
                let mut choices = claim.ask.requests.iter().flatten().filter(|_| claim.allocation.is_none());
                Some(DeviceTrouble::NoClass(
                    choices.find(|it| devices.class(&it.class).is_none())?.class.clone(),
                ))
            }),
        };
        trouble.map_or(Ok(()), |trouble| Err((key.1, trouble)))
    })
}
