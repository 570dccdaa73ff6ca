//! What a device says of itself.

use raddle_mux::Capabilities as Can;

use crate::check::{Outcome, equal, holds};
use crate::direct::{Direct, call, offered};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(answers_never_change, ["device.constant"]),
    test!(limits_reach_the_least_allowed, ["device.limits"]),
    test!(capabilities_come_with_those_they_need, ["device.capabilities"]),
    test!(the_compiler_is_named_or_explained, ["device.compiler"]),
];

fn answers_never_change(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let count = call!(t, device_count())?;
    for _ in 0..3 {
        equal("the number of devices", count, call!(t, device_count())?)?;
        let info = call!(t, device_info(t.index))?;
        equal("the device's facts", format!("{:?}", t.info), format!("{info:?}"))?;
        t.buffer(1 << 20)?;
    }
    Ok(())
}

fn limits_reach_the_least_allowed(cx: &Context) -> Outcome {
    let (info, any) = (cx.device.info(), Can::empty());
    let limits = [
        ("the length of name", info.name.as_str().len() as u64, 1, any),
        ("compute_units", info.compute_units.into(), 1, any),
        ("max_buffer_bytes", info.max_buffer_bytes, 16 << 20, any),
        ("memory_bytes", info.memory_bytes, info.max_buffer_bytes.max(64 << 20), any),
        ("max_group_size", info.max_group_size.into(), 1, any),
        ("max_group_size", info.max_group_size.into(), 128, Can::SPIRV),
        ("max_local_bytes", info.max_local_bytes, 16 << 10, Can::SPIRV),
        ("max_private_bytes", info.max_private_bytes, 4 << 10, Can::SPIRV),
        ("max_group_private_bytes", info.max_group_private_bytes, 512 << 10, Can::SPIRV),
        ("max_image_side", info.max_image_side.into(), 4096, Can::IMAGES),
        ("max_volume_side", info.max_volume_side.into(), 256, Can::IMAGES),
        ("max_image_layers", info.max_image_layers.into(), 256, Can::IMAGES),
        ("max_buffer_texels", info.max_buffer_texels, 65536, Can::BUFFER_IMAGES),
    ];
    for (field, value, least, _) in limits.into_iter().filter(|limit| cx.has(limit.3)) {
        holds(field, value, format_args!("at least {least}"), |&value| value >= least)?;
    }
    Ok(())
}

fn capabilities_come_with_those_they_need(cx: &Context) -> Outcome {
    let needs = [
        (Can::CHECKED | Can::GROUP_RANGES, Can::SPIRV),
        (Can::FLOAT16 | Can::FLOAT64 | Can::INT64_ATOMICS | Can::SUB_GROUPS, Can::SPIRV),
        (Can::UNIFIED_MEMORY | Can::WRAPPING | Can::SHARED_ADDRESSES, Can::HOST_VISIBLE),
        (Can::SYSTEM_ADDRESSES, Can::SHARED_ADDRESSES),
        (Can::BUFFER_IMAGES, Can::IMAGES),
    ];
    for (those, needed) in needs {
        let (all, expected) = (cx.device.info().capabilities, format!("{needed:?} among them"));
        holds("the capabilities", all, expected, |all| !all.intersects(those) || cx.has(needed))?;
    }
    Ok(())
}

fn the_compiler_is_named_or_explained(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let answer = offered(call!(t, compiler(t.index))).unwrap_or_else(|error| Some(error.message));
    holds("the compiler", answer, "some text", |text| text.as_deref() != Some(""))
}
