//! Resolves the paths that modules mention to the modules that they depend on.
//!
//! A path depends on the module that defines its item, and on each module that re-exports the item on the way.

use std::collections::BTreeSet;

use crate::mentions::Segments;
use crate::modules::Source;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub from: Segments,
    pub to: Segments,
    /// The item is defined in `to`, rather than re-exported by it.
    pub is_definition: bool,
    /// The path as `from` spells it.
    pub item: String,
}

impl Import {
    pub fn describe(&self, source: &Source) -> String {
        format!("{} imports `{}` from {}", source.file(&self.from), self.item, source.file(&self.to))
    }
}

pub fn of(source: &Source) -> BTreeSet<Import> {
    let mut imports = BTreeSet::new();
    for (from, module) in &source.0 {
        let used = module.mentions.uses.iter().map(|it| (&it.path, true));
        for (path, is_use) in used.chain(module.mentions.paths.iter().map(|path| (path, false))) {
            for target in (Resolver { source, open: Vec::new() }).resolve(from, path) {
                // Only a `use` can end at a module. Elsewhere the name is a variable's, or a macro adds the rest.
                if target.is_module && !is_use && path.len() == 1 {
                    continue;
                }
                let on_the_way = target.via.into_iter().map(|to| (to, false));
                for (to, is_definition) in on_the_way.chain([(target.module, true)]) {
                    imports.insert(Import { from: from.clone(), to, is_definition, item: path.join("::") });
                }
            }
        }
    }
    imports.retain(|import| import.from != import.to);
    imports
}

/// What a path stands for. It can have several targets, as a module and a function can share a name.
struct Target {
    /// The module itself, or the one that defines the item.
    module: Segments,
    is_module: bool,
    /// The modules whose `use` items led here.
    via: Vec<Segments>,
}

struct Resolver<'a> {
    source: &'a Source,
    /// The `use` items that are being followed, by module and index. Globs can import each other.
    open: Vec<(Segments, usize)>,
}

impl Resolver<'_> {
    /// A path into another crate has no target.
    fn resolve(&mut self, from: &[String], path: &[String]) -> Vec<Target> {
        let mut targets = vec![Target { module: from.into(), is_module: true, via: Vec::new() }];
        for (position, name) in path.iter().enumerate() {
            // The segments after a type name its variants or associated items.
            let Some(index) = targets.iter().position(|target| target.is_module) else { break };
            let Target { mut module, via, .. } = targets.swap_remove(index);
            match name.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                "self" => {}
                _ if position + 1 < path.len() && self.has_child(&module, name) => module.push(name.clone()),
                _ => {
                    targets = self.look_up(&module, name, from).unwrap_or_default();
                    targets.iter_mut().for_each(|target| target.via.extend(via.clone()));
                    continue;
                }
            }
            targets = vec![Target { module, is_module: true, via }];
        }
        targets
    }

    fn has_child(&self, module: &[String], name: &str) -> bool {
        self.source.0[module].definitions.iter().any(|it| it.is_module && it.name == name)
    }

    /// Returns `None` if the module has no such name that `viewer` can see.
    fn look_up(&mut self, path: &[String], name: &str, viewer: &[String]) -> Option<Vec<Target>> {
        let module = &self.source.0[path];
        let is_visible = |is_private: bool| !is_private || viewer.starts_with(path);
        let mut found: Option<Vec<Target>> = None;
        for definition in module.definitions.iter().filter(|it| it.name == name && is_visible(it.is_private))
        {
            let mut module = path.to_vec();
            module.extend(definition.is_module.then(|| name.into()));
            let target = Target { module, is_module: definition.is_module, via: Vec::new() };
            found.get_or_insert_default().push(target);
        }
        let uses = || module.mentions.uses.iter().enumerate().filter(|(_, it)| is_visible(it.is_private));
        for (index, _) in uses().filter(|(_, it)| it.name.as_deref() == Some(name)) {
            if let Some(targets) = self.follow(path, index, name) {
                found.get_or_insert_default().extend(targets);
            }
        }
        // A name that is defined or imported hides that of a glob, unless only one of the two is a module.
        if found.as_ref().is_some_and(|found| found.is_empty() || found.iter().any(|it| !it.is_module)) {
            return found;
        }
        for (index, _) in uses().filter(|(_, it)| it.name.is_none()) {
            if let Some(targets) = self.follow(path, index, name) {
                found.get_or_insert_default().extend(targets);
            }
        }
        found
    }

    /// Resolves `name` through one `use` item of the module.
    fn follow(&mut self, module: &[String], index: usize, name: &str) -> Option<Vec<Target>> {
        let key = (module.to_vec(), index);
        if self.open.contains(&key) {
            return None;
        }
        self.open.push(key);
        let item = &self.source.0[module].mentions.uses[index];
        let mut targets = match item.name {
            Some(_) => Some(self.resolve(module, &item.path)),
            None => {
                // With the final `self`, every segment of the glob's path is taken for a module.
                let path = [&item.path[..], &["self".into()]].concat();
                let globbed = self.resolve(module, &path).into_iter().find(|target| target.is_module);
                globbed.and_then(|globbed| self.look_up(&globbed.module, name, module))
            }
        };
        self.open.pop();
        targets.iter_mut().flatten().for_each(|target| target.via.push(module.into()));
        targets
    }
}
