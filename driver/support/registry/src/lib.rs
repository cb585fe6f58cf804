//! Khronos's XML registries as Rust constants and tables.
//!
//! It is a crate of its own so that the XML is parsed once, and not whenever the front end changes.
#![no_std]

/// Every `GLenum`, without its `GL_` prefix. Names that would then begin with a digit keep it.
#[allow(non_upper_case_globals, reason = "the registry spells matrix types as `FLOAT_MAT2x3`")]
pub mod enums {
    include!(concat!(env!("OUT_DIR"), "/enums.rs"));
}

/// EGL's enums, without their `EGL_` prefix.
pub mod egl {
    include!(concat!(env!("OUT_DIR"), "/egl.rs"));

    /// The XML gives this as a cast.
    pub const DONT_CARE: i32 = -1;
    /// The XML gives this as a cast.
    pub const UNKNOWN: i32 = -1;
}

/// GLX's enums, without their `GLX_` prefix.
pub mod glx {
    include!(concat!(env!("OUT_DIR"), "/glx.rs"));
}

/// A C type: a named base, behind some number of pointers.
#[derive(Clone, Copy, Debug)]
pub struct Type {
    /// For example `GLuint` or `void`.
    pub base: &'static str,
    pub pointers: u8,
    pub constant: bool,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub ty: Type,
    /// The registry's `len` expression, such as `count*4`. Empty where it gives none.
    pub length: &'static str,
}

#[derive(Debug)]
pub struct Command {
    pub name: &'static str,
    /// The command of which this is another name.
    pub alias: Option<&'static str>,
    pub returns: Type,
    pub parameters: &'static [Parameter],
    /// The versions and extensions that have this command, such as `GL_VERSION_1_5`, `GL_ES_VERSION_2_0` and
    /// `GL_ARB_sync`. A command that the core profile dropped has [`COMPATIBILITY`] in place of its desktop versions.
    pub providers: &'static [&'static str],
}

/// The provider of whatever only the compatibility profile has.
pub const COMPATIBILITY: &str = "GL_compatibility_profile";

/// Every command, sorted by name.
pub static COMMANDS: &[Command] = &include!(concat!(env!("OUT_DIR"), "/commands.rs"));

/// Finds a command by its C name.
pub fn command(name: &str) -> Option<&'static Command> {
    COMMANDS.binary_search_by_key(&name, |command| command.name).ok().map(|index| &COMMANDS[index])
}

/// For each plane of a dma-buf, the attributes of its descriptor, offset and stride, and of the halves of its modifier.
#[rustfmt::skip]
pub const DMA_BUF_PLANE_ATTRIBUTES: [[i32; 5]; 4] = {
    use egl::*;
    [
        [DMA_BUF_PLANE0_FD_EXT, DMA_BUF_PLANE0_OFFSET_EXT, DMA_BUF_PLANE0_PITCH_EXT, DMA_BUF_PLANE0_MODIFIER_LO_EXT, DMA_BUF_PLANE0_MODIFIER_HI_EXT],
        [DMA_BUF_PLANE1_FD_EXT, DMA_BUF_PLANE1_OFFSET_EXT, DMA_BUF_PLANE1_PITCH_EXT, DMA_BUF_PLANE1_MODIFIER_LO_EXT, DMA_BUF_PLANE1_MODIFIER_HI_EXT],
        [DMA_BUF_PLANE2_FD_EXT, DMA_BUF_PLANE2_OFFSET_EXT, DMA_BUF_PLANE2_PITCH_EXT, DMA_BUF_PLANE2_MODIFIER_LO_EXT, DMA_BUF_PLANE2_MODIFIER_HI_EXT],
        [DMA_BUF_PLANE3_FD_EXT, DMA_BUF_PLANE3_OFFSET_EXT, DMA_BUF_PLANE3_PITCH_EXT, DMA_BUF_PLANE3_MODIFIER_LO_EXT, DMA_BUF_PLANE3_MODIFIER_HI_EXT],
    ]
};
