//! Pixmaps as textures. Each is copied, and again for the first draw that samples it after each flush.

use super::{Error, Frame, NativeDrawable};
use crate::abi::Name;
use mgpipe_gl::{Device, SharedImage};
use std::sync::Arc;

/// The image of a pixmap, whose top row is its first. A pixmap with no alpha reads as opaque.
pub fn pixmap_image(
    device: &Arc<Device>,
    name: Name,
    pixmap: &dyn NativeDrawable,
    heeds_alpha: bool,
) -> Result<SharedImage, Error> {
    let watcher = pixmap.watch_contents();
    let read = Box::new(move || watcher.as_ref()?().map(Frame::into_top_first));
    let image = device.pixmap_image(name.0, pixmap.size()?, !heeds_alpha, read).ok_or(Error::OutOfMemory)?;
    reload_pixmap(&image, pixmap).map(|()| image)
}

/// Reads the pixmap now, after all that the program has asked of the window system.
pub fn reload_pixmap(image: &SharedImage, pixmap: &dyn NativeDrawable) -> Result<(), Error> {
    pixmap.contents().map(|frame| image.load_pixmap(frame.into_top_first())).ok_or(Error::Gone)
}
