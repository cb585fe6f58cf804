//! X windows and pixmaps.

use super::{XScreen, output::XOutput, pixels::Layout};
use mgpipe_egl::winsys::{ContentsWatcher, Frame, Gone, NativeDrawable, Output};
use std::sync::Arc;
use x11rb::{
    connection::Connection,
    protocol::{
        composite::ConnectionExt as _,
        xproto::{ConnectionExt, ImageFormat, WindowClass},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Window,
    Pixmap,
}

pub struct Drawable {
    pub(super) screen: Arc<XScreen>,
    pub(super) id: u32,
    pub(super) kind: Kind,
    pub(super) layout: Layout,
}

impl Drawable {
    /// Asking about it also makes sure that the X server has it, before any other connection names it.
    pub fn find(screen: &Arc<XScreen>, id: u32, kind: Kind) -> Result<Self, Gone> {
        let connection = &screen.connection;
        let (geometry, attributes) = (connection.get_geometry(id), connection.get_window_attributes(id));
        let depth = geometry.or(Err(Gone))?.reply().or(Err(Gone))?.depth;
        let visual = match (kind, attributes.or(Err(Gone))?.reply()) {
            (Kind::Window, Ok(window)) if window.class == WindowClass::INPUT_OUTPUT => Some(window.visual),
            (Kind::Pixmap, Err(_not_a_window)) => None,
            _ => return Err(Gone),
        };
        let layout = Layout::find(connection.setup(), screen.root(), depth, visual).ok_or(Gone)?;
        Ok(Self { screen: Arc::clone(screen), id, kind, layout })
    }

    /// Whether it is an inner window that Composite keeps off the screen. A program that does that, as Wine does,
    /// copies each frame out as soon as its swap returns.
    pub(super) fn is_composited_by_program(&self) -> bool {
        let connection = &self.screen.connection;
        let is_redirected = || {
            let tree = connection.query_tree(self.id).ok()?.reply().ok()?;
            let pixmap = (tree.parent != tree.root).then(|| connection.generate_id().ok())??;
            connection.composite_name_window_pixmap(self.id, pixmap).ok()?.check().ok()?;
            connection.free_pixmap(pixmap).ok()?.check().ok()
        };
        is_redirected().is_some()
    }
}

impl NativeDrawable for Drawable {
    fn number(&self) -> u64 {
        self.id.into()
    }

    fn size(&self) -> Result<[u32; 2], Gone> {
        let geometry = self.screen.connection.get_geometry(self.id).or(Err(Gone))?.reply().or(Err(Gone))?;
        Ok([geometry.width, geometry.height].map(u32::from))
    }

    fn open(self: Arc<Self>, _is_translucent: bool) -> Result<Arc<dyn Output>, Gone> {
        Ok(Arc::new(XOutput::open(self)?))
    }

    fn contents(&self) -> Option<Frame> {
        read(&self.screen.connection, self.id, self.layout, self.size().ok()?)
    }

    fn watch_contents(&self) -> Option<ContentsWatcher> {
        let (connection, id, layout, size) = (self.screen.reader()?, self.id, self.layout, self.size().ok()?);
        Some(Box::new(move || (!connection.is_inherited()).then(|| read(&**connection, id, layout, size))?))
    }
}

fn read(connection: &impl Connection, id: u32, layout: Layout, size: [u32; 2]) -> Option<Frame> {
    let [width, height] = size.map(|side| side as u16);
    let image = connection.get_image(ImageFormat::Z_PIXMAP, id, 0, 0, width, height, !0);
    layout.unpack(size, image.ok()?.reply().ok()?.data)
}
