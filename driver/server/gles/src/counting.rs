//! Exact counts of samples, of which OpenGL ES says only whether there were any.
//!
//! Mostly a fragment shader runs after the depth and stencil tests, and adds to an atomic counter. Where it has a say
//! in which samples pass, it instead adds to an image of counts by blending, and a compute shader sums that.

use crate::{
    Gles, gl,
    host::{Extensions, Gl},
    linking,
    shader::{Counting, Translation},
};
use mgpipe_backend::{BACKEND_SLOTS, Dirty, Framebuffer, INTERNAL_SLOTS, Options, Result, State};
use mgpipe_core::{
    Format, Handle,
    calls::{Blit, CopyTexture, CreateTexture},
    capabilities::FormatUsage,
    kind,
    resource::{IDENTITY, Image, Region, Target, TextureShape},
    state::{Blend, BlendEquation, BlendFactor, ColorMask, RenderState, Stage, Switches},
};

/// The side of the square of pixels that one group of the compute shader sums.
const GROUP_SIDE: u32 = 8;

/// The textures that counting needs, each in a slot that is kept for the back end.
#[derive(Clone, Copy)]
enum Scratch {
    Counts,
    DepthStencil,
}

#[derive(Default)]
pub struct Counts {
    has_atomic_counters: bool,
    /// By [`Scratch`].
    textures: [Handle<kind::Texture>; BACKEND_SLOTS as usize],
    generation: u32,
    /// The query whose samples the image of counts holds. Without one, the image is zero.
    query: Option<Handle<kind::Query>>,
    /// The programs that sum and copy, by the text of their last stage.
    programs: Vec<(String, u32)>,
}

impl Counts {
    pub fn new(gl: &Gl, options: &Options) -> Self {
        let has_atomic_counters =
            gl.integer(gl::MAX_FRAGMENT_ATOMIC_COUNTERS) > 0 && !options.disabled.hides("fragment_atomic_counters");
        Self { has_atomic_counters, ..Self::default() }
    }
}

/// Makes a draw with this state, and with a shader that counts like this.
pub type Draw<'a> = &'a dyn Fn(&mut Gles, &State, RenderState, Option<Counting>) -> Result;

impl Gles {
    /// Makes a draw whose samples count for `query`.
    pub fn draw_counting(
        &mut self,
        state: &State,
        render: RenderState,
        query: Handle<kind::Query>,
        draw: Draw<'_>,
    ) -> Result {
        let program = &self.programs[state.program];
        let (traits, has_effects) =
            (program.traits, program.slots.images.len() + program.slots.storage_buffers.len() > 0);
        let is_on = |switches| render.switches.contains(switches);
        let writes = is_on(Switches::DEPTH_TEST | Switches::DEPTH_WRITE) || is_on(Switches::STENCIL_TEST);
        let is_multisampled = state.framebuffer.samples > 1;
        let changes_coverage = is_on(Switches::ALPHA_TO_COVERAGE) || traits.writes_sample_mask;
        // Testing first would write the depth and stencil of fragments that the shader then drops, and would keep
        // hidden fragments from writing to buffers and images.
        let decides = !traits.tests_first
            && (traits.writes_depth
                || has_effects
                || (traits.discards && writes)
                || (is_multisampled && changes_coverage));
        let knows_coverage = !is_multisampled || (self.has(Extensions::VERSION_3_2) && render.masked_samples == 0);
        if self.counts.has_atomic_counters && !decides && knows_coverage {
            let counting = Counting::Atomic { is_multisampled, is_before_shader: traits.tests_first };
            return draw(self, state, render, Some(counting));
        }

        let counts = self.image_of_counts(&state.framebuffer, query)?;
        let attached = state.framebuffer.colors.iter().rposition(|image| !image.texture.is_null());
        let location = attached.map_or(0, |last| last as u32 + 1).max(traits.color_locations);
        let has_room = self.has(Extensions::INDEXED_BLEND)
            && location < self.capabilities.limits.color_attachments
            && !traits.has_second_color
            // Layered attachments must all be of one kind.
            && state.framebuffer.layers == 0;
        let addition = BlendEquation { source: BlendFactor::One, target: BlendFactor::One, ..Default::default() };
        let adding = Blend { enabled: true, color: addition, alpha: addition, write_mask: ColorMask::all() };
        let (mut counted, mut counted_render) = (state.clone(), render);
        let counting = if has_room {
            counted.framebuffer.colors[location as usize] = counts;
            counted_render.blend[location as usize] = adding;
            Counting::Beside(location)
        } else {
            // A draw of its own comes first.
            counted.framebuffer.colors = Default::default();
            counted.framebuffer.colors[0] = counts;
            counted.queries = state.queries.map(|other| if other == query { query } else { Handle::NULL });
            counted.feedback = Handle::NULL;
            counted_render.blend.fill(adding);
            counted_render.switches -= Switches::LOGIC_OPERATION;
            if writes && !state.framebuffer.depth_stencil.texture.is_null() {
                counted.framebuffer.depth_stencil = self.copy_depth_stencil(&state.framebuffer)?;
            }
            Counting::Alone
        };
        self.bind_again(&counted, &counted_render)?;
        draw(self, &counted, counted_render, Some(counting))?;
        if counts.format == Format::R8Unorm {
            self.sum_counts()?;
        }
        if !has_room {
            self.bind_again(state, &render)?;
            draw(self, state, render, None)?;
        }
        Ok(())
    }

    /// Binds what the work on scratch textures disturbs. The next draw binds its own.
    fn bind_again(&mut self, state: &State, render: &RenderState) -> Result {
        self.bind_resources(state)?;
        self.use_framebuffer(&state.framebuffer)?;
        self.set_viewport(state.viewports[0]);
        self.set_scissor(state.scissors[0].clipped(state.framebuffer.size));
        self.set_dynamic(render, &state.dynamic);
        self.context.stale |= Dirty::FRAMEBUFFER | Dirty::RENDER_STATE | Dirty::QUERIES;
        Ok(())
    }

    /// An image that can be attached beside those of `framebuffer`. It is the last one, if that has the right shape.
    fn scratch_image(&mut self, scratch: Scratch, framebuffer: &Framebuffer, format: Format) -> Result<Image> {
        let (Framebuffer { size: [width, height], samples, .. }, layers) = (*framebuffer, framebuffer.layers.max(1));
        let target = if framebuffer.layers > 0 { Target::PlaneArray } else { Target::Plane };
        let size = [width, height, layers.into()];
        let shape = TextureShape { size, target, format, levels: 1, samples, ..Default::default() };
        let old = self.counts.textures[scratch as usize];
        if self.textures.get(old).is_none_or(|texture| texture.shape != shape) {
            if let Scratch::Counts = scratch {
                self.sum_counts()?;
            }
            self.counts.textures[scratch as usize] = Handle::NULL;
            self.delete_texture(old);
            self.counts.generation = self.counts.generation.checked_add(1).unwrap_or(1);
            let texture = Handle::new(INTERNAL_SLOTS + scratch as u32, self.counts.generation);
            self.make_texture(&CreateTexture { texture, shape })?;
            self.counts.textures[scratch as usize] = texture;
        }
        Ok(Image { texture: self.counts.textures[scratch as usize], layers, format, ..Image::default() })
    }

    fn image_of_counts(&mut self, framebuffer: &Framebuffer, query: Handle<kind::Query>) -> Result<Image> {
        self.counters.add("fallback.samples_counted_in_image", 1);
        let halves = self.capabilities.format(Format::R16Float);
        let has_halves = halves.usage.contains(FormatUsage::BLEND) && halves.sample_counts & framebuffer.samples != 0;
        if self.counts.query != Some(query) {
            self.sum_counts()?;
        }
        let format = if has_halves { Format::R16Float } else { Format::R8Unorm };
        let image = self.scratch_image(Scratch::Counts, framebuffer, format)?;
        self.counts.query = Some(query);
        Ok(image)
    }

    fn copy_depth_stencil(&mut self, framebuffer: &Framebuffer) -> Result<Image> {
        let (source, [width, height]) = (framebuffer.depth_stencil, framebuffer.size);
        let copy = self.scratch_image(Scratch::DepthStencil, framebuffer, source.format)?;
        let (origin, size) = ([0, 0, source.first_layer.into()], [width, height, copy.layers.into()]);
        let region = Region { texture: source.texture, origin, size, level: source.level, ..Region::default() };
        if self
            .copy_between_textures(&CopyTexture { source: region, target: copy.texture, ..Default::default() })
            .is_ok()
        {
            return Ok(copy);
        }
        if framebuffer.samples > 1 {
            return self.copy_samples(&source, &copy, framebuffer.size).map(|()| copy);
        }
        let corners = [0, 0, width as i32, height as i32];
        for layer in 0..copy.layers {
            self.blit_images(&Blit {
                source: Image { first_layer: source.first_layer + layer, layers: 1, ..source },
                target: Image { first_layer: layer, layers: 1, ..copy },
                source_corners: corners,
                target_corners: corners,
                swizzle: IDENTITY,
                aspects: source.format.aspects(),
                ..Blit::default()
            })?;
        }
        Ok(copy)
    }

    /// Completes a query's tally.
    pub fn finish_counting(&mut self, query: Handle<kind::Query>) {
        if self.counts.query == Some(query)
            && let Err(failure) = self.sum_counts()
        {
            tracing::error!("the samples of a query cannot be summed: {failure}");
        }
    }

    /// Adds what the image of counts holds to its query's tally, and zeroes it.
    fn sum_counts(&mut self) -> Result {
        let Some(query) = self.counts.query.take() else { return Ok(()) };
        let texture = self.counts.textures[Scratch::Counts as usize];
        let shape @ TextureShape { size: [width, height, layers], format, .. } = self.textures[texture].shape;
        self.pause_feedback();
        let (program, tally) = (self.summing_program(&shape)?, self.use_tally(query));
        self.define_level(texture, 0);
        self.bind_for_transfer(texture);
        self.gl.UseProgram(program);
        self.gl.BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, tally);
        self.gl.MemoryBarrier(gl::SHADER_STORAGE_BARRIER_BIT);
        self.gl.DispatchCompute(width.div_ceil(GROUP_SIDE), height.div_ceil(GROUP_SIDE), layers);
        self.gl.MemoryBarrier(gl::ATOMIC_COUNTER_BARRIER_BIT);
        (self.context.bindings.program, self.context.bindings.storage_buffers[0]) = Default::default();
        self.context.stale |= Dirty::STORAGE_BUFFERS;
        for first_layer in 0..layers as u16 {
            self.zero_image(&Image { texture, first_layer, layers: 1, format, ..Image::default() }, [width, height]);
        }
        Ok(())
    }

    fn summing_program(&mut self, shape: &TextureShape) -> Result<u32> {
        let text = summing_shader(shape, self.scratch_unit, self.has(Extensions::VERSION_3_2));
        self.own_program(vec![(Stage::Compute, text)])
    }

    /// A program of the back end's own, which is linked once.
    pub fn own_program(&mut self, sources: Vec<(Stage, String)>) -> Result<u32> {
        let text = sources.last().map(|(_, text)| text.clone()).unwrap_or_default();
        if let Some((_, program)) = self.counts.programs.iter().find(|(known, _)| *known == text) {
            return Ok(*program);
        }
        let translation = Translation { sources, constants: None, captures: None, traits: Default::default() };
        let program = linking::link(&self.gl, &translation)?;
        self.counts.programs.push((text, program));
        Ok(program)
    }
}

/// How a shader that fetches from a texture of this shape begins.
pub fn header(shape: &TextureShape, is_3_2: bool) -> &'static str {
    match (is_3_2, shape.target == Target::PlaneArray && shape.samples > 1) {
        (true, _) => "#version 320 es",
        (false, true) => "#version 310 es\n#extension GL_OES_texture_storage_multisample_2d_array : require",
        (false, false) => "#version 310 es",
    }
}

/// A sample adds 1/256, which half floats sum exactly and eight bits round to a step.
fn summing_shader(shape: &TextureShape, unit: u32, is_3_2: bool) -> String {
    let (is_array, samples) = (shape.target == Target::PlaneArray, shape.samples);
    let header = header(shape, is_3_2);
    let (array, axes) = if is_array { ("Array", "xyz") } else { ("", "xy") };
    let multisample = if samples > 1 { "MS" } else { "" };
    let steps = if shape.format == Format::R8Unorm { 255 } else { 256 };
    format!(
        "{header}
        layout(local_size_x = {GROUP_SIDE}, local_size_y = {GROUP_SIDE}) in;
        layout(binding = {unit}) uniform highp sampler2D{multisample}{array} counts;
        layout(binding = 0, std430) buffer Tally {{ uint total; }};
        void main()
        {{
            ivec3 at = ivec3(gl_GlobalInvocationID);
            if (any(greaterThanEqual(at.xy, textureSize(counts{level}).xy))) return;
            uint sum = 0u;
            for (int index = 0; index < {samples}; index++)
                sum += uint(texelFetch(counts, at.{axes}, index).r * {steps}.0 + 0.5);
            if (sum != 0u) atomicAdd(total, sum);
        }}",
        level = if samples > 1 { "" } else { ", 0" },
    )
}
