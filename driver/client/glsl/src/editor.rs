//! A SPIR-V module that is being rewritten: finds or makes types and constants, and gathers new instructions.

use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::{Block, Function, Instruction, Module, ModuleHeader, Operand};
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, GlslStd450Op,
    ImageOperands, MemoryModel, Op, StorageClass, Word,
};

use crate::{Numeric, Result, Scalar, Stage};

/// Indexed by [`Stage`].
pub const EXECUTION_MODELS: [ExecutionModel; 6] = [
    ExecutionModel::Vertex,
    ExecutionModel::TessellationControl,
    ExecutionModel::TessellationEvaluation,
    ExecutionModel::Geometry,
    ExecutionModel::Fragment,
    ExecutionModel::GLCompute,
];

pub fn ids(ids: &[Word]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}

/// Shorthands for the operands of an instruction whose shape is known.
pub trait Operands {
    fn op(&self) -> Op;
    fn id(&self, index: usize) -> Word;
    fn literal(&self, index: usize) -> u32;
    fn result(&self) -> Word;
    fn ty(&self) -> Word;
}

impl Operands for Instruction {
    fn op(&self) -> Op {
        self.class.opcode
    }

    fn id(&self, index: usize) -> Word {
        self.operands[index].id_ref_any().expect("the operand is an id")
    }

    fn literal(&self, index: usize) -> u32 {
        self.operands[index].unwrap_literal_bit32()
    }

    fn result(&self) -> Word {
        self.result_id.expect("the instruction has a result")
    }

    fn ty(&self) -> Word {
        self.result_type.expect("the instruction has a type")
    }
}

/// The position of an instruction's mask of image operands, if it has one.
pub fn mask(instruction: &Instruction) -> Option<(usize, ImageOperands)> {
    instruction.operands.iter().enumerate().find_map(|(position, operand)| match operand {
        Operand::ImageOperands(mask) => Some((position, *mask)),
        _ => None,
    })
}

/// The positions of the operands that belong to one bit of the mask.
pub fn operands_of(instruction: &Instruction, bit: ImageOperands) -> std::ops::Range<usize> {
    let Some((position, mask)) = mask(instruction).filter(|(_, mask)| mask.contains(bit)) else { return 0..0 };
    let count =
        |bits: ImageOperands| bits.bits().count_ones() as usize + usize::from(bits.contains(ImageOperands::GRAD));
    let first = position + 1 + count(mask & ImageOperands::from_bits_truncate(bit.bits() - 1));
    first..first + count(bit)
}

/// Replaces the ids that an instruction refers to.
pub fn substitute(instruction: &mut Instruction, replacements: &HashMap<Word, Word>) {
    let operands = instruction.operands.iter_mut().filter_map(Operand::id_ref_any_mut);
    for id in operands.chain(&mut instruction.result_type) {
        *id = replacements.get(id).copied().unwrap_or(*id);
    }
}

pub struct Editor {
    pub module: Module,
    /// Instructions that have been emitted and not yet put in a function.
    pub code: Vec<Instruction>,
    bound: Word,
    /// Where each type, constant and global variable is defined.
    positions: foldhash::HashMap<Word, usize>,
    interned: foldhash::HashMap<(Op, Option<Word>, Vec<Operand>), Word>,
    numerics: foldhash::HashMap<Numeric, Word>,
}

impl Editor {
    pub fn new(module: Module) -> Self {
        let bound = module.header.as_ref().map_or(1, |header| header.bound);
        let (positions, interned, numerics) = Default::default();
        let mut editor = Self { module, code: Vec::new(), bound, positions, interned, numerics };
        editor.index();
        editor
    }

    /// An empty module, which still needs its entry point.
    pub fn for_stage(stage: Stage) -> Self {
        let mut editor = Self::new(Module::new());
        editor.require(Capability::Shader);
        match stage {
            Stage::TessControl | Stage::TessEvaluation => editor.require(Capability::Tessellation),
            Stage::Geometry => editor.require(Capability::Geometry),
            _ => {}
        }
        let memory_model = vec![AddressingModel::Logical.into(), MemoryModel::GLSL450.into()];
        editor.module.memory_model = Some(Instruction::new(Op::MemoryModel, None, None, memory_model));
        editor
    }

    pub fn set_entry_point(&mut self, stage: Stage, function: Word) {
        let operands = vec![EXECUTION_MODELS[stage as usize].into(), Operand::IdRef(function), "main".into()];
        self.module.entry_points = vec![Instruction::new(Op::EntryPoint, None, None, operands)];
    }

    pub fn parse(words: &[u32]) -> Result<Self> {
        rspirv::dr::load_words(words)
            .map(Self::new)
            .map_err(|why| format!("the compiler cannot handle this shader: {why}"))
    }

    /// Must follow any direct change to the module's globals.
    pub fn index(&mut self) {
        let decorated: foldhash::HashSet<_> =
            self.module.annotations.iter().map(|annotation| annotation.id(0)).collect();
        self.positions.clear();
        self.interned.clear();
        self.numerics.clear();
        for (position, global) in self.module.types_global_values.iter().enumerate() {
            self.positions.insert(global.result(), position);
            if !decorated.contains(&global.result()) && global.op() != Op::Variable {
                self.interned
                    .entry((global.op(), global.result_type, global.operands.clone()))
                    .or_insert(global.result());
            }
        }
    }

    pub fn assemble(mut self) -> Vec<u32> {
        let mut header = ModuleHeader::new(self.bound);
        header.set_version(1, 0);
        self.module.header = Some(header);
        self.module.assemble()
    }

    /// One more than the highest id.
    pub fn bound(&self) -> Word {
        self.bound
    }

    pub fn fresh(&mut self) -> Word {
        self.bound += 1;
        self.bound - 1
    }

    pub fn global(&self, id: Word) -> Option<&Instruction> {
        self.positions.get(&id).map(|&position| &self.module.types_global_values[position])
    }

    pub fn definition(&self, ty: Word) -> &Instruction {
        self.global(ty).expect("types are global")
    }

    pub fn constant_value(&self, id: Word) -> Option<u32> {
        self.global(id).filter(|constant| constant.op() == Op::Constant).map(|constant| constant.literal(0))
    }

    pub fn pointee(&self, pointer_type: Word) -> Word {
        self.definition(pointer_type).id(1)
    }

    /// The components of a vector type; 1 for a scalar.
    pub fn width(&self, ty: Word) -> u8 {
        let definition = self.definition(ty);
        if definition.op() == Op::TypeVector { definition.literal(1) as u8 } else { 1 }
    }

    pub fn define(&mut self, id: Word, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        self.positions.insert(id, self.module.types_global_values.len());
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    /// A type that is equal to no other, so that it may be decorated.
    pub fn distinct_type(&mut self, op: Op, parts: &[Word]) -> Word {
        let id = self.fresh();
        self.define(id, op, None, ids(parts))
    }

    pub fn intern(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let key = (op, ty, operands);
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.fresh();
        self.define(id, op, ty, key.2.clone());
        self.interned.insert(key, id);
        id
    }

    pub fn numeric(&mut self, numeric @ Numeric { scalar, columns, rows }: Numeric) -> Word {
        if let Some(&ty) = self.numerics.get(&numeric) {
            return ty;
        }
        let (op, literals): (_, &[u32]) = match scalar {
            Scalar::Float => (Op::TypeFloat, &[32]),
            Scalar::Double => (Op::TypeFloat, &[64]),
            Scalar::Int => (Op::TypeInt, &[32, 1]),
            Scalar::Uint => (Op::TypeInt, &[32, 0]),
            Scalar::Bool => (Op::TypeBool, &[]),
        };
        if scalar == Scalar::Double {
            self.require(Capability::Float64);
        }
        let mut ty = self.intern(op, None, literals.iter().copied().map(Operand::LiteralBit32).collect());
        for (op, count) in [(Op::TypeVector, rows), (Op::TypeMatrix, columns)] {
            if count > 1 {
                ty = self.intern(op, None, vec![Operand::IdRef(ty), Operand::LiteralBit32(count.into())]);
            }
        }
        self.numerics.insert(numeric, ty);
        ty
    }

    /// An array of `element` if there is a length, or else `element` itself.
    pub fn array(&mut self, element: Word, length: Option<u32>) -> Word {
        let Some(length) = length else { return element };
        let length = self.uint(length);
        self.intern(Op::TypeArray, None, ids(&[element, length]))
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.intern(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub fn variable(&mut self, id: Word, class: StorageClass, ty: Word) -> Word {
        let pointer = self.pointer(class, ty);
        self.define(id, Op::Variable, Some(pointer), vec![class.into()])
    }

    /// A scalar with these bits, or a vector of such scalars.
    pub fn splat(&mut self, numeric: Numeric, bits: u32) -> Word {
        let scalar_type = self.numeric(Numeric::vector(numeric.scalar, 1));
        let scalar = self.intern(Op::Constant, Some(scalar_type), vec![Operand::LiteralBit32(bits)]);
        if numeric.rows == 1 { scalar } else { self.composite(numeric, &vec![scalar; numeric.rows.into()]) }
    }

    pub fn composite(&mut self, numeric: Numeric, constants: &[Word]) -> Word {
        let ty = self.numeric(numeric);
        self.intern(Op::ConstantComposite, Some(ty), ids(constants))
    }

    pub fn int(&mut self, value: u32) -> Word {
        self.splat(Numeric::INT, value)
    }

    pub fn uint(&mut self, value: u32) -> Word {
        self.splat(Numeric::UINT, value)
    }

    pub fn float(&mut self, value: f32) -> Word {
        self.splat(Numeric::FLOAT, value.to_bits())
    }

    pub fn zero(&mut self, numeric: Numeric) -> Word {
        let ty = self.numeric(numeric);
        self.intern(Op::ConstantNull, Some(ty), Vec::new())
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, value: Option<Operand>) {
        let operands = [Operand::IdRef(id), decoration.into()].into_iter().chain(value).collect();
        self.module.annotations.push(Instruction::new(Op::Decorate, None, None, operands));
    }

    pub fn decorate_with(&mut self, id: Word, decoration: Decoration, value: u32) {
        self.decorate(id, decoration, Some(Operand::LiteralBit32(value)));
    }

    pub fn decorate_member(&mut self, id: Word, member: u32, decoration: Decoration, value: Option<u32>) {
        let operands = [Operand::IdRef(id), Operand::LiteralBit32(member), decoration.into()];
        let operands = operands.into_iter().chain(value.map(Operand::LiteralBit32)).collect();
        self.module.annotations.push(Instruction::new(Op::MemberDecorate, None, None, operands));
    }

    pub fn require_extension(&mut self, name: &str) {
        let instruction = Instruction::new(Op::Extension, None, None, vec![name.into()]);
        if !self.module.extensions.contains(&instruction) {
            self.module.extensions.push(instruction);
        }
    }

    pub fn require(&mut self, capability: Capability) {
        let instruction = Instruction::new(Op::Capability, None, None, vec![capability.into()]);
        if !self.module.capabilities.contains(&instruction) {
            self.module.capabilities.push(instruction);
        }
    }

    /// Takes a capability away. Says whether the module had it.
    pub fn renounce(&mut self, capability: Capability) -> bool {
        self.module.capabilities.extract_if(.., |declared| declared.operands == [capability.into()]).count() > 0
    }

    pub fn entry_point(&self) -> Word {
        self.module.entry_points[0].id(1)
    }

    pub fn add_mode(&mut self, mode: ExecutionMode, values: impl IntoIterator<Item = u32>) {
        let operands = [Operand::IdRef(self.entry_point()), mode.into()]
            .into_iter()
            .chain(values.into_iter().map(Operand::LiteralBit32));
        self.module.execution_modes.push(Instruction::new(Op::ExecutionMode, None, None, operands.collect()));
    }

    pub fn emit_as(&mut self, result: Word, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        self.code.push(Instruction::new(op, Some(ty), Some(result), operands));
        result
    }

    pub fn emit(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let result = self.fresh();
        self.emit_as(result, op, ty, ids(operands))
    }

    /// Emits an instruction whose result is numeric.
    pub fn compute(&mut self, op: Op, numeric: Numeric, operands: &[Word]) -> Word {
        let ty = self.numeric(numeric);
        self.emit(op, ty, operands)
    }

    /// Emits an instruction that has no result.
    pub fn statement(&mut self, op: Op, operands: Vec<Operand>) {
        self.code.push(Instruction::new(op, None, None, operands));
    }

    pub fn label(&mut self, id: Word) {
        self.code.push(Instruction::new(Op::Label, None, Some(id), Vec::new()));
    }

    /// Emits an instruction whose last operands are literal indices.
    pub fn indexed(&mut self, op: Op, ty: Word, operands: &[Word], indices: &[u32]) -> Word {
        let result = self.fresh();
        let operands = ids(operands).into_iter().chain(indices.iter().copied().map(Operand::LiteralBit32));
        self.emit_as(result, op, ty, operands.collect())
    }

    pub fn component(&mut self, scalar: Scalar, composite: Word, indices: &[u32]) -> Word {
        let ty = self.numeric(Numeric::vector(scalar, 1));
        self.indexed(Op::CompositeExtract, ty, &[composite], indices)
    }

    /// A vector of the scalars, or the one scalar.
    pub fn vector(&mut self, scalar: Scalar, scalars: &[Word]) -> Word {
        match scalars {
            [only] => *only,
            _ => self.compute(Op::CompositeConstruct, Numeric::vector(scalar, scalars.len() as u8), scalars),
        }
    }

    /// Calls a function of GLSL's standard library.
    pub fn library(&mut self, function: GlslStd450Op, numeric: Numeric, arguments: &[Word]) -> Word {
        let ty = self.numeric(numeric);
        self.extended(function, ty, arguments)
    }

    /// The id of that library's set of instructions.
    pub fn standard_library(&mut self) -> Word {
        if self.module.ext_inst_imports.is_empty() {
            let import = Instruction::new(Op::ExtInstImport, None, Some(self.fresh()), vec!["GLSL.std.450".into()]);
            self.module.ext_inst_imports.push(import);
        }
        self.module.ext_inst_imports[0].result()
    }

    /// Calls a function of it whose result may have any type.
    pub fn extended(&mut self, function: GlslStd450Op, ty: Word, arguments: &[Word]) -> Word {
        let mut operands = ids(&[self.standard_library()]);
        operands.push(Operand::LiteralExtInstInteger(function as u32));
        operands.extend(ids(arguments));
        let result = self.fresh();
        self.emit_as(result, Op::ExtInst, ty, operands)
    }

    /// Passes each instruction of each function to `rewrite`, and puts in its place what that emits.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(&mut Self, Instruction)) {
        let mut functions = std::mem::take(&mut self.module.functions);
        for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
            block.instructions.drain(..).for_each(|instruction| rewrite(self, instruction));
            block.instructions = std::mem::take(&mut self.code);
        }
        self.module.functions = functions;
    }

    pub fn void(&mut self) -> Word {
        self.intern(Op::TypeVoid, None, Vec::new())
    }

    /// Adds a function without parameters or result. Each label in `body` starts a block.
    pub fn add_function(&mut self, body: Vec<Instruction>) -> Word {
        let (id, void, entry) = (self.fresh(), self.void(), self.fresh());
        self.label(entry);
        self.code.extend(body);
        self.statement(Op::Return, Vec::new());
        let code = std::mem::take(&mut self.code);
        self.define_function(id, void, Vec::new(), code);
        id
    }

    /// Each label in `code` starts a block.
    pub fn define_function(&mut self, id: Word, result: Word, parameters: Vec<Instruction>, code: Vec<Instruction>) {
        let mut blocks: Vec<Block> = Vec::new();
        for instruction in code {
            match blocks.last_mut() {
                Some(block) if instruction.op() != Op::Label => block.instructions.push(instruction),
                _ => blocks.push(Block { label: Some(instruction), instructions: Vec::new() }),
            }
        }
        let signature: Vec<_> = [result].into_iter().chain(parameters.iter().map(Operands::ty)).collect();
        let ty = Operand::IdRef(self.intern(Op::TypeFunction, None, ids(&signature)));
        let def = Instruction::new(Op::Function, Some(result), Some(id), vec![FunctionControl::NONE.into(), ty]);
        let end = Instruction::new(Op::FunctionEnd, None, None, Vec::new());
        self.module.functions.push(Function { def: Some(def), end: Some(end), parameters, blocks });
    }

    /// Removes the local variables that nothing names.
    fn sweep_locals(&mut self) {
        let mut is_named = vec![false; self.bound as usize];
        let code = self.module.functions.iter().flat_map(Function::all_inst_iter);
        let names = code.flat_map(|instruction| &instruction.operands).filter_map(Operand::id_ref_any);
        names.for_each(|id| is_named[id as usize] = true);
        for block in self.module.functions.iter_mut().filter_map(|function| function.blocks.first_mut()) {
            block.instructions.retain(|it| it.op() != Op::Variable || is_named[it.result() as usize]);
        }
    }

    /// Removes the variables and globals that neither code nor the entry point needs, and the decorations of all that is gone.
    pub fn sweep(&mut self) {
        self.sweep_locals();
        let module = &mut self.module;
        let mut live = vec![false; self.bound as usize];
        let mark = |live: &mut [bool], instruction: &Instruction| {
            let operands = instruction.operands.iter().filter_map(Operand::id_ref_any);
            operands
                .chain(instruction.result_type)
                .chain(instruction.result_id)
                .for_each(|id| live[id as usize] = true);
        };
        let code = module.functions.iter().flat_map(Function::all_inst_iter);
        code.chain(&module.entry_points).for_each(|instruction| mark(&mut live, instruction));
        // A global refers only to those before it.
        for global in module.types_global_values.iter().rev() {
            if live[global.result() as usize] {
                mark(&mut live, global);
            }
        }
        module.types_global_values.retain(|global| live[global.result() as usize]);
        module.annotations.retain(|annotation| live[annotation.id(0) as usize]);
        self.index();
    }
}
