//! The values of programs' parameters.

use mgpipe_glsl::assembly::{self, Color, Parameter, StateVector};

use crate::state::compat::built_in::{half_vector, light_product, model_view_projection, scene_color};
use crate::state::compat::lighting::{self, Property, material};
use crate::state::compat::math::{Matrix, Vector, extend};
use crate::state::fragment::clamped;
use crate::state::prelude::*;
use crate::state::raster::maximum_point_size;

/// Environment or local parameters. Those that have never been set take no memory.
#[derive(Default)]
pub struct Bank(Vec<Vector>);

impl Bank {
    #[inline]
    pub fn get(&self, index: usize) -> Vector {
        self.0.get(index).copied().unwrap_or_default()
    }

    pub fn set(&mut self, first: usize, vectors: &[Vector]) {
        let end = first + vectors.len();
        self.0.resize(self.0.len().max(end), Vector::default());
        self.0[first..end].copy_from_slice(vectors);
    }
}

/// Brings the constants of the programs in use up to date. Gives whether that changed any.
pub fn refresh(state: &GlState) -> bool {
    let (programs, mut has_changed) = (&state.compat.assembly, false);
    for (target, loaded) in programs.in_use.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))) {
        let (program, mut values) = (programs.bound[target].borrow(), loaded.executable.values.borrow_mut());
        // A matrix's rows come together, and its inverse takes some work.
        let mut last = None;
        for (place, &parameter) in loaded.parameters.iter().enumerate() {
            let vector = match parameter {
                Parameter::Constant(bits) => bits.map(f32::from_bits),
                Parameter::Environment(index) => programs.environment[target].get(index.into()),
                Parameter::Local(index) => program.locals.get(index.into()),
                Parameter::State(which) => state_vector(state, which),
                Parameter::Row { matrix: which, inverted, transposed, row } => {
                    last.take_if(|(known, _)| *known != (which, inverted));
                    let (_, Matrix(columns)) =
                        *last.get_or_insert_with(|| ((which, inverted), matrix(state, which, inverted)));
                    if transposed { columns[usize::from(row)] } else { columns.map(|column| column[usize::from(row)]) }
                }
            };
            has_changed |= values.write(4 * place, &vector.map(f32::to_bits));
        }
    }
    has_changed
}

fn matrix(state: &GlState, which: assembly::Matrix, inverted: bool) -> Matrix {
    let matrices = &state.compat.matrices;
    let matrix = match which {
        assembly::Matrix::ModelView => matrices.model_view.top,
        assembly::Matrix::Projection => matrices.projection.top,
        assembly::Matrix::ModelViewProjection => model_view_projection(state, 0),
        assembly::Matrix::Texture(unit) => matrices.texture[unit].top,
        assembly::Matrix::Program(index) => matrices.program[index].top,
    };
    if inverted { matrix.inverse() } else { matrix }
}

fn property(color: Color) -> Property {
    match color {
        Color::Ambient => Property::Ambient,
        Color::Diffuse => Property::Diffuse,
        Color::Specular => Property::Specular,
    }
}

fn emitted(light: &lighting::Light, color: Color) -> Vector {
    match color {
        Color::Ambient => light.ambient,
        Color::Diffuse => light.diffuse,
        Color::Specular => light.specular,
    }
}

fn state_vector(state: &GlState, which: StateVector) -> Vector {
    use StateVector::*;
    let (compat, point, view) = (&state.compat, &state.point, &state.view.viewports[0]);
    let (lights, fog) = (&compat.lighting.lights, &compat.fog);
    match which {
        Material { side, color } => material(state, side, property(color)),
        Emission { side } => material(state, side, Property::Emission),
        Shininess { side } => [material(state, side, Property::Shininess)[0], 0.0, 0.0, 1.0],
        SceneColor { side } => scene_color(&compat.lighting, |property| material(state, side, property)),
        Light { light, color } => emitted(&lights[light], color),
        LightProduct { light, side, color } => {
            light_product(state, side, property(color), emitted(&lights[light], color))
        }
        LightPosition(light) => lights[light].position,
        Attenuation(light) => extend(lights[light].attenuation, lights[light].spot_exponent),
        SpotDirection(light) => extend(lights[light].spot_direction, lights[light].spot_cutoff.to_radians().cos()),
        HalfVector(light) => half_vector(&lights[light]),
        ModelAmbient => compat.lighting.ambient,
        EyePlane { unit, axis } => compat.units[unit].eye_planes[axis],
        ObjectPlane { unit, axis } => compat.units[unit].object_planes[axis],
        EnvironmentColor(unit) => compat.units[unit].color.map(|value| clamped(state, value)),
        FogColor => fog.color.map(|value| clamped(state, value)),
        FogParameters => [fog.density, fog.start, fog.end, (fog.end - fog.start).recip()],
        ClipPlane(plane) => compat.transform.clip_planes[plane],
        PointSize => [point.size, point.minimum, maximum_point_size(state), point.fade_threshold],
        PointAttenuation => extend(point.attenuation, 1.0),
        DepthRange => [view.near, view.far, view.far - view.near, 1.0],
    }
}
