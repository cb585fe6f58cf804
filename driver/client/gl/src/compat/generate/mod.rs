//! Shaders for the stages that a program leaves to fixed function. Each is written from a key, and kept by it.

mod fragment;
mod vertex;

use std::fmt::Display;
use std::hash::Hash;
use std::rc::Rc;

use foldhash::HashMap;
use mgpipe_core::state::{Compare, Topology};
use mgpipe_glsl::{AlphaTest, Key, Points, Stage};

use self::fragment::{Channels, Texture};
use super::lighting::ShadeModel;
use crate::pixel::Base;
use crate::prelude::*;
use crate::program::{Executable, Part};
use crate::state::enable::Capability;
use crate::state::fragment::{clamps, clamps_fragments};
use crate::texture::sampling;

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
    pub(super) has_fixed_vertices: bool,
}

fn find<K: Copy + Eq + Hash + Display>(
    ctx: &mut Context,
    stage: Stage,
    key: K,
    shaders: fn(&mut State) -> &mut Shaders<K>,
) -> Result<Part> {
    let Shaders { all, last } = shaders(&mut ctx.compat.shaders);
    let known = last.take().filter(|last| last.0 == key).map(|last| last.1).or_else(|| all.get(&key).cloned());
    let executable = match known {
        Some(executable) => executable,
        None => {
            let unit = |name: &str| name.trim_start_matches("unit").parse().unwrap_or(0);
            let executable = Executable::build(ctx, stage, &key.to_string(), unit)?;
            let all = &mut shaders(&mut ctx.compat.shaders).all;
            if all.len() == KEPT {
                all.clear();
            }
            all.insert(key, Rc::clone(&executable));
            executable
        }
    };
    shaders(&mut ctx.compat.shaders).last = Some((key, Rc::clone(&executable)));
    Ok((executable, stage.into()))
}

/// What a unit samples: the strongest of its enabled targets, if the texture there is complete.
fn texture(ctx: &Context, unit: usize) -> Option<Texture> {
    let target = ctx.compat.units[unit].targets().next()?;
    let sampling::Summary { base, shadow } = sampling::summary(ctx, unit, ctx.parse(target).ok()?)?;
    let channels = match base {
        Base::Alpha => Channels::Alpha,
        Base::Intensity => Channels::Intensity,
        Base::Rgba | Base::LuminanceAlpha => Channels::Both,
        _ => Channels::Color,
    };
    Some(Texture { target, channels, is_shadow: shadow && target != gl::TEXTURE_CUBE_MAP })
}

fn provides((executable, stages): &Part, stage: Stage) -> bool {
    stages.contains(stage) && executable.reflection().stages.contains(stage)
}

/// Whether the fragment stage gives each fragment the colour that it came with.
pub fn passes_color_through(ctx: &Context) -> bool {
    !crate::program::is_in_use(ctx)
        && !ctx.enabled(Capability::Fog)
        && !ctx.enabled(Capability::ColorSum)
        && (0..super::COORDINATE_SETS).all(|unit| texture(ctx, unit).is_none())
}

/// Adds to the application's `parts` the stages that they lack.
pub fn complete(ctx: &mut Context, parts: &mut Vec<Part>) -> Result {
    if let Some(vertex) = super::raster::vertex_stage(ctx) {
        parts.retain(|part| provides(part, Stage::Fragment));
        parts.iter_mut().for_each(|part| part.1 = Stage::Fragment.into());
        parts.insert(0, (vertex, Stage::Vertex.into()));
    }
    let has = |stage| parts.iter().any(|part| provides(part, stage));
    let (has_vertex, has_fragment) = (has(Stage::Vertex), has(Stage::Fragment));
    let mut wanted = vertex::Wanted::EVERYTHING;
    ctx.compat.shaders.has_fixed_vertices = !has_vertex;
    ctx.textures.stale = if has_fragment { Dirty::TEXTURES } else { Dirty::TEXTURES | Dirty::PROGRAM };
    if !has_fragment {
        let key = fragment::Key::new(ctx, std::array::from_fn(|unit| texture(ctx, unit)), has_vertex);
        if parts.is_empty() {
            wanted = key.wanted();
        }
        parts.push(find(ctx, Stage::Fragment, key, |state| &mut state.fragment)?);
    }
    if !has_vertex {
        parts.insert(0, find(ctx, Stage::Vertex, vertex::Key::new(ctx, wanted), |state| &mut state.vertex)?);
    }
    Ok(())
}

fn alpha_test(ctx: &Context) -> AlphaTest {
    let applies = ctx.enabled(Capability::AlphaTest) && crate::framebuffer::facts(ctx).integer & 1 == 0;
    match if applies { ctx.compat.alpha_test.compare } else { Compare::Always } {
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
pub fn specialize(ctx: &Context, rasterized: Topology, key: &mut Key) {
    let is_polygon = rasterized == Topology::Triangles;
    if ctx.compat.shaders.has_fixed_vertices {
        key.two_sided_color = is_polygon && ctx.enabled(Capability::Lighting) && ctx.compat.lighting.two_sided;
        if key.points != Points::NotDrawn {
            key.points = Points::SizedByShader;
        }
    }
    if ctx.enabled(Capability::PointSprite) {
        let units = ctx.compat.units.iter();
        key.coordinate_replacement = units.rfold(0, |mask, unit| mask << 1 | u8::from(unit.replaces_coordinates));
    }
    key.alpha_test = alpha_test(ctx);
    key.flat_shading = ctx.compat.lighting.shade_model == ShadeModel::Flat;
    key.clamp_vertex_color = clamps(ctx, ctx.compat.lighting.clamp) && super::raster::vertex_stage(ctx).is_none();
    // Fixed-point buffers clamp for themselves, but only after the alpha test.
    let clamping_shows = crate::framebuffer::facts(ctx).float != 0 || key.alpha_test != AlphaTest::Always;
    key.clamp_fragment_color = clamping_shows && clamps_fragments(ctx);
    key.polygon_stipple = is_polygon && ctx.enabled(Capability::PolygonStipple);
}
