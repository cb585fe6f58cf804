//! The kinds of texture, and how each is laid out in the pipe, which has no lines or rectangles.

use mgpipe_core::capabilities::Limits;
use mgpipe_core::resource::Target;

use crate::state::convert::FromGl;
use crate::state::pixel::surface::Block;
use crate::state::prelude::*;
use TextureTarget::*;

pub const VOLUMES: Features = NOT_ES_2.or(ext::OES_texture_3D);
pub const MULTISAMPLE: Features = ext::ARB_texture_multisample.or(ES_3_1);
pub const MULTISAMPLE_ARRAYS: Features = ext::ARB_texture_multisample.or(ES_3_2);
pub const CUBE_ARRAYS: Features = ext::ARB_texture_cube_map_array.or(ES_3_2);
pub const BUFFERS: Features = GL_3_1.or(ES_3_2);
pub const EXTERNAL: Features = ext::OES_EGL_image_external;

gl_enum! {
    pub enum TextureTarget ("unknown texture target") {
        Plane = TEXTURE_2D,
        Cube = TEXTURE_CUBE_MAP,
        Volume = TEXTURE_3D if VOLUMES,
        PlaneArray = TEXTURE_2D_ARRAY if NOT_ES_2,
        Line = TEXTURE_1D if DESKTOP,
        LineArray = TEXTURE_1D_ARRAY if DESKTOP,
        Rectangle = TEXTURE_RECTANGLE if DESKTOP,
        Multisample = TEXTURE_2D_MULTISAMPLE if MULTISAMPLE,
        MultisampleArray = TEXTURE_2D_MULTISAMPLE_ARRAY if MULTISAMPLE_ARRAYS,
        CubeArray = TEXTURE_CUBE_MAP_ARRAY if CUBE_ARRAYS,
        Buffer = TEXTURE_BUFFER if BUFFERS,
        External = TEXTURE_EXTERNAL_OES if EXTERNAL,
    }
}

const PROXIES: [(u32, TextureTarget); 10] = [
    (gl::PROXY_TEXTURE_1D, Line),
    (gl::PROXY_TEXTURE_2D, Plane),
    (gl::PROXY_TEXTURE_3D, Volume),
    (gl::PROXY_TEXTURE_CUBE_MAP, Cube),
    (gl::PROXY_TEXTURE_1D_ARRAY, LineArray),
    (gl::PROXY_TEXTURE_2D_ARRAY, PlaneArray),
    (gl::PROXY_TEXTURE_RECTANGLE, Rectangle),
    (gl::PROXY_TEXTURE_2D_MULTISAMPLE, Multisample),
    (gl::PROXY_TEXTURE_2D_MULTISAMPLE_ARRAY, MultisampleArray),
    (gl::PROXY_TEXTURE_CUBE_MAP_ARRAY, CubeArray),
];

impl TextureTarget {
    pub const ALL: [Self; 12] = [
        Plane,
        Cube,
        Volume,
        PlaneArray,
        Line,
        LineArray,
        Rectangle,
        Multisample,
        MultisampleArray,
        CubeArray,
        Buffer,
        External,
    ];

    pub fn pipe_target(self) -> Target {
        match self {
            Plane | Line | Rectangle | Multisample | Buffer | External => Target::Plane,
            PlaneArray | LineArray | MultisampleArray => Target::PlaneArray,
            Volume => Target::Volume,
            Cube => Target::Cube,
            CubeArray => Target::CubeArray,
        }
    }

    /// The number in the names of the commands that give it images.
    pub fn dimensions(self) -> usize {
        match self {
            Line | Buffer => 1,
            Plane | Cube | LineArray | Rectangle | Multisample | External => 2,
            Volume | PlaneArray | MultisampleArray | CubeArray => 3,
        }
    }

    /// How many of its axes shrink from level to level, and may have a border. Any other counts layers.
    pub fn spatial_axes(self) -> usize {
        self.dimensions() - usize::from(matches!(self, LineArray | PlaneArray | MultisampleArray | CubeArray))
    }

    pub fn faces(self) -> u8 {
        if self == Cube { 6 } else { 1 }
    }

    pub fn is_multisampled(self) -> bool {
        matches!(self, Multisample | MultisampleArray)
    }

    pub fn has_mipmaps(self) -> bool {
        !matches!(self, Rectangle | Multisample | MultisampleArray | Buffer | External)
    }

    /// Whether a program can give its images texels, and read them back.
    pub fn takes_pixels(self) -> bool {
        self.has_mipmaps() || self == Rectangle
    }

    /// The size of its largest first level.
    pub fn largest(self, limits: &Limits) -> [u32; 3] {
        let side = match self {
            Volume => limits.volume_size,
            Cube | CubeArray => limits.cube_size,
            _ => limits.texture_size,
        };
        std::array::from_fn(|axis| match axis {
            _ if axis < self.spatial_axes() => side,
            _ if axis < self.dimensions() => limits.array_layers,
            _ => 1,
        })
    }

    /// The size that is `levels` further down a chain.
    pub fn shrunk(self, size: [u32; 3], levels: u8) -> [u32; 3] {
        let shrink = |side: u32| side.checked_shr(levels.into()).unwrap_or(0).max(1);
        std::array::from_fn(|axis| if axis < self.spatial_axes() { shrink(size[axis]) } else { size[axis] })
    }

    /// The levels in a whole chain that starts with this size.
    pub fn chain_length(self, size: [u32; 3]) -> u8 {
        let longest = size[..self.spatial_axes()].iter().fold(1, |longest, &side| side.max(longest));
        if self.has_mipmaps() { longest.ilog2() as u8 + 1 } else { 1 }
    }

    /// Checks the number of a level.
    pub fn level(self, state: &GlState, level: i32) -> Result<u8> {
        let exists = |&level: &u8| level < self.chain_length(self.largest(state.limits()));
        level.try_into().ok().filter(exists).ok_or(InvalidValue("the target has no such level"))
    }

    /// A box of an image as the pipe has it.
    pub fn pipe_block(self, block: Block) -> Block {
        let Block { origin: [x, y, _], size: [width, height, _] } = block;
        if self == LineArray { Block { origin: [x, 0, y], size: [width, 1, height] } } else { block }
    }

    /// The size of the pipe's level that holds an image of this size, and any other faces.
    pub fn pipe_size(self, size: [u32; 3]) -> [u32; 3] {
        let [width, height, depth] = self.pipe_block(Block::whole(size)).size;
        [width, height, depth * u32::from(self.faces())]
    }
}

/// What a command's target stands for, where it may be a face or a proxy.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ImageTarget {
    pub target: TextureTarget,
    /// None only for a cube as a whole.
    pub face: Option<u8>,
    pub is_proxy: bool,
}

impl FromGl<u32> for ImageTarget {
    #[inline]
    fn from_gl(state: &GlState, raw: u32) -> Result<Self> {
        if let face @ 0..6 = raw.wrapping_sub(gl::TEXTURE_CUBE_MAP_POSITIVE_X) {
            return Ok(Self { target: Cube, face: Some(face as u8), is_proxy: false });
        }
        state.parse(raw).map(Self::whole).or_else(|unknown| {
            let proxy = PROXIES.iter().find(|proxy| proxy.0 == raw && state.has(DESKTOP)).ok_or(unknown)?;
            Ok(Self { target: state.parse(proxy.1.to_gl())?, face: Some(0), is_proxy: true })
        })
    }
}

impl ImageTarget {
    pub const UNSUITED: Error = InvalidEnum("the command does not take this target");

    pub fn whole(target: TextureTarget) -> Self {
        Self { target, face: (target != Cube).then_some(0), is_proxy: false }
    }

    /// The face, if a command of this many dimensions can give it pixels. It may be a proxy's.
    pub fn face_or_proxy(self, dimensions: usize) -> Result<u8> {
        self.face.filter(|_| self.target.takes_pixels() && self.target.dimensions() == dimensions).ok_or(Self::UNSUITED)
    }

    /// As [`Self::face_or_proxy`], for a command that has no use for a proxy.
    pub fn real_face(self, dimensions: usize) -> Result<u8> {
        require(!self.is_proxy, Self::UNSUITED)?;
        self.face_or_proxy(dimensions)
    }
}
