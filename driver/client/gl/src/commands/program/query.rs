//! A program's parameters, and the queries of its resources that are older than [`super::resource`].

use mgpipe_glsl::{Layout, Primitive, Spacing, Stage};
use mgpipe_workers::Job;

use super::interface::{Interface, List, Property};
use super::{
    BINARIES, FEEDBACK, GEOMETRY, INVOCATIONS, SEPARABLE, TESSELLATION, UNIFORM_BLOCKS, link, resource,
    terminated_length, text,
};
use crate::emit::prelude::*;
use crate::emit::program::link::{announce_finished, wait};
use crate::state::program::{ATOMIC_COUNTERS, COMPUTE, PARALLEL_COMPILE};

/// The parameters of a uniform, of a uniform block and of a buffer of counters, as properties.
const UNIFORM_PARAMETERS: &[(u32, u32)] = &[
    (gl::UNIFORM_TYPE, gl::TYPE),
    (gl::UNIFORM_SIZE, gl::ARRAY_SIZE),
    (gl::UNIFORM_NAME_LENGTH, gl::NAME_LENGTH),
    (gl::UNIFORM_BLOCK_INDEX, gl::BLOCK_INDEX),
    (gl::UNIFORM_OFFSET, gl::OFFSET),
    (gl::UNIFORM_ARRAY_STRIDE, gl::ARRAY_STRIDE),
    (gl::UNIFORM_MATRIX_STRIDE, gl::MATRIX_STRIDE),
    (gl::UNIFORM_IS_ROW_MAJOR, gl::IS_ROW_MAJOR),
    (gl::UNIFORM_ATOMIC_COUNTER_BUFFER_INDEX, gl::ATOMIC_COUNTER_BUFFER_INDEX),
];
const BLOCK_PARAMETERS: &[(u32, u32)] = &[
    (gl::UNIFORM_BLOCK_BINDING, gl::BUFFER_BINDING),
    (gl::UNIFORM_BLOCK_DATA_SIZE, gl::BUFFER_DATA_SIZE),
    (gl::UNIFORM_BLOCK_NAME_LENGTH, gl::NAME_LENGTH),
    (gl::UNIFORM_BLOCK_ACTIVE_UNIFORMS, gl::NUM_ACTIVE_VARIABLES),
    (gl::UNIFORM_BLOCK_ACTIVE_UNIFORM_INDICES, gl::ACTIVE_VARIABLES),
    (gl::UNIFORM_BLOCK_REFERENCED_BY_VERTEX_SHADER, gl::REFERENCED_BY_VERTEX_SHADER),
    (gl::UNIFORM_BLOCK_REFERENCED_BY_TESS_CONTROL_SHADER, gl::REFERENCED_BY_TESS_CONTROL_SHADER),
    (gl::UNIFORM_BLOCK_REFERENCED_BY_TESS_EVALUATION_SHADER, gl::REFERENCED_BY_TESS_EVALUATION_SHADER),
    (gl::UNIFORM_BLOCK_REFERENCED_BY_GEOMETRY_SHADER, gl::REFERENCED_BY_GEOMETRY_SHADER),
    (gl::UNIFORM_BLOCK_REFERENCED_BY_FRAGMENT_SHADER, gl::REFERENCED_BY_FRAGMENT_SHADER),
    (gl::UNIFORM_BLOCK_REFERENCED_BY_COMPUTE_SHADER, gl::REFERENCED_BY_COMPUTE_SHADER),
];
const COUNTER_PARAMETERS: &[(u32, u32)] = &[
    (gl::ATOMIC_COUNTER_BUFFER_BINDING, gl::BUFFER_BINDING),
    (gl::ATOMIC_COUNTER_BUFFER_DATA_SIZE, gl::BUFFER_DATA_SIZE),
    (gl::ATOMIC_COUNTER_BUFFER_ACTIVE_ATOMIC_COUNTERS, gl::NUM_ACTIVE_VARIABLES),
    (gl::ATOMIC_COUNTER_BUFFER_ACTIVE_ATOMIC_COUNTER_INDICES, gl::ACTIVE_VARIABLES),
    (gl::ATOMIC_COUNTER_BUFFER_REFERENCED_BY_VERTEX_SHADER, gl::REFERENCED_BY_VERTEX_SHADER),
    (gl::ATOMIC_COUNTER_BUFFER_REFERENCED_BY_TESS_CONTROL_SHADER, gl::REFERENCED_BY_TESS_CONTROL_SHADER),
    (gl::ATOMIC_COUNTER_BUFFER_REFERENCED_BY_TESS_EVALUATION_SHADER, gl::REFERENCED_BY_TESS_EVALUATION_SHADER),
    (gl::ATOMIC_COUNTER_BUFFER_REFERENCED_BY_GEOMETRY_SHADER, gl::REFERENCED_BY_GEOMETRY_SHADER),
    (gl::ATOMIC_COUNTER_BUFFER_REFERENCED_BY_FRAGMENT_SHADER, gl::REFERENCED_BY_FRAGMENT_SHADER),
    (gl::ATOMIC_COUNTER_BUFFER_REFERENCED_BY_COMPUTE_SHADER, gl::REFERENCED_BY_COMPUTE_SHADER),
];

gl_enum! {
    impl Primitive ("unknown primitive") {
        Points = POINTS, Lines = LINES, LinesAdjacency = LINES_ADJACENCY, Triangles = TRIANGLES,
        TrianglesAdjacency = TRIANGLES_ADJACENCY, Quads = QUADS, Isolines = ISOLINES,
    }
}

gl_enum! { impl Spacing ("unknown spacing") { Equal = EQUAL, FractionalEven = FRACTIONAL_EVEN, FractionalOdd = FRACTIONAL_ODD } }

fn property(state: &GlState, table: &[(u32, u32)], parameter: u32) -> Result<Property> {
    state.parse(table.iter().find(|row| row.0 == parameter).ok_or(InvalidEnum("unknown parameter"))?.1)
}

/// The inputs of a program that has a vertex stage; those of any other are not attributes.
fn attributes(state: &GlState, program: u32) -> Result<Option<List>> {
    Ok(Some(List::of(state, program, Interface::Input)?).filter(|list| list.has(Stage::Vertex)))
}

#[doc(alias = "glGetProgramiv")]
pub fn get_parameter(ctx: &mut Context, name: u32, parameter: u32, answer: Answer) -> Result {
    let program = link::find(&ctx.state, name)?;
    if parameter == gl::COMPLETION_STATUS_KHR && ctx.state.has(PARALLEL_COMPILE) {
        answer.put(!program.borrow().linking.as_ref().is_some_and(Job::is_pending));
    } else {
        wait(ctx, &program);
        // A reference would keep a program alive that has been deleted.
        drop(program);
        get_linked_parameter(&ctx.state, name, parameter, answer)?;
    }
    announce_finished(ctx);
    Ok(())
}

fn get_linked_parameter(state: &GlState, name: u32, parameter: u32, answer: Answer) -> Result {
    let program = link::named(state, name)?;
    let (program, list) = (program.borrow(), |interface| List::of(state, name, interface));
    let linked = program.linked();
    let layout = |stage| -> Result<Layout> {
        let reflection =
            linked.as_ref().map(|linked| linked.reflection()).filter(|reflection| reflection.stages.contains(stage));
        Ok(reflection.ok_or(InvalidOperation("the program has no such linked stage"))?.layouts[stage as usize])
    };
    let primitive = |primitive: Option<Primitive>| primitive.map_or(gl::NONE, Primitive::to_gl);
    let value: Value = match parameter {
        gl::DELETE_STATUS => program.is_deleted.into(),
        gl::LINK_STATUS => program.linked.into(),
        gl::VALIDATE_STATUS => program.validated.into(),
        gl::INFO_LOG_LENGTH => terminated_length(&program.log).into(),
        gl::ATTACHED_SHADERS => program.shaders.len().into(),
        gl::ACTIVE_ATTRIBUTES => attributes(state, name)?.map_or(0, |list| list.count()).into(),
        gl::ACTIVE_ATTRIBUTE_MAX_LENGTH => attributes(state, name)?.map_or(0, |list| list.longest_name()).into(),
        gl::ACTIVE_UNIFORMS => list(Interface::Uniform)?.count().into(),
        gl::ACTIVE_UNIFORM_MAX_LENGTH => list(Interface::Uniform)?.longest_name().into(),
        gl::ACTIVE_UNIFORM_BLOCKS if state.has(UNIFORM_BLOCKS) => list(Interface::UniformBlock)?.count().into(),
        gl::ACTIVE_UNIFORM_BLOCK_MAX_NAME_LENGTH if state.has(UNIFORM_BLOCKS) => {
            list(Interface::UniformBlock)?.longest_name().into()
        }
        gl::ACTIVE_ATOMIC_COUNTER_BUFFERS if state.has(ATOMIC_COUNTERS) => {
            list(Interface::AtomicBuffer)?.count().into()
        }
        gl::TRANSFORM_FEEDBACK_VARYINGS if state.has(FEEDBACK) => list(Interface::FeedbackVarying)?.count().into(),
        gl::TRANSFORM_FEEDBACK_VARYING_MAX_LENGTH if state.has(FEEDBACK) => {
            list(Interface::FeedbackVarying)?.longest_name().into()
        }
        gl::TRANSFORM_FEEDBACK_BUFFER_MODE if state.has(FEEDBACK) => {
            linked.as_ref().map_or(program.options.feedback_mode, |linked| linked.program.feedback_mode).into()
        }
        gl::PROGRAM_BINARY_LENGTH if state.has(BINARIES) => {
            linked.as_ref().map_or(0, |linked| linked.program.to_binary().len()).into()
        }
        gl::PROGRAM_BINARY_RETRIEVABLE_HINT if state.has(ext::ARB_get_program_binary.or(ES_3_0)) => {
            if state.has(ES) { program.next_retrievable } else { program.retrievable }.into()
        }
        gl::PROGRAM_SEPARABLE if state.has(SEPARABLE) => (program.linked && program.options.separable).into(),
        gl::GEOMETRY_VERTICES_OUT if state.has(GEOMETRY) => layout(Stage::Geometry)?.output_vertices.into(),
        gl::GEOMETRY_INPUT_TYPE if state.has(GEOMETRY) => primitive(layout(Stage::Geometry)?.input).into(),
        gl::GEOMETRY_OUTPUT_TYPE if state.has(GEOMETRY) => match layout(Stage::Geometry)?.output {
            Some(Primitive::Lines) => gl::LINE_STRIP.into(),
            Some(Primitive::Triangles) => gl::TRIANGLE_STRIP.into(),
            _ => gl::POINTS.into(),
        },
        gl::GEOMETRY_SHADER_INVOCATIONS if state.has(INVOCATIONS) => layout(Stage::Geometry)?.invocations.into(),
        gl::TESS_CONTROL_OUTPUT_VERTICES if state.has(TESSELLATION) => {
            layout(Stage::TessControl)?.output_vertices.into()
        }
        gl::TESS_GEN_MODE if state.has(TESSELLATION) => primitive(layout(Stage::TessEvaluation)?.input).into(),
        gl::TESS_GEN_SPACING if state.has(TESSELLATION) => layout(Stage::TessEvaluation)?.spacing.into(),
        gl::TESS_GEN_VERTEX_ORDER if state.has(TESSELLATION) => {
            if layout(Stage::TessEvaluation)?.clockwise { gl::CW } else { gl::CCW }.into()
        }
        gl::TESS_GEN_POINT_MODE if state.has(TESSELLATION) => {
            (layout(Stage::TessEvaluation)?.output == Some(Primitive::Points)).into()
        }
        gl::COMPUTE_WORK_GROUP_SIZE if state.has(COMPUTE) => layout(Stage::Compute)?.local_size.into(),
        _ => return Err(InvalidEnum("unknown program parameter")),
    };
    answer.put(value);
    Ok(())
}

/// Returns a variable's name, size and type.
fn describe(
    list: &List,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    size: Out<i32>,
    ty: Out<u32>,
    name: Out<u8>,
) -> Result {
    name.string(capacity, &length, list.name(index)?);
    size.set(list.value(index, Property::ArraySize)?);
    ty.set(list.value(index, Property::Type)?.cast_unsigned());
    Ok(())
}

#[doc(alias = "glGetActiveAttrib")]
pub fn get_attribute(
    state: &GlState,
    program: u32,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    size: Out<i32>,
    ty: Out<u32>,
    name: Out<u8>,
) -> Result {
    let list = attributes(state, program)?.ok_or(InvalidValue("the program has no active attributes"))?;
    describe(&list, index, capacity, length, size, ty, name)
}

#[doc(alias = "glGetActiveUniform")]
pub fn get_uniform(
    state: &GlState,
    program: u32,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    size: Out<i32>,
    ty: Out<u32>,
    name: Out<u8>,
) -> Result {
    describe(&List::of(state, program, Interface::Uniform)?, index, capacity, length, size, ty, name)
}

#[doc(alias = "glGetTransformFeedbackVarying")]
pub fn get_varying(
    state: &GlState,
    program: u32,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    size: Out<i32>,
    ty: Out<u32>,
    name: Out<u8>,
) -> Result {
    describe(&List::of(state, program, Interface::FeedbackVarying)?, index, capacity, length, size, ty, name)
}

#[doc(alias = "glGetUniformLocation")]
pub fn get_uniform_location(state: &GlState, program: u32, name: Text) -> Result<i32> {
    Ok(List::of_linked(state, program, Interface::Uniform)?.location(&text(name)))
}

#[doc(alias = "glGetAttribLocation")]
pub fn get_attribute_location(state: &GlState, program: u32, name: Text) -> Result<i32> {
    let list = List::of_linked(state, program, Interface::Input)?;
    Ok(if list.has(Stage::Vertex) { list.location(&text(name)) } else { -1 })
}

#[doc(alias = "glGetFragDataLocation")]
pub fn get_color_location(state: &GlState, program: u32, name: Text) -> Result<i32> {
    let list = List::of_linked(state, program, Interface::Output)?;
    Ok(if list.has(Stage::Fragment) { list.location(&text(name)) } else { -1 })
}

#[doc(alias = "glGetFragDataIndex")]
pub fn get_color_index(state: &GlState, program: u32, name: Text) -> Result<i32> {
    Ok(List::of_linked(state, program, Interface::Output)?.location_index(&text(name)))
}

#[doc(alias = "glGetUniformIndices")]
pub fn get_uniform_indices(state: &GlState, program: u32, count: usize, names: Texts, indices: Out<u32>) -> Result {
    let list = List::of(state, program, Interface::Uniform)?;
    names.first(count)?.enumerate().for_each(|(position, name)| indices.set_at(position, list.index(&text(name))));
    Ok(())
}

#[doc(alias = "glGetActiveUniformsiv")]
pub fn get_uniform_parameters(
    state: &GlState,
    program: u32,
    count: usize,
    indices: In<u32>,
    parameter: u32,
    answer: Out<i32>,
) -> Result {
    let (list, property) =
        (List::of(state, program, Interface::Uniform)?, property(state, UNIFORM_PARAMETERS, parameter)?);
    let indices = indices.elements(count)?;
    let values = indices.iter().map(|&index| list.value(index as usize, property));
    answer.write(&values.collect::<Result<Vec<_>>>()?);
    Ok(())
}

#[doc(alias = "glGetActiveUniformName")]
pub fn get_uniform_name(
    state: &GlState,
    program: u32,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    name: Out<u8>,
) -> Result {
    resource::get_name(state, program, Interface::Uniform, index, capacity, length, name)
}

#[doc(alias = "glGetUniformBlockIndex")]
pub fn get_block_index(state: &GlState, program: u32, name: Text) -> Result<u32> {
    resource::get_index(state, program, Interface::UniformBlock, name)
}

#[doc(alias = "glGetActiveUniformBlockName")]
pub fn get_block_name(
    state: &GlState,
    program: u32,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    name: Out<u8>,
) -> Result {
    resource::get_name(state, program, Interface::UniformBlock, index, capacity, length, name)
}

#[doc(alias = "glGetActiveUniformBlockiv")]
pub fn get_block_parameter(state: &GlState, program: u32, index: usize, parameter: u32, answer: Answer) -> Result {
    let list = List::of(state, program, Interface::UniformBlock)?;
    answer.put_all(list.values(index, property(state, BLOCK_PARAMETERS, parameter)?)?);
    Ok(())
}

#[doc(alias = "glGetActiveAtomicCounterBufferiv")]
pub fn get_counter_buffer_parameter(
    state: &GlState,
    program: u32,
    index: usize,
    parameter: u32,
    answer: Answer,
) -> Result {
    let list = List::of(state, program, Interface::AtomicBuffer)?;
    answer.put_all(list.values(index, property(state, COUNTER_PARAMETERS, parameter)?)?);
    Ok(())
}
