//! The commands of `EXT_direct_state_access` that are another command, run with something else selected.

use mgpipe_registry::Command;

use crate::scan::expand;
use crate::{Result, arguments};

/// A function of `commands::compat::direct::select`.
pub struct Selector {
    function: &'static str,
    /// How many of the command's first arguments it takes, and how many of those the other command lacks.
    taken: usize,
    added: usize,
    /// The variant of `Deferral` for its commands, where that is not the other command's.
    deferral: Option<&'static str>,
}

const fn selector(function: &'static str, taken: usize, added: usize) -> Selector {
    Selector { function, taken, added, deferral: None }
}

const MATRIX: Selector = selector("matrix", 1, 1);
const TEXTURE: Selector = selector("texture", 2, 1);
const UNIT: Selector = selector("unit", 1, 1);
const COORDINATE_SET: Selector = selector("coordinate_set", 1, 1);
const PROGRAM: Selector = selector("program", 2, 1);
const BUFFER: Selector = selector("buffer", 1, 0);
const TWO_BUFFERS: Selector = selector("two_buffers", 2, 0);
const RENDERBUFFER: Selector = selector("renderbuffer", 1, 0);
const FRAMEBUFFER: Selector = selector("framebuffer", 1, 0);
const ARRAY: Selector = Selector { deferral: Some("Rebind { is_named: true }"), ..selector("array", 1, 1) };
const SOURCE: Selector = Selector { deferral: Some("NamedPointer"), ..selector("array_and_buffer", 2, 2) };
const COORDINATE_SOURCE: Selector = Selector { function: "array_buffer_and_set", taken: 3, added: 3, ..SOURCE };

/// A selector, a family of commands, and in the same order the commands that they run.
#[rustfmt::skip]
const ROWS: &[(Selector, &str, &str)] = &[
    (MATRIX, "glMatrix{Load,Mult}{,Transpose}{f,d}EXT", "gl{Load,Mult}{,Transpose}Matrix{f,d}"),
    (MATRIX, "glMatrix{Rotate,Scale,Translate}{f,d}EXT", "gl{Rotate,Scale,Translate}{f,d}"),
    (MATRIX, "glMatrix{LoadIdentity,Frustum,Ortho,Push,Pop}EXT", "gl{LoadIdentity,Frustum,Ortho,PushMatrix,PopMatrix}"),

    (TEXTURE, "gl{,Get}TextureParameter{i,f,iv,fv,Iiv,Iuiv}EXT", "gl{,Get}TexParameter{i,f,iv,fv,Iiv,Iuiv}"),
    (TEXTURE, "gl{,Copy,Compressed}Texture{,Sub}Image{1,2,3}DEXT", "gl{,Copy,Compressed}Tex{,Sub}Image{1,2,3}D"),
    (TEXTURE, "glGet{,Compressed}Texture{Image,LevelParameteriv,LevelParameterfv}EXT", "glGet{,Compressed}Tex{Image,LevelParameteriv,LevelParameterfv}"),
    (TEXTURE, "glTextureStorage{1,2,3}D{,Multisample}EXT", "glTexStorage{1,2,3}D{,Multisample}"),
    (TEXTURE, "glTextureBuffer{,Range}EXT", "glTexBuffer{,Range}"),
    (TEXTURE, "glGenerateTextureMipmapEXT", "glGenerateMipmap"),

    (UNIT, "gl{,Get}MultiTex{Parameter,Env,Gen}{i,f,d,Ii,Iui}{,v}EXT", "gl{,Get}Tex{Parameter,Env,Gen}{i,f,d,Ii,Iui}{,v}"),
    (UNIT, "gl{,Copy,Compressed}MultiTex{,Sub}Image{1,2,3}DEXT", "gl{,Copy,Compressed}Tex{,Sub}Image{1,2,3}D"),
    (UNIT, "glGet{,Compressed}MultiTex{Image,LevelParameteriv,LevelParameterfv}EXT", "glGet{,Compressed}Tex{Image,LevelParameteriv,LevelParameterfv}"),
    (UNIT, "gl{BindMultiTexture,MultiTexBuffer,GenerateMultiTexMipmap}EXT", "gl{BindTexture,TexBuffer,GenerateMipmap}"),
    (COORDINATE_SET, "glMultiTexCoordPointerEXT", "glTexCoordPointer"),

    (PROGRAM, "gl{,Get}NamedProgramStringEXT", "gl{,Get}ProgramStringARB"),
    (PROGRAM, "gl{,Get}NamedProgramLocalParameter{,4}{f,d}{,v}EXT", "gl{,Get}ProgramLocalParameter{,4}{f,d}{,v}ARB"),
    (PROGRAM, "glNamedProgramLocalParameters4fvEXT", "glProgramLocalParameters4fvEXT"),

    (BUFFER, "gl{,Get,Clear}NamedBuffer{Data,SubData,Storage}EXT", "gl{,Get,Clear}NamedBuffer{Data,SubData,Storage}"),
    (BUFFER, "glGetNamedBuffer{Parameteri,Pointer}vEXT", "glGetNamedBuffer{Parameteri,Pointer}v"),
    (BUFFER, "gl{Map,Unmap,FlushMapped}NamedBuffer{,Range}EXT", "gl{Map,Unmap,FlushMapped}NamedBuffer{,Range}"),
    (TWO_BUFFERS, "glNamedCopyBufferSubDataEXT", "glCopyNamedBufferSubData"),

    (RENDERBUFFER, "glNamedRenderbufferStorage{,Multisample}EXT", "glNamedRenderbufferStorage{,Multisample}"),
    (RENDERBUFFER, "glGetNamedRenderbufferParameterivEXT", "glGetNamedRenderbufferParameteriv"),
    (FRAMEBUFFER, "glNamedFramebuffer{Renderbuffer,Parameteri}EXT", "glNamedFramebuffer{Renderbuffer,Parameteri}"),
    (FRAMEBUFFER, "glNamedFramebufferTexture{,Layer}EXT", "glNamedFramebufferTexture{,Layer}"),
    (FRAMEBUFFER, "glGetNamedFramebuffer{,Attachment}ParameterivEXT", "glGetNamedFramebuffer{,Attachment}Parameteriv"),
    (FRAMEBUFFER, "glFramebuffer{Draw,Read}Buffer{,s}EXT", "glNamedFramebuffer{Draw,Read}Buffer{,s}"),
    (FRAMEBUFFER, "glCheckNamedFramebufferStatusEXT", "glCheckNamedFramebufferStatus"),

    (ARRAY, "gl{Enable,Disable}VertexArrayAttribEXT", "gl{Enable,Disable}VertexAttribArray"),
    (ARRAY, "glVertexArrayVertexAttrib{,I,L}{Format,Binding,Divisor}EXT", "glVertexAttrib{,I,L}{Format,Binding,Divisor}"),
    (ARRAY, "glVertexArray{BindVertexBuffer,VertexBindingDivisor}EXT", "gl{BindVertexBuffer,VertexBindingDivisor}"),
    (SOURCE, "glVertexArray{Vertex,Normal,Color,SecondaryColor}OffsetEXT", "gl{Vertex,Normal,Color,SecondaryColor}Pointer"),
    (SOURCE, "glVertexArray{Index,TexCoord,FogCoord,EdgeFlag}OffsetEXT", "gl{Index,TexCoord,FogCoord,EdgeFlag}Pointer"),
    (SOURCE, "glVertexArrayVertexAttrib{,I,L}OffsetEXT", "glVertexAttrib{,I,L}Pointer"),
    (COORDINATE_SOURCE, "glVertexArrayMultiTexCoordOffsetEXT", "glTexCoordPointer"),
];

pub struct Selected {
    pub command: &'static Command,
    /// The other command, with the added parameters before its own. What the tables say of it holds for `command`.
    pub model: &'static Command,
    selector: &'static Selector,
}

pub fn all() -> Result<Vec<Selected>> {
    let mut all = Vec::new();
    for (selector, family, others) in ROWS {
        for (name, other) in expand(family).iter().zip(expand(others)) {
            let Some(command) = mgpipe_registry::command(name) else { continue };
            let other = mgpipe_registry::command(&other).ok_or(format!("no GL command is named {other}"))?;
            let parameters = command.parameters[..selector.added].iter().chain(other.parameters);
            let parameters = Vec::from_iter(parameters.map(|it| mgpipe_registry::Parameter { ..*it })).leak();
            let model = Box::leak(Box::new(Command { parameters, ..*other }));
            // An offset is signed where a pointer is not, and the registry is careless of the signs of enums.
            let [own, wanted] = [command, model].map(|it| arguments::signature(it).replace(": i", ": u"));
            if own != wanted {
                return Err(format!("{name}{own} does not suit {}", other.name).into());
            }
            all.push(Selected { command, model, selector });
        }
    }
    Ok(all)
}

impl Selected {
    /// The body that runs the other command on the words `w`.
    pub fn invocation(&self) -> String {
        let Selector { function, taken, added, .. } = self.selector;
        let taken: String = (0..*taken).map(|index| format!("w[{index}] as u32, ")).collect();
        let mut call = format!("{}(ctx, &w[{added}..])", self.model.name);
        if self.selector.deferral == SOURCE.deferral {
            call = format!("{{ select::check_offset(w[1] as u32, w[w.len() - 1] as isize)?; {call} }}");
        }
        format!("select::{function}(ctx, {taken}|ctx| {call})")
    }

    /// The variant of `Deferral`, given the model's. Most of those that index arguments do not allow for added ones.
    pub fn deferral(&self, of_model: Option<String>) -> Option<String> {
        match (self.selector.deferral, of_model.as_deref()) {
            (Some(own), _) => Some(own.into()),
            _ if self.selector.added == 0 => of_model,
            (_, Some("SubImage" | "CompressedSubImage")) => Some("Unpack".into()),
            _ => of_model
                .filter(|it| ["Always", "Copies(", "Pointer(", "Unpack"].iter().any(|kind| it.starts_with(kind))),
        }
    }
}
