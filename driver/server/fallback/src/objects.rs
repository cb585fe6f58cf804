//! The objects that this layer makes for itself. Their handles lie above every client's.

use crate::{Fallback, shaders::Variant};
use mgpipe_backend::{BACKEND_SLOTS, Backend, Failure, INTERNAL_SLOTS, Result};
use mgpipe_core::{
    Format, Handle,
    calls::*,
    handle::Minter,
    kind,
    resource::*,
    state::{RenderState, Sampler, Stage, Wrap},
};
use std::collections::HashMap;

/// The only vertex layout.
const fn only<K>() -> Handle<K> {
    Handle::new(INTERNAL_SLOTS, 1)
}

/// The handle after `count` others that are never destroyed.
const fn after<K>(count: usize) -> Handle<K> {
    Handle::new(INTERNAL_SLOTS + count as u32, 1)
}

const FIRST_TRANSIENT: u32 = INTERNAL_SLOTS + BACKEND_SLOTS;

/// A source of handles for objects that come and go.
pub(crate) struct Transient<K>(Minter<K, Vec<Handle<K>>>);

impl<K> Default for Transient<K> {
    fn default() -> Self {
        Self(Minter::new(INTERNAL_SLOTS - BACKEND_SLOTS))
    }
}

impl<K> Transient<K> {
    pub fn mint(&mut self) -> Result<Handle<K>> {
        let handle = self.0.mint().ok_or(Failure::OutOfMemory)?;
        Ok(Handle::new(handle.slot() + FIRST_TRANSIENT, handle.generation()))
    }

    pub fn release(&mut self, handle: Handle<K>) {
        self.0.release(Handle::new(handle.slot() - FIRST_TRANSIENT, handle.generation()));
    }
}

#[derive(Default)]
pub(crate) struct Own {
    pub buffers: Transient<kind::Buffer>,
    pub textures: Transient<kind::Texture>,
    views: Transient<kind::View>,
    programs: HashMap<Variant, Handle<kind::Program>>,
    render_states: HashMap<RenderState, Handle<kind::RenderState>>,
    /// By filter.
    has_sampler: [bool; 2],
    has_layout: bool,
}

/// The shape of a scratch image.
pub(crate) fn plane(format: Format, [width, height]: [u32; 2], samples: u8) -> TextureShape {
    TextureShape { size: [width, height, 1], target: Target::Plane, format, levels: 1, samples, ..Default::default() }
}

/// One layer of one level.
pub(crate) fn image(texture: Handle<kind::Texture>, format: Format, level: u8, layer: u32) -> Image {
    Image { texture, first_layer: layer as u16, layers: 1, level, format, ..Default::default() }
}

impl Fallback {
    pub(crate) fn create_scratch(&mut self, shape: TextureShape) -> Result<Handle<kind::Texture>> {
        let texture = self.own.textures.mint()?;
        self.create_texture(&CreateTexture { texture, shape }).inspect_err(|_| self.own.textures.release(texture))?;
        Ok(texture)
    }

    pub(crate) fn destroy_scratch(&mut self, texture: Handle<kind::Texture>) {
        self.destroy_texture(texture);
        self.own.textures.release(texture);
    }

    /// Lends `job` a new texture.
    pub(crate) fn with_scratch(
        &mut self,
        shape: TextureShape,
        job: impl FnOnce(&mut Self, Handle<kind::Texture>) -> Result,
    ) -> Result {
        let texture = self.create_scratch(shape)?;
        let outcome = job(self, texture);
        self.destroy_scratch(texture);
        outcome
    }

    /// Lends `job` a new view.
    pub(crate) fn with_view(
        &mut self,
        state: TextureView,
        job: impl FnOnce(&mut Self, Handle<kind::View>) -> Result,
    ) -> Result {
        let view = self.own.views.mint()?;
        let outcome = self.inner.create_texture_view(&CreateTextureView { view, state }).and_then(|()| {
            let outcome = job(self, view);
            self.inner.destroy_view(view);
            outcome
        });
        self.own.views.release(view);
        outcome
    }

    pub(crate) fn program(&mut self, variant: Variant) -> Result<Handle<kind::Program>> {
        if let Some(&program) = self.own.programs.get(&variant) {
            return Ok(program);
        }
        let modules = variant.modules().ok_or_else(|| Failure::unsupported(format!("no shader does {variant:?}")))?;
        let mut call = CreateProgram { program: after(self.own.programs.len()), ..Default::default() };
        for (stage, module) in [Stage::Vertex, Stage::Fragment].into_iter().zip(modules) {
            call.stage_bytes[stage as usize] = module.len() as u32;
        }
        let accepted = mgpipe_spirv::accept(&call, &modules.concat(), self.inner.capabilities());
        let accepted = accepted.map_err(|rejection| Failure::unsupported(rejection.to_string()))?;
        let compiled = self.inner.compiler(false)(accepted.program, self.inner.counters())?;
        self.inner.create_program(call.program, compiled)?;
        self.own.programs.insert(variant, call.program);
        Ok(call.program)
    }

    pub(crate) fn render_state(&mut self, state: RenderState) -> Result<Handle<kind::RenderState>> {
        if let Some(&render_state) = self.own.render_states.get(&state) {
            return Ok(render_state);
        }
        let render_state = after(self.own.render_states.len());
        self.inner.create_render_state(&CreateRenderState { render_state, state })?;
        self.own.render_states.insert(state, render_state);
        Ok(render_state)
    }

    /// A sampler that keeps inside its texture.
    pub(crate) fn sampler(&mut self, filter: Filter) -> Result<Handle<kind::Sampler>> {
        let sampler = after(filter as usize);
        if !self.own.has_sampler[filter as usize] {
            let (wrap, min_filter, mag_filter) = ([Wrap::ClampToEdge; 3], filter, filter);
            let state = Sampler { wrap, min_filter, mag_filter, max_anisotropy: 1.0, ..Sampler::default() };
            self.inner.create_sampler(&CreateSampler { sampler, state })?;
            self.own.has_sampler[filter as usize] = true;
        }
        Ok(sampler)
    }

    /// A vertex layout with no attributes.
    pub(crate) fn vertex_layout(&mut self) -> Result<Handle<kind::VertexLayout>> {
        if !self.own.has_layout {
            self.inner.create_vertex_layout(only(), &[])?;
            self.own.has_layout = true;
        }
        Ok(only())
    }
}
