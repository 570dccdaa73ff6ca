//! A device with few capabilities and the least limits that the specification allows.

use raddle_mux::{Argument, Capabilities, Command, DeviceInfo, Grid, MemoryKind, Place};

const BUFFER: u64 = 16 << 20;
const GROUP: u32 = 128;
const LOCAL: u64 = 16 << 10;

pub fn describe(info: &mut DeviceInfo) {
    info.capabilities = Capabilities::SPIRV | Capabilities::IMAGES;
    (info.memory_bytes, info.max_buffer_bytes) = (64 << 20, BUFFER);
    (info.max_group_size, info.max_local_bytes) = (GROUP, LOCAL);
    (info.max_private_bytes, info.max_group_private_bytes) = (4 << 10, 512 << 10);
    (info.max_image_side, info.max_volume_side, info.max_image_layers) = (4096, 256, 256);
    info.max_buffer_texels = 0;
}

pub fn has_room(size: u64, kind: MemoryKind) -> bool {
    size <= BUFFER && kind == MemoryKind::DeviceLocal
}

pub fn takes(command: &Command<'_>) -> bool {
    match command {
        Command::Launch(launch) => {
            let Grid { local, global, group_count, .. } = launch.grid;
            let local_bytes = launch.arguments.iter().map(|argument| match *argument {
                Argument::Local(size) => size,
                _ => 0,
            });
            local.iter().product::<u32>() <= GROUP
                && local_bytes.sum::<u64>() <= LOCAL
                && (0..3).all(|d| group_count[d] == global[d].div_ceil(local[d].into()))
        }
        Command::CopyBlock { source, destination, .. } => {
            [source, destination].iter().any(|place| matches!(place, Place::Image { .. }))
        }
        Command::Callback(_) | Command::Query { .. } => false,
        _ => true,
    }
}
