//! Names for objects on the other side of a pipe.
//!
//! The client mints a [`Handle`] with a [`Minter`] and uses it at once, so creating an object never waits. The server
//! keeps a [`Table`], which refuses a handle that is null, stale or already in use.

use crate::field::{Field, Shape};
use core::{fmt, hash, marker::PhantomData, ops::DerefMut};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// A kind of object. Handles of different kinds are different types, and have slots of their own.
pub trait Kind: 'static {
    /// The name used in errors and dumps.
    const NAME: &'static str;
}

/// Declares [`Kind`]s.
#[macro_export]
macro_rules! kinds {
    ($($(#[$meta:meta])* $name:ident),* $(,)?) => {$(
        $(#[$meta])*
        #[derive(Debug)]
        pub enum $name {}

        impl $crate::handle::Kind for $name {
            const NAME: &'static str = stringify!($name);
        }
    )*};
}

/// The name of one object, for its whole life and no other's. Generation 0 is the null handle.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(transparent)]
pub struct Handle<K>([u32; 2], PhantomData<fn() -> K>);

impl<K> Handle<K> {
    /// No object.
    pub const NULL: Self = Self::new(0, 0);

    /// A handle from its parts.
    #[inline]
    pub const fn new(slot: u32, generation: u32) -> Self {
        Self([slot, generation], PhantomData)
    }

    /// The index into a table of this kind.
    #[inline]
    pub const fn slot(self) -> u32 {
        self.0[0]
    }

    /// Which of the slot's occupants this names, from 1.
    #[inline]
    pub const fn generation(self) -> u32 {
        self.0[1]
    }

    /// Whether this names no object.
    #[inline]
    pub const fn is_null(self) -> bool {
        self.generation() == 0
    }

    /// The handle, unless it is null.
    #[inline]
    pub const fn non_null(self) -> Option<Self> {
        if self.is_null() { None } else { Some(self) }
    }
}

// Derives would demand these traits of `K`.
impl<K> Copy for Handle<K> {}
impl<K> Eq for Handle<K> {}

impl<K> Clone for Handle<K> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> PartialEq for Handle<K> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<K> hash::Hash for Handle<K> {
    #[inline]
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.generation()) << 32 | u64::from(self.slot()));
    }
}

impl<K> Default for Handle<K> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<K: Kind> fmt::Debug for Handle<K> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}.{}", K::NAME, self.slot(), self.generation())
    }
}

#[cfg(feature = "defmt")]
impl<K: Kind> defmt::Format for Handle<K> {
    fn format(&self, out: defmt::Formatter<'_>) {
        defmt::write!(out, "{=str}:{=u32}.{=u32}", K::NAME, self.slot(), self.generation());
    }
}

impl<K: Kind> Field for Handle<K> {
    const SHAPE: Shape = Shape::Handle(K::NAME);

    #[inline]
    fn is_canonical(&self) -> bool {
        !self.is_null() || self.slot() == 0
    }
}

/// A stack that the caller supplies: `heapless::Vec`, or `Vec` with the `std` feature.
pub trait Store<T>: DerefMut<Target = [T]> + Default {
    /// Appends `value`, and says whether there was room.
    fn try_push(&mut self, value: T) -> bool;
    /// Removes the last value.
    fn take_last(&mut self) -> Option<T>;
}

impl<T, const N: usize> Store<T> for heapless::Vec<T, N> {
    fn try_push(&mut self, value: T) -> bool {
        self.push(value).is_ok()
    }

    fn take_last(&mut self) -> Option<T> {
        self.pop()
    }
}

#[cfg(any(test, feature = "std"))]
impl<T> Store<T> for std::vec::Vec<T> {
    fn try_push(&mut self, value: T) -> bool {
        self.try_reserve(1).map(|()| self.push(value)).is_ok()
    }

    fn take_last(&mut self) -> Option<T> {
        self.pop()
    }
}

/// The client's source of handles. It never gives out the same one twice.
#[derive(Debug)]
pub struct Minter<K, S> {
    /// Handles ready for use, whose generations have already advanced.
    free: S,
    next_slot: u32,
    slots: u32,
    kind: PhantomData<fn() -> K>,
}

impl<K, S: Store<Handle<K>>> Minter<K, S> {
    /// A minter that uses slots below `slots`.
    pub fn new(slots: u32) -> Self {
        Self { free: S::default(), next_slot: 0, slots, kind: PhantomData }
    }

    /// A new handle, or `None` if every slot is taken.
    pub fn mint(&mut self) -> Option<Handle<K>> {
        self.free.take_last().or_else(|| {
            let slot = Some(self.next_slot).filter(|&slot| slot < self.slots)?;
            self.next_slot += 1;
            Some(Handle::new(slot, 1))
        })
    }

    /// Takes back a live handle's slot. The slot retires if its generation would wrap, or the store is full.
    pub fn release(&mut self, handle: Handle<K>) {
        if let Some(generation) = handle.non_null().and_then(|handle| handle.generation().checked_add(1)) {
            self.free.try_push(Handle::new(handle.slot(), generation));
        }
    }
}

/// Why a table refused a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[error("{kind} handle {slot}.{generation} {problem}")]
pub struct HandleError {
    /// The kind's name.
    pub kind: &'static str,
    /// The handle's slot.
    pub slot: u32,
    /// The handle's generation.
    pub generation: u32,
    /// What is wrong with it.
    pub problem: Problem,
}

/// What is wrong with a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Problem {
    #[error("is null")]
    Null,
    #[error("names no live object")]
    NotLive,
    #[error("names a slot that is in use")]
    Occupied,
    #[error("does not advance its slot's generation")]
    Reused,
    #[error("is past the table's limit")]
    PastLimit,
}

#[cold]
fn refuse<K: Kind>(handle: Handle<K>, problem: Problem) -> HandleError {
    let problem = if handle.is_null() { Problem::Null } else { problem };
    HandleError { kind: K::NAME, slot: handle.slot(), generation: handle.generation(), problem }
}

/// One entry of a [`Table`]'s store.
#[derive(Debug)]
pub struct Slot<T> {
    generation: u32,
    object: Option<T>,
}

/// The server's objects of one kind. No handle can make it panic.
#[derive(Debug)]
pub struct Table<K, T, S> {
    store: S,
    slots: u32,
    live: usize,
    types: PhantomData<fn() -> (K, T)>,
}

impl<K: Kind, T, S: Store<Slot<T>>> Table<K, T, S> {
    /// A table that accepts slots below `slots`.
    pub fn new(slots: u32) -> Self {
        Self { store: S::default(), slots, live: 0, types: PhantomData }
    }

    /// Checks that [`insert`](Self::insert) would accept `handle`, before the object is built.
    pub fn check_vacant(&self, handle: Handle<K>) -> Result<(), HandleError> {
        match self.store.get(handle.slot() as usize) {
            _ if handle.is_null() || handle.slot() >= self.slots => Err(refuse(handle, Problem::PastLimit)),
            Some(slot) if slot.object.is_some() => Err(refuse(handle, Problem::Occupied)),
            Some(slot) if slot.generation >= handle.generation() => Err(refuse(handle, Problem::Reused)),
            _ => Ok(()),
        }
    }

    /// Gives `object` the name `handle`.
    pub fn insert(&mut self, handle: Handle<K>, object: T) -> Result<(), HandleError> {
        self.check_vacant(handle)?;
        while self.store.len() <= handle.slot() as usize {
            if !self.store.try_push(Slot { generation: 0, object: None }) {
                return Err(refuse(handle, Problem::PastLimit));
            }
        }
        self.store[handle.slot() as usize] = Slot { generation: handle.generation(), object: Some(object) };
        self.live += 1;
        Ok(())
    }

    /// The object that `handle` names.
    #[inline]
    pub fn get(&self, handle: Handle<K>) -> Result<&T, HandleError> {
        let slot = self.store.get(handle.slot() as usize).filter(|slot| slot.generation == handle.generation());
        slot.and_then(|slot| slot.object.as_ref()).ok_or_else(|| refuse(handle, Problem::NotLive))
    }

    /// The object that `handle` names, to change.
    #[inline]
    pub fn get_mut(&mut self, handle: Handle<K>) -> Result<&mut T, HandleError> {
        self.entry(handle).and_then(Option::as_mut).ok_or_else(|| refuse(handle, Problem::NotLive))
    }

    /// Takes the object out. The handle is stale from then on.
    pub fn remove(&mut self, handle: Handle<K>) -> Result<T, HandleError> {
        let object = self.entry(handle).and_then(Option::take).ok_or_else(|| refuse(handle, Problem::NotLive))?;
        self.live -= 1;
        Ok(object)
    }

    /// The number of live objects.
    pub fn len(&self) -> usize {
        self.live
    }

    /// Whether no object is live.
    pub fn is_empty(&self) -> bool {
        self.live == 0
    }

    /// Every live object, by slot.
    pub fn iter(&self) -> impl Iterator<Item = (Handle<K>, &T)> {
        let slots = (0..).zip(self.store.iter());
        slots.filter_map(|(index, slot)| Some((Handle::new(index, slot.generation), slot.object.as_ref()?)))
    }

    /// Every live object, by slot, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Handle<K>, &mut T)> {
        let slots = (0..).zip(self.store.iter_mut());
        slots.filter_map(|(index, slot)| Some((Handle::new(index, slot.generation), slot.object.as_mut()?)))
    }

    #[inline]
    fn entry(&mut self, handle: Handle<K>) -> Option<&mut Option<T>> {
        let slot = self.store.get_mut(handle.slot() as usize)?;
        (slot.generation == handle.generation()).then_some(&mut slot.object)
    }
}
