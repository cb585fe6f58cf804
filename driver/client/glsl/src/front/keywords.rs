//! Words that glslang knows as keywords, and that are plain names in some versions.
//!
//! glslang's scanner hands its parser a stale symbol for such a name, which may crash it; and a second try at a later
//! version would take the name for the keyword. So the names are disguised on the way in, and restored on the way out.

use super::preprocess::Unit;
use super::token::Kind;

const DISGUISE: &str = "mgpipeName0";

/// Words, the desktop and ES versions from which they are keywords or reserved, and parts of the names of
/// extensions that bring them earlier.
type Row = (fn(&str) -> bool, u16, u16, &'static [&'static str]);

const LATER_KEYWORDS: &[Row] = &[
    (|word| is_sized(word, "mat") && word.len() > "mat4".len(), 120, 300, &[]),
    (|word| word == "uint" || is_sized(word, "uvec"), 130, 300, &[]),
    (|word| is_sized(word, "dmat"), 400, 300, &["fp64", "64bit"]),
    (|word| is_opaque(word, "isampler") || is_opaque(word, "usampler"), 130, 300, &["texture_"]),
    (
        |word| is_opaque(word, "sampler") && ["Array", "MS", "Buffer"].iter().any(|part| word.contains(part)),
        130,
        300,
        &["texture_"],
    ),
    (|word| ["image", "iimage", "uimage"].iter().any(|kind| is_opaque(word, kind)), 130, 300, &[]),
    (|word| word == "sample", 400, 300, &["gpu_shader5"]),
    (|word| word == "precise", 400, 310, &["gpu_shader5"]),
    (|word| word == "patch", 400, 300, &["tessellation"]),
    (|word| word == "buffer", 430, 310, &["storage_buffer"]),
    (is_foreign, 0, 0, &[]),
];

/// `vec3`, `mat2x4` and the like.
pub fn is_sized(word: &str, kind: &str) -> bool {
    matches!(word.strip_prefix(kind).map(str::as_bytes), Some([b'2'..=b'4'] | [b'2'..=b'4', b'x', b'2'..=b'4']))
}

fn is_opaque(word: &str, kind: &str) -> bool {
    word.strip_prefix(kind)
        .is_some_and(|rest| ["1D", "2D", "3D", "Cube", "Buffer"].iter().any(|shape| rest.starts_with(shape)))
}

/// The types of extensions that are never offered.
fn is_foreign(word: &str) -> bool {
    let has_width = word.contains(|letter: char| letter.is_ascii_digit());
    let composite = word.find("vec").or(word.find("mat")).is_some_and(|at| {
        word[..at].ends_with(|letter: char| letter.is_ascii_digit()) && is_sized(word, &word[..at + 3])
    });
    let families = [
        "f16sampler",
        "f16image",
        "f16texture",
        "f16subpass",
        "i64image",
        "u64image",
        "coop",
        "fcoop",
        "icoop",
        "ucoop",
        "tensor",
    ];
    let vendors = ["NV", "EXT", "ARM", "QCOM", "OES"];
    (has_width && (word.ends_with("_t") || composite))
        || families.iter().any(|family| word.starts_with(family))
        || word == "vector"
        || (vendors.iter().any(|vendor| word.ends_with(vendor))
            && ["ray", "hit", "acceleration", "attachment"].iter().any(|kind| word.starts_with(kind)))
}

pub fn disguise(unit: &mut Unit) {
    let is_keyword = |&&(_, desktop, es, extensions): &&Row| {
        let brings = |part: &&str| unit.extensions.iter().any(|extension| extension.name.contains(part));
        unit.version.at_least(desktop, es) || extensions.iter().any(brings)
    };
    let plain: Vec<_> = LATER_KEYWORDS.iter().filter(|row| !is_keyword(row)).map(|row| row.0).collect();
    for token in unit.tokens.iter_mut().filter(|token| token.kind == Kind::Identifier) {
        if plain.iter().any(|matches| matches(&token.text)) {
            token.text = format!("{DISGUISE}{}", token.text).into();
        }
    }
}

pub fn restore(text: &str) -> String {
    text.replace(DISGUISE, "")
}
