//! Clip distances on a device without them: they travel as two varyings, and the fragment shader discards.

use super::{Built, Shader, Variable};
use rspirv::{
    dr::{Builder, Operand},
    spirv::{BuiltIn, Capability, Decoration, FunctionControl, Op, SelectionControl, StorageClass},
};

impl Shader {
    fn add_distances(&mut self, class: StorageClass, first_location: u32) -> [Variable; 2] {
        let float = self.0.type_float(32, None);
        let vector = self.0.type_vector(float, 4);
        [0, 1].map(|index| {
            self.add_varying(vector, class, Decoration::Location, Operand::LiteralBit32(first_location + index))
        })
    }

    /// Sends the shader's clip distances to two locations, and says whether it has any.
    pub fn export_clip_distances(&mut self, first_location: u32) -> Built<bool> {
        let Some(distances) = self.built_in(BuiltIn::ClipDistance, StorageClass::Output) else { return Ok(false) };
        let array = self.global(distances.holds).filter(|array| array.class.opcode == Op::TypeArray);
        let length = array.and_then(|array| self.global(array.operands[1].id_ref_any()?)?.operands.first());
        let Some(&Operand::LiteralBit32(count)) = length else { return Ok(false) };
        self.move_variable(distances.id, distances.holds, StorageClass::Private);
        self.0.module_mut().capabilities.retain(|declared| declared.operands != [Capability::ClipDistance.into()]);

        let outputs = self.add_distances(StorageClass::Output, first_location);
        let float = self.0.type_float(32, None);
        let inside = self.0.constant_bit32(float, 1.0_f32.to_bits());
        let export = |builder: &mut Builder| {
            let all = builder.load(distances.holds, None, distances.id, None, [])?;
            for (first, output) in [0, 4].into_iter().zip(outputs) {
                let distance = |index| {
                    if index < count { builder.composite_extract(float, None, all, [index]) } else { Ok(inside) }
                };
                let four: Vec<_> = (first..first + 4).map(distance).collect::<Built<_>>()?;
                let vector = builder.composite_construct(output.holds, None, four)?;
                builder.store(output.id, vector, None, [])?;
            }
            Ok(all)
        };
        self.at_exits(export, |_, _| Ok(()))?;
        Ok(true)
    }

    /// Discards each fragment with a negative distance. It does so last, so that its neighbours' derivatives are right.
    pub fn discard_clipped_fragments(&mut self, first_location: u32) -> Built {
        let inputs = self.add_distances(StorageClass::Input, first_location);
        let builder = &mut self.0;
        let (void, boolean, zeroes) =
            (builder.type_void(), builder.type_bool(), builder.constant_null(inputs[0].holds));
        let (booleans, signature) = (builder.type_vector(boolean, 4), builder.type_function(void, []));
        let clip = builder.begin_function(void, None, FunctionControl::NONE, signature)?;
        builder.begin_block(None)?;
        for input in inputs {
            let distances = builder.load(input.holds, None, input.id, None, [])?;
            let negatives = builder.f_ord_less_than(booleans, None, distances, zeroes)?;
            let is_outside = builder.any(boolean, None, negatives)?;
            let (outside, inside) = (builder.id(), builder.id());
            builder.selection_merge(inside, SelectionControl::NONE)?;
            builder.branch_conditional(is_outside, outside, inside, [])?;
            builder.begin_block(Some(outside))?;
            builder.kill()?;
            builder.begin_block(Some(inside))?;
        }
        builder.ret()?;
        builder.end_function()?;
        self.at_exits(|builder| builder.function_call(void, None, clip, []), |_, _| Ok(()))
    }
}
