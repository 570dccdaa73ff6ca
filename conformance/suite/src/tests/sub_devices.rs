//! Devices made of some of another's compute units.

use std::collections::HashSet;

use raddle_mux::Argument;

use crate::check::{Outcome, equal, same};
use crate::direct::{Direct, call, copy, grid, launch, noise, value};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(a_sub_device_is_like_its_parent, ["sub-device.info"], SUB_DEVICES),
    test!(a_family_shares_buffers, ["sub-device.shares"], SUB_DEVICES),
    test!(a_family_shares_kernels, ["sub-device.shares"], SUB_DEVICES | SPIRV),
];

fn a_sub_device_is_like_its_parent(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (count, units) = (call!(t, device_count())?, t.info.compute_units);
    {
        let (all, last) = (t.sub_device(0, units)?, t.sub_device(units - 1, 1)?);
        let nested = all.sub_device(0, 1)?;
        let mut indices: HashSet<_> = (0..count).collect();
        for (sub, units) in [(&all, units), (&last, 1), (&nested, 1)] {
            equal(
                format_args!("whether the index {} is new", sub.index),
                true,
                indices.insert(sub.index),
            )?;
            let mut expected = t.info;
            (expected.name, expected.compute_units) = (sub.info.name, units);
            equal("a sub-device's facts", format!("{expected:?}"), format!("{:?}", sub.info))?;
        }
        equal("the number of devices", count, call!(t, device_count())?)?;
    }
    t.close()
}

fn a_family_shares_buffers(cx: &Context) -> Outcome {
    let (t, bytes) = (Direct::new(cx), noise(1, 300));
    let (first, last) = (t.sub_device(0, 1)?, t.sub_device(t.info.compute_units - 1, 1)?);
    let (of_parent, of_first, of_last) =
        (t.buffer_of(&bytes)?, first.buffer(300)?, last.buffer(300)?);
    // The users of a buffer go before its owner.
    let (on_first, on_last, on_parent) = (first.borrowed(), last.borrowed(), t.borrowed());
    let copied = on_first.point()?;
    on_first.submit(&[copy(of_parent, of_first)], &[], &[copied])?;
    on_first.submit(&[], &[copied], &[])?.wait()?;
    on_last.run(&[copy(of_first, of_last)])?;
    same("bytes that went through two sub-devices", &bytes, &on_parent.contents(of_last)?)?;
    on_first.close()
}

fn a_family_shares_kernels(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let sub = t.sub_device(0, 1)?;
    let (of_parent, of_sub, x) = (t.kernel("advance")?, sub.kernel("advance")?, t.buffer(256)?);
    let (arguments, on_parent) = ([Argument::Buffer(x), value(&1u32)], t.borrowed());
    sub.run(&[launch(of_parent, grid(&[64], &[16]), &arguments)])?;
    on_parent.run(&[launch(of_sub, grid(&[64], &[16]), &arguments)])?;
    same("the result of each one's kernel on the other", &[4u32; 64], &on_parent.contents(x)?)
}
