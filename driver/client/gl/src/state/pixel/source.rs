//! Images that are copies of something outside GL, which may change at any time.

use std::cell::{Cell, RefCell};

use super::surface::Storage;
use crate::connection::Fence;
use crate::state::prelude::*;

/// Gives the red, green, blue and alpha bytes of a picture, with its top row first, if it can still be read.
pub type Reader = Box<dyn Fn() -> Option<Vec<u8>> + Send>;

/// Where an image's texels come from. They are fetched again for the first draw that samples them after each flush.
pub struct Source {
    pub origin: Origin,
    /// The flush that ends the work in which they were last fetched.
    pub fetched_for: Cell<Option<Fence>>,
}

pub enum Origin {
    /// A frame of video, whose planes only an external texture can show.
    Video { call: calls::ConvertVideo, _planes: Vec<Storage> },
    /// A window system's pixmap, and what it last held.
    Pixmap { read: Reader, latest: RefCell<Vec<u8>> },
}

impl Source {
    pub fn new(origin: Origin) -> Self {
        Self { origin, fetched_for: Cell::new(None) }
    }

    pub fn is_video(&self) -> bool {
        matches!(self.origin, Origin::Video { .. })
    }
}
