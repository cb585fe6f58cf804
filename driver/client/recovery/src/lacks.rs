//! What one device has and another does not, by name.

use mgpipe_core::Format;
use mgpipe_core::capabilities::{Capabilities, Features};

/// What a line stands in for, or the front end needs only for speed.
const DISPENSABLE: Features = Features::SHARED_SURFACES
    .union(Features::EXPORTED_SURFACES)
    .union(Features::MIRRORED_BUFFERS)
    .union(Features::IMPORTED_BUFFERS);

/// Formats past this many are only counted.
const NAMED_FORMATS: usize = 4;

pub fn between(offered: &Capabilities, found: &Capabilities) -> Vec<String> {
    let features = offered.features - found.features - DISPENSABLE;
    let mut lacks: Vec<_> = features.iter_names().map(|(name, _)| name.to_owned()).collect();
    let sharing = offered.limits.sharing.kinds - found.limits.sharing.kinds;
    lacks.extend(sharing.iter_names().map(|(name, _)| name.to_owned()));
    let is_poorer = |format: &&Format| {
        let (before, now) = (offered.format(**format), found.format(**format));
        !now.usage.contains(before.usage) || before.sample_counts & !now.sample_counts != 0
    };
    let mut formats = Format::ALL.iter().filter(is_poorer);
    lacks.extend(formats.by_ref().take(NAMED_FORMATS).map(|format| format!("{format:?} in full")));
    lacks.extend(Some(formats.count()).filter(|&more| more != 0).map(|more| format!("{more} more formats")));
    lacks
}
