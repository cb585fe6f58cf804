//! State values, and GL's rules for converting them to and from the type that a command's name ends in.

use std::cell::Cell;
use std::marker::PhantomData;

use mgpipe_registry::enums as gl;

use super::Word;
use super::error::Error::{InvalidEnum, InvalidOperation, InvalidValue};
use super::error::{Result, require};
use super::pointer::Out;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scalar {
    Bool,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Number {
    Integer(i64),
    Float(f64),
    /// A colour, normal or depth: as an integer, 1.0 is the greatest `i32`.
    Normalized(f64),
    /// Bits, which a signed integer takes as they are.
    Mask(u32),
}

impl Number {
    pub fn integer(self) -> i64 {
        match self {
            Self::Integer(value) => value,
            Self::Mask(bits) => bits.cast_signed().into(),
            Self::Float(value) => value.round() as i64,
            Self::Normalized(value) => (value.clamp(-1.0, 1.0) * f64::from(i32::MAX)).round() as i64,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Mask(bits) => bits.into(),
            Self::Float(value) | Self::Normalized(value) => value,
        }
    }
}

/// What a query returns. Numbers, arrays of up to four, matrices and `gl_enum!` types convert with `into`.
#[derive(Clone, PartialEq, Debug)]
pub enum Value {
    One(Number),
    Few([Number; 4], usize),
    Matrix([f32; 16]),
    /// Two corners.
    Box([f32; 8]),
    List(Vec<u32>),
    Many(Vec<Number>),
}

impl Value {
    fn few(numbers: impl ExactSizeIterator<Item = Number>) -> Self {
        let (mut all, length) = ([Number::Integer(0); 4], numbers.len());
        all.iter_mut().zip(numbers).for_each(|(slot, number)| *slot = number);
        Self::Few(all, length)
    }

    /// Up to four colour components, normal coordinates or depths.
    pub fn normalized(values: &[f32]) -> Self {
        Self::few(values.iter().map(|&value| Number::Normalized(value.into())))
    }

    pub fn mask(bits: u32) -> Self {
        Self::One(Number::Mask(bits))
    }

    pub fn floats(values: &[f32]) -> Self {
        Self::few(values.iter().map(|&value| value.into()))
    }

    pub fn get(&self, index: usize) -> Option<Number> {
        match self {
            Self::One(number) => (index == 0).then_some(*number),
            Self::Few(numbers, length) => numbers[..*length].get(index).copied(),
            Self::Matrix(matrix) => matrix.get(index).map(|&value| value.into()),
            Self::Box(corners) => corners.get(index).map(|&value| value.into()),
            Self::List(list) => list.get(index).map(|&value| value.into()),
            Self::Many(numbers) => numbers.get(index).copied(),
        }
    }
}

macro_rules! numbers {
    ($($variant:ident as $wide:ty: $($ty:ty)*;)*) => {$($(
        impl From<$ty> for Number {
            fn from(value: $ty) -> Self {
                Self::$variant(value as $wide)
            }
        }

        impl From<$ty> for Value {
            fn from(value: $ty) -> Self {
                Self::One(value.into())
            }
        }
    )*)*};
}

numbers! {
    Integer as i64: bool u8 u16 i32 u32 i64 u64 usize;
    Float as f64: f32 f64;
}

impl<T: Into<Number>, const N: usize> From<[T; N]> for Value {
    fn from(values: [T; N]) -> Self {
        const { assert!(N <= 4) };
        Self::few(values.into_iter().map(Into::into))
    }
}

impl From<Vec<u32>> for Value {
    fn from(list: Vec<u32>) -> Self {
        Self::List(list)
    }
}

/// A query's result, on its way to the program.
///
/// The result's own length is the only measure of the program's array. So a command never writes there: it leaves the
/// result here, through an [`Answer`], and its entry point delivers it.
pub struct Reply {
    scalar: Scalar,
    address: Word,
    value: Cell<Option<Value>>,
}

impl Reply {
    #[inline]
    pub fn new(scalar: Scalar, address: Word) -> Self {
        Self { scalar, address, value: Cell::new(None) }
    }

    #[inline]
    pub fn answer(&self) -> Answer<'_> {
        Answer { scalar: self.scalar, reply: self }
    }

    /// Writes the result, if there is one.
    ///
    /// # Safety
    /// As for [`Out::new`], with as many elements of the reply's type as the result has.
    pub unsafe fn deliver(&mut self) {
        let Some(value) = self.value.get_mut() else { return };
        let address = &self.address;
        if let (Scalar::I32, &mut Value::One(Number::Integer(integer))) = (self.scalar, &mut *value)
            && let Ok(integer) = i32::try_from(integer)
        {
            // SAFETY: the result has one element.
            return unsafe { Out::new(address, 1) }.set(integer);
        }
        for (index, number) in (0..).map_while(|index| Some((index, value.get(index)?))) {
            let clamped = |high: i64| number.integer().clamp(i32::MIN.into(), high);
            let length = index + 1;
            // SAFETY: the result has this element, so the caller vouches for it.
            unsafe {
                match self.scalar {
                    Scalar::Bool => Out::new(address, length).set_at(index, u8::from(number.float() != 0.0)),
                    Scalar::I32 => Out::new(address, length).set_at(index, clamped(i32::MAX.into()) as i32),
                    Scalar::U32 => Out::new(address, length).set_at(index, clamped(u32::MAX.into()) as u32),
                    Scalar::I64 | Scalar::U64 => Out::new(address, length).set_at(index, number.integer()),
                    Scalar::F32 => Out::new(address, length).set_at(index, number.float() as f32),
                    Scalar::F64 => Out::new(address, length).set_at(index, number.float()),
                }
            }
        }
    }
}

/// Where a `glGet*{b,i,ui,i64,f,d}v` command leaves its result.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub scalar: Scalar,
    reply: &'a Reply,
}

impl Answer<'_> {
    /// The pointer as a number, for when it is an offset in a buffer.
    pub fn address(self) -> usize {
        self.reply.address as usize
    }

    /// An integer above `i32::MAX` is clamped for a 32-bit query, so a bit mask must be a [`Value::mask`].
    pub fn put(self, value: impl Into<Value>) {
        self.reply.value.set(Some(value.into()));
    }

    /// As [`Self::put`], for a result of any length.
    pub fn put_all(self, numbers: impl IntoIterator<Item = impl Into<Number>>) {
        self.put(Value::Many(numbers.into_iter().map(Into::into).collect()));
    }

    /// For the robust queries, which are told the size of their buffer in bytes.
    pub fn check_room(self, count: usize, bytes: i32) -> Result {
        let size = match self.scalar {
            Scalar::Bool => 1,
            Scalar::I32 | Scalar::U32 | Scalar::F32 => 4,
            Scalar::I64 | Scalar::U64 | Scalar::F64 => 8,
        };
        require((count * size) as i64 <= bytes.into(), InvalidOperation("the result does not fit the buffer"))
    }
}

/// How many values a command that sets this `pname` reads.
#[inline]
pub fn values_of(name: u32) -> usize {
    match name {
        gl::AMBIENT | gl::DIFFUSE | gl::SPECULAR | gl::EMISSION | gl::AMBIENT_AND_DIFFUSE | gl::POSITION => 4,
        gl::LIGHT_MODEL_AMBIENT | gl::FOG_COLOR | gl::TEXTURE_ENV_COLOR | gl::OBJECT_PLANE | gl::EYE_PLANE => 4,
        gl::TEXTURE_BORDER_COLOR
        | gl::TEXTURE_SWIZZLE_RGBA
        | gl::TEXTURE_CROP_RECT_OES
        | gl::PATCH_DEFAULT_OUTER_LEVEL => 4,
        gl::SPOT_DIRECTION | gl::COLOR_INDEXES | gl::POINT_DISTANCE_ATTENUATION => 3,
        gl::PATCH_DEFAULT_INNER_LEVEL => 2,
        _ => 1,
    }
}

/// How many values `glClearBuffer*v` reads for this buffer.
#[inline]
pub fn clear_values_of(buffer: u32) -> usize {
    if buffer == gl::COLOR { 4 } else { 1 }
}

/// The last argument of a command such as `glTexParameter{f,i}{,v}`, whose length and meaning its `pname` decides.
#[derive(Clone, Copy)]
pub struct Params<'a> {
    pub scalar: Scalar,
    /// The value itself, or the address of the vector.
    word: Word,
    vector: bool,
    length: u8,
    call: PhantomData<&'a Word>,
}

impl<'a> Params<'a> {
    pub fn scalar(scalar: Scalar, word: Word) -> Self {
        Self { scalar, word, vector: false, length: 1, call: PhantomData }
    }

    /// # Safety
    /// `argument` is null, or the address of `length` elements of type `scalar` for as long as it is borrowed.
    pub unsafe fn vector(scalar: Scalar, argument: &'a Word, length: usize) -> Self {
        Self { scalar, word: *argument, vector: true, length: length as u8, call: PhantomData }
    }

    pub fn is_vector(self) -> bool {
        self.vector
    }

    /// Element `index`. A vector reads as zeros past its end, and throughout if it is null.
    pub fn number(self, index: usize) -> Number {
        let wide = matches!(self.scalar, Scalar::I64 | Scalar::U64 | Scalar::F64);
        let pointer = std::ptr::with_exposed_provenance::<u32>(self.word as usize);
        let word = match (self.vector, wide) {
            (false, _) => self.word,
            _ if pointer.is_null() || index >= self.length.into() => 0,
            // SAFETY: the element is among those that `vector`'s caller vouched for.
            (true, true) => unsafe { pointer.cast::<u64>().add(index).read_unaligned() },
            // SAFETY: as above.
            (true, false) => unsafe { pointer.add(index).read_unaligned() }.into(),
        };
        match self.scalar {
            Scalar::I32 => (word as i32).into(),
            Scalar::F32 => f32::from_bits(word as u32).into(),
            Scalar::F64 => f64::from_bits(word).into(),
            Scalar::Bool | Scalar::U32 | Scalar::I64 | Scalar::U64 => word.into(),
        }
    }

    pub fn float(self) -> f32 {
        self.number(0).float() as f32
    }

    /// Rounded to the nearest, if it came as a float.
    pub fn int(self) -> i32 {
        self.number(0).integer().clamp(i32::MIN.into(), i32::MAX.into()) as i32
    }

    pub fn enumerant(self) -> u32 {
        self.number(0).integer() as u32
    }

    /// `N` elements. The scalar forms of a command do not accept a `pname` that has several.
    pub fn numbers<const N: usize>(self) -> Result<[Number; N]> {
        require(self.vector, InvalidEnum("this parameter needs the vector form of the command"))?;
        require(self.word != 0, InvalidValue("the parameter's address is null"))?;
        require(N <= self.length.into(), InvalidEnum("this parameter has fewer values"))?;
        Ok(std::array::from_fn(|index| self.number(index)))
    }

    pub fn floats<const N: usize>(self) -> Result<[f32; N]> {
        Ok(self.numbers()?.map(|number| number.float() as f32))
    }

    /// Four elements, of which integers span -1 to 1.
    pub fn color(self) -> Result<[f32; 4]> {
        Ok(self.numbers()?.map(|number| match number {
            Number::Integer(value) => (value as f64 / f64::from(i32::MAX)).max(-1.0) as f32,
            other => other.float() as f32,
        }))
    }
}

/// The size in a command's name: `glUniform3f` has one column of three rows, `glUniformMatrix2x4fv` two of four.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Shape {
    pub columns: u8,
    pub rows: u8,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vector_ends_where_its_name_says() {
        let values = [1.0_f32, 2.0, 3.0, 4.0];
        let argument = values.as_ptr().expose_provenance() as Word;
        // SAFETY: the array has more than a direction's three elements.
        let direction = unsafe { Params::vector(Scalar::F32, &argument, values_of(gl::SPOT_DIRECTION)) };
        assert_eq!(direction.floats().ok(), Some([1.0, 2.0, 3.0]));
        assert!(direction.color().is_err());
        assert_eq!(direction.number(3), Number::Float(0.0));
    }

    #[test]
    fn only_delivery_writes_an_answer() {
        let mut values = [7_i32; 3];
        let address = values.as_mut_ptr().expose_provenance() as Word;
        Reply::new(Scalar::I32, address).answer().put([1, 2, 3]);
        let mut reply = Reply::new(Scalar::I32, address);
        reply.answer().put_all([-1, i64::MAX]);
        // SAFETY: the array has more than two elements.
        unsafe { reply.deliver() };
        assert_eq!(values, [-1, i32::MAX, 7]);
    }
}
