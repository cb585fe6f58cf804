//! What a draw needs, and what becomes of bindings.

use crate::{assert_fault, assert_refused, rig, rig_without};
use mgpipe_core::{
    Format, Handle, calls::*, capabilities::Features, events::Refusal::Declined, kind, resource::*, state::*,
};
use mgpipe_null::Null;
use mgpipe_rig::{Rig, compile, plane};
use mgpipe_server::{Event, Settings};

const VERTEX: &str =
    "#version 330\nlayout(location = 2) in vec4 place; out vec4 seen; void main() { gl_Position = seen = place; }";
const FRAGMENT: &str = "#version 330
    uniform sampler2D picture; uniform Block { vec4 tint; }; in vec4 seen; out vec4 color;
    void main() { color = tint * texture(picture, seen.xy); }";

/// What a draw has bound.
struct Scene {
    program: Handle<kind::Program>,
    render_state: Handle<kind::RenderState>,
    layout: Handle<kind::VertexLayout>,
    vertices: BufferRange,
    block: BufferRange,
    binding: TextureBinding,
}

fn bind_scene(rig: &mut Rig) -> Scene {
    let shape = plane(Format::Rgba8Unorm, [4, 4]);
    let (canvas, picture) = (rig.texture(shape), rig.texture(shape));
    rig.attach(Image { texture: canvas, layers: 1, format: shape.format, ..Default::default() }, [4, 4], 1);
    let format = VertexFormat { component: VertexType::F32, count: 4, ..Default::default() };
    let scene = Scene {
        program: rig.bind_new_program(&compile(&[(Stage::Vertex, VERTEX), (Stage::Fragment, FRAGMENT)], &["seen"])),
        render_state: rig.bind_new_render_state(RenderState::default()),
        layout: rig.bind_new_layout(&[VertexAttribute { format, location: 2, ..Default::default() }]),
        vertices: rig.buffer(&[0; 48]),
        block: rig.buffer(&[0; 16]),
        binding: rig.bind_texture(picture, &shape, Aspect::Color),
    };
    let source = VertexBuffer { buffer: scene.vertices.buffer, offset: 0, stride: 16 };
    rig.set_vertex_buffers(&SetVertexBuffers { first: 0 }, &[source]).unwrap();
    rig.set_uniform_buffers(&SetUniformBuffers { first: 0 }, &[scene.block]).unwrap();
    rig.draw_triangle();
    assert_eq!(rig.take_count("null.draws"), 1);
    scene
}

#[test]
fn destroying_an_object_unbinds_it_from_every_context() {
    type Destroy = fn(&mut Rig, &Scene) -> Result<(), mgpipe_server::Fault>;
    let cases: [(Destroy, &str); 7] = [
        (|rig, scene| rig.destroy_program(&DestroyProgram { program: scene.program }), "no program"),
        (
            |rig, scene| rig.destroy_render_state(&DestroyRenderState { render_state: scene.render_state }),
            "no render state",
        ),
        (|rig, scene| rig.destroy_vertex_layout(&DestroyVertexLayout { layout: scene.layout }), "no vertex layout"),
        (
            |rig, scene| rig.destroy_buffer(&DestroyBuffer { buffer: scene.vertices.buffer }),
            "vertex buffer slot 0 is empty",
        ),
        (
            |rig, scene| rig.destroy_buffer(&DestroyBuffer { buffer: scene.block.buffer }),
            "uniform buffer slot 0 is empty",
        ),
        (|rig, scene| rig.destroy_view(&DestroyView { view: scene.binding.view }), "texture slot 0 holds no view"),
        (|rig, scene| rig.destroy_sampler(&DestroySampler { sampler: scene.binding.sampler }), "texture slot 0"),
    ];
    let mut rig = rig();
    let [first, other] = [Handle::new(1, 1), rig.mint()].map(|context| SwitchContext { context });
    rig.create_context(&CreateContext { context: other.context }).unwrap();
    for ((destroy, words), destroyer) in cases.into_iter().flat_map(|case| [(case, first), (case, other)]) {
        let scene = bind_scene(&mut rig);
        rig.switch_context(&destroyer).unwrap();
        destroy(&mut rig, &scene).unwrap();
        rig.switch_context(&first).unwrap();
        rig.draw_triangle();
        assert_refused(&mut rig, Declined, words);
    }
}

#[test]
fn a_slot_must_hold_the_type_that_the_shader_declares() {
    let mut rig = rig();
    bind_scene(&mut rig);
    let good = plane(Format::Rgba8Unorm, [4, 4]);
    for shape in [
        TextureShape { format: Format::R8Uint, ..good },
        TextureShape { samples: 4, ..good },
        TextureShape { target: Target::Volume, ..good },
    ] {
        let texture = rig.texture(shape);
        rig.bind_texture(texture, &shape, Aspect::Color);
        rig.draw_triangle();
        assert_refused(&mut rig, Declined, "texture slot 0 holds no view that suits");
    }
    rig.bind_new_layout(&[]);
    rig.draw_triangle();
    assert_refused(&mut rig, Declined, "does not feed location 2");
}

#[test]
fn indices_and_commands_lie_inside_their_buffers() {
    let mut rig = rig_without(Features::LINE_LOOP);
    let buffer = bind_scene(&mut rig).vertices.buffer;
    let assembly = Assembly { index_buffer: buffer, index_type: IndexType::U16, ..Default::default() };
    let call = Draw { assembly, instances: 1, first_instance: 0 };
    rig.draw(&call, &[DrawRange { first: 20, count: 4, base_vertex: 0 }]).unwrap();
    assert_eq!(rig.take_count("null.draws"), 1);
    rig.draw(&call, &[DrawRange { first: u32::MAX, count: 2, base_vertex: 0 }]).unwrap();
    assert_refused(&mut rig, Declined, "past the 24");
    rig.draw(&Draw { assembly: Assembly { topology: Topology::LineLoop, ..assembly }, ..call }, &[]).unwrap();
    assert_refused(&mut rig, Declined, "cannot take LineLoop");

    let indirect = DrawIndirect { assembly, buffer, offset: 8, stride: 20, count: 2, ..Default::default() };
    rig.draw_indirect(&indirect).unwrap();
    assert_eq!(rig.take_count("null.draws"), 1);
    assert_fault(rig.draw_indirect(&DrawIndirect { offset: 12, ..indirect }), "40 bytes at 12");
    assert_fault(
        rig.draw_indirect(&DrawIndirect { count_buffer: buffer, count_offset: 48, ..indirect }),
        "4 bytes at 48",
    );
}

#[test]
fn a_fallback_leaves_the_next_draw_all_dirty() {
    let backend = Null::new(mgpipe_null::capabilities(Features::all()));
    let disabled = mgpipe_backend::Disabled::parse("direct_masked_clear");
    let mut rig = Rig::new(Box::new(backend), Settings { disabled, ..Settings::default() });
    bind_scene(&mut rig);
    rig.clear(&Clear { rectangle: Rectangle::EVERYTHING, colors: 1, color_mask: ColorMask::RED, ..Default::default() })
        .unwrap();
    // The null back end panics at a change that is not marked.
    rig.draw_triangle();
    assert_eq!(rig.take_count("null.draws"), 2);
}

#[test]
fn a_capture_needs_its_own_program_and_primitive() {
    let mut rig = rig();
    let scene = bind_scene(&mut rig);
    let [points, triangles] = [Topology::Points, Topology::Triangles].map(|topology| {
        let feedback = rig.mint();
        rig.create_feedback(&CreateFeedback { feedback, topology, ..Default::default() }, &[scene.block]).unwrap();
        BindFeedback { feedback }
    });
    rig.bind_feedback(&triangles).unwrap();
    rig.draw_triangle();
    assert_eq!(rig.take_count("null.draws"), 1);
    rig.bind_feedback(&points).unwrap();
    rig.draw_triangle();
    assert_refused(&mut rig, Declined, "cannot take Triangles");
    assert_fault(rig.destroy_program(&DestroyProgram { program: scene.program }), "still has 2 captures");
    rig.bind_new_program(&compile(&[(Stage::Vertex, VERTEX), (Stage::Fragment, FRAGMENT)], &[]));
    rig.draw_triangle();
    assert_refused(&mut rig, Declined, "another program");
}

#[test]
fn a_result_comes_before_the_progress_that_covers_it() {
    let mut rig = rig();
    let [query, rival] = [(); 2].map(|()| rig.mint());
    for query in [query, rival] {
        rig.create_query(&CreateQuery { query, kind: QueryKind::AnySamples, ..Default::default() }).unwrap();
    }
    for ticket in [1, 2] {
        rig.begin_query(&BeginQuery { query }).unwrap();
        assert_fault(rig.begin_query(&BeginQuery { query: rival }), "another is active");
        rig.end_query(&EndQuery { query, ticket }).unwrap();
    }
    assert_eq!(rig.finish(), [Event::QueryResult { query, value: query.slot().into(), ticket: 2 }]);
    assert_fault(rig.end_query(&EndQuery { query, ticket: 3 }), "not active");

    rig.begin_query(&BeginQuery { query }).unwrap();
    rig.destroy_query(&DestroyQuery { query }).unwrap();
    rig.begin_query(&BeginQuery { query: rival }).unwrap();
    assert_eq!(rig.finish(), []);
}

#[test]
fn draws_in_a_row_are_merged_and_still_checked() {
    let mut rig = rig();
    let scene = bind_scene(&mut rig);
    rig.own_thread();
    (0..10).for_each(|_| rig.draw_triangle());
    assert_eq!(rig.take_count("null.draws"), 2);

    let (index_buffer, index_type) = (scene.vertices.buffer, IndexType::U32);
    let call =
        Draw { assembly: Assembly { index_buffer, index_type, ..Default::default() }, instances: 1, first_instance: 0 };
    for first in [0, 4, 8, 12] {
        rig.draw(&call, &[DrawRange { first, count: 4, base_vertex: 0 }]).unwrap();
    }
    assert_refused(&mut rig, Declined, "4 vertices from 12 are past the 12");
    assert_eq!(rig.take_count("null.draws"), 2);
}
