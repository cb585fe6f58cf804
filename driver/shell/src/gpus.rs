//! The machine's GPUs, and which of them a program gets. docs/gpus.md has the rules.

use crate::{BackendName, Host, drivers};
use mgpipe_backend::Options;
use mgpipe_transport::{Gpu, Request};
use std::cell::OnceCell;

/// The GPU to open.
pub enum Wanted {
    /// This one, or none.
    Named(Gpu),
    /// The one with the display's node, or else the strongest.
    Usual { display: Option<u64> },
}

impl Wanted {
    pub fn is_named(&self) -> bool {
        matches!(self, Self::Named(_))
    }

    /// Whether `gpu` is the very one.
    pub fn is(&self, gpu: &Gpu) -> bool {
        match self {
            Self::Named(named) => named.is_same(gpu),
            Self::Usual { display } => display.is_some_and(|node| gpu.has_node(node)),
        }
    }

    /// Whether `gpu` only stands in for the display's, which another driver may have.
    pub fn is_missed_by(&self, gpu: &Gpu) -> bool {
        matches!(self, Self::Usual { display: Some(_) }) && !self.is(gpu)
    }

    pub fn best_of(&self, gpus: &[Gpu]) -> Option<usize> {
        const PREFERENCE: [u32; 5] = [Gpu::DISCRETE, Gpu::INTEGRATED, Gpu::VIRTUAL, Gpu::UNKNOWN, Gpu::SOFTWARE];
        let rank = |gpu: &Gpu| (!self.is(gpu), PREFERENCE.iter().position(|&kind| kind == gpu.kind), place(gpu));
        let allowed = gpus.iter().enumerate().filter(|(_, gpu)| !self.is_named() || self.is(gpu));
        allowed.min_by_key(|(_, gpu)| rank(gpu)).map(|(index, _)| index)
    }
}

/// The order of the list. It is no driver's, since those change with the display and with `DRI_PRIME`.
fn place(gpu: &Gpu) -> impl Ord + use<> {
    (gpu.is_software(), gpu.nodes().next().unwrap_or(u64::MAX), gpu.bus.clone(), gpu.uuid.clone())
}

/// The machine's GPUs. Listing them starts every driver, so that waits until it is needed.
pub struct Gpus<'a> {
    host: &'a dyn Host,
    list: OnceCell<Vec<Gpu>>,
}

impl<'a> Gpus<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Self { host, list: OnceCell::new() }
    }

    pub fn list(&self) -> &[Gpu] {
        self.list.get_or_init(|| {
            let mut all = Vec::new();
            drivers::gpus(self.host, BackendName::Vulkan).into_iter().for_each(|gpu| merge(&mut all, gpu));
            for gpu in drivers::gpus(self.host, BackendName::Gles) {
                if !gpu.name.is_empty() || all.iter().any(|known| known.is_same(&gpu)) {
                    merge(&mut all, gpu);
                } else if let Some(name) = self.name_by_opening(&gpu) {
                    all.push(Gpu { name, ..gpu });
                }
            }
            all.sort_by_key(place);
            all
        })
    }

    /// `None` for a device that cannot draw, such as a display controller.
    fn name_by_opening(&self, gpu: &Gpu) -> Option<String> {
        let open =
            drivers::open(self.host, BackendName::Gles, &Wanted::Named(gpu.clone()), &Options::default()).ok()?;
        (open.gpu.is_software() == gpu.is_software()).then_some(open.gpu.name)
    }

    /// What a client asks for, or else what the server's own settings do.
    pub fn wanted(&self, request: &Request) -> Result<Wanted, String> {
        let usual = Wanted::Usual {
            display: Some(request.display_gpu).filter(|&node| node != 0).or_else(|| self.host.display_gpu()),
        };
        let own = self.host.settings();
        let (device, prime) = match (&*request.device, &*request.prime) {
            ("", "") => (own.device.as_deref().unwrap_or_default(), own.prime.as_deref().unwrap_or_default()),
            asked => asked,
        };
        if !device.is_empty() {
            let found = named(self.list(), device).cloned().map(Wanted::Named);
            return found.ok_or_else(|| format!("there is no GPU {device:?}; {}", summary(self.list())));
        }
        let prime = prime.strip_suffix('!').unwrap_or(prime);
        if matches!(prime, "" | "0") {
            return Ok(usual);
        }
        // A desktop sets it for a whole session, so it must not keep a program from starting.
        Ok(offloaded(self.list(), prime, &usual).cloned().map(Wanted::Named).unwrap_or_else(|| {
            tracing::warn!(
                "DRI_PRIME is {prime:?}, which names no GPU, so the default is used; {}",
                summary(self.list())
            );
            usual
        }))
    }

    /// What a client is told: the GPU that it has, among all the others if it asked.
    pub fn describe(&self, chosen: Gpu, request: &Request) -> Vec<Gpu> {
        let mut all = if request.lists_gpus { self.list().to_vec() } else { Vec::new() };
        match all.iter_mut().find(|known| known.is_same(&chosen)) {
            Some(known) => known.is_chosen = true,
            None => all.push(Gpu { is_chosen: true, ..chosen }),
        }
        all
    }
}

/// Adds a GPU to a list, or what is new of it to its entry.
fn merge(all: &mut Vec<Gpu>, gpu: Gpu) {
    let Some(known) = all.iter_mut().find(|known| known.is_same(&gpu)) else { return all.push(gpu) };
    if !known.backends.contains(&gpu.backends) {
        known.backends.extend([", ", &gpu.backends]);
    }
    if known.nodes().next().is_none() {
        (known.primary_node, known.render_node) = (gpu.primary_node, gpu.render_node);
    }
    if known.bus.is_empty() {
        known.bus = gpu.bus;
    }
}

fn summary(gpus: &[Gpu]) -> String {
    let each: Vec<_> = gpus.iter().enumerate().map(|(number, gpu)| format!("{number} is {}", gpu.name)).collect();
    if each.is_empty() { "no driver lists any".into() } else { each.join(", ") }
}

/// The GPU that `--device` means.
fn named<'a>(gpus: &'a [Gpu], text: &str) -> Option<&'a Gpu> {
    /// A longer number, such as 4090, is part of a name.
    const INDEX_DIGITS: usize = 2;
    if let Some(number) = text.parse::<usize>().ok().filter(|_| text.len() <= INDEX_DIGITS) {
        return gpus.get(number);
    }
    let words = text.to_lowercase();
    at_address(gpus, text)
        .or_else(|| gpus.iter().find(|gpu| gpu.name.to_lowercase() == words))
        .or_else(|| gpus.iter().find(|gpu| gpu.name.to_lowercase().contains(&words)))
}

/// The GPU that `DRI_PRIME` means.
fn offloaded<'a>(gpus: &'a [Gpu], text: &str, usual: &Wanted) -> Option<&'a Gpu> {
    let Ok(number) = text.parse::<usize>() else { return at_address(gpus, text) };
    let default = usual.best_of(gpus);
    let mut others = gpus.iter().enumerate().filter(|&(index, gpu)| Some(index) != default && !gpu.is_software());
    others.nth(number.checked_sub(1)?).map(|(_, gpu)| gpu)
}

/// The GPU at a node, at a place on a bus or with a UUID, or the first with `VENDOR:DEVICE` or `VENDOR:*`.
fn at_address<'a>(gpus: &'a [Gpu], text: &str) -> Option<&'a Gpu> {
    let id = |digits: &str| u16::from_str_radix(digits.trim_start_matches("0x"), 16).ok();
    let ids = text.split_once(':').and_then(|(vendor, device)| match device {
        "*" => Some(format!("{:04x}:", id(vendor)?)),
        _ => Some(format!("{:04x}:{:04x}", id(vendor)?, id(device)?)),
    });
    // udev and lspci part the numbers of a bus with other marks than Mesa does.
    let address = text.replace([':', '.'], "_");
    gpus.iter().find(|gpu| {
        ids.as_ref().is_some_and(|ids| gpu.ids.starts_with(ids))
            || gpu.addresses().any(|own| own.eq_ignore_ascii_case(&address))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use mgpipe_transport::control::device_number;

    fn machine() -> Vec<Gpu> {
        let card = |index: u64, name: &str, kind, ids: &str| Gpu {
            name: name.into(),
            kind,
            primary_node: device_number(226, index),
            render_node: device_number(226, 128 + index),
            bus: format!("pci-0000_0{index}_00_0"),
            ids: ids.into(),
            ..Gpu::default()
        };
        vec![
            card(0, "Intel UHD 630", Gpu::INTEGRATED, "8086:3e92"),
            card(1, "NVIDIA RTX 4090 Ti", Gpu::DISCRETE, "10de:2684"),
            card(2, "NVIDIA RTX 4090", Gpu::DISCRETE, "10de:06ab"),
            Gpu { name: "llvmpipe (LLVM 15)".into(), kind: Gpu::SOFTWARE, ..Gpu::default() },
        ]
    }

    fn number(gpus: &[Gpu], found: Option<&Gpu>) -> Option<usize> {
        gpus.iter().position(|gpu| Some(gpu) == found)
    }

    #[test]
    fn a_device_is_a_number_an_address_or_part_of_a_name() {
        let gpus = machine();
        for (text, wanted) in [
            ("2", Some(2)),
            ("4", None),
            ("630", Some(0)),
            ("rtx", Some(1)),
            ("nvidia rtx 4090", Some(2)),
            ("/dev/dri/card2", Some(2)),
            ("/dev/dri/renderD129", Some(1)),
            ("pci-0000:02:00.0", Some(2)),
            ("Software", Some(3)),
            ("radeon", None),
        ] {
            assert_eq!(number(&gpus, named(&gpus, text)), wanted, "{text}");
        }
    }

    #[test]
    fn prime_counts_the_gpus_other_than_the_displays() {
        let gpus = machine();
        for (display, text, wanted) in [
            (Some(0), "1", Some(1)),
            (Some(0), "2", Some(2)),
            (Some(0), "3", None),
            (Some(1), "1", Some(0)),
            (None, "2", Some(2)),
            (None, "pci-0000_00_00_0", Some(0)),
            (None, "10DE:6ab", Some(2)),
            (None, "0x10de:*", Some(1)),
            (None, "1002:73bf", None),
            (None, "-1", None),
        ] {
            let usual = Wanted::Usual { display: display.map(|minor| device_number(226, minor)) };
            assert_eq!(number(&gpus, offloaded(&gpus, text, &usual)), wanted, "{text}");
        }
    }

    #[test]
    fn two_drivers_of_one_gpu_make_one_entry() {
        let on = |backend: &str, gpu| Gpu { backends: backend.into(), ..gpu };
        let twin = |uuid| Gpu { name: "NVIDIA H200".into(), ..Gpu::default() }.with_uuid([uuid; 16]);
        let by_node = Gpu { render_node: device_number(226, 128), ..Gpu::default() };
        let software = Gpu { kind: Gpu::SOFTWARE, ..Gpu::default() };
        let mut all = Vec::new();
        machine()
            .into_iter()
            .skip(3)
            .chain([machine().remove(0), twin(1), twin(2)])
            .for_each(|gpu| merge(&mut all, on("vulkan", gpu)));
        [twin(2), by_node, software].into_iter().for_each(|gpu| merge(&mut all, on("gles", gpu)));
        let backends: Vec<_> = all.iter().map(|gpu| &*gpu.backends).collect();
        assert_eq!(backends, ["vulkan, gles", "vulkan, gles", "vulkan", "vulkan, gles"]);
    }
}
