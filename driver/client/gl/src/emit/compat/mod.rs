//! The compatibility profile's verbs: immediate-mode batches, the geometry of lists, and pixel rectangles.

pub mod arrays;
pub mod immediate;
pub mod list;
pub mod raster;
