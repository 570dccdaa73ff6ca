//! The system's Vulkan loader, and its errors in the contract's terms.

use std::mem::ManuallyDrop;

use ash::vk;
use libloading::Library;
use raddle_mux::{Error, ErrorKind, Result};

const LIBRARIES: [&str; 3] = ["libvulkan.so.1", "libvulkan.1.dylib", "libvulkan.so"];

/// The loader's one entry point, if there is a loader. It is never unloaded.
pub fn entry_point() -> Option<vk::PFN_vkGetInstanceProcAddr> {
    // SAFETY: a library of this name is the loader, whose function has this type.
    unsafe {
        let library = LIBRARIES.into_iter().find_map(|name| Library::new(name).ok())?;
        ManuallyDrop::new(library).get("vkGetInstanceProcAddr").ok().map(|function| *function)
    }
}

/// An instance that lives as long as the process, or `None` if there is no driver.
///
/// # Safety
/// The function is a loader's.
pub unsafe fn instance(
    get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
) -> Result<Option<ash::Instance>> {
    let application =
        vk::ApplicationInfo::default().engine_name(c"Raddle").api_version(vk::API_VERSION_1_3);
    // SAFETY: the caller vouches for the function, and the structures are whole.
    unsafe {
        let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
        let version =
            entry.try_enumerate_instance_version().during("vkEnumerateInstanceVersion")?;
        if version < Some(vk::API_VERSION_1_2) {
            let message = "the Vulkan loader is older than 1.2; install a newer one";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        // Without this, the loader hides drivers such as MoltenVK.
        let portability = ash::khr::portability_enumeration::NAME;
        let offered = entry.enumerate_instance_extension_properties(None).unwrap_or_default();
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        let names = [portability.as_ptr()];
        if offered.iter().any(|it| it.extension_name_as_c_str() == Ok(portability)) {
            info = info
                .flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR)
                .enabled_extension_names(&names);
        }
        match entry.create_instance(&info, None) {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Ok(None),
            instance => instance.map(Some).during("vkCreateInstance"),
        }
    }
}

pub trait During<T> {
    /// Words a failure of the function `call`.
    fn during(self, call: &str) -> Result<T>;
}

impl<T> During<T> for ash::prelude::VkResult<T> {
    fn during(self, call: &str) -> Result<T> {
        self.map_err(|status| {
            let (kind, meaning) = match status {
                vk::Result::ERROR_DEVICE_LOST => (
                    ErrorKind::DeviceLost,
                    "the device is lost, as when a kernel runs past the driver's time limit or, \
                     unchecked, out of bounds; start the program again",
                ),
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_TOO_MANY_OBJECTS => {
                    (ErrorKind::OutOfMemory, "the device has too little memory")
                }
                vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
                    (ErrorKind::OutOfMemory, "the host has too little memory")
                }
                _ => (ErrorKind::Other, "the driver failed"),
            };
            Error::new(kind, format!("{call} gave {status:?}: {meaning}"))
        })
    }
}
