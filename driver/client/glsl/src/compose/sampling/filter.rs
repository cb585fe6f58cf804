//! Level selection, wrapping and filtering, as OpenGL 4.6's compatibility profile has them in section 8.14.
//!
//! The code has no branches. A *tap* is one lookup by the device, in one level. Positions in a level are in texels.

use rspirv::dr::Operand;
use rspirv::spirv::{ImageOperands, Op, Word};

use super::cube::Face;
use super::lookup::{Detail, Kind, Lookup};
use super::state::{DeviceSampler, Filtering, Mipmaps, Reduction, Wrap};
use super::value::Value;
use crate::editor::ids;
use crate::{Numeric, Scalar, Stage, Texture, TextureShape};

/// One slot, as the code at hand reaches it.
pub struct Sampler<'a> {
    pub stage: Stage,
    pub texture: Texture,
    pub state: Filtering,
    pub sampled_image: Word,
    pub image: Word,
    /// The image in the slot that [`Filtering::border_texels`] names.
    pub border_image: Option<Word>,
    /// Its elements of `gl_SamplerLevels` and `gl_SamplerBorder`.
    pub levels: Value<'a>,
    pub border: Value<'a>,
}

struct Level<'a> {
    number: Value<'a>,
    size: Vec<Value<'a>>,
}

struct Filter<'a> {
    sampler: &'a Sampler<'a>,
    lookup: &'a Lookup<'a>,
    state: Filtering,
    face: Option<Face<'a>>,
    /// From 0 to 1 across the image, or the face.
    place: Vec<Value<'a>>,
    /// The first level's size, and then any layers, as integers.
    extent: Value<'a>,
    zero: Value<'a>,
}

/// Whether the device does all but clamp the coordinates.
pub fn only_clamps(state: Filtering, lookup: &Lookup) -> bool {
    lookup.kind == Kind::Sample && state.device == DeviceSampler::Complete && lookup.offsets.is_empty()
}

/// The result of `lookup`. The device's own is `original`, if that is a fetch.
pub fn emulate<'a>(sampler: &'a Sampler<'a>, lookup: &'a Lookup<'a>, original: Word) -> Value<'a> {
    let (state, zero) = (sampler.state, sampler.levels.constant(0.0));
    let face = (sampler.texture.shape == TextureShape::Cube).then(|| Face::new(&lookup.position));
    let place = face.map_or_else(|| lookup.position.clone(), |face| face.place());
    let first_level = zero.editor.borrow_mut().int(0);
    let extent = Numeric::vector(Scalar::Int, place.len() as u8 + u8::from(sampler.texture.arrayed));
    let extent = zero.compute(Op::ImageQuerySizeLod, extent, &[sampler.image, first_level]);
    let filter = Filter { sampler, lookup, state, face, place, extent, zero };
    match lookup.kind {
        Kind::Sample if only_clamps(state, lookup) => filter.clamp_only(),
        Kind::Sample => filter.sample(),
        Kind::Gather(component) => filter.gather(component),
        Kind::Fetch => filter.fetch(original),
        Kind::QueryLod => filter.query(),
    }
}

impl<'a> Filter<'a> {
    fn axes(&self) -> std::ops::Range<usize> {
        0..self.place.len()
    }

    fn level(&self, number: Value<'a>) -> Level<'a> {
        let side = |axis| self.extent.at(axis).binary(Op::ShiftRightArithmetic, number.to_int()).to_float().max(1.0);
        Level { number, size: self.axes().map(side).collect() }
    }

    /// The gradients of the lookup's own position.
    fn gradients(&self) -> [Value<'a>; 2] {
        match self.lookup.detail {
            Detail::Gradients(gradients) => gradients,
            _ => [Op::DPdx, Op::DPdy].map(|op| Value::vector(&self.lookup.position).unary(op, Scalar::Float)),
        }
    }

    /// The level of detail, with every bias and before it is clamped.
    fn detail(&self) -> Value<'a> {
        let of_gradients = || {
            let size = Value::vector(&self.level(self.zero).size);
            let [along_x, along_y] = self.gradients().map(|gradient| {
                let texels = self.face.map_or(gradient, |face| face.gradient(gradient)) * size;
                texels.dot(texels)
            });
            along_x.max(along_y).max(f32::MIN_POSITIVE).log2() * 0.5
        };
        let of_shader = match self.lookup.detail {
            Detail::Explicit(detail) => detail,
            Detail::Implicit { bias: Some(bias) } => of_gradients() + bias,
            Detail::Implicit { bias: None } | Detail::Gradients(_) => of_gradients(),
        };
        of_shader + self.sampler.levels.at(0)
    }

    fn clamped(&self, detail: Value<'a>) -> Value<'a> {
        detail.clamp(self.sampler.levels.at(1), self.sampler.levels.at(2))
    }

    /// The level that a clamped level of detail reads. A fraction lies between two.
    fn level_read(&self, detail: Value<'a>) -> Value<'a> {
        let within = || detail.clamp(0.0, self.sampler.levels.at(3));
        match self.state.mipmaps {
            Mipmaps::None => self.zero,
            Mipmaps::Nearest => (within() + 0.5).ceil() - 1.0,
            Mipmaps::Linear => within(),
        }
    }

    fn query(&self) -> Value<'a> {
        let detail = self.detail();
        Value::vector(&[self.level_read(self.clamped(detail)), detail])
    }

    /// One lookup by the device. Its level must come from how the position changed before it was clamped.
    fn clamp_only(&self) -> Value<'a> {
        let clamp = |axis: usize| match self.state.wrap[axis] {
            Wrap::Clamp => self.place[axis].clamp(0.0, 1.0),
            _ => self.place[axis],
        };
        let detail = match self.lookup.detail {
            Detail::Implicit { bias } if self.state.mipmaps != Mipmaps::None => {
                Detail::Gradients(self.gradients().map(|gradient| bias.map_or(gradient, |bias| gradient * bias.exp2())))
            }
            detail => detail,
        };
        self.device_lookup(self.axes().map(clamp).collect(), detail)
    }

    fn sample(&self) -> Value<'a> {
        let Filtering { minifies_linearly, magnifies_linearly, mipmaps, .. } = self.state;
        let is_mixed = minifies_linearly != magnifies_linearly;
        let detail = if is_mixed || mipmaps != Mipmaps::None { self.clamped(self.detail()) } else { self.zero };
        let linear_side = if minifies_linearly { Op::FOrdGreaterThan } else { Op::FOrdLessThanEqual };
        let is_linear = is_mixed.then(|| detail.compare(linear_side, 0.0));
        let read = self.level_read(detail);
        if mipmaps != Mipmaps::Linear {
            return self.sample_level(read, is_linear);
        }
        // Some devices take one level for four pixels. Where they disagree, the even or the odd one has little weight.
        let (even, odd) = (((read + 1.0) * 0.5).floor() * 2.0, (read * 0.5).floor() * 2.0 + 1.0);
        let [of_even, of_odd] =
            [even, odd].map(|number| self.sample_level(number.min(self.sampler.levels.at(3)), is_linear));
        self.reduce([of_even, of_odd], (read - even).abs())
    }

    /// `share` is the weight of the second.
    fn reduce(&self, [first, second]: [Value<'a>; 2], share: Value<'a>) -> Value<'a> {
        let of_both = match self.state.reduction {
            Reduction::Average => return first.mix(second, share),
            Reduction::Least => first.min(second),
            Reduction::Greatest => first.max(second),
        };
        // Devices keep eight bits of a weight, so a lookup at a texel's centre sees no neighbour.
        const NO_WEIGHT: f32 = 1.0 / 512.0;
        let with_second = share.compare(Op::FOrdGreaterThan, 1.0 - NO_WEIGHT).select(second, of_both);
        share.compare(Op::FOrdLessThan, NO_WEIGHT).select(first, with_second)
    }

    /// Where the lookup falls in a level.
    fn position(&self, level: &Level<'a>, offset: Option<&Vec<Value<'a>>>) -> Vec<Value<'a>> {
        let along = |axis: usize| {
            let scaled = self.place[axis] * level.size[axis];
            let moved = offset.map_or(scaled, |offset| scaled + offset[axis]);
            if self.state.wrap[axis] == Wrap::Clamp { moved.clamp(0.0, level.size[axis]) } else { moved }
        };
        self.axes().map(along).collect()
    }

    /// `is_linear` chooses between the two filters, if they differ.
    fn sample_level(&self, number: Value<'a>, is_linear: Option<Value<'a>>) -> Value<'a> {
        let level = self.level(number);
        // The usual cube map needs no place on a face.
        if let Some(face) = self.face.filter(|_| self.state.wrap[..2] == [Wrap::ClampToEdge; 2])
            && self.state.device == DeviceSampler::Linear
            && is_linear.is_none()
        {
            return self.device_lookup(face.direction_within(level.size[0]), self.detail_of(&level));
        }
        let mut position = self.position(&level, self.lookup.offsets.first());
        let nearest = |axis: usize, at: Value<'a>| match self.state.wrap[axis] {
            Wrap::Clamp | Wrap::Seamless => at.clamp(0.0, level.size[axis] - 1.0).floor() + 0.5,
            _ => at.floor() + 0.5,
        };
        match is_linear {
            Some(is_linear) => self
                .axes()
                .for_each(|axis| position[axis] = is_linear.select(position[axis], nearest(axis, position[axis]))),
            None if self.state.minifies_linearly => {}
            None => {
                return self.texel(&level, &self.axes().map(|axis| nearest(axis, position[axis])).collect::<Vec<_>>());
            }
        }
        let repeats_face = self.face.is_some() && self.state.wrap[..2].contains(&Wrap::Repeat);
        if self.state.device == DeviceSampler::Nearest || repeats_face || self.sampler.border_image.is_some() {
            // A line's one row needs no filtering.
            let axes = if self.sampler.texture.shape == TextureShape::Line { 1 } else { position.len() };
            return self.interpolate(&level, position, axes);
        }
        // What a linear filter takes from the border is the same, whichever texels it takes from the edge.
        let tap = self.tap(&level, &position);
        self.inner_share(&level, &position).map_or(tap, |share| self.border_color().mix(tap, share))
    }

    /// Filters along the first `axes` axes, texel by texel.
    fn interpolate(&self, level: &Level<'a>, position: Vec<Value<'a>>, axes: usize) -> Value<'a> {
        let Some(axis) = axes.checked_sub(1) else { return self.texel(level, &position) };
        let below = (position[axis] - 0.5).floor() + 0.5;
        let [low, high] = [below, below + 1.0].map(|centre| {
            let mut position = position.clone();
            position[axis] = centre;
            self.interpolate(level, position, axis)
        });
        self.reduce([low, high], position[axis] - below)
    }

    fn gather(&self, component: usize) -> Value<'a> {
        let (level, offsets) = (self.level(self.zero), &self.lookup.offsets);
        let texel = |(index, corner): (usize, [f32; 2])| {
            let (offset, corner) =
                if offsets.len() > 1 { (offsets.get(index), [0.5; 2]) } else { (offsets.first(), corner) };
            let position = self.position(&level, offset);
            let texel = self.texel(&level, &[0, 1].map(|axis| (position[axis] - 0.5).floor() + corner[axis]));
            if self.lookup.reference.is_some() { texel } else { texel.at(component) }
        };
        let corners = [[0.5, 1.5], [1.5, 1.5], [1.5, 0.5], [0.5, 0.5]];
        Value::vector(&corners.into_iter().enumerate().map(texel).collect::<Vec<_>>())
    }

    /// A fetch has no sampler state, but may reach border texels.
    fn fetch(&self, original: Word) -> Value<'a> {
        let original = self.zero.other(original, self.texel_type());
        let (Some(image), Detail::Explicit(number)) = (self.sampler.border_image, self.lookup.detail) else {
            return original;
        };
        let (level, offset) = (self.level(number), self.lookup.offsets.first());
        let centre = |axis: usize| offset.map_or(self.place[axis], |offset| self.place[axis] + offset[axis]) + 0.5;
        let centre: Vec<_> = self.axes().map(centre).collect();
        let depth_inside = self.axes().map(|axis| centre[axis].min(level.size[axis] - centre[axis])).reduce(Value::min);
        let is_inside = depth_inside.unwrap_or(self.zero).compare(Op::FOrdGreaterThan, 0.0);
        is_inside.select(original, self.border_texel(image, &level, &centre))
    }

    /// The texel with this centre, which is yet to be wrapped.
    fn texel(&self, level: &Level<'a>, centre: &[Value<'a>]) -> Value<'a> {
        let tap = self.tap(level, centre);
        let Some(share) = self.inner_share(level, centre) else { return tap };
        let outer = match self.sampler.border_image {
            None => self.border_color(),
            Some(image) => {
                let wrap = |axis: usize| match self.state.wrap[axis].has_border() {
                    true => centre[axis].clamp(-0.5, level.size[axis] + 0.5),
                    false => wrapped(self.state.wrap[axis], centre[axis], level.size[axis]),
                };
                self.compared(self.border_texel(image, level, &self.axes().map(wrap).collect::<Vec<_>>()))
            }
        };
        share.compare(Op::FOrdGreaterThan, 0.5).select(tap, outer)
    }

    /// How much of a linear filter's weight lies inside the border. None if no axis has one.
    fn inner_share(&self, level: &Level<'a>, position: &[Value<'a>]) -> Option<Value<'a>> {
        let share = |axis: usize| (position[axis].min(level.size[axis] - position[axis]) + 0.5).clamp(0.0, 1.0);
        self.axes().filter(|&axis| self.state.wrap[axis].has_border()).map(share).reduce(|all, share| all * share)
    }

    fn texel_type(&self) -> Numeric {
        Numeric::vector(self.sampler.texture.scalar, 4)
    }

    fn border_color(&self) -> Value<'a> {
        let (bits, scalar) = (self.sampler.border, self.sampler.texture.scalar);
        self.compared(if scalar == Scalar::Uint { bits } else { bits.unary(Op::Bitcast, scalar) })
    }

    fn border_texel(&self, image: Word, level: &Level<'a>, centre: &[Value<'a>]) -> Value<'a> {
        let width = self.extent.at(0).binary(Op::IAdd, self.extent.at(0));
        let rest = width.binary(Op::ShiftRightArithmetic, level.number.to_int()).to_float();
        let column = width.to_float() - rest + level.number * 3.0 + centre[0] + 1.0;
        let row = if self.sampler.texture.shape == TextureShape::Line { self.zero } else { centre[1] + 1.0 };
        let layer = self.lookup.layer.map(|layer| (layer + 0.5).floor().clamp(0.0, self.extent.at(2).to_float() - 1.0));
        let layer = match (self.face, centre.get(2)) {
            (Some(face), _) => layer.unwrap_or(self.zero) * 6.0 + face.number(),
            (_, Some(&slice)) => slice + 1.0,
            _ => layer.unwrap_or(self.zero),
        };
        let (position, first_level) = (Value::vector(&[column, row, layer]).to_int(), self.zero.to_int());
        self.image_instruction(
            Op::ImageFetch,
            self.texel_type(),
            &[image, position.id],
            ImageOperands::LOD,
            &[first_level],
        )
    }

    /// What the lookup makes of a texel that the device has not compared.
    fn compared(&self, texel: Value<'a>) -> Value<'a> {
        let Some(reference) = self.lookup.reference else { return texel };
        let range = self.sampler.border.unary(Op::Bitcast, Scalar::Float);
        let (reference, depth) = (reference.clamp(range.at(1), range.at(2)), texel.at(0));
        let [less, equal, greater] = self.state.passes.map(|passes| self.zero.constant(u8::from(passes).into()));
        let otherwise = reference.compare(Op::FOrdEqual, depth).select(equal, greater);
        reference.compare(Op::FOrdLessThan, depth).select(less, otherwise)
    }

    /// It stays clear of any border, and of any other face unless the cube is seamless.
    fn tap(&self, level: &Level<'a>, position: &[Value<'a>]) -> Value<'a> {
        let place = |axis: usize| {
            let (wrap, size) = (self.state.wrap[axis], level.size[axis]);
            let is_ours = wrap.has_border() || self.face.is_some();
            (if is_ours { wrapped(wrap, position[axis], size) } else { position[axis] }) / size
        };
        let place: Vec<_> = self.axes().map(place).collect();
        let coordinate = self.face.map_or_else(|| place.clone(), |face| face.direction_of(&place));
        self.device_lookup(coordinate, self.detail_of(level))
    }

    /// How to make the device read one level.
    fn detail_of(&self, level: &Level<'a>) -> Detail<'a> {
        let Texture { shadow, arrayed, .. } = self.sampler.texture;
        // ESSL compares at a chosen level only in a plain image. Arrays and cubes take gradients; arrays of cubes, neither.
        let step = || level.number.exp2() / self.extent.at(0).to_float();
        match (self.face, arrayed) {
            _ if !shadow => Detail::Explicit(level.number),
            (Some(_), true) if self.state.mipmaps == Mipmaps::None && self.sampler.stage == Stage::Fragment => {
                Detail::Implicit { bias: None }
            }
            _ if self.state.mipmaps == Mipmaps::None => Detail::Explicit(self.zero),
            (Some(face), false) => Detail::Gradients(face.steps(step())),
            (None, true) => Detail::Gradients([Value::vector(&[step(), self.zero]); 2]),
            _ => Detail::Explicit(level.number),
        }
    }

    fn device_lookup(&self, mut coordinate: Vec<Value<'a>>, detail: Detail<'a>) -> Value<'a> {
        coordinate.extend(self.lookup.layer);
        let mut operands = vec![self.sampler.sampled_image, Value::vector(&coordinate).id];
        operands.extend(self.lookup.reference.map(|reference| reference.id));
        let (mask, optional) = match detail {
            // Only a texture of one level gets here, so a bias would change nothing.
            Detail::Implicit { .. } => (ImageOperands::NONE, Vec::new()),
            Detail::Explicit(level) => (ImageOperands::LOD, vec![level]),
            Detail::Gradients(gradients) => (ImageOperands::GRAD, gradients.to_vec()),
        };
        let (op, ty) = match (self.lookup.reference.is_some(), optional.is_empty()) {
            (false, true) => (Op::ImageSampleImplicitLod, self.texel_type()),
            (false, false) => (Op::ImageSampleExplicitLod, self.texel_type()),
            (true, true) => (Op::ImageSampleDrefImplicitLod, Numeric::FLOAT),
            (true, false) => (Op::ImageSampleDrefExplicitLod, Numeric::FLOAT),
        };
        self.image_instruction(op, ty, &operands, mask, &optional)
    }

    fn image_instruction(
        &self,
        op: Op,
        ty: Numeric,
        operands: &[Word],
        mask: ImageOperands,
        optional: &[Value<'a>],
    ) -> Value<'a> {
        let mut operands = ids(operands);
        operands.extend((!optional.is_empty()).then_some(mask.into()));
        operands.extend(optional.iter().map(|value| Operand::IdRef(value.id)));
        let editor = &mut *self.zero.editor.borrow_mut();
        let (result, result_type) = (editor.fresh(), editor.numeric(ty));
        self.zero.other(editor.emit_as(result, op, result_type, operands), ty)
    }
}

/// Brings a position into an image of this size. Those that clamp stop at the centre of its last texel.
fn wrapped<'a>(wrap: Wrap, at: Value<'a>, size: Value<'a>) -> Value<'a> {
    let modulo = |period: Value<'a>| at - period * (at / period).floor();
    match wrap {
        Wrap::Repeat => modulo(size),
        Wrap::MirroredRepeat => size - (modulo(size * 2.0) - size).abs(),
        Wrap::MirrorClampToEdge => at.abs().min(size - 0.5),
        Wrap::ClampToEdge | Wrap::ClampToBorder | Wrap::Clamp => at.clamp(0.5, size - 0.5),
        Wrap::Seamless => at,
    }
}
