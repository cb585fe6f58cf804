//! Calls the functions of `routines.glsl`, and copies into a module those that it comes to need.

use std::sync::LazyLock;

use foldhash::HashMap;
use rspirv::spirv::{Op, Word};

use crate::Result;
use crate::compiler::on_large_stack;
use crate::editor::{Editor, Operands};
use crate::front::{self, Library};

static COMPILED: LazyLock<Result<Library>> =
    LazyLock::new(|| on_large_stack(|| front::translate_library(include_bytes!("routines.glsl"))).flatten());

pub struct Routines {
    library: &'static Library,
    /// What each of the library's ids is in the module.
    ids: HashMap<Word, Word>,
    /// The places of the functions that have been named and not yet copied.
    waiting: Vec<usize>,
}

impl Routines {
    pub fn new() -> Result<Self> {
        let library = COMPILED.as_ref().map_err(String::clone)?;
        Ok(Self { library, ids: HashMap::default(), waiting: Vec::new() })
    }

    pub fn call(&mut self, editor: &mut Editor, name: &str, arguments: &[Word]) -> Word {
        let function = self.library.functions[name];
        let place = self.place_of(function).expect("the library defines what it names");
        let result = self.library.editor.module.functions[place].def.as_ref().map_or(0, Operands::ty);
        let (result, function) = (self.import(editor, result), self.import(editor, function));
        editor.emit(Op::FunctionCall, result, &[&[function], arguments].concat())
    }

    fn place_of(&self, id: Word) -> Option<usize> {
        self.library.editor.module.functions.iter().position(|function| function.def_id() == Some(id))
    }

    fn import(&mut self, editor: &mut Editor, id: Word) -> Word {
        if let Some(&known) = self.ids.get(&id) {
            return known;
        }
        let source = &self.library.editor;
        let imported = if let Some(global) = source.global(id) {
            let mut operands = global.operands.clone();
            operands.iter_mut().filter_map(|it| it.id_ref_any_mut()).for_each(|id| *id = self.import(editor, *id));
            let ty = global.result_type.map(|ty| self.import(editor, ty));
            editor.intern(global.op(), ty, operands)
        } else if source.module.ext_inst_imports.iter().any(|set| set.result() == id) {
            editor.standard_library()
        } else {
            self.waiting.extend(self.place_of(id));
            editor.fresh()
        };
        self.ids.insert(id, imported);
        imported
    }

    /// Defines all that has been called.
    pub fn finish(mut self, editor: &mut Editor) {
        while let Some(place) = self.waiting.pop() {
            let mut function = self.library.editor.module.functions[place].clone();
            for instruction in function.all_inst_iter_mut() {
                let operands = instruction.operands.iter_mut().filter_map(|it| it.id_ref_any_mut());
                for id in operands.chain(&mut instruction.result_type).chain(&mut instruction.result_id) {
                    *id = self.import(editor, *id);
                }
            }
            editor.module.functions.push(function);
        }
    }
}
