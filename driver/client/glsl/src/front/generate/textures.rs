//! The instructions for the functions of samplers and images.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, GlslStd450Op, ImageOperands, Op, StorageClass, Word};

use super::Generator;
use crate::editor::ids;
use crate::front::built_ins::textures::{Detail, Lookup};
use crate::front::typed::{Expression, Type};
use crate::{Numeric, Result, Stage, Texture};

/// By whether it is projective, whether it compares, and whether its detail is explicit.
const SAMPLING: [[[Op; 2]; 2]; 2] = [
    [
        [Op::ImageSampleImplicitLod, Op::ImageSampleExplicitLod],
        [Op::ImageSampleDrefImplicitLod, Op::ImageSampleDrefExplicitLod],
    ],
    [
        [Op::ImageSampleProjImplicitLod, Op::ImageSampleProjExplicitLod],
        [Op::ImageSampleProjDrefImplicitLod, Op::ImageSampleProjDrefExplicitLod],
    ],
];

/// An image instruction, without its first operand.
struct Access {
    op: Op,
    fixed: Vec<Word>,
    optional: Vec<(ImageOperands, Word)>,
}

impl Access {
    fn new(op: Op, fixed: impl IntoIterator<Item = Word>) -> Self {
        Self { op, fixed: fixed.into_iter().collect(), optional: Vec::new() }
    }

    fn add(&mut self, bit: ImageOperands, values: impl IntoIterator<Item = Word>) {
        self.optional.extend(values.into_iter().map(|value| (bit, value)));
    }

    fn operands(mut self, image: Word) -> Vec<Operand> {
        self.optional.sort_by_key(|operand| operand.0.bits());
        let mask = self.optional.iter().map(|operand| operand.0).reduce(ImageOperands::union);
        let optional = self.optional.iter().map(|operand| Operand::IdRef(operand.1));
        ids(&[&[image], &self.fixed[..]].concat()).into_iter().chain(mask.map(Operand::from)).chain(optional).collect()
    }
}

impl<'a> Generator<'a> {
    fn access(&mut self, access: Access, image: Word, call: &Expression<'a>, result: Numeric) -> Word {
        if (Op::ImageQuerySizeLod as u32..=Op::ImageQuerySamples as u32).contains(&(access.op as u32)) {
            self.editor.require(Capability::ImageQuery);
        }
        let (id, ty) = (self.editor.fresh(), self.numeric(result));
        self.relax(id, call.precision);
        self.editor.emit_as(id, access.op, ty, access.operands(image))
    }

    pub(super) fn lookup(
        &mut self,
        lookup: Lookup,
        call: &Expression<'a>,
        arguments: &[Expression<'a>],
    ) -> Result<Word> {
        let Type::Sampler(texture) = arguments[0].ty else { unreachable!("a lookup takes a sampler") };
        let (sampler, values) = (self.pointer(&arguments[0])?, self.values(&arguments[1..])?);
        let mut rest = values.iter().copied();
        let level = values.first().copied().filter(|&level| self.editor.constant_value(level) != Some(0));
        let access = match lookup {
            Lookup::Sample { projective, detail, offset } => {
                self.sample(texture, projective, detail, offset, arguments[1].numeric(), &values)
            }
            Lookup::Gather { offsets } => self.gather_texels(texture, offsets, &values),
            Lookup::Fetch { .. } => {
                let mut access = Access::new(Op::ImageFetch, rest.next());
                if texture.multisampled || texture.has_levels() {
                    access.add(
                        if texture.multisampled { ImageOperands::SAMPLE } else { ImageOperands::LOD },
                        rest.next(),
                    );
                }
                access.add(ImageOperands::CONST_OFFSET, rest.next());
                access
            }
            Lookup::Size if texture.has_levels() => Access::new(Op::ImageQuerySizeLod, [self.editor.int(0)]),
            Lookup::Size => Access::new(Op::ImageQuerySize, []),
            Lookup::Lod => Access::new(Op::ImageQueryLod, rest),
            Lookup::Levels => Access::new(Op::ImageQueryLevels, rest),
            Lookup::Samples => Access::new(Op::ImageQuerySamples, rest),
        };
        let mut image = self.load(&sampler)?;
        if !matches!(lookup, Lookup::Sample { .. } | Lookup::Gather { .. } | Lookup::Lod) {
            let ty = self.image_type(texture, true, 0);
            image = self.editor.emit(Op::Image, ty, &[image]);
        }
        if let (Lookup::Size, Some(level)) = (lookup, level) {
            let first = self.access(access, image, call, call.numeric());
            return Ok(self.minify(first, call.numeric(), texture, level));
        }
        if !texture.shadow || !matches!(lookup, Lookup::Sample { .. }) {
            return Ok(self.access(access, image, call, call.numeric()));
        }
        let comparison = self.access(access, image, call, Numeric::FLOAT);
        Ok(self.splat(comparison, call.numeric()))
    }

    /// A level's size, from the first one's. A view lacks the levels that its filter never reads, yet they have sizes.
    fn minify(&mut self, first: Word, size: Numeric, texture: Texture, level: Word) -> Word {
        let mut shifts = vec![level; size.rows.into()];
        if texture.arrayed {
            shifts[usize::from(size.rows) - 1] = self.editor.int(0);
        }
        let (shifts, least) = (self.editor.vector(size.scalar, &shifts), self.editor.splat(size, 1));
        let halved = self.editor.compute(Op::ShiftRightArithmetic, size, &[first, shifts]);
        self.editor.library(GlslStd450Op::SMax, size, &[halved, least])
    }

    fn sample(
        &mut self,
        texture: Texture,
        projective: bool,
        detail: Detail,
        offset: bool,
        coordinates: Numeric,
        values: &[Word],
    ) -> Access {
        let (mut position, mut rest) = (values[0], values[1..].iter().copied());
        let reference = match texture.reference_position() {
            _ if !texture.shadow => None,
            4 => rest.next(),
            at => Some(self.extract(position, Type::FLOAT, at.into())),
        };
        if projective {
            position =
                self.shuffle(position, coordinates, &Vec::from_iter((0..texture.axes()).chain([coordinates.rows - 1])));
        }
        // Only fragments have neighbours to take a level from.
        let is_explicit = detail != Detail::Implicit || self.stage != Stage::Fragment;
        let op = SAMPLING[usize::from(projective)][usize::from(texture.shadow)][usize::from(is_explicit)];
        let mut access = Access::new(op, [position].into_iter().chain(reference));
        match detail {
            Detail::Implicit => access.add(ImageOperands::LOD, is_explicit.then(|| self.editor.float(0.0))),
            Detail::Level => access.add(ImageOperands::LOD, rest.next()),
            Detail::Gradients => access.add(ImageOperands::GRAD, rest.by_ref().take(2)),
        }
        access.add(ImageOperands::CONST_OFFSET, rest.by_ref().take(offset.into()));
        access.add(ImageOperands::BIAS, rest);
        access
    }

    fn gather_texels(&mut self, texture: Texture, offsets: u8, values: &[Word]) -> Access {
        let mut rest = values[1..].iter().copied();
        let reference = texture.shadow.then(|| rest.next()).flatten();
        let offset = (offsets > 0).then(|| rest.next()).flatten();
        let third = reference.or(rest.next()).unwrap_or_else(|| self.editor.int(0));
        let mut access =
            Access::new(if texture.shadow { Op::ImageDrefGather } else { Op::ImageGather }, [values[0], third]);
        let bit = match offset {
            Some(_) if offsets > 1 => ImageOperands::CONST_OFFSETS,
            Some(offset) if self.editor.global(offset).is_none() => ImageOperands::OFFSET,
            _ => ImageOperands::CONST_OFFSET,
        };
        if bit != ImageOperands::CONST_OFFSET {
            self.editor.require(Capability::ImageGatherExtended);
        }
        access.add(bit, offset);
        access
    }

    pub(super) fn image(&mut self, op: Op, call: &Expression<'a>, arguments: &[Expression<'a>]) -> Result<Word> {
        let (pointer, mut values) = (self.pointer(&arguments[0])?, self.values(&arguments[1..])?);
        let has_sample = matches!(arguments[0].ty, Type::Image(image) if image.multisampled) && !values.is_empty();
        let sample = has_sample.then(|| values.remove(1));
        let (mut access, image) = (Access::new(op, values), self.load(&pointer)?);
        access.add(ImageOperands::SAMPLE, sample);
        if op == Op::ImageWrite {
            self.editor.statement(op, access.operands(image));
            return Ok(0);
        }
        Ok(self.access(access, image, call, call.numeric()))
    }

    /// Takes the coordinates, and any sample, from the front of `values`.
    pub(super) fn texel_pointer(&mut self, address: Word, image: Texture, values: &mut Vec<Word>) -> Word {
        let (coordinates, texel) = (values.remove(0), self.numeric(Numeric::vector(image.scalar, 1)));
        let sample = if image.multisampled { values.remove(0) } else { self.editor.uint(0) };
        let ty = self.editor.pointer(StorageClass::Image, texel);
        self.editor.emit(Op::ImageTexelPointer, ty, &[address, coordinates, sample])
    }
}
