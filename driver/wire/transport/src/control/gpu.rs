//! A GPU's identity, which is the same through either API and at both ends of a link.

use mgpipe_core::frame;

use super::{Gpu, Message};

/// The major number of every node in `/dev/dri`.
const DRM_MAJOR: u64 = 226;

/// As Linux's `makedev`.
pub const fn device_number(major: u64, minor: u64) -> u64 {
    (major & !0xfff) << 32 | (major & 0xfff) << 8 | (minor & !0xff) << 12 | minor & 0xff
}

/// A device number's major and minor parts.
pub const fn split_device_number(number: u64) -> (u64, u64) {
    (number >> 32 & 0xffff_f000 | number >> 8 & 0xfff, number >> 12 & 0xffff_ff00 | number & 0xff)
}

/// The name that the kernel gives a node.
fn node_file(node: u64, stem: &str) -> Option<String> {
    let (major, minor) = split_device_number(node);
    (major == DRM_MAJOR).then(|| format!("/dev/dri/{stem}{minor}"))
}

impl Gpu {
    pub const UNKNOWN: u32 = 0;
    pub const DISCRETE: u32 = 1;
    pub const INTEGRATED: u32 = 2;
    pub const VIRTUAL: u32 = 3;
    pub const SOFTWARE: u32 = 4;

    pub fn kind_name(&self) -> Option<&'static str> {
        ["discrete", "integrated", "virtual", "software"].get(self.kind.checked_sub(1)? as usize).copied()
    }

    pub fn is_software(&self) -> bool {
        self.kind == Self::SOFTWARE
    }

    pub fn with_uuid(self, uuid: [u8; 16]) -> Self {
        let number = Some(u128::from_be_bytes(uuid)).filter(|&number| number != 0);
        Self { uuid: number.map(|number| format!("{number:032x}")).unwrap_or_default(), ..self }
    }

    pub fn nodes(&self) -> impl Iterator<Item = u64> + use<> {
        [self.render_node, self.primary_node].into_iter().filter(|&node| node != 0)
    }

    pub fn has_node(&self, node: u64) -> bool {
        self.nodes().any(|own| own == node)
    }

    pub fn primary_file(&self) -> Option<String> {
        node_file(self.primary_node, "card")
    }

    pub fn render_file(&self) -> Option<String> {
        node_file(self.render_node, "renderD")
    }

    /// The texts that name it exactly, the most particular first.
    pub fn addresses(&self) -> impl Iterator<Item = String> + use<> {
        let software = self.is_software().then(|| "software".into());
        let all = [software, self.render_file(), self.primary_file(), Some(self.bus.clone()), Some(self.uuid.clone())];
        all.into_iter().flatten().filter(|address| !address.is_empty())
    }

    /// Whether two drivers describe one GPU. All that draw on the processors count as one.
    pub fn is_same(&self, other: &Self) -> bool {
        let compare = |ours: &str, theirs: &str| (!ours.is_empty() && !theirs.is_empty()).then_some(ours == theirs);
        if self.is_software() || other.is_software() {
            self.kind == other.kind
        } else if self.nodes().count() != 0 && other.nodes().count() != 0 {
            self.nodes().any(|node| other.has_node(node))
        } else {
            let by_address = compare(&self.uuid, &other.uuid).or_else(|| compare(&self.bus, &other.bus));
            // A GL renderer's name often has more in it than Vulkan's.
            by_address.unwrap_or_else(|| self.name.contains(&other.name) || other.name.contains(&self.name))
        }
    }

    pub(super) fn encode_all(gpus: &[Self]) -> Vec<u8> {
        let framed = |table: Vec<u8>| [&frame::header(table.len() as u32)[..], &table].concat();
        gpus.iter().map(Self::encode).flat_map(framed).collect()
    }

    pub(super) fn decode_all(mut bytes: &[u8]) -> Option<Vec<Self>> {
        let mut gpus = Vec::new();
        while !bytes.is_empty() {
            let frame::Split { body, rest } = frame::split(bytes, bytes.len()).ok()??;
            gpus.push(Self::decode(body).ok()?);
            bytes = rest;
        }
        Some(gpus)
    }
}
