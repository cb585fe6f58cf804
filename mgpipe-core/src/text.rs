//! Any record as one line of text or JSON, from its catalogue's descriptions.

use crate::{
    catalogue::CallInfo,
    field::Shape,
    record::{DecodeError, Record, TailShape},
};
use core::fmt::{self, Formatter, Write};

/// How a [`Line`] is spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `name field=value ...`
    Text,
    /// An object, with the name under `"call"`.
    Json,
}

/// A record that displays itself. Values are shown unchecked, so that a faulty record can be read; bytes are only counted.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    call: &'a CallInfo,
    payload: &'a [u8],
    tail: &'a [u8],
    staged: bool,
    style: Style,
}

impl<'a> Line<'a> {
    /// Finds the record `bytes` among `calls`.
    pub fn new(calls: &'a [CallInfo], bytes: &'a [u8], style: Style) -> Result<Self, DecodeError> {
        let Record { opcode, staged, body } = Record::parse(bytes)?;
        let call = calls.iter().find(|call| call.opcode == opcode).ok_or(DecodeError::Opcode(opcode))?;
        let (payload, tail) = body.split_at_checked(call.payload.size()).ok_or(DecodeError::Payload(call.name))?;
        Ok(Self { call, payload, tail, staged, style })
    }

    fn word(&self, out: &mut Formatter<'_>, word: impl fmt::Display) -> fmt::Result {
        match self.style {
            Style::Text => write!(out, "{word}"),
            Style::Json => write!(out, "\"{word}\""),
        }
    }

    fn key(&self, out: &mut Formatter<'_>, name: &str, is_first: bool) -> fmt::Result {
        match self.style {
            Style::Text => write!(out, "{}{name}=", if is_first { "" } else { " " }),
            Style::Json => write!(out, "{}\"{name}\":", if is_first { "" } else { "," }),
        }
    }

    fn fields(&self, out: &mut Formatter<'_>, shape: &Shape, mut bytes: &[u8], mut is_first: bool) -> fmt::Result {
        let Shape::Record { fields, .. } = shape else { return Ok(()) };
        for (name, shape) in *fields {
            let (field, rest) = bytes.split_at(shape.size());
            bytes = rest;
            if !matches!(shape, Shape::Reserved(_)) {
                self.key(out, name, core::mem::take(&mut is_first))?;
                self.value(out, shape, field)?;
            }
        }
        Ok(())
    }

    fn value(&self, out: &mut Formatter<'_>, shape: &Shape, bytes: &[u8]) -> fmt::Result {
        let number = bytes.iter().take(16).rev().fold(0, |number, &byte| number << 8 | u128::from(byte));
        match *shape {
            Shape::Unsigned(_) | Shape::Reserved(_) => write!(out, "{number}"),
            Shape::Signed(size) => write!(out, "{}", (number << (128 - 8 * size)) as i128 >> (128 - 8 * size)),
            Shape::Float => match f32::from_bits(number as u32) {
                float if float.is_finite() => write!(out, "{float}"),
                float => self.word(out, float),
            },
            Shape::Double => match f64::from_bits(number as u64) {
                float if float.is_finite() => write!(out, "{float}"),
                float => self.word(out, float),
            },
            Shape::Bool => write!(out, "{}", number != 0),
            Shape::Handle(_) if number == 0 => out.write_str("null"),
            Shape::Handle(kind) => self.word(out, format_args!("{kind}:{}.{}", number as u32, number >> 32)),
            Shape::Choice { variants, .. } => match variants.get(number as usize) {
                Some(variant) => self.word(out, variant),
                None => write!(out, "{number}"),
            },
            Shape::Flags { bits, .. } => {
                list(out, bits.iter().filter(|(_, mask)| number as u64 & mask != 0), |out, (name, _)| {
                    self.word(out, name)
                })
            }
            Shape::Array(element, _) => self.elements(out, element, bytes),
            Shape::Record { .. } => {
                out.write_char('{')?;
                self.fields(out, shape, bytes, true)?;
                out.write_char('}')
            }
        }
    }

    fn elements(&self, out: &mut Formatter<'_>, element: &Shape, bytes: &[u8]) -> fmt::Result {
        list(out, bytes.chunks_exact(element.size().max(1)), |out, bytes| self.value(out, element, bytes))
    }
}

fn list<T>(
    out: &mut Formatter<'_>,
    items: impl Iterator<Item = T>,
    write: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    out.write_char('[')?;
    for (index, item) in items.enumerate() {
        out.write_str(if index == 0 { "" } else { "," })?;
        write(out, item)?;
    }
    out.write_char(']')
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (open, close) = if self.style == Style::Json { ("{\"call\":", "}") } else { ("", "") };
        out.write_str(open)?;
        self.word(out, self.call.name)?;
        self.fields(out, &self.call.payload, self.payload, false)?;
        match self.call.tail {
            TailShape::None => {}
            TailShape::List(element) => {
                self.key(out, self.call.tail_name, false)?;
                self.elements(out, &element, self.tail)?;
            }
            TailShape::Bytes => {
                let staged_length = self.tail.last_chunk().filter(|_| self.staged).map(|&end| u32::from_le_bytes(end));
                self.key(out, self.call.tail_name, false)?;
                write!(out, "{}", staged_length.map_or(self.tail.len(), |length| length as usize))?;
            }
        }
        out.write_str(close)
    }
}
