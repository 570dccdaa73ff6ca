//! What the members can do together. A feature is offered if one has it, since a launch goes only
//! to those that can run it. A limit is the least of theirs, so that all can share most launches.

use raddle_core::{Capabilities, DeviceInfo, DeviceKind, ImageAccess};
use raddle_kernel::image::ImageLayout;
use raddle_mux::{Format, ImageInfo, ImageKind, Name, Target};

use crate::Result;
use crate::member::Member;

pub(crate) fn combine(members: &[Member]) -> DeviceInfo {
    let infos = |needs: Capabilities| {
        members.iter().filter(move |member| member.has(needs)).map(|member| member.device.info())
    };
    let all = || infos(Capabilities::empty());
    let least = |needs, limit: fn(&DeviceInfo) -> u64| infos(needs).map(limit).min().unwrap_or(0);
    let (kernels, images) = (Capabilities::SPIRV, Capabilities::IMAGES);
    let passed_on = Capabilities::SPIRV
        | Capabilities::CHECKED
        | Capabilities::GROUP_RANGES
        | Capabilities::IMAGES
        | Capabilities::BUILTINS
        | Capabilities::FLOAT16
        | Capabilities::FLOAT64
        | Capabilities::INT64_ATOMICS
        | Capabilities::SUB_GROUPS;
    let our_own = Capabilities::HOST_VISIBLE
        | Capabilities::WRAPPING
        | Capabilities::BLOCK_COPIES
        | Capabilities::CALLBACKS
        | Capabilities::TIMESTAMPS;

    // Every buffer has its home in the host's memory.
    let mut info = raddle_mux::cpu::device_info("", "Raddle", 0);
    for member in members.iter().filter(|member| member.is_at_home) {
        info.memory_bytes = info.memory_bytes.min(member.device.info().memory_bytes);
    }
    info.max_buffer_bytes = info.memory_bytes;
    let names: Vec<_> = members.iter().map(|member| member.device.to_string()).collect();
    info.name = Name::new(&format!("All devices ({})", names.join(", ")));
    info.kind = match all().find(|it| it.kind != DeviceKind::CPU) {
        _ if members.iter().any(|member| member.is_gpu) => DeviceKind::GPU,
        other => other.map_or(DeviceKind::CPU, |it| it.kind),
    };
    info.compute_units = all().fold(0, |units, it| units.saturating_add(it.compute_units));
    info.capabilities = all().fold(our_own, |ours, it| ours | it.capabilities & passed_on);
    info.capabilities.set(Capabilities::UNIFIED_MEMORY, members.iter().all(|it| it.is_at_home));
    let can_cancel = members.iter().all(|it| it.has(Capabilities::CANCELLING));
    info.capabilities.set(Capabilities::CANCELLING, can_cancel);
    let has_buffer_images = infos(images | Capabilities::BUFFER_IMAGES).next().is_some();
    info.capabilities.set(Capabilities::BUFFER_IMAGES, has_buffer_images);
    info.max_local_bytes = least(kernels, |it| it.max_local_bytes);
    info.max_private_bytes = least(kernels, |it| it.max_private_bytes);
    info.max_group_private_bytes = least(kernels, |it| it.max_group_private_bytes);
    info.max_group_size = least(kernels, |it| it.max_group_size.into()) as u32;
    info.max_image_side = least(images, |it| it.max_image_side.into()) as u32;
    info.max_volume_side = least(images, |it| it.max_volume_side.into()) as u32;
    info.max_image_layers = least(images, |it| it.max_image_layers.into()) as u32;
    info.max_buffer_texels = least(images | Capabilities::BUFFER_IMAGES, |it| it.max_buffer_texels);
    info
}

/// Those of the members that have one.
pub(crate) fn compilers(members: &[Member]) -> Result<String> {
    let mut names: Vec<_> = members.iter().flat_map(|member| member.device.compiler()).collect();
    names.dedup();
    Ok(if names.is_empty() { members[0].device.compiler()? } else { names.join("; ") })
}

pub(crate) fn image_access(members: &[Member], kind: ImageKind, format: Format) -> ImageAccess {
    let Ok(ImageLayout { kind, format, .. }) = ImageInfo { kind, format, size: [1; 3] }.try_into()
    else {
        return ImageAccess::empty();
    };
    members.iter().flat_map(|member| member.device.image_access(kind, format)).collect()
}

/// The name and the line of each built-in kernel. Of two with one name, the first counts.
pub(crate) fn builtins(members: &[Member]) -> Vec<(String, String)> {
    let mut all = Vec::<(String, String)>::new();
    for Member { device, .. } in members {
        // A list that `core` cannot read is left out.
        let Ok(signatures @ [_, ..]) = device.builtins() else { continue };
        // SAFETY: the device has built-in kernels, and a sub-device has those of its parent.
        let text = unsafe { device.driver().builtins(device.index()) }.unwrap_or_default();
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        for (signature, line) in signatures.iter().zip(lines) {
            if all.iter().all(|(name, _)| *name != signature.name) {
                all.push((signature.name.clone(), line.into()));
            }
        }
    }
    all
}
