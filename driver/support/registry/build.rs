//! Turns `gl.xml`, `egl.xml` and `glx.xml` into the files that `src/lib.rs` includes.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::{self, Write};
use std::path::PathBuf;

use roxmltree::{Document, Node};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let document = parse(khronos_api::GL_XML)?;
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("enums.rs"), enums(document.root_element())?)?;
    std::fs::write(out.join("commands.rs"), commands(document.root_element())?)?;
    std::fs::write(out.join("egl.rs"), window_system_enums(parse(khronos_api::EGL_XML)?.root_element(), "EGL_")?)?;
    std::fs::write(out.join("glx.rs"), window_system_enums(parse(khronos_api::GLX_XML)?.root_element(), "GLX_")?)?;
    Ok(())
}

fn parse(xml: &[u8]) -> Result<Document<'_>, Box<dyn Error>> {
    Ok(Document::parse(std::str::from_utf8(xml)?.trim_start_matches('\u{feff}'))?)
}

fn children<'a>(node: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn child_text<'a>(node: Node<'a, 'a>, tag: &'static str) -> Option<&'a str> {
    children(node, tag).next()?.text()
}

fn enums(root: Node) -> Result<String, fmt::Error> {
    let mut out = String::new();
    let mut seen = BTreeSet::new();
    for node in children(root, "enums").flat_map(|group| children(group, "enum")) {
        let (Some(name), Some(value)) = (node.attribute("name"), node.attribute("value")) else { continue };
        if value.starts_with('-') || !seen.insert(name) {
            continue;
        }
        let short = name.strip_prefix("GL_").filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(name);
        let ty = if node.attribute("type") == Some("ull") { "u64" } else { "u32" };
        writeln!(out, "pub const {short}: {ty} = {value};")?;
    }
    Ok(out)
}

/// The enums that fit a C `int`, which is what attribute lists hold.
fn window_system_enums(root: Node, prefix: &str) -> Result<String, fmt::Error> {
    let mut out = String::new();
    for node in children(root, "enums").flat_map(|group| children(group, "enum")) {
        let name = node.attribute("name").and_then(|name| name.strip_prefix(prefix));
        let value = node.attribute("value").and_then(|value| match value.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => value.parse().ok(),
        });
        if let (Some(name), Some(value)) = (name.filter(|name| name.starts_with(char::is_alphabetic)), value) {
            writeln!(out, "pub const {}: i32 = {};", name.to_uppercase(), value.cast_signed())?;
        }
    }
    Ok(out)
}

/// For each command, the versions and extensions that have it.
fn providers<'a>(root: Node<'a, 'a>) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let versions = children(root, "feature").filter(|node| matches!(node.attribute("api"), Some("gl" | "gles2")));
    let extensions = children(root, "extensions").flat_map(|list| children(list, "extension"));
    let mut providers = BTreeMap::<_, BTreeSet<&str>>::new();
    for provider in versions.chain(extensions) {
        for block in provider.children().filter(|block| block.attribute("api") != Some("gles1")) {
            for name in children(block, "command").filter_map(|command| command.attribute("name")) {
                let list = providers.entry(name).or_default();
                if block.has_tag_name("remove") {
                    list.retain(|provider| !provider.starts_with("GL_VERSION_"));
                    list.insert("GL_compatibility_profile");
                } else {
                    list.extend(provider.attribute("name"));
                }
            }
        }
    }
    providers
}

/// The type of a `<proto>` or `<param>`, as a `Type` expression.
fn type_of(node: Node) -> String {
    let decoration: String = node.children().filter(Node::is_text).filter_map(|text| text.text()).collect();
    let base = child_text(node, "ptype").unwrap_or("void");
    let (pointers, constant) = (decoration.matches('*').count(), decoration.contains("const"));
    format!("Type {{ base: {base:?}, pointers: {pointers}, constant: {constant} }}")
}

fn commands(root: Node) -> Result<String, fmt::Error> {
    let providers = providers(root);
    let sorted: BTreeMap<_, _> = children(root, "commands")
        .flat_map(|list| children(list, "command"))
        .filter_map(|node| {
            let prototype = children(node, "proto").next()?;
            Some((child_text(prototype, "name")?, (node, prototype)))
        })
        .collect();
    let mut out = String::from("[\n");
    for (name, (node, prototype)) in sorted {
        let Some(providers) = providers.get(name) else { continue };
        let alias = children(node, "alias").find_map(|alias| alias.attribute("name"));
        write!(out, "Command {{ name: {name:?}, alias: {alias:?}, returns: {}, parameters: &[", type_of(prototype))?;
        for parameter in children(node, "param") {
            let name = child_text(parameter, "name").unwrap_or_default();
            let length = parameter.attribute("len").unwrap_or_default();
            write!(out, "Parameter {{ name: {name:?}, ty: {}, length: {length:?} }}, ", type_of(parameter))?;
        }
        writeln!(out, "], providers: &{:?} }},", Vec::from_iter(providers))?;
    }
    Ok(out + "]")
}
