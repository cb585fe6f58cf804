//! Globals that several shaders of the stage declare.

use super::Checker;
use super::types::same_members;
use crate::Result;
use crate::front::declaration::{Qualifiers, Storage};
use crate::front::place::require;
use crate::front::syntax::tree::Name;
use crate::front::typed::{Home, Length, Type, Variable, VariableId};

/// Whether the types are alike. If so, `own` takes any size that only `other` declares.
fn unify<'a>(own: Type<'a>, other: Type<'a>) -> bool {
    match (own, other) {
        (Type::Array(own), Type::Array(other)) => {
            let fits = match (own.length.get(), other.length.get()) {
                (Length::Implicit(used), Length::Declared(size)) if used <= size => {
                    own.length.set(Length::Declared(size));
                    true
                }
                (own, other) => own == other || matches!(other, Length::Implicit(_)),
            };
            fits && unify(own.element, other.element)
        }
        (Type::Struct(left), Type::Struct(right)) if own != other => {
            left.name == right.name && same_members(left, right, unify)
        }
        _ => own == other,
    }
}

impl<'a> Checker<'a> {
    /// Gives the variable that an earlier shader declared under this key, or else adds this one.
    pub(super) fn add_global(&mut self, key: (Option<Storage>, &'a str), variable: Variable<'a>) -> Result<VariableId> {
        let Variable { ty, home, qualifiers, place, .. } = variable;
        self.spend(ty.parts() as usize * ty.depth() as usize, place)?;
        let name = Name { text: variable.title(), place };
        let is_own = key.0.is_none() && self.shader.symbols.get_in_innermost(key.1).is_some();
        require!(place, !is_own, "'{name}' is already declared");
        let id = match self.globals.get(&key) {
            Some(&id) => merge(&mut self.module.variables[id], &variable, name).map(|()| id)?,
            None => self.add_variable(variable),
        };
        self.globals.insert(key, id);
        if let Home::Interface(storage) = home {
            self.note_per_vertex(storage, &qualifiers, self.module.variables[id].ty, name)?;
        }
        Ok(id)
    }
}

fn merge<'a>(first: &mut Variable<'a>, other: &Variable<'a>, name: Name) -> Result {
    let (own, new) = (first.qualifiers, other.qualifiers);
    // One shader may leave to another where a variable goes.
    let complete = |one: Qualifiers, rest: Qualifiers| Qualifiers {
        location: one.location.or(rest.location),
        binding: one.binding.or(rest.binding),
        feedback_buffer: one
            .feedback_offset
            .and(one.feedback_buffer)
            .or(rest.feedback_offset.and(rest.feedback_buffer)),
        feedback_offset: one.feedback_offset.or(rest.feedback_offset),
        ..one
    };
    let names_matter = matches!(first.home, Home::Interface(Storage::Input | Storage::Output));
    let same_value = match (first.initializer, other.initializer) {
        (Some(left), Some(right)) => left.constant().is_some() && left.constant() == right.constant(),
        _ => true,
    };
    let rules = [
        (first.home == other.home && first.is_const == other.is_const, "storage"),
        (unify(first.ty, other.ty), "types"),
        (complete(own, new) == complete(new, own), "qualifiers"),
        (
            first.name == other.name || (!names_matter && first.name.is_empty() == other.name.is_empty()),
            "instance names",
        ),
        (same_value, "initialisers"),
    ];
    for (holds, what) in rules {
        require!(name.place, holds, "two shaders declare '{name}' with different {what}");
    }
    first.qualifiers = complete(own, new);
    first.initializer = first.initializer.or(other.initializer);
    first.has_effects |= other.has_effects;
    Ok(())
}
