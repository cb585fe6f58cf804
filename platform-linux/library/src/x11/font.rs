//! The glyphs of X's own fonts.

use super::{XScreen, pixels::Layout};
use x11rb::protocol::xproto::{
    Char2b, Charinfo, ConnectionExt, CreateGCAux, GcontextWrapper, ImageFormat, PixmapWrapper, QueryFontReply,
};

pub struct Font<'a> {
    screen: &'a XScreen,
    id: u32,
    metrics: QueryFontReply,
}

/// A glyph, in the terms of `glBitmap`.
pub struct Glyph {
    pub size: [i32; 2],
    pub origin: [f32; 2],
    pub advance: f32,
    /// From the bottom up. Each begins a new byte, at its highest bit.
    pub rows: Vec<u8>,
}

impl XScreen {
    pub fn font(&self, id: u32) -> Option<Font<'_>> {
        Some(Font { screen: self, id, metrics: self.connection.query_font(id).ok()?.reply().ok()? })
    }
}

impl Font<'_> {
    fn metrics_of(&self, character: u16) -> Option<Charinfo> {
        let font = &self.metrics;
        let (rows, columns) =
            (font.min_byte1.into()..=u16::from(font.max_byte1), font.min_char_or_byte2..=font.max_char_or_byte2);
        let (row, column) = if font.max_byte1 == 0 { (0, character) } else { (character >> 8, character & 0xff) };
        if !rows.contains(&row) || !columns.contains(&column) {
            return None;
        }
        let index = usize::from(row - rows.start()) * columns.len() + usize::from(column - columns.start());
        // A font whose glyphs are all alike lists none.
        Some(font.char_infos.get(index).copied().unwrap_or(font.max_bounds))
    }

    /// The glyph of a character, if the font has one.
    pub fn glyph(&self, character: u16) -> Option<Glyph> {
        let metrics = self.metrics_of(character)?;
        let size = [
            metrics.right_side_bearing.saturating_sub(metrics.left_side_bearing),
            metrics.ascent.saturating_add(metrics.descent),
        ];
        let [width, height] = size.map(|side| side.max(0).unsigned_abs());
        Some(Glyph {
            size: [width, height].map(i32::from),
            origin: [-f32::from(metrics.left_side_bearing), metrics.descent.into()],
            advance: metrics.character_width.into(),
            rows: if width == 0 || height == 0 { Vec::new() } else { self.draw(character, metrics, width, height)? },
        })
    }

    fn draw(&self, character: u16, metrics: Charinfo, width: u16, height: u16) -> Option<Vec<u8>> {
        let (connection, root) = (&self.screen.connection, self.screen.root());
        let pixmap = PixmapWrapper::create_pixmap(connection, root.root_depth, root.root, width, height).ok()?;
        let pen = |color| {
            let style = CreateGCAux::new().font(self.id).foreground(color).background(0);
            GcontextWrapper::create_gc(connection, pixmap.pixmap(), &style).ok()
        };
        let whole = x11rb::protocol::xproto::Rectangle { x: 0, y: 0, width, height };
        connection.poly_fill_rectangle(pixmap.pixmap(), pen(0)?.gcontext(), &[whole]).ok()?.ignore_error();
        let [byte1, byte2] = character.to_be_bytes();
        let (x, y, text) = (metrics.left_side_bearing.saturating_neg(), metrics.ascent, [Char2b { byte1, byte2 }]);
        connection.image_text16(pixmap.pixmap(), pen(!0)?.gcontext(), x, y, &text).ok()?.ignore_error();

        let image =
            connection.get_image(ImageFormat::Z_PIXMAP, pixmap.pixmap(), 0, 0, width, height, !0).ok()?.reply().ok()?;
        let layout = Layout::find(x11rb::connection::Connection::setup(connection), root, root.root_depth, None)?;
        let frame = layout.unpack([width, height].map(u32::from), image.data)?;
        let byte = |pixels: &[[u8; 4]]| {
            pixels.iter().zip((0..8).rev()).fold(0, |byte, (pixel, bit)| byte | u8::from(pixel[0] != 0) << bit)
        };
        Some(frame.rows().flat_map(|row| row.chunks(8).map(byte)).collect())
    }
}
