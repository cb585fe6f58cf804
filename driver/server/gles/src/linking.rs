//! The host's compiler. One with `KHR_parallel_shader_compile` works on threads of its own until it is asked how it fared.

use crate::{enums::ToGl, gl, host::Gl, shader::Translation};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::state::Stage;

/// A host program whose link has not been looked at.
pub struct Linking {
    program: u32,
    shaders: Vec<u32>,
}

impl Linking {
    pub fn start(gl: &Gl, translation: &Translation) -> Self {
        let program = gl.CreateProgram();
        let compile = |(stage, source): &(Stage, String)| {
            let shader = gl.CreateShader(stage.gl());
            tracing::trace!("{stage:?} shader:\n{source}");
            // SAFETY: there is one text, of the length given.
            unsafe { gl.ShaderSource(shader, 1, &source.as_ptr(), &(source.len() as u32)) };
            gl.CompileShader(shader);
            gl.AttachShader(program, shader);
            shader
        };
        let shaders = translation.sources.iter().map(compile).collect();
        if let Some((names, mode)) = &translation.captures {
            let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
            // SAFETY: the count is that of the C strings.
            unsafe { gl.TransformFeedbackVaryings(program, names.len() as u32, names.as_ptr(), *mode) };
        }
        gl.LinkProgram(program);
        Self { program, shaders }
    }

    /// Waits for the link, and gives the program's name.
    pub fn finish(self, gl: &Gl) -> Result<u32> {
        let mut status = [0; 3];
        gl.GetProgramiv(self.program, gl::LINK_STATUS, &mut status);
        if status[0] == 0 {
            let logs = self.shaders.iter().map(|&shader| gl.log(Gl::GetShaderInfoLog, shader));
            let logs = logs.chain([gl.log(Gl::GetProgramInfoLog, self.program)]);
            let logs: Vec<_> = logs.filter(|log| !log.is_empty()).collect();
            self.abandon(gl);
            return Err(Failure::unsupported(format!("the host's compiler refuses a program: {}", logs.join("; "))));
        }
        for shader in self.shaders {
            gl.DetachShader(self.program, shader);
            gl.DeleteShader(shader);
        }
        Ok(self.program)
    }

    pub fn abandon(self, gl: &Gl) {
        gl.DeleteProgram(self.program);
        self.shaders.into_iter().for_each(|shader| gl.DeleteShader(shader));
    }
}

pub fn link(gl: &Gl, translation: &Translation) -> Result<u32> {
    Linking::start(gl, translation).finish(gl)
}
