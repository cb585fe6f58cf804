//! How much memory lies behind a command's pointer, from the registry's `len`.

use mgpipe_registry::Command;

use crate::arguments::{element, length};
use crate::scan::Function;

/// What each `len` that is no simple product means, as a variant of `Data`. `{name}` is the index of that parameter.
#[rustfmt::skip]
const COMPUTED: &[(&str, &str)] = &[
    ("COMPSIZE(n,type)", "ListOffsets { pointer: {pointer}, count: {n}, ty: {type} }"),
    ("COMPSIZE(buffer)", "ClearValue { pointer: {pointer}, buffer: {buffer} }"),
    ("COMPSIZE(target,stride,order)",
     "ControlPoints { pointer: {pointer}, target: {target}, u: [{stride}, {order}], v: None, size: {element} }"),
    ("COMPSIZE(target,ustride,uorder,vstride,vorder)",
     "ControlPoints { pointer: {pointer}, target: {target}, u: [{ustride}, {uorder}], \
      v: Some([{vstride}, {vorder}]), size: {element} }"),
];

/// Likewise for memory that may be in the unpack buffer, as a variant of `PixelLayout`.
const UNPACKED: &[(&str, &str)] = &[
    ("COMPSIZE(format,type,width)", IMAGE),
    ("COMPSIZE(format,type,width,height)", IMAGE),
    ("COMPSIZE(format,type,width,height,depth)", IMAGE),
    ("imageSize", "Compressed { sides: {sides}, format: {stored}, length: {imageSize} }"),
    ("COMPSIZE(width,height)", "Bitmap { sides: {sides} }"),
    ("COMPSIZE()", "Stipple"),
    ("mapsize", "Map { count: {mapsize}, size: {element} }"),
];
const IMAGE: &str = "Image { sides: {sides}, format: {format}, ty: {type} }";

/// The `len` of a command's last pointer, where the registry gives none.
const OMITTED: &[(&str, &str)] = &[
    ("glCompressedTextureSubImage1D", "imageSize"),
    ("glCompressedTextureSubImage2D", "imageSize"),
    ("glCompressedTextureSubImage3D", "imageSize"),
];

fn look_up(table: &[(&str, &'static str)], key: &str) -> Option<&'static str> {
    table.iter().find(|row| row.0 == key).map(|row| row.1)
}

/// A `Data` expression: what a display list must copy of the memory behind the command's last pointer.
pub fn data(command: &Command, function: &Function) -> String {
    let mut pointers = command.parameters.iter().enumerate().filter(|(_, parameter)| parameter.ty.pointers > 0);
    let Some((pointer, array)) = pointers.next_back() else { return "Data::None".into() };
    let position = |name: &str| command.parameters.iter().position(|parameter| parameter.name == name);
    let len = look_up(OMITTED, command.name).unwrap_or(array.length);

    let variant = if !array.ty.constant || pointers.next().is_some() {
        None
    } else if let Some(layout) = look_up(UNPACKED, len).filter(|_| array.ty.base != "GLchar") {
        // Only a command that defines an image can have a proxy for its target.
        let target = position("internalformat").and(position("target"));
        Some(format!("Pixels {{ pointer: {pointer}, proxy_target: {target:?}, layout: PixelLayout::{layout} }}"))
    } else if let Some(variant) = look_up(COMPUTED, len) {
        Some(variant.into())
    } else if array.ty.base == "void" {
        None
    } else if position("pname").is_some() {
        Some("Named { pointer: {pointer}, name: {pname}, size: {element} }".into())
    } else {
        length(command, function, array).map(|(factor, count)| {
            format!("Array {{ pointer: {pointer}, count: {count:?}, size: {factor} * {{element}} }}")
        })
    };

    let derived = [
        ("pointer", pointer.to_string()),
        ("element", format!("size_of::<{}>() as u8", element(array.ty))),
        ("sides", format!("{:?}", ["width", "height", "depth"].map(position))),
    ];
    let stored = position("internalformat").or(position("format")).map(|index| ("stored", index.to_string()));
    let indices = command.parameters.iter().enumerate().map(|(index, parameter)| (parameter.name, index.to_string()));
    let template = format!("Data::{}", variant.as_deref().unwrap_or("Opaque { pointer: {pointer} }"));
    let values = derived.into_iter().chain(stored).chain(indices);
    values.fold(template, |text, (name, value)| text.replace(&format!("{{{name}}}"), &value))
}
