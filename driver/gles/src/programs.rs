//! Programs, and their constants.

use crate::{
    Gles,
    context::Known,
    enums::ToGl,
    gl,
    host::Gl,
    shader::{self, Constant, Translation},
};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{Handle, kind};
use std::ops::Range;
use zerocopy::IntoBytes;

pub struct Program {
    name: u32,
    pub slots: UsedSlots,
    clip_distances: u32,
    constants: Box<[u32]>,
    /// The words of the constants that the host has not seen.
    changed: Range<usize>,
    home: Home,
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
    pub fn make_program(&mut self, handle: Handle<kind::Program>, program: &mgpipe_backend::Program) -> Result {
        let translation = self.translator.translate(program, &mut self.counters)?;
        let name = link(&self.gl, &translation)?;
        let (interface, words) = (&program.interface, program.interface.constant_bytes as usize / 4);
        let locate = |constant: &Constant| Some((*constant, self.gl.uniform_location(name, &constant.name())?));
        let home = match &translation.constants {
            Some(constants) => Home::Uniforms(constants.iter().filter_map(locate).collect()),
            None => {
                self.counters.add("fallback.constants_in_buffer", 1);
                Home::Buffer { name: self.gl.generate(Gl::GenBuffers), binding: shader::constants_binding(program) }
            }
        };
        let slots = UsedSlots {
            uniform_buffers: used(&interface.uniform_buffers),
            storage_buffers: used(&interface.storage_buffers),
            textures: used(&interface.textures),
            images: used(&interface.images),
        };
        let (constants, clip_distances) = (vec![0; words].into(), translation.clip_distances);
        self.programs.insert(handle, Program { name, slots, clip_distances, constants, changed: 0..words, home });
        Ok(())
    }

    pub fn delete_program(&mut self, handle: Handle<kind::Program>) {
        if let Some(program) = self.programs.remove(handle) {
            self.gl.DeleteProgram(program.name);
            if let Home::Buffer { name, .. } = program.home {
                self.gl.delete(Gl::DeleteBuffers, name);
            }
        }
    }

    /// Puts a program in use, with its latest constants.
    #[inline]
    pub fn use_program(&mut self, handle: Handle<kind::Program>) {
        let (gl, context, program) = (&self.gl, &mut self.context, &mut self.programs[handle]);
        if context.bindings.program.change(handle) {
            gl.UseProgram(program.name);
            let (old, new) = (context.shadow.clip_distances, program.clip_distances);
            (old.min(new)..old.max(new)).for_each(|plane| gl.switch(gl::CLIP_DISTANCE0 + plane, plane < new));
            context.shadow.clip_distances = new;
            if let Home::Buffer { name, binding } = program.home {
                context.bindings.uniform_buffers[binding as usize] = Known::default();
                gl.BindBufferBase(gl::UNIFORM_BUFFER, binding, name);
            }
        }
        let changed = std::mem::take(&mut program.changed);
        if changed.is_empty() {
            return;
        }
        match &program.home {
            Home::Uniforms(uniforms) => {
                let first = uniforms.partition_point(|(constant, _)| constant.end_word() <= changed.start);
                for (constant, location) in
                    uniforms[first..].iter().take_while(|(constant, _)| constant.first_word < changed.end)
                {
                    constant.upload(gl, *location, &program.constants, changed.end, &mut self.packed_words);
                }
            }
            Home::Buffer { name, .. } => {
                let bytes = program.constants.as_bytes();
                gl.BindBuffer(gl::UNIFORM_BUFFER, *name);
                // SAFETY: the size is that of the bytes.
                unsafe { gl.BufferData(gl::UNIFORM_BUFFER, bytes.len(), bytes.as_ptr(), gl::STREAM_DRAW) };
            }
        }
    }
}

impl Program {
    #[inline]
    pub fn write_constants(&mut self, first_word: usize, words: &[u32]) {
        let written = first_word..first_word + words.len();
        self.constants[written.clone()].copy_from_slice(words);
        self.changed = if self.changed.is_empty() {
            written
        } else {
            self.changed.start.min(written.start)..self.changed.end.max(written.end)
        };
    }
}

fn link(gl: &Gl, translation: &Translation) -> Result<u32> {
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
