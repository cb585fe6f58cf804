//! Finds the functions marked `#[doc(alias = "gl…")]` in the crate's sources.

use std::path::Path;

use syn::{Attribute, FnArg, Item, ItemFn, LitStr, Meta, ReturnType, Type};

use crate::Result;

pub struct Function {
    /// For example `crate::buffer::bind_buffer`.
    pub path: String,
    /// The names of its marks, braces unexpanded.
    pub patterns: Vec<String>,
    /// Whether its first parameter is the whole context, and not only its state.
    pub takes_context: bool,
    /// The types of its other parameters.
    pub parameters: Vec<Wanted>,
    pub fallible: bool,
}

/// As much of a parameter's type as chooses its conversion.
pub enum Wanted {
    Slice {
        is_mutable: bool,
    },
    /// A type's name, without its module or its arguments.
    Named(String),
}

impl Wanted {
    pub fn is_slice(&self) -> bool {
        matches!(self, Self::Slice { .. })
    }

    pub fn is_named(&self, wanted: &str) -> bool {
        matches!(self, Self::Named(name) if name == wanted)
    }

    /// A `Shape` stands for no C argument.
    pub fn is_shape(&self) -> bool {
        self.is_named("Shape")
    }
}

#[derive(Default)]
pub struct Found {
    pub functions: Vec<Function>,
    /// One for each file that could not be read whole.
    pub errors: Vec<String>,
}

pub fn functions(sources: &Path) -> Result<Found> {
    let mut found = Found::default();
    visit(sources, "crate", &mut found)?;
    Ok(found)
}

fn visit(directory: &Path, parent: &str, found: &mut Found) -> Result<()> {
    for item in std::fs::read_dir(directory)? {
        let path = item?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let module = if stem == "mod" || stem == "lib" { parent.to_owned() } else { format!("{parent}::{stem}") };
        if path.is_dir() {
            visit(&path, &module, found)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&path)?;
            // Parsing is most of this script's time, and it runs after every change to the crate.
            if text.contains("alias") {
                let scan = |file: syn::File| scan_items(&file.items, &module, &mut found.functions);
                let error = syn::parse_file(&text).and_then(scan).err();
                found.errors.extend(error.map(|why| format!("{}: {why}", path.display())));
            }
        }
    }
    Ok(())
}

fn scan_items(items: &[Item], module: &str, found: &mut Vec<Function>) -> syn::Result<()> {
    for item in items {
        match item {
            Item::Fn(function) => found.extend(marked(function, module)?),
            Item::Mod(inner) => {
                let items = inner.content.as_ref().map_or(&[][..], |(_, items)| items);
                scan_items(items, &format!("{module}::{}", inner.ident), found)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn marked(ItemFn { attrs, sig, .. }: &ItemFn, module: &str) -> syn::Result<Option<Function>> {
    let patterns = aliases(attrs)?;
    if patterns.is_empty() {
        return Ok(None);
    }
    let parameters = sig.inputs.iter().skip(1).map(|input| {
        let wanted = if let FnArg::Typed(typed) = input { wanted(&typed.ty) } else { None };
        wanted
            .ok_or_else(|| syn::Error::new(sig.ident.span(), format!("{} takes a type that GL cannot give", sig.ident)))
    });
    let returned = if let ReturnType::Type(_, ty) = &sig.output { wanted(ty) } else { None };
    Ok(Some(Function {
        path: format!("{module}::{}", sig.ident),
        patterns,
        takes_context: sig.inputs.first().is_some_and(is_context),
        parameters: parameters.collect::<syn::Result<_>>()?,
        fallible: matches!(returned, Some(Wanted::Named(name)) if name == "Result"),
    }))
}

fn is_context(input: &FnArg) -> bool {
    let FnArg::Typed(typed) = input else { return false };
    matches!(&*typed.ty, Type::Reference(to) if matches!(&*to.elem, Type::Path(ty) if ty.path.is_ident("Context")))
}

fn aliases(attributes: &[Attribute]) -> syn::Result<Vec<String>> {
    let mut aliases = Vec::new();
    for attribute in attributes.iter().filter(|it| it.path().is_ident("doc") && matches!(it.meta, Meta::List(_))) {
        attribute.parse_nested_meta(|setting| {
            if setting.path.is_ident("alias") {
                aliases.push(setting.value()?.parse::<LitStr>()?.value());
            }
            Ok(())
        })?;
    }
    Ok(aliases)
}

fn wanted(ty: &Type) -> Option<Wanted> {
    match ty {
        Type::Reference(reference) if matches!(*reference.elem, Type::Slice(_)) => {
            Some(Wanted::Slice { is_mutable: reference.mutability.is_some() })
        }
        Type::Path(named) => Some(Wanted::Named(named.path.segments.last()?.ident.to_string())),
        _ => None,
    }
}

/// Expands braces as a shell does: `glColor{3,4}f` gives `glColor3f` and `glColor4f`.
pub fn expand(pattern: &str) -> Vec<String> {
    let Some((head, (choices, tail))) = pattern.split_once('{').and_then(|(h, r)| Some((h, r.split_once('}')?))) else {
        return vec![pattern.to_owned()];
    };
    choices.split(',').flat_map(|choice| expand(&format!("{head}{choice}{tail}"))).collect()
}
