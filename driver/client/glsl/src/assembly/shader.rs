//! Writes the GLSL for a program.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::opcodes::{Form, PRELUDE};
use super::tree::{Attribute, Instruction, Output, Program, Register, Selector, Source, Swizzle};
use super::{Assembled, Parameter, Usage, Varyings};
use crate::Stage;

const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fog {
    Linear,
    Exponential,
    ExponentialSquared,
}

impl Fog {
    /// The GLSL statement that blends the `vec4` of this name with the fog.
    pub fn statement(self, color: &str) -> String {
        let clearness = match self {
            // Fog that starts where it ends has an infinite scale, which would make a NaN there.
            Self::Linear => "(gl_Fog.end - gl_FogFragCoord) * (gl_Fog.end == gl_Fog.start ? 1.0 : gl_Fog.scale)",
            Self::Exponential => "exp(-gl_Fog.density * gl_FogFragCoord)",
            Self::ExponentialSquared => "exp(-gl_Fog.density * gl_Fog.density * gl_FogFragCoord * gl_FogFragCoord)",
        };
        format!("{color}.rgb = mix(gl_Fog.color.rgb, {color}.rgb, clamp({clearness}, 0.0, 1.0));")
    }
}

struct Writer<'a> {
    program: &'a Program,
    /// The elements of the shader's array: the indexed arrays, whole, and then any others that are read.
    parameters: Vec<Parameter>,
    places: HashMap<Parameter, usize>,
    /// By array, where it starts if it is indexed.
    starts: Vec<usize>,
    attributes: BTreeSet<Attribute>,
    /// Each result's variable, and the components that are written. GLSL's own are written last.
    outputs: BTreeMap<Output, (String, u8)>,
}

pub fn write(program: &Program, usage: Usage) -> Assembled {
    let (mut parameters, mut starts) = (Vec::new(), Vec::new());
    for array in &program.arrays {
        starts.push(parameters.len());
        parameters.extend(array.is_indexed.then_some(&array.elements).into_iter().flatten());
    }
    let places = parameters.iter().copied().zip(0..).collect();
    let mut writer =
        Writer { program, parameters, places, starts, attributes: BTreeSet::new(), outputs: BTreeMap::new() };
    let body: Vec<_> = program.instructions.iter().map(|instruction| writer.instruction(instruction)).collect();
    let generic = |&attribute| match attribute {
        Attribute::Generic(index) => Some((writer.attribute(attribute), index)),
        _ => None,
    };
    let attributes: Vec<_> = writer.attributes.iter().filter_map(generic).collect();
    let lines = [writer.declarations(&attributes), body, writer.ending()];
    let reads = |attribute| writer.attributes.contains(&attribute);
    let varyings = Varyings {
        coordinate_sets: (0..u8::BITS).map(|set| u8::from(reads(Attribute::Coordinates(set))) << set).sum(),
        secondary_color: reads(Attribute::SecondaryColor),
        fog: reads(Attribute::FogCoordinate) || program.choices.fog.is_some(),
    };
    Assembled { source: lines.concat().join("\n"), parameters: writer.parameters, attributes, varyings, usage }
}

impl Writer<'_> {
    /// All that comes before the first instruction.
    fn declarations(&self, generic: &[(String, u32)]) -> Vec<String> {
        let Program { choices, targets, temporaries, address_registers, .. } = self.program;
        let mut lines = vec![String::from("#version 120")];
        let conventions =
            [(choices.origin_upper_left, "origin_upper_left"), (choices.pixel_center_integer, "pixel_center_integer")];
        let conventions: Vec<_> = conventions.iter().filter(|it| it.0).map(|it| it.1).collect();
        if !conventions.is_empty() {
            lines.push("#extension GL_ARB_fragment_coord_conventions : require".into());
            lines.push(format!("layout({}) in vec4 gl_FragCoord;", conventions.join(", ")));
        }
        lines.extend(
            (!self.parameters.is_empty()).then(|| format!("uniform vec4 parameters[{}];", self.parameters.len())),
        );
        lines.extend(targets.iter().map(|(unit, target)| format!("uniform {} unit{unit};", target.sampler)));
        lines.extend(generic.iter().map(|(name, _)| format!("attribute vec4 {name};")));
        lines.push(format!("{PRELUDE}void main() {{\nbool killed = false;"));
        lines.extend((0..*temporaries).map(|index| format!("vec4 temporary{index} = vec4(0.0);")));
        lines.extend((0..*address_registers).map(|index| format!("int address{index} = 0;")));
        lines.extend(self.outputs.values().map(|(name, _)| format!("vec4 {name} = vec4(0.0, 0.0, 0.0, 1.0);")));
        lines
    }

    /// A killed fragment runs on to here, so that its neighbours' lookups have their derivatives.
    fn ending(&self) -> Vec<String> {
        let (choices, mut lines) = (&self.program.choices, Vec::new());
        for (&output, (name, written)) in &self.outputs {
            if let (Output::FragmentColor(_), Some(fog)) = (output, choices.fog) {
                lines.extend([format!("{name} = clamp({name}, 0.0, 1.0);"), fog.statement(name)]);
            }
            lines.push(match output {
                Output::Position => format!("gl_Position = {name};"),
                Output::VertexColor { is_back, is_secondary } => {
                    let side = if is_back { "Back" } else { "Front" };
                    format!("gl_{side}{}Color = {name};", if is_secondary { "Secondary" } else { "" })
                }
                Output::FogCoordinate => format!("gl_FogFragCoord = {name}.x;"),
                Output::PointSize => format!("gl_PointSize = clamp({name}.x, gl_Point.sizeMin, gl_Point.sizeMax);"),
                Output::Coordinates(set) => format!("gl_TexCoord[{set}] = {name};"),
                Output::FragmentColor(buffer) if choices.draw_buffers => format!("gl_FragData[{buffer}] = {name};"),
                Output::FragmentColor(_) => format!("gl_FragColor = {name};"),
                Output::Depth if written & 1 << 2 == 0 => continue,
                Output::Depth => format!("gl_FragDepth = clamp({name}.z, 0.0, 1.0);"),
            });
        }
        if choices.position_invariant {
            lines.push("gl_Position = gl_ModelViewProjectionMatrix * gl_Vertex;".into());
        } else if self.program.stage == Stage::Vertex && !self.outputs.contains_key(&Output::Position) {
            // A program may leave its position undefined, and a shader may not.
            lines.push("gl_Position = vec4(0.0);".into());
        }
        let kills = self.program.instructions.iter().any(|it| it.opcode.form == Form::Kill);
        lines.push(if kills { "if (killed) discard;\n}\n" } else { "}\n" }.into());
        lines
    }

    fn instruction(&mut self, instruction: &Instruction) -> String {
        let Instruction { opcode, unit, .. } = *instruction;
        let operands: Vec<_> = instruction.sources.iter().map(|source| self.source(source)).collect();
        let substitute = |letter| "ABC".find(letter).map_or_else(|| String::from(letter), |at| operands[at].clone());
        let value = match opcode.form {
            Form::Sample(lookup) => self.program.targets[&unit].glsl(lookup, unit, &operands[0]),
            _ => opcode.glsl.chars().map(substitute).collect(),
        };
        let value = if instruction.saturates { format!("clamp({value}, 0.0, 1.0)") } else { value };
        let Some((register, mask)) = instruction.destination else {
            return format!("killed = any(bvec2(killed, {value}));");
        };
        let name = self.register(register, mask);
        if mask == 0xf || opcode.form == Form::Address {
            return format!("{name} = {value};");
        }
        let mask: String = (0..4).filter(|at| mask >> at & 1 != 0).map(|at| COMPONENTS[at]).collect();
        format!("{name}.{mask} = {value}.{mask};")
    }

    /// An expression that a swizzle may follow.
    fn source(&mut self, Source { register, is_negated, swizzle }: &Source) -> String {
        let is_read = match swizzle {
            Swizzle::Extended(each) => each.iter().any(|it| matches!(it.1, Selector::Component(_))),
            _ => true,
        };
        let name = if is_read { self.register(*register, 0) } else { String::new() };
        let spell = |components: &[u8]| String::from_iter(components.iter().map(|&at| COMPONENTS[usize::from(at)]));
        let signed = |is_negated: bool, value: String| if is_negated { format!("(-{value})") } else { value };
        let select = |selector| match selector {
            Selector::Component(component) => format!("{name}.{}", spell(&[component])),
            Selector::Zero => "0.0".into(),
            Selector::One => "1.0".into(),
        };
        let value = match swizzle {
            Swizzle::Vector([0, 1, 2, 3]) => name.clone(),
            Swizzle::Vector(components) => format!("{name}.{}", spell(components)),
            Swizzle::Scalar(component) => select(Selector::Component(*component)),
            Swizzle::Extended(each) => format!("vec4({})", each.map(|(sign, it)| signed(sign, select(it))).join(", ")),
        };
        signed(*is_negated, value)
    }

    /// Notes the use of a register, of which these components are `written`.
    fn register(&mut self, register: Register, written: u8) -> String {
        match register {
            Register::Temporary(index) => format!("temporary{index}"),
            Register::Address(index) => format!("address{index}"),
            Register::Attribute(attribute) => {
                self.attributes.insert(attribute);
                self.attribute(attribute)
            }
            Register::Output(output) => {
                let count = self.outputs.len();
                let (name, mask) = self.outputs.entry(output).or_insert_with(|| (format!("result{count}"), 0));
                *mask |= written;
                name.clone()
            }
            Register::Parameter(Parameter::Constant(bits)) => {
                format!("vec4({})", bits.map(|bits| format!("{:?}", f32::from_bits(bits))).join(", "))
            }
            Register::Parameter(parameter) => {
                let place = self.places.entry(parameter).or_insert_with(|| {
                    self.parameters.push(parameter);
                    self.parameters.len() - 1
                });
                format!("parameters[{place}]")
            }
            // What lies beyond the array is undefined, but must be safe to read.
            Register::Indexed { array, address, offset } => {
                let (first, length) = (self.starts[array], self.program.arrays[array].elements.len());
                format!("parameters[{first} + clamp(address{address} + {offset}, 0, {})]", length - 1)
            }
        }
    }

    fn attribute(&self, attribute: Attribute) -> String {
        match (attribute, self.program.stage) {
            (Attribute::Position, Stage::Vertex) => "gl_Vertex".into(),
            (Attribute::Position, _) => "gl_FragCoord".into(),
            (Attribute::Normal, _) => "vec4(gl_Normal, 1.0)".into(),
            (Attribute::Color, _) => "gl_Color".into(),
            (Attribute::SecondaryColor, _) => "gl_SecondaryColor".into(),
            (Attribute::FogCoordinate, Stage::Vertex) => "vec4(gl_FogCoord, 0.0, 0.0, 1.0)".into(),
            (Attribute::FogCoordinate, _) => "vec4(gl_FogFragCoord, 0.0, 0.0, 1.0)".into(),
            (Attribute::Coordinates(set), Stage::Vertex) => format!("gl_MultiTexCoord{set}"),
            (Attribute::Coordinates(set), _) => format!("gl_TexCoord[{set}]"),
            (Attribute::Generic(index), _) => format!("attribute{index}"),
        }
    }
}
