//! Prints `driver/wire/transport/src/control/messages.rs`, given `control.fbs`.
//!
//! planus reads and checks the schema. Its own writer is not used: it lays tables out differently, and leaves out
//! defaults, so the bytes on the wire would change.

use std::error::Error;

use planus_types::ast::IntegerType;
use planus_types::intermediate::{
    AssignMode, DeclarationKind, Declarations, Literal, SimpleType, Table, TableField, TypeKind,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or("usage: mgpipe-schema SCHEMA")?;
    let schema = planus_translation::translate_files(&[path]).ok_or("the schema is not valid")?;
    let DeclarationKind::Enum(kinds) = declaration(&schema, "Kind")? else { return Err("Kind is no enum".into()) };

    println!("//! Generated from `control.fbs` by `make messages`.\n");
    println!("use super::table::{{self, Message}};\n");
    println!("table::messages! {{");
    for (number, kind) in &kinds.variants {
        let DeclarationKind::Table(table) = declaration(&schema, &kind.name)? else {
            return Err(format!("{} is no table", kind.name).into());
        };
        print!("    {number} {} {{\n{}    }}\n", kind.name, fields(table)?);
    }
    println!("}}");
    Ok(())
}

fn declaration<'a>(schema: &'a Declarations, name: &str) -> Result<&'a DeclarationKind> {
    let found = schema.declarations.iter().find(|(path, _)| path.0 == ["mgpipe", name]);
    Ok(&found.ok_or_else(|| format!("the schema does not declare {name}"))?.1.kind)
}

fn fields(table: &Table) -> Result<String> {
    let line = |(slot, (name, field)): (u32, (&String, &TableField))| {
        let ty = rust_type(field).filter(|_| field.vtable_index == slot);
        let ty = ty.ok_or_else(|| format!("table.rs cannot carry {name}: see its type, its default and its id"))?;
        Ok(format!("        {name}: {ty},\n"))
    };
    (0..).zip(&table.fields).map(line).collect()
}

/// A missing field must read as the Rust type's default.
fn rust_type(field: &TableField) -> Option<&'static str> {
    let is_zero_by_default = match &field.assign_mode {
        AssignMode::HasDefault(Literal::Int(value)) => value.is_zero(),
        mode => matches!(mode, AssignMode::HasDefault(Literal::Bool(false))),
    };
    let is_optional = matches!(field.assign_mode, AssignMode::Optional);
    let byte = TypeKind::SimpleType(SimpleType::Integer(IntegerType::U8));
    match &field.type_.kind {
        TypeKind::SimpleType(SimpleType::Bool) if is_zero_by_default => Some("bool"),
        TypeKind::SimpleType(SimpleType::Integer(IntegerType::U32)) if is_zero_by_default => Some("u32"),
        TypeKind::SimpleType(SimpleType::Integer(IntegerType::U64)) if is_zero_by_default => Some("u64"),
        TypeKind::String if is_optional => Some("String"),
        TypeKind::Vector(element) if is_optional && element.kind == byte => Some("Vec<u8>"),
        _ => None,
    }
}
