//! Doubles: their arithmetic against the processor's, and each way that they enter and leave a shader.

use crate::kit::*;

crate::scenarios! {
    Core "GL_VERSION_4_3 IEEE_754": arithmetic_is_exact;
    Core "GL_VERSION_4_3": vectors_and_matrices_follow_their_formulas, blocks_keep_their_layouts,
        doubles_pass_through_every_stage;
}

const CASES: usize = 1 << 16;

/// GLSL, and the same in Rust. `bits` is 32 bits of `c`.
type Operation = (&'static str, fn(f64, f64, f64, u32) -> f64);

const OPERATIONS: &[Operation] = &[
    ("a + b", |a, b, _, _| a + b),
    ("a - b", |a, b, _, _| a - b),
    ("a * b", |a, b, _, _| a * b),
    ("a / b", |a, b, _, _| a / b),
    ("fma(a, b, c)", |a, b, c, _| a.mul_add(b, c)),
    ("sqrt(a)", |a, _, _, _| a.sqrt()),
    ("-abs(a)", |a, _, _, _| -a.abs()),
    ("floor(a)", |a, _, _, _| a.floor()),
    ("ceil(a)", |a, _, _, _| a.ceil()),
    ("trunc(a)", |a, _, _, _| a.trunc()),
    ("roundEven(a)", |a, _, _, _| a.round_ties_even()),
    ("modf(a, whole)", |a, _, _, _| if a.is_infinite() { 0.0 } else { a - a.trunc() }.copysign(a)),
    ("ldexp(frexp(a, power), power)", |a, _, _, _| a),
    ("ldexp(a, int(bits % 2000u) - 1000)", |a, _, _, bits| a * f64::from_bits(u64::from(bits % 2000 + 23) << 52)),
    ("min(a, b)", |a, b, _, _| if b < a || a.is_nan() { b } else { a }),
    ("max(a, b)", |a, b, _, _| if a < b || a.is_nan() { b } else { a }),
    ("int(bits)", |_, _, _, bits| bits.cast_signed().into()),
    ("bits", |_, _, _, bits| bits.into()),
    ("uintBitsToFloat(bits >> bits % 11u)", |_, _, _, bits| f32::from_bits(bits >> (bits % 11)).into()),
    ("isnan(a) ? 0u : floatBitsToUint(float(a))", |a, _, _, _| {
        if a.is_nan() { 0 } else { (a as f32).to_bits() }.into()
    }),
    ("abs(a) < 2e9 ? int(a) : 0", |a, _, _, _| if a.abs() < 2e9 { a as i32 } else { 0 }.into()),
    ("a >= 0 && a < 4e9 ? uint(a) : 0u", |a, _, _, _| if (0.0..4e9).contains(&a) { a as u32 } else { 0 }.into()),
    (
        "int(a < b) | int(a <= b) << 1 | int(a > b) << 2 | int(a >= b) << 3 | int(a == b) << 4 | int(a != b) << 5",
        |a, b, _, _| {
            [a != b, a == b, a >= b, a > b, a <= b, a < b].into_iter().fold(0.0, |all, it| 2.0 * all + f64::from(it))
        },
    ),
    ("int(isnan(a)) - int(isinf(a))", |a, _, _, _| f64::from(a.is_nan()) - f64::from(a.is_infinite())),
];

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Its exponent is near `exponent`. Half have long runs of equal bits, which make ties and carries.
    fn near(&mut self, exponent: i64) -> f64 {
        let [first, second, third] = [(); 3].map(|()| u64::MAX << (self.next() % 53));
        let fraction = if self.next() & 1 == 0 { self.next() } else { first ^ second ^ third };
        let exponent = (exponent + (self.next() % 64) as i64 - 32).clamp(0, 2046) as u64;
        f64::from_bits(self.next() << 63 | exponent << 52 | fraction & ((1 << 52) - 1))
    }

    /// Moves a number by up to two units in its last place.
    fn nudge(&mut self, number: f64) -> f64 {
        f64::from_bits(number.to_bits().wrapping_add(self.next() % 5).wrapping_sub(2))
    }

    fn case(&mut self) -> [f64; 3] {
        let exponent = (self.next() % 2047) as i64;
        let (any, ordinary) = (self.near(exponent), self.near(1040));
        match self.next() % 9 {
            0 => [(); 3].map(|()| f64::from_bits(self.next())),
            1 => [any, self.near(exponent), self.near(2 * exponent - 1023)],
            2 => [any, self.nudge(-any), ordinary],
            3 => [any, ordinary, self.nudge(-any * ordinary)],
            4 => [self.nudge(any * ordinary), any, ordinary],
            5 => [self.nudge(any * any), ordinary, any],
            // Products and quotients that are hardly normal, and the same for floats.
            6 => [any, self.near(1000 - exponent), self.near(0)],
            7 => [self.near(880 + exponent % 2 * 270), self.near(1920), any],
            _ => [ordinary, self.near(1023), self.near(990)],
        }
    }
}

fn cases() -> Vec<[f64; 4]> {
    let floats = [f32::MAX, f32::MIN_POSITIVE, f32::from_bits(1)].map(f64::from);
    let others =
        [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 2_f64.powi(52), floats[2] / 2.0, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY];
    let edges = floats.into_iter().chain(others).flat_map(|it| [it.next_down(), it, it.next_up()]).chain([f64::NAN]);
    let edges: Vec<_> = edges.flat_map(|edge| [edge, -edge]).collect();
    let (mut random, mut cases) = (Random(46), Vec::new());
    for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
        cases.extend([edges[random.next() as usize % edges.len()], -a * b].map(|c| [a, b, c]));
    }
    cases.resize_with(CASES, || random.case());
    cases.into_iter().map(|[a, b, c]| [a, b, c, 0.0]).collect()
}

unsafe fn compute(source: &str) -> u32 {
    link(unlinked_program(&[(gl::COMPUTE_SHADER, &format!("#version 430\n{source}"))]))
}

unsafe fn bind_storage<T>(index: u32, data: &[T]) {
    gl::BindBufferBase(gl::SHADER_STORAGE_BUFFER, index, buffer(gl::SHADER_STORAGE_BUFFER, data));
}

unsafe fn read_back<T>(target: u32, data: &mut [T]) {
    gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
    gl::GetBufferSubData(target, 0, size_of_val(data) as isize, data.as_mut_ptr().cast());
}

unsafe fn arithmetic_is_exact() {
    let statements: String = OPERATIONS.iter().map(|(source, _)| format!("results[next++] = {source};\n")).collect();
    compute(&format!(
        "layout(local_size_x = 64) in;
        layout(std430, binding = 0) buffer Cases {{ dvec4 cases[]; }};
        layout(std430, binding = 1) buffer Results {{ double results[]; }};
        void main() {{
            uint index = gl_GlobalInvocationID.x, next = index * {}u;
            double a = cases[index].x, b = cases[index].y, c = cases[index].z, whole;
            uint bits = unpackDouble2x32(c).x ^ unpackDouble2x32(c).y;
            int power;
            {statements}
        }}",
        OPERATIONS.len()
    ));
    let (cases, mut results) = (cases(), vec![0.0_f64; CASES * OPERATIONS.len()]);
    bind_storage(0, &cases);
    bind_storage(1, &results);
    gl::DispatchCompute(CASES as u32 / 64, 1, 1);
    read_back(gl::SHADER_STORAGE_BUFFER, &mut results);
    let mut faults = Vec::new();
    for (index, (source, operation)) in OPERATIONS.iter().enumerate() {
        faults.extend(cases.iter().zip(results.chunks(OPERATIONS.len())).find_map(|(&[a, b, c, _], seen)| {
            let (seen, expected) = (seen[index], operation(a, b, c, (c.to_bits() ^ c.to_bits() >> 32) as u32));
            let is_right = seen.to_bits() == expected.to_bits() || seen.is_nan() && expected.is_nan();
            (!is_right).then(|| format!("{source} is {seen:e}, not {expected:e}, for {a:e}, {b:e} and {c:e}"))
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

unsafe fn vectors_and_matrices_follow_their_formulas() {
    let program = compute(
        "layout(local_size_x = 1) in;
        uniform dmat3 m; uniform dvec3 v; uniform int one;
        layout(std430, binding = 0) buffer Results { dvec4 results[4]; };
        void main() {
            results[0] = dvec4(m * v, determinant(m));
            results[1] = dvec4(v * dmat2x3(m), transpose(inverse(m))[one + 1].xy);
            results[2] = dvec4(cross(v, m[0]), length(v.zy));
            results[3] = dvec4(outerProduct(v.xy, v)[2], mix(v.yz, v.zy, bvec2(one, 0)));
        }",
    );
    // A float would lose this.
    let x = 1.0 + 2_f64.powi(-40);
    gl::UniformMatrix3dv(uniform(program, "m"), 1, gl::FALSE, [2.0, 0.0, 1.0, 4.0, 1.0, 0.0, 0.0, 0.0, 4.0].as_ptr());
    gl::Uniform3d(uniform(program, "v"), x, 3.0, 4.0);
    gl::Uniform1i(uniform(program, "one"), 1);
    let mut results = [[0.0_f64; 4]; 4];
    bind_storage(0, &results);
    gl::DispatchCompute(1, 1, 1);
    read_back(gl::SHADER_STORAGE_BUFFER, &mut results);
    let expected = [
        [2.0 * x + 12.0, 3.0, x + 16.0, 8.0],
        [2.0 * x + 4.0, 4.0 * x + 3.0, -0.125, 0.5],
        [3.0, 8.0 - x, -6.0, 5.0],
        [4.0 * x, 12.0, 4.0, 4.0],
    ];
    assert_eq!(results, expected);
}

unsafe fn blocks_keep_their_layouts() {
    let program = compute(
        "layout(local_size_x = 1) in;
        uniform int one;
        struct Pair { double first; dvec2 second; };
        layout(std140, binding = 0) uniform Source {
            dvec3 three; uint tucked; layout(row_major) dmat2x3 rows; double spaced[2]; Pair pair;
        };
        layout(std430, binding = 0) buffer Target { int least; uint count; Pair copy; dvec3 rest[]; };
        void main() {
            atomicMin(least, -5);
            count = 100u * tucked + rest.length();
            copy = pair;
            rest[one] = rows[one];
            rest[0][one] = spaced[one];
            rest[0].z = three[one];
        }",
    );
    gl::Uniform1i(uniform(program, "one"), 1);
    let mut source: [f64; 18] = std::array::from_fn(|index| index as f64 + 0.1);
    source[3] = f64::from_bits(7);
    gl::BindBufferBase(gl::UNIFORM_BUFFER, 0, buffer(gl::UNIFORM_BUFFER, &source));
    let mut target = [0.0_f64; 16];
    bind_storage(0, &target);
    gl::DispatchCompute(1, 1, 1);
    read_back(gl::SHADER_STORAGE_BUFFER, &mut target);
    assert_eq!((target[0].to_bits() as i32, target[0].to_bits() >> 32), (-5, 702));
    assert_eq!(target[1..], [0.0, 14.1, 0.0, 16.1, 17.1, 0.0, 0.0, 0.0, 12.1, 1.1, 0.0, 5.1, 7.1, 9.1, 0.0]);
}

unsafe fn doubles_pass_through_every_stage() {
    let sources = [
        (gl::VERTEX_SHADER, "in dvec3 position; out dvec3 a; void main() { a = position; }"),
        (
            gl::TESS_CONTROL_SHADER,
            "layout(vertices = 1) out; in dvec3 a[]; out dvec3 b[]; patch out double last;
            void main() {
                b[gl_InvocationID] = a[0].zyx; last = a[0].z;
                gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = 1.0;
            }",
        ),
        (
            gl::TESS_EVALUATION_SHADER,
            "layout(isolines) in; in dvec3 b[]; patch in double last; out dmat2x3 c;
            void main() { c = dmat2x3(b[0], last, 0, 0); }",
        ),
        (
            gl::GEOMETRY_SHADER,
            "layout(lines) in; layout(points, max_vertices = 1) out; in dmat2x3 c[]; flat out dvec4 d;
            void main() { d = dvec4(c[1][0], c[0][1].x); gl_Position = vec4(0.01, 0.01, 0, 1); EmitVertex(); }",
        ),
        (
            gl::FRAGMENT_SHADER,
            "flat in dvec4 d; out vec4 color; void main() { color = vec4(0, d == dvec4(0.3lf, 0.2lf, 0.1lf, 0.3lf), 0, 1); }",
        ),
    ]
    .map(|(stage, source)| (stage, format!("#version 430\n{source}")));
    let program = unlinked_program(&sources.each_ref().map(|(stage, source)| (*stage, source.as_str())));
    gl::TransformFeedbackVaryings(program, 1, &c"d".as_ptr(), gl::INTERLEAVED_ATTRIBS);
    link(program);
    gl::BindVertexArray(generate(gl::GenVertexArrays));
    buffer(gl::ARRAY_BUFFER, &[0.1_f64, 0.2, 0.3]);
    gl::VertexAttribLPointer(0, 3, gl::DOUBLE, 0, offset(0));
    gl::EnableVertexAttribArray(0);
    let mut captured = [0.0_f64; 4];
    gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl::TRANSFORM_FEEDBACK_BUFFER, &captured));
    gl::PatchParameteri(gl::PATCH_VERTICES, 1);
    clear(RED);
    gl::BeginTransformFeedback(gl::POINTS);
    gl::DrawArrays(gl::PATCHES, 0, 1);
    gl::EndTransformFeedback();
    read_back(gl::TRANSFORM_FEEDBACK_BUFFER, &mut captured);
    assert_eq!(captured, [0.3, 0.2, 0.1, 0.3]);
    expect_pixel(SIDE / 2, SIDE / 2, GREEN);
}
