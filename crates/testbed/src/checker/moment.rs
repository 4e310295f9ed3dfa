//! The cluster and Muster's statuses at one moment, and what they imply about a group that waits.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

use super::booked::Booked;
use super::cluster::*;
use super::history::GroupHistory;
use super::room::{Gang, Room, Site};
use super::{jobs, layouts};
use crate::testbed::Statuses;

pub struct Moment<'a> {
    pub cluster: &'a Cluster<'a>,
    pub statuses: &'a Statuses,
    pub histories: &'a BTreeMap<GroupId, GroupHistory>,
    /// The value of each PriorityClass that has ever existed.
    pub classes: &'a BTreeMap<Name, i32>,
    /// The lowest `maxPriority` that any queue has ever had.
    pub lowest_priority_cap: Option<i32>,
    /// The nodes that Muster may be keeping off, as they are unhealthy or their kubelets have rejected pods.
    pub avoided: Vec<&'a Name>,
    pub bookings: Vec<Booked>,
    /// A write to a ResourceClaim may be under way, whose devices Muster must not hand out.
    pub devices_are_in_doubt: bool,
    /// The victims of the evictions that Muster has just announced, and not yet marked.
    pub announced: BTreeSet<Uid>,
    /// The groups that [`Moment::keeps_room`]. Most do not, so checks that sum over all groups need only these.
    pub keepers: Vec<&'a GroupId>,
    pub now: Time,
}

impl<'a> Moment<'a> {
    /// Whether the group has room or quota beyond that of its bound pods.
    pub fn keeps_room(&self, id: &GroupId) -> bool {
        self.is_charged_beyond_pods(id)
            || self.statuses.groups.get(id).is_some_and(|status| status.reservation.is_some())
    }

    pub fn is_charged_beyond_pods(&self, id: &GroupId) -> bool {
        self.is_being_admitted(id)
            || !self.holds_of(id).is_empty()
            || !self.held_quota_of(id).is_empty()
            || !self.spares_of(id).is_empty()
    }

    /// Whether the group may not borrow, and might have to if it started beside all that runs now.
    pub fn may_lack_guarantee(&self, id: &GroupId) -> bool {
        let Some(spec) = self.cluster.spec(id).filter(|spec| spec.protected) else { return false };
        let mut most = requests_of(self.cluster.waiting(id));
        most.add(&beyond_pods(spec), 1);
        let has_claims = self.may_have_devices(id);
        self.limits_on(id, false).into_iter().any(|(queue, item, limit)| {
            has_claims
                || self.cluster.use_of(self.cluster.charged_to(queue), &item) + most.get(&item.1) > limit
        })
    }

    pub fn keepers_under(&self, queue: &Name) -> impl Iterator<Item = &'a GroupId> {
        self.keepers.iter().copied().filter(move |id| self.cluster.is_under(self.queue_of(id), queue))
    }

    pub fn holds_of(&self, id: &GroupId) -> &'a [HoldRecord] {
        self.statuses.groups.get(id).and_then(|status| status.run.as_ref()).map_or(&[], |run| &run.holds)
    }

    pub fn held_quota_of(&self, id: &GroupId) -> &'a Resources {
        self.statuses
            .groups
            .get(id)
            .and_then(|it| it.run.as_ref())
            .map_or(Resources::NONE, |run| &run.held_quota)
    }

    /// The node of each of its spares.
    pub fn spares_of(&self, id: &GroupId) -> &'a [Name] {
        self.statuses.groups.get(id).and_then(|status| status.run.as_ref()).map_or(&[], |run| &run.spares)
    }

    /// What one of its spares may be for. The status does not say which.
    fn spare_sizes(&self, id: &GroupId) -> impl Iterator<Item = &'a Resources> {
        let pods = self.cluster.members(id).map(|pod| &pod.template.shape.requests);
        pods.chain(self.holds_of(id).iter().map(|hold| &hold.requests))
    }

    /// The least and the most that its spares are charged of the item.
    fn spared(&self, id: &GroupId, item: &Item) -> (Amount, Amount) {
        let is_within = |node: &&Name| is_in_pool(self.cluster.objects.nodes.get(*node), item);
        match self.spares_of(id).iter().filter(is_within).count() as Amount {
            0 => (0, 0),
            count => {
                let each = || self.spare_sizes(id).map(|it| it.get(&item.1) * count);
                (each().min().unwrap_or(0), each().max().unwrap_or(0))
            }
        }
    }

    /// What the group's status lists as held, of the item, with the least that its spares take.
    pub fn held(&self, id: &GroupId, item: &Item) -> Amount {
        let node = |hold: &HoldRecord| self.cluster.objects.nodes.get(hold.node.as_ref()?);
        let within = self.holds_of(id).iter().filter(|hold| is_in_pool(node(hold), item));
        let on_no_node = if item.0.is_none() { self.held_quota_of(id).get(&item.1) } else { 0 };
        on_no_node
            + self.spared(id, item).0
            + within.map(|hold| hold.requests.get(&item.1) * Amount::from(hold.count)).sum::<Amount>()
    }

    /// Whether the group is in mid-admission, so that its waiting pods may have nodes that the API does not show.
    pub fn is_being_admitted(&self, id: &GroupId) -> bool {
        let pods = (None, Resource::Pods);
        let shown =
            self.cluster.members(id).filter(|pod| takes_room(pod)).count() as Amount + self.held(id, &pods);
        self.statuses.groups.get(id).is_none_or(|status| status.charged.get(&Resource::Pods) > shown)
    }

    pub fn is_preempting(&self, id: &GroupId) -> bool {
        self.statuses
            .groups
            .get(id)
            .and_then(|it| it.run.as_ref())
            .is_some_and(|run| run.preempted_at.is_some())
    }

    /// A hold for a late member has devices too, on a node that serves its requests from them.
    fn may_have_devices(&self, id: &GroupId) -> bool {
        let reservation = self.statuses.groups.get(id).and_then(|it| it.reservation.as_ref());
        let kept = self.holds_of(id).iter().map(|it| &it.requests).chain(reservation.map(|it| &it.demand));
        let mut kept = kept.chain(self.spare_sizes(id).filter(|_| !self.spares_of(id).is_empty()));
        self.histories[id].has_had_claims
            || kept.any(|it| it.iter().any(|(resource, _)| self.cluster.is_of_devices(resource)))
    }

    /// The most that the group is charged of the item beyond its bound pods. A hold may keep more devices than it lists.
    pub fn charged_beyond_pods(&self, id: &GroupId, item: &Item) -> Amount {
        let has_claims = self.may_have_devices(id);
        let is_unlisted =
            self.is_being_admitted(id) || !self.holds_of(id).is_empty() || !self.spares_of(id).is_empty();
        if has_claims && is_unlisted && self.cluster.is_of_devices(&item.1) {
            return Amount::from(u32::MAX);
        }
        let unbound = self.cluster.members(id).filter(|pod| pod.node.is_none());
        let (least, most) = self.spared(id, item);
        self.held(id, item) - least
            + most
            + if self.is_being_admitted(id) { requests_of(unbound).get(&item.1) } else { 0 }
    }

    /// Since when the pod's gang has run without giving up its room: as its status says, as far as that can be true.
    pub fn running_since(&self, id: &GroupId, pod: &Pod) -> Option<Time> {
        let run = self.statuses.groups.get(id).and_then(|status| status.run.as_ref());
        let shown =
            pod.stamp.as_ref()?.admitted_at.0 - run.map_or(0, |run| run.earlier_runtime.as_millis() as i64);
        Some(Time(shown).max(self.histories[id].earliest_start(pod)?))
    }

    /// The queue that the group is, or may be, charged to.
    pub fn queue_of(&self, id: &GroupId) -> Option<&'a Name> {
        self.statuses.groups.get(id).map(|status| &status.queue).or_else(|| self.cluster.queue_of(id))
    }

    /// A lone pod's time limit ends the job that made it, and so that job's later pods.
    pub fn may_have_timed_out(&self, id: &GroupId) -> bool {
        let lone = self.cluster.members(id).next().filter(|_| id.lone.is_some());
        let maker = lone.and_then(|pod| pod.template.maker());
        let is_of_maker = |it: &&GroupHistory| it.likenesses.iter().any(|pod| pod.template.maker() == maker);
        let siblings = maker.into_iter().flat_map(|_| self.histories.values()).filter(is_of_maker);
        siblings.chain([&self.histories[id]]).any(|history| history.may_have_timed_out(self.now))
    }

    pub fn groups_under(&self, queue: &Name) -> impl Iterator<Item = &'a GroupId> {
        self.cluster.groups.keys().filter(move |id| self.cluster.is_under(self.queue_of(id), queue))
    }

    /// The limits that the group must keep within: each queue, the item and the amount.
    pub fn limits_on(&self, id: &GroupId, may_borrow: bool) -> Vec<(&'a Name, Item, Amount)> {
        let lineage = self.queue_of(id).into_iter().flat_map(|queue| self.cluster.lineage(queue));
        let mut limits = Vec::new();
        for (queue, spec) in lineage {
            limits.extend(quotas(spec).map(|(item, amount)| (queue, item, amount)));
            if !may_borrow {
                limits.extend(guarantees(spec).map(|(item, amount)| (queue, item, amount)));
                let implied = if spec.reclaimable { self.implied_zeros(id) } else { Vec::new() };
                limits.extend(implied.into_iter().map(|resource| (queue, (None, resource), 0)));
            }
        }
        limits
    }

    /// What each quota for the group's user leaves, beside the pods that stay and what `beyond` says that others keep.
    fn left_to_user(
        &self,
        id: &GroupId,
        stays: impl Fn(&Pod) -> bool,
        beyond: impl Fn(&GroupId, &Item) -> Amount,
    ) -> Vec<(Item, Amount)> {
        let Some(GroupView { queue, user, .. }) = self.statuses.groups.get(id) else { return Vec::new() };
        let may_be_users =
            |other: &&GroupId| self.statuses.groups.get(*other).is_none_or(|it| it.user == *user);
        let mut left = Vec::new();
        for (queue, spec) in self.cluster.lineage(queue) {
            for (item, quota) in user_quotas(spec) {
                let used = self
                    .cluster
                    .use_of(self.cluster.charged_to_user(queue, user).filter(|pod| stays(pod)), &item);
                let kept: Amount =
                    self.keepers_under(queue).filter(may_be_users).map(|other| beyond(other, &item)).sum();
                left.push((item, quota - used - kept));
            }
        }
        left
    }

    /// Whether past use or a Booking, and not age, decides between two groups of one queue and priority.
    pub fn take_turns(&self, a: &GroupId, b: &GroupId) -> bool {
        let user = |id| self.statuses.groups.get(id).map(|status| &status.user);
        let mut levels = self.queue_of(a).into_iter().flat_map(|queue| self.cluster.lineage(queue));
        let is_booked = |id: &GroupId| {
            self.bookings.iter().any(|it| {
                it.spec.start <= self.now
                    && it.may_be_own(self.queue_of(id), &self.histories[id].written, self.cluster)
            })
        };
        (levels.any(|(_, spec)| spec.is_fair_to_users) && user(a) != user(b)) || is_booked(a) || is_booked(b)
    }

    /// What counts as guaranteed zero for a group under a reclaimable queue, while any queue is owed anything.
    fn implied_zeros(&self, id: &GroupId) -> Vec<Resource> {
        let (cluster, Some(queue)) = (self.cluster, self.queue_of(id)) else { return Vec::new() };
        let owed = cluster.objects.queues.values().flat_map(guarantees).filter(|(_, amount)| *amount > 0);
        let implied = owed
            .map(|((_, resource), _)| if cluster.has_guarantee(queue) { resource } else { Resource::Pods });
        let is_named = |it: &Resource| {
            cluster.lineage(queue).any(|(_, spec)| guarantee_of(spec, &(None, it.clone())).is_some())
        };
        implied.filter(|resource| !is_named(resource)).collect()
    }

    /// The room that the group may use whatever the doubts are: beside the pods that stay, their gangs' holds but
    /// those for its own lost members, all admissions under way, and the reservations of the groups that are `ahead`.
    pub fn sure_room(
        &self,
        id: &GroupId,
        stays: impl Fn(&Pod) -> bool,
        ahead: impl Fn(&GroupId) -> bool,
    ) -> Room<'a> {
        let mut room = Room::new(self.cluster, &stays);
        room.close(|node| self.avoided.contains(&&node.name));
        self.close_booked(id, self.now, &mut room);
        let borrows_spares =
            self.histories[id].written.iter().all(|it| !it.protected && it.recovery.spares == 0);
        if self.devices_are_in_doubt {
            room.sites.values_mut().for_each(|site| self.close_devices(site));
        }
        let reservation = |other: &GroupId| {
            let status = self.statuses.groups.get(other)?;
            if other != id && ahead(other) { status.reservation.as_ref() } else { None }
        };
        let goes = |other: &GroupId| {
            self.cluster.live(other).next().is_some() && !self.cluster.live(other).any(&stays)
        };
        for other in self.keepers.iter().copied() {
            let (holds, held_quota) = if goes(other) {
                (&[][..], Resources::NONE)
            } else {
                (self.holds_of(other), self.held_quota_of(other))
            };
            room.unplaced.add(held_quota, 1);
            for node in self.spares_of(other).iter().filter(|_| other != id && !borrows_spares) {
                let mut most = Resources::default();
                self.spare_sizes(other).for_each(|it| most.raise_to(it));
                self.keep_for(other, &most, [node].into_iter(), &mut room);
            }
            for hold in
                holds.iter().filter(|hold| other != id || hold.until.is_none() || self.stays_held(id, hold))
            {
                let mut requests = Resources::default();
                requests.add(&hold.requests, hold.count.into());
                self.keep_for(other, &requests, hold.node.iter(), &mut room);
            }
            if let Some(reservation) = reservation(other) {
                // The status shows a reservation less the holds that it will replace, which may be on other nodes.
                let mut amounts = reservation.demand.clone();
                self.holds_of(other).iter().for_each(|hold| amounts.add(&hold.requests, hold.count.into()));
                self.keep_for(other, &amounts, reservation.nodes.iter(), &mut room);
            }
            if other != id && self.is_being_admitted(other) {
                let unbound = requests_of(self.cluster.members(other).filter(|pod| pod.node.is_none()));
                self.keep_for(other, &unbound, self.cluster.objects.nodes.keys(), &mut room);
            }
        }

        let may_borrow = self.histories[id].written.iter().all(|spec| !spec.protected);
        room.quota = self.sure_quota(id, may_borrow, &stays, &ahead);
        room
    }

    /// Closes the booked nodes that the group may not be admitted to at that time.
    pub fn close_booked(&self, id: &GroupId, at: Time, room: &mut Room) {
        for booked in self.bookings.iter().filter(|it| {
            [self.now, at]
                .into_iter()
                .any(|at| !it.is_open_to(id, at, self.cluster, &self.histories[id], self.queue_of(id)))
        }) {
            room.close(|node| booked.nodes.contains(&node.name));
        }
    }

    /// Whether the hold is for a segment, and some pod of another one waits. That one may not use it.
    fn stays_held(&self, id: &GroupId, hold: &HoldRecord) -> bool {
        let name_of = |pod: &Pod| Some(layouts::segment_of(&self.cluster.spec(id)?.layout, pod)?.name);
        hold.segment.is_some()
            && self
                .cluster
                .waiting(id)
                .any(|pod| name_of(pod) != hold.segment || pod.template.role != hold.role)
    }

    /// What each limit on the group surely leaves it, on the same assumptions.
    pub fn sure_quota(
        &self,
        id: &GroupId,
        may_borrow: bool,
        stays: impl Fn(&Pod) -> bool,
        ahead: impl Fn(&GroupId) -> bool,
    ) -> Vec<(Item, Amount)> {
        let beyond = |other: &GroupId, item: &Item| {
            let reservation = self.statuses.groups.get(other).and_then(|it| it.reservation.as_ref());
            let reserved =
                reservation.filter(|_| other != id && ahead(other)).map(|it| it.demand.get(&item.1));
            self.charged_beyond_pods(other, item) + reserved.unwrap_or(0)
        };
        let left = |(queue, item, limit): (&Name, Item, Amount)| {
            let used = self.cluster.use_of(self.cluster.charged_to(queue).filter(|pod| stays(pod)), &item);
            let left =
                limit - used - self.keepers_under(queue).map(|other| beyond(other, &item)).sum::<Amount>();
            (item, left)
        };
        self.limits_on(id, may_borrow)
            .into_iter()
            .map(left)
            .chain(self.left_to_user(id, &stays, beyond))
            .collect()
    }

    /// Takes the amounts on each of the nodes, as the status does not say how they are spread, with the ports,
    /// anti-affinity and devices of the holder's pods.
    fn keep_for<'n>(
        &self,
        holder: &GroupId,
        amounts: &Resources,
        nodes: impl Iterator<Item = &'n Name>,
        room: &mut Room<'a>,
    ) {
        let mut nodes = nodes.peekable();
        let has_min_resources =
            self.histories[holder].written.iter().any(|spec| !spec.min_resources.is_empty());
        if nodes.peek().is_none() || has_min_resources {
            room.unplaced.add(amounts, 1);
        }
        let has_claims = self.may_have_devices(holder);
        for node in nodes {
            let Some(site) = room.sites.get_mut(node) else { continue };
            site.take(amounts);
            site.pods.extend(self.cluster.members(holder));
            // A hold stands for a pod that has gone, with its labels and rules.
            if !self.holds_of(holder).is_empty() {
                site.pods.extend(&self.histories[holder].likenesses);
            }
            if has_claims {
                self.close_devices(site);
            }
        }
    }

    fn close_devices(&self, site: &mut Site) {
        self.cluster.served_on(site.node).into_iter().for_each(|(alias, _)| site.free.set(alias, 0));
        self.cluster
            .objects
            .device_classes
            .keys()
            .for_each(|class| site.free.set(&Resource::of_class(class), 0));
    }

    /// The room that the group could have at the very best, beside only the pods that stay.
    pub fn best_room(&self, id: &GroupId, stays: impl Fn(&Pod) -> bool) -> Room<'a> {
        let mut room = Room::new(self.cluster, &stays);
        for (queue, item, limit) in self.limits_on(id, true) {
            let used = self.cluster.use_of(self.cluster.charged_to(queue).filter(|pod| stays(pod)), &item);
            room.quota.push((item, limit - used));
        }
        room.quota.extend(self.left_to_user(id, stays, |_, _| 0));
        room
    }

    /// Pods that, if they fit, surely let the group start or grow. `None` if it has too few.
    pub fn enough_pods(&self, id: &GroupId) -> Option<Gang> {
        let spec = self.cluster.spec(id)?;
        let (live, mut pods) =
            (Vec::from_iter(self.cluster.live(id)), Vec::from_iter(self.cluster.waiting(id).cloned()));
        let model = pods.first()?.clone();
        if !spec.layout.segments.is_empty() {
            return self.enough_segments(id, spec);
        }
        let of_role = |role: &RoleSpec| {
            let all = live.iter().copied().chain(self.cluster.waiting(id));
            all.filter(|pod| pod.template.role.as_ref() == Some(&role.name)).count() as u32
        };
        for role in spec.roles.iter().filter(|role| of_role(role) < role.min_member) {
            let late = if live.is_empty() { role.late.as_ref()? } else { return None };
            let template = Template {
                shape: late.shape.clone(),
                role: Some(role.name.clone()),
                ..(*model.template).clone()
            };
            let placeholder =
                Pod { template: Shared::new(template), identity: Shared::default(), ..model.clone() };
            pods.extend(vec![placeholder; (role.min_member - of_role(role)) as usize]);
        }
        let lacking = (spec.min_member as usize).saturating_sub(live.len()).max(1);
        if pods.len() < lacking {
            return None;
        }
        if pods.iter().all(|pod| pod.template == model.template && pod.identity.mounts.is_empty()) {
            let by_role = spec.roles.iter().filter(|role| Some(&role.name) == model.template.role.as_ref());
            let running = live.iter().filter(|pod| pod.template.role == model.template.role).count();
            pods.truncate(
                by_role
                    .map(|role| (role.min_member as usize).saturating_sub(running))
                    .fold(lacking, usize::max),
            );
        }
        let min_resources = if live.is_empty() { spec.min_resources.clone() } else { Resources::default() };
        Some(Gang { id: id.clone(), pods, layout: spec.layout.clone(), min_resources })
    }

    /// All the waiting pods and their followers, if they make their segments whole and meet the minimum. `None` too
    /// where holds may have settled a domain, as no pod shows that.
    fn enough_segments(&self, id: &GroupId, spec: &GroupSpec) -> Option<Gang> {
        let (cluster, layout) = (self.cluster, &spec.layout);
        let mut pods = Vec::from_iter(cluster.waiting(id).cloned());
        let lacks_rank =
            |pod: &Pod| layouts::rule_of(layout, pod).is_some() && layouts::segment_of(layout, pod).is_none();
        let segments = layouts::by_segment(layout, cluster.live(id).chain(cluster.waiting(id)));
        let is_podless =
            |hold: &HoldRecord| !segments.keys().any(|it| Some(&it.name) == hold.segment.as_ref());
        if pods.iter().any(lacks_rank) || spec.late_members() > 0 || self.holds_of(id).iter().any(is_podless)
        {
            return None;
        }
        let mut counted = Vec::from_iter(
            cluster
                .live(id)
                .chain(cluster.waiting(id))
                .filter(|pod| layouts::segment_of(layout, pod).is_none()),
        );
        for members in segments.values() {
            let (lack, waits) =
                (layouts::lack(layout, members) as usize, members.iter().any(|pod| is_waiting(pod)));
            match layouts::leader(layout, members).filter(|pod| is_waiting(pod)) {
                Some(leader) => {
                    pods.extend(vec![leader.clone(); lack]);
                    counted.extend(vec![leader; lack]);
                }
                None if lack > 0 && waits => return None,
                None if lack > 0 => continue,
                None => {}
            }
            counted.extend(members.iter().take(layouts::rule_of(layout, members[0])?.size as usize));
        }
        let of_role = |role: &RoleSpec| {
            counted.iter().filter(|pod| pod.template.role.as_ref() == Some(&role.name)).count()
        };
        let is_met = counted.len() >= spec.min_member as usize
            && spec.roles.iter().all(|it| of_role(it) >= it.min_member as usize);
        let min_resources =
            if cluster.live(id).next().is_none() { spec.min_resources.clone() } else { Resources::default() };
        is_met.then(|| Gang { id: id.clone(), pods, layout: layout.clone(), min_resources })
    }

    /// Pods that must fit for the group to start or be whole again, whichever Muster chooses. There may be none.
    pub fn needed_pods(&self, id: &GroupId) -> Gang {
        let mut pods = Vec::from_iter(self.cluster.waiting(id).cloned());
        let (spec, history) = (self.cluster.spec(id), &self.histories[id]);
        let late = spec.into_iter().flat_map(|spec| &spec.roles).filter(|role| role.late.is_some());
        let present = self.cluster.live(id).count() + history.successes.len();
        let counted = present + late.map(|role| role.min_member as usize).sum::<usize>();
        let granted = self.cluster.live(id).flat_map(|pod| history.specs_granted(pod));
        let least = spec.into_iter().chain(granted).map(|spec| spec.min_member as usize).min();
        let lacking = least.unwrap_or(0).saturating_sub(counted);
        let lacking = if history.may_be_relaxed() { lacking.min(1) } else { lacking };
        let lacks_rank = |layout, pod: &Pod| {
            layouts::rule_of(layout, pod).is_some() && layouts::segment_of(layout, pod).is_none()
        };
        // A relaxed group may take any one pod, a late one too.
        let counts = |spec, pod: &Pod| history.may_be_relaxed() || !is_late(spec, &pod.template.role);
        pods.retain(|pod| spec.is_some_and(|spec| counts(spec, pod) && !lacks_rank(&spec.layout, pod)));
        let are_alike =
            pods.iter().all(|pod| pod.template == pods[0].template && pod.identity.mounts.is_empty());
        pods.truncate(if are_alike || pods.len() == lacking { lacking } else { 0 });
        let mut layout = spec.map(|spec| spec.layout.clone()).unwrap_or_default();
        // Muster may choose pods of other segments than these.
        if pods.len() < self.cluster.waiting(id).count() {
            layout.segments.clear();
        }
        Gang { id: id.clone(), pods, layout, min_resources: Resources::default() }
    }

    /// Whether nothing but a lack of room or quota may keep the group's waiting pods from being bound.
    pub fn waits_only_for_room(&self, id: &GroupId) -> bool {
        let (Some(spec), history) = (self.cluster.spec(id), &self.histories[id]) else { return false };
        let mut active = self.cluster.members(id).filter(|pod| is_live(pod) || is_waiting(pod));
        let owner = active.clone().next().map(|pod| &pod.template.owner);
        self.cluster
            .queue_of(id)
            .is_some_and(|queue| self.cluster.is_open(queue) && !self.cluster.asks_too_long(id, queue))
            && !self.cluster.is_on_hold(id)
            && spec
                .priority_class
                .as_ref()
                .is_none_or(|class| self.cluster.objects.priority_classes.contains_key(class))
            && self.cluster.members(id).all(|pod| jobs::is_wanted(self.cluster.objects, pod))
            && !history.has_had_bind_refused
            && !history.has_waited_for_driver
            && history.backs_off_until <= self.now
            && !self.may_have_timed_out(id)
            && !self.is_being_admitted(id)
            && active.all(|pod| pod.eviction_mark.is_none() && Some(&pod.template.owner) == owner)
            && !(self.now < history.eviction_rests_until && self.cluster.live(id).next().is_some())
    }

    /// The priority of a group that waits to start.
    pub fn priority_of(&self, id: &GroupId) -> Option<i32> {
        let by_class = |pod: &Pod| (pod.template.priority_class.is_none(), pod.template.priority);
        let asked = match &self.cluster.spec(id)?.priority_class {
            Some(class) => self.cluster.objects.priority_classes.get(class)?.value,
            None => self.cluster.waiting(id).map(by_class).min()?.1,
        };
        Some(
            self.queue_of(id)
                .and_then(|queue| self.cluster.caps(queue).priority)
                .map_or(asked, |cap| cap.min(asked)),
        )
    }

    /// The highest priority that the group may have, whether it waits or runs.
    pub fn highest_priority_of(&self, id: &GroupId) -> Option<i32> {
        let (history, mut live) = (&self.histories[id], self.cluster.live(id));
        let admitted = live.find_map(|pod| Some((pod.stamp.as_ref()?.admitted_at, history.start(pod)?)));
        let specs = match admitted {
            Some((admitted_at, _)) => Vec::from_iter(history.specs_at(admitted_at)),
            None => Vec::from_iter(self.cluster.spec(id)),
        };
        let of_pods = self.cluster.members(id).map(|pod| pod.template.priority);
        let of_pods =
            of_pods.chain(admitted.and_then(|(_, start)| start.pod_priorities.last().copied())).max();
        let priority = |spec: &GroupSpec| {
            spec.priority_class.as_ref().map_or(of_pods, |it| self.classes.get(it).copied())
        };
        specs.into_iter().filter_map(priority).max()
    }

    /// Inside one queue, the least goes first. `None` unless the group waits to start.
    pub fn rank_of(&self, id: &GroupId) -> Option<(std::cmp::Reverse<i32>, Time)> {
        let queued_at = self.statuses.groups.get(id)?.run.as_ref()?.queued_at;
        self.cluster
            .live(id)
            .next()
            .is_none()
            .then_some((std::cmp::Reverse(self.priority_of(id)?), queued_at))
    }
}
