//! A linked program's interfaces as lists of resources with properties, from which every query of them is answered.

use std::rc::Rc;

use mgpipe_glsl::{Basic, Block, FeedbackVarying, Place, Reflection, Stage, Stages, SubroutineUniform, Variable};

use super::{GEOMETRY, SUBROUTINES, TESSELLATION, link, types};
use crate::state::prelude::*;
use crate::state::program::COMPUTE;
use crate::state::program::executable::Executable;

pub const NO_PROPERTY: Error = InvalidOperation("the interface's resources lack this property");

gl_enum! {
    pub enum Interface ("unknown program interface") {
        Uniform = UNIFORM,
        UniformBlock = UNIFORM_BLOCK,
        AtomicBuffer = ATOMIC_COUNTER_BUFFER,
        Input = PROGRAM_INPUT,
        Output = PROGRAM_OUTPUT,
        FeedbackVarying = TRANSFORM_FEEDBACK_VARYING,
        FeedbackBuffer = TRANSFORM_FEEDBACK_BUFFER if ext::ARB_enhanced_layouts,
        BufferVariable = BUFFER_VARIABLE,
        StorageBlock = SHADER_STORAGE_BLOCK,
        VertexSubroutine = VERTEX_SUBROUTINE if SUBROUTINES,
        ControlSubroutine = TESS_CONTROL_SUBROUTINE if SUBROUTINES,
        EvaluationSubroutine = TESS_EVALUATION_SUBROUTINE if SUBROUTINES,
        GeometrySubroutine = GEOMETRY_SUBROUTINE if SUBROUTINES,
        FragmentSubroutine = FRAGMENT_SUBROUTINE if SUBROUTINES,
        ComputeSubroutine = COMPUTE_SUBROUTINE if SUBROUTINES,
        VertexSubroutineUniform = VERTEX_SUBROUTINE_UNIFORM if SUBROUTINES,
        ControlSubroutineUniform = TESS_CONTROL_SUBROUTINE_UNIFORM if SUBROUTINES,
        EvaluationSubroutineUniform = TESS_EVALUATION_SUBROUTINE_UNIFORM if SUBROUTINES,
        GeometrySubroutineUniform = GEOMETRY_SUBROUTINE_UNIFORM if SUBROUTINES,
        FragmentSubroutineUniform = FRAGMENT_SUBROUTINE_UNIFORM if SUBROUTINES,
        ComputeSubroutineUniform = COMPUTE_SUBROUTINE_UNIFORM if SUBROUTINES,
    }
}

impl Interface {
    /// By stage.
    pub const SUBROUTINES: [Self; 6] = [
        Self::VertexSubroutine,
        Self::ControlSubroutine,
        Self::EvaluationSubroutine,
        Self::GeometrySubroutine,
        Self::FragmentSubroutine,
        Self::ComputeSubroutine,
    ];
    pub const SUBROUTINE_UNIFORMS: [Self; 6] = [
        Self::VertexSubroutineUniform,
        Self::ControlSubroutineUniform,
        Self::EvaluationSubroutineUniform,
        Self::GeometrySubroutineUniform,
        Self::FragmentSubroutineUniform,
        Self::ComputeSubroutineUniform,
    ];
}

gl_enum! {
    pub enum Property ("unknown property") {
        NameLength = NAME_LENGTH,
        Type = TYPE,
        ArraySize = ARRAY_SIZE,
        Offset = OFFSET,
        BlockIndex = BLOCK_INDEX,
        ArrayStride = ARRAY_STRIDE,
        MatrixStride = MATRIX_STRIDE,
        IsRowMajor = IS_ROW_MAJOR,
        AtomicBufferIndex = ATOMIC_COUNTER_BUFFER_INDEX,
        BufferBinding = BUFFER_BINDING,
        BufferSize = BUFFER_DATA_SIZE,
        VariableCount = NUM_ACTIVE_VARIABLES,
        Variables = ACTIVE_VARIABLES,
        CompatibleCount = NUM_COMPATIBLE_SUBROUTINES if SUBROUTINES,
        Compatible = COMPATIBLE_SUBROUTINES if SUBROUTINES,
        InVertex = REFERENCED_BY_VERTEX_SHADER,
        InTessControl = REFERENCED_BY_TESS_CONTROL_SHADER if TESSELLATION,
        InTessEvaluation = REFERENCED_BY_TESS_EVALUATION_SHADER if TESSELLATION,
        InGeometry = REFERENCED_BY_GEOMETRY_SHADER if GEOMETRY,
        InFragment = REFERENCED_BY_FRAGMENT_SHADER,
        InCompute = REFERENCED_BY_COMPUTE_SHADER if COMPUTE,
        TopLevelSize = TOP_LEVEL_ARRAY_SIZE,
        TopLevelStride = TOP_LEVEL_ARRAY_STRIDE,
        Location = LOCATION,
        LocationIndex = LOCATION_INDEX if DESKTOP.or(ext::EXT_blend_func_extended),
        LocationComponent = LOCATION_COMPONENT if ext::ARB_enhanced_layouts,
        IsPerPatch = IS_PER_PATCH if TESSELLATION,
        FeedbackBufferIndex = TRANSFORM_FEEDBACK_BUFFER_INDEX if ext::ARB_enhanced_layouts,
        FeedbackBufferStride = TRANSFORM_FEEDBACK_BUFFER_STRIDE if ext::ARB_enhanced_layouts,
    }
}

impl Property {
    /// Whether the stage that this property asks about is one of `stages`.
    fn referenced(self, stages: Stages) -> Result<i64> {
        let properties = [
            Self::InVertex,
            Self::InTessControl,
            Self::InTessEvaluation,
            Self::InGeometry,
            Self::InFragment,
            Self::InCompute,
        ];
        let stage = properties.iter().position(|&property| property == self).ok_or(NO_PROPERTY)?;
        Ok(stages.contains(Stage::ALL[stage]).into())
    }
}

pub fn require_names(interface: Interface, error: fn(&'static str) -> Error) -> Result {
    require(
        !matches!(interface, Interface::AtomicBuffer | Interface::FeedbackBuffer),
        error("the interface's resources have no names"),
    )
}

#[derive(Clone, Copy)]
enum Resource<'a> {
    Variable(&'a Variable),
    Block(&'a Block),
    Varying(&'a FeedbackVarying),
    /// Its binding.
    FeedbackBuffer(usize),
    Subroutine(&'a str),
    SubroutineUniform(&'a SubroutineUniform),
}

impl<'a> Resource<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Variable(Variable { name, .. })
            | Self::Block(Block { name, .. })
            | Self::Varying(FeedbackVarying { name, .. }) => name,
            Self::Subroutine(name) => name,
            Self::SubroutineUniform(uniform) => &uniform.variable.name,
            Self::FeedbackBuffer(_) => "",
        }
    }
}

/// One interface of a program. An unlinked program has no resources.
pub struct List {
    executable: Option<Rc<Executable>>,
    interface: Interface,
}

impl List {
    pub fn of(state: &GlState, program: u32, interface: Interface) -> Result<Self> {
        Ok(Self { executable: link::named(state, program)?.borrow().linked(), interface })
    }

    /// For commands that need a linked program.
    pub fn of_linked(state: &GlState, program: u32, interface: Interface) -> Result<Self> {
        Ok(Self { executable: Some(link::linked(state, program)?), interface })
    }

    fn reflection(&self) -> Option<&Reflection> {
        self.executable.as_ref().map(|executable| executable.reflection())
    }

    /// Whether the program has this stage.
    pub fn has(&self, stage: Stage) -> bool {
        self.reflection().is_some_and(|reflection| reflection.stages.contains(stage))
    }

    fn get(&self, index: usize) -> Option<Resource<'_>> {
        let reflection = self.reflection()?;
        match self.interface {
            Interface::Uniform => reflection.uniforms.get(index).map(Resource::Variable),
            Interface::Input => reflection.inputs.get(index).map(Resource::Variable),
            Interface::Output => reflection.outputs.get(index).map(Resource::Variable),
            Interface::BufferVariable => reflection.buffer_variables.get(index).map(Resource::Variable),
            Interface::UniformBlock => reflection.uniform_blocks.get(index).map(Resource::Block),
            Interface::StorageBlock => reflection.storage_blocks.get(index).map(Resource::Block),
            Interface::AtomicBuffer => reflection.atomic_buffers.get(index).map(Resource::Block),
            Interface::FeedbackVarying => reflection.feedback.varyings.get(index).map(Resource::Varying),
            Interface::FeedbackBuffer => {
                let strides = &reflection.feedback.strides;
                (0..strides.len()).filter(|&binding| strides[binding] != 0).nth(index).map(Resource::FeedbackBuffer)
            }
            interface => {
                let of = |stages: [Interface; 6]| {
                    Some(&reflection.subroutines[stages.iter().position(|&other| other == interface)?])
                };
                let function = of(Interface::SUBROUTINES).and_then(|stage| stage.functions.get(index));
                let uniform = of(Interface::SUBROUTINE_UNIFORMS).and_then(|stage| stage.uniforms.get(index));
                function.map(|name| Resource::Subroutine(name)).or(uniform.map(Resource::SubroutineUniform))
            }
        }
    }

    fn resource(&self, index: usize) -> Result<Resource<'_>> {
        self.get(index).ok_or(InvalidValue("the program has no active resource of this index"))
    }

    fn iter(&self) -> impl Iterator<Item = Resource<'_>> {
        (0..).map_while(|index| self.get(index))
    }

    pub fn count(&self) -> usize {
        self.iter().count()
    }

    pub fn require_index(&self, index: usize) -> Result {
        self.resource(index).map(drop)
    }

    /// The most variables that any of its blocks or buffers has.
    pub fn most_variables(&self) -> usize {
        self.iter()
            .filter_map(|resource| self.variables(resource).ok())
            .map(|variables| variables.len())
            .max()
            .unwrap_or(0)
    }

    pub fn longest_name(&self) -> usize {
        self.iter().map(|resource| resource.name().len() + 1).max().unwrap_or(0)
    }

    pub fn name(&self, index: usize) -> Result<&str> {
        self.resource(index).map(Resource::name)
    }

    /// An array answers to its name with or without the `[0]`.
    pub fn index(&self, name: &str) -> u32 {
        let is_marker = |resource: Resource| matches!(resource, Resource::Varying(FeedbackVarying { ty: None, .. }));
        let answers =
            |resource: Resource| matches!(resource.name().strip_prefix(name), Some("" | "[0]")) && !is_marker(resource);
        self.iter().position(answers).map_or(gl::INVALID_INDEX, |index| index as u32)
    }

    /// The variable with a location that `name` names, and which element.
    fn located(&self, name: &str) -> Option<(&Variable, u32)> {
        let subscripted = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
        let subscripted = subscripted.and_then(|(array, digits)| {
            Some((array, digits.parse::<u32>().ok().filter(|element| element.to_string() == digits)?))
        });
        self.iter().find_map(|resource| {
            let (Resource::Variable(variable) | Resource::SubroutineUniform(SubroutineUniform { variable, .. })) =
                resource
            else {
                return None;
            };
            variable.location?;
            let base = if variable.array_size.is_some() { variable.name.strip_suffix("[0]")? } else { &variable.name };
            let element = subscripted
                .filter(|&(array, element)| array == base && variable.array_size.is_some_and(|size| element < size));
            element.map(|(_, element)| element).or((base == name).then_some(0)).map(|element| (variable, element))
        })
    }

    pub fn location(&self, name: &str) -> i32 {
        self.located(name).map_or(-1, |(variable, element)| {
            let stride = if let Place::Interface { stride, .. } = variable.place { stride } else { 1 };
            (variable.location.unwrap_or(0) + element * stride) as i32
        })
    }

    pub fn location_index(&self, name: &str) -> i32 {
        let index =
            self.located(name).and_then(|(variable, _)| self.of_variable(variable, Property::LocationIndex).ok());
        index.map_or(-1, |index| index as i32)
    }

    /// A property that has one value.
    pub fn value(&self, index: usize, property: Property) -> Result<i32> {
        Ok(self.values(index, property)?[0])
    }

    pub fn values(&self, index: usize, property: Property) -> Result<Vec<i32>> {
        let resource = self.resource(index)?;
        let value = match (resource, property) {
            (_, Property::NameLength) if require_names(self.interface, InvalidOperation).is_ok() => {
                resource.name().len() as i64 + 1
            }
            (_, Property::Variables) => return self.variables(resource),
            (_, Property::VariableCount) => self.variables(resource)?.len() as i64,
            (Resource::SubroutineUniform(uniform), Property::Compatible) => {
                return Ok(uniform.compatible.iter().map(|&index| index as i32).collect());
            }
            (Resource::SubroutineUniform(uniform), Property::CompatibleCount) => uniform.compatible.len() as i64,
            (Resource::SubroutineUniform(uniform), Property::ArraySize | Property::Location) => {
                self.of_variable(&uniform.variable, property)?
            }
            (Resource::Variable(variable), _) => self.of_variable(variable, property)?,
            (Resource::Block(block), Property::BufferBinding) => self.binding(index).unwrap_or(block.binding).into(),
            (Resource::Block(block), Property::BufferSize) => block.size.into(),
            (Resource::Block(block), _) => property.referenced(block.stages)?,
            (Resource::Varying(varying), Property::Type) => {
                varying.ty.map_or(gl::NONE, |ty| types::enumerant(Basic::Numeric(ty))).into()
            }
            (Resource::Varying(varying), Property::ArraySize) => varying.size.into(),
            (Resource::Varying(varying), Property::Offset) => varying.ty.map_or(-1, |_| varying.offset.into()),
            (Resource::Varying(varying), Property::FeedbackBufferIndex) => {
                let before = self.strides().iter().take(varying.buffer as usize).filter(|&&stride| stride != 0).count();
                varying.ty.map_or(-1, |_| before as i64)
            }
            (Resource::FeedbackBuffer(binding), Property::BufferBinding) => binding as i64,
            (Resource::FeedbackBuffer(binding), Property::FeedbackBufferStride) => self.strides()[binding].into(),
            _ => return Err(NO_PROPERTY),
        };
        Ok(vec![value as i32])
    }

    fn strides(&self) -> &[u32] {
        self.reflection().map_or(&[], |reflection| &reflection.feedback.strides)
    }

    /// The binding of a block that the application may rebind.
    fn binding(&self, index: usize) -> Option<u32> {
        let values = self.executable.as_ref()?.values.borrow();
        match self.interface {
            Interface::UniformBlock => Some(values.uniform_bindings[index]),
            Interface::StorageBlock => Some(values.storage_bindings[index]),
            _ => None,
        }
    }

    fn variables(&self, resource: Resource) -> Result<Vec<i32>> {
        match (resource, self.reflection()) {
            (Resource::Block(block), _) => Ok(block.variables.iter().map(|&index| index as i32).collect()),
            (Resource::FeedbackBuffer(binding), Some(reflection)) => {
                let varyings = (0..).zip(&reflection.feedback.varyings);
                Ok(varyings
                    .filter(|(_, varying)| varying.ty.is_some() && varying.buffer as usize == binding)
                    .map(|(index, _)| index)
                    .collect())
            }
            _ => Err(NO_PROPERTY),
        }
    }

    fn of_variable(&self, variable: &Variable, property: Property) -> Result<i64> {
        use {Interface as In, Property::*};
        let in_buffers = matches!(self.interface, In::Uniform | In::BufferVariable);
        let is_color = variable.location.is_some() && variable.stages.contains(Stage::Fragment);
        Ok(match (property, variable.place) {
            (Type, _) => types::enumerant(variable.ty).into(),
            (ArraySize, _) => variable.array_size.unwrap_or(1).into(),
            (Location, _) if self.interface != In::BufferVariable => variable.location.map_or(-1, i64::from),
            (LocationIndex, Place::Interface { index, .. }) if self.interface == In::Output => {
                if is_color {
                    index.into()
                } else {
                    -1
                }
            }
            (LocationComponent, Place::Interface { component, .. }) => component.into(),
            (IsPerPatch, Place::Interface { patch, .. }) => patch.into(),
            (Offset, Place::Block(member)) => member.offset.into(),
            (BlockIndex, Place::Block(member)) => member.block.into(),
            (ArrayStride, Place::Block(member)) => member.array_stride.into(),
            (MatrixStride, Place::Block(member)) => member.matrix_stride.into(),
            (IsRowMajor, Place::Block(member)) => member.row_major.into(),
            (TopLevelSize, Place::Block(member)) if self.interface == In::BufferVariable => {
                member.top_level_size.into()
            }
            (TopLevelStride, Place::Block(member)) if self.interface == In::BufferVariable => {
                member.top_level_stride.into()
            }
            (Offset, Place::Counter { offset, .. }) => offset.into(),
            (AtomicBufferIndex, Place::Counter { buffer, .. }) => buffer.into(),
            (ArrayStride, Place::Counter { .. }) => variable.array_size.map_or(0, |_| 4),
            (MatrixStride, Place::Counter { .. }) => 0,
            (IsRowMajor, _) if in_buffers => 0,
            (Offset | BlockIndex | ArrayStride | MatrixStride | AtomicBufferIndex, _)
                if self.interface == In::Uniform =>
            {
                -1
            }
            _ => property.referenced(variable.stages)?,
        })
    }
}
