//! Programs, and their constants.

use crate::{
    Gles,
    context::Known,
    enums::ToGl,
    gl,
    host::Gl,
    shader::{self, Constant, Traits, Translation, Variant},
};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{Handle, kind};
use std::{ffi::CStr, ops::Range};
use zerocopy::IntoBytes;

/// A program starts again when it has this many variants: twice the logic operations.
const VARIANTS: usize = 32;

pub struct Program {
    pub source: mgpipe_backend::Program,
    pub slots: UsedSlots,
    pub traits: Traits,
    constants: Box<[u32]>,
    /// The plain program comes first.
    pub variants: Vec<Linked>,
}

/// One host program.
pub struct Linked {
    variant: Variant,
    name: u32,
    home: Home,
    /// The words of the constants that it has not seen.
    changed: Range<usize>,
    /// The uniforms that describe texture slots: each one's slot, kind and location.
    pub sampling: Box<[(usize, usize, i32)]>,
    pub outline_offset: Option<i32>,
}

/// The slots that a program reads.
#[derive(Default)]
pub struct UsedSlots {
    pub uniform_buffers: Box<[usize]>,
    pub storage_buffers: Box<[usize]>,
    pub textures: Box<[usize]>,
    pub images: Box<[usize]>,
}

/// Where the host keeps a program's constants.
enum Home {
    /// Each with its location, by offset.
    Uniforms(Box<[(Constant, i32)]>),
    Buffer {
        name: u32,
        binding: u32,
    },
}

fn used<T>(slots: &[Option<T>]) -> Box<[usize]> {
    (0..slots.len()).filter(|&slot| slots[slot].is_some()).collect()
}

impl Gles {
    pub fn make_program(&mut self, handle: Handle<kind::Program>, source: mgpipe_backend::Program) -> Result {
        self.pause_feedback();
        let translation = self.translator.translate(&source, &Variant::default(), &mut self.counters)?;
        let variants = vec![self.link_variant(&source, Variant::default(), &translation)?];
        if translation.constants.is_none() {
            self.counters.add("fallback.constants_in_buffer", 1);
        }
        let interface = &source.interface;
        let slots = UsedSlots {
            uniform_buffers: used(&interface.uniform_buffers),
            storage_buffers: used(&interface.storage_buffers),
            textures: used(&interface.textures),
            images: used(&interface.images),
        };
        let constants = vec![0; interface.constant_bytes as usize / 4].into();
        self.programs.insert(handle, Program { source, slots, traits: translation.traits, constants, variants });
        Ok(())
    }

    /// The place of `variant` among a program's, where it is added if it is new.
    pub fn find_variant(&mut self, handle: Handle<kind::Program>, variant: &Variant) -> Result<usize> {
        let Program { source, variants, .. } = &self.programs[handle];
        if let Some(place) = variants.iter().position(|linked| linked.variant == *variant) {
            return Ok(place);
        }
        self.counters.add("fallback.program_variants", 1);
        let translation = self.translator.translate(source, variant, &mut self.counters)?;
        let linked = self.link_variant(source, *variant, &translation)?;
        let variants = &mut self.programs[handle].variants;
        if variants.len() == VARIANTS {
            variants.drain(1..).for_each(|linked| linked.delete(&self.gl));
            self.context.bindings.program = Known::default();
        }
        variants.push(linked);
        Ok(variants.len() - 1)
    }

    fn link_variant(
        &self,
        source: &mgpipe_backend::Program,
        variant: Variant,
        translation: &Translation,
    ) -> Result<Linked> {
        let name = link(&self.gl, translation)?;
        let locate = |uniform: &CStr| self.gl.uniform_location(name, uniform);
        let home = match &translation.constants {
            Some(all) => {
                Home::Uniforms(all.iter().filter_map(|constant| Some((*constant, locate(&constant.name())?))).collect())
            }
            None => Home::Buffer { name: self.gl.generate(Gl::GenBuffers), binding: shader::constants_binding(source) },
        };
        let described_slots = if variant.biases_levels || translation.traits.asks_of_textures {
            source.interface.textures.len()
        } else {
            0
        };
        let elements = |(first, kind)| {
            (first..described_slots)
                .map_while(move |slot| Some((slot, kind, locate(&shader::sampling_name(kind, first, slot - first))?)))
        };
        let sampling = (0..described_slots).flat_map(|first| [(first, 0), (first, 1)]).flat_map(elements);
        Ok(Linked {
            variant,
            name,
            home,
            changed: 0..source.interface.constant_bytes as usize / 4,
            sampling: sampling.filter(|&(slot, ..)| source.interface.textures[slot].is_some()).collect(),
            outline_offset: variant.outlines.and_then(|_| locate(shader::OUTLINE_OFFSET)),
        })
    }

    pub fn delete_program(&mut self, handle: Handle<kind::Program>) {
        for linked in self.programs.remove(handle).into_iter().flat_map(|program| program.variants) {
            linked.delete(&self.gl);
        }
    }

    /// Puts a program's variant in use, with the latest constants.
    #[inline]
    pub fn use_program(&mut self, handle: Handle<kind::Program>, variant: usize) {
        let (gl, context, program) = (&self.gl, &mut self.context, &mut self.programs[handle]);
        let linked = &mut program.variants[variant];
        if context.bindings.program.change((handle, variant)) {
            gl.UseProgram(linked.name);
            let (old, new) = (context.shadow.clip_distances, program.traits.clip_distances);
            (old.min(new)..old.max(new)).for_each(|plane| gl.switch(gl::CLIP_DISTANCE0 + plane, plane < new));
            context.shadow.clip_distances = new;
            if let Home::Buffer { name, binding } = linked.home {
                context.bindings.uniform_buffers[binding as usize] = Known::default();
                gl.BindBufferBase(gl::UNIFORM_BUFFER, binding, name);
            }
        }
        let changed = std::mem::take(&mut linked.changed);
        match &linked.home {
            _ if changed.is_empty() => {}
            Home::Uniforms(uniforms) => {
                let first = uniforms.partition_point(|(constant, _)| constant.end_word() <= changed.start);
                for (constant, location) in
                    uniforms[first..].iter().take_while(|(constant, _)| constant.first_word < changed.end)
                {
                    constant.upload(gl, *location, &program.constants, changed.end, &mut self.packed_words);
                }
            }
            Home::Buffer { name, .. } => {
                gl.BindBuffer(gl::UNIFORM_BUFFER, *name);
                gl.fill_buffer(gl::UNIFORM_BUFFER, program.constants.as_bytes(), gl::STREAM_DRAW);
            }
        }
    }
}

impl Linked {
    fn delete(self, gl: &Gl) {
        gl.DeleteProgram(self.name);
        if let Home::Buffer { name, .. } = self.home {
            gl.delete(Gl::DeleteBuffers, name);
        }
    }
}

impl Program {
    #[inline]
    pub fn write_constants(&mut self, start: usize, words: &[u32]) {
        let end = start + words.len();
        self.constants[start..end].copy_from_slice(words);
        for Linked { changed, .. } in &mut self.variants {
            *changed =
                if changed.start == changed.end { start..end } else { changed.start.min(start)..changed.end.max(end) };
        }
    }
}

pub fn link(gl: &Gl, translation: &Translation) -> Result<u32> {
    let program = gl.CreateProgram();
    let compile = |(stage, source): &(mgpipe_core::state::Stage, String)| {
        let shader = gl.CreateShader(stage.gl());
        tracing::trace!("{stage:?} shader:\n{source}");
        // SAFETY: there is one text, of the length given.
        unsafe { gl.ShaderSource(shader, 1, &source.as_ptr(), &(source.len() as u32)) };
        gl.CompileShader(shader);
        gl.AttachShader(program, shader);
        shader
    };
    let shaders: Vec<_> = translation.sources.iter().map(compile).collect();
    if let Some((names, mode)) = &translation.captures {
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: the count is that of the C strings.
        unsafe { gl.TransformFeedbackVaryings(program, names.len() as u32, names.as_ptr(), *mode) };
    }
    gl.LinkProgram(program);

    let mut status = [0; 3];
    gl.GetProgramiv(program, gl::LINK_STATUS, &mut status);
    let outcome = if status[0] != 0 {
        Ok(program)
    } else {
        let logs = shaders.iter().map(|&shader| gl.log(Gl::GetShaderInfoLog, shader));
        let logs: Vec<_> = logs.chain([gl.log(Gl::GetProgramInfoLog, program)]).filter(|log| !log.is_empty()).collect();
        Err(Failure::unsupported(format!("the host's compiler refuses a program: {}", logs.join("; "))))
    };
    for shader in shaders {
        gl.DetachShader(program, shader);
        gl.DeleteShader(shader);
    }
    outcome.inspect_err(|_| gl.DeleteProgram(program))
}
