//! The rules on imports and dependencies. Each returns its violations, one message apiece.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::imports::{self, Import};
use crate::modules::Source;
use crate::workspace::Package;

pub struct Layers {
    pub package: &'static str,
    /// Every top-level module, as in `a < b, c < d`. A module may import only from those before a `<` to its left.
    pub order: &'static str,
    /// Sets of nested modules, as in `a::b, a::c`, of which none may import another.
    pub apart: &'static [&'static str],
}

impl Layers {
    pub fn violations(&self, source: &Source) -> Vec<String> {
        let layers = self.order.split('<').enumerate();
        let ranks: BTreeMap<_, _> =
            layers.flat_map(|(rank, layer)| names(layer).map(move |name| (name, rank))).collect();
        let mut violations = self.table_faults(source, &ranks);
        for import in imports::of(source) {
            if let Some(why) = self.objection(&import, &ranks) {
                violations.push(format!("{}, but {why}", import.describe(source)));
            }
        }
        violations
    }

    fn table_faults(&self, source: &Source, ranks: &BTreeMap<&str, usize>) -> Vec<String> {
        let mut faults = Vec::new();
        for path in source.0.keys().filter(|path| path.len() == 1 && !ranks.contains_key(&*path[0])) {
            faults.push(format!("{} is in no layer of {}", source.file(path), self.package));
        }
        for name in ranks.keys().copied().chain(self.apart.iter().flat_map(|set| names(set))) {
            if !source.0.contains_key(&segments(name)) {
                faults.push(format!("the layers of {} name `{name}`, which does not exist", self.package));
            }
        }
        faults
    }

    fn objection(&self, import: &Import, ranks: &BTreeMap<&str, usize>) -> Option<String> {
        let from = import.from.first()?;
        let Some(to) = import.to.first() else {
            // An item of the root could pass on anything from any layer.
            return import.is_definition.then(|| "the crate's root is above every layer".into());
        };
        if from != to && ranks.get(&**from)? <= ranks.get(&**to)? {
            return Some(format!("`{to}` does not come before `{from}`"));
        }
        self.apart.iter().find_map(|set| {
            let member = |path: &[String]| names(set).find(|name| path.starts_with(&segments(name)));
            let (from, to) = (member(&import.from)?, member(&import.to)?);
            (from != to).then(|| format!("`{from}` and `{to}` must not import each other"))
        })
    }
}

/// For each module, the siblings that it or its descendants import, each with one such import.
type Siblings<'a> = BTreeMap<&'a [String], BTreeMap<&'a [String], &'a Import>>;

/// Reports the shortest cycle through each module that is in one.
pub fn cycles(source: &Source) -> Vec<String> {
    let imports = imports::of(source);
    let mut siblings = Siblings::new();
    for import in &imports {
        // The paths of a module and its ancestor never differ.
        if let Some(depth) = import.from.iter().zip(&import.to).position(|(a, b)| a != b) {
            let known = siblings.entry(&import.from[..=depth]).or_default();
            let example = known.entry(&import.to[..=depth]).or_insert(import);
            if import.is_definition && !example.is_definition {
                *example = import;
            }
        }
    }
    let cycles: BTreeSet<_> = siblings.keys().filter_map(|start| shortest_cycle(&siblings, start)).collect();
    let describe = |cycle: BTreeSet<&Import>| {
        let steps: Vec<_> = cycle.iter().map(|import| import.describe(source)).collect();
        format!("a cycle:\n  {}", steps.join("\n  "))
    };
    cycles.into_iter().map(describe).collect()
}

fn shortest_cycle<'a>(siblings: &Siblings<'a>, start: &'a [String]) -> Option<BTreeSet<&'a Import>> {
    let (mut queue, mut seen) = (VecDeque::from([(start, BTreeSet::new())]), BTreeSet::new());
    while let Some((module, steps)) = queue.pop_front() {
        for (&next, &import) in siblings.get(module).into_iter().flatten() {
            let mut steps = steps.clone();
            steps.insert(import);
            if next == start {
                return Some(steps);
            }
            if seen.insert(next) {
                queue.push_back((next, steps));
            }
        }
    }
    None
}

/// Each line of the table is a chain, such as `a, b -> c -> d`.
pub fn unlisted_dependencies(packages: &[Package], table: &[&str]) -> Vec<String> {
    let has =
        |list: &str, package: &str| names(list).any(|name| name == package.trim_start_matches("muster-"));
    let links = || table.iter().flat_map(|line| line.split("->").zip(line.split("->").skip(1)));
    let mut violations = Vec::new();
    for Package { name, dependencies, .. } in packages {
        for dependency in dependencies.iter().filter(|it| packages.iter().any(|other| other.name == **it)) {
            if !links().any(|(users, used)| has(users, name) && has(used, dependency)) {
                violations.push(format!("{name} depends on {dependency}, which the table does not allow"));
            }
        }
    }
    violations
}

pub fn banned_dependencies(package: &Package, prefixes: &[&str]) -> Vec<String> {
    let banned =
        package.dependencies.iter().filter(|it| prefixes.iter().any(|prefix| it.starts_with(prefix)));
    banned.map(|dependency| format!("{} must not depend on {dependency}", package.name)).collect()
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim)
}

fn segments(path: &str) -> Vec<String> {
    path.split("::").map(String::from).collect()
}
