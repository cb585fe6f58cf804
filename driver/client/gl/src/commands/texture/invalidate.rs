//! `glInvalidateTexImage` and `glInvalidateTexSubImage`.

use crate::emit::prelude::*;

/// What `glInvalidateTex*Image` checks. Keeping the texels is one way of leaving them undefined.
fn image_to_invalidate(state: &GlState, name: u32, level: i32) -> Result<([u32; 3], [u32; 3])> {
    let texture = state.shared.textures.textures.get(name).ok_or(InvalidValue("no texture has this name"))?;
    let texture = texture.borrow();
    let image = texture.image(texture.target.level(state, level)?, 0);
    let faces = |[width, height, depth]: [u32; 3]| [width, height, depth * u32::from(texture.target.faces())];
    Ok(image.map_or(([0; 3], [0; 3]), |image| (faces(image.size), image.border)))
}

#[doc(alias = "glInvalidateTexImage")]
pub fn invalidate(state: &GlState, name: u32, level: i32) -> Result {
    image_to_invalidate(state, name, level).map(drop)
}

#[doc(alias = "glInvalidateTexSubImage")]
pub fn invalidate_part(
    state: &GlState,
    name: u32,
    level: i32,
    x: i32,
    y: i32,
    z: i32,
    width: u32,
    height: u32,
    depth: u32,
) -> Result {
    let (sides, border) = image_to_invalidate(state, name, level)?;
    let is_inside = |axis: usize| {
        let start = i64::from([x, y, z][axis]) + i64::from(border[axis]);
        start >= 0 && start + i64::from([width, height, depth][axis]) <= i64::from(sides[axis] + 2 * border[axis])
    };
    require((0..3).all(is_inside), InvalidValue("the box reaches outside the image"))
}
