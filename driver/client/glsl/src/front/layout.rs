//! Where the members of a uniform or storage block lie.

use super::declaration::{Element, Field, Packing, element_count};
use crate::{Basic, Numeric};

/// Sizes stop here, so that a block that is too large is seen to be.
const HUGE: u64 = 1 << 40;

/// The rules of std140 or std430, with the matrix order in force. Offsets and strides that a field states override them.
#[derive(Clone, Copy)]
pub struct Rules {
    std430: bool,
    pub row_major: bool,
}

impl Rules {
    /// The layouts that are left to the driver are std140.
    pub fn of_block(block: &Field) -> Self {
        Self { std430: block.qualifiers.packing == Packing::Std430, row_major: false }.of(block)
    }

    pub fn of(self, field: &Field) -> Self {
        Self { row_major: field.qualifiers.row_major.unwrap_or(self.row_major), ..self }
    }

    /// The alignment of an array or a structure whose parts have this one.
    fn widen(self, alignment: u64) -> u64 {
        if self.std430 { alignment } else { alignment.max(16) }
    }

    /// The alignment of each vector of a matrix, and the number of them.
    fn vectors(self, Numeric { scalar, columns, rows }: Numeric) -> (u64, u64) {
        let (length, count) = if self.row_major { (columns, rows) } else { (rows, columns) };
        (self.widen(Numeric::vector(scalar, length).column_size().next_power_of_two().into()), count.into())
    }

    /// The bytes from one vector to the next, if the field's elements are matrices.
    pub fn matrix_stride(self, field: &Field) -> Option<u32> {
        let Element::Basic(Basic::Numeric(matrix @ Numeric { columns: 2.., .. })) = field.element else { return None };
        Some(field.strides.matrix.unwrap_or(self.vectors(matrix).0 as u32))
    }

    /// The alignment and size of a field's element within these dimensions, which are the last of its own.
    pub fn measure(self, field: &Field, dimensions: &[u32]) -> (u64, u64) {
        let (alignment, size) = match (&field.element, self.matrix_stride(field)) {
            (&Element::Basic(Basic::Numeric(matrix)), Some(stride)) => {
                let (alignment, count) = self.vectors(matrix);
                (alignment, u64::from(stride) * count)
            }
            (Element::Basic(basic), _) => {
                let size = u64::from(basic.numeric().map_or(4, Numeric::column_size));
                (size.next_power_of_two(), size)
            }
            _ => {
                let (alignment, end, _) = self.members(field);
                (alignment, end.next_multiple_of(alignment))
            }
        };
        let Some(&length) = dimensions.first() else { return (alignment, size) };
        let alignment = self.widen(alignment);
        let size = match field.strides.arrays.get(field.dimensions.len() - dimensions.len()) {
            Some(&stride) => u64::from(stride) * u64::from(length.max(1)),
            None => size.next_multiple_of(alignment).saturating_mul(element_count(dimensions).into()),
        };
        (alignment, size.min(HUGE))
    }

    /// An aggregate's alignment, the end of its furthest member, and each member's offset.
    pub fn members(self, field: &Field) -> (u64, u64, Vec<u64>) {
        let (mut widest, mut end, mut offsets) = (1, 0u64, Vec::new());
        for member in field.members() {
            let (alignment, size) = self.of(member).measure(member, &member.dimensions);
            let offset = member.qualifiers.offset.map_or(end.next_multiple_of(alignment), u64::from);
            let offset = offset.next_multiple_of(member.qualifiers.align.unwrap_or(1).into());
            (widest, end) = (widest.max(alignment), end.max(offset + size));
            offsets.push(offset);
        }
        (self.widen(widest), end, offsets)
    }

    /// The bytes at a block's end that only a stated stride of its last member accounts for.
    pub fn trailing_padding(self, block: &Field) -> u64 {
        let last = block.members().iter().max_by_key(|member| member.qualifiers.offset);
        let padding = |last: &Field| {
            let rules = self.of(last);
            if let (&Element::Basic(Basic::Numeric(matrix)), []) = (&last.element, &last.dimensions[..]) {
                return Some(u64::from(last.strides.matrix?).saturating_sub(rules.vectors(matrix).0));
            }
            let stride = u64::from(*last.strides.arrays.first()?);
            Some(stride.saturating_sub(rules.measure(last, &last.dimensions[1..]).1))
        };
        last.and_then(padding).unwrap_or(0)
    }

    /// Of the outermost of these dimensions; 0 if there is none.
    pub fn stride(self, field: &Field, dimensions: &[u32]) -> u32 {
        dimensions.first().map_or(0, |&length| (self.measure(field, dimensions).1 / u64::from(length.max(1))) as u32)
    }
}
