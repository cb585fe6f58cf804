//! Gives built-ins GL's meaning where Vulkan's differs.

use super::{Built, DEPTH_IS_ZERO_TO_ONE, DRAW_IS_INDEXED, Shader, Variable};
use rspirv::{
    dr::{Builder, Instruction, Operand},
    spirv::{BuiltIn, Capability, Decoration, Op, StorageClass, Word},
};

impl Shader {
    fn switch(&mut self, number: u32) -> Word {
        let boolean = self.0.type_bool();
        let switch = self.0.spec_constant_false(boolean);
        self.0.decorate(switch, Decoration::SpecId, [Operand::LiteralBit32(number)]);
        switch
    }

    /// Where only a vertex shader may write a point's size, the points of later stages have the size 1.
    pub fn drop_point_size(&mut self) {
        let Some(size) = self.built_in(BuiltIn::PointSize, StorageClass::Output) else { return };
        self.move_variable(size.id, size.holds, StorageClass::Private);
        let needless = [Capability::GeometryPointSize, Capability::TessellationPointSize].map(Operand::from);
        self.0.module_mut().capabilities.retain(|declared| !needless.contains(&declared.operands[0]));
    }

    /// Makes the shader read, in place of an input, what `correct` makes of its value.
    fn correct_input(&mut self, input: Variable, correct: impl FnOnce(&mut Builder, Word) -> Built<Word>) -> Built {
        let Some(main) = self.main() else { return Ok(()) };
        self.retype_pointers(input.id, StorageClass::Private);
        let corrected = self.0.id();
        self.declare(corrected, input.holds, StorageClass::Private);
        let takes_input =
            |code: &Instruction| code.class.opcode != Op::ExtInst && code.operands.contains(&Operand::IdRef(input.id));
        for operand in self.code_mut().filter(|code| takes_input(code)).flat_map(|code| &mut code.operands) {
            if *operand == Operand::IdRef(input.id) {
                *operand = Operand::IdRef(corrected);
            }
        }
        let entry = &self.module().functions[main].blocks[0].instructions;
        let start = entry.iter().rposition(|code| code.class.opcode == Op::Variable).map_or(0, |last| last + 1);
        self.insert([main, 0, start], |builder| {
            let value = builder.load(input.holds, None, input.id, None, [])?;
            let value = correct(builder, value)?;
            builder.store(corrected, value, None, [])
        })
    }

    /// Rows run upwards here, so Vulkan's point coordinate starts at GL's bottom.
    pub fn flip_point_coordinate(&mut self) -> Built {
        let Some(input) = self.built_in(BuiltIn::PointCoord, StorageClass::Input) else { return Ok(()) };
        let float = self.0.type_float(32, None);
        let one = self.0.constant_bit32(float, 1.0_f32.to_bits());
        self.correct_input(input, |builder, coordinate| {
            let t = builder.composite_extract(float, None, coordinate, [1])?;
            let flipped = builder.f_sub(float, None, one, t)?;
            builder.composite_insert(input.holds, None, flipped, coordinate, [1])
        })
    }

    /// Vulkan counts instances from the first instance, and GL from 0.
    pub fn subtract_first_instance(&mut self) -> Built {
        let Some(index) = self.built_in(BuiltIn::InstanceIndex, StorageClass::Input) else { return Ok(()) };
        let base = self.built_in(BuiltIn::BaseInstance, StorageClass::Input).unwrap_or_else(|| {
            self.0.capability(Capability::DrawParameters);
            self.0.extension("SPV_KHR_shader_draw_parameters");
            self.add_varying(index.holds, StorageClass::Input, Decoration::BuiltIn, BuiltIn::BaseInstance.into())
        });
        self.correct_input(index, |builder, value| {
            let first = builder.load(base.holds, None, base.id, None, [])?;
            builder.i_sub(index.holds, None, value, first)
        })
    }

    /// Without indices, Vulkan's base vertex is the first vertex, and GL's is 0.
    pub fn zero_unindexed_base_vertex(&mut self) -> Built {
        let Some(base) = self.built_in(BuiltIn::BaseVertex, StorageClass::Input) else { return Ok(()) };
        let (is_indexed, zero) = (self.switch(DRAW_IS_INDEXED), self.0.constant_bit32(base.holds, 0));
        self.correct_input(base, |builder, value| builder.select(base.holds, None, is_indexed, value, zero))
    }

    /// Maps clip-space z from -w..w to Vulkan's 0..w.
    pub fn remap_depth(&mut self) -> Built {
        let Some(position) = self.built_in(BuiltIn::Position, StorageClass::Output) else { return Ok(()) };
        let (is_ready, float) = (self.switch(DEPTH_IS_ZERO_TO_ONE), self.0.type_float(32, None));
        let half = self.0.constant_bit32(float, 0.5_f32.to_bits());
        let remap = |builder: &mut Builder| {
            let original = builder.load(position.holds, None, position.id, None, [])?;
            let z = builder.composite_extract(float, None, original, [2])?;
            let w = builder.composite_extract(float, None, original, [3])?;
            let sum = builder.f_add(float, None, z, w)?;
            let mean = builder.f_mul(float, None, sum, half)?;
            let z = builder.select(float, None, is_ready, z, mean)?;
            let remapped = builder.composite_insert(position.holds, None, z, original, [2])?;
            builder.store(position.id, remapped, None, [])?;
            Ok(original)
        };
        // Programs emit one position twice, though GL leaves it undefined after the first.
        self.at_exits(remap, |builder, original| builder.store(position.id, original, None, []))
    }
}
