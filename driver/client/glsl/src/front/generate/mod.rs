//! From the typed tree to SPIR-V.
//!
//! Only what `main` can reach is generated, and no branch that is known not to be taken. A variable that is never
//! written after its declaration is just a name for its value, which also makes more branches known.

mod access;
mod built_ins;
mod constructors;
mod expressions;
mod functions;
mod modes;
mod operators;
mod statements;
mod textures;
mod types;
mod variables;

use foldhash::{HashMap, HashSet};
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

use self::statements::Exit;
use super::declaration::{Interface, Precision};
use super::typed::{FunctionId, Module, Structure, Value, VariableId};
use super::version::Version;
use super::{Library, Translation};
use crate::editor::{Editor, Operands};
use crate::{Numeric, Result, Stage, ensure};

/// The ids that one stage may have, which bounds the time taken. The server takes half as many.
const MAX_IDS: u32 = 1 << 21;
/// The operands that fit in one instruction.
const MAX_OPERANDS: u32 = u16::MAX as u32 - 3;

/// What a variable has become.
#[derive(Clone, Copy)]
enum Binding {
    Value(Word),
    Memory(Word, StorageClass),
}

struct Generator<'a> {
    editor: Editor,
    module: &'a Module<'a>,
    stage: Stage,
    interface: Interface,
    roots: Vec<(Word, usize)>,
    /// By variable: its index in the interface, and what it has become so far.
    declarations: Vec<usize>,
    bindings: Vec<Option<Binding>>,
    functions: Vec<Option<Word>>,
    /// What has been mentioned, and is still to be generated.
    waiting_functions: Vec<FunctionId>,
    waiting_initializers: Vec<VariableId>,
    structures: HashMap<*const Structure<'a>, Word>,
    /// Arrays and structures, by their type and their values.
    constants: HashMap<(Word, *const Value), Word>,
    /// The scalars whose values are known.
    known: HashMap<Word, Value>,
    /// For each constant that is indexed by a variable, the variable that holds it.
    tables: HashMap<Word, Word>,
    /// The types that can have less precision.
    relaxable: HashSet<Word>,
    /// Of the function at hand.
    locals: Vec<Instruction>,
    /// The label of the block at hand, or none where no code can run.
    block: Option<Word>,
    breaks: Vec<Exit>,
    continues: Vec<Exit>,
}

pub fn generate(mut module: Module, stage: Stage, version: Version) -> Result<Translation> {
    let interface = std::mem::take(&mut module.interface);
    let mut generator = Generator::new(&module, stage, interface);
    generator.describe_interface();
    generator.entry_point()?;
    generator.declare_modes();
    generator.declare_unreached(version.is_es());
    if module.modes.has_precise {
        generator.forbid_contraction();
    }
    let Generator { interface, editor, roots, .. } = generator;
    Ok(Translation { version, interface, editor, roots })
}

/// Generates every function, whether or not `main` reaches it.
pub fn generate_library(module: Module, stage: Stage) -> Result<Library> {
    let mut generator = Generator::new(&module, stage, Interface::default());
    let functions = module.functions.iter().enumerate().filter(|&(id, _)| id != module.main);
    let functions = functions.map(|(id, it)| (it.signature.name.to_owned(), generator.function_id(id))).collect();
    generator.entry_point()?;
    Ok(Library { editor: generator.editor, functions })
}

impl<'a> Generator<'a> {
    fn new(module: &'a Module<'a>, stage: Stage, interface: Interface) -> Self {
        Self {
            editor: Editor::for_stage(stage),
            module,
            stage,
            interface,
            roots: Vec::new(),
            declarations: vec![0; module.variables.len()],
            bindings: vec![None; module.variables.len()],
            functions: vec![None; module.functions.len()],
            waiting_functions: Vec::new(),
            waiting_initializers: Vec::new(),
            structures: HashMap::default(),
            constants: HashMap::default(),
            known: HashMap::default(),
            tables: HashMap::default(),
            relaxable: HashSet::default(),
            locals: Vec::new(),
            block: None,
            breaks: Vec::new(),
            continues: Vec::new(),
        }
    }

    fn check_size(&self) -> Result {
        ensure!(self.editor.bound() < MAX_IDS, "the shader is too large");
        Ok(())
    }

    fn compute(&mut self, op: Op, numeric: Numeric, operands: &[Word]) -> Word {
        let ty = self.numeric(numeric);
        self.editor.emit(op, ty, operands)
    }

    /// Gives a precision to all that `emit` computes.
    fn at_precision<T>(&mut self, precision: Precision, emit: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.editor.code.len();
        let emitted = emit(self);
        for position in (start..self.editor.code.len()).filter(|_| precision.is_relaxed()) {
            let instruction = &self.editor.code[position];
            if instruction.result_type.is_some_and(|ty| self.relaxable.contains(&ty)) {
                self.editor.decorate(instruction.result(), Decoration::RelaxedPrecision, None);
            }
        }
        emitted
    }

    fn relax(&mut self, id: Word, precision: Precision) {
        if precision.is_relaxed() {
            self.editor.decorate(id, Decoration::RelaxedPrecision, None);
        }
    }

    /// `precise` holds for all that feeds such a variable. Making it hold for the whole stage is sure to cover that.
    fn forbid_contraction(&mut self) {
        use Op::*;
        let is_arithmetic = |instruction: &&Instruction| {
            let is_product = (VectorTimesScalar as u32..=Dot as u32).contains(&(instruction.op() as u32));
            is_product || matches!(instruction.op(), FAdd | FSub | FMul | FDiv | FMod)
        };
        let code = self.editor.module.functions.iter().flat_map(|function| function.all_inst_iter());
        let results: Vec<_> = code.filter(is_arithmetic).map(Operands::result).collect();
        results.into_iter().for_each(|id| self.editor.decorate(id, Decoration::NoContraction, None));
    }
}
