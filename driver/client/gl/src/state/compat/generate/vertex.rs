//! The vertex shader that does what fixed function would.

use std::fmt::{self, Display, Formatter};

use mgpipe_core::state::Topology;
use mgpipe_glsl::assembly::Varyings;

use crate::api::bits;
use crate::state::compat::fragment::{FogDistance, FogSource};
use crate::state::compat::lighting::{self, ColorControl, Light, Property, tracks_color};
use crate::state::compat::palette::{self, Entry};
use crate::state::compat::texturing::Generation;
use crate::state::compat::{COORDINATE_SETS, LIGHTS};
use crate::state::draw::merge;
use crate::state::enable::Capability;
use crate::state::prelude::*;

const SIDES: [&str; 2] = ["Front", "Back"];
const COLORS: [(Property, &str); 4] = [
    (Property::Emission, "emission"),
    (Property::Ambient, "ambient"),
    (Property::Diffuse, "diffuse"),
    (Property::Specular, "specular"),
];

/// Each mask has a bit for each light.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Lighting {
    enabled: u8,
    positional: u8,
    spots: u8,
    sides: usize,
    local_viewer: bool,
    separate_specular: bool,
    /// By side, which of [`COLORS`] come from the vertex.
    tracked: [[bool; 4]; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    lighting: Option<Lighting>,
    /// Whether vertices that are already lit bring colours for the back too.
    has_back_colors: bool,
    normalizes: bool,
    rescales: bool,
    /// For each coordinate set that is wanted, how its coordinates are generated.
    coordinates: [Option<[Option<Generation>; 4]>; COORDINATE_SETS],
    secondary_color: bool,
    /// If the fog coordinate is wanted, how it is measured. `None` is the vertex's own.
    fog: Option<Option<FogDistance>>,
    clips: bool,
    attenuates_points: bool,
    /// Whether a point's size is the attribute [`POINT_SIZE`](crate::state::vertex::attribute::POINT_SIZE).
    has_sizes: bool,
    has_palette: bool,
}

/// What a shader in the next stage may read.
pub const EVERYTHING: Varyings = Varyings { coordinate_sets: !0, secondary_color: true, fog: true };

fn lighting(state: &GlState) -> Lighting {
    let (lighting, enabled) = (&state.compat.lighting, state.enabled_mask(Capability::Light) as u8);
    let those = |test: fn(&Light) -> bool| {
        (0..LIGHTS).filter(|&index| test(&lighting.lights[index])).fold(0, |mask, index| mask | 1 << index) & enabled
    };
    Lighting {
        enabled,
        positional: those(|light| light.position[3] != 0.0),
        spots: those(|light| light.spot_cutoff != 180.0),
        sides: 1 + usize::from(lighting.two_sided),
        local_viewer: lighting.local_viewer,
        separate_specular: lighting.color_control == ColorControl::Separate,
        tracked: [0, 1].map(|side| COLORS.map(|(property, _)| tracks_color(state, side, property))),
    }
}

impl Key {
    pub fn new(state: &GlState, wanted: Varyings) -> Self {
        let generated =
            |unit: usize| (wanted.coordinate_sets >> unit & 1 != 0).then(|| state.compat.units[unit].generated());
        let draws_points = state.draws.primitive == Topology::Points;
        let key = Self {
            lighting: lighting::applies(state).then(|| lighting(state)),
            has_back_colors: state.compat.lighting.vertices_are_lit && state.compat.lighting.two_sided,
            normalizes: state.enabled(Capability::Normalize),
            rescales: state.enabled(Capability::RescaleNormal),
            coordinates: std::array::from_fn(generated),
            secondary_color: wanted.secondary_color,
            fog: wanted
                .fog
                .then_some((state.compat.fog.source == FogSource::Depth).then_some(state.compat.fog.distance)),
            clips: state.enabled(Capability::ClipDistance),
            attenuates_points: draws_points && state.point.attenuation != [1.0, 0.0, 0.0],
            has_sizes: draws_points && state.has(ext::OES_point_size_array),
            has_palette: state.draws.merge.kind == merge::Kind::InPalette,
        };
        // What has no effect must not make another shader.
        if key.uses_normal() { key } else { Self { normalizes: false, rescales: false, ..key } }
    }

    fn uses_normal(&self) -> bool {
        self.lighting.is_some()
            || self.generates(&[Generation::SphereMap, Generation::ReflectionMap, Generation::NormalMap])
    }

    /// Which matrices it reads.
    fn matrices(&self) -> Entry {
        let measures = self.fog.flatten().is_some() || self.clips || self.attenuates_points;
        match self.uses_normal() {
            true => Entry::Normal,
            false if measures || self.generates(&[Generation::EyeLinear]) => Entry::Eye,
            false => Entry::Position,
        }
    }

    pub fn palette(&self) -> Option<Entry> {
        self.has_palette.then(|| self.matrices())
    }

    fn generates(&self, modes: &[Generation]) -> bool {
        self.coordinates.iter().flatten().flatten().flatten().any(|mode| modes.contains(mode))
    }

    fn write_coordinates(&self, out: &mut Formatter) -> fmt::Result {
        if self.generates(&[Generation::SphereMap, Generation::ReflectionMap]) {
            writeln!(out, "vec3 reflection = reflect(normalize(eye.xyz), normal);")?;
            writeln!(out, "vec2 sphere = reflection.xy / (2.0 * length(reflection + vec3(0.0, 0.0, 1.0))) + 0.5;")?;
        }
        for (unit, modes) in self.coordinates.iter().enumerate().filter_map(|(unit, modes)| Some((unit, (*modes)?))) {
            let coordinates = [0, 1, 2, 3].map(|index| {
                let name = ["S", "T", "R", "Q"][index];
                match modes[index] {
                    None => format!("gl_MultiTexCoord{unit}[{index}]"),
                    Some(Generation::ObjectLinear) => format!("dot(gl_Vertex, gl_ObjectPlane{name}[{unit}])"),
                    Some(Generation::EyeLinear) => format!("dot(eye, gl_EyePlane{name}[{unit}])"),
                    Some(Generation::SphereMap) => format!("sphere[{index}]"),
                    Some(Generation::ReflectionMap) => format!("reflection[{index}]"),
                    Some(Generation::NormalMap) => format!("normal[{index}]"),
                }
            });
            writeln!(out, "gl_TexCoord[{unit}] = gl_TextureMatrix[{unit}] * vec4({});", coordinates.join(", "))?;
        }
        Ok(())
    }
}

impl Lighting {
    /// Declares `toward`, `halfway` and `strength` for one light.
    fn write_light(&self, out: &mut Formatter, index: usize) -> fmt::Result {
        let light = format!("gl_LightSource[{index}]");
        if self.positional >> index & 1 != 0 {
            writeln!(out, "vec3 toward = {light}.position.xyz / {light}.position.w - eye.xyz / eye.w;")?;
            writeln!(out, "float range = length(toward); toward /= range;")?;
            writeln!(out, "float strength = 1.0 / ({light}.constantAttenuation")?;
            writeln!(out, "    + range * ({light}.linearAttenuation + range * {light}.quadraticAttenuation));")?;
        } else {
            writeln!(out, "vec3 toward = unit({light}.position.xyz); float strength = 1.0;")?;
        }
        if self.spots >> index & 1 != 0 {
            writeln!(out, "float spot = dot(-toward, unit({light}.spotDirection));")?;
            writeln!(out, "strength *= spot >= {light}.spotCosCutoff ? power(spot, {light}.spotExponent) : 0.0;")?;
        }
        writeln!(out, "vec3 halfway = unit(toward + viewer);")
    }

    fn write(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "vec3 viewer = {};", if self.local_viewer { "-unit(eye.xyz)" } else { "vec3(0.0, 0.0, 1.0)" })?;
        let sides = || SIDES[..self.sides].iter().zip(["normal", "-normal"]);
        for (side, _) in sides() {
            writeln!(
                out,
                "vec3 ambient{side} = gl_LightModel.ambient.rgb, diffuse{side} = vec3(0.0), specular{side} = vec3(0.0);"
            )?;
        }
        for index in bits(self.enabled.into()) {
            writeln!(out, "{{")?;
            self.write_light(out, index)?;
            for (side, normal) in sides() {
                let (light, facing) = (format!("strength * gl_LightSource[{index}]"), format!("dot({normal}, toward)"));
                writeln!(out, "ambient{side} += {light}.ambient.rgb;")?;
                writeln!(out, "diffuse{side} += {light}.diffuse.rgb * max({facing}, 0.0);")?;
                let shine = format!("power(dot({normal}, halfway), gl_{side}Material.shininess)");
                writeln!(out, "specular{side} += {light}.specular.rgb * ({facing} > 0.0 ? {shine} : 0.0);")?;
            }
            writeln!(out, "}}")?;
        }
        for ((side, _), tracked) in sides().zip(self.tracked) {
            let material = |index: usize| match tracked[index] {
                true => "gl_Color".into(),
                false => format!("gl_{side}Material.{}", COLORS[index].1),
            };
            let [emission, ambient, diffuse, specular]: [String; 4] = [0, 1, 2, 3].map(material);
            let specular = format!("specular{side} * {specular}.rgb");
            let [joined, separate] =
                if self.separate_specular { ["vec3(0.0)", &specular] } else { [&specular, "vec3(0.0)"] };
            let lit =
                format!("{emission}.rgb + ambient{side} * {ambient}.rgb + diffuse{side} * {diffuse}.rgb + {joined}");
            writeln!(out, "gl_{side}Color = vec4({lit}, {diffuse}.a);")?;
            writeln!(out, "gl_{side}SecondaryColor = vec4({separate}, 1.0);")?;
        }
        Ok(())
    }
}

/// The shader's source.
impl Display for Key {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "#version 120")?;
        if self.has_back_colors {
            // As the largest attribute, it takes the locations after the position's.
            writeln!(out, "attribute mat2x4 back;")?;
        }
        let [to_clip, to_eye, for_normals, normal_scale] = if self.has_palette {
            writeln!(out, "{}", palette::declarations())?;
            palette::EXPRESSIONS
        } else {
            ["gl_ModelViewProjectionMatrix", "gl_ModelViewMatrix", "gl_NormalMatrix", "gl_NormalScale"]
        };
        // GL's versions of `normalize` and `pow` are defined at zero.
        writeln!(out, "vec3 unit(vec3 v) {{ return v * inversesqrt(max(dot(v, v), 1e-30)); }}")?;
        writeln!(out, "float power(float x, float y) {{ return y == 0.0 ? 1.0 : x > 0.0 ? pow(x, y) : 0.0; }}")?;
        writeln!(out, "void main() {{\ngl_Position = {to_clip} * gl_Vertex;")?;
        if self.matrices() >= Entry::Eye {
            writeln!(out, "vec4 eye = {to_eye} * gl_Vertex;")?;
        }
        match (self.uses_normal(), self.normalizes, self.rescales) {
            (false, _, _) => {}
            (true, true, _) => writeln!(out, "vec3 normal = unit({for_normals} * gl_Normal);")?,
            (true, false, true) => writeln!(out, "vec3 normal = {for_normals} * gl_Normal * {normal_scale};")?,
            (true, false, false) => writeln!(out, "vec3 normal = {for_normals} * gl_Normal;")?,
        }
        match self.lighting {
            Some(lighting) => lighting.write(out)?,
            None if self.secondary_color => {
                writeln!(out, "gl_FrontColor = gl_Color; gl_FrontSecondaryColor = gl_SecondaryColor;")?
            }
            None => writeln!(out, "gl_FrontColor = gl_Color;")?,
        }
        if self.has_back_colors {
            writeln!(out, "gl_BackColor = back[0]; gl_BackSecondaryColor = back[1];")?;
        }
        self.write_coordinates(out)?;
        if let Some(distance) = self.fog {
            let coordinate = match distance {
                None => "gl_FogCoord",
                Some(FogDistance::Radial) => "length(eye.xyz)",
                Some(FogDistance::Planar) => "eye.z",
                Some(FogDistance::AbsolutePlanar) => "abs(eye.z)",
            };
            writeln!(out, "gl_FogFragCoord = {coordinate};")?;
        }
        if self.clips {
            writeln!(out, "gl_ClipVertex = eye;")?;
        }
        if self.attenuates_points {
            writeln!(out, "float far = length(eye.xyz / eye.w), shrink = gl_Point.distanceConstantAttenuation")?;
            writeln!(
                out,
                "    + far * (gl_Point.distanceLinearAttenuation + far * gl_Point.distanceQuadraticAttenuation);"
            )?;
        }
        if self.attenuates_points || self.has_sizes {
            let size = if self.has_sizes { "gl_FogCoord" } else { "gl_Point.size" };
            let factor = if self.attenuates_points { "inversesqrt(shrink)" } else { "1.0" };
            writeln!(out, "gl_PointSize = clamp({size} * {factor}, gl_Point.sizeMin, gl_Point.sizeMax);")?;
        }
        writeln!(out, "}}")
    }
}
