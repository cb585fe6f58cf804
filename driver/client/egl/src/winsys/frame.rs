//! Pictures that cross the link as bytes: what a native drawable holds, and frames from a server that shares no memory.

use mgpipe_core::{
    Handle, calls, kind,
    limits::BULK_BYTES,
    resource::{Region, Rotation},
};
use mgpipe_gl::{Connection, Device};
use mgpipe_pipe::{PendingReply, WaitReason};

/// Red, green, blue and alpha.
type Pixel = [u8; 4];

/// A picture, with GL's bottom row first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    size: [u32; 2],
    bytes: Vec<u8>,
}

impl Frame {
    /// A picture whose pixel in column `x` and row `y`, counting from the top, is `pixel(x, y)`.
    pub fn from_top(size: [u32; 2], pixel: impl Fn(usize, usize) -> Pixel) -> Self {
        let ([width, height], pixel) = (size.map(|side| side as usize), &pixel);
        let bytes = (0..height).rev().flat_map(|y| (0..width).flat_map(move |x| pixel(x, y)));
        Self { size, bytes: bytes.collect() }
    }

    /// A picture of blue, green, red and alpha bytes, with the top row first.
    pub fn from_blue_first(size: [u32; 2], bytes: Vec<u8>) -> Self {
        Self { size, bytes: Self { size, bytes }.flipped(true) }
    }

    /// Its bytes, with the top row first.
    pub(super) fn into_top_first(self) -> Vec<u8> {
        self.flipped(false)
    }

    fn flipped(mut self, swaps_red_and_blue: bool) -> Vec<u8> {
        mgpipe_pixels::flip_frame(
            &mut self.bytes,
            self.size[0].max(1) as usize * size_of::<Pixel>(),
            swaps_red_and_blue,
        );
        self.bytes
    }

    pub(super) fn size(&self) -> [u32; 2] {
        self.size
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its rows of red, green, blue and alpha bytes, the bottom one first.
    pub fn rows(&self) -> impl Iterator<Item = &[Pixel]> {
        self.bytes.as_chunks().0.chunks_exact(self.size[0].max(1) as usize)
    }

    pub(super) fn rotated(self, rotation: Rotation) -> Self {
        let [width, height] = self.size.map(|side| side as usize);
        let at = |x: usize, y_from_top: usize| self.bytes.as_chunks().0[(height - 1 - y_from_top) * width + x];
        let size = rotation.turn(self.size);
        match rotation {
            Rotation::None => self,
            Rotation::Quarter => Self::from_top(size, |x, y| at(y, height - 1 - x)),
            Rotation::Half => Self::from_top(size, |x, y| at(width - 1 - x, height - 1 - y)),
            Rotation::ThreeQuarters => Self::from_top(size, |x, y| at(width - 1 - y, x)),
        }
    }

    /// Replaces the texels of a texture of the same size.
    pub(super) fn write_to(&self, connection: &mut Connection, texture: Handle<kind::Texture>) {
        for (region, bytes) in strips(texture, self.size) {
            connection.pipe.write_texture(&calls::WriteTexture { region }, self.bytes[bytes].into());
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
    replies: Vec<PendingReply>,
}

impl Request {
    /// Asks for the texels of a texture of this size, without waiting.
    pub fn send(device: &Device, connection: &mut Connection, texture: Handle<kind::Texture>, size: [u32; 2]) -> Self {
        let replies = strips(texture, size).map(|(region, bytes)| {
            let reply = device.inbox.expect_reply(bytes.len());
            connection.pipe.read_texture(&calls::ReadTexture { region, reply: reply.slot() });
            reply
        });
        Self { size, replies: replies.collect() }
    }

    pub fn has_arrived(&self, device: &Device) -> bool {
        self.replies.iter().all(|reply| device.inbox.is_answered(reply))
    }

    /// Waits for the frame. There is none if the connection is lost, or the device could not read it.
    pub fn receive(self, device: &Device) -> Option<Frame> {
        if !self.has_arrived(device) {
            device.waiter.wait(WaitReason::Present, None, &|| self.has_arrived(device));
        }
        let strips: Vec<_> = self.replies.into_iter().map(|reply| device.inbox.take_reply(reply)).collect();
        let bytes = strips.into_iter().reduce(|lower, upper| {
            let mut bytes = lower?;
            bytes.extend(upper?);
            Some(bytes)
        });
        Some(Frame { size: self.size, bytes: bytes?? })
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
            let rows = turned.bytes.as_chunks::<4>().0.rchunks(turned.size[0] as usize);
            let rows = rows.map(|row| row.iter().map(|pixel| char::from(pixel[0])).collect());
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
