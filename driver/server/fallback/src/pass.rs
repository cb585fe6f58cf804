//! Drawing one aspect of a rectangle, from a texture or a constant. Every fallback ends here.

use crate::{
    Fallback,
    shaders::{Output, Source, Variant},
};
use mgpipe_backend::{Dirty, Framebuffer, Result, Scalar, State};
use mgpipe_core::{
    Format, Handle,
    calls::*,
    capabilities::{Features, FormatUsage},
    kind,
    limits::COLOR_ATTACHMENTS,
    resource::*,
    state::*,
};
use zerocopy::IntoBytes;

/// The block of that name in transfer.frag.
#[derive(Clone, Copy, Default, IntoBytes)]
#[repr(C)]
struct Constants {
    axes: [[f32; 2]; 2],
    start: [f32; 4],
    last: [u32; 4],
    swizzle: [u32; 4],
    fill: [u32; 4],
    corner: [f32; 2],
    first_sample: u32,
    samples: u32,
    taps: u32,
    encodes: u32,
    decodes: u32,
    stencil_bit: u32,
    clamps: u32,
    padding: [u32; 3],
}

/// The pixels to write.
#[derive(Clone, Copy)]
pub(crate) struct Canvas {
    pub image: Image,
    pub aspect: Aspect,
    pub rectangle: Rectangle,
}

/// Where each pixel comes from.
#[derive(Clone, Copy)]
pub(crate) struct Lookup {
    pub image: Image,
    pub aspect: Aspect,
    /// The position in texels that the corner of the canvas's rectangle maps to.
    pub start: [f32; 2],
    /// How far that moves for a pixel along x, and along y.
    pub axes: [[f32; 2]; 2],
    /// The position along z. The middle of a layer reads it alone.
    pub depth: f32,
    pub filter: Filter,
    pub swizzle: [Channel; 4],
    pub clamp: Clamp,
    /// The only sample that is read, or written, where just one side has several.
    pub sample: Option<u8>,
}

impl Lookup {
    /// Texel for pixel, from `origin` on.
    pub fn unscaled(image: Image, aspect: Aspect, origin: [u32; 2]) -> Self {
        Self {
            image,
            aspect,
            start: origin.map(|start| start as f32),
            axes: [[1.0, 0.0], [0.0, 1.0]],
            depth: f32::from(image.first_layer) + 0.5,
            filter: Filter::Nearest,
            swizzle: IDENTITY,
            clamp: Clamp::None,
            sample: None,
        }
    }
}

/// One draw.
#[derive(Clone, Copy)]
struct Pass {
    canvas: Canvas,
    variant: Variant,
    view: Handle<kind::View>,
    constants: Constants,
    /// The channels of colour, or the bits of stencil, that may change.
    mask: u8,
    masked_samples: u32,
}

impl Fallback {
    /// Fills the channels or the stencil bits in `mask` from `bits`.
    pub(crate) fn fill(&mut self, canvas: Canvas, bits: [u32; 4], mask: u8) -> Result {
        self.fill_samples(canvas, bits, mask, 0)
    }

    fn fill_samples(&mut self, canvas: Canvas, bits: [u32; 4], mask: u8, masked_samples: u32) -> Result {
        let output = if canvas.aspect == Aspect::Stencil { Output::StencilBit } else { Output::Color };
        let variant =
            Variant { source: Source::Constant, scalar: Scalar::of(canvas.image.format, canvas.aspect), output };
        let constants =
            Constants { fill: bits, swizzle: IDENTITY.map(|channel| channel as u32), taps: 1, ..Constants::default() };
        self.run(&Pass { canvas, variant, view: Handle::NULL, constants, mask, masked_samples })
    }

    /// Draws from a texture, whose level is not the canvas's. Colour drawn to `Rgba32Uint` keeps its 32-bit values' bits.
    pub(crate) fn paint(&mut self, mut canvas: Canvas, lookup: &Lookup) -> Result {
        let (source, target) = (self.shapes[lookup.image.texture], self.shapes[canvas.image.texture]);
        // Samples can only be fetched, and a fetch may ignore the control.
        let is_fetched_twin = source.samples > 1 && lookup.image.format == source.format.linear();
        let seen = if is_fetched_twin {
            source.format
        } else {
            self.usable_format(&lookup.image, Features::SRGB_DECODE_CONTROL)
        };
        let drawn = self.usable_format(&canvas.image, Features::SRGB_WRITE_CONTROL);
        self.need(seen, FormatUsage::TEXTURE)?;
        self.need(drawn, FormatUsage::ATTACHMENT)?;

        let scalar = Scalar::of(seen, lookup.aspect);
        let output = match canvas.aspect {
            Aspect::Color if scalar == Scalar::of(drawn, Aspect::Color) => Output::Color,
            Aspect::Color => Output::Bits,
            Aspect::Depth => Output::Depth,
            Aspect::Stencil if self.has(Features::STENCIL_EXPORT) => Output::StencilExport,
            Aspect::Stencil => Output::StencilBit,
        };
        let is_averaged = lookup.aspect == Aspect::Color && target.samples == 1 && lookup.sample.is_none();
        let [width, height, depth] = source.level_size(lookup.image.level);
        let constants = Constants {
            axes: lookup.axes,
            start: [lookup.start[0], lookup.start[1], lookup.depth, 0.0],
            last: [width - 1, height - 1, depth - 1, 0],
            swizzle: lookup.swizzle.map(|channel| channel as u32),
            corner: [canvas.rectangle.x as f32, canvas.rectangle.y as f32],
            clamps: lookup.clamp as u32,
            first_sample: lookup.sample.unwrap_or(0).into(),
            samples: if is_averaged { source.samples.into() } else { 1 },
            taps: match (lookup.filter, source.target) {
                (Filter::Nearest, _) => 1,
                (Filter::Linear, Target::Volume) => 8,
                (Filter::Linear, _) => 4,
            },
            encodes: (seen != lookup.image.format).into(),
            decodes: (drawn != canvas.image.format).into(),
            ..Constants::default()
        };
        canvas.image.format = drawn;

        let view = TextureView {
            texture: lookup.image.texture,
            layers: if source.target == Target::Volume { 1 } else { depth as u16 },
            swizzle: IDENTITY,
            target: source.target,
            format: seen,
            aspect: lookup.aspect,
            first_level: lookup.image.level,
            levels: 1,
            ..TextureView::default()
        };
        let variant = Variant { source: Source::of(&source), scalar, output };
        self.with_view(view, |layer, view| {
            let masked_samples = lookup.sample.filter(|_| target.samples > 1).map_or(0, |sample| !(1 << sample));
            let pass = Pass { canvas, variant, view, constants, mask: u8::MAX, masked_samples };
            layer.run_all(pass, source.samples.min(target.samples))
        })
    }

    /// The image's format, or its texture's own where the device cannot leave out the sRGB conversion.
    pub(crate) fn usable_format(&self, image: &Image, control: Features) -> Format {
        let own = self.shapes[image.texture].format;
        if image.format == own.linear() && !self.has(control) { own } else { image.format }
    }

    /// Runs a pass for each of the samples that are copied one to one, and for each bit where stencil goes by bits.
    fn run_all(&mut self, mut pass: Pass, samples: u8) -> Result {
        let is_by_bits = pass.variant.output == Output::StencilBit;
        if is_by_bits {
            // Everything that can be refused comes before the clear, which cannot be taken back.
            self.program(pass.variant)?;
            self.count("fallback.stencil_by_bits");
            let Canvas { rectangle, .. } = pass.canvas;
            let clear = Clear { rectangle, aspects: Aspects::STENCIL, stencil_mask: u8::MAX, ..Clear::default() };
            match pass.masked_samples {
                0 => self.inner.clear(&self.framebuffer(&pass.canvas), &clear)?,
                masked => self.fill_samples(pass.canvas, [0; 4], u8::MAX, masked)?,
            }
        } else if pass.variant.output == Output::StencilExport {
            self.count("fallback.stencil_by_export");
        }
        for sample in 0..u32::from(samples) {
            if samples > 1 {
                (pass.constants.first_sample, pass.masked_samples) = (sample, !1u32.unbounded_shl(sample));
            }
            if is_by_bits {
                for bit in 0..u8::BITS {
                    (pass.mask, pass.constants.stencil_bit) = (1 << bit, 1 << bit);
                    pass.constants.fill[0] = u8::MAX.into();
                    self.run(&pass)?;
                }
            } else {
                self.run(&pass)?;
            }
        }
        Ok(())
    }

    fn run(&mut self, pass: &Pass) -> Result {
        let mut state = self.prepare(pass.variant, pass.canvas, pass.mask, pass.masked_samples)?;
        state.dynamic.stencil_reference = [pass.constants.fill[0] as u8; 2];
        state.textures[0] = TextureBinding { view: pass.view, sampler: self.sampler(Filter::Nearest)? };
        let words: [u32; size_of::<Constants>() / 4] = zerocopy::transmute!(pass.constants);
        self.cover(&state, &words)
    }

    /// All the state of a draw to `canvas`, but for its textures.
    pub(crate) fn prepare(&mut self, variant: Variant, canvas: Canvas, mask: u8, masked_samples: u32) -> Result<State> {
        let Rectangle { x, y, width, height } = canvas.rectangle;
        let mut state = State {
            program: self.program(variant)?,
            render_state: self.render_state(self.describe(canvas.aspect, mask, masked_samples))?,
            vertex_layout: self.vertex_layout()?,
            framebuffer: self.framebuffer(&canvas),
            ..State::default()
        };
        let [x, y, width, height] = [x, y, width, height].map(|pixels| pixels as f32);
        state.viewports.fill(Viewport { x, y, width, height, near: 0.0, far: 1.0 });
        state.scissors[0] = canvas.rectangle;
        Ok(state)
    }

    /// Draws over the whole viewport.
    pub(crate) fn cover(&mut self, state: &State, constants: &[u32]) -> Result {
        self.inner.write_constants(&WriteConstants { program: state.program, first_word: 0 }, constants);
        let assembly = Assembly { topology: Topology::Triangles, ..Assembly::default() };
        let (call, triangle) =
            (Draw { assembly, instances: 1, first_instance: 0 }, DrawRange { count: 3, ..DrawRange::default() });
        self.has_drawn = true;
        self.inner.draw(state, Dirty::all(), &call, &[triangle])
    }

    fn framebuffer(&self, canvas: &Canvas) -> Framebuffer {
        let shape = self.shapes[canvas.image.texture];
        let [width, height, _] = shape.level_size(canvas.image.level);
        let mut framebuffer = Framebuffer { size: [width, height], samples: shape.samples, ..Framebuffer::default() };
        match canvas.aspect {
            Aspect::Color => framebuffer.colors[0] = canvas.image,
            Aspect::Depth | Aspect::Stencil => framebuffer.depth_stencil = canvas.image,
        }
        framebuffer
    }

    fn describe(&self, aspect: Aspect, mask: u8, masked_samples: u32) -> RenderState {
        let mut state = RenderState { masked_samples, depth_compare: Compare::Always, ..RenderState::default() };
        state.switches.set(Switches::PROVOKING_FIRST, !self.has(Features::PROVOKING_LAST));
        match aspect {
            Aspect::Color => {
                let write_mask = ColorMask::from_bits_truncate(mask);
                state.blend = [Blend { write_mask, ..Blend::default() }; COLOR_ATTACHMENTS];
            }
            Aspect::Depth => state.switches |= Switches::DEPTH_TEST | Switches::DEPTH_WRITE,
            Aspect::Stencil => {
                state.switches |= Switches::STENCIL_TEST;
                let (compare, pass, write_mask) = (Compare::Always, StencilOperation::Replace, mask);
                state.stencil = [StencilFace { compare, pass, write_mask, ..StencilFace::default() }; 2];
            }
        }
        state
    }
}
