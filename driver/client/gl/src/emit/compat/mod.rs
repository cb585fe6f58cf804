//! TODO

pub mod arrays;
pub mod generate;
pub mod immediate;
pub mod list;
pub mod material;
pub mod raster;
pub mod software;
