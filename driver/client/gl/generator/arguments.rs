//! Carries a command's arguments from C types, through machine words, to the types that its Rust function asks for.

use std::fmt::Write;

use mgpipe_registry::{Command, Parameter, Type};

use crate::lengths;
use crate::scan::{Function, Wanted};

/// The Rust type of a C scalar. Anything opaque, such as `GLsync` or a callback, is an address.
fn scalar(base: &str) -> &'static str {
    match base.trim_end_matches("ARB").trim_end_matches("EXT") {
        "GLenum" | "GLuint" | "GLbitfield" | "GLhandle" => "u32",
        "GLint" | "GLsizei" | "GLfixed" | "GLclampx" => "i32",
        "GLboolean" | "GLubyte" | "GLchar" | "void" => "u8",
        "GLbyte" => "i8",
        "GLshort" => "i16",
        "GLushort" | "GLhalfNV" => "u16",
        "GLint64" => "i64",
        "GLuint64" => "u64",
        "GLfloat" | "GLclampf" => "f32",
        "GLdouble" | "GLclampd" => "f64",
        "GLintptr" | "GLsizeiptr" => "isize",
        _ => "usize",
    }
}

fn raw(ty: Type) -> &'static str {
    if ty.pointers > 0 { "usize" } else { scalar(ty.base) }
}

/// What a pointer points at.
pub fn element(ty: Type) -> &'static str {
    if ty.pointers > 1 { "usize" } else { scalar(ty.base) }
}

pub fn returns_nothing(command: &Command) -> bool {
    command.returns.base == "void" && command.returns.pointers == 0
}

/// The C function's parameter list and return type.
pub fn signature(command: &Command) -> String {
    let list =
        command.parameters.iter().enumerate().map(|(index, parameter)| format!("a{index}: {}", raw(parameter.ty)));
    let returns = if returns_nothing(command) { String::new() } else { format!(" -> {}", raw(command.returns)) };
    format!("({}){returns}", list.collect::<Vec<_>>().join(", "))
}

pub fn to_words(command: &Command) -> String {
    let word = |(index, parameter): (usize, &Parameter)| match raw(parameter.ty) {
        "f32" | "f64" => format!("a{index}.to_bits() as Word, "),
        _ => format!("a{index} as Word, "),
    };
    command.parameters.iter().enumerate().map(word).collect()
}

pub fn from_word(ty: Type, word: &str) -> String {
    match raw(ty) {
        float @ ("f32" | "f64") => format!("{float}::from_bits({word} as _)"),
        integer => format!("{word} as {integer}"),
    }
}

/// The columns and rows in a name such as `glUniform3f` or `glUniformMatrix2x4fv`.
fn shape(name: &str) -> (u32, u32) {
    let mut digits = name.chars().filter_map(|letter| letter.to_digit(10));
    let first = digits.next().unwrap_or(1);
    if name.contains("Matrix") { (first, digits.next().unwrap_or(first)) } else { (1, first) }
}

/// The length of an array argument: a constant, times the argument at an index if there is one.
pub fn length(command: &Command, function: &Function, array: &Parameter) -> Option<(u32, Option<usize>)> {
    let position = |name: &str| command.parameters.iter().position(|p| p.name == name && p.ty.pointers == 0);
    let usual_count = || ["n", "count", "drawcount", "primcount"].into_iter().find_map(position);
    if function.parameters.iter().any(Wanted::is_shape) {
        let (columns, rows) = shape(command.name);
        return Some((columns * rows, usual_count()));
    }
    let len = lengths::declared(command, array);
    let (first, factor) = len.split_once('*').unwrap_or((len, "1"));
    let factor = factor.parse().ok()?;
    first
        .parse()
        .ok()
        .map(|constant| (constant, None))
        .or_else(|| Some((factor, Some(position(first).or_else(usual_count)?))))
}

/// The index of the argument that has the length of a command's string, or the lengths of its strings.
fn text_length(command: &Command) -> Option<usize> {
    command.parameters.iter().position(|parameter| parameter.name == "length")
}

/// The indices of the C arguments that the Rust function does not take, because they only size its slices or strings.
fn consumed_counts(command: &Command, function: &Function) -> Vec<usize> {
    if function.parameters.iter().any(|ty| ty.is_named("Text") || ty.is_named("Texts")) {
        return Vec::from_iter(text_length(command));
    }
    let taken = function.parameters.iter().filter(|ty| !ty.is_shape()).count();
    if taken == command.parameters.len() || !function.parameters.iter().any(Wanted::is_slice) {
        return Vec::new();
    }
    let arrays = command.parameters.iter().filter(|parameter| parameter.ty.pointers > 0);
    arrays.filter_map(|array| length(command, function, array)?.1).take(1).collect()
}

/// The expression that converts argument `index` to the Rust type `wanted`.
fn convert(command: &Command, function: &Function, index: usize, wanted: &Wanted) -> Result<String, String> {
    let parameter = &command.parameters[index];
    let (ty, word) = (parameter.ty, format!("w[{index}]"));
    let kind = match ty.base {
        "GLboolean" => "Bool".into(),
        // An answer at an offset in a buffer has only the command's name to say its type.
        "GLintptr" => ["ui64v", "i64v", "uiv"]
            .iter()
            .zip(["U64", "I64", "U32"])
            .find(|it| command.name.ends_with(it.0))
            .map_or("I32", |it| it.1)
            .into(),
        base => scalar(base).to_uppercase(),
    };
    let pointee = if ty.base == "void" && ty.pointers == 1 { "_" } else { element(ty) };
    let wanted = match wanted {
        Wanted::Named(name) => name.as_str(),
        Wanted::Slice { is_mutable } => {
            let (factor, count) = length(command, function, parameter).ok_or("the registry gives no length")?;
            let count = count.map_or("1".into(), |count| format!("w[{count}]"));
            let make = if *is_mutable { "&mut *slice_mut" } else { "&*slice" };
            return Ok(format!("{make}::<{pointee}>(&{word}, {count}, {factor})?"));
        }
    };
    Ok(match wanted {
        "Params" if ty.pointers == 0 => format!("Params::scalar(Scalar::{kind}, {word})"),
        "Params" => format!("Params::vector(Scalar::{kind}, &{word}, {})", lengths::parameters(command)),
        "Answer" => format!("Reply::new(Scalar::{kind}, {word})"),
        "In" | "Out" if ty.pointers == 0 || (wanted == "Out" && ty.constant) => {
            return Err(format!("{} cannot be an {wanted}", parameter.name));
        }
        "In" | "Out" => format!("{wanted}::<{pointee}>::new(&{word}, {})", lengths::promised(command, parameter)?),
        "Text" => {
            let length = match text_length(command) {
                // This command marks a terminated string with zero.
                Some(at) if command.name == "glLabelObjectEXT" => {
                    format!("match w[{at}] as i32 {{ 0 => -1, length => length }}")
                }
                Some(at) => format!("w[{at}] as i32"),
                None => "-1".into(),
            };
            format!("Text::new(&{word}, {length})")
        }
        "Texts" => {
            let count = lengths::promised(command, parameter)?;
            let lengths = text_length(command).map_or("In::NULL".into(), |at| format!("In::new(&w[{at}], {count})"));
            format!("Texts::new(In::new(&{word}, {count}), {lengths})")
        }
        "bool" => format!("{word} as {} != 0", raw(ty)),
        "f32" | "f64" => format!("{} as {wanted}", from_word(ty, &word)),
        _ if wanted == raw(ty) => from_word(ty, &word),
        _ => format!("FromGl::from_gl(&ctx.state, {})?", from_word(ty, &word)),
    })
}

/// The body that converts the words `w` and calls the Rust function.
pub fn invocation(command: &Command, function: &Function) -> Result<String, String> {
    let consumed = consumed_counts(command, function);
    let mut remaining: Vec<_> = (0..command.parameters.len()).filter(|index| !consumed.contains(index)).collect();
    let taken = function.parameters.iter().filter(|ty| !ty.is_shape()).count();
    let surplus = remaining.len().checked_sub(taken).ok_or("it takes too many arguments")?;
    let (mut body, mut list, mut delivery) = (String::new(), String::new(), String::new());
    for (position, wanted) in function.parameters.iter().enumerate() {
        let value = if wanted.is_shape() {
            let (columns, rows) = shape(command.name);
            format!("Shape {{ columns: {columns}, rows: {rows} }}")
        } else if wanted.is_slice() && command.parameters[remaining[0]].ty.pointers == 0 {
            let scalars = remaining.drain(..=surplus).map(|i| from_word(command.parameters[i].ty, &format!("w[{i}]")));
            format!("&[{}]", scalars.collect::<Vec<_>>().join(", "))
        } else {
            convert(command, function, remaining.remove(0), wanted)?
        };
        if wanted.is_named("Answer") {
            let _ = write!(body, "let mut a{position} = {value}; ");
            let _ = write!(list, ", a{position}.answer()");
            // GL obliges the program to have room for whatever the query that it made returns.
            let _ = write!(delivery, "a{position}.deliver(); ");
        } else {
            let _ = write!(body, "let a{position} = {value}; ");
            let _ = write!(list, ", a{position}");
        }
    }
    if !remaining.is_empty() {
        return Err("it takes too few arguments".into());
    }
    let call = format!("{}({}{list})", function.path, if function.takes_context { "ctx" } else { "&mut ctx.state" });
    let result = if function.fallible { call } else { format!("Ok({call})") };
    Ok(format!("{body}let result = finish({result}); {delivery}result"))
}
