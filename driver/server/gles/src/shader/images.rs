//! ESSL wants every image's format declared, which desktop GLSL does not for one that is only stored to.

use mgpipe_core::{Format, format::Numeric, limits::IMAGES};

/// By slot, the formats that such images are bound with.
pub type Formats = [Option<Format>; IMAGES];

fn qualifier(format: Format) -> String {
    let info = format.info();
    let suffix = match info.numeric {
        Numeric::Unorm | Numeric::Srgb => "",
        Numeric::Snorm => "_snorm",
        Numeric::Float => "f",
        Numeric::Uint => "ui",
        Numeric::Sint => "i",
    };
    match info.color_bits {
        [11, ..] => "r11f_g11f_b10f".into(),
        [10, ..] => format!("rgb10_a2{suffix}"),
        [bits, 0, ..] => format!("r{bits}{suffix}"),
        [bits, _, 0, _] => format!("rg{bits}{suffix}"),
        [bits, ..] => format!("rgba{bits}{suffix}"),
    }
}

/// The slot of the image that a line declares with no format, the rest of the line, and a format of its type.
fn unformatted(line: &str) -> Option<(usize, &str, Format)> {
    let (slot, rest) = line.strip_prefix("layout(binding = ")?.split_once(") uniform ")?;
    let kinds = [(" image", Format::Rgba32Float), (" iimage", Format::Rgba32Sint), (" uimage", Format::Rgba32Uint)];
    Some((slot.parse().ok()?, rest, kinds.iter().find(|(name, _)| rest.contains(name))?.1))
}

/// Gives each such image its slot's format, or any that compiles. Says whether there was one.
pub fn declare_formats(source: &mut String, formats: &Formats) -> bool {
    let has_any = source.lines().any(|line| unformatted(line).is_some());
    let declare = |line: &str| match unformatted(line) {
        Some((slot, rest, any)) => {
            let format = formats.get(slot).copied().flatten().unwrap_or(any);
            format!("layout(binding = {slot}, {}) uniform {rest}\n", qualifier(format))
        }
        None => format!("{line}\n"),
    };
    if has_any {
        *source = source.lines().map(declare).collect();
    }
    has_any
}
