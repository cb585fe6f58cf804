//! Textures whose every texel and sample has a value of its own, each beside its model.

use crate::model::{Model, Place, agrees, aspects, positions};
use mgpipe_backend::Scalar;
use mgpipe_core::{Format, Handle, calls::*, capabilities::FormatUsage, kind, resource::*, state::*};
use mgpipe_pixels::{Layout, Texel};
use mgpipe_rig::{Rig, compile, plane};
use std::collections::HashMap;

const COVER: &str = "#version 330
    void main() { gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0, 0, 1); }";

pub struct Picture {
    pub texture: Handle<kind::Texture>,
    pub model: Model,
}

impl Picture {
    pub fn image(&self, level: u8, first_layer: u16) -> Image {
        Image {
            texture: self.texture,
            first_layer,
            layers: 1,
            level,
            format: self.model.shape.format,
            ..Image::default()
        }
    }

    pub fn region(&self, level: u8, aspect: Aspect) -> Region {
        Region { texture: self.texture, size: self.model.shape.level_size(level), level, aspect, ..Region::default() }
    }

    /// A blit of every aspect from this picture's first image to another's.
    pub fn blit_to(&self, target: &Self, source_corners: [i32; 4], target_corners: [i32; 4]) -> Blit {
        Blit {
            source: self.image(0, 0),
            target: target.image(0, 0),
            source_corners,
            target_corners,
            scissor: Rectangle::EVERYTHING,
            swizzle: IDENTITY,
            aspects: self.model.shape.format.aspects(),
            ..Blit::default()
        }
    }
}

pub struct Bench {
    pub rig: Rig,
    /// Whether every transfer is forced onto its fallback.
    pub is_drawn: bool,
    random: u64,
    /// Programs by the text of their fragment shader.
    programs: HashMap<String, Handle<kind::Program>>,
}

fn decode(format: Format, aspect: Aspect, bytes: &[u8]) -> Vec<Texel> {
    let layout = Layout::of(format, aspect);
    let mut texels = vec![[0.0, 0.0, 0.0, 1.0]; bytes.len() / layout.bytes()];
    layout.decode(bytes, &mut texels);
    texels
}

/// GLSL's prefix for the numbers in one aspect of a format, and a format that holds four of them whole.
fn wide(format: Format, aspect: Aspect) -> (&'static str, Format) {
    match Scalar::of(format, aspect) {
        Scalar::Uint => ("u", Format::Rgba32Uint),
        Scalar::Sint => ("i", Format::Rgba32Sint),
        _ => ("", Format::Rgba32Float),
    }
}

fn encode(format: Format, aspect: Aspect, texels: &[Texel]) -> Vec<u8> {
    let layout = Layout::of(format, aspect);
    let mut bytes = vec![0; texels.len() * layout.bytes()];
    layout.encode(texels, &mut bytes);
    bytes
}

impl Bench {
    pub fn new(mut rig: Rig, is_drawn: bool) -> Self {
        rig.bind_new_layout(&[]);
        Self { rig, is_drawn, random: 1, programs: HashMap::new() }
    }

    pub fn supports(&self, format: Format, usage: FormatUsage) -> bool {
        self.rig.capabilities().supports(format, usage)
    }

    /// The device's format for depth with stencil.
    pub fn depth_stencil(&self) -> Format {
        let has_packed = self.supports(Format::Depth24Stencil8, FormatUsage::ATTACHMENT);
        if has_packed { Format::Depth24Stencil8 } else { Format::Depth32FloatStencil8 }
    }

    /// Runs `work`, and asserts that it took the named fallback if those are forced.
    pub fn by_fallback(&mut self, name: &str, work: impl FnOnce(&mut Rig)) {
        self.rig.take_count(name);
        work(&mut self.rig);
        assert!(self.rig.take_count(name) > 0 || !self.is_drawn, "{name} did not run");
    }

    /// The bytes of `count` texels that no others repeat.
    pub fn noise(&mut self, format: Format, aspect: Aspect, count: usize) -> Vec<u8> {
        let top = if aspect == Aspect::Stencil {
            256.0
        } else if format.is_integer() {
            128.0
        } else {
            1.0
        };
        let mut next = || {
            self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let value = (self.random >> 40) as f64 / f64::from(1 << 24) * top;
            if top > 1.0 { value.floor() } else { value }
        };
        encode(format, aspect, &(0..count).map(|_| [(); 4].map(|()| next())).collect::<Vec<_>>())
    }

    pub fn plane(&mut self, format: Format, size: [u32; 2], samples: u8) -> Picture {
        self.picture(TextureShape { samples, ..plane(format, size) })
    }

    /// A new texture, filled with noise.
    pub fn picture(&mut self, shape: TextureShape) -> Picture {
        let mut picture =
            Picture { texture: self.rig.texture(shape), model: Model { shape, texels: Default::default() } };
        if shape.samples > 1 {
            self.fill_samples(&mut picture);
            return picture;
        }
        for (level, aspect) in
            (0..shape.levels).flat_map(|level| aspects(shape.format).map(move |aspect| (level, aspect)))
        {
            let region = picture.region(level, aspect);
            let bytes = self.noise(shape.format, aspect, region.size.iter().product::<u32>() as usize);
            self.rig.write_texture(&WriteTexture { region }, bytes.as_slice().into()).unwrap();
            let places = positions([0; 3], region.size).map(|at| Place { aspect, level, sample: 0, at });
            picture.model.texels.extend(places.zip(decode(shape.format, aspect, &bytes)));
        }
        picture
    }

    /// Replicates noise into every sample, then draws a value of its own into each sample but the first.
    fn fill_samples(&mut self, picture: &mut Picture) {
        let TextureShape { size: [width, height, _], format, samples, .. } = picture.model.shape;
        let noise = self.plane(format, [width, height], 1);
        let corners = [0, 0, width as i32, height as i32];
        self.rig.blit(&noise.blit_to(picture, corners, corners)).unwrap();
        picture.model.texels.clone_from(&noise.model.texels);

        let (prefix, wide) = wide(format, aspects(format).next().unwrap());
        for sample in 1..samples {
            let mut values = [[0.0; 4]; 3];
            for aspect in aspects(format) {
                values[aspect as usize] = decode(format, aspect, &self.noise(format, aspect, 1))[0];
                let places = positions([0; 3], [width, height, 1]).map(|at| Place { aspect, level: 0, sample, at });
                picture.model.texels.extend(places.map(|place| (place, values[aspect as usize])));
            }
            let [color, [depth, ..], [_, stencil, ..]] = values;
            let face = StencilFace {
                compare: Compare::Always,
                pass: StencilOperation::Replace,
                write_mask: !0,
                ..Default::default()
            };
            let state = RenderState {
                switches: Switches::DEPTH_TEST | Switches::DEPTH_WRITE | Switches::STENCIL_TEST,
                masked_samples: !(1 << sample),
                depth_compare: Compare::Always,
                stencil: [face; 2],
                ..RenderState::default()
            };
            let dynamic = Dynamic { stencil_reference: [stencil as u8; 2], ..Dynamic::default() };
            self.rig.set_dynamic(&SetDynamic { state: dynamic }).unwrap();
            self.rig.attach(picture.image(0, 0), [width, height], samples);
            let text = format!(
                "uniform Block {{ {prefix}vec4 value; }}; out {prefix}vec4 color; void main() {{ color = value; }}"
            );
            self.cover(&text, &encode(wide, Aspect::Color, &[color]), state, [width, height], depth as f32);
        }
    }

    /// Covers the framebuffer with a fragment shader that reads one block.
    fn cover(&mut self, text: &str, block: &[u8], mut state: RenderState, [width, height]: [u32; 2], depth: f32) {
        let rig = &mut self.rig;
        let program = *self.programs.entry(text.into()).or_insert_with(|| {
            rig.bind_new_program(&compile(
                &[(Stage::Vertex, COVER), (Stage::Fragment, &format!("#version 330\n{text}"))],
                &[],
            ))
        });
        rig.bind_program(&BindProgram { program }).unwrap();
        state.blend.fill(Blend { write_mask: ColorMask::all(), ..Blend::default() });
        rig.bind_new_render_state(state);
        let block = rig.buffer(block);
        rig.set_uniform_buffers(&SetUniformBuffers { first: 0 }, &[block]).unwrap();
        let viewport =
            Viewport { width: width as f32, height: height as f32, near: depth, far: depth, ..Viewport::default() };
        rig.set_viewports(&SetViewports { first: 0 }, &[viewport]).unwrap();
        rig.draw_triangle();
    }

    pub fn read(&mut self, region: Region) -> Vec<u8> {
        self.rig.read_texture(&ReadTexture { region, reply: 0 }).unwrap();
        self.rig.reply()
    }

    fn read_sample(&mut self, picture: &Picture, aspect: Aspect, sample: u8) -> Vec<Texel> {
        let shape @ TextureShape { size: [width, height, _], format, .. } = picture.model.shape;
        let (prefix, wide) = wide(format, aspect);
        let cast = if prefix.is_empty() { "floatBitsToUint" } else { "uvec4" };
        let channels = if aspect == Aspect::Stencil { "grba" } else { "rgba" };
        let text = format!(
            "uniform {prefix}sampler2DMS source; uniform Block {{ ivec4 index; }}; out uvec4 bits;
            void main() {{ bits = {cast}(texelFetch(source, ivec2(gl_FragCoord.xy), index.x).{channels}); }}"
        );
        let bits = self.plane(Format::Rgba32Uint, [width, height], 1);
        self.rig.attach(bits.image(0, 0), [width, height], 1);
        self.rig.bind_texture(picture.texture, &shape, aspect);
        self.cover(&text, &u128::from(sample).to_le_bytes(), RenderState::default(), [width, height], 0.0);
        decode(wide, Aspect::Color, &self.read(bits.region(0, Aspect::Color)))
    }

    /// Asserts that all of a texture matches its model, within `steps` of its format's precision.
    #[track_caller]
    pub fn check(&mut self, picture: &Picture, steps: f64, what: &dyn std::fmt::Debug) {
        let shape @ TextureShape { format, levels, samples, .. } = picture.model.shape;
        for (aspect, level) in aspects(format).flat_map(|aspect| (0..levels).map(move |level| (aspect, level))) {
            for sample in 0..samples {
                let region = picture.region(level, aspect);
                let texels = if samples > 1 {
                    self.read_sample(picture, aspect, sample)
                } else {
                    decode(format, aspect, &self.read(region))
                };
                for (at, found) in positions([0; 3], region.size).zip(texels) {
                    let place = Place { aspect, level, sample, at };
                    let wanted = picture.model.texels[&place];
                    assert!(
                        agrees(format, aspect, [found, wanted], steps),
                        "{place:?} is {found:?}, not {wanted:?}\nin {shape:?}\nafter {what:?}"
                    );
                }
            }
        }
    }

    /// Blits, and checks the target. The source's model is as it was before.
    #[track_caller]
    pub fn blit(&mut self, source: &Model, target: &mut Picture, call: Blit) {
        self.by_fallback("fallback.blit", |rig| rig.blit(&call).unwrap());
        let is_filtered = call.aspects == Aspects::COLOR && !call.source.format.is_integer();
        let filter = if is_filtered { call.filter } else { Filter::Nearest };
        target.model.blit(source, &call, filter);
        // Filters may weigh in eight bits, which sRGB's steep start magnifies.
        self.check(target, if filter == Filter::Linear { 3.0 } else { 1.25 }, &call);
    }
}
