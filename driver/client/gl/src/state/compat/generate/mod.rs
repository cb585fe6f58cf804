//! Shaders for the stages that a program leaves to fixed function. Each is written from a key, and kept by it.

mod fragment;
mod vertex;

use std::fmt::Display;
use std::hash::Hash;
use std::rc::Rc;

use foldhash::HashMap;
use mgpipe_core::state::{Compare, Topology};
use mgpipe_glsl::{AlphaTest, Key, Points, Stage};

use super::assembly::{self, Target};
use super::lighting::ShadeModel;
use super::{COORDINATE_SETS, palette};
use crate::state::enable::Capability;
use crate::state::fragment::{clamps, clamps_fragments};
use crate::state::framebuffer;
use crate::state::pixel::format::Base;
use crate::state::prelude::*;
use crate::state::program::executable::{Executable, numbered_unit};
use crate::state::program::{self, Part};
use crate::state::texture::sampling;
use fragment::{Channels, Texture};

/// Shaders of one stage. Real programs reach a few hundred; past this, the whole set starts again.
const KEPT: usize = 2048;

struct Shaders<K> {
    all: HashMap<K, Rc<Executable>>,
    /// Spares hashing a key that has not changed.
    last: Option<(K, Rc<Executable>)>,
}

impl<K> Default for Shaders<K> {
    fn default() -> Self {
        Self { all: HashMap::default(), last: None }
    }
}

#[derive(Default)]
pub struct State {
    vertex: Shaders<vertex::Key>,
    fragment: Shaders<fragment::Key>,
    /// Whether the vertex stage in use is a generated one.
    pub has_fixed_vertices: bool,
    /// What that stage takes from a palette, if it has one.
    pub palette: Option<palette::Entry>,
    /// What the last generated fragment stage was made to sample.
    textures: [Option<Texture>; COORDINATE_SETS],
}

fn find<K: Copy + Eq + Hash + Display>(
    state: &mut GlState,
    stage: Stage,
    key: K,
    shaders: fn(&mut State) -> &mut Shaders<K>,
) -> Result<Part> {
    let Shaders { all, last } = shaders(&mut state.compat.shaders);
    let known = last.take().filter(|last| last.0 == key).map(|last| last.1).or_else(|| all.get(&key).cloned());
    let executable = match known {
        Some(executable) => executable,
        None => {
            let executable = Executable::build(state, stage, &key.to_string(), numbered_unit)?;
            let all = &mut shaders(&mut state.compat.shaders).all;
            if all.len() == KEPT {
                all.clear();
            }
            all.insert(key, Rc::clone(&executable));
            executable
        }
    };
    shaders(&mut state.compat.shaders).last = Some((key, Rc::clone(&executable)));
    Ok((executable, stage.into()))
}

/// What a unit samples: the strongest of its enabled targets, if the texture there is complete.
fn texture(state: &GlState, unit: usize) -> Option<Texture> {
    let target = state.compat.units[unit].targets().next()?;
    let sampling::Summary { base, shadow } = sampling::summary(state, unit, state.parse(target).ok()?)?;
    let channels = match base {
        Base::Alpha => Channels::Alpha,
        Base::Intensity => Channels::Intensity,
        Base::Rgba | Base::LuminanceAlpha => Channels::Both,
        _ => Channels::Color,
    };
    Some(Texture { target, channels, is_shadow: shadow && target != gl::TEXTURE_CUBE_MAP })
}

/// What binding a texture to a unit has made stale. One like the last needs no other shader.
#[inline]
pub fn stale_after_binding(state: &GlState, unit: usize) -> Dirty {
    let is_alike = || state.compat.shaders.textures.get(unit).is_none_or(|&last| last == texture(state, unit));
    if state.textures.stale == Dirty::TEXTURES || is_alike() { Dirty::TEXTURES } else { state.textures.stale }
}

fn provides((executable, stages): &Part, stage: Stage) -> bool {
    stages.contains(stage) && executable.reflection().stages.contains(stage)
}

/// Whether the fragment stage gives each fragment the colour that it came with.
pub fn passes_color_through(state: &GlState) -> bool {
    !program::replaces_fixed_function(state)
        && !state.enabled(Capability::Fog)
        && !state.enabled(Capability::ColorSum)
        && (0..COORDINATE_SETS).all(|unit| texture(state, unit).is_none())
}

/// Adds to the application's `parts` the stages that they lack: assembly programs, or else generated shaders.
pub fn complete(state: &mut GlState, parts: &mut Vec<Part>) -> Result {
    if let Some(vertex) = state.compat.raster.vertex_stage() {
        parts.retain(|part| provides(part, Stage::Fragment));
        parts.iter_mut().for_each(|part| part.1 = Stage::Fragment.into());
        parts.insert(0, (vertex, Stage::Vertex.into()));
    }
    let has = |stage| parts.iter().any(|part| provides(part, stage));
    let (has_vertex, has_fragment) = (has(Stage::Vertex), has(Stage::Fragment));
    let vertex_program = assembly::choose(state, Target::Vertex, has_vertex)?;
    let fragment_program = assembly::choose(state, Target::Fragment, has_fragment)?;
    let mut wanted = match &state.compat.assembly.in_use[Target::Fragment as usize] {
        Some(program) if parts.is_empty() => program.varyings,
        _ => vertex::EVERYTHING,
    };
    let (has_vertex, has_fragment) =
        (has_vertex || vertex_program.is_some(), has_fragment || fragment_program.is_some());
    if let Some(part) = vertex_program {
        parts.insert(0, part);
    }
    parts.extend(fragment_program);
    (state.compat.shaders.has_fixed_vertices, state.compat.shaders.palette) = (!has_vertex, None);
    state.textures.stale = if has_fragment { Dirty::TEXTURES } else { Dirty::TEXTURES | Dirty::PROGRAM };
    if !has_fragment {
        state.compat.shaders.textures = std::array::from_fn(|unit| texture(state, unit));
        let key = fragment::Key::new(state, state.compat.shaders.textures, has_vertex);
        if parts.is_empty() {
            wanted = key.wanted();
        }
        parts.push(find(state, Stage::Fragment, key, |shaders| &mut shaders.fragment)?);
    }
    if !has_vertex {
        let key = vertex::Key::new(state, wanted);
        state.compat.shaders.palette = key.palette();
        parts.insert(0, find(state, Stage::Vertex, key, |shaders| &mut shaders.vertex)?);
    }
    Ok(())
}

fn alpha_test(state: &GlState) -> AlphaTest {
    let applies = state.enabled(Capability::AlphaTest) && framebuffer::facts(state).integer & 1 == 0;
    match if applies { state.compat.alpha_test.compare } else { Compare::Always } {
        Compare::Never => AlphaTest::Never,
        Compare::Less => AlphaTest::Less,
        Compare::Equal => AlphaTest::Equal,
        Compare::LessOrEqual => AlphaTest::LessOrEqual,
        Compare::Greater => AlphaTest::Greater,
        Compare::NotEqual => AlphaTest::NotEqual,
        Compare::GreaterOrEqual => AlphaTest::GreaterOrEqual,
        Compare::Always => AlphaTest::Always,
    }
}

/// Adds the compatibility profile's state to the key of a program's variant.
pub fn specialize(state: &GlState, rasterized: Topology, key: &mut Key) {
    let is_polygon = rasterized == Topology::Triangles;
    if state.compat.shaders.has_fixed_vertices {
        key.two_sided_color = is_polygon && state.enabled(Capability::Lighting) && state.compat.lighting.two_sided;
        if key.points != Points::NotDrawn {
            key.points = Points::SizedByShader;
        }
    }
    if state.enabled(Capability::PointSprite) {
        let units = state.compat.units.iter();
        key.coordinate_replacement = units.rfold(0, |mask, unit| mask << 1 | u8::from(unit.replaces_coordinates));
    }
    key.alpha_test = alpha_test(state);
    key.flat_shading = state.compat.lighting.shade_model == ShadeModel::Flat;
    key.clamp_vertex_color = clamps(state, state.compat.lighting.clamp) && state.compat.raster.vertex_stage().is_none();
    // Fixed-point buffers clamp for themselves, but only after the alpha test.
    let clamping_shows = framebuffer::facts(state).float != 0 || key.alpha_test != AlphaTest::Always;
    key.clamp_fragment_color = clamping_shows && clamps_fragments(state);
    key.polygon_stipple = is_polygon && state.enabled(Capability::PolygonStipple);
}
