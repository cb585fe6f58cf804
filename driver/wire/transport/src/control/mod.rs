//! The control plane's messages. `control.fbs` is their schema.

mod gpu;
mod messages;
mod table;

use std::ops::RangeInclusive;
use std::time::Duration;

use mgpipe_core::capabilities::{Capabilities, Features};
use mgpipe_core::limits::PROTOCOL_VERSION;
use zerocopy::{Immutable, IntoBytes, TryFromBytes};

pub use gpu::{device_number, split_device_number};
pub use messages::*;
pub use table::Message;

/// The protocol versions that this build speaks.
pub const VERSIONS: RangeInclusive<u32> = 1..=PROTOCOL_VERSION;

/// How often a server on a stream shows that it is alive, however long its frames take.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);

/// A stream that has been silent for this long, which is four heartbeats, has been cut.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(8);

/// What a client asks of the server that it is about to use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The back end's name, or nothing to leave the choice to the server.
    pub backend: String,
    /// A GPU's number, its address or part of its name, or nothing to leave the choice to the server.
    pub device: String,
    /// The value of `DRI_PRIME`, which counts if no device is named.
    pub prime: String,
    /// The number of a node of the GPU that drives the program's display, or 0.
    pub display_gpu: u64,
    /// Whether to describe every GPU, and not only the one in use.
    pub lists_gpus: bool,
    /// The `MGPIPE_DISABLE` list.
    pub disabled: String,
    /// The program's name, for the server's status.
    pub program: String,
}

/// The device behind a link.
#[derive(Clone, Debug)]
pub struct Device {
    /// `vulkan` or `gles`.
    pub backend: String,
    /// The link's name, such as `spawn`. It is for display, never for decisions.
    pub topology: String,
    /// The host driver's name for the device.
    pub name: String,
    /// What confines the server's process. It is for display too.
    pub sandbox: String,
    /// The GPU, or all of the server's if they were asked for. An older server names none.
    pub gpus: Vec<Gpu>,
    /// What the device can do.
    pub capabilities: Capabilities,
}

impl Device {
    /// The GPU in use.
    pub fn gpu(&self) -> Gpu {
        let by_name = || Gpu { name: self.name.clone(), is_chosen: true, ..Gpu::default() };
        self.gpus.iter().find(|gpu| gpu.is_chosen).cloned().unwrap_or_else(by_name)
    }
}

/// The catalogues that a link carries. Ends that differ refuse each other before any record is read.
#[derive(Clone, Debug)]
pub struct Protocol {
    /// A name of the driver's own.
    pub name: &'static str,
    /// The versions that this end speaks.
    pub versions: RangeInclusive<u32>,
}

impl Protocol {
    /// mgpipe's own.
    pub const GRAPHICS: Self = Self { name: "", versions: VERSIONS };

    pub fn hello(&self, request: Request, offers_memory: bool) -> Hello {
        let Request { backend, device, prime, display_gpu, lists_gpus, disabled, program } = request;
        let (protocol, (oldest_version, newest_version)) = (self.name.into(), self.versions.clone().into_inner());
        Hello {
            protocol,
            oldest_version,
            newest_version,
            offers_memory,
            backend,
            disabled,
            program,
            device,
            prime,
            display_gpu,
            lists_gpus,
        }
    }

    /// The newest version that both ends speak.
    pub fn agree(&self, hello: &Hello) -> Result<u32, Refuse> {
        if hello.protocol != self.name {
            return Err(Refuse { cause: Refuse::OTHER, reason: Self::mismatch(self.name, &hello.protocol) });
        }
        let (ours, theirs) = (self.versions.clone().into_inner(), (hello.oldest_version, hello.newest_version));
        Some(ours.1.min(theirs.1)).filter(|&newest| newest >= ours.0.max(theirs.0)).ok_or_else(|| {
            let [ours, theirs] = [ours, theirs].map(|(oldest, newest)| format!("{oldest} to {newest}"));
            let reason = format!("the server speaks protocol versions {ours}, and the client {theirs}");
            Refuse { cause: Refuse::VERSION, reason }
        })
    }

    pub(crate) fn mismatch(server: &str, client: &str) -> String {
        let [server, client] = [server, client].map(|name| if name.is_empty() { "graphics" } else { name });
        format!("the server speaks the {server} protocol, and the client the {client} protocol")
    }
}

impl Hello {
    /// That of a graphics client.
    pub fn new(request: Request, offers_memory: bool) -> Self {
        Protocol::GRAPHICS.hello(request, offers_memory)
    }

    pub fn into_request(self) -> Request {
        let Self { backend, device, prime, display_gpu, lists_gpus, disabled, program, .. } = self;
        Request { backend, device, prime, display_gpu, lists_gpus, disabled, program }
    }
}

impl Refuse {
    pub const OTHER: u32 = 0;
    pub const VERSION: u32 = 1;
    pub const BACKEND: u32 = 2;
}

impl Welcome {
    /// Describes the device of a server that has just been opened.
    pub fn to(device: Device, version: u32) -> Self {
        let Device { backend, name, sandbox, gpus, capabilities, .. } = device;
        let gpus = Gpu::encode_all(&gpus);
        Self { version, backend, device: name, sandbox, gpus, ..Self::default() }.with_capabilities(&capabilities)
    }

    /// What the client learns, unless the capabilities are impossible.
    pub fn into_device(self, topology: &str) -> Option<Device> {
        let (capabilities, gpus) = (self.capabilities()?, Gpu::decode_all(&self.gpus)?);
        // Release 0.1.0 had none, and does not say so.
        let sandbox = if self.sandbox.is_empty() { "off".into() } else { self.sandbox };
        Some(Device {
            backend: self.backend,
            topology: topology.into(),
            name: self.device,
            sandbox,
            gpus,
            capabilities,
        })
    }

    pub fn with_capabilities(self, capabilities: &Capabilities) -> Self {
        Self {
            features: capabilities.features.bits(),
            limits: capabilities.limits.as_bytes().to_vec(),
            formats: capabilities.formats.as_bytes().to_vec(),
            vertex_formats: capabilities.vertex_formats.as_bytes().to_vec(),
            ..self
        }
    }

    /// The capabilities that both ends know of.
    pub fn capabilities(&self) -> Option<Capabilities> {
        Some(Capabilities {
            features: Features::from_bits_truncate(self.features),
            limits: read_resized(&self.limits)?,
            formats: read_resized(&self.formats)?,
            vertex_formats: read_resized(&self.vertex_formats)?,
        })
    }
}

/// Reads a record that an older peer sends shorter, and a newer one longer.
fn read_resized<T: TryFromBytes + Immutable>(bytes: &[u8]) -> Option<T> {
    let mut bytes = bytes.to_vec();
    bytes.resize(size_of::<T>(), 0);
    T::try_read_from_bytes(&bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes are those of release 0.1.0. A message that has gained a field must still read them.
    #[test]
    fn each_message_keeps_its_kind_and_its_bytes() {
        #[track_caller]
        fn check<M: Message + PartialEq + std::fmt::Debug>(message: M, kind: u32, hexadecimal: &str) {
            let byte = |start: usize| u8::from_str_radix(&hexadecimal[start..start + 2], 16).unwrap();
            let bytes: Vec<_> = (0..hexadecimal.len()).step_by(2).map(byte).collect();
            assert_eq!((M::KIND, M::decode(&message.encode())), (kind, M::decode(&bytes)));
            assert_eq!(M::decode(&bytes), Ok(message));
        }
        let hello_bytes = "\
             1400000010001c001800140013000c000800040010000000180000002000000024000000000000010200000001000000\
             050000006765617273000000000000000000000004000000676c657300000000";
        let (backend, disabled, program) = ("gles".into(), String::new(), "gears".into());
        check(
            Hello {
                oldest_version: 1,
                newest_version: 2,
                offers_memory: true,
                backend,
                disabled,
                program,
                ..Hello::default()
            },
            16,
            hello_bytes,
        );
        let welcome_bytes = "\
             20000000000000000000160030002c002b00240020001c0010000c0008000400160000002c0000002c00000030000000\
             050000000001000000000000280000002c00000034000000000000000100000000000000010000000400000003000000\
             0102030003000000677075000600000076756c6b616e00000300000074637000";
        let welcome = Welcome {
            version: 1,
            shares_memory: false,
            why_not_shared: "tcp".into(),
            backend: "vulkan".into(),
            device: "gpu".into(),
            features: 1 << 40 | 5,
            limits: vec![1, 2, 3],
            formats: vec![4],
            ..Welcome::default()
        };
        check(welcome, 17, welcome_bytes);
        check(
            Refuse { cause: Refuse::BACKEND, reason: "none".into() },
            18,
            "0c00000008000c0008000400080000000800000002000000040000006e6f6e6500000000",
        );
        check(
            Fault { by_client: true, reason: "bad".into() },
            19,
            "0c00000008000c000b0004000800000008000000000000010300000062616400",
        );
        check(Heartbeat { is_answer: false }, 20, "0c00000000000600080007000600000000000000");
        check(Blob { length: 4096 }, 21, "0c00000000000600080004000600000000100000");
    }

    #[test]
    fn capabilities_cross_between_ends_of_different_ages() {
        let mut capabilities = Capabilities { features: Features::COMPUTE, ..Capabilities::default() };
        capabilities.limits.texture_size = 4096;
        let mut welcome = Welcome::default().with_capabilities(&capabilities);
        welcome.limits.extend([7; 8]);
        welcome.formats.truncate(2);
        assert_eq!(Welcome::decode(&welcome.encode()).unwrap().capabilities(), Some(capabilities));
    }

    #[test]
    fn appended_fields_are_skipped_and_missing_ones_are_defaults() {
        table::messages! {
            18 Older { cause: u32 }
            18 Newer { cause: u32, reason: String, retry: bool }
        }
        let newer = Newer { cause: 2, reason: "full\x1b[2J\n".into(), retry: true };
        assert_eq!(Refuse::decode(&newer.encode()), Ok(Refuse { cause: 2, reason: "full [2J ".into() }));
        assert_eq!(Refuse::decode(&Older { cause: 1 }.encode()), Ok(Refuse { cause: 1, reason: String::new() }));
    }

    #[test]
    fn damaged_messages_are_refused_or_read_but_never_panic() {
        let bytes = Hello::new(Request { backend: "gles".into(), ..Request::default() }, true).encode();
        let damaged = (0..bytes.len()).flat_map(|index| [0, 1, 0x7f, 0xff].map(|value| (index, value)));
        let refused = damaged.filter(|&(index, value)| {
            let mut bytes = bytes.clone();
            bytes[index] = value;
            Hello::decode(&bytes).is_err()
        });
        assert!(refused.count() > bytes.len());
    }

    #[test]
    fn the_newest_common_version_is_chosen() {
        let common = |oldest_version, newest_version| {
            Protocol::GRAPHICS.agree(&Hello { oldest_version, newest_version, ..Hello::default() }).ok()
        };
        assert_eq!(common(1, u32::MAX), Some(PROTOCOL_VERSION));
        assert_eq!(common(PROTOCOL_VERSION + 1, u32::MAX), None);
        assert_eq!(common(0, 0), None);
    }
}
