//! Generates the C entry points. `src/entry/mod.rs` describes the conventions from an author's side.

mod arguments;
mod classes;
mod deferral;
mod lengths;
mod scan;
mod selected;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use mgpipe_registry::{COMMANDS, Command};
use scan::Function;
use selected::Selected;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// One C function, under all of its names.
struct Entry<'a> {
    command: &'static Command,
    aliases: Vec<&'static Command>,
    function: &'a Function,
    /// Set if it runs another command, whose function that is.
    selected: Option<Selected>,
}

impl Entry<'_> {
    /// The command under whose name the tables know this one.
    fn model(&self) -> &'static Command {
        self.selected.as_ref().map_or(self.command, |selected| selected.model)
    }

    fn commands(&self) -> impl Iterator<Item = &'static Command> {
        [self.command].into_iter().chain(self.aliases.iter().copied())
    }
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=src");
    let scan::Found { functions, errors } = scan::functions(Path::new("src"))?;
    // Failing here would keep rustc from showing where a syntax error is.
    let errors = errors.iter().map(|error| format!("compile_error!({error:?});\n")).collect();
    let entries = entries(&functions)?;
    let code = [errors, c_functions(&entries)?, entry_table(&entries)?, name_table(&entries)?, export_macro(&entries)?];
    Ok(std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("entry_points.rs"), code.concat())?)
}

/// The command that this is another name for. The registry leaves out those that it only promoted with a difference
/// in wording, such as `glGenTexturesEXT`; they are told by their suffix and their signature.
fn original(command: &Command) -> Option<&'static str> {
    let stem = ["ARB", "EXT", "KHR", "OES"].iter().find_map(|suffix| command.name.strip_suffix(suffix));
    let promoted = stem.and_then(mgpipe_registry::command);
    command.alias.or(promoted.filter(|it| arguments::signature(it) == arguments::signature(command)).map(|it| it.name))
}

/// Pairs each marked name with its command, and gives it the registry's aliases that nothing else claims.
fn entries(functions: &[Function]) -> Result<Vec<Entry<'_>>> {
    let mut entries = BTreeMap::new();
    for function in functions {
        for pattern in &function.patterns {
            // A family's product may name combinations that GL lacks, such as `glVertexAttrib3ub`.
            let commands: Vec<_> = scan::expand(pattern).iter().filter_map(|n| mgpipe_registry::command(n)).collect();
            if commands.is_empty() {
                return Err(format!("{}: no GL command is named {pattern}", function.path).into());
            }
            for command in commands {
                let entry = Entry { command, aliases: Vec::new(), function, selected: None };
                if let Some(other) = entries.insert(command.name, entry) {
                    let (first, second) = (&other.function.path, &function.path);
                    return Err(format!("both {first} and {second} implement {}", command.name).into());
                }
            }
        }
    }
    for selected in selected::all()? {
        let (command, other) = (selected.command, selected.model.name);
        let function = entries.get(other).ok_or(format!("{} needs {other}", command.name))?.function;
        entries.insert(command.name, Entry { command, aliases: Vec::new(), function, selected: Some(selected) });
    }
    for command in COMMANDS {
        let mut originals = std::iter::successors(original(command), |name| original(mgpipe_registry::command(name)?));
        if !entries.contains_key(command.name)
            && let Some(original) = originals.find(|name| entries.contains_key(name))
        {
            entries.entry(original).and_modify(|entry| entry.aliases.push(command));
        }
    }
    Ok(entries.into_values().collect())
}

/// The functions that applications call, and behind each the one that converts its arguments.
fn c_functions(entries: &[Entry]) -> Result<String> {
    let (mut outer, mut inner, mut rules) = (String::new(), String::new(), Vec::new());
    for (index, entry @ Entry { command, function, selected, .. }) in entries.iter().enumerate() {
        let name = command.name;
        let (signature, words) = (arguments::signature(command), arguments::to_words(command));
        let rule = deferral::rule(entry.model(), function);
        let rule = if let Some(selected) = selected { selected.deferral(rule) } else { rule };
        let rule = rule.map(|rule| place_in(&mut rules, rule));
        let call = match rule {
            Some(rule) if classes::sets_attribute(name) => {
                inner.push_str("#[inline(always)] ");
                format!("offer_attribute::<Rule{rule}, _>({index}, &[{words}], run::{name})")
            }
            Some(rule) => format!("offer::<Rule{rule}, _>({index}, &[{words}])"),
            None => format!("call({index}, &[{words}])"),
        };
        let result = arguments::from_word(command.returns, &call);
        let end = if arguments::returns_nothing(command) { ";" } else { "" };
        writeln!(
            outer,
            "pub unsafe extern \"C\" fn {name}{signature} {{ mgpipe_pipe::realign_stack(); {result}{end} }}"
        )?;
        let body = selected.as_ref().map_or_else(|| arguments::invocation(command, function), |it| Ok(it.invocation()));
        let body = body.map_err(|why| format!("{} as {name}: {why}", function.path))?;
        writeln!(inner, "pub unsafe fn {name}(ctx: &mut Context, w: &[Word]) -> Result<Word> {{ {body} }}")?;
    }
    for (number, rule) in rules.iter().enumerate() {
        writeln!(
            outer,
            "struct Rule{number}; impl Rule for Rule{number} {{ const DEFERRAL: Deferral = Deferral::{rule}; }}"
        )?;
    }
    Ok(format!("pub mod c {{ use super::*;\n{outer}}}\nmod run {{ use super::*;\n{inner}}}\n"))
}

/// The index of `item`, which is added if it is new.
fn place_in(list: &mut Vec<String>, item: String) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

fn entry_table(entries: &[Entry]) -> Result<String> {
    let mut out = format!("pub const COUNT: usize = {};\npub static ENTRIES: [Entry; COUNT] = [\n", entries.len());
    for entry in entries {
        let name = entry.command.name;
        let mut providers: BTreeSet<_> = entry.commands().flat_map(|command| command.providers).copied().collect();
        // Storage buffers need this command, which the registry gives only to the extension for images.
        providers.extend(
            entry
                .commands()
                .any(|command| command.name == "glMemoryBarrier")
                .then_some("GL_ARB_shader_storage_buffer_object"),
        );
        let providers = Vec::from_iter(providers).join(" ");
        let (gates, failure) = (classes::gates(entry.model().name), classes::failure(name));
        let (data, listing) = (lengths::data(entry.model(), entry.function), classes::listing(entry.model().name));
        writeln!(
            out,
            "Entry {{ name: {name:?}, address: Address(c::{name} as _), run: run::{name}, providers: {providers:?}, \
             gates: {gates}, failure: {failure}, data: {data}, listing: Listing::{listing} }},"
        )?;
    }
    Ok(out + "];\n")
}

fn name_table(entries: &[Entry]) -> Result<String> {
    let names = entries.iter().enumerate().flat_map(|(index, entry)| entry.commands().map(move |c| (c.name, index)));
    let sorted = Vec::from_iter(BTreeSet::from_iter(names));
    Ok(format!("pub static NAMES: &[(&str, u16)] = &{sorted:?};\n"))
}

/// Only a shell that calls the macro pays for compiling these.
fn export_macro(entries: &[Entry]) -> Result<String> {
    let mut out = String::from(
        "/// Defines every entry point as an exported symbol, for a library that is loaded without glvnd.\n\
         #[macro_export] macro_rules! export_entry_points { () => {\n",
    );
    for entry in entries {
        let signature = arguments::signature(entry.command);
        let forwarded: String = (0..entry.command.parameters.len()).map(|index| format!("a{index}, ")).collect();
        for Command { name, .. } in entry.commands() {
            let call = format!("unsafe {{ $crate::c::{}({forwarded}) }}", entry.command.name);
            writeln!(out, "#[unsafe(no_mangle)] unsafe extern \"C\" fn {name}{signature} {{ {call} }}")?;
        }
    }
    Ok(out + "} }\n")
}
