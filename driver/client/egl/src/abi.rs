//! The pointers that window-system functions take, as types that safe code can use.
//!
//! None can be made in Rust: each arrives as an argument of a C function, whose caller has promised what the API's
//! specification demands of it.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicUsize, Ordering},
};

/// Where a result goes. It may be null.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Stores the result, unless the pointer is null.
    pub fn set(&self, value: T) {
        self.fill([value]);
    }

    /// Stores a run of results, for which the caller has said that there is room, and counts them.
    pub fn fill(&self, values: impl IntoIterator<Item = T>) -> usize {
        let values = values.into_iter().enumerate().take_while(|_| !self.is_null());
        // SAFETY: the program has promised room for the results.
        values.map(|(index, value)| unsafe { self.0.add(index).write_unaligned(value) }).count()
    }
}

/// Something that the program passes by address, such as an attribute list. It may be null.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    /// The value, unless the pointer is null.
    pub fn get(self) -> Option<T> {
        self.words().next()
    }

    /// The words of a list. The reader must stop at the list's terminator.
    pub fn words(self) -> impl Iterator<Item = T> {
        // SAFETY: the program has promised a terminated list, or the one value.
        (0..).take_while(move |_| !self.0.is_null()).map(move |index| unsafe { self.0.add(index).read_unaligned() })
    }
}

impl In<u8> {
    /// A C string, which is empty if the pointer is null.
    pub fn text(self) -> String {
        self.words().take_while(|&byte| byte != 0).map(char::from).collect()
    }
}

/// An integer that attribute lists are made of.
pub trait Word: Copy {
    fn widen(self) -> isize;
    fn from_int(value: i32) -> Self;
}

impl Word for i32 {
    fn widen(self) -> isize {
        self as isize
    }

    fn from_int(value: i32) -> Self {
        value
    }
}

impl Word for isize {
    fn widen(self) -> isize {
        self
    }

    fn from_int(value: i32) -> Self {
        value as isize
    }
}

impl<T: Word> In<T> {
    /// The names and values of an attribute list that ends with the name `end`. Every value that we use is an `int`.
    pub fn pairs(self, end: i32) -> impl Iterator<Item = (i32, i32)> {
        let mut words = self.words().map(|word| word.widen() as i32);
        std::iter::from_fn(move || Some((words.next().filter(|&name| name != end)?, words.next()?))).fuse()
    }
}

/// What a program holds for one of our objects. It is never followed and never reused, so a wrong one is only refused.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(pub usize);

impl Name {
    pub const NULL: Self = Self(0);

    /// A new name. Names look like pointers, so that they differ from small integers and from other drivers' names.
    pub fn unique() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        // No other driver's object lies at an odd address.
        Self(((&raw const COUNT).addr() | 1).wrapping_add(2 * COUNT.fetch_add(1, Ordering::Relaxed)))
    }

    /// `None` for the null name.
    pub fn non_null(self) -> Option<Self> {
        Some(self).filter(|&name| name != Self::NULL)
    }
}

/// Objects by their names.
pub type Named<T> = BTreeMap<Name, T>;

/// Runs the body of a C function, so that a panic becomes `None` and does not unwind into the program.
#[inline(always)]
pub fn contain<T>(body: impl FnOnce() -> T) -> Option<T> {
    mgpipe_pipe::realign_stack();
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).ok()
}
