//! Which barrier each use of a resource needs.

use ash::vk::{self, AccessFlags as Access, ImageLayout as Layout, PipelineStageFlags as Stage};

/// One way of using a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub stages: Stage,
    pub access: Access,
}

const fn usage(stages: &[Stage], accesses: &[Access]) -> Usage {
    let (mut stage_bits, mut access_bits, mut index) = (0, 0, 0);
    while index < stages.len() {
        stage_bits |= stages[index].as_raw();
        index += 1;
    }
    index = 0;
    while index < accesses.len() {
        access_bits |= accesses[index].as_raw();
        index += 1;
    }
    Usage { stages: Stage::from_raw(stage_bits), access: Access::from_raw(access_bits) }
}

const WRITES: Access = usage(
    &[],
    &[
        Access::SHADER_WRITE,
        Access::COLOR_ATTACHMENT_WRITE,
        Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
        Access::TRANSFER_WRITE,
        Access::TRANSFORM_FEEDBACK_WRITE_EXT,
        Access::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT,
    ],
)
.access;

impl Usage {
    pub const SOURCE: Self = usage(&[Stage::TRANSFER], &[Access::TRANSFER_READ]);
    pub const TARGET: Self = usage(&[Stage::TRANSFER], &[Access::TRANSFER_WRITE]);
    pub const HOST: Self = usage(&[Stage::HOST], &[Access::HOST_READ]);
    pub const ANY_WRITE: Self = usage(&[Stage::ALL_COMMANDS], &[Access::MEMORY_WRITE]);
    pub const VERTICES: Self = usage(&[Stage::VERTEX_INPUT], &[Access::VERTEX_ATTRIBUTE_READ]);
    pub const INDICES: Self = usage(&[Stage::VERTEX_INPUT], &[Access::INDEX_READ]);
    pub const INDIRECT: Self = usage(&[Stage::DRAW_INDIRECT], &[Access::INDIRECT_COMMAND_READ]);
    pub const PREDICATE: Self = usage(&[Stage::CONDITIONAL_RENDERING_EXT], &[Access::CONDITIONAL_RENDERING_READ_EXT]);
    pub const FEEDBACK: Self = usage(&[Stage::TRANSFORM_FEEDBACK_EXT], &[Access::TRANSFORM_FEEDBACK_WRITE_EXT]);
    pub const FEEDBACK_COUNTER: Self = usage(
        &[Stage::TRANSFORM_FEEDBACK_EXT, Stage::DRAW_INDIRECT],
        &[Access::TRANSFORM_FEEDBACK_COUNTER_READ_EXT, Access::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT],
    );
    pub const COLOR: Self =
        usage(&[Stage::COLOR_ATTACHMENT_OUTPUT], &[Access::COLOR_ATTACHMENT_READ, Access::COLOR_ATTACHMENT_WRITE]);
    pub const DEPTH_STENCIL: Self = usage(
        &[Stage::EARLY_FRAGMENT_TESTS, Stage::LATE_FRAGMENT_TESTS],
        &[Access::DEPTH_STENCIL_ATTACHMENT_READ, Access::DEPTH_STENCIL_ATTACHMENT_WRITE],
    );

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { stages: self.stages | other.stages, access: self.access | other.access }
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.access.intersects(WRITES)
    }

    /// Whether it writes in a way that later draws must see. A shader's stores wait for the client's barrier.
    #[inline]
    fn writes_in_order(self) -> bool {
        self.access.intersects(WRITES & !Access::SHADER_WRITE)
    }
}

/// What has been done to a buffer, or to one level of a texture.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct History {
    /// Always undefined for a buffer.
    pub layout: Layout,
    /// The latest write or change of layout.
    write: Usage,
    /// The uses that can already see it.
    visible: Usage,
    /// The stages that have read since.
    readers: Stage,
    /// The latest render pass to use the resource, and the latest to write it.
    used_in: u64,
    written_in: u64,
}

/// A barrier that one resource needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dependency {
    pub before: Usage,
    pub after: Usage,
}

impl History {
    /// That of an image which needs no barrier before a use in this layout.
    pub fn settled(layout: Layout) -> Self {
        Self { layout, ..Self::default() }
    }

    #[inline]
    pub fn is_used_in(&self, pass: u64) -> bool {
        self.used_in == pass
    }

    #[inline]
    pub fn is_written_in(&self, pass: u64) -> bool {
        self.written_in == pass
    }

    /// Whether a transfer cannot be moved ahead of the render pass `pass`.
    #[inline]
    pub fn pins(&self, pass: u64, usage: Usage, layout: Layout) -> bool {
        self.used_in == pass && (usage.writes() || self.written_in == pass || layout != self.layout)
    }

    /// Whether a draw needs a barrier after earlier draws of the render pass `pass`, which must then be split.
    #[inline]
    pub fn splits(&self, pass: u64, usage: Usage, layout: Layout) -> bool {
        self.used_in == pass
            && (usage.writes_in_order()
                || (self.written_in == pass && self.write.writes_in_order())
                || layout != self.layout)
    }

    /// Notes a use, by the render pass `pass` or else outside any. Gives the barrier that must come first.
    #[inline]
    pub fn record(&mut self, usage: Usage, layout: Layout, pass: Option<u64>) -> Option<Dependency> {
        let dependency = if usage.writes() || layout != self.layout {
            self.record_write(usage, layout, pass)
        } else {
            self.record_read(usage, pass)
        };
        self.used_in = pass.unwrap_or(self.used_in);
        dependency
    }

    #[inline]
    fn record_read(&mut self, usage: Usage, pass: Option<u64>) -> Option<Dependency> {
        self.readers |= usage.stages;
        let after = self.visible.and(usage);
        // A barrier goes ahead of the pass, so it can do nothing about the pass's own writes.
        if self.write.stages.is_empty() || after == self.visible || pass == Some(self.written_in) {
            return None;
        }
        self.visible = after;
        Some(Dependency { before: self.write, after })
    }

    fn record_write(&mut self, usage: Usage, layout: Layout, pass: Option<u64>) -> Option<Dependency> {
        let before = Usage { stages: self.write.stages | self.readers, access: self.write.access };
        let is_needed = !before.stages.is_empty() || layout != self.layout;
        let write = Usage { stages: usage.stages, access: usage.access & WRITES };
        if pass == Some(self.used_in) {
            // Nothing separates this use from the earlier ones of its pass, so later ones must wait for them all.
            self.write = if pass == Some(self.written_in) { self.write.and(write) } else { write };
        } else {
            (self.write, self.readers) = (write, Stage::empty());
        }
        self.layout = layout;
        self.visible = if usage.writes() { Usage::default() } else { usage };
        if let Some(pass) = pass.filter(|_| usage.writes()) {
            self.written_in = pass;
        }
        is_needed.then_some(Dependency { before, after: usage })
    }
}

/// Barriers gathered into one command.
#[derive(Default)]
pub(crate) struct Barriers {
    before: Stage,
    after: Stage,
    memory: Option<(Access, Access)>,
    images: Vec<vk::ImageMemoryBarrier<'static>>,
}

// SAFETY: the image barriers' only pointers are their extension chains, which are null.
unsafe impl Send for Barriers {}

impl Barriers {
    pub fn is_empty(&self) -> bool {
        self.after.is_empty()
    }

    pub fn add(&mut self, dependency: Dependency) {
        self.add_stages(dependency);
        let (before, after) = self.memory.unwrap_or_default();
        self.memory = Some((before | dependency.before.access, after | dependency.after.access));
    }

    /// Adds a barrier that changes an image's layout.
    pub fn add_transition(
        &mut self,
        dependency: Dependency,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        [old, new]: [Layout; 2],
    ) {
        self.add_stages(dependency);
        self.images.push(
            vk::ImageMemoryBarrier::default()
                .src_access_mask(dependency.before.access)
                .dst_access_mask(dependency.after.access)
                .old_layout(old)
                .new_layout(new)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(image)
                .subresource_range(range),
        );
    }

    /// Adds a barrier that passes an image to or from another queue family.
    pub fn add_handover(&mut self, barrier: vk::ImageMemoryBarrier<'static>) {
        self.before |= Stage::ALL_COMMANDS;
        self.after |= Stage::ALL_COMMANDS;
        self.images.push(barrier);
    }

    /// Drops what is needless once the host has seen all earlier work finish: a fence makes its writes available, and
    /// a submission makes them visible to the device, though not to the host.
    pub fn skip_finished(&mut self) {
        if self.images.is_empty() && !self.after.contains(Stage::HOST) {
            (self.before, self.after, self.memory) = Default::default();
        }
    }

    fn add_stages(&mut self, dependency: Dependency) {
        self.before |= dependency.before.stages;
        self.after |= dependency.after.stages;
    }

    /// Records the barriers, and forgets them.
    ///
    /// # Safety
    /// `commands` must be recording, outside a render pass.
    pub unsafe fn record(&mut self, device: &ash::Device, commands: vk::CommandBuffer) {
        let memory = self.memory.take();
        let memory =
            memory.map(|(before, after)| vk::MemoryBarrier::default().src_access_mask(before).dst_access_mask(after));
        let before = if self.before.is_empty() { Stage::TOP_OF_PIPE } else { self.before };
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the caller vouches for the command buffer, and images outlive the batch that uses them.
        unsafe {
            device.cmd_pipeline_barrier(commands, before, self.after, flags, memory.as_slice(), &[], &self.images)
        };
        self.images.clear();
        (self.before, self.after) = Default::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: Layout = Layout::UNDEFINED;
    const STORE: Usage = usage(&[Stage::FRAGMENT_SHADER], &[Access::SHADER_WRITE]);

    #[test]
    fn each_kind_of_read_waits_once_for_a_write() {
        let mut history = History::default();
        assert_eq!(history.record(Usage::TARGET, NONE, None), None);
        let first = history.record(Usage::VERTICES, NONE, Some(1));
        assert_eq!(first, Some(Dependency { before: Usage::TARGET, after: Usage::VERTICES }));
        assert_eq!(history.record(Usage::VERTICES, NONE, Some(2)), None);
        assert!(history.record(Usage::INDICES, NONE, Some(2)).is_some());
    }

    #[test]
    fn a_write_waits_for_readers_and_stays_behind_their_pass() {
        let mut history = History::default();
        history.record(Usage::VERTICES, NONE, Some(1));
        assert!(history.pins(1, Usage::TARGET, NONE));
        assert!(!history.pins(1, Usage::SOURCE, NONE) && !history.pins(2, Usage::TARGET, NONE));
        assert_eq!(history.record(Usage::TARGET, NONE, None).unwrap().before.stages, Stage::VERTEX_INPUT);
    }

    #[test]
    fn after_finished_work_only_the_host_and_layouts_need_a_barrier() {
        let remains = |add: &dyn Fn(&mut Barriers)| {
            let mut barriers = Barriers::default();
            add(&mut barriers);
            barriers.skip_finished();
            !barriers.is_empty()
        };
        let before = |after| Dependency { before: Usage::TARGET, after };
        assert!(!remains(&|barriers| barriers.add(before(Usage::VERTICES))));
        assert!(remains(&|barriers| barriers.add(before(Usage::HOST))));
        let (image, range) = Default::default();
        assert!(remains(&|barriers| barriers.add_transition(
            before(Usage::COLOR),
            image,
            range,
            [NONE, Layout::GENERAL]
        )));
    }

    #[test]
    fn captured_vertices_split_a_pass_but_stores_wait_for_the_next() {
        let (mut captured, mut stored) = (History::default(), History::default());
        captured.record(Usage::FEEDBACK, NONE, Some(1));
        assert!(captured.splits(1, Usage::VERTICES, NONE));
        stored.record(STORE, NONE, Some(1));
        assert!(!stored.splits(1, Usage::VERTICES, NONE));
        assert_eq!(stored.record(Usage::VERTICES, NONE, Some(1)), None);
        assert_eq!(stored.record(Usage::VERTICES, NONE, Some(2)).unwrap().before, STORE);
    }
}
