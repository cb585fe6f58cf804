//! How an X server lays out pixels.

use mgpipe_egl::winsys::Frame;
use std::borrow::Cow;
use x11rb::protocol::xproto::{ImageOrder, Screen, Setup, VisualClass};

/// Blue, green, red and alpha bytes, which is what nearly every server has.
const USUAL_MASKS: [u32; 3] = [0xff_0000, 0xff00, 0xff];

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub depth: u8,
    pixel_bytes: usize,
    row_alignment: usize,
    is_big_endian: bool,
    /// The bits of red, green, blue and alpha in a pixel. Only alpha's may be empty.
    masks: [u32; 4],
}

impl Layout {
    /// The layout of a window with `visual`, or of a pixmap, which takes the first visual of its depth.
    pub fn find(setup: &Setup, screen: &Screen, depth: u8, visual: Option<u32>) -> Option<Self> {
        let format = setup.pixmap_formats.iter().find(|format| format.depth == depth)?;
        let visuals = &screen.allowed_depths.iter().find(|allowed| allowed.depth == depth)?.visuals;
        let visual = visuals.iter().find(|known| {
            [VisualClass::TRUE_COLOR, VisualClass::DIRECT_COLOR].contains(&known.class)
                && visual.is_none_or(|id| id == known.visual_id)
        })?;
        let [red, green, blue] = [visual.red_mask, visual.green_mask, visual.blue_mask];
        let alpha = if depth == 32 { !(red | green | blue) } else { 0 };
        matches!(format.bits_per_pixel, 8 | 16 | 24 | 32).then_some(Self {
            depth,
            pixel_bytes: usize::from(format.bits_per_pixel / 8),
            row_alignment: usize::from(format.scanline_pad / 8).max(1),
            is_big_endian: setup.image_byte_order == ImageOrder::MSB_FIRST,
            masks: [red, green, blue, alpha],
        })
    }

    pub fn stride(&self, width: usize) -> usize {
        (width * self.pixel_bytes).next_multiple_of(self.row_alignment)
    }

    /// Where byte `index` of a stored pixel lies in its value.
    fn shift_of(&self, index: usize) -> usize {
        8 * if self.is_big_endian { self.pixel_bytes - 1 - index } else { index }
    }

    fn is_usual(&self) -> bool {
        self.masks[..3] == USUAL_MASKS && self.pixel_bytes == 4 && !self.is_big_endian
    }

    /// Whether rows of this width are laid out as a frame's are: blue, green, red and alpha, with no padding.
    pub fn is_as_frames(&self, width: usize) -> bool {
        self.is_usual() && self.stride(width) == 4 * width
    }

    /// Gives rows of a frame this layout.
    pub fn pack<'a>(&self, rows: &'a [u8], width: usize) -> Cow<'a, [u8]> {
        if self.is_as_frames(width) {
            return rows.into();
        }
        let rows = rows.as_chunks().0.chunks_exact(width);
        let mut packed = vec![0; self.stride(width) * rows.len()];
        for (source, target) in rows.zip(packed.chunks_exact_mut(self.stride(width))) {
            for (&[blue, green, red, alpha], stored) in source.iter().zip(target.chunks_exact_mut(self.pixel_bytes)) {
                let channels = [red, green, blue, alpha].into_iter().zip(self.masks);
                let value = channels.fold(0, |value, (byte, mask)| value | rescale(byte.into(), 0xff, mask));
                stored.iter_mut().enumerate().for_each(|(index, byte)| *byte = (value >> self.shift_of(index)) as u8);
            }
        }
        packed.into()
    }

    pub fn unpack(&self, size: [u32; 2], mut packed: Vec<u8>) -> Option<Frame> {
        let stride = self.stride(size[0] as usize);
        let length = Some(stride * size[1] as usize).filter(|&length| length <= packed.len())?;
        if self.is_as_frames(size[0] as usize) {
            packed.truncate(length);
            if self.masks[3] == 0 {
                packed.as_chunks_mut::<4>().0.iter_mut().for_each(|pixel| pixel[3] = u8::MAX);
            }
            return Some(Frame::from_blue_first(size, packed));
        }
        let pixel = |x: usize, y: usize| {
            let stored = &packed[y * stride + x * self.pixel_bytes..][..self.pixel_bytes];
            let value = stored
                .iter()
                .enumerate()
                .fold(0, |value, (index, &byte)| value | u32::from(byte) << self.shift_of(index));
            self.masks.map(|mask| if mask == 0 { u8::MAX } else { rescale(value, mask, 0xff) as u8 })
        };
        Some(Frame::from_top(size, pixel))
    }
}

/// Moves the fraction that `value` holds under one mask to another.
fn rescale(value: u32, from: u32, to: u32) -> u32 {
    if to == 0 {
        return 0;
    }
    let [amount, whole, new_whole] =
        [(value & from) >> from.trailing_zeros(), from >> from.trailing_zeros(), to >> to.trailing_zeros()];
    ((amount * new_whole + whole / 2) / whole) << to.trailing_zeros()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unusual_layout_keeps_colours_and_rows() {
        let layout = Layout {
            depth: 16,
            pixel_bytes: 2,
            row_alignment: 4,
            is_big_endian: true,
            masks: [0xf800, 0x7e0, 0x1f, 0],
        };
        let frame = Frame::from_top([1, 2], |_, y| [[255, 0, 0, 255], [0, 255, 255, 255]][y]);
        let packed = layout.pack(&[0, 0, 255, 255, 255, 255, 0, 255], 1);
        assert_eq!(*packed, [0xf8, 0, 0, 0, 0x07, 0xff, 0, 0]);
        assert_eq!(layout.unpack([1, 2], packed.into()), Some(frame));
    }
}
