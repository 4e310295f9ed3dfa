//! Which crates and modules may import which. The tables here are the rules.
//!
//! The check reads paths, not types, so it does not see a method call or a field access.

mod imports;
mod mentions;
mod modules;
mod rules;
mod self_tests;
mod workspace;

use rules::Layers;

const ENGINE: &str = "muster-engine";

const LAYERS: &[Layers] = &[
    Layers {
        package: ENGINE,
        order: "model < inventory < ledger < quota < rules < place < group < admission < queueing < contention < view \
                < engine",
        apart: &["contention::reserve, contention::preempt"],
    },
    Layers {
        package: "muster-cluster",
        order: "credentials < connection < list, watch, update, takeover < shared < discovery < source, owners, chores < known \
                < follower < follow",
        apart: &[],
    },
    Layers {
        package: "muster-translate",
        order: "keys < wire < convert < output, workloads < lookup < dialects < grouping < directory < translator",
        apart: &[],
    },
];

/// A crate may depend on those directly after its arrow. Names leave out `muster-`.
const CRATE_EDGES: &[&str] = &[
    "translate -> api, engine",
    "cluster -> engine, translate",
    "operator, inspect -> api, cluster, engine, translate",
    "sim -> api, engine, translate",
    "sim, inspect, bench -> testbed -> engine",
    "local -> api",
    "bench -> api, engine, local, sim, translate",
    "muster -> api, cluster, inspect, local, operator, sim, translate",
];

/// The engine does no I/O and knows no API object. These also match crates such as `kube-core` and `tokio-util`.
const NOT_IN_ENGINE: &[&str] = &["muster", "kube", "k8s-openapi", "tokio"];

#[track_caller]
fn assert_none(violations: &[String]) {
    assert!(violations.is_empty(), "\n{}\n", violations.join("\n"));
}

#[test]
fn modules_import_only_from_earlier_layers() {
    let mut violations = Vec::new();
    for layers in LAYERS {
        for source in workspace::package(layers.package).sources() {
            violations.extend(layers.violations(&source));
        }
    }
    assert_none(&violations);
}

#[test]
fn sibling_modules_form_no_cycle() {
    let mut violations = Vec::new();
    for package in workspace::packages() {
        violations.extend(package.sources().flat_map(|source| rules::cycles(&source)));
    }
    assert_none(&violations);
}

#[test]
fn crates_depend_only_on_those_in_the_table() {
    assert_none(&rules::unlisted_dependencies(workspace::packages(), CRATE_EDGES));
}

#[test]
fn the_engine_depends_on_no_workspace_crate_client_or_runtime() {
    assert_none(&rules::banned_dependencies(workspace::package(ENGINE), NOT_IN_ENGINE));
}
