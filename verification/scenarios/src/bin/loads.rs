//! Loads for `verification/bench/growth`. Each prints its figures on one line, for this process and its server.
//!
//! Usage: `loads idle`, `loads frames N`, or `loads draws|objects|upload N`.

// It is a GL program, whose contract is the specification.
#![allow(unsafe_op_in_unsafe_fn)]

use mgpipe_scenarios::{
    kit::*,
    rig::{Api, Rig},
};
use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::{Duration, Instant},
};

const QUAD: [f32; 8] = [0.0, 0.0, 0.02, 0.0, 0.0, 0.02, 0.02, 0.02];

fn threads(process: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(format!("/proc/{process}/task")).expect("it is alive").flatten().map(|thread| thread.path())
}

/// The sum of `measure` over this process and its server.
fn total(measure: fn(&str) -> f64) -> f64 {
    let servers = mgpipe_scenarios::serve::spawned_servers();
    measure("self") + servers.iter().map(|server| measure(&server.to_string())).sum::<f64>()
}

fn first_number(text: &str) -> f64 {
    text.split_whitespace().find_map(|word| word.parse().ok()).expect("the kernel gives a number")
}

fn kibibytes(process: &str) -> f64 {
    let summary = fs::read_to_string(format!("/proc/{process}/smaps_rollup")).expect("it is alive");
    first_number(summary.split_once("Pss:").expect("the kernel gives it").1)
}

/// What the files that have no name take, other than those that stand for shared memory.
fn disk_kibibytes(process: &str) -> f64 {
    let descriptors = fs::read_dir(format!("/proc/{process}/fd")).expect("it is alive").flatten().map(|it| it.path());
    let on_disk = descriptors.filter(|it| fs::read_link(it).is_ok_and(|to| !to.to_string_lossy().contains("memfd:")));
    on_disk.flat_map(fs::metadata).filter(|file| file.nlink() == 0).map(|file| file.blocks() as f64 / 2.0).sum()
}

fn busy_seconds(process: &str) -> f64 {
    threads(process)
        .flat_map(|thread| fs::read_to_string(thread.join("schedstat")))
        .map(|it| first_number(&it) / 1e9)
        .sum()
}

unsafe fn draws(location: i32, count: usize) {
    for draw in 0..count {
        gl::Uniform4f(location, draw as f32 / count as f32, 0.0, 0.0, 1.0);
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
    }
}

/// Makes buffers and textures, draws with each, and deletes them.
unsafe fn objects(count: usize) {
    let make = |_| {
        let names = [buffer(gl::ARRAY_BUFFER, &QUAD), texture_2d(2, 2, &[RED; 4])];
        gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
        gl::DrawArrays(gl::TRIANGLE_STRIP, 0, 4);
        names
    };
    for [buffer, texture] in (0..count).map(make).collect::<Vec<_>>() {
        gl::DeleteBuffers(1, &buffer);
        gl::DeleteTextures(1, &texture);
    }
}

/// Runs frames with two in flight, and gives the seconds for each.
unsafe fn frames(count: usize, frame: impl Fn()) -> f64 {
    let (start, mut fences) = (Instant::now(), [std::ptr::null_mut(); 2]);
    for number in 0..count {
        frame();
        let fence = std::mem::replace(&mut fences[number % 2], gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0));
        gl::Flush();
        if !fence.is_null() {
            gl::ClientWaitSync(fence, 0, u64::MAX);
            gl::DeleteSync(fence);
        }
    }
    gl::Finish();
    fences.into_iter().for_each(|fence| gl::DeleteSync(fence));
    start.elapsed().as_secs_f64() / count as f64
}

fn main() {
    let mut words = std::env::args().skip(1);
    let (load, size) = (words.next().unwrap_or_default(), words.next().and_then(|size| size.parse().ok()).unwrap_or(0));
    let _rig = Rig::new(Api::Es3);
    unsafe {
        let location = uniform(flat_program(), "color");
        buffer(gl::ARRAY_BUFFER, &QUAD);
        gl::VertexAttribPointer(0, 2, gl::FLOAT, gl::FALSE, 0, offset(0));
        gl::EnableVertexAttribArray(0);
        let bytes = vec![0_u8; if load == "upload" { size } else { 0 }];
        let frame = || match load.as_str() {
            "idle" => draws(location, 1000),
            "frames" => objects(1),
            "draws" => draws(location, size),
            "objects" => objects(size),
            "upload" => {
                gl::BufferData(gl::ARRAY_BUFFER, size as isize, bytes.as_ptr().cast(), gl::STREAM_DRAW);
                draws(location, 1);
            }
            _ => panic!("usage: loads idle | frames N | draws N | objects N | upload N"),
        };
        // A ring's pages count only once its first lap has touched them.
        frames(if load == "frames" { size / 2 } else { 8 }, frame);
        let figures = match load.as_str() {
            "idle" => {
                // A compiler's thread ends after a second without work, and would take its time out of the sum.
                std::thread::sleep(Duration::from_secs(2));
                let (before, span) = (total(busy_seconds), Duration::from_secs(3));
                std::thread::sleep(span);
                vec![(total(busy_seconds) - before) / span.as_secs_f64()]
            }
            "frames" => {
                let space = || [total(kibibytes), disk_kibibytes("self")];
                let before = space();
                frames(size, frame);
                [before, space()].concat()
            }
            _ => vec![frames(16, frame), total(kibibytes)],
        };
        expect_error(gl::NO_ERROR);
        figures.iter().for_each(|figure| print!("{figure}\t"));
        println!("{}", string(gl::RENDERER));
    }
}
