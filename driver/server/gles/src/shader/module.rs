//! One stage's SPIR-V, open for editing. The server has validated it.

use foldhash::HashMap;
use mgpipe_backend::{Failure, Result, Scalar};
use mgpipe_core::state::Stage;
use rspirv::{
    binary::Assemble,
    dr::{self, Instruction, Operand},
    spirv::{Decoration, ExecutionMode, Op, StorageClass, Word},
};

pub struct Module {
    pub stage: Stage,
    pub code: dr::Module,
    /// Where each type, constant and variable of the original stands among the globals.
    places: HashMap<Word, usize>,
    /// Each decoration's number, or 0.
    decorations: HashMap<Decorated, u32>,
}

/// A decoration's target, member and kind.
type Decorated = (Word, Option<u32>, Decoration);

#[derive(Clone, Copy)]
pub struct Variable {
    pub id: Word,
    pub class: StorageClass,
    /// The type that it holds.
    pub ty: Word,
}

/// A scalar, vector or matrix of 32-bit numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numeric {
    pub scalar: Scalar,
    pub rows: u32,
    pub columns: u32,
}

impl Numeric {
    /// The type's name in ESSL.
    pub fn essl(self) -> String {
        let (scalar, prefix) = match self.scalar {
            Scalar::Sint => ("int", "i"),
            Scalar::Uint => ("uint", "u"),
            Scalar::Float | Scalar::Double => ("float", ""),
        };
        match (self.columns, self.rows) {
            (1, 1) => scalar.to_owned(),
            (1, rows) => format!("{prefix}vec{rows}"),
            (columns, rows) => format!("mat{columns}x{rows}"),
        }
    }
}

/// Whether an instruction points to a part of what its first operand points to.
pub fn is_chain(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::AccessChain | Op::InBoundsAccessChain)
}

/// ESSL has one kind of derivative, which stands in for the fine and the coarse.
fn plain_derivatives(code: &mut dr::Module) {
    for instruction in code.functions.iter_mut().flat_map(dr::Function::all_inst_iter_mut) {
        let plain = match instruction.class.opcode {
            Op::DPdxFine | Op::DPdxCoarse => Op::DPdx,
            Op::DPdyFine | Op::DPdyCoarse => Op::DPdy,
            Op::FwidthFine | Op::FwidthCoarse => Op::Fwidth,
            _ => continue,
        };
        instruction.class = Instruction::new(plain, None, None, Vec::new()).class;
    }
}

impl Module {
    /// Drops the names, which are a client's text.
    pub fn parse(module: &mgpipe_backend::Module) -> Result<Self> {
        let mut code = dr::load_words(&module.words).map_err(|error| Failure::unsupported(error.to_string()))?;
        code.debug_names.clear();
        plain_derivatives(&mut code);
        let globals = code.types_global_values.iter().enumerate();
        let places = globals.filter_map(|(place, global)| Some((global.result_id?, place))).collect();
        let decorations = code.annotations.iter().filter_map(read_decoration).collect();
        Ok(Self { stage: module.stage, code, places, decorations })
    }

    pub fn assemble(&self) -> Vec<u32> {
        self.code.assemble()
    }

    pub fn global(&self, id: Word) -> Option<&Instruction> {
        self.code.types_global_values.get(*self.places.get(&id)?)
    }

    pub fn variables(&self) -> Vec<Variable> {
        let variables = self.code.types_global_values.iter().filter(|global| global.class.opcode == Op::Variable);
        let variable = |variable: &Instruction| match self.global(variable.result_type?)?.operands[..] {
            [Operand::StorageClass(class), Operand::IdRef(ty)] => Some(Variable { id: variable.result_id?, class, ty }),
            _ => None,
        };
        variables.filter_map(variable).collect()
    }

    pub fn decoration(&self, id: Word, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(id, None, kind)).copied()
    }

    pub fn member_decoration(&self, id: Word, member: u32, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(id, Some(member), kind)).copied()
    }

    /// The value of a 32-bit constant.
    pub fn constant(&self, id: Word) -> Option<u32> {
        match self.global(id).filter(|global| global.class.opcode == Op::Constant)?.operands[..] {
            [Operand::LiteralBit32(value)] => Some(value),
            _ => None,
        }
    }

    /// An array's element type and length.
    pub fn array(&self, ty: Word) -> Option<(Word, u32)> {
        match self.global(ty).filter(|global| global.class.opcode == Op::TypeArray)?.operands[..] {
            [Operand::IdRef(element), Operand::IdRef(length)] => Some((element, self.constant(length)?)),
            _ => None,
        }
    }

    /// The type that is left once every level of array is taken off.
    pub fn innermost(&self, ty: Word) -> Word {
        self.array(ty).map_or(ty, |(element, _)| self.innermost(element))
    }

    /// A structure's member types; none for any other type.
    pub fn members(&self, ty: Word) -> Vec<Word> {
        let structure = self.global(ty).filter(|global| global.class.opcode == Op::TypeStruct);
        structure.iter().flat_map(|structure| &structure.operands).filter_map(Operand::id_ref_any).collect()
    }

    pub fn numeric(&self, ty: Word) -> Option<Numeric> {
        use Operand::{IdRef, LiteralBit32};
        let global = self.global(ty)?;
        let one = |scalar| Some(Numeric { scalar, rows: 1, columns: 1 });
        match (global.class.opcode, &global.operands[..]) {
            (Op::TypeFloat, [LiteralBit32(32)]) => one(Scalar::Float),
            (Op::TypeInt, [LiteralBit32(32), LiteralBit32(0)]) => one(Scalar::Uint),
            (Op::TypeInt, [LiteralBit32(32), _]) => one(Scalar::Sint),
            (Op::TypeVector, &[IdRef(part), LiteralBit32(rows)]) => Some(Numeric { rows, ..self.numeric(part)? }),
            (Op::TypeMatrix, &[IdRef(part), LiteralBit32(columns)]) => Some(Numeric { columns, ..self.numeric(part)? }),
            _ => None,
        }
    }

    pub fn name(&mut self, id: Word, name: String) {
        self.code.debug_names.push(Instruction::new(Op::Name, None, None, vec![Operand::IdRef(id), name.into()]));
    }

    pub fn decorate(&mut self, id: Word, kind: Decoration, value: u32) {
        let operands = vec![Operand::IdRef(id), kind.into(), Operand::LiteralBit32(value)];
        self.code.annotations.push(Instruction::new(Op::Decorate, None, None, operands));
    }

    /// Adds a decoration that has no number.
    pub fn mark(&mut self, id: Word, kind: Decoration) {
        self.code.annotations.push(Instruction::new(Op::Decorate, None, None, vec![Operand::IdRef(id), kind.into()]));
    }

    /// Removes decorations from the code. The lookups above still see them.
    pub fn undecorate(&mut self, is_removed: impl Fn(Word, Decoration) -> bool) {
        let is_kept = |annotation: &Instruction| {
            read_decoration(annotation).is_none_or(|((target, _, kind), _)| !is_removed(target, kind))
        };
        self.code.annotations.retain(is_kept);
    }

    pub fn fresh_id(&mut self) -> Word {
        let header = self.code.header.as_mut().expect("a loaded module has a header");
        header.bound += 1;
        header.bound - 1
    }

    /// Declares a type. The translator does not mind one that repeats another.
    pub fn add_type(&mut self, kind: Op, operands: Vec<Operand>) -> Word {
        let id = self.fresh_id();
        self.code.types_global_values.push(Instruction::new(kind, None, Some(id), operands));
        id
    }

    pub fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.code.execution_modes.iter().any(|declared| declared.operands.contains(&mode.into()))
    }

    /// A plain type, or an array of one with its length.
    pub fn leaf(&self, ty: Word) -> Option<(Numeric, Option<u32>)> {
        let array = self.array(ty);
        Some((self.numeric(array.map_or(ty, |(element, _)| element))?, array.map(|(_, length)| length)))
    }

    /// Declares `id` as a variable, after every other global.
    pub fn declare(&mut self, Variable { id, class, ty }: Variable) {
        let pointer = self.add_type(Op::TypePointer, vec![class.into(), Operand::IdRef(ty)]);
        self.code.types_global_values.push(Instruction::new(Op::Variable, Some(pointer), Some(id), vec![class.into()]));
    }

    /// Takes away a variable's declaration and decorations.
    pub fn undeclare(&mut self, id: Word) {
        self.code.types_global_values[self.places[&id]] = Instruction::new(Op::Nop, None, None, Vec::new());
        self.code.entry_points[0].operands.retain(|operand| *operand != Operand::IdRef(id));
        self.undecorate(|target, _| target == id);
    }

    pub fn instructions(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.code
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.blocks)
            .flat_map(|block| &mut block.instructions)
    }
}

fn read_decoration(annotation: &Instruction) -> Option<(Decorated, u32)> {
    let (key, values) = match annotation.operands[..] {
        [Operand::IdRef(target), Operand::Decoration(kind), ref values @ ..] => ((target, None, kind), values),
        [Operand::IdRef(target), Operand::LiteralBit32(member), Operand::Decoration(kind), ref values @ ..] => {
            ((target, Some(member), kind), values)
        }
        _ => return None,
    };
    let value = match values {
        [Operand::LiteralBit32(value)] => *value,
        [Operand::BuiltIn(built_in)] => *built_in as u32,
        _ => 0,
    };
    Some((key, value))
}
