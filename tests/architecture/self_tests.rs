//! Shows on small crates that each rule can fail, and that it lets sound code pass.

use std::path::Path;

use crate::modules::Source;
use crate::rules::{self, Layers};
use crate::workspace::Package;

fn source(files: &[(&str, &str)]) -> Source {
    let read = |path: &Path| files.iter().find(|(name, _)| Path::new(name) == path).map(|it| it.1.to_owned());
    Source::parse(Path::new("lib.rs"), &read)
}

/// The cycles of a crate in which `b` imports `a`, and `a` has this code.
fn cycles_with(code: &str) -> Vec<String> {
    rules::cycles(&source(&[
        ("lib.rs", "mod m; pub use m::B as Renamed;"),
        ("m/mod.rs", "mod a; mod b; pub use a::*; pub use b::*; pub struct Parent(A, B);"),
        ("m/a.rs", &format!("pub struct A; {code}")),
        ("m/b.rs", "use super::A; pub struct B; pub const MAX: u8 = 1; pub fn fill() {} fn hidden() {}"),
    ]))
}

#[test]
fn a_cycle_through_a_glob_re_export_names_both_files_and_items() {
    assert_eq!(
        cycles_with("use super::B;"),
        ["a cycle:\n  m/a.rs imports `super::B` from m/b.rs\n  m/b.rs imports `super::A` from m/a.rs"]
    );
}

#[test]
fn every_way_to_name_an_item_counts() {
    for code in [
        "use crate::Renamed;",
        "use super::b::{self as other};",
        "use crate::m::*; fn f(_: Vec<B>) {}",
        "use super::*; fn f() { let fill = fill(); }",
        "use super::*; fn f(x: u8) { match x { MAX => {} _ => {} } }",
        "use super::*; fn f() { println!(\"{MAX:?}\"); }",
        "use super::*; fn f() { json!({\"key\": [B::new()]}); }",
        "use crate::m; fn f() { m::fill() }",
        "fn f() { use super::B; }",
        "fn f() { assert!(self::super::b::MAX > 0); }",
        "macro_rules! call { () => { $crate::m::fill() } }",
        "#[arg(default_value_t = super::MAX)] struct S;",
        "mod inner { impl From<super::super::B> for u8 {} }",
    ] {
        assert_eq!(cycles_with(code).len(), 1, "{code}");
    }
}

#[test]
fn tests_parents_and_names_that_only_look_alike_do_not_count() {
    for code in [
        "#[cfg(test)] mod tests { use crate::m::B; }",
        "#[cfg(test)] mod in_a_file_of_its_own;",
        "use super::Parent;",
        "use super::*; struct B; fn f(_: B) {}",
        "use super::*; use other::B; fn f(_: B) {}",
        "use super::*; use other::*; fn f() { hidden() }",
        "use super::*; fn f(fill: u8) -> u8 { fill }",
        "use super::*; fn f(x: X) { assert!(x.fill(), X { fill: 1 }); }",
        "use super::*; fn f(x: X) { assert!(x.all(|fill| fill > 0)); }",
    ] {
        assert_eq!(cycles_with(code), [""; 0], "{code}");
    }
}

#[test]
fn a_folder_is_one_sibling_in_a_cycle_of_any_length() {
    let cycles = rules::cycles(&source(&[
        ("lib.rs", "mod a; mod b; mod c;"),
        ("a.rs", "mod x; pub mod y;"),
        ("a/x.rs", "use crate::b::B;"),
        ("a/y.rs", "pub struct Y;"),
        ("b.rs", "pub struct B(crate::c::C);"),
        ("c.rs", "pub struct C(crate::a::y::Y);"),
    ]));
    assert!(
        matches!(&cycles[..], [cycle] if cycle.contains("a/x.rs") && cycle.contains("a/y.rs")),
        "{cycles:?}"
    );
}

fn layer_violations(order: &'static str, apart: &'static [&'static str], code: &str) -> Vec<String> {
    Layers { package: "p", order, apart }.violations(&source(&[
        ("lib.rs", "mod a; mod b; pub use b::B; struct Root;"),
        ("a.rs", &format!("pub struct A; {code}")),
        ("b/mod.rs", "mod x; mod y; pub struct B; pub use crate::a::A;"),
        ("b/x.rs", "pub struct X;"),
        ("b/y.rs", "use super::x::X;"),
    ]))
}

#[test]
fn an_import_from_a_later_layer_or_the_same_one_is_refused() {
    assert_eq!(layer_violations("a < b", &[], ""), [""; 0]);
    assert_eq!(
        layer_violations("a < b", &[], "use crate::B;"),
        ["a.rs imports `crate::B` from b/mod.rs, but `b` does not come before `a`"]
    );
    assert_eq!(layer_violations("a < b", &[], "type T = crate::b::A;").len(), 1);
    assert_eq!(layer_violations("a < b", &[], "use crate::Root;").len(), 1);
    assert_eq!(layer_violations("a, b", &[], "").len(), 1);
}

#[test]
fn modules_that_are_kept_apart_may_not_import_each_other() {
    assert_eq!(
        layer_violations("a < b", &["b::x, b::y"], ""),
        ["b/y.rs imports `super::x::X` from b/x.rs, but `b::y` and `b::x` must not import each other"]
    );
}

#[test]
fn a_table_lists_exactly_the_modules_that_exist() {
    assert_eq!(
        layer_violations("a < c", &["b::x, b::z"], ""),
        [
            "b/mod.rs is in no layer of p",
            "the layers of p name `c`, which does not exist",
            "the layers of p name `b::z`, which does not exist"
        ]
    );
}

#[test]
fn a_dependency_must_be_listed_and_not_banned() {
    let package = |name: &str, dependencies: &[&str]| Package {
        name: name.into(),
        dependencies: dependencies.iter().map(|it| it.to_string()).collect(),
        ..Package::default()
    };
    let packages = [
        package("muster-a", &["muster-b", "muster-c"]),
        package("muster-b", &["muster-c"]),
        package("muster-c", &["slab", "tokio-util"]),
    ];
    assert_eq!(
        rules::unlisted_dependencies(&packages, &["a -> b -> c"]),
        ["muster-a depends on muster-c, which the table does not allow"]
    );
    assert_eq!(
        rules::banned_dependencies(&packages[2], &["tokio"]),
        ["muster-c must not depend on tokio-util"]
    );
}
