//! Nested scopes, and the names in them.

use std::hash::Hash;

use foldhash::HashMap;

use super::Checker;
use crate::Result;
use crate::front::place::require;
use crate::front::syntax::tree::Name;
use crate::front::typed::{Type, VariableId};

#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    Variable(VariableId),
    /// Of a block without an instance name.
    Member(VariableId, u32),
    Type(Type<'a>),
    Function,
    /// A bit for each kind of storage that has a block of this name.
    Block(u8),
}

/// Each value has the depth of its scope.
pub struct Scopes<K, V> {
    visible: HashMap<K, (V, usize)>,
    /// What each declaration hid.
    hidden: Vec<(K, Option<(V, usize)>)>,
    starts: Vec<usize>,
}

impl<K, V> Default for Scopes<K, V> {
    fn default() -> Self {
        Self { visible: HashMap::default(), hidden: Vec::new(), starts: Vec::new() }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Scopes<K, V> {
    pub fn depth(&self) -> usize {
        self.starts.len()
    }

    pub fn get(&self, key: K) -> Option<V> {
        self.visible.get(&key).map(|entry| entry.0)
    }

    pub fn get_in_innermost(&self, key: K) -> Option<V> {
        self.visible.get(&key).filter(|entry| entry.1 == self.depth()).map(|entry| entry.0)
    }

    pub fn set(&mut self, key: K, value: V) {
        let hidden = self.visible.insert(key, (value, self.depth()));
        self.hidden.push((key, hidden));
    }

    fn enter(&mut self) {
        self.starts.push(self.hidden.len());
    }

    fn leave(&mut self) {
        for (key, hidden) in self.hidden.drain(self.starts.pop().unwrap_or(0)..).rev() {
            match hidden {
                Some(entry) => self.visible.insert(key, entry),
                None => self.visible.remove(&key),
            };
        }
    }
}

pub fn check_name(name: Name) -> Result {
    require!(name.place, !name.text.starts_with("gl_"), "'{name}' begins with 'gl_', which is reserved");
    Ok(())
}

impl<'a> Checker<'a> {
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.shader.symbols.enter();
        self.shader.precisions.enter();
        let checked = check(self);
        self.shader.symbols.leave();
        self.shader.precisions.leave();
        checked
    }

    pub(super) fn declare(&mut self, name: Name<'a>, symbol: Symbol<'a>) -> Result {
        check_name(name)?;
        require!(name.place, self.shader.symbols.get_in_innermost(name.text).is_none(), "'{name}' is already declared");
        self.shader.symbols.set(name.text, symbol);
        Ok(())
    }
}
