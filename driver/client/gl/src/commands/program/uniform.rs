//! Setting and reading the values of uniforms, and the bindings of blocks.

use mgpipe_glsl::{Numeric, Scalar};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{link, pipeline};
use crate::api::value::{self, Number};
use crate::state::prelude::*;
use crate::state::program::executable::{Elements, Executable, Target, Unit};
use crate::state::program::limits;

const WRONG_TYPE: Error = InvalidOperation("the command does not match the uniform's type");

/// The type that a `glUniform*` command's name ends in.
pub trait Component: Copy + Default + PartialEq + IntoBytes + Immutable {
    const SCALAR: Scalar;
}

macro_rules! components {
    ($($ty:ty: $scalar:ident),*) => { $(impl Component for $ty { const SCALAR: Scalar = Scalar::$scalar; })* };
}

components!(f32: Float, i32: Int, u32: Uint, f64: Double);

#[inline(always)]
fn words<T: Component>(values: &[T]) -> &[u32] {
    <[u32]>::ref_from_bytes(values.as_bytes()).unwrap_or_default()
}

impl Elements {
    /// As many of the values as there are elements for.
    #[inline]
    fn take<T>(self, values: &[T], components: usize) -> Result<&[T]> {
        require(self.in_array || values.len() <= components, InvalidOperation("the uniform is not an array"))?;
        Ok(&values[..values.len().min(self.remaining * components)])
    }
}

/// Returns what the change makes stale.
#[inline]
fn store<T: Component>(
    state: &GlState,
    executable: &Executable,
    location: i32,
    shape: Shape,
    transpose: bool,
    values: &[T],
) -> Result<Dirty> {
    let (numeric, elements) = match executable.targets.get(location as usize) {
        Some(&Target::Constant(numeric, elements)) => (numeric, elements),
        target => return store_other(state, executable, location, target, shape, values),
    };
    let (columns, rows) = (usize::from(shape.columns), usize::from(shape.rows));
    let is_bool = numeric.scalar == Scalar::Bool && T::SCALAR != Scalar::Double;
    require(
        (numeric.columns, numeric.rows) == (shape.columns, shape.rows) && (numeric.scalar == T::SCALAR || is_bool),
        WRONG_TYPE,
    )?;
    let (values, stride) = (elements.take(values, columns * rows)?, executable.reflection().column_stride(numeric));
    let stored = &mut *executable.values.borrow_mut();
    let mut changed = false;
    if !is_bool && !transpose && (values.len() == rows || numeric.column_size() == stride) {
        changed = stored.write(elements.first, words(values));
    } else {
        for column in 0..values.len() / rows {
            let (matrix, within) = (column / columns * columns * rows, column % columns);
            let value = |row| values[if transpose { matrix + row * columns + within } else { column * rows + row }];
            let vector: [T; 4] = std::array::from_fn(|row| if row < rows { value(row) } else { T::default() });
            let truths = vector.map(|component| u32::from(component != T::default()));
            changed |= stored.write(
                elements.first + column * stride as usize / 4,
                if is_bool { &truths[..rows] } else { words(&vector[..rows]) },
            );
        }
    }
    Ok(if changed { Dirty::CONSTANTS } else { Dirty::empty() })
}

/// For a location that is not a constant's.
fn store_other<T: Component>(
    state: &GlState,
    executable: &Executable,
    location: i32,
    target: Option<&Target>,
    shape: Shape,
    values: &[T],
) -> Result<Dirty> {
    let (stored, limits) = (&mut *executable.values.borrow_mut(), limits::of(state));
    let (units, elements, limit) = match target {
        Some(Target::Sampler(elements)) => (&mut stored.sampler_units, elements, limits.combined.samplers),
        Some(Target::Image(elements)) if state.has(DESKTOP) => (&mut stored.image_units, elements, limits.image_units),
        Some(Target::Image(_)) => return Err(InvalidOperation("only the shader chooses an image's unit")),
        Some(Target::Inactive) => return Ok(Dirty::empty()),
        _ if location == -1 => return Ok(Dirty::empty()),
        _ => return Err(InvalidOperation("the program has no uniform at this location")),
    };
    require(T::SCALAR == Scalar::Int && shape == Shape { columns: 1, rows: 1 }, WRONG_TYPE)?;
    let indices = words(elements.take(values, 1)?);
    require(indices.iter().all(|&index| index < limit), InvalidValue("there is no such unit"))?;
    let mut dirty = Dirty::empty();
    for (unit, &index) in units[elements.first..].iter_mut().zip(indices) {
        dirty.update(Dirty::PROGRAM, unit, Unit { index: index as u16, chosen: true });
    }
    if !dirty.is_empty() {
        executable.choice.take();
    }
    Ok(dirty)
}

/// Stores one whole element that needs no conversion, as most calls do. Gives `false` for anything else.
#[inline(always)]
fn store_as_given<T: Component>(state: &mut GlState, location: i32, shape: Shape, values: &[T]) -> bool {
    let given = Numeric { scalar: T::SCALAR, columns: shape.columns, rows: shape.rows };
    let has_no_gaps = shape.columns == 1 || shape.rows == 4;
    if T::SCALAR != Scalar::Double
        && has_no_gaps
        && values.len() == usize::from(shape.columns * shape.rows)
        && let Some(program) = &state.programs.current
        && let Some(executable) = &program.borrow().executable
        && let Some(Target::Constant(declared, elements)) = executable.targets.get(location as usize)
        && *declared == given
    {
        if executable.values.borrow_mut().write(elements.first, words(values)) {
            state.dirty |= Dirty::CONSTANTS;
        }
        return true;
    }
    false
}

#[inline(never)]
fn store_in_current<T: Component>(
    state: &mut GlState,
    location: i32,
    shape: Shape,
    transpose: bool,
    values: &[T],
) -> Result {
    let active;
    let program = match &state.programs.current {
        Some(program) => program,
        None => {
            active = pipeline::active_program(state).ok_or(InvalidOperation("no program is in use"))?;
            &active
        }
    };
    let dirty = match &program.borrow().executable {
        Some(executable) => store(state, executable, location, shape, transpose, values)?,
        None => return Err(InvalidOperation("the program is not linked")),
    };
    state.dirty |= dirty;
    Ok(())
}

#[doc(alias = "glUniform{1,2,3,4}{f,i,ui,d}{,v}")]
#[inline(always)]
pub fn set<T: Component>(state: &mut GlState, location: i32, shape: Shape, values: &[T]) -> Result {
    if store_as_given(state, location, shape, values) {
        return Ok(());
    }
    store_in_current(state, location, shape, false, values)
}

#[doc(alias = "glUniformMatrix{2,3,4,2x3,3x2,2x4,4x2,3x4,4x3}{f,d}v")]
#[inline(always)]
pub fn set_matrix<T: Component>(
    state: &mut GlState,
    location: i32,
    shape: Shape,
    transpose: bool,
    values: &[T],
) -> Result {
    require(!transpose || state.has(NOT_ES_2), InvalidValue("OpenGL ES 2.0 does not transpose"))?;
    if !transpose && store_as_given(state, location, shape, values) {
        return Ok(());
    }
    store_in_current(state, location, shape, transpose, values)
}

#[doc(alias = "glProgramUniform{1,2,3,4}{f,i,ui,d}{,v}")]
pub fn set_in<T: Component>(state: &mut GlState, program: u32, location: i32, shape: Shape, values: &[T]) -> Result {
    set_matrix_in(state, program, location, shape, false, values)
}

#[doc(alias = "glProgramUniformMatrix{2,3,4,2x3,3x2,2x4,4x2,3x4,4x3}{f,d}v")]
pub fn set_matrix_in<T: Component>(
    state: &mut GlState,
    program: u32,
    location: i32,
    shape: Shape,
    transpose: bool,
    values: &[T],
) -> Result {
    state.dirty |= store(state, &*link::linked(state, program)?, location, shape, transpose, values)?;
    Ok(())
}

fn read_constant(words: &[u32], numeric: Numeric) -> Vec<Number> {
    let number = |index: u32| {
        let (column, row) = (index / u32::from(numeric.rows), index % u32::from(numeric.rows));
        let words = &words[(column * numeric.column_stride() + row * numeric.scalar.size()) as usize / 4..];
        match numeric.scalar {
            Scalar::Float => f32::from_bits(words[0]).into(),
            Scalar::Int => words[0].cast_signed().into(),
            Scalar::Uint | Scalar::Bool => words[0].into(),
            Scalar::Double => f64::read_from_bytes(words[..2].as_bytes()).unwrap_or_default().into(),
        }
    };
    (0..numeric.components()).map(number).collect()
}

#[doc(alias = "glGetnUniform{f,i,ui,d}v")]
pub fn get_bounded(state: &GlState, program: u32, location: i32, capacity: i32, answer: Answer) -> Result {
    let executable = link::linked(state, program)?;
    let values = executable.values.borrow();
    let numbers = match executable.targets.get(location as usize) {
        Some(Target::Constant(numeric, elements)) => read_constant(&values.constants[elements.first..], *numeric),
        Some(Target::Sampler(elements)) => vec![values.sampler_units[elements.first].index.into()],
        Some(Target::Image(elements)) => vec![values.image_units[elements.first].index.into()],
        _ => return Err(InvalidOperation("the program has no uniform at this location")),
    };
    answer.check_room(numbers.len(), capacity)?;
    let is_clamped = |number: Number| answer.scalar == value::Scalar::U32 && number.float() < 0.0;
    answer.put_all(numbers.into_iter().map(|number| if is_clamped(number) { 0.into() } else { number }));
    Ok(())
}

#[doc(alias = "glGetUniform{f,i,ui,d}v")]
pub fn get(state: &GlState, program: u32, location: i32, answer: Answer) -> Result {
    get_bounded(state, program, location, i32::MAX, answer)
}

fn bind_block(state: &mut GlState, program: u32, is_storage: bool, index: usize, binding: u32) -> Result {
    const NO_BLOCK: Error = InvalidValue("the program has no such block");
    let (executable, limits) = (link::named(state, program)?.borrow().linked().ok_or(NO_BLOCK)?, limits::of(state));
    let values = &mut *executable.values.borrow_mut();
    let (bindings, limit) = match is_storage {
        true => (&mut values.storage_bindings, limits.storage_buffer_bindings),
        false => (&mut values.uniform_bindings, limits.uniform_buffer_bindings),
    };
    require(binding < limit, InvalidValue("there is no such binding point"))?;
    state.dirty.update(Dirty::BUFFER_BLOCKS, bindings.get_mut(index).ok_or(NO_BLOCK)?, binding);
    Ok(())
}

#[doc(alias = "glUniformBlockBinding")]
pub fn bind_uniform_block(state: &mut GlState, program: u32, index: usize, binding: u32) -> Result {
    bind_block(state, program, false, index, binding)
}

#[doc(alias = "glShaderStorageBlockBinding")]
pub fn bind_storage_block(state: &mut GlState, program: u32, index: usize, binding: u32) -> Result {
    bind_block(state, program, true, index, binding)
}
