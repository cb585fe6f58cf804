//! What a surface takes.

use crate::{assert_fault, assert_refused, rig};
use mgpipe_core::{Format, calls::*, capabilities::Features, events::Refusal::Declined, resource::Rotation};
use mgpipe_null::Null;
use mgpipe_rig::{Rig, blob, plane};
use mgpipe_server::{Event, Settings};

fn sharing_rig() -> Rig {
    let mut rig = rig();
    rig.accept_blobs(Box::new(|| Some(blob())));
    rig
}

#[test]
fn a_surface_lies_inside_its_blob() {
    let mut rig = sharing_rig();
    for (size, format, words) in [
        ([32, 33], Format::Bgra8Unorm, "no blob of 4224 bytes"),
        ([0, 1], Format::Bgra8Unorm, "is outside 1 to"),
        ([u32::MAX; 2], Format::Rgba8Unorm, "is outside 1 to"),
        ([1, 1], Format::R8Unorm, "cannot have R8Unorm"),
    ] {
        let surface = rig.mint();
        assert_fault(rig.import_surface(&ImportSurface { surface, size, format, ..Default::default() }), words);
    }
}

#[test]
fn a_frame_must_have_the_size_of_its_surface_once_turned() {
    let mut rig = sharing_rig();
    let (surface, texture) = (rig.mint(), rig.texture(plane(Format::Rgba8Unorm, [4, 2])));
    rig.import_surface(&ImportSurface { surface, size: [2, 4], format: Format::Bgra8Unorm, ..Default::default() })
        .unwrap();
    rig.present(&Present { surface, texture, rotation: Rotation::Quarter, ..Default::default() }).unwrap();
    assert_eq!(rig.take_count("fallback.present"), 1);
    assert_fault(rig.present(&Present { surface, texture, ..Default::default() }), "[4, 2] does not fit");
}

#[test]
fn an_export_that_fails_is_no_refusal() {
    let device = Null::new(mgpipe_null::capabilities(Features::all())).failing(u64::MAX);
    let mut rig = Rig::new(Box::new(device), Settings::default());
    rig.return_descriptors(Box::new(|_, _| unreachable!("the device makes no descriptor")));
    let call =
        ExportSurface { surface: rig.mint(), size: [4, 2], reply: 7, format: Format::Bgra8Unorm, ..Default::default() };
    assert_fault(rig.export_surface(&call, &[0; 257]), "past the limit of 256");
    rig.export_surface(&call, &[0]).unwrap();
    rig.export_fence(&ExportFence { reply: 8 }).unwrap();
    let mut events = rig.events();
    events.retain(|event| !matches!(event, Event::Log { .. }));
    assert_eq!(events, [7, 8].map(|slot| Event::ReplyFailed { slot }));
    rig.destroy_surface(&DestroySurface { surface: call.surface }).unwrap();
}

#[test]
fn a_server_reaches_no_window() {
    let mut rig = sharing_rig();
    let surface = rig.mint();
    rig.create_surface(&CreateSurface { surface, window: 1 }).unwrap();
    assert_refused(&mut rig, Declined, "reaches no window");
    rig.destroy_surface(&DestroySurface { surface }).unwrap();
}
