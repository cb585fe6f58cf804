//! Finds the functions marked `#[doc(alias = "gl…")]` in the crate's sources.

use std::path::Path;

use crate::Result;

const MARK: &str = "#[doc(alias = \"";

pub struct Function {
    /// For example `crate::buffer::bind_buffer`.
    pub path: String,
    /// The names of its marks, braces unexpanded.
    pub patterns: Vec<String>,
    /// The types of its parameters after the context, as written.
    pub parameters: Vec<String>,
    pub fallible: bool,
}

pub fn functions(sources: &Path) -> Result<Vec<Function>> {
    let mut found = Vec::new();
    visit(sources, "crate", &mut found)?;
    Ok(found)
}

fn visit(directory: &Path, parent: &str, found: &mut Vec<Function>) -> Result<()> {
    for item in std::fs::read_dir(directory)? {
        let path = item?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let module = if stem == "mod" || stem == "lib" { parent.to_owned() } else { format!("{parent}::{stem}") };
        if path.is_dir() {
            visit(&path, &module, found)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            scan_file(&std::fs::read_to_string(&path)?, &module, found)?;
        }
    }
    Ok(())
}

fn scan_file(text: &str, module: &str, found: &mut Vec<Function>) -> Result<()> {
    let mut patterns = Vec::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if let Some(rest) = line.strip_prefix(MARK) {
            patterns.extend(rest.split('"').next().map(str::to_owned));
        } else if !patterns.is_empty() && line.starts_with("pub") {
            let mut header = line.to_owned();
            while !header.contains('{') {
                header += lines.next().ok_or_else(|| format!("{module}: {} marks no function", patterns[0]))?;
            }
            let function = parse_header(&header, module, std::mem::take(&mut patterns));
            found.push(function.ok_or_else(|| format!("{module}: cannot read `{header}`"))?);
        }
    }
    Ok(())
}

fn parse_header(header: &str, module: &str, patterns: Vec<String>) -> Option<Function> {
    let (_, rest) = header.split_once(" fn ")?;
    let name = rest.split(['<', '(']).next()?;
    let (list, returns) = rest.split_once('(')?.1.split_once(')')?;
    let parameters = list.split(',').skip(1).filter_map(|parameter| Some(parameter.split_once(':')?.1.trim().into()));
    let fallible = returns.contains("Result");
    Some(Function { path: format!("{module}::{name}"), patterns, parameters: parameters.collect(), fallible })
}

/// Expands braces as a shell does: `glColor{3,4}f` gives `glColor3f` and `glColor4f`.
pub fn expand(pattern: &str) -> Vec<String> {
    let Some((head, (choices, tail))) = pattern.split_once('{').and_then(|(h, r)| Some((h, r.split_once('}')?))) else {
        return vec![pattern.to_owned()];
    };
    choices.split(',').flat_map(|choice| expand(&format!("{head}{choice}{tail}"))).collect()
}
