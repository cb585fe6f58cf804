//! A server may end while its device is at work, and in a process that lives on.

use mgpipe_core::{Format, calls::*, resource::*, state::*};
use mgpipe_rig::{BACKENDS, Rig, compile, plane};
use mgpipe_server::{Event, Settings};

const SIDE: u32 = 256;
const VERTEX: &str = "#version 330
    void main() { gl_Position = vec4(ivec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1, 0, 1); }";
/// A software device takes longer over it than over ending a context.
const FRAGMENT: &str = "#version 330
    out vec4 color;
    void main() { color = gl_FragCoord; for (int turn = 0; turn < 200; turn++) color = sin(color + 1.0); }";

/// A server that has sent a slow draw to its device, under a query that is still counting.
fn busy_server(backend: &str, program: &(CreateProgram, Vec<u8>)) -> (Rig, EndQuery) {
    let mut rig = Rig::new(mgpipe_rig::open(backend, &Default::default()), Settings::default());
    let shape = plane(Format::Rgba8Unorm, [SIDE; 2]);
    let (texture, query) = (rig.texture(shape), rig.mint());
    rig.attach(Image { texture, layers: 1, format: shape.format, ..Default::default() }, [SIDE; 2], 1);
    let viewport = Viewport { width: SIDE as f32, height: SIDE as f32, ..Default::default() };
    rig.set_viewports(&SetViewports { first: 0 }, &[viewport]).unwrap();
    rig.set_scissors(&SetScissors { first: 0 }, &[Rectangle { width: SIDE, height: SIDE, x: 0, y: 0 }]).unwrap();
    rig.bind_new_program(program);
    rig.bind_new_render_state(RenderState::default());
    rig.bind_new_layout(&[]);
    rig.create_query(&CreateQuery { query, kind: QueryKind::AnySamples, ..Default::default() }).unwrap();
    rig.begin_query(&BeginQuery { query }).unwrap();
    rig.draw_triangle();
    rig.flush(&Flush { serial: 1 }).unwrap();
    (rig, EndQuery { query, ticket: 1 })
}

/// llvmpipe would go on writing to a query that it had freed, which the allocator answers with an abort.
#[test]
fn a_server_that_ends_amid_a_query_leaves_the_process_sound() {
    let program = compile(&[(Stage::Vertex, VERTEX), (Stage::Fragment, FRAGMENT)], &[]);
    for backend in BACKENDS {
        for has_left_its_thread in [false, true].repeat(3) {
            let (mut rig, _) = busy_server(backend, &program);
            if has_left_its_thread {
                rig.leave_thread();
            }
        }
        let (mut rig, end) = busy_server(backend, &program);
        rig.end_query(&end).unwrap();
        let events = rig.finish();
        assert!(
            events.contains(&Event::QueryResult { query: end.query, ticket: 1, value: 1 }),
            "{backend}: {events:?}"
        );
    }
}
