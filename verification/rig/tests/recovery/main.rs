//! Random GL programs, whose servers die after random records, must see all that they see when left alone.
//!
//! `MGPIPE_RECOVERY_SEEDS=FIRST..END` chooses other programs.

// The tests are GL programs, whose contract is the specification.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

mod mortal;
mod program;

use mgpipe_gl::{Api, Device, GlContext, Request, Settings, c::*};
use mgpipe_recovery::{Keeping, Mover};
use mgpipe_registry::enums::*;
use mortal::{Fate, Life};
use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

/// A context that is current until this is dropped.
struct Run {
    device: Arc<Device>,
    mover: Mover,
}

impl Run {
    fn start(backend: &'static str, fate: &Arc<Fate>, age: Duration, request: Request) -> Self {
        let keeping = Keeping { folders: vec![std::env::temp_dir()], age };
        let (link, mover) = mgpipe_recovery::connect(mortal::os(), fate.route(backend), keeping).unwrap();
        let device = Device::new(link, Settings::default(), None);
        mgpipe_gl::make_current(&GlContext::new(&device, request, None).unwrap(), None, None).unwrap();
        Self { device, mover }
    }

    fn plain(backend: &'static str, fate: &Arc<Fate>) -> Self {
        Self::start(backend, fate, Keeping::default().age, Request::new(Api::Core, (3, 3)))
    }

    fn loss(&self) -> String {
        self.device.inbox.loss().map(|loss| loss.reason).unwrap_or_default()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        mgpipe_gl::release_current();
    }
}

fn compare(backend: &'static str) {
    let seeds = std::env::var("MGPIPE_RECOVERY_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").expect("the seeds are FIRST..END");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let wanted = {
            let _run = Run::plain(backend, &Fate::new(|_| Life::Long));
            unsafe { program::run(seed) }
        };
        let random = std::sync::Mutex::new(fastrand::Rng::with_seed(seed));
        let fate = Fate::new(move |server| match (server % 4, random.lock().unwrap().u32(1..400)) {
            (2, records) => Life::FromBirth(records),
            (_, records) => Life::InService(records),
        });
        // A checkpoint at each pause, at some, or at few.
        let age = Duration::from_millis([0, 10, 250][seed as usize % 3]);
        let run = Run::start(backend, &fate, age, Request::new(Api::Core, (3, 3)));
        let seen = unsafe { program::run(seed) };
        assert_eq!(run.loss(), "", "seed {seed}");
        assert!(fate.servers() > 3, "seed {seed}: only {} servers died", fate.servers() - 1);
        for (index, (seen, wanted)) in seen.iter().zip(&wanted).enumerate() {
            let wrong: Vec<_> =
                seen.1.iter().zip(&wanted.1).enumerate().filter(|(_, (one, other))| one != other).collect();
            let (what, count, first) = (wanted.0, wrong.len(), &wrong[..wrong.len().min(8)]);
            assert!(count == 0, "seed {seed}: {count} bytes of read {index}, of {what}, differ: {first:?}");
        }
        assert_eq!(seen.len(), wanted.len());
    }
}

#[test]
fn no_death_shows_on_vulkan() {
    compare("vulkan");
}

#[test]
fn no_death_shows_on_gles() {
    compare("gles");
}

unsafe fn dispatch_poison() {
    glMemoryBarrier(ALL_BARRIER_BITS);
    glFinish();
}

#[test]
fn a_record_that_kills_every_server_loses_the_context() {
    let fate = Fate::new(|_| Life::Until("barrier"));
    let run = Run::plain("vulkan", &fate);
    unsafe { dispatch_poison() };
    assert!(run.loss().contains("4 new servers failed on the same calls"), "{}", run.loss());
    // The first to take over may not have been given the record yet.
    assert!(matches!((fate.servers(), unsafe { glGetError() }), (5 | 6, CONTEXT_LOST)));
}

#[test]
fn a_context_that_hears_of_resets_is_not_shielded() {
    let fate = Fate::new(|server| if server == 0 { Life::Until("barrier") } else { Life::Long });
    let request = Request { lose_on_reset: true, ..Request::new(Api::Core, (3, 3)) };
    let _run = Run::start("vulkan", &fate, Duration::MAX, request);
    unsafe { dispatch_poison() };
    assert_eq!((fate.servers(), unsafe { glGetGraphicsResetStatus() }), (1, UNKNOWN_CONTEXT_RESET));
}

#[test]
fn a_query_that_outlasts_the_journal_is_a_loss_until_it_ends() {
    let fate = Fate::new(|_| Life::Long);
    let run = Run::plain("vulkan", &fate);
    let (bytes, mut names) = (vec![7u8; 4 << 20], [0u32; 2]);
    let upload = |mebibytes| {
        for _ in 0..mebibytes / 4 {
            unsafe { (glBufferData(ARRAY_BUFFER, 4 << 20, program::address(&bytes[..]), STREAM_DRAW), glFinish()) };
        }
    };
    unsafe {
        glGenBuffers(1, program::address_mut(&mut names[0]));
        glGenQueries(1, program::address_mut(&mut names[1]));
        glBindBuffer(ARRAY_BUFFER, names[0]);
        glBeginQuery(SAMPLES_PASSED, names[1]);
    }
    upload(280);
    let refusal = run.mover.move_to(fate.route("vulkan")).unwrap_err();
    assert_eq!(refusal, "a query had been counting for longer than the journal reaches");
    unsafe { glEndQuery(SAMPLES_PASSED) };
    upload(8);
    run.mover.move_to(fate.route("vulkan")).unwrap();
}

#[test]
fn many_small_frames_are_cut_however_young_they_are() {
    let fate = Fate::new(|_| Life::Long);
    let _run = Run::start("vulkan", &fate, Duration::MAX, Request::new(Api::Core, (3, 3)));
    let checkpoints_after = |frames| {
        (0..frames).for_each(|_| unsafe { (glDrawArrays(TRIANGLES, 0, 3), glFinish()).1 });
        fate.checkpoints.load(Ordering::Relaxed)
    };
    unsafe { program::set_up_to_draw() };
    assert_eq!(checkpoints_after(100), 0);
    assert!((1..=4).contains(&checkpoints_after(1000)));
}

#[test]
fn what_came_through_a_transfer_buffer_comes_back() {
    const BYTES: usize = 3 << 20;
    let fate = Fate::new(|server| if server == 0 { Life::Until("barrier") } else { Life::Long });
    let run = Run::plain("vulkan", &fate);
    let map = |name: u32, access| unsafe {
        glBindBuffer(ARRAY_BUFFER, name);
        let start = glMapBufferRange(ARRAY_BUFFER, 0, BYTES as isize, access);
        std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut::<u8>(start), BYTES)
    };
    let mut names = [0u32; 3];
    unsafe {
        glGenBuffers(3, program::address_mut(&mut names));
        // The first is filled once, and its transfer buffer must not go to the others.
        for frame in 0..24 {
            let name = names[if frame == 0 { 0 } else { 1 + frame % 2 }];
            glBindBuffer(ARRAY_BUFFER, name);
            glBufferData(ARRAY_BUFFER, BYTES as isize, 0, STREAM_DRAW);
            map(name, MAP_WRITE_BIT | MAP_INVALIDATE_BUFFER_BIT).fill(frame as u8 + 1);
            glUnmapBuffer(ARRAY_BUFFER);
            if frame == 21 { dispatch_poison() } else { glFinish() }
        }
    }
    for (name, byte) in names.into_iter().zip([1, 23, 24]) {
        assert!(map(name, MAP_READ_BIT).iter().all(|&it| it == byte), "buffer {name} has other bytes");
    }
    assert_eq!((run.loss().as_str(), fate.servers()), ("", 2));
}

#[test]
fn after_a_move_the_front_end_makes_up_for_what_the_new_device_lacks() {
    let fate = Fate::new(|_| Life::Long);
    let run = Run::plain("gles", &fate);
    run.mover.move_to(fate.route("vulkan")).unwrap();
    unsafe {
        program::set_up_to_draw();
        // OpenGL ES has loops, and Vulkan has none.
        glDrawArrays(LINE_LOOP, 0, 3);
        glFinish();
        assert_eq!(glGetError(), NO_ERROR);
    }
}
