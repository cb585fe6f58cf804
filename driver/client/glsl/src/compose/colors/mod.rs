//! What the fragment stage does to its colours, where the device's own operations would be wrong or are missing.

mod blend;
mod logic;
mod vector;

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::state::{self, LogicOperation};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, ImageFormat, ImageOperands, Op, StorageClass, Word};

use super::draft::Draft;
use super::fragment::discard_unless;
use crate::editor::ids;
use crate::front::declaration::Storage;
use crate::lower::leaf::{Class, Leaf};
use crate::{BlendEquation, Numeric, Record, Scalar};

/// How GL says that a draw buffer holds its numbers, whatever the device stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Float,
    Unorm,
    Snorm,
    Uint,
    Sint,
}

impl Encoding {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Float | Self::Unorm | Self::Snorm => Scalar::Float,
            Self::Uint => Scalar::Uint,
            Self::Sint => Scalar::Int,
        }
    }

    fn range(self) -> Option<[f32; 2]> {
        match self {
            Self::Unorm => Some([0.0, 1.0]),
            Self::Snorm => Some([-1.0, 1.0]),
            Self::Float | Self::Uint | Self::Sint => None,
        }
    }
}

/// What becomes of one colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ColorOperation {
    /// It is only kept within the encoding's range.
    Clamp,
    /// With the bits of each channel.
    Logic(LogicOperation, [u8; 4]),
    /// For colour, and for alpha. The constant colour is the state constant `gl_BlendColor`.
    Blend([state::BlendEquation; 2]),
    Advanced(BlendEquation),
}

impl ColorOperation {
    pub fn reads_target(self) -> bool {
        match self {
            Self::Clamp => false,
            Self::Logic(operation, _) => logic::reads_target(operation),
            Self::Blend(_) | Self::Advanced(_) => true,
        }
    }
}

/// The per-fragment operations that a variant does itself.
///
/// It reads a draw buffer from a copy. The copies take the last sampler slots, in the buffers' order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ColorOutputs {
    /// By draw buffer. `None` leaves a colour to the device.
    pub buffers: [Option<(Encoding, ColorOperation)>; COLOR_ATTACHMENTS],
    /// The first colour goes to the second buffer too, in place of any other.
    pub repeats_first: bool,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    pub is_layered: bool,
    pub samples: u8,
    /// Without it, a draw that tells samples apart is made once for each, which `gl_PieceSample` names.
    pub has_sample_shading: bool,
    /// The advanced equations need no barrier between primitives that overlap.
    pub is_coherent: bool,
}

impl ColorOutputs {
    /// The draw buffers whose copies are read, with their encodings.
    pub fn targets_read(&self) -> impl Iterator<Item = (usize, Encoding)> {
        let read = |(index, buffer): (usize, Option<(Encoding, ColorOperation)>)| {
            buffer.filter(|(_, operation)| operation.reads_target()).map(|(encoding, _)| (index, encoding))
        };
        self.buffers.into_iter().enumerate().filter_map(read)
    }

    /// Whether each primitive must see what those before it wrote. Only the advanced equations may do without.
    pub fn is_ordered(&self) -> bool {
        let mut operations = self.buffers.iter().flatten().map(|&(_, operation)| operation);
        operations.any(|it| it.reads_target() && (self.is_coherent || !matches!(it, ColorOperation::Advanced(_))))
    }

    /// How often a draw is made, each time to one sample if that is more than once.
    pub fn sample_passes(&self) -> u8 {
        let tells_apart = self.alpha_to_coverage || self.targets_read().next().is_some();
        if tells_apart && !self.has_sample_shading { self.samples } else { 1 }
    }
}

/// Four channels, each a scalar value.
#[derive(Clone, Copy)]
struct Color {
    scalar: Scalar,
    channels: [Word; 4],
}

impl Color {
    /// What a shader is taken to give where it writes nothing.
    fn unwritten(draft: &mut Draft, scalar: Scalar) -> Self {
        let one = if scalar == Scalar::Float { 1f32.to_bits() } else { 1 };
        Self { scalar, channels: [0, 0, 0, one].map(|bits| draft.editor.splat(Numeric::vector(scalar, 1), bits)) }
    }

    fn vector(self, draft: &mut Draft) -> Word {
        draft.editor.vector(self.scalar, &self.channels)
    }
}

/// By location, and then the second colour of dual-source blending.
type Colors = [Option<Color>; COLOR_ATTACHMENTS + 1];
const SECOND: usize = COLOR_ATTACHMENTS;

/// Takes the place of the stage's colour outputs. `producer` is the stage before it.
pub fn finish(draft: &mut Draft, producer: &Draft, outputs: &ColorOutputs, first_slot: u32) {
    let has_layer = producer.leaves.iter().any(|leaf| leaf.built_in == Some(BuiltIn::Layer as u32));
    draft.after(|draft| {
        let mut colors = take_colors(draft);
        if outputs.repeats_first {
            colors[1] = colors[0];
        }
        if let Some(first) = colors[0].filter(|first| outputs.alpha_to_coverage && first.scalar == Scalar::Float) {
            cover_by_alpha(draft, outputs, first.channels[3]);
        }
        for color in colors.iter_mut().flatten().filter(|it| outputs.alpha_to_one && it.scalar == Scalar::Float) {
            color.channels[3] = draft.editor.float(1.0);
        }
        for (location, buffer) in outputs.buffers.into_iter().enumerate() {
            let color = match (colors[location], buffer) {
                (Some(color), _) => color,
                // Some of these do not depend on the fragment's colour.
                (None, Some((encoding, ColorOperation::Logic(..)))) => Color::unwritten(draft, encoding.scalar()),
                (None, _) => continue,
            };
            let mut value = color.vector(draft);
            // GL leaves a colour of the wrong type undefined.
            if let Some((encoding, operation)) = buffer.filter(|(encoding, _)| encoding.scalar() == color.scalar) {
                let slot = outputs.targets_read().position(|(index, _)| index == location);
                let target = match slot {
                    Some(slot) => fetch(draft, outputs, first_slot + slot as u32, color.scalar, has_layer),
                    None => value,
                };
                value = operate(draft, encoding, operation, [value, target], colors[SECOND]);
            }
            write(draft, color.scalar, value, location as u32, None);
        }
        let is_blended_here = outputs.buffers[0].is_some_and(|(_, operation)| operation != ColorOperation::Clamp);
        if let Some(second) = colors[SECOND].filter(|_| !is_blended_here && !outputs.repeats_first) {
            let range = outputs.buffers[0].and_then(|(encoding, _)| encoding.range());
            let value = second.vector(draft);
            let value = blend::clamp(&mut draft.editor, range.filter(|_| second.scalar == Scalar::Float), value);
            write(draft, second.scalar, value, 0, Some(1));
        }
    });
}

fn operate(
    draft: &mut Draft,
    encoding: Encoding,
    operation: ColorOperation,
    [source, target]: [Word; 2],
    second: Option<Color>,
) -> Word {
    let range = encoding.range();
    match operation {
        ColorOperation::Clamp => blend::clamp(&mut draft.editor, range, source),
        ColorOperation::Logic(operation, bits) => {
            logic::apply(&mut draft.editor, operation, encoding, bits, [source, target])
        }
        ColorOperation::Blend(equations) => {
            let second = second.unwrap_or_else(|| Color::unwritten(draft, Scalar::Float)).vector(draft);
            let constant = draft.state("gl_BlendColor", Numeric::VEC4, None);
            blend::standard(&mut draft.editor, equations, range, [source, second, target, constant])
        }
        ColorOperation::Advanced(equation) => blend::advanced(&mut draft.editor, equation, range, [source, target]),
    }
}

/// Makes the colour outputs private, and loads them.
fn take_colors(draft: &mut Draft) -> Colors {
    let mut colors = Colors::default();
    for index in 0..draft.leaves.len() {
        let leaf = &mut draft.leaves[index];
        let Some(location) = leaf.qualifiers.location.filter(|_| leaf.is_generic(Storage::Output)) else { continue };
        leaf.storage = Storage::Private;
        let (Numeric { scalar, rows, .. }, qualifiers) = (leaf.numeric(), leaf.qualifiers);
        let places = if qualifiers.index == Some(1) { SECOND..SECOND + 1 } else { location as usize..SECOND };
        for (element, place) in (0..leaf.elements()).zip(places) {
            let value = draft.load((index, element));
            let color = colors[place].get_or_insert_with(|| Color::unwritten(draft, scalar));
            let channels = color.channels.iter_mut().skip(qualifiers.component.unwrap_or(0) as usize);
            for (row, channel) in (0..rows.into()).zip(channels) {
                *channel = if rows == 1 { value } else { draft.editor.component(scalar, value, &[row]) };
            }
        }
    }
    colors
}

fn write(draft: &mut Draft, scalar: Scalar, value: Word, location: u32, index: Option<u32>) {
    let output = draft.add(Storage::Output, "", Numeric::vector(scalar, 4), None);
    let qualifiers = &mut draft.leaves[output].qualifiers;
    (qualifiers.location, qualifiers.index) = (Some(location), index);
    draft.store(output, value);
}

/// The sample that the fragment is written to.
fn sample(draft: &mut Draft, outputs: &ColorOutputs) -> Word {
    if !outputs.has_sample_shading {
        return draft.state("gl_PieceSample", Numeric::INT, None);
    }
    draft.editor.require(Capability::SampleRateShading);
    let sample = draft.built_in(Storage::Input, BuiltIn::SampleId, Numeric::INT, None);
    draft.load(sample)
}

/// Keeps the share of a pixel's samples that is nearest to `alpha`.
fn cover_by_alpha(draft: &mut Draft, outputs: &ColorOutputs, alpha: Word) {
    let (sample, editor) = (sample(draft, outputs), &mut draft.editor);
    let (count, half) = (editor.float(outputs.samples.into()), editor.float(0.5));
    let covered = editor.compute(Op::FMul, Numeric::FLOAT, &[alpha, count]);
    let sample = editor.compute(Op::ConvertSToF, Numeric::FLOAT, &[sample]);
    let threshold = editor.compute(Op::FAdd, Numeric::FLOAT, &[sample, half]);
    let is_covered = editor.compute(Op::FOrdGreaterThanEqual, Numeric::BOOL, &[covered, threshold]);
    discard_unless(draft, is_covered);
}

/// What the copy in `slot` holds at the fragment's pixel, layer and sample.
fn fetch(draft: &mut Draft, outputs: &ColorOutputs, slot: u32, scalar: Scalar, has_layer: bool) -> Word {
    let position = draft.built_in(Storage::Input, BuiltIn::FragCoord, Numeric::VEC4, None);
    let position = draft.load(position);
    let mut coordinates = Vec::from([0, 1].map(|axis| {
        let coordinate = draft.editor.component(Scalar::Float, position, &[axis]);
        draft.editor.compute(Op::ConvertFToS, Numeric::INT, &[coordinate])
    }));
    let is_supplied = |leaf: &Leaf| leaf.is_generic(Storage::Input) && leaf.name == Record::LAYER;
    if let Some(layer) = draft.leaves.iter().position(is_supplied).filter(|_| outputs.is_layered) {
        coordinates.push(draft.load(layer));
    } else if outputs.is_layered && has_layer {
        draft.editor.require(Capability::Geometry);
        let layer = draft.built_in(Storage::Input, BuiltIn::Layer, Numeric::INT, None);
        coordinates.push(draft.load(layer));
    } else if outputs.is_layered {
        coordinates.push(draft.editor.int(0));
    }
    let is_multisampled = outputs.samples > 1;
    let (selector, selected) = match is_multisampled {
        true => (ImageOperands::SAMPLE, sample(draft, outputs)),
        false => (ImageOperands::LOD, draft.editor.int(0)),
    };

    let editor = &mut draft.editor;
    let [no_depth, arrayed, multisampled, sampled] =
        [false, outputs.is_layered, is_multisampled, true].map(|flag| Operand::LiteralBit32(flag.into()));
    let texel = Operand::IdRef(editor.numeric(Numeric::vector(scalar, 1)));
    let shape = vec![texel, Dim::Dim2D.into(), no_depth, arrayed, multisampled, sampled, ImageFormat::Unknown.into()];
    let image_type = editor.intern(Op::TypeImage, None, shape);
    let sampler_type = editor.intern(Op::TypeSampledImage, None, ids(&[image_type]));
    let variable = editor.fresh();
    editor.variable(variable, StorageClass::UniformConstant, sampler_type);
    editor.decorate_with(variable, Decoration::DescriptorSet, Class::Sampler as u32);
    editor.decorate_with(variable, Decoration::Binding, slot);

    let sampler = editor.emit(Op::Load, sampler_type, &[variable]);
    let mut operands = ids(&[editor.emit(Op::Image, image_type, &[sampler]), editor.vector(Scalar::Int, &coordinates)]);
    operands.extend([selector.into(), Operand::IdRef(selected)]);
    let (result, ty) = (editor.fresh(), editor.numeric(Numeric::vector(scalar, 4)));
    editor.emit_as(result, Op::ImageFetch, ty, operands)
}
