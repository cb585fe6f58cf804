//! Filtering, wrapping and borders, against the formulas of OpenGL 4.6's compatibility profile, section 8.14.

use crate::image_kit::*;
use crate::kit::*;

crate::scenarios! {
    Core: depth_and_floats_are_filtered, depth_mipmaps_are_filtered, float_volumes_are_filtered,
        float_blits_are_filtered, any_color_is_a_border, borders_are_compared, integers_have_borders,
        cube_faces_keep_to_themselves, cube_faces_repeat, seamless_cubes_filter_across_edges,
        each_sampler_of_an_array_has_its_state, each_program_follows_the_textures;
    Core "GL_ARB_gpu_shader5": a_variable_chooses_among_samplers;
    Es3: es_has_border_colors;
    Core "GL_ARB_texture_gather": gathers_reach_the_border;
    Core "GL_ARB_texture_query_lod": level_queries_see_the_bias;
    Core "GL_ARB_texture_query_levels": each_sampler_of_an_array_has_its_levels;
    Compatibility "GL_VERSION_3_3": clamp_blends_with_the_border, clamp_keeps_the_level_of_detail,
        fixed_function_follows_each_wrap_mode, border_texels_are_kept, every_shape_has_border_texels,
        buffer_textures_have_legacy_formats;
}

const PLANE: u32 = gl::TEXTURE_2D;
const CUBE: u32 = gl::TEXTURE_CUBE_MAP;
const DEPTH: [u32; 3] = [gl::DEPTH_COMPONENT24, gl::DEPTH_COMPONENT, gl::FLOAT];
const FLOATS: [u32; 3] = [gl::R32F, gl::RED, gl::FLOAT];
const BYTES: [u32; 3] = [gl::R8, gl::RED, gl::FLOAT];
const BORDER: f32 = 0.6;
/// Half an image beyond each edge. The filter's weights are then sixteenths, which every device has exactly.
const WIDE: &str = "coordinate * 2.0 - 0.5";
/// Devices round after each step of a filter.
const TOLERANCE: f32 = 3.0 / 255.0;

/// One channel of a 4 by 4 image, and of any border texels around it.
fn texel(column: i32, row: i32) -> f32 {
    (column * 7 + row * 11).rem_euclid(16) as f32 / 15.0
}

fn texels(places: std::ops::Range<i32>) -> Vec<f32> {
    places.clone().flat_map(|row| places.clone().map(move |column| texel(column, row))).collect()
}

/// Where [`WIDE`] puts a pixel in the image, in texels.
fn wide(x: i32, y: i32) -> [f32; 2] {
    [x, y].map(|pixel| (pixel as f32 + 0.5) / 8.0 - 2.0)
}

/// The texel that an index stands for. A border's is -1 or 4.
fn wrapped(wrap: u32, index: i32) -> i32 {
    match wrap {
        gl::REPEAT => index.rem_euclid(4),
        gl::MIRRORED_REPEAT => index.rem_euclid(8).min(7 - index.rem_euclid(8)),
        gl::CLAMP_TO_EDGE => index.clamp(0, 3),
        _ => index.clamp(-1, 4),
    }
}

fn with_border_color(column: i32, row: i32) -> f32 {
    if (0..4).contains(&column) && (0..4).contains(&row) { texel(column, row) } else { BORDER }
}

fn filtered(wrap: u32, position: [f32; 2], image: impl Fn(i32, i32) -> f32) -> f32 {
    let [columns, rows] = position.map(|at| {
        let at = if wrap == gl::CLAMP { at.clamp(0.0, 4.0) } else { at } - 0.5;
        let (below, share) = (at.floor() as i32, at - at.floor());
        [(wrapped(wrap, below), 1.0 - share), (wrapped(wrap, below + 1), share)]
    });
    rows.iter().flat_map(|row| columns.map(|column| image(column.0, row.0) * column.1 * row.1)).sum()
}

#[track_caller]
unsafe fn expect_channel(case: &str, channel: usize, expected: impl Fn(i32, i32) -> f32) {
    for (index, seen) in (0..).zip(read_rectangle([0, 0, SIDE, SIDE])) {
        let (x, y, seen) = (index % SIDE, index / SIDE, floats(seen)[channel]);
        let expected = expected(x, y);
        assert!((seen - expected).abs() <= TOLERANCE, "{case}: pixel ({x}, {y}) has {seen}, not {expected}");
    }
}

#[track_caller]
unsafe fn expect_red(case: &str, expected: impl Fn(i32, i32) -> f32) {
    expect_channel(case, 0, expected);
}

unsafe fn set_wrap(target: u32, wrap: u32) {
    for axis in [gl::TEXTURE_WRAP_S, gl::TEXTURE_WRAP_T, gl::TEXTURE_WRAP_R] {
        gl::TexParameteri(target, axis, wrap as i32);
    }
}

/// A texture with linear filters and a border colour, left bound.
unsafe fn linear_texture(target: u32, wrap: u32) -> u32 {
    let name = bare_texture(target);
    set_filters(target, gl::LINEAR, gl::LINEAR);
    set_wrap(target, wrap);
    gl::TexParameterfv(target, gl::TEXTURE_BORDER_COLOR, [BORDER, 0.2, 0.4, 0.8].as_ptr());
    name
}

unsafe fn patterned_plane(format: [u32; 3], wrap: u32) -> u32 {
    let name = linear_texture(PLANE, wrap);
    image_2d(PLANE, 0, format, [4; 2], &texels(0..4));
    name
}

/// A texture of `levels` levels from 8 by 8, in which level `n` holds `n / 4`.
unsafe fn graded_plane(format: [u32; 3], levels: i32) {
    linear_texture(PLANE, gl::REPEAT);
    set_filters(PLANE, gl::LINEAR_MIPMAP_LINEAR, gl::LINEAR);
    gl::TexParameteri(PLANE, gl::TEXTURE_MAX_LEVEL, levels - 1);
    (0..levels).for_each(|level| image_2d(PLANE, level, format, [8 >> level; 2], &[level as f32 / 4.0; 64]));
}

unsafe fn show_wide() {
    show("sampler2D", &format!("texture(image, {WIDE})"));
}

unsafe fn depth_and_floats_are_filtered() {
    let depths = [gl::DEPTH_COMPONENT16, gl::DEPTH_COMPONENT32F].map(|internal| [internal, DEPTH[1], DEPTH[2]]);
    show_wide();
    for format in depths.into_iter().chain([DEPTH, FLOATS]) {
        for wrap in [gl::REPEAT, gl::MIRRORED_REPEAT, gl::CLAMP_TO_EDGE, gl::CLAMP_TO_BORDER] {
            patterned_plane(format, wrap);
            draw_everywhere();
            expect_red(&format!("{format:x?} {wrap:x}"), |x, y| filtered(wrap, wide(x, y), with_border_color));
        }
    }
    patterned_plane(DEPTH, gl::REPEAT);
    show("sampler2D", &format!("textureProjOffset(image, vec3({WIDE}, 1.0) * 4.0, ivec2(1, -2))"));
    expect_red("projected and offset", |x, y| filtered(gl::REPEAT, wide(x + 8, y - 16), texel));
    set_filters(PLANE, gl::LINEAR, gl::NEAREST);
    show_wide();
    expect_red("enlarged by nearest", |x, y| texel((x / 8 + 2) % 4, (y / 8 + 2) % 4));
}

unsafe fn depth_mipmaps_are_filtered() {
    graded_plane(DEPTH, 4);
    show("sampler2D", "textureLod(image, coordinate, coordinate.x * 4.0)");
    expect_red("explicit", |x, _| ((x as f32 + 0.5) / 64.0).min(0.75));
    // Two texels to a pixel.
    show("sampler2D", "texture(image, coordinate * 16.0, 0.25)");
    for (parameter, value, level) in [
        (gl::TEXTURE_LOD_BIAS, 0.0, 1.25),
        (gl::TEXTURE_LOD_BIAS, 1.0, 2.25),
        (gl::TEXTURE_MAX_LOD, 1.75, 1.75),
        (gl::TEXTURE_MIN_FILTER, gl::LINEAR_MIPMAP_NEAREST as f32, 2.0),
    ] {
        gl::TexParameterf(PLANE, parameter, value);
        draw_everywhere();
        expect_red(&format!("{parameter:x} of {value}"), |_, _| level / 4.0);
    }
}

unsafe fn float_volumes_are_filtered() {
    let (target, slices) = (gl::TEXTURE_3D, [texels(0..4), vec![1.0; 16]].concat());
    linear_texture(target, gl::REPEAT);
    gl::TexImage3D(target, 0, gl::R32F as i32, 4, 4, 2, 0, gl::RED, gl::FLOAT, slices.as_ptr().cast());
    show("sampler3D", &format!("texture(image, vec3({WIDE}, 0.375))"));
    expect_red("a quarter of the way", |x, y| filtered(gl::REPEAT, wide(x, y), texel) * 0.75 + 0.25);
}

unsafe fn float_blits_are_filtered() {
    let texture = patterned_plane(FLOATS, gl::REPEAT);
    bare_framebuffer();
    gl::FramebufferTexture(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, texture, 0);
    gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
    gl::BlitFramebuffer(0, 0, 4, 4, 0, 0, SIDE, SIDE, gl::COLOR_BUFFER_BIT, gl::LINEAR);
    gl::BindFramebuffer(gl::FRAMEBUFFER, 0);
    expect_red("enlarged", |x, y| filtered(gl::CLAMP_TO_EDGE, [x, y].map(|at| (at as f32 + 0.5) / 16.0), texel));
}

unsafe fn any_color_is_a_border() {
    patterned_plane([gl::RGB8, gl::RED, gl::FLOAT], gl::CLAMP_TO_BORDER);
    show_wide();
    expect_red("linear", |x, y| filtered(gl::CLAMP_TO_BORDER, wide(x, y), with_border_color));
    expect_pixel(0, 0, [153, 51, 102, 255]);
    gl::TexParameteriv(PLANE, gl::TEXTURE_SWIZZLE_RGBA, [gl::BLUE, gl::ALPHA, gl::RED, gl::GREEN].as_ptr().cast());
    set_filters(PLANE, gl::NEAREST, gl::NEAREST);
    draw_everywhere();
    expect_channel("nearest", 2, |x, y| with_border_color(x / 8 - 2, y / 8 - 2));
    expect_pixel(0, 0, [102, 255, 153, 51]);
    gl::TexParameterfv(PLANE, gl::TEXTURE_BORDER_COLOR, [0.2, 0.0, 7.0, 0.0].as_ptr());
    draw_everywhere();
    expect_pixel(0, 0, [255, 255, 51, 0]);
}

unsafe fn es_has_border_colors() {
    assert!(string(gl::EXTENSIONS).contains("GL_OES_texture_border_clamp"));
    texture_2d(1, 1, &[GREEN]);
    set_wrap(PLANE, gl::CLAMP_TO_BORDER);
    gl::TexParameterfv(PLANE, gl::TEXTURE_BORDER_COLOR, floats([10, 20, 30, 40]).as_ptr());
    show_wide();
    expect_pattern([0, 32, SIDE, 1], |x, _| if (16..48).contains(&x) { GREEN } else { [10, 20, 30, 40] });
}

unsafe fn borders_are_compared() {
    patterned_plane(DEPTH, gl::CLAMP_TO_BORDER);
    set_filters(PLANE, gl::NEAREST, gl::NEAREST);
    gl::TexParameteri(PLANE, gl::TEXTURE_COMPARE_MODE, gl::COMPARE_REF_TO_TEXTURE as i32);
    show("sampler2DShadow", &format!("texture(image, vec3({WIDE}, coordinate.x < 0.5 ? 0.57 : 0.63))"));
    for function in [gl::LEQUAL, gl::GREATER] {
        gl::TexParameteri(PLANE, gl::TEXTURE_COMPARE_FUNC, function as i32);
        draw_everywhere();
        let is_nearer = |x, y| with_border_color(x / 8 - 2, y / 8 - 2) > if x < 32 { 0.57 } else { 0.63 };
        expect_red(&format!("{function:x}"), |x, y| f32::from(is_nearer(x, y) == (function == gl::LEQUAL)));
    }
}

unsafe fn integers_have_borders() {
    bare_texture(PLANE);
    set_wrap(PLANE, gl::CLAMP_TO_BORDER);
    gl::TexParameterIiv(PLANE, gl::TEXTURE_BORDER_COLOR, [-10, -20, -30, -40].as_ptr());
    image_2d(PLANE, 0, [gl::RGBA32I, gl::RGBA_INTEGER, gl::INT], [1; 2], &[-50, -60, -70, -80]);
    show("isampler2D", &format!("vec4(texture(image, {WIDE})) / -255.0"));
    expect_pixel(0, 32, [10, 20, 30, 40]);
    expect_pixel(32, 32, [50, 60, 70, 80]);
}

unsafe fn gathers_reach_the_border() {
    extended_program("GL_ARB_texture_gather", "uniform sampler2D image;", &format!("textureGather(image, {WIDE})"));
    patterned_plane(BYTES, gl::CLAMP_TO_BORDER);
    draw_everywhere();
    for (channel, [right, up]) in [[0, 1], [1, 1], [1, 0], [0, 0]].into_iter().enumerate() {
        expect_channel("gathered", channel, |x, y| with_border_color((x + 4) / 8 - 3 + right, (y + 4) / 8 - 3 + up));
    }
}

/// A program, in use, that draws `expression` with the help of an extension.
#[track_caller]
unsafe fn extended_program(extension: &str, uniforms: &str, expression: &str) -> u32 {
    let vertex = "#version 330\nin vec4 position; out vec2 coordinate;
        void main() { gl_Position = position; coordinate = position.xy * 0.5 + 0.5; }";
    let head = format!("#version 330\n#extension {extension} : require\nin vec2 coordinate; out vec4 result;");
    program(vertex, &format!("{head} {uniforms} void main() {{ result = vec4({expression}); }}"))
}

/// The direction of each face's point `(s, t)`, which run from -1 to 1.
const FACES: &str = "vec3[](vec3(1, -t, -s), vec3(-1, -t, s), vec3(s, 1, t), vec3(s, -1, -t), vec3(s, -t, 1),
    vec3(-s, -t, -1))";

/// A program, in use, that shows one face of a cube, and the location of the uniform that says which.
unsafe fn face_program() -> i32 {
    let source = format!(
        "uniform samplerCube image; uniform int face; out vec4 result; void main() {{
            float s = coordinate.x * 2.0 - 1.0, t = coordinate.y * 2.0 - 1.0;
            result = texture(image, {FACES}[face] * 3.0);
        }}"
    );
    uniform(fragment_program(&source), "face")
}

fn on_face(x: i32, y: i32) -> [f32; 2] {
    [x, y].map(|pixel| (pixel as f32 + 0.5) / 16.0)
}

fn shade(face: u32, value: f32) -> f32 {
    value * (face + 1) as f32 / 6.0
}

unsafe fn patterned_cube(format: [u32; 3], wrap: u32) {
    linear_texture(CUBE, wrap);
    for face in 0..6 {
        let image: Vec<_> = texels(0..4).into_iter().map(|value| shade(face, value)).collect();
        image_2d(gl::TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, format, [4; 2], &image);
    }
}

#[track_caller]
unsafe fn expect_faces(location: i32, wrap: u32) {
    for face in 0..6 {
        gl::Uniform1i(location, face as i32);
        draw_everywhere();
        expect_red(&format!("face {face}"), |x, y| shade(face, filtered(wrap, on_face(x, y), texel)));
    }
}

unsafe fn cube_faces_keep_to_themselves() {
    let location = face_program();
    patterned_cube(BYTES, gl::CLAMP_TO_EDGE);
    expect_faces(location, gl::CLAMP_TO_EDGE);
    gl::GenerateMipmap(CUBE);
    set_filters(CUBE, gl::LINEAR_MIPMAP_LINEAR, gl::LINEAR);
    expect_faces(location, gl::CLAMP_TO_EDGE);
}

/// llvmpipe clamps every face to its edge, so this fails there.
unsafe fn cube_faces_repeat() {
    patterned_cube(DEPTH, gl::REPEAT);
    expect_faces(face_program(), gl::REPEAT);
}

unsafe fn seamless_cubes_filter_across_edges() {
    face_program();
    for format in [BYTES, FLOATS] {
        linear_texture(CUBE, gl::CLAMP_TO_EDGE);
        for face in 0..6 {
            image_2d(gl::TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, format, [4; 2], &[face as f32 / 5.0; 16]);
        }
        gl::Disable(gl::TEXTURE_CUBE_MAP_SEAMLESS);
        draw_everywhere();
        expect_red("with seams", |_, _| 0.0);
        gl::Enable(gl::TEXTURE_CUBE_MAP_SEAMLESS);
        draw_everywhere();
        // The outermost pixels are 15/32 of a texel from the centre of the last.
        for ([x, y], neighbour) in [([0, 32], 4.0), ([63, 32], 5.0), ([32, 0], 2.0), ([32, 63], 3.0)] {
            let (seen, expected) = (floats(read_rectangle([x, y, 1, 1])[0])[0], neighbour / 5.0 * 15.0 / 32.0);
            assert!((seen - expected).abs() <= TOLERANCE, "pixel ({x}, {y}) has {seen}, not {expected}");
        }
    }
}

/// Puts the elements of the uniform `images` on units 0, 1 and 2, and calls `define` with each of those active.
unsafe fn fill_units(program: u32, define: impl Fn(u32)) {
    gl::Uniform1iv(uniform(program, "images"), 3, [0, 1, 2].as_ptr());
    for unit in 0..3 {
        gl::ActiveTexture(gl::TEXTURE0 + unit);
        define(unit);
    }
}

unsafe fn each_sampler_of_an_array_has_its_state() {
    let program = fragment_program(
        "uniform sampler2D images[3]; out vec4 result; void main() {
            vec2 place = coordinate * 8.0;
            result = vec4(texture(images[0], place).r, texture(images[1], place).r, texture(images[2], place).r, 1);
        }",
    );
    fill_units(program, |unit| {
        graded_plane(if unit == 1 { DEPTH } else { BYTES }, 4);
        gl::TexParameterf(PLANE, gl::TEXTURE_LOD_BIAS, [1.0, 1.5, 3.0][unit as usize]);
    });
    draw_everywhere();
    expect_everywhere([64, 96, 191, 255]);
}

unsafe fn a_variable_chooses_among_samplers() {
    let uniforms = "uniform sampler2D images[3]; uniform int index;";
    let program = extended_program("GL_ARB_gpu_shader5", uniforms, &format!("texture(images[index], {WIDE})"));
    let cases = [(DEPTH, gl::CLAMP_TO_BORDER), (BYTES, gl::REPEAT), (DEPTH, gl::MIRRORED_REPEAT)];
    fill_units(program, |unit| _ = patterned_plane(cases[unit as usize].0, cases[unit as usize].1));
    for (index, (_, wrap)) in (0..).zip(cases) {
        gl::Uniform1i(uniform(program, "index"), index);
        draw_everywhere();
        expect_red(&format!("element {index}"), |x, y| filtered(wrap, wide(x, y), with_border_color));
    }
}

unsafe fn each_program_follows_the_textures() {
    let source = format!(
        "uniform sampler2D image; uniform float scale; out vec4 result;
        void main() {{ result = texture(image, {WIDE}) * scale; }}"
    );
    let programs = [(); 2].map(|()| fragment_program(&source));
    let cases = [(DEPTH, gl::CLAMP_TO_BORDER), (BYTES, gl::REPEAT)];
    let textures = cases.map(|(format, wrap)| (patterned_plane(format, wrap), wrap));
    for (step, [program, texture]) in (1..).zip([[0, 0], [0, 1], [1, 1], [1, 0], [0, 0], [0, 1], [1, 1], [1, 0]]) {
        let (program, (texture, wrap), scale) = (programs[program], textures[texture], 1.0 - step as f32 / 16.0);
        gl::UseProgram(program);
        gl::Uniform1f(uniform(program, "scale"), scale);
        gl::BindTexture(PLANE, texture);
        draw_everywhere();
        expect_red(&format!("step {step}"), |x, y| filtered(wrap, wide(x, y), with_border_color) * scale);
    }
}

unsafe fn each_sampler_of_an_array_has_its_levels() {
    let levels = "vec3(textureQueryLevels(images[0]), textureQueryLevels(images[1]), textureQueryLevels(images[2]))";
    let program =
        extended_program("GL_ARB_texture_query_levels", "uniform sampler2D images[3];", &format!("{levels} / 5.0, 1"));
    fill_units(program, |unit| graded_plane(BYTES, unit as i32 + 2));
    draw_everywhere();
    expect_everywhere([102, 153, 204, 255]);
}

unsafe fn level_queries_see_the_bias() {
    let query = "textureQueryLOD(image, coordinate * 16.0) / 5.0, 0, 1";
    extended_program("GL_ARB_texture_query_lod", "uniform sampler2D image;", query);
    for format in [BYTES, DEPTH] {
        graded_plane(format, 4);
        for (bias, expected) in [(1.0, [102, 102, 0, 255]), (3.0, [153, 204, 0, 255])] {
            gl::TexParameterf(PLANE, gl::TEXTURE_LOD_BIAS, bias);
            draw_everywhere();
            expect_everywhere(expected);
        }
    }
}

unsafe fn clamp_blends_with_the_border() {
    patterned_plane(BYTES, gl::CLAMP);
    show("sampler2D", &format!("textureOffset(image, {WIDE}, ivec2(0))"));
    expect_red("with an offset", |x, y| filtered(gl::CLAMP, wide(x, y), with_border_color));
    show_wide();
    expect_red("linear", |x, y| filtered(gl::CLAMP, wide(x, y), with_border_color));
    set_filters(PLANE, gl::NEAREST, gl::LINEAR);
    draw_everywhere();
    expect_red("enlarged linearly", |x, y| filtered(gl::CLAMP, wide(x, y), with_border_color));
    set_filters(PLANE, gl::LINEAR, gl::NEAREST);
    draw_everywhere();
    expect_red("enlarged by nearest", |x, y| texel((x / 8 - 2).clamp(0, 3), (y / 8 - 2).clamp(0, 3)));
}

unsafe fn clamp_keeps_the_level_of_detail() {
    graded_plane(BYTES, 4);
    set_wrap(PLANE, gl::CLAMP);
    // Four texels to a pixel, all beyond the image's right edge.
    show("sampler2D", "texture(image, vec2(coordinate.x * 32.0 + 1.0, 0.5))");
    expect_red("half of level 2", |_, _| (0.5 + BORDER) / 2.0);
}

unsafe fn fixed_function_follows_each_wrap_mode() {
    let wraps = [gl::CLAMP, gl::REPEAT, gl::CLAMP_TO_BORDER];
    let textures = wraps.map(|wrap| (wrap, patterned_plane([gl::LUMINANCE8, gl::RED, gl::FLOAT], wrap)));
    gl::Enable(PLANE);
    for (wrap, texture) in [textures, textures].concat() {
        gl::BindTexture(PLANE, texture);
        gl::Begin(gl::TRIANGLE_STRIP);
        for [x, y] in [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]] {
            gl::TexCoord2f(x + 0.5, y + 0.5);
            gl::Vertex2f(x, y);
        }
        gl::End();
        expect_channel(&format!("{wrap:x}"), 1, |x, y| filtered(wrap, wide(x, y), with_border_color));
    }
}

/// Mesa drops border texels, so this fails there.
unsafe fn border_texels_are_kept() {
    let framed = texels(-1..5);
    linear_texture(PLANE, gl::REPEAT);
    gl::TexImage2D(PLANE, 0, gl::R8 as i32, 6, 6, 1, gl::RED, gl::FLOAT, framed.as_ptr().cast());
    show_wide();
    for wrap in [gl::REPEAT, gl::CLAMP_TO_BORDER, gl::CLAMP] {
        set_wrap(PLANE, wrap);
        draw_everywhere();
        expect_red(&format!("{wrap:x}"), |x, y| filtered(wrap, wide(x, y), texel));
    }
    let changed = |column, row| if row == -1 && column < 1 { 1.0 } else { texel(column, row) };
    gl::TexSubImage2D(PLANE, 0, -1, -1, 2, 1, gl::RED, gl::FLOAT, [1f32; 2].as_ptr().cast());
    draw_everywhere();
    expect_red("rewritten", |x, y| filtered(gl::CLAMP, wide(x, y), changed));
    let mut read = [0f32; 36];
    gl::GetTexImage(PLANE, 0, gl::RED, gl::FLOAT, read.as_mut_ptr().cast());
    for (index, seen) in (0..).zip(read) {
        assert!((seen - changed(index % 6 - 1, index / 6 - 1)).abs() <= TOLERANCE, "texel {index} reads as {seen}");
    }

    let frame = |column, row| if (0..4).contains(&column) && (0..4).contains(&row) { 0.0 } else { 0.8f32 };
    let framed: Vec<_> = (0..36).map(|index| frame(index % 6 - 1, index / 6 - 1)).collect();
    gl::TexSubImage2D(PLANE, 0, -1, -1, 6, 6, gl::RED, gl::FLOAT, framed.as_ptr().cast());
    gl::GenerateMipmap(PLANE);
    set_filters(PLANE, gl::LINEAR_MIPMAP_NEAREST, gl::LINEAR);
    show("sampler2D", "textureLod(image, vec2(1.0, 0.5), floor(coordinate.x * 3.0))");
    expect_red("the edge of each mipmap", |_, _| 0.4);
}

/// Mesa drops border texels, so this fails there.
unsafe fn every_shape_has_border_texels() {
    let (framed, internal) = (texels(-1..5), gl::R8 as i32);
    linear_texture(gl::TEXTURE_1D, gl::CLAMP);
    gl::TexImage1D(gl::TEXTURE_1D, 0, internal, 6, 1, gl::RED, gl::FLOAT, framed.as_ptr().cast());
    show("sampler1D", &format!("texture(image, ({WIDE}).x)"));
    expect_red("a line", |x, y| filtered(gl::CLAMP, wide(x, y), |column, _| texel(column, -1)));

    let slices = [framed.clone(), vec![0.0; 36], vec![1.0; 36]].concat();
    linear_texture(gl::TEXTURE_3D, gl::CLAMP);
    gl::TexImage3D(gl::TEXTURE_3D, 0, internal, 6, 6, 3, 1, gl::RED, gl::FLOAT, slices.as_ptr().cast());
    show("sampler3D", &format!("texture(image, vec3({WIDE}, 0))"));
    expect_red("a volume", |x, y| filtered(gl::CLAMP, wide(x, y), texel) / 2.0);

    linear_texture(CUBE, gl::CLAMP);
    for face in 0..6 {
        let image: Vec<_> = framed.iter().map(|&value| shade(face, value)).collect();
        let target = gl::TEXTURE_CUBE_MAP_POSITIVE_X + face;
        gl::TexImage2D(target, 0, internal, 6, 6, 1, gl::RED, gl::FLOAT, image.as_ptr().cast());
    }
    expect_faces(face_program(), gl::CLAMP);

    clear(RED);
    bare_texture(PLANE);
    gl::CopyTexImage2D(PLANE, 0, gl::RGBA8, 0, 0, 3, 3, 1);
    gl::TexSubImage2D(PLANE, 0, 0, 0, 1, 1, gl::RGBA, gl::UNSIGNED_BYTE, GREEN.as_ptr().cast());
    show("sampler2D", "texelFetch(image, ivec2(gl_FragCoord.xy) % 3 - 1, 0)");
    expect_pattern([0, 0, 3, 3], |x, y| if (x, y) == (1, 1) { GREEN } else { RED });
}

unsafe fn buffer_textures_have_legacy_formats() {
    let data = buffer(gl::TEXTURE_BUFFER, &[10u8, 20, 30, 40]);
    gl::BindTexture(gl::TEXTURE_BUFFER, generate(gl::GenTextures));
    show("samplerBuffer", "texelFetch(image, 1)");
    for (format, expected) in [
        (gl::ALPHA8, [0, 0, 0, 20]),
        (gl::LUMINANCE8, [20, 20, 20, 255]),
        (gl::INTENSITY8, [20; 4]),
        (gl::LUMINANCE8_ALPHA8, [30, 30, 30, 40]),
        (gl::R8, [20, 0, 0, 255]),
    ] {
        gl::TexBuffer(gl::TEXTURE_BUFFER, format, data);
        assert_eq!(integer(gl::TEXTURE_BUFFER_DATA_STORE_BINDING), data as i32);
        draw_everywhere();
        expect_everywhere(expected);
    }
}
