//! What the generator records of each command, for code that keeps a call for later. Each `u8` indexes the arguments,
//! but for sizes, which are in bytes.

/// The memory behind a command's pointers.
#[derive(Clone, Copy)]
pub enum Data {
    None,
    /// `size` bytes, times an argument.
    Array {
        pointer: u8,
        count: Option<u8>,
        size: u8,
    },
    /// Two arrays of one length.
    Pair {
        pointers: [u8; 2],
        count: u8,
        sizes: [u8; 2],
    },
    /// As many elements as the `pname` has.
    Named {
        pointer: u8,
        name: u8,
        size: u8,
    },
    /// The names of display lists.
    ListOffsets {
        pointer: u8,
        count: u8,
        ty: u8,
    },
    /// A colour, a depth or a stencil value.
    ClearValue {
        pointer: u8,
        buffer: u8,
    },
    /// One pixel or null, which is never in the unpack buffer.
    Texel {
        pointer: u8,
        format: u8,
        ty: u8,
    },
    /// An evaluator's, with a stride and an order along each axis.
    ControlPoints {
        pointer: u8,
        target: u8,
        u: [u8; 2],
        v: Option<[u8; 2]>,
        size: u8,
    },
    /// Memory that may be in the unpack buffer. Nothing is read if the target is a proxy.
    Pixels {
        pointer: u8,
        proxy_target: Option<u8>,
        layout: PixelLayout,
    },
    /// Only the command knows.
    Opaque,
}

/// A width, a height and a depth, as far as the command has them.
pub type Sides = [Option<u8>; 3];

#[derive(Clone, Copy)]
pub enum PixelLayout {
    Image { sides: Sides, format: u8, ty: u8 },
    Compressed { sides: Sides, format: u8, length: u8 },
    Bitmap { sides: Sides },
    Stipple,
    Map { count: u8, size: u8 },
}

/// What an open display list does with a command that is gated by it.
#[derive(Clone, Copy)]
pub enum Listing {
    /// It keeps the arguments and their [`Data`].
    Command,
    /// It keeps the primitives and attributes that the command makes, which is all that it does.
    Geometry,
    /// An error.
    Instanced,
    /// An error.
    Indirect,
}
