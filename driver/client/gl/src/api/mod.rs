//! The terms that every layer shares: errors, versions and extensions, dirty bits, and the program's memory.

pub mod dirty;
pub mod error;
pub mod extensions;
pub mod features;
pub mod pointer;
pub mod value;

/// Any argument or result: an integer, sign-extended, the bits of a float, or an address.
pub type Word = u64;

/// Conditions that divert a call. A context has those that hold now, and a command those that concern it.
pub mod gate {
    /// The context's version and extensions lack the command. It always holds.
    pub const ABSENT: u8 = 1;
    /// Between `glBegin` and `glEnd`.
    pub const IN_PRIMITIVE: u8 = 1 << 1;
    /// Finished primitives wait to be drawn.
    pub const BATCHING: u8 = 1 << 2;
    /// Between `glNewList` and `glEndList`.
    pub const COMPILING: u8 = 1 << 3;
}

/// The indices of a mask's set bits, lowest first.
#[inline]
pub fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}
