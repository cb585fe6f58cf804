//! X windows and pixmaps.

use super::{XScreen, pixels::Layout};
use mgpipe_core::resource::Rotation;
use mgpipe_egl::winsys::{Frame, Gone, NativeDrawable, ShowFrame};
use std::{
    sync::{Arc, Mutex},
    time::Duration,
};
use x11rb::{
    connection::Connection,
    errors::ReplyOrIdError,
    protocol::xproto::{ConnectionExt, CreateGCAux, GcontextWrapper, ImageFormat, WindowClass},
};

/// Room for what comes before the pixels in a `PutImage` request.
const PUT_IMAGE_HEADER: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Window,
    Pixmap,
}

pub struct Drawable {
    screen: Arc<XScreen>,
    id: u32,
    layout: Layout,
    /// The latest picture in the server's layout, kept for its allocation.
    packed: Mutex<Vec<u8>>,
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
        Ok(Self { screen: Arc::clone(screen), id, layout, packed: Mutex::default() })
    }

    fn put(&self, connection: &impl Connection, frame: &Frame) -> Result<(), ReplyOrIdError> {
        let width = frame.size()[0] as usize;
        let mut packed = mgpipe_egl::winsys::lock(&self.packed);
        self.layout.pack(frame, &mut packed);
        let stride = self.layout.stride(width);
        let rows = ((connection.maximum_request_bytes() - PUT_IMAGE_HEADER) / stride).max(1);

        let (context, created) = GcontextWrapper::create_gc_and_get_cookie(connection, self.id, &CreateGCAux::new())?;
        created.check()?;
        for (index, strip) in packed.chunks(rows * stride).enumerate() {
            let (height, top) = ((strip.len() / stride) as u16, (index * rows) as i16);
            let (format, depth) = (ImageFormat::Z_PIXMAP, self.layout.depth);
            connection
                .put_image(format, self.id, context.gcontext(), width as u16, height, 0, top, 0, depth, strip)?
                .check()?;
        }
        Ok(())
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

    fn is_translucent(&self) -> bool {
        self.layout.depth == 32
    }

    fn rotation(&self) -> Rotation {
        Rotation::None
    }

    fn show(&self, frame: &Frame) -> Result<(), Gone> {
        self.put(&self.screen.connection, frame).or(Err(Gone))
    }

    fn background(self: Arc<Self>) -> Option<ShowFrame> {
        let painter = self.screen.painter()?;
        Some(Box::new(move |frame| {
            let Some(connection) = painter.get() else { return };
            // The program's next swap finds out for itself that the window is gone.
            let _ = self.put(connection, frame);
            // Some events go to every client, and would pile up.
            while let Ok(Some(_)) = connection.poll_for_event() {}
        }))
    }

    fn refresh_period(&self) -> Option<Duration> {
        Some(self.screen.refresh_period())
    }

    fn contents(&self) -> Option<Frame> {
        let size = self.size().ok()?;
        let [width, height] = size.map(|side| side as u16);
        let image = self.screen.connection.get_image(ImageFormat::Z_PIXMAP, self.id, 0, 0, width, height, !0);
        self.layout.unpack(size, &image.ok()?.reply().ok()?.data)
    }
}
