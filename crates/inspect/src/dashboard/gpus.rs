//! Draws GPUs by their state: as figures, as a bar, and as a table of kinds.

use maud::{Markup, html};
use muster_engine::{GpuState, NodeView};

use super::frame;
use crate::nodes::{Sums, state_name};
use crate::output::number;

/// A bar is so wide in its own units, and is stretched to its place.
const WIDTH: f64 = 1000.0;

/// So many GPUs, with a class of the style sheet and words for a pointer.
pub struct Stretch {
    pub class: &'static str,
    pub amount: f64,
    pub words: String,
}

/// With `cells`, it is divided into so many equal parts.
pub fn bar(stretches: impl IntoIterator<Item = Stretch>, cells: Option<u32>) -> Markup {
    let stretches = Vec::from_iter(stretches.into_iter().filter(|it| it.amount > 0.0));
    let scale = WIDTH / stretches.iter().map(|it| it.amount).sum::<f64>();
    let starts = stretches.iter().scan(0.0, |x, it| Some(std::mem::replace(x, *x + it.amount * scale)));
    let gaps =
        cells.into_iter().flat_map(|all| (1..all).map(move |it| WIDTH * f64::from(it) / f64::from(all)));
    let gaps = String::from_iter(gaps.map(|x| format!("M{x:.0} 0v10")));
    let label = Vec::from_iter(stretches.iter().map(|it| &*it.words)).join(", ");
    html! {
        svg.bar viewBox={"0 0 " (WIDTH) " 10"} preserveAspectRatio="none" role="img" aria-label=(label) {
            @for (it, x) in stretches.iter().zip(starts) {
                rect.(it.class) x=(format!("{x:.0}")) width=((it.amount * scale).ceil()) height="10" { title { (it.words) } }
            }
            @if !gaps.is_empty() { path.gap d=(gaps) {} }
        }
    }
}

pub fn bar_of(sums: Sums) -> Markup {
    let stretch = |state| {
        let (class, amount) = (state_name(state), sums.get(state));
        Stretch { class, amount, words: format!("{} {class}", number(amount)) }
    };
    bar(GpuState::ALL.map(stretch), None)
}

/// MIG slices are left out where there are whole GPUs, as the two cannot be added.
pub fn headline<'a>(nodes: impl IntoIterator<Item = &'a NodeView<'a>, IntoIter: Clone>) -> Sums {
    let all = nodes.into_iter().flat_map(|it| &it.gpus);
    let has_whole = all.clone().any(|it| !it.kind.is_mig());
    Sums::of(all.filter(|it| !has_whole || !it.kind.is_mig()))
}

fn meaning(state: GpuState) -> &'static str {
    match state {
        GpuState::Used => "A pod has them",
        GpuState::Held => "Kept for a running gang: for a member that it expects, or as its spare",
        GpuState::Reserved => "Kept idle for a job that waits",
        GpuState::Booked => "Idle on nodes whose Booking has begun",
        GpuState::Unusable => "Idle on nodes that are unhealthy, cordoned or tainted",
        GpuState::Free => "Any job may have them",
    }
}

/// It is also the key to the colours.
pub fn figures(nodes: &[NodeView]) -> Markup {
    let (sums, by_kind) = (headline(nodes), Sums::by_kind(nodes));
    let is_mig = !by_kind.is_empty() && by_kind.keys().all(|it| it.is_mig());
    html! {
        dl.figures {
            div { dt { @if is_mig { "MIG slices" } @else { "GPUs" } } dd #total { (number(sums.total())) } }
            @for state in GpuState::ALL {
                div title=(meaning(state)) {
                    dt { span.swatch.(state_name(state)) {} (state_name(state)) }
                    dd #(state_name(state)) { (number(sums.get(state))) }
                }
            }
        }
        div.thick { (bar_of(sums)) }
        @if by_kind.len() > 1 {
            @let headings = ["Resource", "#Total", "#Used", "#Held~", "#Reserved~", "#Booked~", "#Unusable~", "#Free"];
            div #kinds { (frame::table("GPUs by kind", &headings, html! {
                @for (kind, sums) in &by_kind {
                    tr {
                        td { (kind.name()) }
                        td.number { (number(sums.total())) }
                        @for state in GpuState::ALL {
                            td.number.minor[![GpuState::Used, GpuState::Free].contains(&state)] { (number(sums.get(state))) }
                        }
                    }
                }
            })) }
        }
    }
}
