//! Modules, kernels, and the calls about them that a target may leave out.

use raddle_mux::{
    Argument, Capabilities, Command, ErrorKind, KernelHandle, List, Listing, Specialization,
};

use crate::check::{Outcome, equal, holds, same};
use crate::direct::{Direct, KERNELS, call, grid, launch, offered, value};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(kernels_are_found_by_their_whole_name, ["kernel.named", "call.lends"], SPIRV),
    test!(constants_take_their_values, ["module.specialized"], SPIRV),
    test!(each_module_has_its_variables, ["module.variables"], SPIRV),
    test!(preparing_runs_nothing, ["prepare.inert"], SPIRV),
    test!(the_largest_group_runs, ["kernel.groups"], SPIRV),
    test!(sub_groups_have_the_stated_size, ["kernel.sub-groups"], SPIRV | SUB_GROUPS),
    test!(listings_say_something, ["kernel.listing"], SPIRV),
    test!(saved_code_computes_the_same, ["module.code"], SPIRV),
    test!(finished_groups_are_counted, ["commands.progress"], SPIRV),
];

pub(super) const CONSTANTS: &[u8] = include_bytes!("constants.spv");

/// What `kernel` makes of 1s, with 2 as its second argument.
fn advanced(t: &Direct<'_>, kernel: KernelHandle) -> Outcome<Vec<u32>> {
    let x = t.buffer_of(&[1u32; 16])?;
    t.run(&[launch(kernel, grid(&[16], &[16]), &[Argument::Buffer(x), value(&2u32)])])?;
    Ok(t.contents(x)?)
}

fn kernels_are_found_by_their_whole_name(cx: &Context) -> Outcome {
    let (t, mut spirv, name) = (Direct::new(cx), KERNELS.to_vec(), "advance_twice");
    let module = t.module(&spirv, &[], t.has(Capabilities::CHECKED))?;
    spirv.fill(0);
    std::hint::black_box(&spirv);
    for (name, expected) in [(name, 17), (&name[..7], 5)] {
        same(name, &[expected; 16], &advanced(&t, t.kernel_of(module, name)?)?)?;
    }
    Ok(())
}

fn constants_take_their_values(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let cases: [(&[_], [u64; 2]); 3] = [
        (&[], [11, 22]),
        (&[(7, 0xffff_fffe)], [0xffff_fffe, 22]),
        (&[(2, u64::MAX - 1), (7, 0)], [0, u64::MAX - 1]),
    ];
    for (given, expected) in cases {
        let values: Vec<_> = given.iter().map(|&(id, bits)| Specialization { id, bits }).collect();
        let (module, out) = (t.module(CONSTANTS, &values, false)?, t.buffer(16)?);
        t.run(&[launch(t.kernel_of(module, "show")?, grid(&[1], &[1]), &[Argument::Buffer(out)])])?;
        same(format_args!("constants 7 and 2, given {given:?}"), &expected, &t.contents(out)?)?;
    }
    Ok(())
}

fn each_module_has_its_variables(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let module = || t.module(include_bytes!("variables.spv"), &[], t.has(Capabilities::CHECKED));
    let (first, second, out, one) = (module()?, module()?, t.buffer(4)?, grid(&[1], &[1]));
    for (module, more, expected) in [(first, 1u32, 101u32), (second, 20, 120), (first, 3, 104)] {
        t.run(&[launch(t.kernel_of(module, "add")?, one, &[value(&more)])])?;
        t.run(&[launch(t.kernel_of(module, "show")?, one, &[Argument::Buffer(out)])])?;
        equal(
            format_args!("a module's total, after it adds {more}"),
            expected,
            t.contents(out)?[0],
        )?;
    }
    Ok(())
}

fn preparing_runs_nothing(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let x = t.buffer(256)?;
    let arguments = [Argument::Buffer(x), value(&1u32)];
    let command = launch(t.kernel("advance")?, grid(&[64], &[16]), &arguments);
    if let Command::Launch(launch) = &command {
        offered(call!(t, prepare(launch)))?;
    }
    same("a buffer after `prepare`", &[0u32; 64], &t.contents(x)?)?;
    t.run(&[command])?;
    same("a buffer after the prepared launch", &[1u32; 64], &t.contents(x)?)
}

fn the_largest_group_runs(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (kernel, limit) = (t.kernel("advance")?, t.info.max_group_size);
    let own = offered(call!(t, kernel_info(kernel)))?.unwrap_or_default().max_group_size;
    holds("a kernel's max_group_size", own, format_args!("at most {limit}"), |&own| own <= limit)?;
    let size = if own == 0 { limit } else { own };
    let x = t.buffer(8 * size as usize)?;
    let arguments = [Argument::Buffer(x), value(&1u32)];
    t.run(&[launch(kernel, grid(&[2 * u64::from(size)], &[size]), &arguments)])?;
    same(format_args!("two groups of {size}"), &vec![1u32; 2 * size as usize], &t.contents(x)?)
}

fn sub_groups_have_the_stated_size(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let module = t.module(include_bytes!("sub_groups.spv"), &[], false)?;
    let (kernel, out) = (t.kernel_of(module, "sub_groups")?, t.buffer(4 * 100)?);
    let size = call!(t, kernel_info(kernel))?.sub_group_size;
    holds("sub_group_size", size, "not 0", |&size| size > 0)?;
    t.run(&[launch(kernel, grid(&[100], &[100]), &[Argument::Buffer(out)])])?;
    let expected: Vec<_> = (0..100).map(|item| item / size).collect();
    same(format_args!("get_sub_group_id(), in sub-groups of {size}"), &expected, &t.contents(out)?)
}

fn listings_say_something(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let kernel = t.kernel("advance")?;
    for listing in [Listing::Summary, Listing::Ir, Listing::Assembly] {
        let answer = offered(call!(t, list(kernel, &[16, 1, 1], listing)));
        holds(format_args!("{listing:?}"), answer, "text, Unsupported or NotOffered", |answer| {
            match answer {
                Ok(text) => text.as_deref() != Some(""),
                Err(error) => error.kind == ErrorKind::Unsupported,
            }
        })?;
    }
    Ok(())
}

fn saved_code_computes_the_same(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let module = || t.module(KERNELS, &[], t.has(Capabilities::CHECKED));
    let first = module()?;
    let before = offered(call!(t, save_code(first)))?.unwrap_or_default();
    advanced(&t, t.kernel_of(first, "advance")?)?;
    let after = offered(call!(t, save_code(first)))?.unwrap_or_default();
    let foreign = b"code that some other target saved".to_vec();
    for (what, code) in [("early code", before), ("saved code", after), ("foreign code", foreign)] {
        let loaded = module()?;
        offered(call!(t, load_code(loaded, List::new(&code))))?;
        for (name, expected) in [("advance", 5), ("advance_twice", 17)] {
            let actual = advanced(&t, t.kernel_of(loaded, name)?)?;
            same(format_args!("{name}, with {what}"), &[expected; 16], &actual)?;
        }
    }
    Ok(())
}

fn finished_groups_are_counted(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let arguments = [Argument::Buffer(t.buffer(400)?), value(&1u32)];
    let commands =
        t.commands(&[launch(t.kernel("advance")?, grid(&[100], &[16]), &arguments); 2])?;
    for dispatches in 0..3 {
        if let Some(count) = offered(call!(t, groups_done(commands)))? {
            equal(
                format_args!("groups after {dispatches} dispatches of 14"),
                14 * dispatches,
                count,
            )?;
        }
        t.dispatch(commands, &[], &[])?.wait()?;
    }
    Ok(())
}
