//! Pictures in the client's memory, for when the server cannot reach the window.

use mgpipe_core::{
    Handle, calls, kind,
    limits::BULK_BYTES,
    resource::{BufferImage, Region, Rotation},
};
use mgpipe_gl::{Connection, Device, Drawable, Fence};
use mgpipe_pipe::{PendingReply, SharedBlock, WaitReason};

/// Red, green, blue and alpha.
type Pixel = [u8; 4];

/// A picture, with GL's bottom row first.
#[derive(Clone, Debug)]
pub struct Frame {
    size: [u32; 2],
    pixels: Pixels,
}

#[derive(Clone, Debug)]
enum Pixels {
    Private(Vec<u8>),
    /// A drawable's transfer buffer, which the device has finished writing.
    Shared(SharedBlock),
}

impl Frame {
    /// A picture whose pixel in column `x` and row `y`, counting from the top, is `pixel(x, y)`.
    pub fn from_top(size: [u32; 2], pixel: impl Fn(usize, usize) -> Pixel) -> Self {
        let ([width, height], pixel) = (size.map(|side| side as usize), &pixel);
        let bytes = (0..height).rev().flat_map(|y| (0..width).flat_map(move |x| pixel(x, y)));
        Self { size, pixels: Pixels::Private(bytes.collect()) }
    }

    fn bytes(&self) -> &[u8] {
        let bytes = match &self.pixels {
            Pixels::Private(bytes) => &bytes[..],
            // SAFETY: the block keeps them mapped, and no call names a transfer buffer while a frame holds it.
            Pixels::Shared(block) => unsafe { block.bytes().as_ref() },
        };
        &bytes[..size_of::<Pixel>() * self.size[0] as usize * self.size[1] as usize]
    }

    /// Its width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Its rows of red, green, blue and alpha bytes, in the order that window systems keep them.
    pub fn rows_from_top(&self) -> impl DoubleEndedIterator<Item = &[Pixel]> {
        self.bytes().as_chunks().0.chunks_exact(self.size[0].max(1) as usize).rev()
    }

    pub(super) fn rotated(self, rotation: Rotation) -> Self {
        let [width, height] = self.size.map(|side| side as usize);
        let at = |x: usize, y_from_top: usize| self.bytes().as_chunks().0[(height - 1 - y_from_top) * width + x];
        let sideways = [self.size[1], self.size[0]];
        match rotation {
            Rotation::None => self,
            Rotation::Quarter => Self::from_top(sideways, |x, y| at(y, height - 1 - x)),
            Rotation::Half => Self::from_top(self.size, |x, y| at(width - 1 - x, height - 1 - y)),
            Rotation::ThreeQuarters => Self::from_top(sideways, |x, y| at(width - 1 - y, x)),
        }
    }

    /// Replaces the texels of a texture of the same size.
    pub(super) fn write_to(&self, connection: &mut Connection, texture: Handle<kind::Texture>) {
        for (region, bytes) in strips(texture, self.size) {
            connection.pipe.write_texture(&calls::WriteTexture { region }, self.bytes()[bytes].into());
        }
    }
}

/// Cuts a picture into runs of rows that each fit one call, and says where their bytes lie.
fn strips(
    texture: Handle<kind::Texture>,
    [width, height]: [u32; 2],
) -> impl Iterator<Item = (Region, std::ops::Range<usize>)> {
    let row_bytes = width as usize * size_of::<Pixel>();
    let most_rows = BULK_BYTES / row_bytes.max(1);
    (0..if width == 0 { 0 } else { height }).step_by(most_rows).map(move |row| {
        let rows = (height - row).min(most_rows as u32);
        let region = Region { texture, origin: [0, row, 0], size: [width, rows, 1], ..Default::default() };
        (region, row as usize * row_bytes..(row + rows) as usize * row_bytes)
    })
}

/// A frame that has been asked for.
#[must_use = "its reply slots stay taken until it is received"]
pub(super) struct Request {
    size: [u32; 2],
    way: Way,
}

enum Way {
    /// The device writes it to memory that both ends share.
    TransferBuffer(SharedBlock),
    Replies(Vec<PendingReply>),
}

impl Request {
    /// Asks for the texels of a drawable's picture, without waiting.
    pub fn send(
        drawable: &Drawable,
        connection: &mut Connection,
        texture: Handle<kind::Texture>,
        size: [u32; 2],
    ) -> Self {
        if let Some((buffer, block)) = drawable.transfer_buffer(connection) {
            let source = Region { texture, size: [size[0], size[1], 1], ..Default::default() };
            let row_bytes = size[0] * size_of::<Pixel>() as u32;
            let target = BufferImage { buffer, offset: 0, row_bytes, slice_bytes: row_bytes * size[1] };
            connection.pipe.copy_texture_to_buffer(&calls::CopyTextureToBuffer { source, target });
            return Self { size, way: Way::TransferBuffer(block) };
        }
        let replies = strips(texture, size).map(|(region, bytes)| {
            let reply = drawable.device().inbox.expect_reply(bytes.len());
            connection.pipe.read_texture(&calls::ReadTexture { region, reply: reply.slot() });
            reply
        });
        Self { size, way: Way::Replies(replies.collect()) }
    }
}

/// A frame on its way from the server, and the flush that followed the request.
pub(super) struct PendingFrame(pub Request, pub Fence);

impl PendingFrame {
    pub fn has_arrived(&self, device: &Device) -> bool {
        match &self.0.way {
            Way::TransferBuffer(_) => device.has_passed(self.1),
            Way::Replies(replies) => replies.iter().all(|reply| device.inbox.is_answered(reply)),
        }
    }

    /// Waits for the frame. There is none if the connection is lost, or the device could not read it.
    pub fn receive(self, device: &Device, reason: WaitReason) -> Option<Frame> {
        let Self(Request { size, way }, fence) = self;
        let replies = match way {
            Way::TransferBuffer(block) => {
                device.wait_for(fence, reason, None);
                return (!device.inbox.is_lost()).then_some(Frame { size, pixels: Pixels::Shared(block) });
            }
            Way::Replies(replies) => replies,
        };
        let are_answered = || replies.iter().all(|reply| device.inbox.is_answered(reply));
        if !are_answered() {
            device.waiter.wait(reason, None, &are_answered);
        }
        let strips: Vec<_> = replies.into_iter().map(|reply| device.inbox.take_reply(reply)).collect();
        let bytes = strips.into_iter().reduce(|lower, upper| {
            let mut bytes = lower?;
            bytes.extend(upper?);
            Some(bytes)
        });
        Some(Frame { size, pixels: Pixels::Private(bytes??) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_turn_clockwise() {
        let frame = Frame::from_top([3, 2], |x, y| [b"abcdef"[y * 3 + x]; 4]);
        let letters = |rotation| {
            let turned = frame.clone().rotated(rotation);
            let rows = turned.rows_from_top().map(|row| row.iter().map(|pixel| char::from(pixel[0])).collect());
            rows.collect::<Vec<String>>()
        };
        assert_eq!(letters(Rotation::None), ["abc", "def"]);
        assert_eq!(letters(Rotation::Quarter), ["da", "eb", "fc"]);
        assert_eq!(letters(Rotation::Half), ["fed", "cba"]);
        assert_eq!(letters(Rotation::ThreeQuarters), ["cf", "be", "ad"]);
    }

    #[test]
    fn a_large_frame_goes_in_strips_that_cover_it() {
        let strips: Vec<_> = strips(Handle::NULL, [4096, 1100]).collect();
        let rows: Vec<_> = strips.iter().map(|(region, _)| (region.origin[1], region.size[1])).collect();
        assert_eq!(rows, [(0, 512), (512, 512), (1024, 76)]);
        assert_eq!(strips[2].1, 2 * BULK_BYTES..4096 * 1100 * 4);
    }
}
