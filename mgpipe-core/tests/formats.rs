//! What the format table's users rely on.

use mgpipe_core::{Format, resource::Aspect};

#[test]
fn each_srgb_format_follows_its_linear_twin() {
    for &format in Format::ALL.iter().filter(|format| format.is_srgb()) {
        assert_eq!(format.linear().info().name, format.info().name.replace("Srgb", "Unorm"));
        assert_eq!(format.linear().srgb(), Some(format));
    }
    assert_eq!(Format::Rg8Sint.srgb(), None);
}

#[test]
fn transfers_count_whole_blocks_and_one_aspect() {
    assert_eq!(Format::Bc1RgbUnorm.transfer_size(Aspect::Color, [5, 4, 3]), Some(2 * 8 * 3));
    assert_eq!(Format::Depth32FloatStencil8.transfer_size(Aspect::Stencil, [29, 2, 1]), Some(58));
    assert_eq!(Format::Depth16.transfer_size(Aspect::Depth, [3, 1, 1]), Some(6));
    assert_eq!(Format::Rgba32Float.transfer_size(Aspect::Color, [u32::MAX; 3]), None);
}
