//! The page of one node.

use maud::{Markup, html};
use muster_engine::{Outage, Probation, Time};
use muster_translate::timestamp;

use super::address::{self, Query};
use super::frame::{self, Page};
use super::live::Scene;
use super::{gpus, job_list};
use crate::nodes::{health, state_name};
use crate::output::{amounts, number};

pub fn page(scene: &Scene, _: &Query, name: &str) -> Option<Page> {
    let Scene { snapshot, jobs, .. } = scene;
    let view = snapshot.engine.view().nodes().into_iter().find(|it| *it.node.name == *name)?;
    let keys = Vec::from_iter(view.groups.iter().map(|id| jobs.key_of(id)));
    let own_jobs = Vec::from_iter(jobs.all.iter().filter(|job| keys.contains(&job.key)));
    let outage = view.outage.map(|outage| match outage {
        Outage::Unhealthy(signal) => format!("It has the health signal {signal}, so it gets no new pod."),
        Outage::Cordoned => "It is cordoned.".into(),
        Outage::Avoided => "Its kubelet keeps rejecting pods.".into(),
        Outage::Tainted(key) => format!("It has the taint {key}."),
    });
    let probation = snapshot.picture.objects.nodes.get(name).and_then(|it| it.symptoms.probation);
    let parts = html! {
        @for (kind, part) in view.gpus.iter().flat_map(|it| it.parts.iter().map(|part| (&it.kind, part))) {
            tr {
                td.short { span.swatch.(state_name(part.state)) {} (state_name(part.state)) }
                td.number { (number(part.amount)) }
                td.minor { (kind.name()) }
                td.grow { @match (&part.group, &part.queue) {
                    (Some(id), Some(_)) => (address::job_link(&jobs.key_of(id))),
                    (Some(id), None) => { (id.namespace) "/" (id.name) ", of another scheduler" },
                    (None, _) => {},
                } }
                td.minor { @if let Some(queue) = &part.queue { (address::queue_link(queue)) } }
            }
        }
    };
    let content = html! {
        @if !view.gpus.is_empty() {
            section #gpus {
                (gpus::figures(std::slice::from_ref(&view)))
                (frame::table("Who has the GPUs", &["State", "#GPUs", "Resource~", "Job", "Queue~"], parts))
            }
        }
        @if !own_jobs.is_empty() { section #jobs { h2 { "Jobs" } (job_list::table(&own_jobs)) } }
        section #facts {
            dl.facts {
                @if let Some(outage) = outage { dt { "Unusable" } dd { (outage) } }
                @if let Some(Probation::Until(end)) = probation.filter(|_| health(&view).0 == "OnProbation") {
                    dt { "Probation" } dd { "It has had a fault, so gangs of several nodes go here last until " (time(end)) "." }
                }
                @for (name, booking) in &view.bookings {
                    dt { "Booking" }
                    dd {
                        (name) ", for " @if booking.queues.is_empty() { "maintenance" } @else { (booking.queues.join(", ")) }
                        ", from " (time(booking.start)) " to " (time(booking.end))
                    }
                }
                @if let Some((resource, cause)) = &view.node.withheld { dt { "Left out" } dd { (resource.name()) ": GPUs that " (cause) } }
                dt { "Allocatable" } dd { (amounts(&view.node.allocatable)) }
                @if !view.node.taints.is_empty() {
                    dt { "Taints" } dd { @for it in &view.node.taints { div { code { (it.key) "=" (it.value) ":" (format!("{:?}", it.effect)) } } } }
                }
                dt { "Labels" }
                dd { @for label in view.node.labels.iter() {
                    @let query = Query { by: label.0.to_string(), domain: Some(format!("={}", label.1)), ..Query::default() };
                    div { a href=(query.on("/nodes")) { code { (label.0) "=" (label.1) } } }
                } }
            }
        }
    };
    Some(Page {
        subtitle: html! { span.soft { "Node" } (frame::badge(health(&view).0)) },
        ..Page::new(name, content)
    })
}

fn time(time: Time) -> Markup {
    html! { (timestamp(time).strftime("%F %R UTC")) }
}
