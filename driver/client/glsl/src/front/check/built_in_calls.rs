//! What built-in functions demand beyond their signatures, and their folding.

use rspirv::spirv::Op;

use super::Checker;
use super::expressions::{constants, highest_precision};
use crate::front::built_ins::Operation;
use crate::front::built_ins::formats::Format;
use crate::front::built_ins::textures::Lookup;
use crate::front::declaration::{Precision, Storage};
use crate::front::features::Feature;
use crate::front::fold;
use crate::front::place::{Place, fail, require};
use crate::front::syntax::tree::{Name, Words};
use crate::front::typed::{Binary, Callee, Contents, Expression, Kind, Type, Variable};
use crate::{Result, Stage};

impl<'a> Checker<'a> {
    pub(super) fn built_in_call(
        &mut self,
        callee: Callee<'a>,
        operation: Operation,
        arguments: &[Expression<'a>],
        place: Place,
    ) -> Result<Expression<'a>> {
        let (ty, name) = (callee.signature.result, Name { text: callee.signature.name, place });
        match (operation, arguments) {
            (Operation::FixedTransform, _) => {
                let [matrix, vertex] =
                    ["gl_ModelViewProjectionMatrix", "gl_Vertex"].map(|text| self.name(Name { text, place }));
                return self.binary(Binary::Multiply, [matrix?, vertex?], place);
            }
            (Operation::Texture(lookup), _) => self.check_lookup(lookup, ty, arguments, name)?,
            (Operation::Image(op), [image, ..]) => self.check_image(op, image, name)?,
            (Operation::Atomic(op), [target, ..]) => self.check_atomic(op, target, name)?,
            (Operation::Interpolate(_), [input, ..]) => self.check_interpolant(input, name)?,
            (Operation::Emit(_), [stream]) => {
                let Some([stream]) = stream.constant() else { fail!(place, "the stream of '{name}' must be constant") };
                self.highest_stream = self.highest_stream.max(stream.bits());
            }
            (Operation::Barrier, _) if self.stage == Stage::TessControl => {
                let is_plain = self
                    .shader
                    .body
                    .is_some_and(|body| body.signature.name == "main" && !body.within.control_flow && !body.has_return);
                require!(
                    place,
                    is_plain,
                    "'barrier' must be in 'main', outside all control flow and before any return"
                );
            }
            _ => {}
        }
        self.effects += usize::from(operation.has_effects());
        let precision = match operation {
            _ if !self.language.is_es() || ty.holds(Contents::BOOL) => Precision::Unspecified,
            Operation::Texture(Lookup::Sample { .. } | Lookup::Fetch { .. } | Lookup::Gather { .. })
            | Operation::Image(Op::ImageRead) => arguments[0].precision,
            _ if operation.follows_precision() => highest_precision(arguments),
            _ => Precision::Highp,
        };
        match ty
            .numeric()
            .zip(constants(arguments))
            .and_then(|(result, constants)| fold::call(operation, result, &constants))
        {
            Some(values) => self.constant(ty, precision, &values, place),
            None => Ok(Expression { ty, precision, kind: Kind::Call(self.keep(callee), self.keep_all(arguments)) }),
        }
    }

    fn root(&self, part: &Expression) -> Option<&Variable<'a>> {
        part.root().map(|id| &self.module.variables[id])
    }

    fn check_lookup(&mut self, lookup: Lookup, result: Type, arguments: &[Expression], name: Name) -> Result {
        let (place, is_shadow) = (name.place, matches!(arguments[0].ty, Type::Sampler(texture) if texture.shadow));
        // Only a bias may follow the offset.
        let last_integers =
            || arguments.iter().rfind(|argument| argument.ty.holds(Contents::INTEGER)).and_then(Expression::constant);
        match lookup {
            Lookup::Sample { offset: true, .. } | Lookup::Fetch { offset: true } => {
                let Some(offset) = last_integers() else { fail!(place, "the offset of '{name}' must be constant") };
                let (least, most) = self.limits.texel_offsets;
                let is_near = offset.iter().all(|axis| (least.into()..=most.into()).contains(&axis.integer()));
                require!(place, is_near, "the offset of '{name}' must be from {least} to {most}");
            }
            Lookup::Gather { offsets } => {
                let mut rest = arguments[2 + usize::from(is_shadow)..].iter();
                if offsets > 0 && rest.next().and_then(Expression::constant).is_none() {
                    require!(place, offsets == 1, "the offsets of '{name}' must be constant");
                    self.language.require(Feature::FullGather, place, "a variable offset")?;
                }
                let is_component =
                    |component: &Expression| component.constant().is_some_and(|number| number[0].bits() < 4);
                require!(place, rest.all(is_component), "the component of '{name}' must be a constant from 0 to 3");
            }
            _ => {}
        }
        self.module.interface.has_shadow_vectors |=
            is_shadow && matches!(lookup, Lookup::Sample { .. }) && result != Type::FLOAT;
        Ok(())
    }

    fn check_image(&self, op: Op, image: &Expression, name: Name) -> Result {
        let refused = match op {
            Op::ImageQuerySize | Op::ImageQuerySamples => Words::empty(),
            Op::ImageRead => Words::WRITEONLY,
            Op::ImageWrite => Words::READONLY,
            _ => Words::READONLY | Words::WRITEONLY,
        };
        let found = self.memory(image) & refused;
        require!(name.place, found.is_empty(), "'{name}' cannot take an image that is '{found}'");
        Ok(())
    }

    fn check_atomic(&self, op: Op, target: &Expression, name: Name) -> Result {
        let root = self.root(target);
        match target.ty {
            Type::Counter => Ok(()),
            Type::Image(_) => {
                let format = root.and_then(|variable| Format::numbered(variable.qualifiers.format));
                require!(
                    name.place,
                    format.is_none_or(Format::is_one_word),
                    "'{name}' needs an image of 32-bit texels"
                );
                self.check_image(op, target, name)
            }
            _ => {
                let is_shared =
                    root.is_some_and(|variable| variable.is(Storage::Buffer) || variable.is(Storage::Shared));
                require!(name.place, is_shared, "'{name}' needs a buffer variable or a shared one");
                Ok(())
            }
        }
    }

    fn check_interpolant(&self, input: &Expression, name: Name) -> Result {
        let is_allowed = |part: &Expression| match part.kind {
            Kind::Swizzle(..) => self.language.version.at_least(440, 0),
            Kind::Member(base, _) => !self.language.is_es() || base.ty.block().is_some(),
            _ => true,
        };
        let is_input =
            self.root(input).is_some_and(|variable| variable.is(Storage::Input)) && input.path().all(is_allowed);
        require!(name.place, is_input, "'{name}' needs an input, or an element of one");
        Ok(())
    }
}
