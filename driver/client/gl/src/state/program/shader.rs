//! Shader objects.

use std::rc::Rc;

use mgpipe_glsl::Stage;
use mgpipe_workers::Job;

pub struct Shader {
    pub stage: Stage,
    pub source: Option<Vec<u8>>,
    /// The SPIR-V module that takes the place of source.
    pub binary: Option<Rc<[u8]>>,
    /// The last compile.
    pub compiled: Option<Job<mgpipe_glsl::Shader>>,
    /// The programs that it is attached to, which keep its name alive after it is deleted.
    pub attachments: usize,
    pub is_deleted: bool,
}

impl Shader {
    /// Waits for the last compile.
    pub fn is_compiled(&self) -> bool {
        self.compiled.as_ref().and_then(Job::get).is_some_and(|compiled| compiled.compiled())
    }

    /// Waits for the last compile.
    pub fn log(&self) -> String {
        self.compiled.as_ref().and_then(Job::get).map_or_else(String::new, |compiled| compiled.log().into())
    }
}
