//! Uploads, reads, copies, mipmaps and clears.

use crate::{
    model::{aspects, positions},
    picture::Bench,
};
use mgpipe_core::{
    Format::{self, *},
    calls::*,
    capabilities::FormatUsage,
    resource::*,
    state::ColorMask,
};
use mgpipe_rig::plane;

fn layered(format: Format, target: Target, size: [u32; 3], levels: u8) -> TextureShape {
    TextureShape { size, target, levels, ..plane(format, [0, 0]) }
}

pub fn every_format_survives_a_round_trip(bench: &mut Bench) {
    for &format in Format::ALL.iter().filter(|format| !format.is_compressed()) {
        if bench.supports(format, FormatUsage::TEXTURE) {
            let picture = bench.picture(layered(format, Target::PlaneArray, [29, 3, 2], 2));
            bench.check(&picture, if format.aspects() == Aspects::COLOR { 0.0 } else { 0.5 }, &"an upload");
        }
    }
    let picture = bench.plane(Depth16, [5, 3], 1);
    let (region, bytes) = (picture.region(0, Aspect::Depth), bench.noise(Depth16, Aspect::Depth, 15));
    bench.by_fallback("fallback.depth_write", |rig| {
        rig.write_texture(&WriteTexture { region }, bytes.as_slice().into()).unwrap()
    });
    bench.by_fallback("fallback.read", |rig| {
        rig.read_texture(&ReadTexture { region: Region { origin: [1, 2, 0], size: [3, 1, 1], ..region }, reply: 0 })
            .unwrap();
        assert_eq!(rig.reply(), bytes[22..28]);
    });
}

pub fn new_textures_read_as_zero(bench: &mut Bench) {
    for format in [Rgba8Unorm, Rgb9E5Float, bench.depth_stencil()] {
        // Memory that has just held noise is the likeliest to be given out again.
        let shape = layered(format, Target::Cube, [16, 16, 6], 2);
        let mut picture = bench.picture(shape);
        bench.rig.destroy_texture(&DestroyTexture { texture: picture.texture }).unwrap();
        bench.rig.finish();
        picture.texture = bench.rig.texture(shape);
        for (aspect, level) in aspects(format).flat_map(|aspect| [(aspect, 0), (aspect, 1)]) {
            assert!(bench.read(picture.region(level, aspect)).iter().all(|&byte| byte == 0), "{format:?} {aspect:?}");
        }
    }
}

pub fn copies_may_overlap(bench: &mut Bench) {
    let shapes = [
        layered(Rgba8Unorm, Target::Volume, [12, 9, 4], 2),
        layered(Rgba8Srgb, Target::PlaneArray, [12, 9, 4], 2),
        layered(Rgb9E5Float, Target::Cube, [12, 12, 6], 2),
        layered(bench.depth_stencil(), Target::PlaneArray, [12, 9, 4], 2),
        TextureShape { samples: 4, ..plane(Rgba8Unorm, [12, 9]) },
        TextureShape { samples: 4, ..plane(bench.depth_stencil(), [12, 9]) },
    ];
    for shape in shapes {
        let mut picture = bench.picture(shape);
        let (target, depth) = (picture.texture, shape.size[2].min(2));
        let source = Region { origin: [1, 2, 0], size: [5, 4, depth], ..picture.region(0, Aspect::Color) };
        for (target_origin, target_level) in [([3, 3, depth - 1], 0), ([7, 0, 0], 0), ([1, 0, 0], shape.levels - 1)] {
            let call = CopyTexture { source, target, target_origin, target_level, ..CopyTexture::default() };
            let is_attachable = bench.supports(shape.format, FormatUsage::ATTACHMENT);
            let route = if is_attachable { "fallback.copy_by_blit" } else { "fallback.copy_by_cpu" };
            bench.by_fallback(route, |rig| rig.copy_texture(&call).unwrap());
            picture.model.copy(&picture.model.clone(), &source, target_origin, target_level);
            bench.check(&picture, 0.5, &call);
        }
        assert!(bench.rig.take_count("fallback.scratch") > 0);
    }
}

pub fn copies_keep_bits_across_formats(bench: &mut Bench) {
    for (from, to) in [(Rgba8Unorm, R32Uint), (Rgba8Srgb, Rgba8Unorm), (Rg16Uint, Rgba8Srgb)] {
        let (source, target) = (bench.plane(from, [9, 5], 1), bench.plane(to, [9, 5], 1));
        let call =
            CopyTexture { source: source.region(0, Aspect::Color), target: target.texture, ..CopyTexture::default() };
        bench.rig.copy_texture(&call).unwrap();
        assert_eq!(bench.read(call.source), bench.read(target.region(0, Aspect::Color)), "{from:?} to {to:?}");
    }
}

pub fn copies_keep_the_samples_of_other_formats(bench: &mut Bench) {
    let [source, between, mut target] = [Rgba8Unorm, Rg16Uint, Rgba8Unorm].map(|format| bench.plane(format, [9, 5], 4));
    let region = Region { origin: [1, 2, 0], size: [5, 3, 1], ..source.region(0, Aspect::Color) };
    let there = CopyTexture { source: region, target: between.texture, target_origin: [3, 1, 0], ..Default::default() };
    let moved = Region { texture: between.texture, origin: there.target_origin, ..region };
    let back = CopyTexture { source: moved, target: target.texture, target_origin: [2, 0, 0], ..Default::default() };
    for call in [there, back] {
        bench.by_fallback("fallback.copy_by_samples", |rig| rig.copy_texture(&call).unwrap());
    }
    target.model.copy(&source.model, &region, back.target_origin, 0);
    bench.check(&target, 0.5, &back);
}

pub fn reads_keep_the_least_signed_value(bench: &mut Bench) {
    let texture = bench.rig.texture(plane(Rg8Snorm, [2, 1]));
    let (region, bytes) = (Region { texture, size: [2, 1, 1], ..Region::default() }, [0x80, 0x81, 0x7f, 0]);
    bench.rig.write_texture(&WriteTexture { region }, bytes.as_slice().into()).unwrap();
    // A shader sees both -128 and -127 as -1, so only a copy on the device tells them apart.
    let least = if bench.is_drawn { 0x81 } else { 0x80 };
    assert_eq!(bench.read(region), [least, 0x81, 0x7f, 0]);
}

pub fn buffers_keep_the_bytes_between_rows(bench: &mut Bench) {
    for format in [Rgba8Unorm, Rg8Snorm, R8Uint, Rgba16Float] {
        let texel = format.info().block_bytes;
        let shape = layered(format, Target::PlaneArray, [7, 5, 3], 1);
        let (source, mut target) = (bench.picture(shape), bench.picture(shape));
        let mut wanted = vec![0xa5; 100 * texel as usize];
        let range = bench.rig.buffer(&wanted);
        let image =
            BufferImage { buffer: range.buffer, offset: 3 * texel, row_bytes: 7 * texel, slice_bytes: 35 * texel };
        let region = Region { origin: [1, 1, 1], size: [5, 3, 2], ..source.region(0, Aspect::Color) };

        let call = CopyTextureToBuffer { source: region, target: image };
        bench.by_fallback("fallback.buffer_copy", |rig| rig.copy_texture_to_buffer(&call).unwrap());
        for ([z, y, x], bytes) in positions([0; 3], region.size).zip(bench.read(region).chunks(texel as usize)) {
            wanted[((3 + 35 * z + 7 * y + x) * texel) as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        bench.rig.read_buffer(&ReadBuffer { range, reply: 0 }).unwrap();
        assert_eq!(bench.rig.reply(), wanted, "{format:?}");

        let call = CopyBufferToTexture {
            source: image,
            target: Region { texture: target.texture, origin: [2, 0, 0], ..region },
        };
        bench.by_fallback("fallback.buffer_copy", |rig| rig.copy_buffer_to_texture(&call).unwrap());
        target.model.copy(&source.model, &region, call.target.origin, 0);
        bench.check(&target, 0.0, &call);
    }
}

pub fn mipmaps_of_every_kind(bench: &mut Bench) {
    let shapes = [
        layered(Rgba8Unorm, Target::Plane, [16, 4, 1], 4),
        layered(Rgba8Unorm, Target::Volume, [8, 8, 4], 4),
        layered(Rgba8Srgb, Target::Cube, [8, 8, 6], 3),
        layered(Rgba32Float, Target::PlaneArray, [8, 8, 2], 3),
        layered(Rgb9E5Float, Target::Plane, [8, 8, 1], 3),
        layered(Rgba8Snorm, Target::Volume, [8, 4, 4], 3),
        layered(Depth16, Target::Plane, [8, 8, 1], 3),
        layered(Depth32Float, Target::PlaneArray, [8, 8, 2], 3),
    ];
    for shape @ TextureShape { format, levels, size: [.., layers], .. } in shapes {
        let mut picture = bench.picture(shape);
        let (texture, layers, last_level) = (picture.texture, layers as u16, levels - 1);
        let call = GenerateMipmaps {
            texture,
            layers,
            base_level: levels - 3,
            last_level,
            format,
            ..GenerateMipmaps::default()
        };
        bench.by_fallback("fallback.mipmaps", |rig| rig.generate_mipmaps(&call).unwrap());
        (call.base_level + 1..=last_level).for_each(|level| picture.model.shrink(level));
        bench.check(&picture, 3.0, &call);
    }
}

pub fn masked_clears_keep_the_rest(bench: &mut Bench) {
    let rectangle = Rectangle { x: 2, y: 1, width: 100, height: 3 };
    let color_mask = ColorMask::RED | ColorMask::ALPHA;
    for (format, samples) in
        [(Rgba8Unorm, 1), (Rgba8Unorm, 4), (Rgba8Sint, 1), (bench.depth_stencil(), 1), (bench.depth_stencil(), 4)]
    {
        let mut picture = bench.plane(format, [9, 5], samples);
        let (color, value) = if format.is_integer() { (-7i32 as u32, -7.0) } else { (0.2f32.to_bits(), 0.2) };
        let aspects = Aspects::DEPTH | Aspects::STENCIL;
        let call = Clear {
            rectangle,
            color: [color; 4],
            depth: 0.25,
            colors: 1,
            color_mask,
            aspects,
            stencil: 0x5a,
            stencil_mask: 0x3c,
            ..Clear::default()
        };
        bench.rig.attach(picture.image(0, 0), [9, 5], samples);
        bench.by_fallback("fallback.masked_clear", |rig| rig.clear(&call).unwrap());
        for (place, texel) in
            picture.model.texels.iter_mut().filter(|(place, _)| (1..4).contains(&place.at[1]) && place.at[2] >= 2)
        {
            match place.aspect {
                Aspect::Color => (texel[0], texel[3]) = (value, value),
                Aspect::Depth => texel[0] = 0.25,
                Aspect::Stencil => texel[1] = f64::from(texel[1] as u8 & !0x3c | 0x5a & 0x3c),
            }
        }
        bench.check(&picture, 1.0, &call);
    }
}
