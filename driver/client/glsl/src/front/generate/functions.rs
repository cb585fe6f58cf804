//! Functions, their calls, and the entry point.

use rspirv::dr::Instruction;
use rspirv::spirv::{Op, StorageClass, Word};

use super::access::Reference;
use super::{Binding, Generator};
use crate::editor::ids;
use crate::front::typed::{
    Callee, Contents, Definition, Direction, Expression, FunctionId, Parameter, Target, Type, VariableId,
};
use crate::{Result, ensure};

/// SPIR-V's own limit.
const MAX_PARAMETERS: usize = 255;

/// Where the pointer points, if the parameter is not passed by value.
fn pointer_class(parameter: &Parameter) -> Option<StorageClass> {
    match parameter.direction {
        _ if parameter.ty.holds(Contents::OPAQUE) => Some(StorageClass::UniformConstant),
        Direction::In => None,
        _ => Some(StorageClass::Function),
    }
}

impl<'a> Generator<'a> {
    /// Generates `main`, all that it reaches, and before it the initialisers of the globals that are reached.
    pub(super) fn entry_point(&mut self) -> Result {
        let module = self.module;
        for id in (0..module.variables.len())
            .filter(|&id| module.variables[id].has_effects && module.variables[id].initializer.is_some())
        {
            self.binding(id)?;
        }
        let definition = self.definition(module.main)?;
        let main = self.segment(|generator| generator.body(definition, Type::Void))?;
        let mut initializers = Vec::new();
        loop {
            if let Some(function) = self.waiting_functions.pop() {
                self.function(function)?;
            } else if let Some(id) = self.waiting_initializers.pop() {
                initializers.push((id, self.segment(|generator| generator.initialize(id))?));
            } else {
                break;
            }
        }
        initializers.sort_by_key(|initializer| initializer.0);
        let mut code = Vec::new();
        for segment in initializers.into_iter().map(|initializer| initializer.1).chain([main]) {
            code.extend(
                (!code.is_empty())
                    .then(|| Instruction::new(Op::Branch, None, None, ids(&Vec::from_iter(segment[0].result_id)))),
            );
            code.extend(segment);
        }
        code.splice(1..1, std::mem::take(&mut self.locals));
        let (id, void) = (self.editor.fresh(), self.editor.void());
        self.editor.define_function(id, void, Vec::new(), code);
        self.editor.set_entry_point(self.stage, id);
        Ok(())
    }

    /// The code that `emit` makes, from a label on.
    fn segment(&mut self, emit: impl FnOnce(&mut Self) -> Result) -> Result<Vec<Instruction>> {
        let label = self.editor.fresh();
        self.open(label);
        emit(self).map(|()| std::mem::take(&mut self.editor.code))
    }

    fn initialize(&mut self, id: VariableId) -> Result {
        if let (Some(initializer), Binding::Memory(memory, _)) =
            (self.module.variables[id].initializer, self.binding(id)?)
        {
            let value = self.value(&initializer)?;
            self.write(memory, value);
        }
        Ok(())
    }

    fn definition(&self, id: FunctionId) -> Result<Definition<'a>> {
        let function = &self.module.functions[id];
        function.definition.ok_or_else(|| {
            function.place.error(format_args!("'{}' is called, but not defined", function.signature.name))
        })
    }

    fn body(&mut self, definition: Definition<'a>, result: Type<'a>) -> Result {
        self.statements(definition.body)?;
        match self.block {
            None => {}
            Some(_) if result == Type::Void => self.close(Op::Return, Vec::new()),
            Some(_) => {
                let zero = self.null(result);
                self.close(Op::ReturnValue, ids(&[zero]));
            }
        }
        Ok(())
    }

    pub(super) fn function_id(&mut self, function: FunctionId) -> Word {
        *self.functions[function].get_or_insert_with(|| {
            self.waiting_functions.push(function);
            self.editor.fresh()
        })
    }

    fn function(&mut self, function: FunctionId) -> Result {
        let (definition, signature) = (self.definition(function)?, self.module.functions[function].signature);
        ensure!(
            signature.parameters.len() <= MAX_PARAMETERS,
            "'{}' has more than {MAX_PARAMETERS} parameters",
            signature.name
        );
        let (entry_locals, mut parameters) = (std::mem::take(&mut self.locals), Vec::new());
        let mut code = self.segment(|generator| {
            for (parameter, &variable) in signature.parameters.iter().zip(definition.parameters) {
                let (id, ty, class) = (generator.editor.fresh(), generator.ty(parameter.ty), pointer_class(parameter));
                let ty = class.map_or(ty, |class| generator.editor.pointer(class, ty));
                parameters.push(Instruction::new(Op::FunctionParameter, Some(ty), Some(id), Vec::new()));
                generator.relax(id, parameter.precision);
                generator.bindings[variable] = Some(match class {
                    Some(class) => Binding::Memory(id, class),
                    None => generator.local_binding(&generator.module.variables[variable], id),
                });
            }
            generator.body(definition, signature.result)
        })?;
        code.splice(1..1, std::mem::replace(&mut self.locals, entry_locals));
        let (id, result) = (self.function_id(function), self.ty(signature.result));
        self.relax(id, signature.precision);
        self.editor.define_function(id, result, parameters, code);
        Ok(())
    }

    pub(super) fn call(&mut self, callee: &Callee<'a>, arguments: &[Expression<'a>]) -> Result<Word> {
        let selector = if let Target::Subroutine(uniform) = callee.target { self.value(uniform)? } else { 0 };
        let (mut operands, mut outputs) = (Vec::new(), Vec::new());
        for (parameter, argument) in callee.signature.parameters.iter().zip(arguments) {
            operands.push(match pointer_class(parameter) {
                None => self.value(argument)?,
                Some(StorageClass::Function) => {
                    let (pointer, copy) =
                        (self.pointer(argument)?, self.local(parameter.ty, parameter.precision, None));
                    if parameter.direction == Direction::InOut {
                        let value = self.read(Reference::Memory(pointer.clone()), argument.precision)?;
                        self.write(copy, value);
                    }
                    outputs.push((pointer, copy, parameter.ty, argument.ty));
                    copy
                }
                Some(_) => self.pointer(argument).map(|pointer| self.address(&pointer))?,
            });
        }
        let result = match callee.target {
            Target::Function(function) => self.invoke(function, &operands),
            _ => self.dispatch(callee, selector, &operands)?,
        };
        for (pointer, copy, own, wanted) in outputs {
            let ty = self.ty(own);
            let value = self.editor.emit(Op::Load, ty, &[copy]);
            let value = own
                .numeric()
                .zip(wanted.numeric())
                .map_or(value, |(own, wanted)| self.convert(value, own, wanted.scalar));
            self.store(&pointer, value)?;
        }
        Ok(result)
    }

    fn invoke(&mut self, function: FunctionId, arguments: &[Word]) -> Word {
        let signature = self.module.functions[function].signature;
        let (ty, operands) = (self.ty(signature.result), [&[self.function_id(function)], arguments].concat());
        self.at_precision(signature.precision, |generator| generator.editor.emit(Op::FunctionCall, ty, &operands))
    }

    /// Calls the subroutine of this index. Any index that is not one of theirs calls the first.
    fn dispatch(&mut self, callee: &Callee<'a>, selector: Word, arguments: &[Word]) -> Result<Word> {
        let functions =
            self.module.functions.iter().enumerate().filter(|(_, function)| !function.subroutine_types.is_empty());
        let indices: Vec<_> =
            self.interface.subroutines.functions.iter().map(|function| function.index.unwrap_or(0)).collect();
        let choices = functions
            .zip(indices)
            .filter(|((_, function), _)| function.subroutine_types.contains(&callee.signature.name));
        let (functions, cases): (Vec<_>, Vec<_>) =
            choices.map(|((id, _), index)| (id, (index, self.editor.fresh()))).unzip();
        let (merge, mut sources) = (self.editor.fresh(), Vec::new());
        self.switch_on(selector, &cases[1..], cases[0].1, merge)?;
        for (function, (_, label)) in functions.into_iter().zip(cases) {
            self.open(label);
            sources.extend([self.invoke(function, arguments), label]);
            self.jump(merge);
        }
        self.open(merge);
        let ty = self.ty(callee.signature.result);
        Ok(if callee.signature.result == Type::Void { 0 } else { self.editor.emit(Op::Phi, ty, &sources) })
    }
}
