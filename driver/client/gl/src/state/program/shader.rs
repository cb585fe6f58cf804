//! Shader objects.

use std::rc::Rc;

use mgpipe_glsl::Stage;

pub struct Shader {
    pub stage: Stage,
    pub source: Option<Vec<u8>>,
    /// The SPIR-V module that takes the place of source.
    pub binary: Option<Rc<[u8]>>,
    /// The result of the last compile.
    pub compiled: Option<mgpipe_glsl::Shader>,
    /// The programs that it is attached to, which keep its name alive after it is deleted.
    pub attachments: usize,
    pub is_deleted: bool,
}

impl Shader {
    pub fn log(&self) -> &str {
        self.compiled.as_ref().map_or("", |compiled| compiled.log())
    }
}
