//! Finds the leaves of each interface variable.

use foldhash::HashMap;
use rspirv::spirv::{Op, Word};

use super::leaf::{Leaf, built_in_named, member_path};
use crate::editor::{Editor, Operands};
use crate::front::declaration::{Element, Field, Qualifiers, Storage, Variable};
use crate::{Basic, Result};

/// How a type divides into leaves.
pub struct Node {
    pub ty: Word,
    pub kind: NodeKind,
}

pub enum NodeKind {
    Leaf(usize),
    Array { length: u32, element: usize, per_vertex: bool },
    Struct(Vec<usize>),
}

#[derive(Default)]
pub struct Shapes {
    pub nodes: Vec<Node>,
    pub leaves: Vec<Leaf>,
    /// For each leaf, the index of its variable.
    pub owners: Vec<usize>,
    /// The node of each variable.
    pub roots: HashMap<Word, usize>,
}

/// What a leaf gathers on the way down to it.
#[derive(Clone)]
struct Path {
    name: String,
    storage: Storage,
    count: Option<u32>,
    vertices: Option<u32>,
    qualifiers: Qualifiers,
}

struct Builder<'a> {
    editor: &'a mut Editor,
    shapes: Shapes,
}

pub fn varying_locations(basic: Basic) -> u32 {
    basic.numeric().map_or(1, |numeric| numeric.locations())
}

/// `vertices` says how many vertices a variable holds values for, if it is such an array.
pub fn shapes(
    editor: &mut Editor,
    variables: &[Variable],
    roots: &[(Word, usize)],
    vertices: impl Fn(&Variable) -> Option<u32>,
) -> Result<Shapes> {
    let mut builder = Builder { editor, shapes: Shapes::default() };
    for &(id, owner) in roots {
        let (variable, ty) = (&variables[owner], builder.editor.pointee(builder.editor.definition(id).ty()));
        let path = Path {
            name: variable.name().to_owned(),
            storage: variable.storage,
            count: None,
            vertices: vertices(variable),
            qualifiers: variable.field.qualifiers,
        };
        let per_vertex = path.vertices.is_some();
        let root = builder.node(ty, &variable.field, path, per_vertex)?;
        builder.shapes.roots.insert(id, root);
        builder.shapes.owners.resize(builder.shapes.leaves.len(), owner);
    }
    Ok(builder.shapes)
}

impl Builder<'_> {
    fn node(&mut self, ty: Word, field: &Field, mut path: Path, per_vertex: bool) -> Result<usize> {
        let definition = self.editor.definition(ty).clone();
        let kind = match (definition.op(), &field.element) {
            (op @ (Op::TypeArray | Op::TypeRuntimeArray), _) => {
                let length =
                    if op == Op::TypeArray { self.editor.constant_value(definition.id(1)) } else { path.vertices };
                let length = length.ok_or_else(|| format!("array '{}' has no size", path.name))?;
                if !per_vertex {
                    path.count = Some(path.count.unwrap_or(1).saturating_mul(length));
                }
                NodeKind::Array { length, element: self.node(definition.id(0), field, path, false)?, per_vertex }
            }
            (_, Element::Basic(basic)) => NodeKind::Leaf(self.leaf(ty, Some(*basic), path)),
            (_, Element::Block(_)) if matches!(path.storage, Storage::Uniform | Storage::Buffer) => {
                NodeKind::Leaf(self.leaf(ty, None, path))
            }
            _ => {
                let mut location = path.qualifiers.location;
                let mut members = Vec::new();
                for (index, member) in field.members().iter().enumerate() {
                    location = member.qualifiers.location.or(location);
                    let path = Path {
                        name: member_path(&path.name, &member.name),
                        qualifiers: Qualifiers { location, ..member.qualifiers.within(path.qualifiers) },
                        ..path
                    };
                    members.push(self.node(definition.id(index), member, path, false)?);
                    location = location.map(|first| first.saturating_add(member.total(&varying_locations)));
                }
                NodeKind::Struct(members)
            }
        };
        self.shapes.nodes.push(Node { ty, kind });
        Ok(self.shapes.nodes.len() - 1)
    }

    fn leaf(&mut self, ty: Word, basic: Option<Basic>, path: Path) -> usize {
        let Path { name, storage, count, vertices, qualifiers } = path;
        let built_in = built_in_named(&name).map(|built_in| built_in as u32);
        let plain = Leaf::new(self.editor.fresh(), &name, storage, basic, ty);
        self.shapes.leaves.push(Leaf { count, vertices, qualifiers, built_in, ..plain });
        self.shapes.leaves.len() - 1
    }
}
