//! Writes a constant for each enum, and a function for each command, of the GL and EGL registries.

use roxmltree::{Document, Node, ParsingOptions};
use std::{collections::BTreeMap, env, fs, path::Path};

/// Rust's spelling of each C type. Any other is a handle or a callback, which is pointer-sized.
const TYPES: &[(&str, &[&str])] = &[
    ("u8", &["GLboolean", "GLubyte"]),
    ("i8", &["GLbyte"]),
    ("u16", &["GLushort", "GLhalf", "GLhalfNV"]),
    ("i16", &["GLshort"]),
    ("u32", &["GLenum", "GLuint", "GLbitfield", "GLhandleARB", "EGLBoolean"]),
    // EGL's enums mostly sit in lists of `EGLint`, so both are `i32` here.
    ("i32", &["int", "GLint", "GLsizei", "GLfixed", "GLclampx", "EGLint", "EGLenum", "EGLNativeFileDescriptorKHR"]),
    ("u64", &["GLuint64", "GLuint64EXT", "EGLTime", "EGLTimeKHR", "EGLTimeNV", "EGLuint64KHR", "EGLuint64NV"]),
    ("i64", &["GLint64", "GLint64EXT", "EGLnsecsANDROID"]),
    ("isize", &["GLintptr", "GLsizeiptr", "GLintptrARB", "GLsizeiptrARB", "EGLAttrib", "EGLAttribKHR"]),
    ("usize", &["EGLNativeWindowType", "EGLNativePixmapType"]),
    ("f32", &["GLfloat", "GLclampf"]),
    ("f64", &["GLdouble", "GLclampd"]),
    ("c_char", &["GLchar", "GLcharARB", "char"]),
    ("c_void", &["void", "GLvoid"]),
];

fn child<'a>(node: Node<'a, 'a>, tag: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.has_tag_name(tag))
}

/// The Rust type of a `<proto>` or a `<param>`.
fn rust_type(node: Node) -> String {
    let pieces = node.children().filter(|piece| !piece.has_tag_name("name"));
    let text: String = pieces.filter_map(|piece| piece.text()).collect::<Vec<_>>().join(" ");
    let base = text.split([' ', '*', '[']).find(|word| !["", "const", "struct"].contains(word)).unwrap_or("void");
    let base = TYPES.iter().find(|(_, names)| names.contains(&base)).map_or("*mut c_void", |(rust, _)| rust);
    let pointer = if text.contains("const") { "*const " } else { "*mut " };
    pointer.repeat(text.matches(['*', '[']).count()) + base
}

fn function(command: Node, prefix: &str) -> Option<String> {
    let proto = child(command, "proto")?;
    let name = child(proto, "name")?.text()?;
    let types: Vec<_> = command.children().filter(|node| node.has_tag_name("param")).map(rust_type).collect();
    let parameters: Vec<_> = types.iter().enumerate().map(|(index, rust)| format!("p{index}: {rust}")).collect();
    let result = Some(rust_type(proto)).filter(|rust| rust != "c_void").unwrap_or("()".into());
    Some(format!("entry!(c\"{name}\" {}({}) -> {result});\n", name.strip_prefix(prefix)?, parameters.join(", ")))
}

fn constant<'a>(node: Node<'a, 'a>, prefix: &str, usual: &str) -> Option<(&'a str, String)> {
    let (name, value) = (node.attribute("name")?.strip_prefix(prefix)?, node.attribute("value")?);
    let number = match value.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => value.parse::<i64>().ok()? as u64,
    };
    let rust = match (name, node.attribute("type")) {
        (_, Some("ull")) => "u64",
        ("TRUE" | "FALSE", _) if prefix == "GL_" => "u8",
        _ => usual,
    };
    let underscore = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    Some((name, format!("pub const {underscore}{name}: {rust} = {number:#x}_u64 as {rust};\n")))
}

fn bindings(xml: &[u8], prefix: &str, enum_type: &str) -> String {
    let text = std::str::from_utf8(xml).expect("the registry is UTF-8").trim_start_matches('\u{feff}');
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options).expect("the registry is XML");
    let tagged = |tag| document.descendants().filter(move |node| node.has_tag_name(tag));
    let enum_prefix = prefix.to_uppercase() + "_";
    let constants: BTreeMap<_, _> = tagged("enum").filter_map(|node| constant(node, &enum_prefix, enum_type)).collect();
    constants.into_values().chain(tagged("command").filter_map(|command| function(command, prefix))).collect()
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    for (xml, prefix, enum_type) in [(khronos_api::GL_XML, "gl", "u32"), (khronos_api::EGL_XML, "egl", "i32")] {
        let path = Path::new(&folder).join(prefix).with_extension("rs");
        fs::write(path, bindings(xml, prefix, enum_type)).expect("OUT_DIR is writable");
    }
}
