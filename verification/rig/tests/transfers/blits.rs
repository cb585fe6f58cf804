//! The rules of blits.

use crate::picture::Bench;
use mgpipe_core::{
    Format::{self, *},
    calls::*,
    capabilities::{Features, FormatUsage},
    events::Refusal,
    resource::*,
};
use mgpipe_rig::plane;
use mgpipe_server::Event;

/// Rows of stencil and of 16-bit depth this wide are no multiple of four bytes.
const SIZE: [u32; 2] = [29, 7];
const WHOLE: [i32; 4] = [0, 0, 29, 7];
const MIRRORS: [[i32; 4]; 4] = [WHOLE, [29, 0, 0, 7], [0, 7, 29, 0], [29, 7, 0, 0]];

fn color_depth_and_stencil(bench: &Bench) -> [Format; 2] {
    [Rgba8Unorm, bench.depth_stencil()]
}

pub fn resolves_mirror_every_aspect(bench: &mut Bench) {
    for format in [Rgba8Unorm, Rgba8Uint, Depth16, bench.depth_stencil(), Depth32FloatStencil8] {
        let (source, mut target) = (bench.plane(format, SIZE, 4), bench.plane(format, SIZE, 1));
        for corners in MIRRORS {
            let call = source.blit_to(&target, WHOLE, corners);
            bench.blit(&source.model, &mut target, call);
        }
        let call = source.blit_to(&target, [20, 1, 3, 5], [5, 2, 22, 6]);
        bench.blit(&source.model, &mut target, call);
    }
}

pub fn resolves_leave_other_aspects_alone(bench: &mut Bench) {
    let format = bench.depth_stencil();
    for (aspects, samples) in [(Aspects::DEPTH, 4), (Aspects::STENCIL, 4), (Aspects::DEPTH, 1), (Aspects::STENCIL, 1)] {
        let (source, mut target) = (bench.plane(format, SIZE, samples), bench.plane(format, SIZE, 1));
        let call = Blit { aspects, ..source.blit_to(&target, WHOLE, WHOLE) };
        bench.blit(&source.model, &mut target, call);
    }
}

pub fn stencil_goes_by_export_or_by_bits(bench: &mut Bench) {
    let format = bench.depth_stencil();
    let (source, mut target) = (bench.plane(format, SIZE, 4), bench.plane(format, SIZE, 1));
    let can_export = bench.rig.capabilities().has(Features::STENCIL_EXPORT);
    let call = Blit { aspects: Aspects::STENCIL, ..source.blit_to(&target, WHOLE, MIRRORS[3]) };
    let route = if can_export { "fallback.stencil_by_export" } else { "fallback.stencil_by_bits" };
    bench.by_fallback(route, |rig| rig.blit(&call).unwrap());
    target.model.blit(&source.model, &call, Filter::Nearest);
    bench.check(&target, 1.0, &call);
}

pub fn multisample_colour_is_resolved_then_scaled(bench: &mut Bench) {
    for (format, filter) in [(Rgba8Unorm, Filter::Nearest), (Rgba8Unorm, Filter::Linear), (Rgba8Uint, Filter::Linear)] {
        let (source, mut target) = (bench.plane(format, [8, 4], 4), bench.plane(format, [17, 9], 1));
        let call = Blit { filter, ..source.blit_to(&target, [0, 0, 8, 4], [16, 1, 0, 9]) };
        let filter = if format.is_integer() { Filter::Nearest } else { filter };
        bench.by_fallback("fallback.blit", |rig| rig.blit(&call).unwrap());
        target.model.blit(&source.model, &call, filter);
        bench.check(&target, 3.0, &call);
    }
}

pub fn forbidden_shapes_write_nothing(bench: &mut Bench) {
    let depth_stencil = bench.depth_stencil();
    let (half, empty) = ([0, 0, 14, 7], [3, 0, 3, 7]);
    let mut shapes = vec![
        (depth_stencil, 4, 1, half),
        (depth_stencil, 4, 1, empty),
        (depth_stencil, 1, 4, half),
        (Rgba8Unorm, 1, 4, half),
        (Rgba8Unorm, 4, 4, half),
    ];
    let other_counts =
        [2, 8].into_iter().filter(|count| bench.rig.capabilities().format(Rgba8Unorm).sample_counts & count != 0);
    shapes.extend(other_counts.map(|count| (Rgba8Unorm, count, 4, WHOLE)));
    for (format, source_samples, target_samples, corners) in shapes {
        let (source, target) = (bench.plane(format, SIZE, source_samples), bench.plane(format, SIZE, target_samples));
        for scissor in [Rectangle::EVERYTHING, Rectangle::default()] {
            bench.rig.blit(&Blit { scissor, ..source.blit_to(&target, WHOLE, corners) }).unwrap();
            let events = bench.rig.finish();
            assert!(matches!(events[..], [.., Event::Refused { refusal: Refusal::Declined, .. }]), "{events:?}");
        }
        bench.check(&target, 1.0, &corners);
    }
}

pub fn samples_are_replicated_or_copied(bench: &mut Bench) {
    for format in color_depth_and_stencil(bench) {
        for samples in [1, 4] {
            let (source, mut target) = (bench.plane(format, SIZE, samples), bench.plane(format, SIZE, 4));
            for (from, to) in [([2, 1, 12, 5], [15, 2, 25, 6]), ([0, 0, 9, 7], [9, 7, 0, 0])] {
                let call = source.blit_to(&target, from, to);
                bench.blit(&source.model, &mut target, call);
            }
        }
    }
}

pub fn overhangs_and_scissors_clip(bench: &mut Bench) {
    let scissor = Rectangle { x: 3, y: 2, width: 11, height: 40 };
    let shapes = [
        ([-4, -2, 25, 5], WHOLE, Rectangle::EVERYTHING),
        (WHOLE, [35, 10, 6, 3], Rectangle::EVERYTHING),
        ([10, 3, 39, 10], [24, -1, -5, 6], scissor),
        ([i32::MIN, i32::MIN, i32::MAX, i32::MAX], [i32::MIN, i32::MIN, i32::MAX, i32::MAX], scissor),
    ];
    let scaled = [([-3, -1, 9, 4], [-4, -2, 32, 13], scissor), ([60, 0, -30, 7], [0, 0, 30, 21], scissor)];
    for format in color_depth_and_stencil(bench) {
        for samples in [1, 4] {
            let (source, mut target) = (bench.plane(format, SIZE, samples), bench.plane(format, SIZE, 1));
            for &(from, to, scissor) in shapes.iter().chain(&scaled[..if samples == 1 { 2 } else { 0 }]) {
                let call = Blit { scissor, ..source.blit_to(&target, from, to) };
                bench.blit(&source.model, &mut target, call);
            }
            bench.rig.blit(&source.blit_to(&target, WHOLE, [100, 100, 129, 107])).unwrap();
            bench.check(&target, 1.25, &"a blit that misses");
        }
    }
    let (source, mut target) = (bench.plane(Rgba8Unorm, SIZE, 1), bench.plane(Rgba8Unorm, SIZE, 1));
    let call = Blit { scissor, filter: Filter::Linear, ..source.blit_to(&target, [2, 1, 12, 4], [0, 0, 20, 6]) };
    bench.blit(&source.model, &mut target, call);
}

pub fn formats_convert_and_swizzle(bench: &mut Bench) {
    let pairs = [
        (Rgba8Unorm, Rgb565Unorm),
        (Rgb10A2Unorm, Rg8Unorm),
        (Rgba8Srgb, Rgba8Unorm),
        (Rgba8Unorm, Rgba8Srgb),
        (Rgb9E5Float, Rgba8Unorm),
        (Rgba8Sint, Rg32Sint),
        (Depth32Float, Depth16),
        (bench.depth_stencil(), Depth32FloatStencil8),
    ];
    for (from, to) in pairs {
        let (source, mut target) = (bench.plane(from, SIZE, 1), bench.plane(to, SIZE, 1));
        let call = source.blit_to(&target, WHOLE, MIRRORS[3]);
        bench.blit(&source.model, &mut target, call);
    }
    let other = if bench.supports(Bgra8Unorm, FormatUsage::ATTACHMENT) { Bgra8Unorm } else { Rgb565Unorm };
    for samples in [1, 4] {
        let (source, mut target) = (bench.plane(Rgba8Unorm, SIZE, samples), bench.plane(other, SIZE, 1));
        for swizzle in [IDENTITY, [Channel::Alpha, Channel::One, Channel::Red, Channel::Zero]] {
            let call = Blit { swizzle, ..source.blit_to(&target, WHOLE, MIRRORS[1]) };
            bench.blit(&source.model, &mut target, call);
        }
    }
    for (sees_bits, writes_bits) in [(true, false), (false, true), (true, true)] {
        let (source, mut target) = (bench.plane(Rgba8Srgb, SIZE, 1), bench.plane(Rgba8Srgb, SIZE, 1));
        let mut call = source.blit_to(&target, WHOLE, WHOLE);
        call.source.format = if sees_bits { Rgba8Unorm } else { Rgba8Srgb };
        call.target.format = if writes_bits { Rgba8Unorm } else { Rgba8Srgb };
        bench.blit(&source.model, &mut target, call);
    }
}

pub fn any_layer_is_a_source_or_a_target(bench: &mut Bench) {
    let mut shapes = vec![(Target::PlaneArray, 3), (Target::Volume, 6), (Target::Cube, 6)];
    shapes.extend(bench.rig.capabilities().has(Features::CUBE_ARRAY).then_some((Target::CubeArray, 12)));
    for (target, layers) in shapes {
        let shape = TextureShape { size: [8, 8, layers], target, levels: 2, ..plane(Rgba8Unorm, [8, 8]) };
        let (source, mut target) = (bench.picture(shape), bench.picture(shape));
        let layers = shape.level_size(1)[2] as u16;
        for layer in 0..layers {
            let call = source.blit_to(&target, [0, 0, 4, 4], [8, 0, 0, 8]);
            let call = Blit { source: source.image(1, layer), target: target.image(0, layers - 1 - layer), ..call };
            bench.blit(&source.model, &mut target, call);
        }
    }
}

pub fn a_blit_may_overlap_itself(bench: &mut Bench) {
    for format in color_depth_and_stencil(bench) {
        let mut picture =
            bench.picture(TextureShape { size: [29, 7, 2], target: Target::PlaneArray, ..plane(format, SIZE) });
        for (layer, corners) in [(0, [4, 1, 24, 7]), (0, [22, 6, 2, 0]), (1, [4, 1, 24, 7])] {
            let call = Blit { target: picture.image(0, layer), ..picture.blit_to(&picture, [1, 0, 21, 6], corners) };
            bench.blit(&picture.model.clone(), &mut picture, call);
        }
    }
}
