//! Calls that break the protocol's rules.

use crate::{assert_fault, rig};
use mgpipe_core::{Format, Handle, calls::*, limits, resource::*, state::*};
use mgpipe_rig::plane;

#[test]
fn handles_must_be_live_and_new() {
    let mut rig = rig();
    let buffer = rig.buffer(&[0; 4]).buffer;
    let create = CreateBuffer { buffer, size: 4, ..Default::default() };
    assert_fault(rig.create_buffer(&create), "create_buffer: Buffer handle 2.1 names a slot that is in use");
    rig.destroy_buffer(&DestroyBuffer { buffer }).unwrap();
    assert_fault(rig.destroy_buffer(&DestroyBuffer { buffer }), "names no live object");
    assert_fault(rig.create_buffer(&create), "does not advance");
    assert_fault(
        rig.create_buffer(&CreateBuffer { buffer: Handle::new(limits::SLOTS, 1), ..create }),
        "past the table's limit",
    );
    assert_fault(
        rig.set_vertex_buffers(&SetVertexBuffers { first: 0 }, &[VertexBuffer { buffer, offset: 0, stride: 0 }]),
        "no live",
    );
}

#[test]
fn ranges_are_checked_without_overflow() {
    let mut rig = rig();
    let range @ BufferRange { buffer, .. } = rig.buffer(&[0; 64]);
    let write = WriteBuffer { buffer, offset: u32::MAX, ..Default::default() };
    assert_fault(rig.write_buffer(&write, [0; 2][..].into()), "2 bytes at 4294967295 leave Buffer:2.1, which has 64");
    assert_fault(rig.read_buffer(&ReadBuffer { range: BufferRange { offset: 1, ..range }, reply: 0 }), "64 bytes at 1");
    let source = BufferRange { size: 32, ..range };
    assert_fault(rig.copy_buffer(&CopyBuffer { source, target: buffer, target_offset: 31 }), "overlaps");
    rig.copy_buffer(&CopyBuffer { source, target: buffer, target_offset: 32 }).unwrap();
    assert_fault(
        rig.set_uniform_buffers(&SetUniformBuffers { first: 0 }, &[BufferRange { offset: 4, ..source }]),
        "multiple of 16",
    );
    assert_fault(rig.set_uniform_buffers(&SetUniformBuffers { first: u32::MAX }, &[range]), "past the limit of 84");
}

#[test]
fn textures_have_possible_shapes() {
    let mut rig = rig();
    let good = plane(Format::Rgba8Unorm, [8, 4]);
    let shapes = [
        (TextureShape { size: [0, 4, 1], ..good }, "cannot have the size"),
        (TextureShape { size: [8, 4, 6], target: Target::Cube, ..good }, "cannot have the size"),
        (TextureShape { levels: 5, ..good }, "cannot have 5 levels"),
        (TextureShape { samples: 3, ..good }, "cannot have 3 samples"),
        (TextureShape { samples: 4, levels: 2, ..good }, "cannot have 4 samples"),
    ];
    for (shape, words) in shapes {
        let texture = rig.mint();
        assert_fault(rig.create_texture(&CreateTexture { texture, shape }), words);
    }
}

#[test]
fn regions_lie_inside_their_level_on_whole_blocks() {
    let mut rig = rig();
    let texture = rig.texture(TextureShape { levels: 2, ..plane(Format::Bc1RgbUnorm, [10, 10]) });
    let good = Region { texture, origin: [4, 4, 0], size: [1, 1, 1], level: 1, ..Default::default() };
    rig.write_texture(&WriteTexture { region: good }, [0; 8][..].into()).unwrap();
    let regions = [
        (Region { level: 2, ..good }, "levels"),
        (Region { size: [u32::MAX, 1, 1], ..good }, "leave level 1"),
        (Region { level: 0, ..good }, "split blocks"),
        (Region { aspect: Aspect::Depth, ..good }, "has no Depth"),
        (Region { origin: [0; 3], size: [5, 5, 1], ..good }, "take 32 bytes, not 8"),
    ];
    for (region, words) in regions {
        assert_fault(rig.write_texture(&WriteTexture { region }, [0; 8][..].into()), words);
    }
    assert_fault(rig.read_texture(&ReadTexture { region: good, reply: 0 }), "is compressed");
}

#[test]
fn a_buffer_must_hold_every_row() {
    let mut rig = rig();
    let (texture, buffer) = (rig.texture(plane(Format::Rgba8Unorm, [4, 4])), rig.buffer(&[0; 76]).buffer);
    let source = Region { texture, size: [4, 4, 1], ..Default::default() };
    let mut copy = |offset, row_bytes| {
        rig.copy_texture_to_buffer(&CopyTextureToBuffer {
            source,
            target: BufferImage { buffer, offset, row_bytes, slice_bytes: 0 },
        })
    };
    copy(0, 20).unwrap();
    assert_fault(copy(4, 20), "76 bytes at 4");
    assert_fault(copy(0, 12), "overlap");
    assert_fault(copy(0, 18), "not aligned");
    assert_fault(copy(0, u32::MAX - 3), "leave");
}

#[test]
fn a_view_goes_before_its_texture() {
    let (mut rig, shape) = (rig(), plane(Format::Rgba8Unorm, [4, 4]));
    let texture = rig.texture(shape);
    let view = rig.bind_texture(texture, &shape, Aspect::Color).view;
    assert_fault(rig.destroy_texture(&DestroyTexture { texture }), "still has 1 views");
    rig.destroy_view(&DestroyView { view }).unwrap();
    rig.destroy_texture(&DestroyTexture { texture }).unwrap();
}

#[test]
fn attachments_cover_their_framebuffer() {
    let mut rig = rig();
    let texture = rig.texture(plane(Format::Rgba8Unorm, [4, 4]));
    let image = Image { texture, layers: 1, format: Format::Rgba8Unorm, ..Default::default() };
    let call = SetFramebuffer { size: [4, 4], samples: 1, ..Default::default() };
    assert_fault(rig.set_framebuffer(&SetFramebuffer { size: [5, 4], ..call }, &[image]), "does not cover");
    assert_fault(rig.set_framebuffer(&SetFramebuffer { samples: 4, ..call }, &[image]), "does not cover");
    assert_fault(rig.set_framebuffer(&SetFramebuffer { depth_stencil: image, ..call }, &[]), "no depth or stencil");
    assert_fault(
        rig.set_framebuffer(&call, &[Image { format: Format::R32Uint, ..image }]),
        "cannot be seen as R32Uint",
    );
    assert_fault(rig.set_framebuffer(&call, &[image; 9]), "past the limit of 8");
}

#[test]
fn serials_grow_and_calls_need_a_context() {
    let mut rig = rig();
    rig.flush(&Flush { serial: 5 }).unwrap();
    assert_fault(rig.flush(&Flush { serial: 5 }), "serial 5 does not follow 5");
    rig.destroy_context(&DestroyContext { context: Handle::new(1, 1) }).unwrap();
    assert_fault(rig.bind_program(&BindProgram::default()), "no context is current");
    assert_fault(rig.draw(&Draw::default(), &[]), "no context is current");
}
