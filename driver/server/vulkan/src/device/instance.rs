//! The Vulkan instance, the validation layer, and the devices to choose from.

use crate::error::{Checked, OpenError};
use ash::{ext, vk};
use mgpipe_backend::{Failure, Gpu, Result, device_number};
use std::{
    ffi::{CStr, c_void},
    sync::OnceLock,
};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Warnings about what GL allows and Vulkan defines: an output that nothing takes is dropped, and one of another type
/// than its attachment writes undefined values.
const HARMLESS_WARNINGS: [&CStr; 4] = [
    c"UNASSIGNED-CoreValidation-Shader-OutputNotConsumed",
    c"UNASSIGNED-CoreValidation-Shader-InterfaceTypeMismatch",
    // Later versions of the layer use these names.
    c"Undefined-Value-ShaderOutputNotConsumed",
    c"Undefined-Value-ShaderFragmentOutputMismatch",
];

pub(crate) struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    messenger: vk::DebugUtilsMessengerEXT,
    /// The validation layer's first message. It is boxed since the layer keeps its address.
    complaint: Box<OnceLock<String>>,
}

/// A physical device that can run the back end.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub physical: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    pub family: u32,
    pub timestamp_bits: u32,
}

impl Instance {
    pub fn new(entry: ash::Entry, validate: bool) -> std::result::Result<Self, OpenError> {
        let mut extensions = Vec::new();
        let application = vk::ApplicationInfo::default().engine_name(c"mgpipe").api_version(vk::API_VERSION_1_1);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut validation = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        if validate {
            extensions.extend([ext::debug_utils::NAME.as_ptr(), ext::validation_features::NAME.as_ptr()]);
            info = info.enabled_layer_names(&layers).push_next(&mut validation);
        }
        // SAFETY: the description outlives the call.
        let raw = match unsafe { entry.create_instance(&info.enabled_extension_names(&extensions), None) } {
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) if validate => return Err(OpenError::NoValidationLayer),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => return Err(OpenError::NoDevice),
            other => other.during("vkCreateInstance")?,
        };
        let mut instance =
            Self { entry, raw, messenger: vk::DebugUtilsMessengerEXT::null(), complaint: Box::default() };
        if validate {
            instance.listen()?;
        }
        Ok(instance)
    }

    fn listen(&mut self) -> std::result::Result<(), OpenError> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(on_message))
            .user_data((&raw const *self.complaint).cast_mut().cast());
        let debug = ext::debug_utils::Instance::new(&self.entry, &self.raw);
        // SAFETY: the extension is enabled, and the complaint outlives the messenger.
        self.messenger =
            unsafe { debug.create_debug_utils_messenger(&info, None) }.during("vkCreateDebugUtilsMessengerEXT")?;
        Ok(())
    }

    /// Fails once the validation layer has said anything.
    pub fn check_validation(&self) -> Result {
        match self.complaint.get() {
            Some(message) => Err(Failure::DeviceLost(format!("the validation layer objects: {message}").into())),
            None => Ok(()),
        }
    }

    /// The usable devices, of which there is at least one.
    pub fn candidates(&self) -> std::result::Result<Vec<Candidate>, OpenError> {
        // SAFETY: the instance is live.
        let devices = match unsafe { self.raw.enumerate_physical_devices() } {
            // The loader says this when every driver has found nothing.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => return Err(OpenError::NoDevice),
            other => other.during("vkEnumeratePhysicalDevices")?,
        };
        let mut reasons = Vec::new();
        let examine = |physical| self.examine(physical).map_err(|reason| reasons.push(reason)).ok();
        match Vec::from_iter(devices.into_iter().filter_map(examine)) {
            usable if !usable.is_empty() => Ok(usable),
            _ if reasons.is_empty() => Err(OpenError::NoDevice),
            _ => Err(OpenError::Unsuitable(reasons.join("; "))),
        }
    }

    /// Which GPU a device is.
    pub fn identify(&self, Candidate { physical, properties, .. }: &Candidate) -> Gpu {
        // SAFETY: the device belongs to this instance.
        let offered = unsafe { self.raw.enumerate_device_extension_properties(*physical) }.unwrap_or_default();
        let offers = |name| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        let mut drm = vk::PhysicalDeviceDrmPropertiesEXT::default();
        let mut pci = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
        if offers(ext::physical_device_drm::NAME) {
            all = all.push_next(&mut drm);
        }
        let is_on_pci = offers(ext::pci_bus_info::NAME);
        if is_on_pci {
            all = all.push_next(&mut pci);
        }
        // SAFETY: the device has Vulkan 1.1, and each extension that is asked about.
        unsafe { self.raw.get_physical_device_properties2(*physical, &mut all) };

        let node = |has, major, minor| if has == vk::TRUE { device_number(major as u64, minor as u64) } else { 0 };
        let bus =
            || format!("pci-{:04x}_{:02x}_{:02x}_{}", pci.pci_domain, pci.pci_bus, pci.pci_device, pci.pci_function);
        // Khronos numbers the vendors that PCI does not, from 0x10000.
        let pci_ids = u16::try_from(properties.vendor_id).ok().zip(u16::try_from(properties.device_id).ok());
        let gpu = Gpu {
            name: device_name(properties),
            kind: match properties.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => Gpu::DISCRETE,
                vk::PhysicalDeviceType::INTEGRATED_GPU => Gpu::INTEGRATED,
                vk::PhysicalDeviceType::VIRTUAL_GPU => Gpu::VIRTUAL,
                vk::PhysicalDeviceType::CPU => Gpu::SOFTWARE,
                _ => Gpu::UNKNOWN,
            },
            primary_node: node(drm.has_primary, drm.primary_major, drm.primary_minor),
            render_node: node(drm.has_render, drm.render_major, drm.render_minor),
            bus: is_on_pci.then(bus).unwrap_or_default(),
            ids: pci_ids.map(|(vendor, device)| format!("{vendor:04x}:{device:04x}")).unwrap_or_default(),
            ..Gpu::default()
        };
        gpu.with_uuid(ids.device_uuid)
    }

    fn examine(&self, physical: vk::PhysicalDevice) -> std::result::Result<Candidate, String> {
        // SAFETY: the device belongs to this instance.
        let (properties, families) = unsafe {
            (
                self.raw.get_physical_device_properties(physical),
                self.raw.get_physical_device_queue_family_properties(physical),
            )
        };
        let name = device_name(&properties);
        if properties.api_version < vk::API_VERSION_1_1 {
            return Err(format!("{name} has only Vulkan 1.0, and 1.1 is needed"));
        }
        let (family, queues) = (0..)
            .zip(families)
            .find(|(_, queues)| queues.queue_flags.contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE))
            .ok_or_else(|| format!("{name} has no graphics queue"))?;
        Ok(Candidate { physical, properties, family, timestamp_bits: queues.timestamp_valid_bits })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device, which keeps this alive, is gone.
        unsafe {
            if self.messenger != vk::DebugUtilsMessengerEXT::null() {
                ext::debug_utils::Instance::new(&self.entry, &self.raw)
                    .destroy_debug_utils_messenger(self.messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

pub(crate) fn device_name(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or(c"a device").to_string_lossy().into_owned()
}

unsafe extern "system" fn on_message(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    complaint: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer that `listen` gave it.
    let (name, message, complaint) = unsafe {
        ((*data).message_id_name_as_c_str(), (*data).message_as_c_str(), &*complaint.cast::<OnceLock<String>>())
    };
    if severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR
        || !name.is_some_and(|name| HARMLESS_WARNINGS.contains(&name))
    {
        let message = message.unwrap_or_default().to_string_lossy();
        eprintln!("mgpipe: Vulkan validation: {message}");
        complaint.get_or_init(|| message.into_owned());
    }
    vk::FALSE
}
