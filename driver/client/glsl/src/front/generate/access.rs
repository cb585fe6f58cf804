//! Parts of variables and of values: finding, loading and storing them.

use rspirv::spirv::{Op, StorageClass, Word};

use super::types::{check_part_count, stored};
use super::{Binding, Generator};
use crate::editor::ids;
use crate::front::declaration::Precision;
use crate::front::typed::{Expression, Kind, Swizzle, Type, Value};
use crate::{Numeric, Result, Scalar};

/// A part of a variable. No instruction is spent on it until it is used.
#[derive(Clone)]
pub struct Pointer<'a> {
    variable: Word,
    class: StorageClass,
    /// Of its images.
    format: u8,
    indices: Vec<Word>,
    /// Of what the indices reach, before any swizzle.
    ty: Type<'a>,
    swizzle: Option<Swizzle>,
}

pub enum Reference<'a> {
    Value(Word),
    Memory(Pointer<'a>),
}

impl<'a> Pointer<'a> {
    fn new(variable: Word, class: StorageClass, ty: Type<'a>) -> Self {
        Self { variable, class, format: 0, indices: Vec::new(), ty, swizzle: None }
    }

    fn then(mut self, index: Word, ty: Type<'a>) -> Self {
        self.indices.push(index);
        Self { ty, swizzle: None, ..self }
    }

    /// A block's aggregates have types of their own, with offsets, so they are moved piece by piece.
    fn is_in_block(&self) -> bool {
        self.class == StorageClass::Uniform
    }
}

impl<'a> Generator<'a> {
    pub(super) fn reference(&mut self, expression: &Expression<'a>) -> Result<Reference<'a>> {
        match (expression.kind, expression.base()) {
            (Kind::Variable(id), _) => Ok(match self.binding(id)? {
                Binding::Value(value) => Reference::Value(value),
                Binding::Memory(memory, class) => {
                    let variable = &self.module.variables[id];
                    Reference::Memory(Pointer {
                        format: variable.qualifiers.format,
                        ..Pointer::new(memory, class, variable.ty)
                    })
                }
            }),
            (_, Some(base)) => self.reference(base).and_then(|whole| self.select(whole, expression)),
            _ => self.value(expression).map(Reference::Value),
        }
    }

    /// Of what the checks have found to be in a variable.
    pub(super) fn pointer(&mut self, expression: &Expression<'a>) -> Result<Pointer<'a>> {
        match self.reference(expression)? {
            Reference::Memory(pointer) => Ok(pointer),
            Reference::Value(_) => Err(format!("a '{}' must be a variable here", expression.ty)),
        }
    }

    /// `whole` stands for the base of `part`.
    pub(super) fn select(&mut self, whole: Reference<'a>, part: &Expression<'a>) -> Result<Reference<'a>> {
        let (base, index) = match part.kind {
            Kind::Member(base, index) => (base.ty, self.scalar(Value::Uint(index).to(Scalar::Int))),
            Kind::Index(base, index) => (base.ty, self.value(index)?),
            Kind::Swizzle(base, _) if base.ty.part_count() == 1 && part.ty == base.ty => return Ok(whole),
            Kind::Swizzle(base, swizzle) => match *swizzle.components() {
                [only] => (base.ty, self.scalar(Value::Int(only.into()))),
                _ => return self.swizzle(whole, base.ty, swizzle, part),
            },
            _ => return Ok(whole),
        };
        // An index that has become known may be out of range, which is undefined but must not fail to compile.
        let last = base.part_count().wrapping_sub(1).min(i32::MAX.cast_unsigned());
        let known = self.known.get(&index).map(|index| index.bits().min(last));
        Ok(match (whole, known) {
            (Reference::Memory(pointer), _) => {
                let index = self.component_index(&pointer, index, known);
                Reference::Memory(pointer.then(index, part.ty))
            }
            (Reference::Value(value), Some(index)) => Reference::Value(
                self.at_precision(part.precision, |generator| generator.extract(value, part.ty, index)),
            ),
            (Reference::Value(value), None) if matches!(base, Type::Numeric(Numeric { columns: 1, .. })) => {
                let ty = self.ty(part.ty);
                Reference::Value(self.editor.emit(Op::VectorExtractDynamic, ty, &[value, index]))
            }
            (Reference::Value(value), None) => {
                Reference::Memory(self.spill(value, base, part.precision).then(index, part.ty))
            }
        })
    }

    /// Looks through the pointer's swizzle, if it has one.
    fn component_index(&mut self, pointer: &Pointer, index: Word, known: Option<u32>) -> Word {
        match (pointer.swizzle, known) {
            (None, None) => index,
            (None, Some(index)) => self.scalar(Value::Int(index.cast_signed())),
            (Some(swizzle), Some(index)) => self.scalar(Value::Int(swizzle.components()[index as usize].into())),
            (Some(swizzle), None) => {
                let choices: Vec<_> = swizzle.components().iter().map(|&at| self.editor.int(at.into())).collect();
                let choices = self.editor.composite(Numeric::vector(Scalar::Int, choices.len() as u8), &choices);
                self.compute(Op::VectorExtractDynamic, Numeric::INT, &[choices, index])
            }
        }
    }

    fn swizzle(
        &mut self,
        whole: Reference<'a>,
        base: Type<'a>,
        swizzle: Swizzle,
        part: &Expression<'a>,
    ) -> Result<Reference<'a>> {
        match whole {
            Reference::Memory(pointer) if base.part_count() > 1 => {
                let swizzle = Some(pointer.swizzle.map_or(swizzle, |inner| swizzle.of(inner)));
                Ok(Reference::Memory(Pointer { swizzle, ..pointer }))
            }
            whole => {
                let (value, base) =
                    (self.read(whole, part.precision)?, base.numeric().expect("only vectors are swizzled"));
                Ok(Reference::Value(
                    self.at_precision(part.precision, |generator| generator.shuffle(value, base, swizzle.components())),
                ))
            }
        }
    }

    pub(super) fn extract(&mut self, whole: Word, ty: Type<'a>, index: u32) -> Word {
        let ty = self.ty(ty);
        self.editor.indexed(Op::CompositeExtract, ty, &[whole], &[index])
    }

    pub(super) fn shuffle(&mut self, value: Word, vector: Numeric, components: &[u8]) -> Word {
        let result = Numeric::vector(vector.scalar, components.len() as u8);
        match *components {
            _ if components.iter().copied().eq(0..vector.rows) => value,
            _ if vector.rows == 1 => self.splat(value, result),
            [only] => self.extract(value, Type::Numeric(result), only.into()),
            _ => {
                let (ty, components) = (self.numeric(result), Vec::from_iter(components.iter().map(|&at| at.into())));
                self.editor.indexed(Op::VectorShuffle, ty, &[value, value], &components)
            }
        }
    }

    /// Only what is in memory can take a variable index.
    fn spill(&mut self, value: Word, ty: Type<'a>, precision: Precision) -> Pointer<'a> {
        if self.editor.global(value).is_some() {
            return Pointer::new(self.table(ty, value), StorageClass::Private, ty);
        }
        let memory = self.local(ty, precision, None);
        self.write(memory, value);
        Pointer::new(memory, StorageClass::Function, ty)
    }

    /// The pointer as a value, without its swizzle.
    pub(super) fn address(&mut self, pointer: &Pointer<'a>) -> Word {
        if pointer.indices.is_empty() {
            return pointer.variable;
        }
        let pointee = match pointer.ty {
            Type::Numeric(numeric) if pointer.is_in_block() => self.numeric(stored(numeric)),
            // Of a block's aggregates, only one block of an array is ever pointed to.
            _ if pointer.is_in_block() => {
                let whole = self.editor.pointee(self.editor.definition(pointer.variable).result_type.unwrap_or(0));
                pointer.indices.iter().fold(whole, |array, _| self.editor.definition(array).operands[0].unwrap_id_ref())
            }
            ty => self.type_with_format(ty, pointer.format),
        };
        let ty = self.editor.pointer(pointer.class, pointee);
        self.editor.emit(Op::AccessChain, ty, &[&[pointer.variable], &pointer.indices[..]].concat())
    }

    fn part(&mut self, pointer: &Pointer<'a>, index: u32) -> Result<Pointer<'a>> {
        self.check_size()?;
        Ok(pointer.clone().then(self.editor.int(index), pointer.ty.part(index)))
    }

    pub(super) fn read(&mut self, reference: Reference<'a>, precision: Precision) -> Result<Word> {
        match reference {
            Reference::Value(value) => Ok(value),
            Reference::Memory(pointer) => self.at_precision(precision, |generator| generator.load(&pointer)),
        }
    }

    pub(super) fn load(&mut self, pointer: &Pointer<'a>) -> Result<Word> {
        let Type::Numeric(numeric) = pointer.ty else {
            let ty = self.type_with_format(pointer.ty, pointer.format);
            if !pointer.is_in_block() {
                let address = self.address(pointer);
                return Ok(self.editor.emit(Op::Load, ty, &[address]));
            }
            check_part_count(pointer.ty)?;
            let parts =
                (0..pointer.ty.part_count()).map(|index| self.part(pointer, index).and_then(|part| self.load(&part)));
            let parts = parts.collect::<Result<Vec<_>>>()?;
            return Ok(self.editor.emit(Op::CompositeConstruct, ty, &parts));
        };
        let (held, address) = (if pointer.is_in_block() { stored(numeric) } else { numeric }, self.address(pointer));
        let value = self.compute(Op::Load, held, &[address]);
        let value = self.convert(value, held, numeric.scalar);
        Ok(pointer.swizzle.map_or(value, |swizzle| self.shuffle(value, numeric, swizzle.components())))
    }

    pub(super) fn write(&mut self, address: Word, value: Word) {
        self.editor.statement(Op::Store, ids(&[address, value]));
    }

    pub(super) fn store(&mut self, pointer: &Pointer<'a>, mut value: Word) -> Result {
        match (pointer.ty, pointer.swizzle) {
            (Type::Numeric(vector), Some(swizzle))
                if matches!(pointer.class, StorageClass::Function | StorageClass::Private) =>
            {
                let source = |at| {
                    swizzle
                        .components()
                        .iter()
                        .position(|&own| own == at)
                        .map_or(at.into(), |from| from as u32 + u32::from(vector.rows))
                };
                let (address, ty) = (self.address(pointer), self.numeric(vector));
                let old = self.editor.emit(Op::Load, ty, &[address]);
                let merged = self.editor.indexed(
                    Op::VectorShuffle,
                    ty,
                    &[old, value],
                    &Vec::from_iter((0..vector.rows).map(source)),
                );
                self.write(address, merged);
            }
            // Other invocations may be writing the other components.
            (_, Some(swizzle)) => self.store_parts(pointer, value, swizzle.components().iter().map(|&at| at.into()))?,
            (Type::Array(_) | Type::Struct(_), _) if pointer.is_in_block() => {
                self.store_parts(pointer, value, 0..pointer.ty.part_count())?
            }
            (ty, None) => {
                if let Some(numeric) = ty.numeric().filter(|_| pointer.is_in_block()) {
                    value = self.convert(value, numeric, stored(numeric).scalar);
                }
                let address = self.address(pointer);
                self.write(address, value);
            }
        }
        Ok(())
    }

    /// Stores each part of the value, in turn, at these indices.
    fn store_parts(&mut self, pointer: &Pointer<'a>, value: Word, indices: impl Iterator<Item = u32>) -> Result {
        for (from, to) in (0..).zip(indices) {
            let part = self.part(pointer, to)?;
            let value = self.extract(value, part.ty, from);
            self.store(&part, value)?;
        }
        Ok(())
    }
}
