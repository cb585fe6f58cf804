//! Looking into a valid module, and adding to it.

use rspirv::{
    dr::{Function, Instruction, Module, Operand},
    spirv::{Capability, GlslStd450Op, Op, StorageClass, Word},
};
use std::collections::HashMap;

pub(super) struct Code {
    /// All but the functions.
    pub module: Module,
    /// What goes ahead of the instruction being looked at.
    pub emitted: Vec<Instruction>,
    pub has_changed: bool,
    /// The place of each type and constant among the module's globals.
    places: HashMap<Word, usize>,
    /// The same by content, since most types may be declared only once.
    known: HashMap<(Op, Option<Word>, Vec<Operand>), Word>,
    /// The type of every value.
    types: HashMap<Word, Word>,
}

impl Code {
    pub fn new(mut module: Module) -> (Self, Vec<Function>) {
        let types = module.all_inst_iter().filter_map(|value| value.result_id.zip(value.result_type)).collect();
        let (mut places, mut known) = (HashMap::new(), HashMap::new());
        for (place, global) in module.types_global_values.iter().enumerate() {
            let (op, Some(id)) = (global.class.opcode, global.result_id) else { continue };
            places.insert(id, place);
            if matches!(op, Op::TypeBool | Op::TypeInt | Op::TypeVector) {
                known.insert((op, None, global.operands.clone()), id);
            }
        }
        let functions = std::mem::take(&mut module.functions);
        (Self { module, emitted: Vec::new(), has_changed: false, places, known, types }, functions)
    }

    pub fn type_of(&self, value: Word) -> Word {
        self.types[&value]
    }

    /// The instruction that declares a type.
    pub fn declaration(&self, ty: Word) -> &Instruction {
        &self.module.types_global_values[self.places[&ty]]
    }

    /// Where a pointer points, and to what type.
    pub fn pointee(&self, pointer: Word) -> (StorageClass, Word) {
        let operands = &self.declaration(self.type_of(pointer)).operands;
        (operands[0].unwrap_storage_class(), operands[1].unwrap_id_ref())
    }

    /// The type of a vector's components and their number, or `None` for any other type.
    pub fn components(&self, ty: Word) -> Option<(Word, u32)> {
        let declaration = Some(self.declaration(ty)).filter(|it| it.class.opcode == Op::TypeVector)?;
        Some((declaration.operands[0].unwrap_id_ref(), declaration.operands[1].unwrap_literal_bit32()))
    }

    /// An integer's value, if it is a constant.
    pub fn value_of(&self, integer: Word) -> Option<u32> {
        let constant = &self.module.types_global_values[*self.places.get(&integer)?];
        match (constant.class.opcode, &constant.operands[..]) {
            (Op::Constant, &[Operand::LiteralBit32(value)]) => Some(value),
            (Op::ConstantNull, _) => Some(0),
            _ => None,
        }
    }

    fn fresh_id(&mut self, ty: Option<Word>) -> Word {
        let header = self.module.header.as_mut().expect("a parsed module has a header");
        let id = header.bound;
        header.bound += 1;
        self.has_changed = true;
        self.types.extend(ty.map(|ty| (id, ty)));
        id
    }

    /// A type, or a constant of the type `ty`.
    pub fn global(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let key = (op, ty, operands);
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let id = self.fresh_id(ty);
        self.places.insert(id, self.module.types_global_values.len());
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), key.2.clone()));
        self.known.insert(key, id);
        id
    }

    pub fn integer_type(&mut self, is_signed: bool) -> Word {
        self.global(Op::TypeInt, None, vec![Operand::LiteralBit32(32), Operand::LiteralBit32(is_signed.into())])
    }

    /// A vector, or with one component the scalar itself.
    pub fn vector_type(&mut self, scalar: Word, count: u32) -> Word {
        match count {
            1 => scalar,
            _ => self.global(Op::TypeVector, None, vec![Operand::IdRef(scalar), Operand::LiteralBit32(count)]),
        }
    }

    pub fn constant(&mut self, ty: Word, value: u32) -> Word {
        self.global(Op::Constant, Some(ty), vec![Operand::LiteralBit32(value)])
    }

    pub fn require(&mut self, capability: Capability) {
        let operands = vec![Operand::Capability(capability)];
        if self.module.capabilities.iter().all(|declared| declared.operands != operands) {
            self.module.capabilities.insert(0, Instruction::new(Op::Capability, None, None, operands));
        }
    }

    pub fn emit_with(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.fresh_id(Some(ty));
        self.emitted.push(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    pub fn emit(&mut self, op: Op, ty: Word, values: &[Word]) -> Word {
        self.emit_with(op, ty, values.iter().copied().map(Operand::IdRef).collect())
    }

    /// One of GLSL's functions of two values, whose result has the type of the first.
    pub fn call(&mut self, function: GlslStd450Op, first: Word, second: Word) -> Word {
        // The dialect has no other set of instructions.
        let set = self.module.ext_inst_imports.first().and_then(|import| import.result_id).unwrap_or_else(|| {
            let (id, name) = (self.fresh_id(None), Operand::LiteralString("GLSL.std.450".into()));
            self.module.ext_inst_imports.push(Instruction::new(Op::ExtInstImport, None, Some(id), vec![name]));
            id
        });
        let function = Operand::LiteralExtInstInteger(function as u32);
        let operands = vec![Operand::IdRef(set), function, Operand::IdRef(first), Operand::IdRef(second)];
        self.emit_with(Op::ExtInst, self.type_of(first), operands)
    }
}
