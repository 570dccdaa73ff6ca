//! Built-in kernels. Of one whose name is not standard, only its bounds can be tested.

use bytemuck::Pod;
use raddle_kernel::image::{Access, Format, ImageType};
use raddle_kernel::reflect::{Parameter, ParameterKind, Signature};
use raddle_mux::{
    Argument, Capabilities, ErrorKind, ImageAccess, ImageHandle, ImageInfo, ImageKind,
    KernelHandle, List, ModuleHandle, Region, Sampler,
};

use super::images::raw_format;
use crate::check::{Outcome, equal, fails, holds, same};
use crate::direct::{Direct, Part, call, grid, launch, noise, value};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(each_line_is_a_kernel, ["builtin.listed"], BUILTINS),
    test!(none_leaves_its_regions, ["builtin.checked"], BUILTINS),
    test!(standard_names_do_what_they_say, ["builtin.standard", "builtin.checked"], BUILTINS),
];

fn kernel(t: &Direct<'_>, signature: &Signature) -> Outcome<KernelHandle> {
    Ok(t.kernel_of(ModuleHandle(0), &signature.name)?)
}

fn each_line_is_a_kernel(cx: &Context) -> Outcome {
    let (t, builtins) = (Direct::new(cx), cx.device.builtins()?);
    holds("the number of built-in kernels", builtins.len(), "at least 1", |&count| count > 0)?;
    builtins.iter().try_for_each(|builtin| kernel(&t, builtin).map(drop))?;
    t.close()
}

/// A small image that suits a parameter of this type, if the device has one.
fn image_for(t: &Direct<'_>, ty: ImageType) -> Outcome<Option<ImageHandle>> {
    let kinds =
        [ImageKind::D1, ImageKind::D1Array, ImageKind::D2, ImageKind::D2Array, ImageKind::D3];
    let kind = kinds.into_iter().find(|&kind| kind as u32 == ty.kind.code());
    let Some(kind) = kind.filter(|_| t.has(Capabilities::IMAGES)) else { return Ok(None) };
    let needed = match ty.access {
        Access::Read => ImageAccess::READ,
        Access::Write => ImageAccess::WRITE,
        _ => ImageAccess::READ_WRITE,
    };
    for format in Format::all().filter(|&format| ty.accepts(ty.kind, format)).map(raw_format) {
        if call!(t, image_access(t.index, kind, &format))?.contains(needed) {
            return Ok(Some(t.image(&ImageInfo { kind, format, size: [2, 1, 1] }, None)?));
        }
    }
    Ok(None)
}

fn none_leaves_its_regions(cx: &Context) -> Outcome {
    const ROOM: usize = 1 << 16;
    let (t, guard, fives) = (Direct::new(cx), noise(1, ROOM), [5u64; 16]);
    for (builtin, size) in
        cx.device.builtins()?.iter().flat_map(|b| [Some(0), Some(128), None].map(|size| (b, size)))
    {
        let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
        for Parameter { kind, data, .. } in &builtin.parameters {
            arguments.push(match *kind {
                ParameterKind::Buffer(_) => {
                    let buffer = t.buffer_of(&guard)?;
                    buffers.push(buffer);
                    Some(size.map_or(Argument::Null, |size| {
                        Argument::Buffer(buffer.part(ROOM / 2, size))
                    }))
                }
                ParameterKind::Value => Some(Argument::Value(List::new(
                    &bytemuck::bytes_of(&fives)[..data.size() as usize],
                ))),
                ParameterKind::Local => Some(Argument::Local(1)),
                ParameterKind::Image(ty) => image_for(&t, ty)?.map(Argument::Image),
                _ => Some(Argument::Sampler(Sampler(0x10))),
            });
        }
        let Some(arguments) = arguments.into_iter().collect::<Option<Vec<_>>>() else { continue };
        let what = format!("{} on 300 work-items, with regions of {size:?} bytes", builtin.name);
        let result = t.run(&[launch(kernel(&t, builtin)?, grid(&[300], &[1]), &arguments)]);
        holds(&what, result, "success or Fault", |result| {
            result.as_ref().err().is_none_or(|error| error.kind == ErrorKind::Fault)
        })?;
        for buffer in buffers {
            let (mut actual, inside) =
                (t.contents(buffer)?, ROOM / 2..ROOM / 2 + size.unwrap_or(0));
            actual[inside.clone()].copy_from_slice(&guard[inside]);
            same(format_args!("the bytes around a region of {what}"), &guard, &actual)?;
        }
    }
    Ok(())
}

fn standard_names_do_what_they_say(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let types = |signature: &Signature| -> Vec<_> {
        signature
            .parameters
            .iter()
            .map(|parameter| (parameter.kind, parameter.data.clone()))
            .collect()
    };
    for builtin in cx.device.builtins()? {
        let check = match builtin.name.as_str() {
            "gemm_f32" => gemm::<f32>,
            "gemm_f64" => gemm::<f64>,
            "sort_u32" => sort,
            _ => continue,
        };
        let standard = types(cx.other.builtin(&builtin.name)?.signature());
        equal(format_args!("the parameters of {}", builtin.name), standard, types(builtin))?;
        check(&t, kernel(&t, builtin)?)?;
    }
    Ok(())
}

fn faults(what: &str, result: raddle_mux::Result<()>) -> Outcome {
    fails(what, result, "Fault", |error| error.kind == ErrorKind::Fault)
}

fn shortened(region: Region) -> Region {
    region.part(0, region.size as usize - 1)
}

/// The numbers are small integers, so every order of summing gives one result.
fn gemm<T: Pod + From<i16> + PartialEq + std::fmt::Debug>(
    t: &Direct<'_>,
    kernel: KernelHandle,
) -> Outcome {
    let floats =
        |numbers: &[i16]| -> Vec<T> { numbers.iter().map(|&number| number.into()).collect() };
    let numbers = |seed, count| -> Vec<i16> {
        noise(seed, count).into_iter().map(|byte| i16::from(byte % 15) - 7).collect()
    };
    for (count, m, n, k) in [(1, 1, 1, 1), (1, 3, 5, 7), (1, 67, 33, 19), (3, 2, 4, 5)] {
        let (a, b) = (numbers(1, count * m * k), numbers(2, count * k * n));
        let product = |at: usize| {
            let (row, matrix) = (at / n, at / n / m);
            (0..k).map(|i| a[row * k + i] * b[(matrix * k + i) * n + at % n]).sum()
        };
        let expected: Vec<_> = (0..count * m * n).map(product).collect();
        let [c, a, b] =
            [&numbers(3, count * m * n), &a, &b].map(|numbers| t.buffer_of(&floats(numbers)));
        let (c, a, b) = (c?, a?, b?);
        let run = |regions: [Region; 3], k: u32| {
            let [c, a, b] = regions.map(Argument::Buffer);
            t.run(&[launch(
                kernel,
                grid(&[n, m, count].map(|size| size as u64), &[1]),
                &[c, a, b, value(&k)],
            )])
        };
        run([c, a, b], k as u32)?;
        same(
            format_args!("{count} product(s) of {m} by {k} and {k} by {n}"),
            &floats(&expected),
            &t.contents(c)?,
        )?;
        run([c, a, b], 0)?;
        same("a product with k = 0", &floats(&vec![0; count * m * n]), &t.contents(c)?)?;
        faults("a product with a short c", run([shortened(c), a, b], k as u32))?;
        faults("a product with a short a", run([c, shortened(a), b], k as u32))?;
        faults("a product with a short b", run([c, a, shortened(b)], k as u32))?;
        faults("a product whose c is its a", run([c, c, b], k as u32))?;
    }
    Ok(())
}

fn sort(t: &Direct<'_>, kernel: KernelHandle) -> Outcome {
    for global in [[1, 1, 1], [2, 1, 1], [5000, 1, 1], [7, 3, 2]] {
        let count = global.iter().product::<u64>() as usize;
        let mut keys: Vec<u32> = bytemuck::pod_collect_to_vec(&noise(count, 4 * (count + 2)));
        let buffer = t.buffer_of(&keys)?;
        let run = |keys| t.run(&[launch(kernel, grid(&global, &[1]), &[keys])]);
        run(Argument::Buffer(buffer.part(4, 4 * (count + 1))))?;
        keys[1..=count].chunks_mut(global[0] as usize).for_each(<[u32]>::sort_unstable);
        same(
            format_args!("sorted rows of {global:?} keys, between two others"),
            &keys,
            &t.contents(buffer)?,
        )?;
        faults("a sort of a short buffer", run(Argument::Buffer(buffer.part(0, 4 * count - 1))))?;
        faults("a sort of a null buffer", run(Argument::Null))?;
    }
    Ok(())
}
