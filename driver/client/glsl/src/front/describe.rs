//! Turns variables of the typed tree into the declarations that linking reads.

use super::declaration::{self, Aggregate, Element, Field, Qualifiers, Storage, Strides};
use super::subroutines;
use super::typed::{Length, Type, Value, Variable};
use crate::{Basic, Numeric, Scalar, Stage};

pub fn field(name: &str, ty: Type, qualifiers: Qualifiers) -> Field {
    let element = match ty.innermost() {
        Type::Numeric(numeric) => Element::Basic(Basic::Numeric(numeric)),
        Type::Sampler(texture) => Element::Basic(Basic::Sampler(texture)),
        Type::Image(texture) => Element::Basic(Basic::Image(texture)),
        Type::Counter => Element::Basic(Basic::AtomicCounter),
        Type::Struct(structure) => {
            let members = structure.members.iter().map(|member| field(member.name, member.ty, member.qualifiers.get()));
            let aggregate = Aggregate { name: structure.name.to_owned(), members: members.collect() };
            if structure.is_block { Element::Block(aggregate) } else { Element::Struct(aggregate) }
        }
        // A subroutine uniform holds its function's index.
        _ => Element::Basic(Basic::Numeric(Numeric::UINT)),
    };
    let dimensions = ty.arrays().map(|array| array.count()).collect();
    Field { name: name.to_owned(), dimensions, strides: Strides::default(), qualifiers, element }
}

pub fn variable(variable: &Variable, storage: Storage, stage: Stage) -> declaration::Variable {
    let mut field = field(variable.name, variable.ty, variable.qualifiers);
    if matches!(variable.ty.innermost(), Type::Subroutine(_)) {
        (field.name, field.qualifiers.location) = (subroutines::hidden_name(stage, variable.name), None);
    }
    let bits = |value: &Value| match value.scalar() {
        Scalar::Float | Scalar::Double => value.real().to_bits(),
        _ => value.bits().into(),
    };
    declaration::Variable {
        storage,
        used: variable.named,
        implicitly_sized: variable.ty.array().is_some_and(|array| matches!(array.length.get(), Length::Implicit(_))),
        reached_length: 0,
        initial: variable.initializer.and_then(|value| value.constant()).into_iter().flatten().map(bits).collect(),
        field,
    }
}
