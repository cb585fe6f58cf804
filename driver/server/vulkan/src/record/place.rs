//! Which of the device's memory types serves each purpose.

use ash::vk::{self, MemoryPropertyFlags as Flags};

/// Types with any other property are for protected content, transient attachments or debugging.
const ORDINARY: Flags = Flags::from_raw(
    Flags::DEVICE_LOCAL.as_raw()
        | Flags::HOST_VISIBLE.as_raw()
        | Flags::HOST_COHERENT.as_raw()
        | Flags::HOST_CACHED.as_raw(),
);

/// Where a resource's bytes should live.
///
/// The host writes only coherent memory. Elsewhere its flush would write back whole cache lines, and so undo what the
/// device has written beside its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// Fastest for the device. The host may have no way to reach it.
    Device,
    /// The host writes it, and it is as near to the device as that allows.
    Upload,
    /// The host writes it, and it is as near to the host as that allows.
    Host,
    /// The host reads it, so it is cached if any memory is, even if it is then not coherent.
    Readback,
}

impl Place {
    /// How poor a choice a type is, or `None` if it will not do.
    fn rank(self, flags: Flags) -> Option<[bool; 3]> {
        let [is_local, is_visible, is_coherent, is_cached] =
            [Flags::DEVICE_LOCAL, Flags::HOST_VISIBLE, Flags::HOST_COHERENT, Flags::HOST_CACHED]
                .map(|flag| flags.contains(flag));
        let (will_do, rank) = match self {
            Self::Device => (true, [!is_local, false, false]),
            Self::Upload => (is_coherent, [!is_local, false, false]),
            Self::Host => (is_coherent, [!is_cached, is_local, false]),
            Self::Readback => (is_visible, [!is_cached, !is_coherent, is_local]),
        };
        (will_do && ORDINARY.contains(flags)).then_some(rank)
    }

    /// The indices of all the types that will do, best first. Each takes what those before it have no room for.
    pub(super) fn choices(self, types: &[vk::MemoryType]) -> Vec<usize> {
        let ranked = types.iter().enumerate().filter_map(|(index, it)| Some((self.rank(it.property_flags)?, index)));
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, index)| index).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choices(place: Place, types: &[Flags]) -> Vec<usize> {
        place.choices(&types.iter().map(|&it| vk::MemoryType::default().property_flags(it)).collect::<Vec<_>>())
    }

    #[test]
    fn video_memory_comes_first_and_system_memory_takes_the_rest() {
        let (local, mapped) = (Flags::DEVICE_LOCAL, Flags::HOST_VISIBLE | Flags::HOST_COHERENT);
        let types = [Flags::empty(), local, mapped, mapped | Flags::HOST_CACHED, local | mapped];
        assert_eq!(choices(Place::Device, &types), [1, 4, 0, 2, 3]);
        assert_eq!(choices(Place::Upload, &types), [4, 2, 3]);
        assert_eq!(choices(Place::Readback, &types), [3, 2, 4]);
    }

    #[test]
    fn only_reads_use_memory_that_is_not_coherent() {
        let visible = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE;
        let types = [visible | Flags::HOST_COHERENT, visible | Flags::HOST_CACHED, Flags::LAZILY_ALLOCATED];
        assert_eq!(choices(Place::Readback, &types), [1, 0]);
        assert_eq!([Place::Upload, Place::Host].map(|place| choices(place, &types)), [[0], [0]]);
        assert_eq!(choices(Place::Device, &types), [0, 1]);
    }
}
