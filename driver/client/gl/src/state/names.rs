//! Objects, and the tables that give them GL names.
//!
//! A name table holds one reference to an object, and each binding or attachment holds another. Deleting frees the
//! name at once; the object lives until nothing uses it, in any context.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;

use foldhash::HashMap;

/// A counted reference to a GL object. The connection's lock guards it; see [`crate::Device`].
///
/// Hold no borrow while waiting for the GPU: another thread may then take the lock and use the object.
pub struct Object<T>(Rc<Inner<T>>);

/// In this order, so that the counts, the name and the start of a large value share a cache line.
#[repr(C)]
struct Inner<T> {
    name: u32,
    deleted: Cell<bool>,
    value: RefCell<T>,
    label: RefCell<Box<[u8]>>,
}

impl<T> Inner<T> {
    fn new(name: u32, value: T) -> Self {
        Self { name, deleted: Cell::new(false), value: RefCell::new(value), label: RefCell::default() }
    }
}

impl<T> Object<T> {
    pub fn new(name: u32, value: T) -> Self {
        Self(Rc::new(Inner::new(name, value)))
    }

    /// The name that it was made under, which may since have passed to another object.
    pub fn name(&self) -> u32 {
        self.0.name
    }

    /// Whether its name has been taken out of its table.
    pub fn is_deleted(&self) -> bool {
        self.0.deleted.get()
    }

    /// Whether binding `name` would bind this very object.
    pub fn answers_to(&self, name: u32) -> bool {
        self.name() == name && !self.is_deleted()
    }

    pub fn references(&self) -> usize {
        Rc::strong_count(&self.0)
    }

    pub fn borrow(&self) -> Ref<'_, T> {
        self.0.value.borrow()
    }

    pub fn borrow_mut(&self) -> RefMut<'_, T> {
        self.0.value.borrow_mut()
    }

    /// Its `KHR_debug` label.
    pub fn label(&self) -> &RefCell<Box<[u8]>> {
        &self.0.label
    }
}

impl<T> Clone for Object<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

/// Identity, not content.
impl<T> PartialEq for Object<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// The name in a binding point, or zero.
pub fn name_of<T>(binding: &Option<Object<T>>) -> u32 {
    binding.as_ref().map_or(0, Object::name)
}

/// Names below this index an array. Only a program that picks its own names, or has a great many, goes above.
const DENSE: u32 = 1 << 20;

enum Slot<T> {
    Free,
    /// Returned by `glGen*` and not yet bound.
    Reserved,
    Used(Object<T>),
}

/// One namespace. Zero is never a name.
pub struct Names<T>(RefCell<Table<T>>);

struct Table<T> {
    dense: Vec<Slot<T>>,
    sparse: HashMap<u32, Slot<T>>,
    /// Deleted names, to be handed out again so that the array stays short.
    released: Vec<u32>,
    /// The last name that counting upwards reached.
    counted: u32,
}

impl<T> Table<T> {
    #[inline]
    fn slot(&self, name: u32) -> &Slot<T> {
        if name < DENSE { self.dense.get(name as usize) } else { self.sparse_slot(name) }.unwrap_or(&Slot::Free)
    }

    #[cold]
    fn sparse_slot(&self, name: u32) -> Option<&Slot<T>> {
        self.sparse.get(&name)
    }

    fn replace(&mut self, name: u32, slot: Slot<T>) -> Slot<T> {
        if name >= DENSE {
            let old = if let Slot::Free = slot { self.sparse.remove(&name) } else { self.sparse.insert(name, slot) };
            return old.unwrap_or(Slot::Free);
        }
        if self.dense.len() <= name as usize {
            self.dense.resize_with(name as usize + 1, || Slot::Free);
        }
        std::mem::replace(&mut self.dense[name as usize], slot)
    }
}

impl<T> Default for Names<T> {
    fn default() -> Self {
        Self(RefCell::new(Table { dense: Vec::new(), sparse: HashMap::default(), released: Vec::new(), counted: 0 }))
    }
}

impl<T> Names<T> {
    /// Reserves an unused name.
    pub fn reserve(&self) -> u32 {
        let mut table = self.0.borrow_mut();
        loop {
            let name = table.released.pop().unwrap_or_else(|| {
                table.counted += 1;
                table.counted
            });
            if let Slot::Free = table.slot(name) {
                table.replace(name, Slot::Reserved);
                return name;
            }
        }
    }

    /// `glGen*`.
    pub fn generate(&self, names: &mut [u32]) {
        names.fill_with(|| self.reserve());
    }

    /// `glCreate*`: an object under a fresh name.
    pub fn create(&self, value: T) -> Object<T> {
        self.insert(self.reserve(), value)
    }

    /// As [`Self::insert`], in the memory of a deleted object if nothing else refers to that.
    pub fn insert_in(&self, spare: Option<Object<T>>, name: u32, value: T) -> Object<T> {
        let Some(mut object) = spare else { return self.insert(name, value) };
        let Some(inner) = Rc::get_mut(&mut object.0) else { return self.insert(name, value) };
        *inner = Inner::new(name, value);
        self.0.borrow_mut().replace(object.name(), Slot::Used(object.clone()));
        object
    }

    /// Makes the object for `name`, as a first bind does.
    pub fn insert(&self, name: u32, value: T) -> Object<T> {
        let object = Object::new(name, value);
        let _old = self.0.borrow_mut().replace(name, Slot::Used(object.clone()));
        object
    }

    #[inline]
    pub fn get(&self, name: u32) -> Option<Object<T>> {
        match self.0.borrow().slot(name) {
            Slot::Used(object) => Some(object.clone()),
            Slot::Free | Slot::Reserved => None,
        }
    }

    /// The object for a bind, made if need be. None if `name` was never generated and `any_name` does not excuse that.
    #[inline]
    pub fn get_or_make(&self, name: u32, any_name: bool, make: impl FnOnce() -> T) -> Option<Object<T>> {
        self.get(name).or_else(|| if name == 0 { None } else { self.make(name, any_name, make) })
    }

    #[cold]
    fn make(&self, name: u32, any_name: bool, make: impl FnOnce() -> T) -> Option<Object<T>> {
        (any_name || self.is_taken(name)).then(|| self.insert(name, make()))
    }

    /// Whether `name` is reserved or has an object.
    pub fn is_taken(&self, name: u32) -> bool {
        !matches!(self.0.borrow().slot(name), Slot::Free)
    }

    /// `glDelete*`: frees the name, and returns the object for the caller to unbind.
    pub fn remove(&self, name: u32) -> Option<Object<T>> {
        if !self.is_taken(name) {
            return None;
        }
        let mut table = self.0.borrow_mut();
        if name <= table.counted {
            table.released.push(name);
        }
        let Slot::Used(object) = table.replace(name, Slot::Free) else { return None };
        object.0.deleted.set(true);
        Some(object)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_names_avoid_those_that_the_program_chose() {
        let names = Names::default();
        names.insert(2, ());
        names.insert(u32::MAX, ());
        assert_eq!([names.reserve(), names.reserve()], [1, 3]);
        assert!(names.get(u32::MAX).is_some() && names.get(1).is_none());
    }

    #[test]
    fn a_deleted_object_outlives_its_name() {
        let names = Names::default();
        let bound = names.create("old");
        names.remove(bound.name());
        let successor = names.create("new");
        assert_eq!(successor.name(), bound.name());
        assert!(!bound.answers_to(successor.name()) && *bound.borrow() == "old");
    }
}
