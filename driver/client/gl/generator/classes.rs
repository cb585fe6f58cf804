//! What the specification says of commands by name, and the registry does not record.

use std::sync::LazyLock;

use crate::scan::expand;

/// Commands that may stand between `glBegin` and `glEnd`. These are prefixes, as are all patterns here.
const PER_VERTEX: &[&str] = &[
    "gl{Vertex,Color,SecondaryColor,Normal,TexCoord,MultiTexCoord}{1,2,3,4,P1,P2,P3,P4}",
    "glVertexAttrib{,I,L,P}{1,2,3,4}",
    "gl{FogCoord,Index,Material}{d,f,i,s,ub}",
    "gl{ArrayElement,CallList,EvalCoord,EvalPoint,PrimitiveRestartNV}",
    "gl{End,EdgeFlag,EdgeFlagv}$",
];

/// The common ones among those, which do nothing but set a current value, or fail and change nothing.
const SETS_ATTRIBUTE: &[&str] = &[
    "gl{Vertex,Color,SecondaryColor,Normal,TexCoord,MultiTexCoord,VertexAttrib}{1,2,3,4}{f,d,i,s,ub}",
    "glFogCoord{f,d}",
];

/// Commands that run at once even while a display list is being compiled.
const NEVER_LISTED: &[&str] = &[
    "glGen{Buffers,Framebuffers,Lists,ProgramPipelines,Queries,Renderbuffers,Samplers,Textures,Transform,VertexArrays}",
    "gl{Get,Is,Are,Delete,Create,Check,Validate,Invalidate,Discard,Debug,Object,Label}",
    "gl{NewList,EndList,FeedbackBuffer,SelectBuffer,RenderMode,Flush,Finish,PixelStore,ReadPixels,ReadnPixels}",
    "gl{Vertex,Normal,Color,SecondaryColor,Index,TexCoord,FogCoord,EdgeFlag}Pointer",
    "glVertexAttrib{,I,L}{Pointer,Format}",
    "gl{VertexAttribBinding,VertexBindingDivisor,VertexArray,InterleavedArrays,ClientActiveTexture,LockArrays}",
    "gl{Enable,Disable}{ClientState,VertexAttribArray,VertexArray}",
    "gl{,Push,Pop}{ClientAttrib,DebugGroup}",
    "gl{UnlockArrays,PrimitiveRestartIndex,MapBuffer,MapNamedBuffer,Unmap,TexBuffer,TextureBuffer}",
    "gl{,Named,Copy,CopyNamed,Clear,ClearNamed}Buffer{Data,SubData,Storage}",
    "glBind{Buffer,VertexArray,VertexBuffer,Framebuffer,Renderbuffer,AttribLocation,FragData,ProgramPipeline}",
    "gl{,Named}{Framebuffer,Renderbuffer}",
    "gl{Shader,Compile,Attach,Detach,Link,Specialize,ReleaseShader,ProgramBinary,ProgramParameter}",
    "gl{TransformFeedbackVaryings,TransformFeedbackBuffer,FenceSync,ClientWaitSync,TexStorage,TextureStorage}",
    "gl{TexImage2DMultisample,TexImage3DMultisample,TextureView,EGLImage}",
];

/// The variant of `Listing` for commands that a display list does not simply keep. The first row that fits holds.
const LISTINGS: &[(&[&str], &str)] = &[
    (&["glDraw{Arrays,Elements,TransformFeedback,TransformFeedbackStream}Instanced"], "Instanced"),
    (&["gl{,Multi}Draw{Arrays,Elements}Indirect", "glDispatchComputeIndirect"], "Indirect"),
    (&["gl{Material,CallList,Eval,Primitive}"], "Command"),
    (PER_VERTEX, "Geometry"),
    (&["gl{Begin$,Rect,DrawArrays,DrawElements,DrawRangeElements,MultiDraw}"], "Geometry"),
];

/// Commands whose pointer is to pixels. Their format and the pixel store decide how many bytes those take, and most may
/// be at an offset in a buffer, so no argument is the pointer's length.
const PIXEL_TRANSFERS: &[&str] = &[
    "gl{,Compressed}Tex{,ture}{,Sub}Image",
    "glGet{,n}{,Compressed}Tex{,ture}{,Sub}Image",
    "gl{,Get,Getn}{PixelMap,PolygonStipple}",
    "gl{Bitmap,DrawPixels,ReadPixels,ReadnPixels}",
    "glClear{,Named}Buffer{,Sub}Data",
    "glClearTex{,Sub}Image",
];

/// What a refused call returns, where that is not zero.
const FAILURES: &[(&str, &str)] = &[
    ("glGet{Attrib,Uniform,FragData,ProgramResource,SubroutineUniform}Location", "Word::MAX"),
    ("glGet{FragData,UniformBlock,ProgramResource,Subroutine}Index", "Word::MAX"),
    ("glClientWaitSync", "gl::WAIT_FAILED as Word"),
];

/// A set of commands, by prefix. A prefix that ends in `$` matches only the whole name.
pub struct Class(Vec<String>);

impl Class {
    pub fn new(patterns: &[&str]) -> Self {
        Self(patterns.iter().flat_map(|pattern| expand(pattern)).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        let terminated = format!("{name}$");
        self.0.iter().any(|prefix| terminated.starts_with(prefix))
    }
}

/// An expression for the gates that divert this command from its plain course.
pub fn gates(name: &str) -> String {
    static CLASSES: LazyLock<[Class; 2]> = LazyLock::new(|| [PER_VERTEX, NEVER_LISTED].map(Class::new));
    let [per_vertex, never_listed] = CLASSES.each_ref().map(|class| class.has(name));
    let gates =
        [("IN_PRIMITIVE", !per_vertex), ("BATCHING", !per_vertex && name != "glBegin"), ("COMPILING", !never_listed)];
    gates.iter().filter(|gate| gate.1).fold("0".into(), |all, gate| format!("{all} | gate::{}", gate.0))
}

pub fn listing(name: &str) -> &'static str {
    static ROWS: LazyLock<Vec<(Class, &str)>> =
        LazyLock::new(|| LISTINGS.iter().map(|&(patterns, listing)| (Class::new(patterns), listing)).collect());
    ROWS.iter().find(|(class, _)| class.has(name)).map_or("Command", |row| row.1)
}

pub fn sets_attribute(name: &str) -> bool {
    static CLASS: LazyLock<Class> = LazyLock::new(|| Class::new(SETS_ATTRIBUTE));
    CLASS.has(name)
}

pub fn transfers_pixels(name: &str) -> bool {
    static CLASS: LazyLock<Class> = LazyLock::new(|| Class::new(PIXEL_TRANSFERS));
    CLASS.has(name)
}

pub fn failure(name: &str) -> &'static str {
    FAILURES.iter().find(|(pattern, _)| Class::new(&[pattern]).has(name)).map_or("0", |failure| failure.1)
}
