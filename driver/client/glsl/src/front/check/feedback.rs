//! The layouts that send outputs to streams and to transform feedback.

use super::Checker;
use super::layouts::Id;
use super::qualifiers::Declared;
use crate::front::declaration::Storage;
use crate::front::place::{Place, require};
use crate::front::typed::{Contents, Type, Variable};
use crate::{Result, ensure};

pub const FEEDBACK: [Id; 3] = [Id::FeedbackBuffer, Id::FeedbackOffset, Id::FeedbackStride];

pub fn alignment(ty: Type) -> u32 {
    if ty.holds(Contents::DOUBLE) { 8 } else { 4 }
}

/// The bytes that it takes in a buffer, saturating.
pub fn size(ty: Type) -> u32 {
    let aligned = |offset: u32, ty| offset.checked_next_multiple_of(alignment(ty)).unwrap_or(u32::MAX);
    match ty {
        Type::Array(array) => size(array.element).saturating_mul(array.count()),
        Type::Struct(structure) => aligned(
            structure.members.iter().fold(0, |end, member| aligned(end, member.ty).saturating_add(size(member.ty))),
            ty,
        ),
        _ => ty.numeric().map_or(0, |numeric| 4 * numeric.words()),
    }
}

/// A run of bytes in a buffer.
struct Capture<'a> {
    buffer: u32,
    bytes: std::ops::Range<u32>,
    alignment: u32,
    name: &'a str,
}

fn captures<'a>(variable: &Variable<'a>, buffers: u32) -> Vec<Capture<'a>> {
    let capture = |name, ty, offset: u32, element| Capture {
        buffer: variable.qualifiers.feedback_buffer.unwrap_or(0) + element,
        bytes: offset..offset.saturating_add(size(ty)),
        alignment: alignment(ty),
        name,
    };
    let Some(block) = variable.ty.block() else {
        return Vec::from_iter(
            variable.qualifiers.feedback_offset.map(|offset| capture(variable.name, variable.ty, offset, 0)),
        );
    };
    // Each element of an array of blocks goes to a buffer of its own.
    let members = (0..variable.ty.elements().min(buffers + 1))
        .flat_map(|element| block.members.iter().map(move |member| (member, element)));
    members
        .filter_map(|(member, element)| {
            Some(capture(member.name, member.ty, member.qualifiers.get().feedback_offset?, element))
        })
        .collect()
}

impl<'a> Checker<'a> {
    /// Gives an output the stream and the buffer that are the default, and checks what it says of them.
    pub(super) fn complete_output(&mut self, storage: Storage, declared: &mut Declared, ty: Type) -> Result {
        if storage != Storage::Output {
            return Ok(());
        }
        let (layout, place, limits) = (&mut declared.layout, declared.place, self.limits);
        self.module.interface.has_feedback_layout |= layout.has_any(&FEEDBACK);
        if let Some(defaults) = self.shader.defaults.get(&storage) {
            layout.inherit(defaults, &[Id::Stream, Id::FeedbackBuffer]);
        }
        let streams = limits.vertex_streams.max(1);
        require!(place, layout[Id::Stream] < Some(streams), "streams must be below {streams}");
        require!(
            place,
            layout[Id::FeedbackBuffer] < Some(limits.feedback_buffers),
            "feedback buffers must be below {}",
            limits.feedback_buffers
        );
        if let Some(offset) = layout[Id::FeedbackOffset] {
            require!(place, !ty.is_unsized(), "an array that is captured needs a size");
            require!(place, offset.is_multiple_of(alignment(ty)), "xfb_offset must be a multiple of {}", alignment(ty));
        }
        match layout[Id::FeedbackStride] {
            Some(stride) => self.set_stride(layout[Id::FeedbackBuffer].unwrap_or(0), stride, ty, place),
            None => Ok(()),
        }
    }

    fn set_stride(&mut self, buffer: u32, stride: u32, ty: Type, place: Place) -> Result {
        require!(place, stride.is_multiple_of(alignment(ty)), "xfb_stride must be a multiple of {}", alignment(ty));
        let earlier = *self.feedback_strides.entry(buffer).or_insert(stride);
        require!(place, earlier == stride, "feedback buffer {buffer} is given the strides {earlier} and {stride}");
        Ok(())
    }

    /// Checks that what is captured fits, and gives each buffer's stride.
    pub(super) fn finish_feedback(&self) -> Result<Vec<u32>> {
        let (buffers, most) = (self.limits.feedback_buffers, self.limits.feedback_interleaved_components * 4);
        let outputs = self.module.variables.iter().filter(|variable| variable.is(Storage::Output));
        let mut captures: Vec<_> = outputs.flat_map(|output| captures(output, buffers)).collect();
        captures.sort_by_key(|capture| (capture.buffer, capture.bytes.start));
        for [first, next] in captures.windows(2).map(|pair| [&pair[0], &pair[1]]) {
            let is_apart = first.buffer != next.buffer || first.bytes.end <= next.bytes.start;
            ensure!(is_apart, "'{}' and '{}' overlap in a feedback buffer", first.name, next.name);
        }
        ensure!(captures.iter().all(|capture| capture.buffer < buffers), "feedback needs more than {buffers} buffers");
        let stride = |buffer| {
            let own = || captures.iter().filter(move |capture| capture.buffer == buffer);
            let end = own().map(|capture| capture.bytes.end).max().unwrap_or(0);
            let alignment = own().map(|capture| capture.alignment).max().unwrap_or(4);
            let stride =
                self.feedback_strides.get(&buffer).copied().unwrap_or(end.min(most + 1).next_multiple_of(alignment));
            ensure!(stride <= most, "the stride of feedback buffer {buffer} is more than {most} bytes");
            ensure!(end <= stride, "what feedback buffer {buffer} captures does not fit in its stride");
            ensure!(
                stride.is_multiple_of(alignment),
                "feedback buffer {buffer} captures doubles, so its stride must be a multiple of 8"
            );
            Ok(stride)
        };
        (0..buffers).map(stride).collect()
    }
}
