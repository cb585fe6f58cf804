//! `glGetProgramInterfaceiv` and `glGetProgramResource*`.

use super::interface::{Interface, List, NO_PROPERTY, Property, require_names};
use super::text;
use crate::state::prelude::*;

#[doc(alias = "glGetProgramInterfaceiv")]
pub fn get_interface(state: &GlState, program: u32, interface: Interface, parameter: u32, answer: Answer) -> Result {
    use Interface::*;
    let list = List::of(state, program, interface)?;
    answer.put(match parameter {
        gl::ACTIVE_RESOURCES => list.count(),
        gl::MAX_NAME_LENGTH => require_names(interface, InvalidOperation).map(|()| list.longest_name())?,
        gl::MAX_NUM_ACTIVE_VARIABLES
            if matches!(interface, UniformBlock | StorageBlock | AtomicBuffer | FeedbackBuffer) =>
        {
            list.most_variables()
        }
        gl::MAX_NUM_COMPATIBLE_SUBROUTINES if Interface::SUBROUTINE_UNIFORMS.contains(&interface) => {
            (0..list.count()).filter_map(|index| list.value(index, Property::CompatibleCount).ok()).max().unwrap_or(0)
                as usize
        }
        gl::MAX_NUM_ACTIVE_VARIABLES | gl::MAX_NUM_COMPATIBLE_SUBROUTINES => return Err(NO_PROPERTY),
        _ => return Err(InvalidEnum("unknown interface parameter")),
    });
    Ok(())
}

#[doc(alias = "glGetProgramResourceIndex")]
pub fn get_index(state: &GlState, program: u32, interface: Interface, name: Text) -> Result<u32> {
    let list = List::of(state, program, interface)?;
    require_names(interface, InvalidEnum).map(|()| list.index(&text(name)))
}

#[doc(alias = "glGetProgramResourceName")]
pub fn get_name(
    state: &GlState,
    program: u32,
    interface: Interface,
    index: usize,
    capacity: usize,
    length: Out<i32>,
    name: Out<u8>,
) -> Result {
    let list = List::of(state, program, interface)?;
    require_names(interface, InvalidEnum)?;
    name.string(capacity, &length, list.name(index)?);
    Ok(())
}

#[doc(alias = "glGetProgramResourceiv")]
pub fn get_properties(
    state: &GlState,
    program: u32,
    interface: Interface,
    index: usize,
    count: usize,
    properties: In<u32>,
    capacity: usize,
    length: Out<i32>,
    answer: Out<i32>,
) -> Result {
    let (list, mut values) = (List::of(state, program, interface)?, Vec::new());
    require(count > 0, InvalidValue("no property is asked for"))?;
    list.require_index(index)?;
    for &property in properties.elements(count)?.iter() {
        values.extend(list.values(index, state.parse(property)?)?);
    }
    values.truncate(capacity);
    answer.write(&values);
    length.set(values.len() as i32);
    Ok(())
}

#[doc(alias = "glGetProgramResourceLocation")]
pub fn get_location(state: &GlState, program: u32, interface: Interface, name: Text) -> Result<i32> {
    let list = List::of_linked(state, program, interface)?;
    let has_locations = matches!(interface, Interface::Uniform | Interface::Input | Interface::Output)
        || Interface::SUBROUTINE_UNIFORMS.contains(&interface);
    require(has_locations, InvalidEnum("the interface's resources have no locations"))
        .map(|()| list.location(&text(name)))
}

#[doc(alias = "glGetProgramResourceLocationIndex")]
pub fn get_location_index(state: &GlState, program: u32, interface: Interface, name: Text) -> Result<i32> {
    let list = List::of_linked(state, program, interface)?;
    require(interface == Interface::Output, InvalidEnum("only outputs have an index"))
        .map(|()| list.location_index(&text(name)))
}
