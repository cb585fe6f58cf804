//! TODO

use std::rc::Rc;

use zerocopy::{Immutable, IntoBytes};

use crate::state::compat::math::Vector;
use crate::state::prelude::*;
use crate::state::program::executable::Executable;
use crate::state::vertex::stream::Stream;

/// Pixels of one colour and depth.
#[derive(Clone, Copy, IntoBytes, Immutable)]
#[repr(C)]
pub struct Run {
    /// Two opposite corners, on the lines between pixels.
    pub rectangle: [f32; 4],
    pub color: Vector,
    pub depth: f32,
}

#[derive(Default)]
pub struct Painter {
    pub shader: Option<(Rc<Executable>, Owned<kind::VertexLayout>)>,
    pub is_painting: bool,
    pub stream: Stream,
    pub batch: Vec<Run>,
}
