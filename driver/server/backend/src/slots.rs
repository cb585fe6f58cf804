//! A back end's objects, by the slots of handles that the server has already checked.

use mgpipe_core::Handle;
use std::{
    marker::PhantomData,
    ops::{Index, IndexMut},
};

/// The first slot of the objects that the server makes for itself. A client's slots lie far below.
pub const INTERNAL_SLOTS: u32 = 1 << 31;

/// How many of the internal slots, from the first, are kept for a back end's own scratch textures.
pub const BACKEND_SLOTS: u32 = 2;

/// Objects of one kind. Indexing with a handle that is not live is a bug in the server, and panics.
#[derive(Debug)]
pub struct Slots<K, T> {
    /// The client's objects, then the server's own.
    banks: [Vec<Option<T>>; 2],
    kind: PhantomData<fn() -> K>,
}

impl<K, T> Default for Slots<K, T> {
    fn default() -> Self {
        Self { banks: [Vec::new(), Vec::new()], kind: PhantomData }
    }
}

#[inline]
fn place<K>(handle: Handle<K>) -> (usize, usize) {
    ((handle.slot() / INTERNAL_SLOTS) as usize, (handle.slot() % INTERNAL_SLOTS) as usize)
}

impl<K, T> Slots<K, T> {
    /// Stores a new object.
    pub fn insert(&mut self, handle: Handle<K>, object: T) {
        let (bank, index) = place(handle);
        let bank = &mut self.banks[bank];
        if bank.len() <= index {
            bank.resize_with(index + 1, || None);
        }
        bank[index] = Some(object);
    }

    /// Takes an object out.
    pub fn remove(&mut self, handle: Handle<K>) -> Option<T> {
        self.entry(handle)?.take()
    }

    /// The object, or `None` for the null handle.
    #[inline]
    pub fn get(&self, handle: Handle<K>) -> Option<&T> {
        let (bank, index) = place(handle.non_null()?);
        self.banks[bank].get(index)?.as_ref()
    }

    /// The object to change, or `None` for the null handle.
    #[inline]
    pub fn get_mut(&mut self, handle: Handle<K>) -> Option<&mut T> {
        self.entry(handle)?.as_mut()
    }

    /// Every object.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.banks.iter_mut().flatten().flatten()
    }

    /// Takes every object out.
    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.banks.iter_mut().flat_map(|bank| bank.drain(..)).flatten()
    }

    #[inline]
    fn entry(&mut self, handle: Handle<K>) -> Option<&mut Option<T>> {
        let (bank, index) = place(handle.non_null()?);
        self.banks[bank].get_mut(index)
    }
}

impl<K, T> Index<Handle<K>> for Slots<K, T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, handle: Handle<K>) -> &T {
        self.get(handle).expect("the server passes only live handles")
    }
}

impl<K, T> IndexMut<Handle<K>> for Slots<K, T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, handle: Handle<K>) -> &mut T {
        self.get_mut(handle).expect("the server passes only live handles")
    }
}
