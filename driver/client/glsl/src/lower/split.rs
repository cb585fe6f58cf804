//! Rewrites every use of an interface variable as uses of its leaves.
//!
//! A pointer into such a variable is only followed here, and never emitted until something is done with it. A function
//! that takes one (a sampler, or a structure that holds one) is copied for each thing that it is given.

use foldhash::HashMap;
use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

use super::leaf::Leaf;
use super::shape::{Node, NodeKind, Shapes};
use crate::editor::{Editor, Operands, ids, substitute};
use crate::front::declaration::Storage;
use crate::{Basic, Numeric, Result, Scalar, ensure};

/// Instructions that splitting may read and make, which bounds its time.
const BUDGET: usize = 1 << 21;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Index {
    Constant(u32),
    Value(Word),
}

#[derive(Clone)]
struct Pointer {
    node: usize,
    pointee: Word,
    vertex: Option<Word>,
    /// Into the leaf's flattened array, as far as the arrays passed so far go.
    element: Index,
    /// Indices below the leaf.
    within: Vec<Word>,
}

/// A function, and for each argument that points into the interface its node and, if it is constant, its element.
type Signature = (Word, Vec<Option<(usize, Option<u32>)>>);

struct Splitter<'a> {
    editor: &'a mut Editor,
    nodes: &'a [Node],
    leaves: &'a mut [Leaf],
    pointers: HashMap<Word, Pointer>,
    copies: HashMap<Signature, Word>,
    queue: Vec<(Signature, Word)>,
    /// Those without operands, which a copy of an instruction needs too.
    decorations: HashMap<Word, Vec<Decoration>>,
    spent: usize,
}

pub fn split(editor: &mut Editor, Shapes { nodes, mut leaves, roots, .. }: Shapes) -> Result<Vec<Leaf>> {
    let functions = std::mem::take(&mut editor.module.functions);
    let originals: HashMap<_, _> =
        functions.iter().filter_map(|function| Some((function.def_id()?, function))).collect();
    let mut decorations: HashMap<_, Vec<_>> = HashMap::default();
    for annotation in &editor.module.annotations {
        if let [Operand::IdRef(id), Operand::Decoration(decoration)] = annotation.operands[..] {
            decorations.entry(id).or_default().push(decoration);
        }
    }
    let main = editor.entry_point();
    let mut splitter = Splitter {
        editor,
        nodes: &nodes,
        leaves: &mut leaves,
        pointers: HashMap::default(),
        copies: HashMap::default(),
        queue: vec![((main, Vec::new()), main)],
        decorations,
        spent: 0,
    };
    for (&variable, &node) in &roots {
        splitter.follow(variable, node, Index::Constant(0));
    }
    while let Some(((original, arguments), id)) = splitter.queue.pop() {
        let function = splitter.function(originals[&original].clone(), &arguments, id)?;
        splitter.editor.module.functions.push(function);
    }
    editor.module.types_global_values.retain(|global| !roots.contains_key(&global.result()));
    editor.index();
    Ok(leaves)
}

impl Splitter<'_> {
    fn follow(&mut self, id: Word, node: usize, element: Index) {
        let pointee = self.nodes[node].ty;
        self.pointers.insert(id, Pointer { node, pointee, vertex: None, element, within: Vec::new() });
    }

    fn spend(&mut self) -> Result {
        self.spent += 1;
        ensure!(self.spent < BUDGET, "the shader is too large");
        Ok(())
    }

    fn function(
        &mut self,
        mut function: Function,
        arguments: &[Option<(usize, Option<u32>)>],
        id: Word,
    ) -> Result<Function> {
        if function.def_id() != Some(id) {
            self.rename(&mut function, id);
            let mut arguments = arguments.iter();
            function.parameters.retain_mut(|parameter| {
                let Some(&Some((node, constant))) = arguments.next() else { return true };
                let index = self.editor.fresh();
                self.follow(parameter.result(), node, constant.map_or(Index::Value(index), Index::Constant));
                (parameter.result_id, parameter.result_type) = (Some(index), Some(self.editor.numeric(Numeric::INT)));
                constant.is_none()
            });
            let def = function.def.as_mut().expect("a function has a definition");
            let types: Vec<_> = [&*def].into_iter().chain(&function.parameters).map(Operands::ty).collect();
            def.operands[1] = Operand::IdRef(self.editor.intern(Op::TypeFunction, None, ids(&types)));
        }
        for block in &mut function.blocks {
            for instruction in block.instructions.drain(..) {
                self.spend()?;
                self.instruction(instruction)?;
            }
            block.instructions = std::mem::take(&mut self.editor.code);
        }
        Ok(function)
    }

    /// Gives a copy of a function ids of its own.
    fn rename(&mut self, function: &mut Function, id: Word) {
        let mut renamed = std::collections::HashMap::new();
        for result in function.all_inst_iter_mut().filter_map(|instruction| instruction.result_id.as_mut()) {
            let new = if renamed.is_empty() { id } else { self.editor.fresh() };
            for &decoration in self.decorations.get(result).into_iter().flatten() {
                self.editor.decorate(new, decoration, None);
            }
            renamed.insert(std::mem::replace(result, new), new);
        }
        function.all_inst_iter_mut().for_each(|instruction| substitute(instruction, &renamed));
    }

    fn pointer(&self, operand: &Operand) -> Option<Pointer> {
        self.pointers.get(&operand.id_ref_any()?).cloned()
    }

    fn instruction(&mut self, mut instruction: Instruction) -> Result {
        match (instruction.op(), instruction.operands.first().and_then(|operand| self.pointer(operand))) {
            (Op::AccessChain, Some(base)) => {
                let indices = (1..instruction.operands.len()).map(|index| instruction.id(index));
                let mut pointer = indices.fold(base, |pointer, index| self.step(pointer, index));
                if !pointer.within.is_empty() {
                    pointer.pointee = self.editor.pointee(instruction.ty());
                }
                self.pointers.insert(instruction.result(), pointer);
            }
            (Op::Load, Some(pointer)) => self.load(&pointer, instruction.result())?,
            (Op::Store, Some(pointer)) => self.store(&pointer, instruction.id(1))?,
            (Op::FunctionCall, _) => self.call(instruction),
            (op, _) => {
                for operand in &mut instruction.operands {
                    let Some(pointer) = self.pointer(operand) else { continue };
                    let (chain, leaf) = self.reach(&pointer, pointer.pointee)?;
                    leaf.read = true;
                    leaf.written |= matches!(leaf.storage, Storage::Output | Storage::Buffer) && op != Op::ArrayLength;
                    leaf.interpolated |= op == Op::ExtInst && leaf.storage == Storage::Input;
                    *operand = Operand::IdRef(chain);
                }
                self.editor.code.push(instruction);
            }
        }
        Ok(())
    }

    fn value(&mut self, index: Index) -> Word {
        match index {
            Index::Constant(constant) => self.editor.int(constant),
            Index::Value(value) => value,
        }
    }

    fn step(&mut self, mut pointer: Pointer, index: Word) -> Pointer {
        let constant = self.editor.constant_value(index);
        match self.nodes[pointer.node].kind {
            NodeKind::Leaf(_) => {
                pointer.within.push(index);
                return pointer;
            }
            NodeKind::Struct(ref members) => {
                pointer.node = members[constant.expect("a member's index is constant") as usize]
            }
            NodeKind::Array { element, per_vertex: true, .. } => {
                (pointer.node, pointer.vertex) = (element, Some(index))
            }
            NodeKind::Array { element, length, .. } => {
                pointer.node = element;
                pointer.element = match (pointer.element, constant) {
                    (Index::Constant(outer), Some(inner)) => {
                        Index::Constant(outer.saturating_mul(length).saturating_add(inner))
                    }
                    (Index::Constant(0), None) => Index::Value(index),
                    (outer, _) => {
                        let operands = [self.value(outer), self.editor.int(length)];
                        let first = self.editor.compute(Op::IMul, Numeric::INT, &operands);
                        Index::Value(self.editor.compute(Op::IAdd, Numeric::INT, &[first, index]))
                    }
                };
            }
        }
        Pointer { pointee: self.nodes[pointer.node].ty, ..pointer }
    }

    fn leaf_index(&self, pointer: &Pointer) -> Option<usize> {
        match self.nodes[pointer.node].kind {
            NodeKind::Leaf(leaf) => Some(leaf),
            _ => None,
        }
    }

    /// Emits the access chain for a pointer that has come down to a leaf.
    fn reach(&mut self, pointer: &Pointer, pointee: Word) -> Result<(Word, &mut Leaf)> {
        let index = self.leaf_index(pointer).ok_or("an array or structure is used in a way that is not supported")?;
        let element = self.leaves[index].count.map(|_| self.value(pointer.element));
        let leaf = &mut self.leaves[index];
        leaf.extent = leaf.extent.max(match pointer.element {
            Index::Constant(element) => element.saturating_add(1),
            Index::Value(_) => leaf.elements(),
        });
        let mut operands = vec![leaf.id];
        operands.extend(pointer.vertex.iter().chain(&element).chain(&pointer.within));
        let ty = self.editor.pointer(StorageClass::Private, pointee);
        Ok((self.editor.emit(Op::AccessChain, ty, &operands), leaf))
    }

    /// Pointers to the elements or members of an aggregate; none for a leaf.
    fn parts(&mut self, pointer: &Pointer) -> Result<Vec<Pointer>> {
        let count = match &self.nodes[pointer.node].kind {
            NodeKind::Leaf(_) => 0,
            NodeKind::Array { length, .. } => *length,
            NodeKind::Struct(members) => members.len() as u32,
        };
        ensure!(count < u32::from(u16::MAX) - 3, "an array is too long to be copied whole");
        let part = |index| {
            let index = self.editor.int(index);
            self.spend().map(|()| self.step(pointer.clone(), index))
        };
        (0..count).map(part).collect()
    }

    fn load(&mut self, pointer: &Pointer, result: Word) -> Result {
        let (op, operands) = match self.leaf_index(pointer).map(|index| &self.leaves[index]) {
            None => {
                let parts = self.parts(pointer)?;
                let values: Vec<_> = parts.iter().map(|_| self.editor.fresh()).collect();
                parts.iter().zip(&values).try_for_each(|(part, &value)| self.load(part, value))?;
                (Op::CompositeConstruct, values)
            }
            // The constants block holds a bool as an integer.
            Some(Leaf {
                storage: Storage::Uniform,
                basic: Some(Basic::Numeric(Numeric { scalar: Scalar::Bool, .. })),
                ..
            }) => {
                let stored = Numeric::vector(Scalar::Uint, self.editor.width(pointer.pointee));
                let ty = self.editor.numeric(stored);
                let chain = self.read(pointer, ty)?;
                (Op::INotEqual, vec![self.editor.emit(Op::Load, ty, &[chain]), self.editor.splat(stored, 0)])
            }
            Some(_) => (Op::Load, vec![self.read(pointer, pointer.pointee)?]),
        };
        self.editor.emit_as(result, op, pointer.pointee, ids(&operands));
        Ok(())
    }

    fn read(&mut self, pointer: &Pointer, pointee: Word) -> Result<Word> {
        let (chain, leaf) = self.reach(pointer, pointee)?;
        leaf.read = true;
        Ok(chain)
    }

    fn store(&mut self, pointer: &Pointer, value: Word) -> Result {
        if self.leaf_index(pointer).is_none() {
            for (index, part) in (0..).zip(self.parts(pointer)?) {
                let value = self.editor.indexed(Op::CompositeExtract, part.pointee, &[value], &[index]);
                self.store(&part, value)?;
            }
            return Ok(());
        }
        let (chain, leaf) = self.reach(pointer, pointer.pointee)?;
        ensure!(leaf.storage != Storage::Uniform, "a parameter that holds a sampler or an image cannot be assigned to");
        leaf.written = true;
        self.editor.statement(Op::Store, ids(&[chain, value]));
        Ok(())
    }

    fn call(&mut self, mut call: Instruction) {
        let mut signature: Signature = (call.id(0), Vec::new());
        let mut operands = Vec::new();
        for argument in &call.operands[1..] {
            let pointer = self.pointer(argument);
            signature.1.push(pointer.as_ref().map(|pointer| match pointer.element {
                Index::Constant(element) => (pointer.node, Some(element)),
                Index::Value(element) => {
                    // The sum is signed whatever the index was.
                    let terms = [element, self.editor.int(0)];
                    operands.push(Operand::IdRef(self.editor.compute(Op::IAdd, Numeric::INT, &terms)));
                    (pointer.node, None)
                }
            }));
            operands.extend(pointer.is_none().then(|| argument.clone()));
        }
        let callee = *self.copies.entry(signature).or_insert_with_key(|signature| {
            let id = if signature.1.iter().any(Option::is_some) { self.editor.fresh() } else { signature.0 };
            self.queue.push((signature.clone(), id));
            id
        });
        call.operands = [Operand::IdRef(callee)].into_iter().chain(operands).collect();
        self.editor.code.push(call);
    }
}
