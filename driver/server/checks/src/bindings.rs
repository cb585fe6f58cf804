//! The calls that change a context's state. Whether the parts suit one another is checked at the verb.

use crate::{
    Session,
    buffers::Buffer,
    fault::{Checked, Stop, decline_unless, ensure},
};
use mgpipe_backend::{Dirty, Framebuffer};
use mgpipe_core::{
    Format, Handle,
    calls::*,
    capabilities::{Features, FormatUsage},
    kind,
    limits::COLOR_ATTACHMENTS,
    resource::*,
    state::*,
};

const UNIT: [f32; 2] = [0.0, 1.0];
const FINITE: [f32; 2] = [f32::MIN, f32::MAX];

/// The nearest number in a range, which is the lowest for NaN. GL lets a program pass any float, so none is a fault.
#[inline]
pub(crate) fn within(value: f32, [lowest, highest]: [f32; 2]) -> f32 {
    value.max(lowest).min(highest.max(lowest))
}

/// Has `store` check each of `values` and put it in its slot, from `first` on.
#[inline]
fn set_slots<T>(slots: &mut [T], first: u32, values: &[T], store: impl Fn(&mut T, &T) -> Checked) -> Checked {
    let (count, limit) = (values.len(), slots.len());
    let Some(slots) = slots.get_mut(first as usize..).and_then(|slots| slots.get_mut(..count)) else {
        return Err(Stop::broken(format_args!("{count} slots from {first} are past the limit of {limit}")));
    };
    slots.iter_mut().zip(values).try_for_each(|(slot, value)| store(slot, value))
}

/// Binds a block's slot to a range. A shader cannot reach past `longest`, and an empty range is none.
#[inline]
fn bind_block(
    slot: &mut BufferRange,
    buffer: Option<&Buffer>,
    range: &BufferRange,
    [alignment, longest]: [u32; 2],
) -> Checked {
    let Some(buffer) = buffer.filter(|_| range.size > 0) else {
        *slot = BufferRange::default();
        return Ok(());
    };
    buffer.check_span(range.buffer, range.offset, range.size.into())?;
    ensure!(range.offset.is_multiple_of(alignment), "{range:?} does not start on a multiple of {alignment}");
    *slot = BufferRange { size: range.size.min(longest), ..*range };
    Ok(())
}

impl Session {
    #[inline]
    pub(crate) fn bind_program(&mut self, call: &BindProgram) -> Checked {
        let program = self.objects.programs.find(call.program)?;
        let state = self.current.change(Dirty::PROGRAM)?;
        state.program = Handle::NULL;
        if let Some(program) = program {
            if program.pending.is_some() {
                self.await_program(call.program)?;
            }
            self.current.context.state.program = call.program;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn bind_render_state(&mut self, call: &BindRenderState) -> Checked {
        let render_state = self.objects.render_states.bindable(call.render_state)?;
        self.current.change(Dirty::RENDER_STATE)?.render_state = render_state;
        Ok(())
    }

    #[inline]
    pub(crate) fn bind_vertex_layout(&mut self, call: &BindVertexLayout) -> Checked {
        self.current.change(Dirty::VERTEX_LAYOUT)?.vertex_layout = self.objects.layouts.bindable(call.layout)?;
        Ok(())
    }

    /// A refused framebuffer leaves none bound, so that later draws cannot land in the one before.
    pub(crate) fn set_framebuffer(&mut self, call: &SetFramebuffer, colors: &[Image]) -> Checked {
        self.current.change(Dirty::FRAMEBUFFER)?.framebuffer = Framebuffer::default();
        ensure!(
            colors.len() <= COLOR_ATTACHMENTS,
            "{} colours are past the limit of {COLOR_ATTACHMENTS}",
            colors.len()
        );
        let SetFramebuffer { depth_stencil, size, layers, samples, .. } = *call;
        if size.contains(&0) {
            return Ok(());
        }
        let limits = &self.capabilities.limits;
        ensure!(samples.is_power_of_two(), "a framebuffer cannot have {samples} samples");
        let fits = size.iter().all(|&side| side <= limits.texture_size) && u32::from(layers) <= limits.array_layers;
        decline_unless!(fits, "{layers} layers of {size:?} are past the device's limits");
        self.need_if(layers > 0, Features::GEOMETRY_SHADER)?;

        let mut framebuffer = Framebuffer { size, layers, samples, ..Framebuffer::default() };
        for (index, image) in colors.iter().enumerate().filter(|(_, image)| !image.texture.is_null()) {
            let most = limits.color_attachments;
            decline_unless!(index < most as usize, "colour {index} is past the device's {most}");
            ensure!(image.format.aspects() == Aspects::COLOR, "colour {index} is of {:?}", image.format);
            framebuffer.colors[index] = self.check_attachment(image, call)?;
        }
        if !depth_stencil.texture.is_null() {
            let format = depth_stencil.format;
            ensure!(format.aspects() != Aspects::COLOR, "{format:?} has no depth or stencil");
            framebuffer.depth_stencil = self.check_attachment(&depth_stencil, call)?;
        } else if colors.iter().all(|image| image.texture.is_null()) {
            let counts = self.capabilities.format(Format::Rgba8Unorm).sample_counts | 1;
            decline_unless!(counts & samples != 0, "the device cannot draw {samples} samples");
        }
        self.current.context.state.framebuffer = framebuffer;
        Ok(())
    }

    fn check_attachment(&self, image: &Image, framebuffer: &SetFramebuffer) -> Checked<Image> {
        let SetFramebuffer { size, layers, samples, .. } = *framebuffer;
        let shape = self.check_image(image, Features::SRGB_WRITE_CONTROL)?;
        let [width, height, _] = shape.level_size(image.level);
        let has_layers = if layers == 0 { image.layers == 1 } else { image.layers >= layers };
        ensure!(
            size[0] <= width && size[1] <= height && has_layers && shape.samples == samples,
            "{image:?} does not cover {layers} layers of {size:?} with {samples} samples"
        );
        self.need_format(image.format, FormatUsage::ATTACHMENT)?;
        Ok(*image)
    }

    pub(crate) fn set_viewports(&mut self, call: &SetViewports, viewports: &[Viewport]) -> Checked {
        let longest = self.capabilities.limits.viewport_size as f32;
        // Every device takes a viewport that lies within twice its largest size of the origin.
        let start = |start, length: f32| within(start, [-2.0 * longest, 2.0 * longest - 1.0 - length]);
        set_slots(&mut self.current.change(Dirty::VIEWPORTS)?.viewports, call.first, viewports, |slot, viewport| {
            let [width, height] = [viewport.width, viewport.height].map(|length| within(length, [0.0, longest]));
            let [near, far] = [viewport.near, viewport.far].map(|depth| within(depth, UNIT));
            *slot = Viewport { x: start(viewport.x, width), y: start(viewport.y, height), width, height, near, far };
            Ok(())
        })
    }

    #[inline]
    pub(crate) fn set_scissors(&mut self, call: &SetScissors, scissors: &[Rectangle]) -> Checked {
        let Rectangle { width, height, .. } = Rectangle::EVERYTHING;
        let slots = &mut self.current.change(Dirty::SCISSORS)?.scissors;
        set_slots(slots, call.first, scissors, |slot, scissor| {
            *slot = scissor.clipped([width, height]);
            Ok(())
        })
    }

    pub(crate) fn set_dynamic(&mut self, SetDynamic { state }: &SetDynamic) -> Checked {
        let [units, slope, clamp] = state.depth_bias.map(|value| within(value, FINITE));
        let clamp = if self.capabilities.has(Features::DEPTH_BIAS_CLAMP) { clamp } else { 0.0 };
        self.current.change(Dirty::DYNAMIC)?.dynamic = Dynamic {
            depth_bias: [units, slope, clamp],
            line_width: within(state.line_width, self.capabilities.limits.line_width),
            ..*state
        };
        Ok(())
    }

    /// A source that starts past its buffer's end, or whose stride is past the device's limit, binds as none.
    #[inline]
    pub(crate) fn set_vertex_buffers(&mut self, call: &SetVertexBuffers, sources: &[VertexBuffer]) -> Checked {
        let slots = &mut self.current.change(Dirty::VERTEX_BUFFERS)?.vertex_buffers;
        set_slots(slots, call.first, sources, |slot, source| {
            let is_usable = self.objects.buffers.find(source.buffer)?.is_some_and(|buffer| source.offset < buffer.size)
                && source.stride <= self.capabilities.limits.vertex_stride;
            *slot = if is_usable { *source } else { VertexBuffer::default() };
            Ok(())
        })
    }

    #[inline]
    pub(crate) fn set_textures(&mut self, call: &SetTextures, textures: &[TextureBinding]) -> Checked {
        set_slots(&mut self.current.change(Dirty::TEXTURES)?.textures, call.first, textures, |slot, binding| {
            let view = self.objects.views.bindable(binding.view)?;
            *slot = TextureBinding { view, sampler: self.objects.samplers.bindable(binding.sampler)? };
            Ok(())
        })
    }

    #[inline]
    pub(crate) fn set_uniform_buffers(&mut self, call: &SetUniformBuffers, ranges: &[BufferRange]) -> Checked {
        let limits = &self.capabilities.limits;
        set_slots(
            &mut self.current.change(Dirty::UNIFORM_BUFFERS)?.uniform_buffers,
            call.first,
            ranges,
            |slot, range| {
                let buffer = self.objects.buffers.find(range.buffer)?;
                bind_block(slot, buffer, range, [limits.uniform_buffer_alignment, limits.uniform_buffer_bytes])
            },
        )
    }

    pub(crate) fn set_storage_buffers(&mut self, call: &SetStorageBuffers, ranges: &[BufferRange]) -> Checked {
        let limits = &self.capabilities.limits;
        set_slots(
            &mut self.current.change(Dirty::STORAGE_BUFFERS)?.storage_buffers,
            call.first,
            ranges,
            |slot, range| {
                let buffer = self.objects.buffers.find(range.buffer)?;
                bind_block(slot, buffer, range, [limits.storage_buffer_alignment, limits.storage_buffer_bytes])
            },
        )
    }

    /// A view that shaders cannot store to binds as none.
    pub(crate) fn set_images(&mut self, call: &SetImages, views: &[Handle<kind::View>]) -> Checked {
        set_slots(&mut self.current.change(Dirty::IMAGES)?.images, call.first, views, |slot, &handle| {
            *slot = self.objects.views.find(handle)?.filter(|view| view.is_storage).map_or(Handle::NULL, |_| handle);
            Ok(())
        })
    }
}
