//! The host's own drivers: the GPUs that each has, and opening a back end on one.

use crate::{BackendName, Choice, Host, gpus::Wanted};
use mgpipe_backend::{Backend, Options};
use mgpipe_gles::HostDevice;
use mgpipe_transport::Gpu;
use std::ffi::{CStr, c_void};

const NOT_THERE: &str = "its driver does not have that GPU";

/// One of the system's EGL drivers: it gives the address of any EGL or GL function, or null.
pub type EglDriver = Box<dyn Fn(&CStr) -> *const c_void>;

/// A back end that is open, and its GPU.
pub struct Open {
    pub backend: Box<dyn Backend>,
    pub gpu: Gpu,
}

/// Opens one back end, or says why it cannot be used.
pub fn open(host: &dyn Host, name: BackendName, wanted: &Wanted, options: &Options) -> Result<Open, String> {
    let opened = match name {
        BackendName::Vulkan => first_success(vulkan_drivers(host).map(|driver| {
            let driver = driver?;
            let mut gpus = driver.gpus();
            let index = wanted.best_of(&gpus).ok_or(NOT_THERE)?;
            let backend = driver.open(index, options).map_err(|error| error.to_string())?;
            Ok(Open { backend, gpu: gpus.swap_remove(index) })
        })),
        BackendName::Gles => open_gles(host, wanted, options),
    };
    opened.map(|Open { backend, gpu }| Open { backend, gpu: completed(host, name, gpu) })
}

/// The GPUs that a back end's drivers have.
pub fn gpus(host: &dyn Host, name: BackendName) -> Vec<Gpu> {
    let found = match name {
        BackendName::Vulkan => vulkan_drivers(host).flatten().next().map(|driver| driver.gpus()).unwrap_or_default(),
        BackendName::Gles => host.egl_drivers().flatten().flat_map(|driver| egl_gpus(&driver)).collect(),
    };
    found.into_iter().map(|gpu| completed(host, name, gpu)).collect()
}

fn completed(host: &dyn Host, name: BackendName, gpu: Gpu) -> Gpu {
    host.locate(Gpu { backends: name.name().into(), ..gpu })
}

fn vulkan_drivers(host: &dyn Host) -> impl Iterator<Item = Result<mgpipe_vulkan::Driver, String>> {
    let hidden = std::iter::once_with(|| host.hidden_vulkan_driver()).flatten().map(Ok);
    [host.vulkan()].into_iter().chain(hidden).map(|entry| {
        // SAFETY: a `Host` vouches for the function.
        unsafe { mgpipe_vulkan::Driver::load(entry?) }.map_err(|error| error.to_string())
    })
}

fn egl_devices(driver: &EglDriver) -> Vec<(HostDevice, Gpu)> {
    // SAFETY: a `Host` vouches for the functions.
    unsafe { HostDevice::all(driver).into_iter().map(|device| (device, device.identify(driver))).collect() }
}

fn egl_gpus(driver: &EglDriver) -> Vec<Gpu> {
    egl_devices(driver).into_iter().map(|(_, gpu)| gpu).collect()
}

fn open_gles(host: &dyn Host, wanted: &Wanted, options: &Options) -> Result<Open, String> {
    let open = |driver: &EglDriver, device| {
        // SAFETY: a `Host` vouches for the functions, and the device is the driver's own.
        let opened = unsafe { mgpipe_gles::open(driver, device, options) };
        opened.map(|(backend, gpu)| Open { backend, gpu }).map_err(|error| error.to_string())
    };
    let open_wanted = |driver: Result<EglDriver, String>| {
        let driver = driver?;
        let devices = egl_devices(&driver);
        let (device, _) = devices.iter().find(|(_, gpu)| wanted.is(&host.locate(gpu.clone()))).ok_or(NOT_THERE)?;
        // With no choice to make, a driver's own settings, such as `LIBGL_ALWAYS_SOFTWARE`, keep their say.
        let has_choice = wanted.is_named() || devices.iter().filter(|(_, gpu)| !gpu.is_software()).count() > 1;
        open(&driver, has_choice.then_some(*device))
    };
    let open_any = || first_on_hardware(host.egl_drivers().map(|driver| open(&driver?, None)));
    match wanted {
        Wanted::Named(_) => first_success(host.egl_drivers().map(open_wanted)),
        Wanted::Usual { display: None } => open_any(),
        Wanted::Usual { .. } => {
            let mut on_display = host.egl_drivers().flat_map(open_wanted);
            on_display.find(|open| !open.gpu.is_software()).map_or_else(open_any, Ok)
        }
    }
}

/// The first attempt that works, or the reasons why none did.
fn first_success<T>(attempts: impl Iterator<Item = Result<T, String>>) -> Result<T, String> {
    let mut reasons = Vec::new();
    for attempt in attempts {
        match attempt {
            Ok(success) => return Ok(success),
            Err(reason) if reasons.contains(&reason) => {}
            Err(reason) => reasons.push(reason),
        }
    }
    Err(reasons.join("; "))
}

/// The first attempt that opens a GPU, or else the first that works.
fn first_on_hardware(attempts: impl Iterator<Item = Result<Open, String>>) -> Result<Open, String> {
    let mut lesser = Vec::new();
    for attempt in attempts {
        match attempt {
            Ok(open) if !open.backend.traits().is_software => return Ok(open),
            other => lesser.push(other),
        }
    }
    first_success(lesser.into_iter())
}
