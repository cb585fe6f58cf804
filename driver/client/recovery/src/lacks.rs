//! What is left of one device's abilities on another.

use mgpipe_core::capabilities::{Capabilities, Features, FormatSupport};

/// What a line stands in for, or the front end needs only for speed.
const DISPENSABLE: Features = Features::SHARED_SURFACES
    .union(Features::EXPORTED_SURFACES)
    .union(Features::MIRRORED_BUFFERS)
    .union(Features::IMPORTED_BUFFERS);

/// `before`, less what `found` lacks. The limits that a program can ask for stay as they were.
pub fn narrowed(before: &Capabilities, found: &Capabilities) -> Capabilities {
    let mut limits = before.limits;
    limits.extras &= found.limits.extras;
    limits.feedback_streams = limits.feedback_streams.min(found.limits.feedback_streams);
    let format = |index: usize| {
        let (before, found) = (before.formats[index], found.formats[index]);
        FormatSupport { usage: before.usage & found.usage, sample_counts: before.sample_counts & found.sample_counts }
    };
    Capabilities {
        features: before.features & (found.features | DISPENSABLE),
        limits,
        formats: std::array::from_fn(format),
        vertex_formats: before.vertex_formats.intersection(found.vertex_formats),
    }
}
