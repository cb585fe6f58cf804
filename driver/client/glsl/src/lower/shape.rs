//! Pairs each interface variable of the module with its declaration, and finds its leaves.

use std::collections::HashMap;

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Op, StorageClass, Word};

use super::leaf::{Leaf, member_path};
use crate::editor::{Editor, Operands};
use crate::front::declaration::{Element, Field, Qualifiers, Storage, Variable};
use crate::front::keywords;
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
    built_in: Option<BuiltIn>,
}

/// An id, and one of its members if it is a structure.
type Target = (Word, Option<u32>);

struct Builder<'a> {
    editor: &'a mut Editor,
    names: HashMap<Target, String>,
    built_ins: HashMap<Target, BuiltIn>,
    by_name: HashMap<(Storage, bool, String), usize>,
    shapes: Shapes,
}

pub fn varying_locations(basic: Basic) -> u32 {
    basic.numeric().map_or(1, |numeric| numeric.locations())
}

/// `vertices` says how many vertices a variable holds values for, if it is such an array.
pub fn shapes(
    editor: &mut Editor,
    variables: &[Variable],
    vertices: impl Fn(&Variable) -> Option<u32>,
) -> Result<Shapes> {
    let (mut names, mut built_ins) = (HashMap::new(), HashMap::new());
    for instruction in editor.module.debug_names.iter().chain(&editor.module.annotations) {
        let member = matches!(instruction.op(), Op::MemberName | Op::MemberDecorate).then(|| instruction.literal(1));
        match instruction.operands.last() {
            Some(Operand::LiteralString(name)) => {
                _ = names.insert((instruction.id(0), member), keywords::restore(name))
            }
            Some(&Operand::BuiltIn(built_in)) => _ = built_ins.insert((instruction.id(0), member), built_in),
            _ => {}
        }
    }
    let globals = editor.module.types_global_values.iter().filter(|global| global.op() == Op::Variable);
    let globals: Vec<_> =
        globals.map(|global| (global.result(), global.ty(), global.operands[0].unwrap_storage_class())).collect();
    let mut builder = Builder { editor, names, built_ins, by_name: HashMap::new(), shapes: Shapes::default() };
    for (id, pointer, class) in globals {
        if matches!(class, StorageClass::Private | StorageClass::Workgroup) {
            continue;
        }
        let ty = builder.editor.pointee(pointer);
        let variable = builder.declaration(id, ty, class, variables)?;
        let path = Path {
            name: variable.name().to_owned(),
            storage: variable.storage,
            count: None,
            vertices: vertices(variable),
            qualifiers: variable.field.qualifiers,
            built_in: builder.built_ins.get(&(id, None)).copied(),
        };
        let per_vertex = path.vertices.is_some();
        let root = builder.node(ty, &variable.field, path, per_vertex)?;
        builder.shapes.roots.insert(id, root);
    }
    Ok(builder.shapes)
}

impl Builder<'_> {
    fn name(&self, target: Target) -> &str {
        self.names.get(&target).map_or("", String::as_str)
    }

    fn declaration<'v>(
        &self,
        id: Word,
        mut ty: Word,
        class: StorageClass,
        variables: &'v [Variable],
    ) -> Result<&'v Variable> {
        while matches!(self.editor.definition(ty).op(), Op::TypeArray | Op::TypeRuntimeArray) {
            ty = self.editor.definition(ty).id(0);
        }
        let (name, type_name) = (self.name((id, None)), self.name((ty, None)));
        let has_members = |field: &Field| {
            let mut names = (0..).map_while(|member| self.names.get(&(ty, Some(member))));
            names.all(|name| field.members().iter().any(|member| member.name == *name))
        };
        let declares = |variable: &&Variable| {
            let storage = match class {
                StorageClass::Input => variable.storage == Storage::Input,
                StorageClass::Output => variable.storage == Storage::Output,
                _ => matches!(variable.storage, Storage::Uniform | Storage::Buffer),
            };
            let block =
                variable.field.block().is_none_or(|block| block.name == type_name && has_members(&variable.field));
            storage && block && variable.field.name == name
        };
        variables.iter().find(declares).ok_or_else(|| format!("the declarations of '{name}{type_name}' disagree"))
    }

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
                for index in 0..definition.operands.len() {
                    let target = (ty, Some(index as u32));
                    let member = field.members().iter().find(|member| member.name == self.name(target));
                    let member = member.ok_or_else(|| format!("the declarations of '{}' disagree", path.name))?;
                    location = member.qualifiers.location.or(location);
                    let path = Path {
                        name: member_path(&path.name, &member.name),
                        qualifiers: Qualifiers { location, ..member.qualifiers.within(path.qualifiers) },
                        built_in: self.built_ins.get(&target).copied(),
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

    /// Shaders of different versions hold the same built-in in different variables, which then share the leaf.
    fn leaf(&mut self, ty: Word, basic: Option<Basic>, path: Path) -> usize {
        let Path { name, storage, count, vertices, qualifiers, built_in } = path;
        let leaves = &mut self.shapes.leaves;
        let index = *self.by_name.entry((storage, basic.is_some(), name.clone())).or_insert(leaves.len());
        if index == leaves.len() {
            let built_in = match built_in {
                Some(BuiltIn::VertexId) => Some(BuiltIn::VertexIndex),
                Some(BuiltIn::InstanceId) => Some(BuiltIn::InstanceIndex),
                // These pass between stages as varyings; composing writes the real ones.
                Some(BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance) => None,
                other => other,
            };
            let built_in = built_in.map(|built_in| built_in as u32);
            leaves.push(Leaf {
                vertices,
                qualifiers,
                built_in,
                ..Leaf::new(self.editor.fresh(), &name, storage, basic, ty)
            });
        }
        leaves[index].count = leaves[index].count.max(count);
        index
    }
}
