//! The front end runs one way. Tokens are read, and not a syntax tree, so that macros are held to it too.

use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../driver/client/gl/src");

/// From the bottom up. A module may import from its own row and from those before it.
const LAYERS: &[&[&str]] =
    &[&["api"], &["connection"], &["state"], &["emit"], &["commands"], &["entry", "glthread", "winsys"]];

/// Names that only some layers may use.
const RESERVED: &[(&str, &[&str])] = &[
    ("pipe", &["connection", "emit"]),
    ("Connection", &["connection", "emit", "glthread", "winsys"]),
    ("Context", &["connection", "emit", "commands", "entry", "glthread", "winsys"]),
];

/// The crate's root exports from every layer, so any other name counts as the top's.
fn rank(module: &str) -> usize {
    LAYERS.iter().position(|row| row.contains(&module)).unwrap_or(LAYERS.len() - 1)
}

/// What follows `word::` at the start of `tokens`.
fn after<'a>(word: &str, tokens: &'a [TokenTree]) -> Option<&'a [TokenTree]> {
    match tokens {
        [TokenTree::Ident(first), TokenTree::Punct(colon), _, rest @ ..] if first == word && colon.as_char() == ':' => {
            Some(rest)
        }
        _ => None,
    }
}

/// The first segment of a path, or of each path in a group.
fn heads(path: &TokenTree) -> Vec<String> {
    let TokenTree::Group(group) = path else { return vec![path.to_string()] };
    let tokens: Vec<_> = group.stream().into_iter().collect();
    tokens.split(|token| token.to_string() == ",").filter_map(<[_]>::first).flat_map(heads).collect()
}

/// What `code` does that `layer` may not. Its module lies `depth` below the crate's root.
fn offences(layer: &str, depth: usize, code: TokenStream) -> Vec<String> {
    let tokens: Vec<_> = code.into_iter().collect();
    let mut found = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let rest = &tokens[index..];
        let from_root = after("crate", rest).or_else(|| (0..depth).try_fold(rest, |rest, _| after("super", rest)));
        let imported = from_root.and_then(<[_]>::first).map(heads).unwrap_or_default();
        found.extend(imported.iter().filter(|head| rank(head) > rank(layer)).map(|head| format!("imports {head}")));
        match token {
            TokenTree::Group(group) => {
                let is_module = matches!(&tokens[..index], [.., TokenTree::Ident(keyword), _] if keyword == "mod");
                found.extend(offences(layer, depth + usize::from(is_module), group.stream()));
            }
            // A kind of handle is not the thing itself.
            TokenTree::Ident(_) if index >= 3 && after("kind", &tokens[index - 3..]).is_some() => {}
            TokenTree::Ident(name) if RESERVED.iter().any(|row| name == row.0 && !row.1.contains(&layer)) => {
                found.push(format!("names {name}"));
            }
            _ => {}
        }
    }
    found
}

fn offences_under(path: &Path, layer: &str, depth: usize) -> Vec<String> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let below = |entry: &Path| offences_under(entry, layer, depth + usize::from(!entry.ends_with("mod.rs")));
        return entries.flat_map(|entry| below(&entry)).collect();
    }
    let code = fs::read_to_string(path).unwrap().parse().unwrap();
    let file = path.strip_prefix(SOURCES).unwrap().display();
    offences(layer, depth, code).iter().map(|offence| format!("{file} {offence}")).collect()
}

#[test]
fn no_module_reaches_above_its_layer() {
    let layers = LAYERS.concat();
    for entry in fs::read_dir(SOURCES).unwrap() {
        let name = entry.unwrap().file_name();
        assert!(name == "lib.rs" || layers.iter().any(|layer| name == *layer), "{name:?} is in none of the layers");
    }
    let found: Vec<_> =
        layers.iter().flat_map(|layer| offences_under(&Path::new(SOURCES).join(layer), layer, 1)).collect();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn each_way_of_reaching_up_is_seen() {
    for (code, expected) in [
        ("use crate::{api::Word, emit::tracker};", &["imports emit"][..]),
        ("fn f() { crate::commands::sync::flush() }", &["imports commands"]),
        ("macro_rules! m { () => { $crate::entry::run() } }", &["imports entry"]),
        ("use super::super::emit;", &["imports emit"]),
        ("use crate::GlContext;", &["imports GlContext"]),
        ("fn f(ctx: &mut Context) { ctx.connection.pipe.flush() }", &["names Context", "names pipe"]),
        ("mod tests { use super::super::emit; } use crate::connection::Owned;", &[]),
    ] {
        assert_eq!(offences("state", 2, code.parse().unwrap()), expected, "{code}");
    }
}
