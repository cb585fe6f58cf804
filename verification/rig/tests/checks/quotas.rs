//! Quotas, and objects that could not be made.

use crate::{assert_refused, rig_without};
use mgpipe_core::{
    Format,
    calls::*,
    capabilities::Features,
    events::Refusal::{Declined, OutOfMemory},
    resource::*,
    state::QueryKind,
};
use mgpipe_null::Null;
use mgpipe_rig::{Rig, plane};
use mgpipe_server::{Event, Quotas, Settings};

fn rig_with(quotas: Quotas) -> Rig {
    Rig::new(
        Box::new(Null::new(mgpipe_null::capabilities(Features::all()))),
        Settings { quotas, ..Settings::default() },
    )
}

#[test]
fn memory_counts_every_level_and_sample_and_comes_back() {
    let mut rig = rig_with(Quotas { memory_bytes: 1000, ..Quotas::default() });
    let texture = rig.texture(TextureShape { samples: 4, ..plane(Format::Rgba8Unorm, [8, 4]) });
    let mipmapped = TextureShape { levels: 2, ..plane(Format::Rgba8Unorm, [10, 10]) };
    rig.texture(mipmapped);
    assert_refused(&mut rig, OutOfMemory, "the quota of 1000 bytes");
    rig.destroy_texture(&DestroyTexture { texture }).unwrap();
    rig.texture(mipmapped);
    rig.texture(mipmapped);
    assert_eq!(rig.events(), []);
}

#[test]
fn objects_and_contexts_are_counted() {
    let mut rig = rig_with(Quotas { objects: 2, contexts: 1, ..Quotas::default() });
    let context = rig.mint();
    rig.create_context(&CreateContext { context }).unwrap();
    assert_refused(&mut rig, OutOfMemory, "the quota of 1 contexts");
    rig.bind_new_layout(&[]);
    assert_eq!(rig.events(), []);
    rig.bind_new_layout(&[]);
    assert_refused(&mut rig, OutOfMemory, "the quota of 2 objects");
}

#[test]
fn a_refused_object_keeps_its_handle_and_fails_its_reads() {
    let mut rig = rig_with(Quotas { memory_bytes: 8, ..Quotas::default() });
    let range = rig.buffer(&[1; 16]);
    assert_refused(&mut rig, OutOfMemory, "write_buffer: it uses a Buffer whose creation was refused");
    rig.set_uniform_buffers(&SetUniformBuffers { first: 0 }, &[range]).unwrap();
    rig.read_buffer(&ReadBuffer { range, reply: 7 }).unwrap();
    assert!(matches!(
        rig.events()[..],
        [.., Event::Refused { refusal: OutOfMemory, .. }, Event::ReplyFailed { slot: 7 }]
    ));
    rig.destroy_buffer(&DestroyBuffer { buffer: range.buffer }).unwrap();
    assert_eq!(rig.finish(), []);
}

#[test]
fn a_decline_is_told_each_time_and_logged_once() {
    let mut rig = rig_without(Features::CUBE_ARRAY);
    let shape = TextureShape { size: [4, 4, 6], target: Target::CubeArray, ..plane(Format::R8Unorm, [4, 4]) };
    rig.texture(shape);
    rig.texture(shape);
    let refused = Event::Refused { refusal: Declined, reason: "create_texture: the device lacks CUBE_ARRAY".into() };
    assert!(matches!(&rig.events()[..], [Event::Log { .. }, first, second] if [first, second] == [&refused; 2]));
}

#[test]
fn a_refused_query_still_has_a_result() {
    let mut rig = rig_without(Features::TIMER_QUERY);
    let query = rig.mint();
    rig.create_query(&CreateQuery { query, kind: QueryKind::Timestamp, ..Default::default() }).unwrap();
    rig.end_query(&EndQuery { query, ticket: 3 }).unwrap();
    assert!(rig.events().contains(&Event::QueryResult { query, value: 0, ticket: 3 }));
}
