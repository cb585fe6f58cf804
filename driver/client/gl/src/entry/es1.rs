//! The commands that only OpenGL ES 1.1 has. Each converts its numbers and calls the compatibility profile's.
//!
//! An ES 1 context is a compatibility context under another name, so it accepts more than ES 1 does. So EGL does not call it
//! conformant. `commands::compat::es1` has what is more than a conversion.
#![allow(non_snake_case, reason = "these are GL's names")]

use std::ffi::c_void;

use crate::c::*;
use crate::commands::compat::es1::FIXED_ONE as ONE;
use mgpipe_registry::enums as gl;

fn real(fixed: i32) -> f32 {
    fixed as f32 / ONE
}

fn double(fixed: i32) -> f64 {
    real(fixed).into()
}

/// How many values a parameter has, and what a fixed-point one is divided by. An enum is not scaled.
fn layout(name: u32) -> (usize, f32) {
    use gl::*;
    match name {
        AMBIENT | DIFFUSE | SPECULAR | EMISSION | AMBIENT_AND_DIFFUSE | POSITION => (4, self::ONE),
        LIGHT_MODEL_AMBIENT | FOG_COLOR | TEXTURE_ENV_COLOR => (4, self::ONE),
        TEXTURE_CROP_RECT_OES => (4, 1.0),
        SPOT_DIRECTION | POINT_DISTANCE_ATTENUATION => (3, self::ONE),
        SHININESS | SPOT_EXPONENT..=QUADRATIC_ATTENUATION | FOG_DENSITY..=FOG_END => (1, self::ONE),
        RGB_SCALE | ALPHA_SCALE | POINT_SIZE_MIN..=POINT_FADE_THRESHOLD_SIZE | TEXTURE_MAX_ANISOTROPY => (1, self::ONE),
        _ => (1, 1.0),
    }
}

fn scalar(name: u32, value: i32) -> f32 {
    value as f32 / layout(name).1
}

/// # Safety
/// `values` points at as many values as the parameter has.
unsafe fn vector(name: u32, values: *const i32) -> [f32; 4] {
    // SAFETY: passed on to the caller.
    std::array::from_fn(|index| if index < layout(name).0 { scalar(name, unsafe { *values.add(index) }) } else { 0.0 })
}

/// Stores as fixed point whichever values `query` gives, which are none if it fails.
///
/// # Safety
/// `values` has room for them.
unsafe fn answer(values: *mut i32, scale: f32, query: impl FnOnce(*mut f32)) {
    /// More than any state has, of which the list of compressed formats is the longest.
    const ROOM: usize = 256;
    let mut given = [f32::NAN; ROOM];
    query(given.as_mut_ptr());
    for (index, value) in given.into_iter().take_while(|value| !value.is_nan()).enumerate() {
        // SAFETY: passed on to the caller.
        unsafe { *values.add(index) = (value * scale) as i32 };
    }
}

/// # Safety
/// `equation` has room for four values.
unsafe fn clip_plane<T>(plane: u32, equation: *mut [T; 4], convert: fn(f64) -> T) {
    let mut given = [f64::NAN; 4];
    // SAFETY: both pointers have room for an equation.
    unsafe {
        glGetClipPlane(plane, given.as_mut_ptr() as usize);
        if !given[0].is_nan() {
            *equation = given.map(convert);
        }
    }
}

macro_rules! commands {
    ($($name:ident($($($parameter:ident)+: $type:ty),*) => $body:expr;)*) => {
        $(unsafe extern "C" fn $name($($($parameter: $type),+),*) {
            mgpipe_pipe::realign_stack();
            // SAFETY: the program's arguments are what the specification demands, and keep their meaning.
            unsafe { $body }
        })*

        pub fn proc_address(name: &str) -> Option<*const c_void> {
            match name.strip_suffix("OES").unwrap_or(name) {
                $(stringify!($name) => Some($name as *const c_void),)*
                _ => None,
            }
        }
    };
}

commands! {
    glOrthof(l r b t n f: f32) => glOrtho(l.into(), r.into(), b.into(), t.into(), n.into(), f.into());
    glOrthox(l r b t n f: i32) => glOrthof(real(l), real(r), real(b), real(t), real(n), real(f));
    glFrustumf(l r b t n f: f32) => glFrustum(l.into(), r.into(), b.into(), t.into(), n.into(), f.into());
    glFrustumx(l r b t n f: i32) => glFrustumf(real(l), real(r), real(b), real(t), real(n), real(f));
    glLoadMatrixx(matrix: *const [i32; 16]) => glLoadMatrixf((*matrix).map(real).as_ptr() as usize);
    glMultMatrixx(matrix: *const [i32; 16]) => glMultMatrixf((*matrix).map(real).as_ptr() as usize);
    glRotatex(angle x y z: i32) => glRotatef(real(angle), real(x), real(y), real(z));
    glScalex(x y z: i32) => glScalef(real(x), real(y), real(z));
    glTranslatex(x y z: i32) => glTranslatef(real(x), real(y), real(z));
    glClipPlanef(plane: u32, equation: *const [f32; 4]) => glClipPlane(plane, (*equation).map(f64::from).as_ptr() as usize);
    glClipPlanex(plane: u32, equation: *const [i32; 4]) => glClipPlane(plane, (*equation).map(double).as_ptr() as usize);
    glGetClipPlanef(plane: u32, equation: *mut [f32; 4]) => clip_plane(plane, equation, |value| value as f32);
    glGetClipPlanex(plane: u32, equation: *mut [i32; 4]) => clip_plane(plane, equation, |value| (value as f32 * ONE) as i32);

    glColor4x(r g b a: i32) => glColor4f(real(r), real(g), real(b), real(a));
    glNormal3x(x y z: i32) => glNormal3f(real(x), real(y), real(z));
    glMultiTexCoord4x(unit: u32, s t r q: i32) => glMultiTexCoord4f(unit, real(s), real(t), real(r), real(q));
    glAlphaFuncx(function: u32, reference: i32) => glAlphaFunc(function, real(reference));
    glClearColorx(r g b a: i32) => glClearColor(real(r), real(g), real(b), real(a));
    glClearDepthx(depth: i32) => glClearDepthf(real(depth));
    glDepthRangex(near far: i32) => glDepthRangef(real(near), real(far));
    glLineWidthx(width: i32) => glLineWidth(real(width));
    glPointSizex(size: i32) => glPointSize(real(size));
    glPolygonOffsetx(factor units: i32) => glPolygonOffset(real(factor), real(units));
    glSampleCoveragex(value: i32, invert: u8) => glSampleCoverage(real(value), invert);

    glFogx(name: u32, value: i32) => glFogf(name, scalar(name, value));
    glFogxv(name: u32, values: *const i32) => glFogfv(name, vector(name, values).as_ptr() as usize);
    glLightModelx(name: u32, value: i32) => glLightModelf(name, scalar(name, value));
    glLightModelxv(name: u32, values: *const i32) => glLightModelfv(name, vector(name, values).as_ptr() as usize);
    glPointParameterx(name: u32, value: i32) => glPointParameterf(name, scalar(name, value));
    glPointParameterxv(name: u32, values: *const i32) => glPointParameterfv(name, vector(name, values).as_ptr() as usize);
    glLightx(light name: u32, value: i32) => glLightf(light, name, scalar(name, value));
    glLightxv(light name: u32, values: *const i32) => glLightfv(light, name, vector(name, values).as_ptr() as usize);
    glMaterialx(face name: u32, value: i32) => glMaterialf(face, name, scalar(name, value));
    glMaterialxv(face name: u32, values: *const i32) => glMaterialfv(face, name, vector(name, values).as_ptr() as usize);
    glTexEnvx(target name: u32, value: i32) => glTexEnvf(target, name, scalar(name, value));
    glTexEnvxv(target name: u32, values: *const i32) => glTexEnvfv(target, name, vector(name, values).as_ptr() as usize);
    glTexParameterx(target name: u32, value: i32) => glTexParameterf(target, name, scalar(name, value));
    glTexParameterxv(target name: u32, values: *const i32) => glTexParameterfv(target, name, vector(name, values).as_ptr() as usize);
    glTexGenx(coordinate name: u32, value: i32) => glTexGeni(coordinate, name, value);
    glTexGenxv(coordinate name: u32, values: *const i32) => glTexGeni(coordinate, name, *values);

    glGetFixedv(name: u32, values: *mut i32) => answer(values, ONE, |given| glGetFloatv(name, given as usize));
    glGetLightxv(light name: u32, values: *mut i32) => answer(values, ONE, |given| glGetLightfv(light, name, given as usize));
    glGetMaterialxv(face name: u32, values: *mut i32) => answer(values, ONE, |given| glGetMaterialfv(face, name, given as usize));
    glGetTexEnvxv(target name: u32, values: *mut i32) => answer(values, layout(name).1, |given| glGetTexEnvfv(target, name, given as usize));
    glGetTexGenxv(coordinate name: u32, values: *mut i32) => answer(values, 1.0, |given| glGetTexGenfv(coordinate, name, given as usize));
    glGetTexParameterxv(target name: u32, values: *mut i32) => answer(values, layout(name).1, |given| glGetTexParameterfv(target, name, given as usize));
}
