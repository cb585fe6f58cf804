//! The fragment shader that does what fixed function would.

use std::fmt::{self, Display, Formatter};

use mgpipe_glsl::assembly::Varyings;

use crate::state::compat::COORDINATE_SETS;
use crate::state::compat::fragment::FogMode;
use crate::state::compat::lighting::ColorControl;
use crate::state::compat::texturing::{Combiner, Function, Operand, Operation, Source};
use crate::state::enable::Capability;
use crate::state::fragment::clamps_fragments;
use crate::state::prelude::*;

/// What a texture's base format gives to the texture functions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Channels {
    Alpha,
    Color,
    Both,
    /// Both, with functions that treat alpha as a colour.
    Intensity,
}

/// An enabled unit with a complete texture.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Texture {
    pub target: u32,
    pub channels: Channels,
    pub is_shadow: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stage {
    texture: Texture,
    function: Function,
    combiners: Option<[Combiner; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    stages: [Option<Stage>; COORDINATE_SETS],
    adds_secondary: bool,
    fog: Option<FogMode>,
    clamps: bool,
}

impl Key {
    pub fn new(state: &GlState, textures: [Option<Texture>; COORDINATE_SETS], has_vertex_shader: bool) -> Self {
        let stage = |index: usize| {
            let (unit, function) = (&state.compat.units[index], state.compat.units[index].function);
            let combiners = matches!(function, Function::Combine | Function::CombineFour).then_some(unit.combiners);
            textures[index].map(|texture| Stage { texture, function, combiners })
        };
        let separates =
            state.enabled(Capability::Lighting) && state.compat.lighting.color_control == ColorControl::Separate;
        Self {
            stages: std::array::from_fn(stage),
            adds_secondary: state.enabled(Capability::ColorSum) || separates && !has_vertex_shader,
            fog: state.enabled(Capability::Fog).then_some(state.compat.fog.mode),
            clamps: clamps_fragments(state),
        }
    }

    pub fn wanted(&self) -> Varyings {
        let coordinate_sets = self.stages.iter().rfold(0, |mask, stage| mask << 1 | u8::from(stage.is_some()));
        Varyings { coordinate_sets, secondary_color: self.adds_secondary, fog: self.fog.is_some() }
    }

    fn stages(&self) -> impl Iterator<Item = (usize, &Stage)> {
        self.stages.iter().enumerate().filter_map(|(unit, stage)| Some((unit, stage.as_ref()?)))
    }

    /// A combiner's result as a `vec4`, of which the caller takes the colour or the alpha. `None` if it reads a unit
    /// that has no texture, which disables the stage.
    fn combine(&self, unit: usize, function: Function, combiner: &Combiner) -> Option<String> {
        let argument = |index: usize| {
            let source = match combiner.sources[index] {
                Source::Texture => format!("texel{unit}"),
                Source::Constant => format!("gl_TextureEnvColor[{unit}]"),
                Source::Primary => "gl_Color".into(),
                Source::Previous => "color".into(),
                Source::Zero => "vec4(0.0)".into(),
                Source::One => "vec4(1.0)".into(),
                other => self.stages[other as usize].map(|_| format!("texel{}", other as usize))?,
            };
            Some(match combiner.operands[index] {
                Operand::Color => source,
                Operand::OneMinusColor => format!("(1.0 - {source})"),
                Operand::Alpha => format!("{source}.aaaa"),
                Operand::OneMinusAlpha => format!("(1.0 - {source}.aaaa)"),
            })
        };
        let product = |first, second| Some(format!("{} * {}", argument(first)?, argument(second)?));
        let dot = || Some(format!("vec4(4.0 * dot({}.rgb - 0.5, {}.rgb - 0.5))", argument(0)?, argument(1)?));
        let has_four = function == Function::CombineFour;
        let value = match combiner.operation {
            Operation::Add if has_four => format!("{} + {}", product(0, 1)?, product(2, 3)?),
            Operation::AddSigned if has_four => format!("{} + {} - 0.5", product(0, 1)?, product(2, 3)?),
            Operation::Replace => argument(0)?,
            Operation::Modulate => product(0, 1)?,
            Operation::Add => format!("{} + {}", argument(0)?, argument(1)?),
            Operation::AddSigned => format!("{} + {} - 0.5", argument(0)?, argument(1)?),
            Operation::Subtract => format!("{} - {}", argument(0)?, argument(1)?),
            Operation::Interpolate => format!("mix({}, {}, {})", argument(1)?, argument(0)?, argument(2)?),
            Operation::Dot3Rgb | Operation::Dot3Rgba => dot()?,
            Operation::UnscaledDot3Rgb | Operation::UnscaledDot3Rgba => return dot(),
            Operation::ModulateAdd => format!("{} + {}", product(0, 2)?, argument(1)?),
            Operation::ModulateSignedAdd => format!("{} + {} - 0.5", product(0, 2)?, argument(1)?),
            Operation::ModulateSubtract => format!("{} - {}", product(0, 2)?, argument(1)?),
        };
        Some(format!("(({value}) * {}.0)", combiner.scale))
    }

    /// The colour and the alpha after a stage, each as part of a `vec4`.
    fn apply(&self, unit: usize, stage: &Stage) -> Option<[String; 2]> {
        if let Some([color, alpha]) = &stage.combiners {
            let alpha = if matches!(color.operation, Operation::Dot3Rgba | Operation::UnscaledDot3Rgba) {
                color
            } else {
                alpha
            };
            return Some([self.combine(unit, stage.function, color)?, self.combine(unit, stage.function, alpha)?]);
        }
        let (texel, kept) = (format!("texel{unit}"), || String::from("color"));
        let modulated = || format!("(color * {texel})");
        let full = match stage.function {
            Function::Replace => texel.clone(),
            Function::Modulate | Function::Combine | Function::CombineFour => modulated(),
            Function::Decal => format!("mix(color, {texel}, {texel}.a)"),
            Function::Blend => format!("mix(color, gl_TextureEnvColor[{unit}], {texel})"),
            Function::Add => format!("(color + {texel})"),
        };
        let alpha = match (stage.function, stage.texture.channels) {
            (Function::Decal, _) | (_, Channels::Color) => kept(),
            (Function::Replace, _) | (_, Channels::Intensity) => full.clone(),
            _ => modulated(),
        };
        Some([if stage.texture.channels == Channels::Alpha { kept() } else { full }, alpha])
    }

    fn clamped(&self, value: &str) -> String {
        if self.clamps { format!("clamp({value}, 0.0, 1.0)") } else { value.into() }
    }
}

impl Texture {
    /// The sampler's type, and the function that reads it.
    fn sampling(&self) -> (&'static str, &'static str) {
        match (self.target, self.is_shadow) {
            (gl::TEXTURE_1D, false) => ("sampler1D", "texture1DProj"),
            (gl::TEXTURE_1D, true) => ("sampler1DShadow", "shadow1DProj"),
            (gl::TEXTURE_2D, false) => ("sampler2D", "texture2DProj"),
            (gl::TEXTURE_2D, true) => ("sampler2DShadow", "shadow2DProj"),
            (gl::TEXTURE_RECTANGLE, false) => ("sampler2DRect", "texture2DRectProj"),
            (gl::TEXTURE_RECTANGLE, true) => ("sampler2DRectShadow", "shadow2DRectProj"),
            (gl::TEXTURE_3D, _) => ("sampler3D", "texture3DProj"),
            _ => ("samplerCube", "textureCube"),
        }
    }
}

/// The shader's source. The sampler of unit `n` is `unitn`.
impl Display for Key {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "#version 120\n#extension GL_ARB_texture_rectangle : enable")?;
        for (unit, stage) in self.stages() {
            writeln!(out, "uniform {} unit{unit};", stage.texture.sampling().0)?;
        }
        writeln!(out, "void main() {{\nvec4 color = gl_Color;")?;
        for (unit, Stage { texture, .. }) in self.stages() {
            let part = if texture.target == gl::TEXTURE_CUBE_MAP { ".stp" } else { "" };
            let texel = format!("{}(unit{unit}, gl_TexCoord[{unit}]{part})", texture.sampling().1);
            writeln!(out, "vec4 texel{unit} = {texel};")?;
        }
        for [color, alpha] in self.stages().filter_map(|(unit, stage)| self.apply(unit, stage)) {
            writeln!(out, "color = {};", self.clamped(&format!("vec4({color}.rgb, {alpha}.a)")))?;
        }
        if self.adds_secondary {
            writeln!(out, "color.rgb = {};", self.clamped("color.rgb + gl_SecondaryColor.rgb"))?;
        }
        if let Some(mode) = self.fog {
            writeln!(out, "{}", mode.statement("color"))?;
        }
        writeln!(out, "gl_FragColor = color;\n}}")
    }
}
