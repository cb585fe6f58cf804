//! How much memory lies behind a command's pointer, from the registry's `len`.

use mgpipe_registry::{Command, Parameter};

use crate::arguments::{element, length};
use crate::classes;
use crate::scan::Function;

/// What each `len` that is no simple product means, as a variant of `Data`. `{name}` is the index of that parameter.
#[rustfmt::skip]
const COMPUTED: &[(&str, &str)] = &[
    ("COMPSIZE(n,type)", "ListOffsets { pointer: {pointer}, count: {n}, ty: {type} }"),
    ("len", "Array { pointer: {pointer}, count: Some({len}), size: 1 }"),
    ("COMPSIZE(buffer)", "ClearValue { pointer: {pointer}, buffer: {buffer} }"),
    ("COMPSIZE(format,type)", "Texel { pointer: {pointer}, format: {format}, ty: {type} }"),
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

/// The `len` of a command's pointers, where the registry gives none or does not say how it is computed.
const AMENDED: &[(&str, &[&str], &str)] = &[
    ("glClearNamedFramebufferfv", &["value"], "COMPSIZE(buffer)"),
    ("glClearNamedFramebufferiv", &["value"], "COMPSIZE(buffer)"),
    ("glClearNamedFramebufferuiv", &["value"], "COMPSIZE(buffer)"),
    ("glCompressedTextureSubImage1D", &["data"], "imageSize"),
    ("glCompressedTextureSubImage2D", &["data"], "imageSize"),
    ("glCompressedTextureSubImage3D", &["data"], "imageSize"),
    ("glCreateMemoryObjectsEXT", &["memoryObjects"], "n"),
    ("glDepthRangeArrayfvOES", &["v"], "count*2"),
    ("glDepthRangeArrayv", &["v"], "count*2"),
    ("glEGLImageTargetTexStorageEXT", &["attrib_list"], "0"),
    ("glEGLImageTargetTextureStorageEXT", &["attrib_list"], "0"),
    ("glGetActiveUniformsiv", &["params"], "uniformCount"),
    ("glGetNamedBufferPointerv", &["params"], "1"),
    ("glGetNamedBufferSubData", &["data"], "size"),
    ("glGetProgramStringARB", &["string"], "0"),
    ("glGetUniformIndices", &["uniformNames", "uniformIndices"], "uniformCount"),
    ("glGetVertexArrayPointeri_vEXT", &["param"], "1"),
    ("glGetUnsignedBytei_vEXT", &["data"], "16"),
    ("glGetUnsignedBytevEXT", &["data"], "16"),
    ("glInvalidateNamedFramebufferData", &["attachments"], "numAttachments"),
    ("glInvalidateNamedFramebufferSubData", &["attachments"], "numAttachments"),
    ("glMultiDrawArrays", &["first", "count"], "drawcount"),
    ("glMultiDrawElements", &["count", "indices"], "drawcount"),
    ("glMultiDrawElementsBaseVertex", &["count", "indices", "basevertex"], "drawcount"),
    ("glNamedBufferData", &["data"], "size"),
    ("glNamedBufferSubData", &["data"], "size"),
    ("glNamedFramebufferDrawBuffers", &["bufs"], "n"),
    ("glScissorArrayv", &["v"], "count*4"),
    ("glSignalSemaphoreEXT", &["buffers"], "numBufferBarriers"),
    ("glSignalSemaphoreEXT", &["textures", "dstLayouts"], "numTextureBarriers"),
    ("glSpecializeShader", &["pConstantIndex", "pConstantValue"], "numSpecializationConstants"),
    ("glTextureSubImage1D", &["pixels"], "COMPSIZE(format,type,width)"),
    ("glTextureSubImage2D", &["pixels"], "COMPSIZE(format,type,width,height)"),
    ("glTextureSubImage3D", &["pixels"], "COMPSIZE(format,type,width,height,depth)"),
    ("glVertexArrayVertexBuffers", &["buffers", "offsets", "strides"], "count"),
    ("glViewportArrayv", &["v"], "count*4"),
    ("glWaitSemaphoreEXT", &["buffers"], "numBufferBarriers"),
    ("glWaitSemaphoreEXT", &["textures", "srcLayouts"], "numTextureBarriers"),
];

fn look_up(table: &[(&str, &'static str)], key: &str) -> Option<&'static str> {
    table.iter().find(|row| row.0 == key).map(|row| row.1)
}

/// A pointer's `len`.
pub fn declared(command: &Command, array: &Parameter) -> &'static str {
    let amended = AMENDED.iter().find(|(name, arrays, _)| *name == command.name && arrays.contains(&array.name));
    amended.map_or(array.length, |row| row.2)
}

/// An expression for the elements that the program promises behind a pointer. It is zero where the command must work
/// that out, and an error where nothing says that it must.
pub fn promised(command: &Command, array: &Parameter) -> Result<String, String> {
    let len = declared(command, array);
    if classes::transfers_pixels(command.name) || len.starts_with("COMPSIZE") && look_up(COMPUTED, len).is_some() {
        return Ok("0".into());
    }
    let (count, factor) = len.split_once('*').unwrap_or((len, "1"));
    match command.parameters.iter().position(|parameter| parameter.name == count && parameter.ty.pointers == 0) {
        Some(count) => Ok(format!("length(w[{count}], {factor})")),
        None if len.parse::<usize>().is_ok() => Ok(len.into()),
        None => Err(format!("the registry gives {} no length", array.name)),
    }
}

/// An expression for the elements of a vector of parameters.
pub fn parameters(command: &Command) -> String {
    let position = |name: &str| command.parameters.iter().position(|parameter| parameter.name == name);
    match (position("pname"), position("buffer")) {
        (Some(name), _) => format!("values_of(w[{name}] as u32)"),
        (None, Some(buffer)) => format!("clear_values_of(w[{buffer}] as u32)"),
        (None, None) => "1".into(),
    }
}

/// A `Data` expression: what a display list must copy of the memory behind the command's pointers.
pub fn data(command: &Command, function: &Function) -> String {
    let mut pointers = command.parameters.iter().enumerate().filter(|(_, parameter)| parameter.ty.pointers > 0);
    let Some((pointer, array)) = pointers.next_back() else { return "Data::None".into() };
    let position = |name: &str| command.parameters.iter().position(|parameter| parameter.name == name);
    let len = declared(command, array);

    let variant = if !array.ty.constant {
        None
    } else if let Some((first, other)) = pointers.next() {
        let is_plain = |array: &Parameter| array.ty.constant && array.ty.pointers == 1 && array.ty.base != "void";
        let is_pair =
            pointers.next().is_none() && is_plain(other) && is_plain(array) && declared(command, other) == len;
        position(len).filter(|_| is_pair).map(|count| {
            let sizes = format!("[size_of::<{}>() as u8, {{element}}]", element(other.ty));
            format!("Pair {{ pointers: [{first}, {pointer}], count: {count}, sizes: {sizes} }}")
        })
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
    let template = format!("Data::{}", variant.as_deref().unwrap_or("Opaque"));
    let values = derived.into_iter().chain(stored).chain(indices);
    values.fold(template, |text, (name, value)| text.replace(&format!("{{{name}}}"), &value))
}
