//! Makes a variant's program on the server, unless an earlier one will do.

use std::cell::RefCell;
use std::rc::Rc;

use mgpipe_core::limits::BULK_BYTES;
use mgpipe_glsl::{Conventional, Emulation, Key, Replaying, Scalar, Split, Stage};
use zerocopy::IntoBytes;

use crate::connection::Connection;
use crate::state::prelude::*;
use crate::state::program::built_ins::BuiltIn;
use crate::state::program::link::Expected;
use crate::state::program::variant::{Sent, Variant, as_parts, identities, provider, recent, topology};
use crate::state::program::{Interface, Part};
use crate::state::vertex::attribute;
use crate::state::vertex::feed::Inputs;

/// For each executable. A program has a few variants; a fixed-function stage may be paired with many others.
const KEPT: usize = 256;

/// `parts` is not empty, and `key` is trimmed.
pub fn find(
    connection: &mut Connection,
    parts: &[Part],
    key: Key,
    emulations: &[(u8, Emulation)],
) -> Result<Rc<Variant>> {
    if let Some(variant) = recent(parts, key, |variant| *variant.emulations == *emulations) {
        return Ok(variant);
    }
    let composed = compose(parts, key, emulations)?;
    let variant = Rc::new(create(connection, parts, key, emulations, composed, false)?);
    let mut variants = parts[parts.len() - 1].0.variants.borrow_mut();
    variants.truncate(KEPT - 1);
    variants.insert(0, Rc::clone(&variant));
    Ok(variant)
}

/// Makes the first variant of a lone executable before any draw needs it. A failure is left for such a draw to meet.
pub fn prepare(connection: &mut Connection, parts: &[Part; 1], Expected { key, composed }: Expected) {
    connection.pipe.count("prepared_programs", 1);
    let variant = create(connection, parts, key, &[], composed, true);
    parts[0].0.variants.borrow_mut().extend(variant.map(Rc::new));
}

#[cold]
fn compose(parts: &[Part], key: Key, emulations: &[(u8, Emulation)]) -> Result<mgpipe_glsl::Variant> {
    let sources: Vec<_> = as_parts(parts).collect();
    mgpipe_glsl::compose_emulating(&sources, &key, emulations).map_err(|why| {
        tracing::error!("a program could not be composed: {why}");
        InvalidOperation("the program's stages cannot be put together")
    })
}

#[cold]
fn create(
    connection: &mut Connection,
    parts: &[Part],
    key: Key,
    emulations: &[(u8, Emulation)],
    composed: mgpipe_glsl::Variant,
    is_early: bool,
) -> Result<Variant> {
    if key.clips_in_shader {
        connection.pipe.count("fallback.clip_distances_in_shader", 1);
    }
    if !emulations.is_empty() {
        connection.pipe.count("fallback.sampling_in_shader", 1);
    }
    let (mut stage_bytes, mut modules) = ([0; 6], Vec::new());
    for (stage, words) in &composed.modules {
        stage_bytes[*stage as usize] = words.as_bytes().len() as u32;
        modules.extend_from_slice(words.as_bytes());
    }
    require(modules.len() <= BULK_BYTES, OutOfMemory("the program is too large"))?;
    let handle = connection.mint()?;
    let (program, constant_bytes, modules) = (handle.handle(), composed.constants_size, (&modules[..]).into());
    match is_early {
        true => {
            connection.pipe.prepare_program(&calls::PrepareProgram { program, stage_bytes, constant_bytes }, modules)
        }
        false => {
            connection.pipe.create_program(&calls::CreateProgram { program, stage_bytes, constant_bytes }, modules)
        }
    }

    let first_built_in: usize = parts.iter().map(|(executable, _)| executable.reflection().constants.len() / 4).sum();
    let sent = Sent {
        generations: vec![0; parts.len()].into(),
        built_ins: vec![0; composed.constants_size as usize / 4 - first_built_in].into(),
    };
    Ok(Variant {
        parts: identities(parts).collect(),
        key,
        emulations: emulations.into(),
        reads_samplers: composed.states.iter().any(|state| state.name == "gl_SamplerLevels"),
        handle,
        interface: interface(parts, &composed, key.split),
        built_ins: composed.states.iter().filter_map(|state| BuiltIn::new(state, first_built_in)).collect(),
        first_built_in,
        sent: RefCell::new(sent),
        record: composed.record.map(Rc::new),
    })
}

fn interface(parts: &[Part], composed: &mgpipe_glsl::Variant, split: Split) -> Interface {
    let later = |stage| provider(parts, stage).filter(|_| split.runs_later_stages());
    let layout = |stage| later(stage).map(|reflection| reflection.layouts[stage as usize]);
    let mut interface = Interface {
        has_flat_varyings: composed.has_flat_varyings,
        reads_facing: composed.reads_facing,
        first_copy_slot: composed.first_copy_slot as u8,
        reads_primitive_id: composed.reads_primitive_id,
        reads_vertex_id: composed.reads_vertex_id,
        omits_feedback: composed.omits_feedback,
        wants: composed.wants,
        feedback_streams: composed.feedback_streams,
        coverage: composed.coverage,
        geometry_vertices: layout(Stage::Geometry).map_or(0, |layout| layout.output_vertices as u16),
        geometry_invocations: layout(Stage::Geometry).map_or(0, |layout| layout.invocations as u8),
        geometry: layout(Stage::Geometry).and_then(|layout| Some((topology(layout.input?), topology(layout.output?)))),
        tessellation: layout(Stage::TessEvaluation).and_then(|layout| layout.output.map(topology)),
        blend_support: provider(parts, Stage::Fragment).map_or(0, |fragment| fragment.blend_support),
        ..Interface::default()
    };
    if let (Split::Replay(_), Some(record)) = (split, &composed.record) {
        let all = (1 << (record.words / 4).min(Replaying::ATTRIBUTES)) - 1;
        let attributes = std::array::from_fn(|location| location as u8);
        return Interface { inputs: Inputs { all, unsigned: all, attributes, ..Inputs::default() }, ..interface };
    }
    for attribute in provider(parts, Stage::Vertex).iter().flat_map(|vertex| &vertex.attributes) {
        let bit = |scalar| u32::from(attribute.scalar == scalar) << attribute.location;
        let inputs = &mut interface.inputs;
        inputs.all |= 1 << attribute.location;
        inputs.doubles |= bit(Scalar::Double) as u16;
        inputs.upper_halves |= u16::from(attribute.upper_half_of.is_some()) << attribute.location;
        inputs.signed |= bit(Scalar::Int);
        inputs.unsigned |= bit(Scalar::Uint) | bit(Scalar::Double);
        inputs.attributes[attribute.location as usize] = match attribute.conventional {
            None | Some(Conventional::Position) => attribute.upper_half_of.unwrap_or(attribute.location) as usize,
            Some(Conventional::Normal) => attribute::NORMAL,
            Some(Conventional::Color) => attribute::COLOR,
            Some(Conventional::SecondaryColor) => attribute::SECONDARY_COLOR,
            Some(Conventional::FogCoordinate) => attribute::FOG,
            Some(Conventional::TextureCoordinate(unit)) => attribute::TEXTURE + usize::from(unit),
        } as u8;
    }
    interface
}
