//! Blits in every shape.

use crate::{
    Direct, Fallback,
    clip::Axis,
    objects::{image, plane},
    pass::{Canvas, Lookup},
};
use mgpipe_backend::Result;
use mgpipe_core::{
    calls::Blit,
    capabilities::{Features, FormatUsage},
    resource::*,
};

/// Each aspect in a set.
pub(crate) fn each(aspects: Aspects) -> impl Iterator<Item = Aspect> {
    Aspect::ALL.iter().copied().filter(move |&aspect| aspects.contains(aspect.into()))
}

/// A blit of `size` texels, unchanged, from one origin to another.
pub(crate) fn unscaled(source: Image, from: [u32; 2], target: Image, to: [u32; 2], size: [u32; 2]) -> Blit {
    let corners = |[x, y]: [u32; 2]| [x, y, x + size[0], y + size[1]].map(|edge| edge as i32);
    Blit {
        source,
        target,
        source_corners: corners(from),
        target_corners: corners(to),
        scissor: Rectangle::EVERYTHING,
        swizzle: IDENTITY,
        aspects: source.format.aspects(),
        ..Blit::default()
    }
}

impl Fallback {
    pub(crate) fn blit_any(&mut self, call: &Blit) -> Result {
        let [width, height, _] = self.shapes[call.source.texture].level_size(call.source.level);
        let [target_width, target_height, _] = self.shapes[call.target.texture].level_size(call.target.level);
        let window = call.scissor.clipped([target_width, target_height]);
        let ([sx0, sy0, sx1, sy1], [tx0, ty0, tx1, ty1]) = (call.source_corners, call.target_corners);
        let x = Axis::clip([sx0, sx1], [tx0, tx1], width, window.x..window.x + window.width);
        let y = Axis::clip([sy0, sy1], [ty0, ty1], height, window.y..window.y + window.height);
        let (Some(x), Some(y)) = (x, y) else { return Ok(()) };

        let can_filter = call.aspects == Aspects::COLOR && !call.source.format.is_integer();
        let filter = if can_filter && (x.is_scaled() || y.is_scaled()) { call.filter } else { Filter::Nearest };
        let swizzle = if call.aspects == Aspects::COLOR { call.swizzle } else { IDENTITY };
        let call = Blit { filter, swizzle, ..*call };
        if self.blit_directly(&call, &x, &y, [width, height])? {
            return Ok(());
        }

        self.count("fallback.blit");
        let Blit { source, target, .. } = call;
        if (source.texture, source.level) != (target.texture, target.level) {
            return self.draw_blit(&call, &x, &y, [0, 0]);
        }
        // A draw cannot read the level that it writes.
        self.count("fallback.scratch");
        let (columns, rows) = (x.reach(width), y.reach(height));
        let (origin, size) = ([columns.start, rows.start], [columns.end - columns.start, rows.end - rows.start]);
        let shape = plane(source.format, size, self.shapes[source.texture].samples);
        self.with_scratch(shape, |layer, scratch| {
            let scratch = image(scratch, source.format, 0, 0);
            layer.blit_any(&Blit { aspects: call.aspects, ..unscaled(source, origin, scratch, [0, 0], size) })?;
            layer.draw_blit(&Blit { source: scratch, ..call }, &x, &y, origin)
        })
    }

    /// Offers the back end the blit, if clipping has left it whole texels.
    fn blit_directly(&mut self, call: &Blit, x: &Axis, y: &Axis, [width, height]: [u32; 2]) -> Result<bool> {
        let Blit { source, target, .. } = *call;
        let (Some([x0, x1]), Some([y0, y1])) = (x.whole_edges(width), y.whole_edges(height)) else { return Ok(false) };
        let place = |image: Image| (image.texture, image.level, image.first_layer);
        if place(source) == place(target)
            || call.clamp != Clamp::None
            || call.sample != 0
            || (call.filter == Filter::Linear && !self.supports(source.format, FormatUsage::FILTER))
            || self.usable_format(&source, Features::SRGB_DECODE_CONTROL) != source.format
            || self.usable_format(&target, Features::SRGB_WRITE_CONTROL) != target.format
        {
            return Ok(false);
        }
        let target_corners = [x.pixels.start, y.pixels.start, x.pixels.end, y.pixels.end].map(|edge| edge as i32);
        let clipped =
            Blit { source_corners: [x0, y0, x1, y1], target_corners, scissor: Rectangle::EVERYTHING, ..*call };
        // A device may filter no further than the edges that it is given, so a cut edge would show.
        let area = |[x0, y0, x1, y1]: [i32; 4]| [x0.abs_diff(x1), y0.abs_diff(y1)];
        if call.filter == Filter::Linear && area(target_corners) != area(call.target_corners) {
            return Ok(false);
        }
        self.try_direct(Direct::DIRECT_BLIT, |inner| inner.blit(&clipped))
    }

    /// Draws the blit from a source that holds the texels from `origin` on.
    fn draw_blit(&mut self, call: &Blit, x: &Axis, y: &Axis, origin: [u32; 2]) -> Result {
        let (columns, rows) = (&x.pixels, &y.pixels);
        let rectangle = Rectangle {
            x: columns.start,
            y: rows.start,
            width: columns.end - columns.start,
            height: rows.end - rows.start,
        };
        for aspect in each(call.aspects) {
            let lookup = Lookup {
                start: [x.edges()[0] - f64::from(origin[0]), y.edges()[0] - f64::from(origin[1])]
                    .map(|start| start as f32),
                axes: [[x.step(), 0.0], [0.0, y.step()]],
                filter: call.filter,
                swizzle: call.swizzle,
                clamp: call.clamp,
                sample: call.sample.checked_sub(1),
                ..Lookup::unscaled(call.source, aspect, [0, 0])
            };
            self.paint(Canvas { image: call.target, aspect, rectangle }, &lookup)?;
        }
        Ok(())
    }
}
