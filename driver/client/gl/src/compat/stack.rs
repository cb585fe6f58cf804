//! The attribute stacks.

use mgpipe_core::limits::COLOR_ATTACHMENTS;

use super::{COORDINATE_SETS, arrays, evaluator, fragment, lighting, matrix, texturing};
use crate::buffer::{self, Buffer, Target};
use crate::framebuffer::buffers;
use crate::pixel::operations::Modes;
use crate::pixel::store::Store;
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::texture::object::Parameters;
use crate::texture::{self, Sampler, Texture};
use crate::vertex::current::Current;
use crate::vertex::{self, Arrays, VertexArray};

const DEPTH: usize = 16;

/// Everything is saved, since that is cheap, and the mask chooses what comes back.
struct Saved {
    mask: u32,
    state: crate::state::State,
    current: Current,
    transform: matrix::Transform,
    lighting: lighting::Lighting,
    units: texturing::Units,
    fog: fragment::Fog,
    alpha_test: fragment::AlphaTest,
    stipple: fragment::Stipple,
    list_base: u32,
    grid: [evaluator::Axis; 3],
    pixel_modes: Modes,
    raster_position: super::raster::Position,
    accumulation_clear: [f32; 4],
    clamps_reads: Option<bool>,
    draw_buffers: [u32; COLOR_ATTACHMENTS],
    read_buffer: u32,
    textures: Option<Textures>,
}

/// The bindings of the fixed-function units, and the parameters of the textures in them.
struct Textures {
    active: usize,
    units: Vec<texture::Unit>,
    parameters: Vec<(Object<Texture>, Parameters, Sampler)>,
}

struct SavedClient {
    mask: u32,
    stores: [Store; 2],
    /// For packing, for unpacking and for arrays.
    buffers: [Option<Object<Buffer>>; 3],
    client: arrays::Client,
    /// Whether primitives restart, and at which index.
    restart: (bool, u32),
    array: Object<VertexArray>,
    arrays: Arrays,
}

const CLIENT_TARGETS: [Target; 3] = [Target::PixelPack, Target::PixelUnpack, Target::Array];

#[derive(Default)]
pub struct Stacks {
    server: Vec<Saved>,
    client: Vec<SavedClient>,
}

state_table! {
    pub fn state(ctx) {
        ATTRIB_STACK_DEPTH => ctx.compat.stacks.server.len(),
        CLIENT_ATTRIB_STACK_DEPTH => ctx.compat.stacks.client.len(),
        MAX_ATTRIB_STACK_DEPTH | MAX_CLIENT_ATTRIB_STACK_DEPTH => DEPTH,
    }
}

impl Textures {
    fn save(ctx: &Context) -> Self {
        let units = ctx.textures.units[..COORDINATE_SETS].to_vec();
        let save = |object: &Object<Texture>| (object.clone(), object.borrow().parameters, object.borrow().sampler);
        let parameters = units.iter().flat_map(|unit| &unit.textures).map(save).collect();
        Self { active: ctx.textures.active, units, parameters }
    }

    fn restore(self, ctx: &mut Context) {
        ctx.textures.active = self.active;
        for (index, mut unit) in self.units.into_iter().enumerate() {
            for texture in unit.textures.iter_mut().filter(|texture| texture.is_deleted()) {
                let target = texture.borrow().target;
                *texture = ctx.textures.default_texture(target);
            }
            ctx.textures.units[index] = unit;
        }
        for (object, parameters, sampler) in self.parameters {
            let mut texture = object.borrow_mut();
            if (texture.parameters, texture.sampler) != (parameters, sampler) {
                texture::parameter::restore(ctx, &mut texture, parameters, sampler);
            }
        }
    }
}

#[doc(alias = "glPushAttrib")]
pub fn push(ctx: &mut Context, mask: u32) -> Result {
    require(ctx.compat.stacks.server.len() < DEPTH, StackOverflow("the attribute stack is full"))?;
    lighting::settle_tracked_color(ctx);
    let compat = &ctx.compat;
    let saved = Saved {
        mask,
        state: ctx.state.clone(),
        current: ctx.vertices.current.clone(),
        transform: compat.transform.clone(),
        lighting: compat.lighting.clone(),
        units: compat.units,
        fog: compat.fog,
        alpha_test: compat.alpha_test.clone(),
        stipple: compat.stipple.clone(),
        list_base: compat.lists.base,
        grid: compat.evaluators.grid,
        pixel_modes: ctx.pixels.operations.modes,
        raster_position: compat.raster.position,
        accumulation_clear: compat.raster.accumulation_clear,
        clamps_reads: ctx.pixels.clamps_reads,
        draw_buffers: ctx.framebuffers.draw.borrow().draw_buffers,
        read_buffer: ctx.framebuffers.read.borrow().read_buffer,
        textures: (mask & gl::TEXTURE_BIT != 0).then(|| Textures::save(ctx)),
    };
    ctx.compat.stacks.server.push(saved);
    Ok(())
}

impl Saved {
    fn has(&self, group: u32) -> bool {
        self.mask & group != 0
    }

    fn restore_units(&self, ctx: &mut Context) {
        for (unit, saved) in ctx.compat.units.iter_mut().zip(&self.units) {
            let point_source = if self.has(gl::POINT_BIT) { saved } else { &*unit };
            let replaces_coordinates = point_source.replaces_coordinates;
            *unit = texturing::Unit { replaces_coordinates, ..if self.has(gl::TEXTURE_BIT) { *saved } else { *unit } };
            if self.has(gl::ENABLE_BIT) {
                unit.enables = saved.enables;
            }
        }
    }

    /// The framebuffer now bound may be of another kind, for which the saved buffers are an error.
    fn restore_buffers(&self, ctx: &mut Context) -> Result {
        if self.has(gl::PIXEL_MODE_BIT) && ctx.framebuffers.read.borrow().read_buffer != self.read_buffer {
            buffers::read_buffer(ctx, self.read_buffer)?;
        }
        if !self.has(gl::COLOR_BUFFER_BIT) || ctx.framebuffers.draw.borrow().draw_buffers == self.draw_buffers {
            return Ok(());
        }
        match self.draw_buffers.iter().rposition(|&buffer| buffer != gl::NONE) {
            None | Some(0) => buffers::draw_buffer(ctx, self.draw_buffers[0]),
            Some(last) => buffers::draw_buffers(ctx, &self.draw_buffers[..=last]),
        }
    }
}

#[doc(alias = "glPopAttrib")]
pub fn pop(ctx: &mut Context) -> Result {
    let mut saved = ctx.compat.stacks.server.pop().ok_or(StackUnderflow("no attributes were pushed"))?;
    lighting::settle_tracked_color(ctx);
    macro_rules! groups {
        ($($group:ident: $($place:expr => $value:expr),*;)*) => {
            $(if saved.has(gl::$group) { $($place.clone_from(&$value);)* })*
        };
    }
    let (state, compat, old) = (&mut ctx.state, &mut ctx.compat, &saved.state);
    groups! {
        ACCUM_BUFFER_BIT: compat.raster.accumulation_clear => saved.accumulation_clear;
        COLOR_BUFFER_BIT: state.color => old.color, compat.alpha_test => saved.alpha_test,
            ctx.pixels.clamps_reads => saved.clamps_reads;
        CURRENT_BIT: ctx.vertices.current => saved.current, compat.raster.position => saved.raster_position;
        DEPTH_BUFFER_BIT: state.depth => old.depth;
        EVAL_BIT: compat.evaluators.grid => saved.grid;
        FOG_BIT: compat.fog => saved.fog;
        HINT_BIT: state.hints => old.hints;
        LIGHTING_BIT: compat.lighting => saved.lighting, state.provokes_first => old.provokes_first;
        LINE_BIT: state.line_width => old.line_width, compat.stipple.line => saved.stipple.line;
        LIST_BIT: compat.lists.base => saved.list_base;
        MULTISAMPLE_BIT: state.multisample => old.multisample;
        PIXEL_MODE_BIT: ctx.pixels.operations.modes => saved.pixel_modes;
        POINT_BIT: state.point => old.point;
        POLYGON_BIT: state.polygon => old.polygon;
        POLYGON_STIPPLE_BIT: compat.stipple.polygon => saved.stipple.polygon;
        SCISSOR_BIT: state.view.scissors => old.view.scissors;
        STENCIL_BUFFER_BIT: state.stencil => old.stencil;
        TRANSFORM_BIT: compat.transform => saved.transform;
        TRANSFORM_BIT: state.view.clip => old.view.clip;
        VIEWPORT_BIT: state.view.viewports => old.view.viewports;
    }
    state.enables.restore(&old.enables, saved.mask);
    saved.restore_units(ctx);
    if let Some(textures) = saved.textures.take() {
        textures.restore(ctx);
    }
    ctx.dirty = Dirty::all();
    saved.restore_buffers(ctx)
}

#[doc(alias = "glPushClientAttrib")]
pub fn push_client(ctx: &mut Context, mask: u32) -> Result {
    require(ctx.compat.stacks.client.len() < DEPTH, StackOverflow("the client attribute stack is full"))?;
    let saved = SavedClient {
        mask,
        stores: [ctx.pixels.pack, ctx.pixels.unpack],
        buffers: CLIENT_TARGETS.map(|target| buffer::binding(ctx, target)),
        client: ctx.compat.client.clone(),
        restart: (ctx.enabled(Capability::PrimitiveRestart), ctx.draws.restart_index),
        array: ctx.vertices.bound.clone(),
        arrays: ctx.vertices.bound.borrow().arrays().clone(),
    };
    ctx.compat.stacks.client.push(saved);
    Ok(())
}

#[doc(alias = "glPopClientAttrib")]
pub fn pop_client(ctx: &mut Context) -> Result {
    let saved = ctx.compat.stacks.client.pop().ok_or(StackUnderflow("no client attributes were pushed"))?;
    let [pixels, vertices] = [gl::CLIENT_PIXEL_STORE_BIT, gl::CLIENT_VERTEX_ARRAY_BIT].map(|bit| saved.mask & bit != 0);
    for ((target, buffer), is_wanted) in CLIENT_TARGETS.into_iter().zip(saved.buffers).zip([pixels, pixels, vertices]) {
        if is_wanted {
            buffer::set_binding(ctx, target, buffer.filter(|buffer| !buffer.is_deleted()));
        }
    }
    if pixels {
        [ctx.pixels.pack, ctx.pixels.unpack] = saved.stores;
    }
    if vertices && !saved.array.is_deleted() {
        (ctx.compat.client, ctx.vertices.bound) = (saved.client, saved.array);
        ctx.state.enables.set(Capability::PrimitiveRestart, saved.restart.0);
        ctx.draws.restart_index = saved.restart.1;
        vertex::change(ctx, |arrays| *arrays = saved.arrays);
    }
    Ok(())
}
