//! Collects the paths that one module's code spells out, without resolving them.

use std::collections::BTreeSet;

use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ImplItem, Item, Token, UseTree, Visibility};

pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Mentions {
    /// A `use` inside a function counts as one of its module.
    pub uses: Vec<Use>,
    /// The paths in expressions, patterns, types and macro arguments.
    pub paths: BTreeSet<Segments>,
    /// The variables that the current item has bound so far. They hide items of the same name.
    variables: Vec<String>,
}

pub struct Use {
    pub path: Segments,
    /// The name that it binds, or `None` for a glob.
    pub name: Option<String>,
    pub is_private: bool,
}

impl Mentions {
    pub fn of(items: &[Item]) -> Self {
        let mut mentions = Self::default();
        items.iter().for_each(|item| mentions.visit_item(item));
        mentions
    }

    fn add_path(&mut self, path: Segments) {
        if !matches!(&path[..], [name] if self.variables.contains(name)) {
            self.paths.insert(path);
        }
    }

    fn add_use(&mut self, mut path: Segments, tree: &UseTree, is_private: bool) {
        let (last, rename) = match tree {
            UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.add_use(path, &it.tree, is_private);
            }
            UseTree::Group(it) => {
                return it.items.iter().for_each(|tree| self.add_use(path.clone(), tree, is_private));
            }
            UseTree::Glob(_) => return self.uses.push(Use { path, name: None, is_private }),
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        self.uses.push(Use { name: rename.or(path.last().cloned()), path, is_private });
    }

    /// Takes for a path each run of identifiers joined by `::`, unless it names a field or a macro's variable.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            let before = &tokens[..tokens.len() - rest.len()];
            rest = after;
            match first {
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                TokenTree::Literal(literal) => self.add_format_arguments(&literal.to_string()),
                TokenTree::Punct(_) => {}
                TokenTree::Ident(ident) => {
                    let mut path = vec![ident.to_string()];
                    while let [a, b, TokenTree::Ident(next), after @ ..] = rest
                        && is_punct(a, ':')
                        && is_punct(b, ':')
                    {
                        path.push(next.to_string());
                        rest = after;
                    }
                    let is_member = before.last().is_some_and(|it| is_punct(it, '.') || is_punct(it, '$'));
                    let is_label = matches!(rest, [TokenTree::Punct(it), ..] if it.as_char() == ':' && it.spacing() == Spacing::Alone);
                    if path.len() > 1 || !(is_member || is_label) {
                        self.add_path(path);
                    }
                }
            }
        }
    }

    /// A format string names constants, as in `"{LIMIT}"`.
    fn add_format_arguments(&mut self, literal: &str) {
        for name in literal.split('{').skip(1).filter_map(|rest| rest.split(['}', ':']).next()) {
            if name.starts_with(char::is_uppercase) {
                self.add_path(vec![name.into()]);
            }
        }
    }

    fn in_scope(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.variables.len();
        visit(self);
        self.variables.truncate(outer);
    }
}

impl Visit<'_> for Mentions {
    fn visit_item(&mut self, item: &Item) {
        match item {
            _ if is_test_only(item) => {}
            Item::Mod(_) => {}
            Item::Use(it) => self.add_use(Vec::new(), &it.tree, matches!(it.vis, Visibility::Inherited)),
            _ => self.in_scope(|this| visit::visit_item(this, item)),
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(it) if has_cfg_test(&it.attrs)) {
            self.in_scope(|this| visit::visit_impl_item(this, item));
        }
    }

    /// The value comes first, as in `let fill = fill()` the call is not of the variable.
    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|init| self.visit_local_init(init));
        self.visit_pat(&local.pat);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        let name = pattern.ident.to_string();
        match name.starts_with(char::is_uppercase) {
            true => self.add_path(vec![name]),
            false => self.variables.push(name),
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.add_path(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        // Parsing, where it works, finds the variables that the arguments bind.
        if let Ok(arguments) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            arguments.iter().for_each(|argument| self.visit_expr(argument));
        }
        self.add_tokens(call.tokens.clone());
    }

    /// The single words in an attribute are its own keywords, so only longer paths count.
    fn visit_attribute(&mut self, attribute: &Attribute) {
        let Ok(list) = attribute.meta.require_list() else { return };
        let mut inner = Self::default();
        inner.add_tokens(list.tokens.clone());
        self.paths.extend(inner.paths.into_iter().filter(|path| path.len() > 1));
    }
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == wanted)
}

pub fn is_test_only(item: &Item) -> bool {
    match item {
        Item::Fn(it) => has_cfg_test(&it.attrs),
        Item::Impl(it) => has_cfg_test(&it.attrs),
        Item::Mod(it) => has_cfg_test(&it.attrs),
        Item::Use(it) => has_cfg_test(&it.attrs),
        _ => false,
    }
}

fn has_cfg_test(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|condition| condition.parse_args::<syn::Ident>().is_ok_and(|word| word == "test"))
}
