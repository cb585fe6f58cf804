//! Gives each variable its home, when code first reaches it.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass, Word};

use super::{Binding, Generator};
use crate::front::declaration::{Precision, Storage};
use crate::front::describe;
use crate::front::typed::{Contents, Expression, Home, Type, Value, Variable, VariableId};
use crate::{Result, Stage};

impl<'a> Generator<'a> {
    pub(super) fn describe_interface(&mut self) {
        for (id, variable) in self.module.variables.iter().enumerate() {
            match variable.home {
                // Shared memory counts only if it is used.
                Home::Interface(storage) if storage != Storage::Shared => self.describe(id, storage),
                _ => {}
            }
        }
    }

    fn describe(&mut self, id: VariableId, storage: Storage) {
        let mut described = describe::variable(&self.module.variables[id], storage, self.stage);
        described.field.qualifiers.invariant |= self.interface.all_invariant && storage == Storage::Output;
        self.declarations[id] = self.interface.variables.len();
        self.interface.variables.push(described);
    }

    /// Linking looks at inputs and outputs that no code uses too, and in ES at such blocks.
    pub(super) fn declare_unreached(&mut self, is_es: bool) {
        for (id, variable) in self.module.variables.iter().enumerate() {
            let class = match variable.home {
                _ if self.bindings[id].is_some() => continue,
                Home::Interface(Storage::Input) => StorageClass::Input,
                Home::Interface(Storage::Output) => StorageClass::Output,
                _ if is_es && variable.ty.block().is_some() => StorageClass::Uniform,
                _ => continue,
            };
            self.interface.variables[self.declarations[id]].used = false;
            self.declare_root(id, class);
        }
        self.roots.sort_by_key(|root| root.1);
    }

    pub(super) fn binding(&mut self, id: VariableId) -> Result<Binding> {
        if let Some(binding) = self.bindings[id] {
            return Ok(binding);
        }
        let variable = &self.module.variables[id];
        let binding = match variable.home {
            // Its declaration has been jumped over.
            Home::Local => self.uninitialized_local(variable),
            Home::Global => self.global(id, variable)?,
            Home::Interface(Storage::Shared) => {
                self.describe(id, Storage::Shared);
                Binding::Memory(
                    self.module_variable(variable.ty, StorageClass::Workgroup, None),
                    StorageClass::Workgroup,
                )
            }
            Home::Interface(storage) => {
                self.require_for_built_in(variable);
                let class = match storage {
                    Storage::Input => StorageClass::Input,
                    Storage::Output => StorageClass::Output,
                    _ if variable.ty.block().is_some() => StorageClass::Uniform,
                    _ => StorageClass::UniformConstant,
                };
                Binding::Memory(self.declare_root(id, class), class)
            }
        };
        self.bindings[id] = Some(binding);
        Ok(binding)
    }

    fn declare_root(&mut self, id: VariableId, class: StorageClass) -> Word {
        let (variable, index) = (&self.module.variables[id], self.declarations[id]);
        let ty = if class == StorageClass::Uniform {
            let kind = if variable.is(Storage::Buffer) { Decoration::BufferBlock } else { Decoration::Block };
            self.block_type(&self.interface.variables[index].field.clone(), kind)
        } else {
            self.type_with_format(variable.ty, variable.qualifiers.format)
        };
        if variable.ty.holds(Contents::IMAGE) && variable.qualifiers.format == 0 {
            self.editor.require(Capability::StorageImageWriteWithoutFormat);
            if variable.ty.holds(Contents::STRUCT) {
                self.editor.require(Capability::StorageImageReadWithoutFormat);
            }
        }
        let root = self.editor.fresh();
        self.roots.push((root, index));
        self.editor.variable(root, class, ty)
    }

    fn require_for_built_in(&mut self, variable: &Variable) {
        let is_before_geometry = self.stage < Stage::Geometry;
        let (capability, extension) = match variable.name {
            "gl_Layer" | "gl_ViewportIndex" if is_before_geometry => {
                (Capability::ShaderViewportIndexLayerEXT, Some("SPV_EXT_shader_viewport_index_layer"))
            }
            "gl_Layer" | "gl_PrimitiveID" if self.stage == Stage::Fragment => (Capability::Geometry, None),
            "gl_ViewportIndex" => (Capability::MultiViewport, None),
            "gl_SampleID" | "gl_SamplePosition" => (Capability::SampleRateShading, None),
            "gl_BaseVertex" | "gl_BaseInstance" | "gl_DrawID" => {
                (Capability::DrawParameters, Some("SPV_KHR_shader_draw_parameters"))
            }
            "gl_FragStencilRefARB" => (Capability::StencilExportEXT, Some("SPV_EXT_shader_stencil_export")),
            _ => return,
        };
        self.editor.require(capability);
        extension.into_iter().for_each(|name| self.editor.require_extension(name));
    }

    fn module_variable(&mut self, ty: Type<'a>, class: StorageClass, initial: Option<Word>) -> Word {
        let (id, ty) = (self.editor.fresh(), self.ty(ty));
        let pointer = self.editor.pointer(class, ty);
        self.editor.define(
            id,
            Op::Variable,
            Some(pointer),
            [class.into()].into_iter().chain(initial.map(Operand::IdRef)).collect(),
        )
    }

    fn global(&mut self, id: VariableId, variable: &Variable<'a>) -> Result<Binding> {
        let initial = match variable.initializer.map(|value| value.constant()) {
            Some(Some(values)) if !variable.written => return self.constant_binding(variable, values),
            Some(Some(values)) => Some(self.constant(variable.ty, values)?),
            Some(None) => {
                self.waiting_initializers.push(id);
                None
            }
            None => self.zero_for(variable),
        };
        let memory = self.module_variable(variable.ty, StorageClass::Private, initial);
        self.relax(memory, variable.qualifiers.precision);
        Ok(Binding::Memory(memory, StorageClass::Private))
    }

    /// GLSL leaves a variable undefined until it is written. Most drivers give zero, and shaders come to rely on it.
    fn zero_for(&mut self, variable: &Variable<'a>) -> Option<Word> {
        variable.ty.numeric().map(|_| self.null(variable.ty))
    }

    fn constant_binding(&mut self, variable: &Variable<'a>, values: &[Value]) -> Result<Binding> {
        let constant = self.constant(variable.ty, values)?;
        let is_indexed = variable.needs_memory && variable.ty.holds(Contents::ARRAY | Contents::MATRIX);
        Ok(if is_indexed {
            Binding::Memory(self.table(variable.ty, constant), StorageClass::Private)
        } else {
            Binding::Value(constant)
        })
    }

    pub(super) fn table(&mut self, ty: Type<'a>, constant: Word) -> Word {
        if let Some(&table) = self.tables.get(&constant) {
            return table;
        }
        let table = self.module_variable(ty, StorageClass::Private, Some(constant));
        self.tables.insert(constant, table);
        table
    }

    pub(super) fn local(&mut self, ty: Type<'a>, precision: Precision, initial: Option<Word>) -> Word {
        let (id, ty, class) = (self.editor.fresh(), self.ty(ty), StorageClass::Function);
        let operands = [class.into()].into_iter().chain(initial.map(Operand::IdRef)).collect();
        self.locals.push(Instruction::new(Op::Variable, Some(self.editor.pointer(class, ty)), Some(id), operands));
        self.relax(id, precision);
        id
    }

    fn uninitialized_local(&mut self, variable: &Variable<'a>) -> Binding {
        let zero = self.zero_for(variable);
        Binding::Memory(self.local(variable.ty, variable.qualifiers.precision, zero), StorageClass::Function)
    }

    pub(super) fn declare_local(&mut self, id: VariableId, initializer: Option<&Expression<'a>>) -> Result {
        let variable = &self.module.variables[id];
        self.bindings[id] = Some(match (initializer, initializer.and_then(Expression::constant)) {
            (None, _) => self.uninitialized_local(variable),
            (_, Some(values)) if !variable.written => self.constant_binding(variable, values)?,
            (Some(initializer), _) => {
                let value = self.value(initializer)?;
                self.local_binding(variable, value)
            }
        });
        Ok(())
    }

    /// For a local or a parameter that starts with this value.
    pub(super) fn local_binding(&mut self, variable: &Variable<'a>, value: Word) -> Binding {
        if !variable.written && !variable.needs_memory {
            return Binding::Value(value);
        }
        let memory = self.local(variable.ty, variable.qualifiers.precision, None);
        self.write(memory, value);
        Binding::Memory(memory, StorageClass::Function)
    }
}
