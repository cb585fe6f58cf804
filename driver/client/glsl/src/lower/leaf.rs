//! Leaves: the plain variables into which a stage's interface is split.
//!
//! A leaf is one path through structures and blocks down to a basic type, with the arrays along the path flattened
//! into one: `uniform struct { vec4 a[2]; sampler2D b; } s[3]` has the leaves `vec4 s.a[6]` and `sampler2D s.b[3]`.
//! A uniform or storage block is a leaf as a whole.
//!
//! A lowered module leaves its leaves undeclared, and reaches each one only through an access chain of the form
//! `leaf [vertex] [element] [indices within]`. So a later step can give a leaf any home, or lengthen its array.

use rspirv::spirv::{BuiltIn, Word};
use serde::{Deserialize, Serialize};

use crate::front::declaration::{Qualifiers, Storage};
use crate::{Basic, Numeric};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leaf {
    pub id: Word,
    /// The path without indices. A block goes by its type's name, which built-in members leave out.
    pub name: String,
    pub storage: Storage,
    /// None for a block.
    pub basic: Option<Basic>,
    /// The SPIR-V type of one element.
    pub element_type: Word,
    pub count: Option<u32>,
    /// The length of the outer array that holds a value for each vertex of a primitive.
    pub vertices: Option<u32>,
    /// With the location of the first element.
    pub qualifiers: Qualifiers,
    /// A `spirv::BuiltIn`.
    pub built_in: Option<u32>,
    pub read: bool,
    pub written: bool,
    /// An `interpolateAt*` function is given it, so it has to stay an input.
    pub interpolated: bool,
    /// One more than the highest element that may be reached.
    pub extent: u32,
}

/// The kinds of resource that are numbered apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Class {
    Constant,
    UniformBlock,
    Sampler,
    StorageBlock,
    Image,
    Counter,
}

impl Class {
    pub fn of(basic: Basic) -> Self {
        match basic {
            Basic::Numeric(_) => Self::Constant,
            Basic::Sampler(_) => Self::Sampler,
            Basic::Image(_) => Self::Image,
            Basic::AtomicCounter => Self::Counter,
        }
    }
}

impl Leaf {
    /// A leaf that no code uses yet.
    pub fn new(id: Word, name: &str, storage: Storage, basic: Option<Basic>, element_type: Word) -> Self {
        Self {
            id,
            name: name.to_owned(),
            storage,
            basic,
            element_type,
            count: None,
            vertices: None,
            qualifiers: Qualifiers::default(),
            built_in: None,
            read: false,
            written: false,
            interpolated: false,
            extent: 0,
        }
    }

    pub fn is_used(&self) -> bool {
        self.read || self.written
    }

    pub fn elements(&self) -> u32 {
        self.count.unwrap_or(1)
    }

    /// Without the elements that no code reaches, if it is a uniform or a varying.
    pub fn trimmed(&self) -> Self {
        // Attributes and colours have been given their locations, and each element has its own.
        let is_placed = self.qualifiers.location.is_some() || self.is_reserved() || self.basic.is_none();
        Self {
            count: self.count.map(|count| if is_placed { count } else { self.extent.clamp(1, count) }),
            ..self.clone()
        }
    }

    /// The type of an input, an output or a constant.
    pub fn numeric(&self) -> Numeric {
        self.basic.and_then(Basic::numeric).expect("the leaf is not opaque")
    }

    /// 32-bit words that it takes for one vertex.
    pub fn words(&self) -> u32 {
        self.numeric().words().saturating_mul(self.elements())
    }

    pub fn locations(&self) -> u32 {
        self.numeric().locations().saturating_mul(self.elements())
    }

    pub fn is_reserved(&self) -> bool {
        self.name.starts_with("gl_")
    }

    /// Whether it is an input or output, as `storage` says, that travels by location.
    pub fn is_generic(&self, storage: Storage) -> bool {
        self.storage == storage && self.built_in.is_none()
    }

    pub fn class(&self) -> Option<Class> {
        match (self.storage, self.basic) {
            (Storage::Uniform, Some(basic)) => Some(Class::of(basic)),
            (Storage::Uniform, None) => Some(Class::UniformBlock),
            (Storage::Buffer, _) => Some(Class::StorageBlock),
            _ => None,
        }
    }
}

/// The variables that are built-ins of SPIR-V too. Those with two rows become the first.
const BUILT_INS: &[(&str, BuiltIn)] = &[
    ("gl_BaseInstance", BuiltIn::BaseInstance),
    ("gl_BaseVertex", BuiltIn::BaseVertex),
    ("gl_ClipDistance", BuiltIn::ClipDistance),
    ("gl_CullDistance", BuiltIn::CullDistance),
    ("gl_DrawID", BuiltIn::DrawIndex),
    ("gl_FragCoord", BuiltIn::FragCoord),
    ("gl_FragDepth", BuiltIn::FragDepth),
    ("gl_FragStencilRefARB", BuiltIn::FragStencilRefEXT),
    ("gl_FrontFacing", BuiltIn::FrontFacing),
    ("gl_GlobalInvocationID", BuiltIn::GlobalInvocationId),
    ("gl_HelperInvocation", BuiltIn::HelperInvocation),
    ("gl_InstanceID", BuiltIn::InstanceIndex),
    ("gl_InstanceID", BuiltIn::InstanceId),
    ("gl_InvocationID", BuiltIn::InvocationId),
    ("gl_Layer", BuiltIn::Layer),
    ("gl_LocalInvocationID", BuiltIn::LocalInvocationId),
    ("gl_LocalInvocationIndex", BuiltIn::LocalInvocationIndex),
    ("gl_NumWorkGroups", BuiltIn::NumWorkgroups),
    ("gl_PatchVerticesIn", BuiltIn::PatchVertices),
    ("gl_PointCoord", BuiltIn::PointCoord),
    ("gl_PointSize", BuiltIn::PointSize),
    ("gl_Position", BuiltIn::Position),
    ("gl_PrimitiveID", BuiltIn::PrimitiveId),
    ("gl_PrimitiveIDIn", BuiltIn::PrimitiveId),
    ("gl_SampleID", BuiltIn::SampleId),
    ("gl_SampleMask", BuiltIn::SampleMask),
    ("gl_SampleMaskIn", BuiltIn::SampleMask),
    ("gl_SamplePosition", BuiltIn::SamplePosition),
    ("gl_TessCoord", BuiltIn::TessCoord),
    ("gl_TessLevelInner", BuiltIn::TessLevelInner),
    ("gl_TessLevelOuter", BuiltIn::TessLevelOuter),
    ("gl_VertexID", BuiltIn::VertexIndex),
    ("gl_VertexID", BuiltIn::VertexId),
    ("gl_ViewportIndex", BuiltIn::ViewportIndex),
    ("gl_WorkGroupID", BuiltIn::WorkgroupId),
];

pub fn built_in_name(built_in: BuiltIn) -> Option<&'static str> {
    BUILT_INS.iter().find(|row| row.1 == built_in).map(|row| row.0)
}

/// Point sizes and distances are left out: they pass between stages as varyings, and composing writes the real ones.
pub fn built_in_named(name: &str) -> Option<BuiltIn> {
    let built_in = BUILT_INS.iter().find(|row| row.0 == name).map(|row| row.1);
    built_in.filter(|built_in| !matches!(built_in, BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance))
}

/// The path of a member of the variable or block whose path is `outer`.
pub fn member_path(outer: &str, member: &str) -> String {
    if member.starts_with("gl_") { member.to_owned() } else { format!("{outer}.{member}") }
}
