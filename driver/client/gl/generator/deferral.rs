//! Which commands a dispatch thread may run, and by what rule.
//!
//! Any that answers nothing may, if the registry says what memory it reads. The tables here are the exceptions.

use std::sync::LazyLock;

use mgpipe_registry::Command;

use crate::arguments::{element, returns_nothing};
use crate::classes::Class;
use crate::lengths;
use crate::scan::Function;

/// Variants of `Deferral`. `POINTER` is the index of the first pointer, and `ARRAYS` lists them all.
const BY_RULE: &[(&str, &str)] = &[
    ("gl{,Named}BufferData$", "Bytes { size: 1, pointer: 2 }"),
    ("gl{,Named}BufferSubData$", "Bytes { size: 2, pointer: 3 }"),
    ("gl{PushDebugGroup,ObjectLabel}$", "Text { length: 2, pointer: 3 }"),
    ("gl{BindBuffersRange,BindVertexBuffers,VertexArrayVertexBuffers}$", "Arrays(ARRAYS)"),
    ("gl{,Multi}DrawArraysIndirect", "DrawIndirect { is_indexed: false }"),
    ("gl{,Multi}DrawElementsIndirect", "DrawIndirect { is_indexed: true }"),
    ("gl{DrawArrays,DrawTransformFeedback,ArrayElement,LockArrays}", "Draw"),
    ("glDraw{,Range}Elements", "DrawElements { pointer: POINTER }"),
    ("glMultiDrawArrays$", "MultiDraw { is_indexed: false, arrays: ARRAYS }"),
    ("glMultiDrawElements{,BaseVertex}$", "MultiDraw { is_indexed: true, arrays: ARRAYS }"),
    ("glBegin$", "Begin"),
    ("glEnd$", "End"),
    ("glCallList$", "CallList"),
    ("glCallLists$", "CallLists"),
    ("glPopAttrib$", "PopAttributes"),
    ("gl{Vertex,Normal,Color,SecondaryColor,Index,TexCoord,FogCoord,EdgeFlag}Pointer", "Pointer(POINTER)"),
    ("glVertexAttrib{,I,L}Pointer$", "Pointer(POINTER)"),
    ("glBindVertexArray$", "BindArray"),
    ("glDeleteVertexArrays$", "DeleteArrays"),
    ("glPopClientAttrib$", "PopClientAttributes"),
    ("glEnableVertexAttribArray$", "EnableAttribute"),
    ("glVertexAttrib{Binding,Divisor}$", "Rebind { is_named: false }"),
    ("gl{VertexArrayAttribBinding,EnableVertexArrayAttrib,EnableVertexArrayEXT}$", "Rebind { is_named: true }"),
    ("glVertexArray{VertexBuffer,AttribFormat,AttribIFormat,AttribLFormat,BindingDivisor}$", "Always"),
    ("glEnable{,ClientState}$", "Enable"),
    ("glVertexArrayElementBuffer$", "ElementBuffer"),
    ("glBindBuffer$", "BindBuffer"),
    ("glDeleteBuffers$", "DeleteBuffers"),
    ("glPixelStorei$", "PixelStore"),
    ("glTex{,ture}SubImage2D$", "SubImage"),
    ("glCompressedTex{,ture}SubImage2D$", "CompressedSubImage"),
    ("gl{,Compressed}Tex{,ture}{,Sub}Image{1,2,3}D$", "Unpack"),
    ("glRead{,n}Pixels$", "Pack"),
    ("glGetQueryObject{i,ui,i64,ui64}v$", "QueryResult"),
    ("glUseProgram$", "UseProgram"),
    ("glActiveTexture$", "ActiveTexture"),
    ("glBindFramebuffer{,EXT,OES}$", "BindFramebuffer"),
    ("glDeleteFramebuffers$", "DeleteFramebuffers"),
    ("glGetIntegerv$", "GetInteger"),
    ("gl{Draw,Read}Buffer{,NV}$", "ChooseBuffer(0)"),
    ("glNamedFramebuffer{Draw,Read}Buffer$", "ChooseBuffer(1)"),
    ("glDrawBuffers{,NV}$", "ChooseBuffers { count: 0 }"),
    ("glNamedFramebufferDrawBuffers$", "ChooseBuffers { count: 1 }"),
    ("glViewport$", "Viewport"),
    ("glFlush$", "Flush"),
    ("glFenceSync$", "Fence"),
];

/// Commands that run at once unless they have a rule.
const NEVER: &[&str] = &[
    // They wait, read memory that is no argument, or change how later calls are taken.
    "gl{Finish,Flush,NewList,EndList,DebugMessage}",
    // They change what the program's thread keeps a shadow of, or may read client arrays.
    "gl{Draw,MultiDraw,PixelStore,VertexArray,EnableVertex,EnableClient,BindVertexArray,ClientAttrib}",
    "glPushClientAttribDefault",
    // They make what another context may use, and programs count on that without a flush.
    "gl{Compile,Link,Attach,Detach,ProgramParameter,ProgramString,EGLImage,TextureView}",
    "gl{Tex,Texture,Renderbuffer,NamedRenderbuffer,Buffer,NamedBuffer}Storage",
    // Another API counts on them as they return, and the server may have to be waited for.
    "gl{Import,MemoryObject,SemaphoreParameter,SignalSemaphore,WaitSemaphore}",
];

/// The variant of `Deferral` for a command that a dispatch thread may run.
pub fn rule(command: &Command, function: &Function) -> Option<String> {
    static RULES: LazyLock<Vec<(Class, &str)>> =
        LazyLock::new(|| BY_RULE.iter().map(|&(pattern, rule)| (Class::new(&[pattern]), rule)).collect());
    static EXCEPTED: LazyLock<Class> = LazyLock::new(|| Class::new(NEVER));
    let pointer = command.parameters.iter().position(|parameter| parameter.ty.pointers > 0);
    if let Some((_, rule)) = RULES.iter().find(|(class, _)| class.has(command.name)) {
        return Some(
            rule.replace("POINTER", &pointer.unwrap_or_default().to_string()).replace("ARRAYS", &arrays(command)),
        );
    }
    if !returns_nothing(command) || EXCEPTED.has(command.name) {
        return None;
    }
    let Some(pointer) = pointer else { return Some("Always".into()) };
    let (ty, data) = (command.parameters[pointer].ty, lengths::data(command, function));
    let is_measured = ["Array", "Named", "ClearValue"].iter().any(|kind| data.starts_with(&format!("Data::{kind} ")));
    (is_measured && ty.pointers == 1 && !ty.base.starts_with("GLchar")).then(|| format!("Copies({data})"))
}

/// An `Arrays` expression for all of a command's pointers.
fn arrays(command: &Command) -> String {
    let parameters = || command.parameters.iter().enumerate();
    let count =
        parameters().find(|(_, it)| it.ty.pointers == 0 && it.name.ends_with("count")).map_or(0, |found| found.0);
    let pointers = parameters().filter(|(_, parameter)| parameter.ty.pointers > 0);
    let arrays: String = pointers.map(|(index, it)| format!("({index}, size_of::<{}>()), ", element(it.ty))).collect();
    format!("Arrays {{ count: {count}, arrays: &[{arrays}] }}")
}
