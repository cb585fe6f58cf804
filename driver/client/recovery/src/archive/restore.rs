//! The calls that bring a new server to where the archive stands.

use std::io;

use mgpipe_core::Handle;
use mgpipe_core::calls::*;
use mgpipe_core::capabilities::Features;
use mgpipe_core::handle::Kind;
use mgpipe_core::resource::{BufferRange, Image, Region, TextureShape};
use mgpipe_core::state::{TextureBinding, VertexBuffer};
use mgpipe_pipe::Pipe;

use super::{Archive, Bindings, View};
use crate::line::Line;
use crate::{Objects, texels};

/// The handle, or null if its object has been destroyed.
fn live<K: Kind, T>(objects: &Objects<K, T>, handle: Handle<K>) -> Handle<K> {
    objects.get(handle).map_or(Handle::NULL, |_| handle)
}

fn each<T: Copy>(slots: &[T], check: impl Fn(T) -> T) -> Vec<T> {
    slots.iter().copied().map(check).collect()
}

impl Archive {
    pub fn restore(&self, line: &mut Line) -> io::Result<()> {
        // Programs go first, so that they are compiled while the contents arrive.
        self.restore_programs(&mut *line.pipe, line.features)?;
        self.restore_buffers(&mut *line.pipe)?;
        self.restore_textures(line)?;
        let pipe = &mut *line.pipe;
        self.restore_descriptions(pipe);
        for (context, bindings) in self.contexts.iter() {
            pipe.create_context(&CreateContext { context });
            pipe.switch_context(&SwitchContext { context });
            self.restore_bindings(pipe, if context == self.current { &self.bound } else { bindings });
            // Only timers run across a cut.
            let active = self.queries.iter().filter(|(_, query)| query.context == context);
            active.for_each(|(query, _)| pipe.begin_query(&BeginQuery { query }));
        }
        self.current.non_null().into_iter().for_each(|context| pipe.switch_context(&SwitchContext { context }));
        Ok(())
    }

    fn restore_programs(&self, pipe: &mut dyn Pipe, features: Features) -> io::Result<()> {
        self.programs.iter().try_for_each(|(_, kept)| {
            let CreateProgram { program, stage_bytes, constant_bytes } = kept.call;
            kept.modules.view(|modules| match features.contains(Features::PREPARED_PROGRAMS) {
                true => pipe.prepare_program(&PrepareProgram { program, stage_bytes, constant_bytes }, modules.into()),
                false => pipe.create_program(&kept.call, modules.into()),
            })
        })
    }

    fn restore_buffers(&self, pipe: &mut dyn Pipe) -> io::Result<()> {
        for (buffer, kept) in self.buffers.iter() {
            pipe.create_buffer(&kept.call);
            for offset in (0..kept.call.size).step_by(texels::BAND_BYTES) {
                let length = texels::BAND_BYTES.min((kept.call.size - offset) as usize);
                if let Some(bytes) = kept.contents.read(offset as usize, length)? {
                    pipe.write_buffer(&WriteBuffer { buffer, offset, ..Default::default() }, bytes[..].into());
                }
            }
        }
        Ok(())
    }

    fn restore_textures(&self, line: &mut Line) -> io::Result<()> {
        for (texture, kept) in self.textures.iter() {
            let shape = kept.shape;
            line.pipe.create_texture(&CreateTexture { texture, shape });
            for (&(level, aspect, sample), contents) in &kept.levels {
                let layers = (0..shape.level_size(level)[2]).map(|z| texels::layer(texture, &shape, level, aspect, z));
                for region in layers.flat_map(|layer| texels::bands(shape.format, layer)) {
                    let length = texels::bytes(shape.format, aspect, region.size);
                    match contents.read(texels::offset(&shape, &region), length)? {
                        None => {}
                        Some(bytes) if shape.samples == 1 => {
                            line.pipe.write_texture(&WriteTexture { region }, bytes[..].into())
                        }
                        Some(bytes) => write_sample(line, &shape, &region, sample, &bytes),
                    }
                }
            }
        }
        Ok(())
    }

    fn restore_descriptions(&self, pipe: &mut dyn Pipe) {
        for (_, view) in self.views.iter() {
            match view {
                View::Texture(call) => pipe.create_texture_view(call),
                View::Buffer(call) => pipe.create_buffer_view(call),
            }
        }
        self.samplers.iter().for_each(|(_, call)| pipe.create_sampler(call));
        self.render_states.iter().for_each(|(_, call)| pipe.create_render_state(call));
        self.layouts.iter().for_each(|(layout, list)| pipe.create_vertex_layout(&CreateVertexLayout { layout }, list));
        self.queries.iter().for_each(|(_, query)| pipe.create_query(&query.call));
        for (program, kept) in self.programs.iter().filter(|(_, kept)| !kept.constants.is_empty()) {
            pipe.write_constants(&WriteConstants { program, first_word: 0 }, &kept.constants);
        }
    }

    fn restore_bindings(&self, pipe: &mut dyn Pipe, bound: &Bindings) {
        let image = |image: Image| self.textures.get(image.texture).map_or(Image::default(), |_| image);
        let range = |range: BufferRange| self.buffers.get(range.buffer).map_or(BufferRange::default(), |_| range);
        let source = |source: VertexBuffer| self.buffers.get(source.buffer).map_or(VertexBuffer::default(), |_| source);
        let texture = |TextureBinding { view, sampler }| TextureBinding {
            view: live(&self.views, view),
            sampler: live(&self.samplers, sampler),
        };
        pipe.bind_program(&BindProgram { program: live(&self.programs, bound.program) });
        pipe.bind_render_state(&BindRenderState { render_state: live(&self.render_states, bound.render_state) });
        pipe.bind_vertex_layout(&BindVertexLayout { layout: live(&self.layouts, bound.layout) });
        if let Some(call) = bound.framebuffer {
            let call = SetFramebuffer { depth_stencil: image(call.depth_stencil), ..call };
            pipe.set_framebuffer(&call, &each(&bound.colors, image));
        }
        bound.dynamic.into_iter().for_each(|state| pipe.set_dynamic(&SetDynamic { state }));
        pipe.set_viewports(&SetViewports::default(), &bound.viewports);
        pipe.set_scissors(&SetScissors::default(), &bound.scissors);
        pipe.set_vertex_buffers(&SetVertexBuffers::default(), &each(&bound.vertex_buffers, source));
        pipe.set_textures(&SetTextures::default(), &each(&bound.textures, texture));
        pipe.set_uniform_buffers(&SetUniformBuffers::default(), &each(&bound.uniform_buffers, range));
        pipe.set_storage_buffers(&SetStorageBuffers::default(), &each(&bound.storage_buffers, range));
        pipe.set_images(&SetImages::default(), &each(&bound.images, |view| live(&self.views, view)));
    }
}

fn write_sample(line: &mut Line, shape: &TextureShape, band: &Region, sample: u8, bytes: &[u8]) {
    line.with_scratch(texels::scratch_shape(shape.format, band), |line, texture| {
        let region = texels::scratch_region(texture, band);
        line.pipe.write_texture(&WriteTexture { region }, bytes.into());
        line.pipe.blit(&texels::sample_blit(shape.format, &region, band, sample));
    });
}
