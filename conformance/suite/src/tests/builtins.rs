//! Built-in kernels. Of one whose name is not standard, only its bounds can be tested.

use std::collections::HashSet;

use bytemuck::Pod;
use raddle_mux::{Argument, ErrorKind, KernelHandle, List, ModuleHandle, Region};

use crate::check::{Failure, Outcome, equal, fails, holds, same};
use crate::direct::{Direct, Part, call, grid, launch, noise, value};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(each_line_is_a_kernel, ["builtin.listed"], BUILTINS),
    test!(none_leaves_its_regions, ["builtin.checked"], BUILTINS),
    test!(standard_names_do_what_they_say, ["builtin.standard", "builtin.checked"], BUILTINS),
];

struct Builtin {
    name: String,
    /// Each parameter's type, as its words.
    parameters: Vec<Vec<String>>,
    kernel: KernelHandle,
}

/// The name in a line of `builtins`, and the words of each parameter but its name.
fn parse(line: &str) -> Option<(String, Vec<Vec<String>>)> {
    let (name, parameters) = line.trim().strip_suffix(')')?.split_once('(')?;
    let parameters = parameters.replace('*', " * ");
    let words = |parameter: &str| {
        let words: Vec<_> = parameter.split_whitespace().map(String::from).collect();
        Some(words.split_last().filter(|(_, ty)| !ty.is_empty())?.1.to_vec())
    };
    let parameters = parameters.split_terminator(',').map(words).collect::<Option<_>>()?;
    Some((name.trim().into(), parameters))
}

/// The size of a number or a vector.
fn size_of_type(name: &str) -> Option<usize> {
    let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let lanes = name[scalar.len()..].parse().map_or(1, usize::next_power_of_two);
    let size = match scalar.strip_prefix('u').unwrap_or(scalar) {
        "char" => 1,
        "short" | "half" => 2,
        "int" | "float" => 4,
        "long" | "double" => 8,
        _ => return None,
    };
    Some(size * lanes)
}

fn builtins(t: &Direct<'_>) -> Outcome<Vec<Builtin>> {
    let builtin = |line: &str| {
        let malformed = || Failure::new("a line of `builtins`", "NAME(TYPE NAME, ...)", line);
        let (name, parameters) = parse(line).ok_or_else(malformed)?;
        Ok(Builtin { kernel: t.kernel_of(ModuleHandle(0), &name)?, name, parameters })
    };
    call!(t, builtins(t.index))?.lines().map(builtin).collect()
}

fn each_line_is_a_kernel(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (builtins, mut names) = (builtins(&t)?, HashSet::new());
    holds("the number of built-in kernels", builtins.len(), "at least 1", |&count| count > 0)?;
    for Builtin { name, .. } in &builtins {
        equal(format_args!("whether {name:?} is listed once"), true, names.insert(name))?;
    }
    t.close()
}

fn none_leaves_its_regions(cx: &Context) -> Outcome {
    const ROOM: usize = 1 << 16;
    let (t, guard, fives) = (Direct::new(cx), noise(1, ROOM), [5u32, 0].repeat(16));
    for Builtin { name, parameters, kernel } in builtins(&t)? {
        for size in [Some(0), Some(128), None] {
            let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
            for words in &parameters {
                arguments.push(if words.iter().any(|word| word == "*") {
                    let buffer = t.buffer_of(&guard)?;
                    buffers.push(buffer);
                    size.map_or(Argument::Null, |size| {
                        Argument::Buffer(buffer.part(ROOM / 2, size))
                    })
                } else {
                    let unknown =
                        || Failure::new(&name, "numbers, vectors and pointers", words.join(" "));
                    let size =
                        words.iter().find_map(|word| size_of_type(word)).ok_or_else(unknown)?;
                    Argument::Value(List::new(&bytemuck::cast_slice(&fives)[..size]))
                });
            }
            let what = format!("{name} on 300 work-items, with regions of {size:?} bytes");
            let result = t.run(&[launch(kernel, grid(&[300], &[1]), &arguments)]);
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
    }
    Ok(())
}

type Check = fn(&Direct<'_>, KernelHandle) -> Outcome;

const STANDARD: [(&str, Check); 3] = [
    (
        "gemm_f32(global float *c, global const float *a, global const float *b, uint k)",
        gemm::<f32>,
    ),
    (
        "gemm_f64(global double *c, global const double *a, global const double *b, uint k)",
        gemm::<f64>,
    ),
    ("sort_u32(global uint *keys)", sort),
];

fn standard_names_do_what_they_say(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for builtin in builtins(&t)? {
        for (line, check) in STANDARD {
            let (name, parameters) = parse(line).expect("the standard lines are well formed");
            if builtin.name == name {
                equal(format_args!("the parameters of {name}"), &parameters, &builtin.parameters)?;
                check(&t, builtin.kernel)?;
            }
        }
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
    for (m, n, k) in [(1, 1, 1), (3, 5, 7), (67, 33, 19), (4, 4, 4)] {
        let (a, b) = (numbers(1, m * k), numbers(2, k * n));
        let product = |at: usize| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum();
        let expected: Vec<_> = (0..m * n).map(product).collect();
        let [c, a, b] = [&numbers(3, m * n), &a, &b].map(|numbers| t.buffer_of(&floats(numbers)));
        let (c, a, b) = (c?, a?, b?);
        let run = |regions: [Region; 3], k: u32| {
            let [c, a, b] = regions.map(Argument::Buffer);
            t.run(&[launch(kernel, grid(&[n as u64, m as u64], &[1]), &[c, a, b, value(&k)])])
        };
        run([c, a, b], k as u32)?;
        same(
            format_args!("a product of {m} by {k} and {k} by {n}"),
            &floats(&expected),
            &t.contents(c)?,
        )?;
        run([c, a, b], 0)?;
        same("a product with k = 0", &floats(&vec![0; m * n]), &t.contents(c)?)?;
        faults("a product with a short c", run([shortened(c), a, b], k as u32))?;
        faults("a product with a short a", run([c, shortened(a), b], k as u32))?;
        faults("a product with a short b", run([c, a, shortened(b)], k as u32))?;
        faults("a product whose c is its a", run([c, c, b], k as u32))?;
    }
    Ok(())
}

fn sort(t: &Direct<'_>, kernel: KernelHandle) -> Outcome {
    for count in [1, 2, 7, 5000] {
        let mut keys: Vec<u32> = bytemuck::pod_collect_to_vec(&noise(count, 4 * (count + 2)));
        let buffer = t.buffer_of(&keys)?;
        let run = |keys| t.run(&[launch(kernel, grid(&[count as u64], &[1]), &[keys])]);
        run(Argument::Buffer(buffer.part(4, 4 * (count + 1))))?;
        keys[1..=count].sort_unstable();
        same(format_args!("{count} sorted keys, between two others"), &keys, &t.contents(buffer)?)?;
        faults("a sort of a short buffer", run(Argument::Buffer(buffer.part(0, 4 * count - 1))))?;
        faults("a sort of a null buffer", run(Argument::Null))?;
    }
    Ok(())
}
