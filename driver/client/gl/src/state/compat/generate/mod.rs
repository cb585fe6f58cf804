//! TODO

pub mod fragment;
pub mod vertex;

use std::rc::Rc;

use foldhash::HashMap;

use crate::state::program::executable::Executable;

pub struct Shaders<K> {
    pub all: HashMap<K, Rc<Executable>>,
    /// Spares hashing a key that has not changed.
    pub last: Option<(K, Rc<Executable>)>,
}

impl<K> Default for Shaders<K> {
    fn default() -> Self {
        Self { all: HashMap::default(), last: None }
    }
}

#[derive(Default)]
pub struct State {
    pub vertex: Shaders<vertex::Key>,
    pub fragment: Shaders<fragment::Key>,
    /// Whether the vertex stage in use is a generated one.
    pub has_fixed_vertices: bool,
}
