//! X windows and pixmaps for scenarios, and what the X server shows in them.

use crate::kit::Color;
use std::time::{Duration, Instant};
use x11rb::{
    connection::Connection,
    protocol::composite::{ConnectionExt as _, Redirect},
    protocol::xproto::{
        ColormapAlloc, ConfigureWindowAux, ConnectionExt, CreateGCAux, CreateWindowAux, ImageFormat, Rectangle,
        WindowClass,
    },
    rust_connection::RustConnection,
};

/// A frame that has not appeared by now never will.
const PATIENCE: Duration = Duration::from_secs(30);

/// A window or a pixmap. It has a connection of its own, and goes with that.
pub struct Drawable {
    connection: RustConnection,
    pub id: u32,
}

impl Drawable {
    fn new(create: impl FnOnce(&RustConnection, u32, u32, u8)) -> Self {
        let (connection, screen) = RustConnection::connect(None).expect("DISPLAY names an X server");
        let (id, screen) = (connection.generate_id().unwrap(), &connection.setup().roots[screen]);
        create(&connection, id, screen.root, screen.root_depth);
        Self { connection, id }
    }

    /// A window above all others, at the screen's corner.
    pub fn window(width: u16, height: u16) -> Self {
        Self::new(|x, id, root, depth| {
            let (class, values) =
                (WindowClass::INPUT_OUTPUT, CreateWindowAux::new().override_redirect(1).background_pixel(0));
            x.create_window(depth, id, root, 0, 0, width, height, 0, class, 0, &values).unwrap();
            x.map_window(id).unwrap().check().unwrap();
        })
    }

    /// The same, with an alpha channel.
    pub fn translucent_window(width: u16, height: u16) -> Self {
        Self::new(|x, id, root, _| {
            let mut depths = x.setup().roots.iter().flat_map(|screen| &screen.allowed_depths);
            let visual = depths.find(|depth| depth.depth == 32).expect("a depth of 32").visuals[0].visual_id;
            let colors = x.generate_id().unwrap();
            x.create_colormap(ColormapAlloc::NONE, colors, root, visual).unwrap();
            let values = CreateWindowAux::new().override_redirect(1).border_pixel(0).colormap(colors);
            x.create_window(32, id, root, 0, 0, width, height, 0, WindowClass::INPUT_OUTPUT, visual, &values).unwrap();
            x.map_window(id).unwrap().check().unwrap();
        })
    }

    /// A window inside this one, which Composite keeps off the screen.
    pub fn redirected_child(&self, width: u16, height: u16) -> Self {
        Self::new(|x, id, _, depth| {
            let (class, values) = (WindowClass::INPUT_OUTPUT, CreateWindowAux::new());
            x.create_window(depth, id, self.id, 0, 0, width, height, 0, class, 0, &values).unwrap();
            x.composite_redirect_window(id, Redirect::MANUAL).unwrap();
            x.map_window(id).unwrap().check().unwrap();
        })
    }

    pub fn pixmap(width: u16, height: u16) -> Self {
        Self::new(|x, id, root, depth| x.create_pixmap(depth, id, root, width, height).unwrap().check().unwrap())
    }

    pub fn resize(&self, width: u32, height: u32) {
        let size = ConfigureWindowAux::new().width(width).height(height);
        self.connection.configure_window(self.id, &size).unwrap().check().unwrap();
    }

    pub fn destroy_window(&self) {
        self.connection.destroy_window(self.id).unwrap().check().unwrap();
    }

    pub fn fill_from_top(&self, height: u16, [red, green, blue, _]: Color) {
        let (x, context) = (&self.connection, self.connection.generate_id().unwrap());
        x.create_gc(context, self.id, &CreateGCAux::new().foreground(u32::from_be_bytes([0, red, green, blue])))
            .unwrap();
        let rows = Rectangle { x: 0, y: 0, width: i16::MAX as u16, height };
        x.poly_fill_rectangle(self.id, context, &[rows]).unwrap().check().unwrap();
    }

    /// The opaque colour at a place counted from the top left.
    pub fn pixel(&self, x: i16, y: i16) -> Color {
        let image = self.connection.get_image(ImageFormat::Z_PIXMAP, self.id, x, y, 1, 1, !0).unwrap().reply().unwrap();
        [image.data[2], image.data[1], image.data[0], 255]
    }

    /// Waits for a colour to appear, as frames reach a window in their own time.
    #[track_caller]
    pub fn expect_soon(&self, x: i16, y: i16, color: Color) {
        let start = Instant::now();
        while self.pixel(x, y).into_iter().zip(color).any(|(shown, wanted)| shown.abs_diff(wanted) > 1) {
            assert!(start.elapsed() < PATIENCE, "the window shows {:?} at {x}, {y}, not {color:?}", self.pixel(x, y));
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
