//! Damaged and outsized modules: an error or a sound module, and never a panic.
//!
//! `RADDLE_TEST_MUTATIONS=1000000 cargo test --test language mutated` tries more of them.

use std::fmt::Write;

use raddle_kernel::passes::images::{Bindings, lower_images};
use raddle_kernel::{ReadError, ir, opencl_c, passes, read, vulkan};

use crate::harness::assembly::{Assembly, EMPTY};
use crate::harness::{Producer, build};
use crate::refusals::assert_refused;

/// A little of each part of the language.
const VARIED: &str = r#"
    typedef struct { char tag; float3 at; int more[3]; } Point;
    constant Point points[2] = {{1, {1, 2, 3}, {4, 5, 6}}};
    global int counter = 3;
    global int *global where = &counter;
    __attribute__((noinline)) Point move(Point p, int *by) { p.at += *by; return p; }
    kernel void k(global float4 *out, global half *halves, local int *shared, Point point, int n,
                  image2d_t image, sampler_t sampler, write_only image1d_array_t rows) {
        local float4 tile[4];
        int i = get_global_id(n), whole;
        event_t copied = async_work_group_copy(tile, out, 4, 0);
        wait_group_events(1, &copied);
        for (int j = 0; j < n; j++)
            switch (shared[j]) {
                case 1: point = move(points[j], &i); break;
                case 5: i += atomic_cmpxchg(shared, j, n) + atomic_inc(where); break;
                case 9: i = mad_sat(i, j, n) + work_group_reduce_max(i); break;
                default: i ^= sub_group_ballot(i).x + sub_group_clustered_reduce_add(i, 2);
            }
        barrier(CLK_LOCAL_MEM_FENCE);
        float4 v = shuffle2(tile[0], normalize(vload_half4(i, halves)), as_uint4(tile[1]));
        v.x = frexp(v.y, &whole) + dot(v.xyz, cross(point.at, v.wzy)) + pown(v.z, whole);
        v += read_imagef(image, sampler, v.xy) + get_image_height(image);
        write_imagei(rows, (int2)(i, n), read_imagei(image, (int2)i));
        vstore_half2_rtp(v.lo, n, halves);
        out[i] = select(v, convert_float4_rtz(convert_long4_sat(v)), isnan(v));
        if (any(as_char4(i))) printf("%v2hlf %d\n", v.hi, to_local(&i) != 0);
    }"#;

fn samples() -> Vec<Vec<u8>> {
    let annotations = "OpExecutionModeId %k LocalSizeId %n %n %n\nOpDecorate %n SpecId 0";
    let declarations = "
        %n = OpSpecConstant %u32 2
        %pair = OpSpecConstantComposite %v2u32 %n u32:1
        %sum = OpSpecConstantOp %v2u32 IAdd %pair %pair
        %length = OpSpecConstantOp %u32 CompositeExtract %sum 0
        %array = OpTypeArray %u64 %length
        %halves = OpTypeStruct %u32 %u32
        %global_array = OpTypePointer CrossWorkgroup %array
        %zeros = OpConstantNull %array
        %table = OpVariable %global_array CrossWorkgroup %zeros
        %second = OpSpecConstantOp %global_u64 AccessChain %table u32:1";
    let body = "
        %apart = OpPtrDiff %u32 %out %second
        %product = OpSMulExtended %halves %apart %n
        %dot = OpSDotAccSat %u32 %pair %sum %n
        %field = OpBitFieldInsert %u32 %dot %n %n %n
        %moved = OpGroupNonUniformRotateKHR %u32 u32:3 %field %n
        %all = OpLoad %array %table
        %other = OpCompositeInsert %array u64:1 %all 2
        OpStore %table %other";
    // The writer of OpenCL C takes no sub-groups.
    let portable =
        VARIED.replace("sub_group_ballot(i).x + sub_group_clustered_reduce_add(i, 2)", "j");
    let mut all = vec![build(Producer::Source, &portable), build(Producer::Clang15(2), VARIED)];
    all.push(Assembly { annotations, declarations, body, ..EMPTY }.build());
    all.iter().for_each(|spirv| _ = read(spirv, &[]).unwrap());
    all
}

/// Puts what the reader has accepted through the lowering of images, and the two writers.
fn lower(module: &ir::Module) {
    let mut driver = vulkan::Driver::default();
    driver.habits = vulkan::Habits::PERFECT;
    for kernel in &module.kernels {
        let signature = &kernel.signature;
        if let Ok(mut function) = passes::inline(module, kernel.function) {
            lower_images(signature, &Bindings::example(signature), &mut function);
            ir::verify(module, &function).unwrap();
        }
        _ = opencl_c::write(module, kernel, &opencl_c::Options::new(true));
        _ = vulkan::write(module, kernel, &vulkan::Options::new(driver, true, [4, 1, 1]));
    }
}

#[test]
fn mutated_modules_never_panic() {
    survive_mutations(samples(), 6000);
}

#[test]
fn an_instruction_that_lacks_operands_is_never_a_panic_in_the_linker() {
    let words: Vec<u32> =
        samples()[2].as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (mut start, mut refused) = (5, 0);
    while let Some(&first) = words.get(start) {
        let end = start + (first >> 16) as usize;
        for kept in 1..end - start {
            let mut cut = [&words[..start + kept], &words[end..]].concat();
            cut[start] = (kept as u32) << 16 | first & 0xffff;
            let linked =
                raddle::link(&[bytemuck::cast_slice(&cut)], raddle::LinkOutput::Executable);
            refused += usize::from(linked.is_err());
        }
        start = end;
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn mutated_shaders_never_panic() {
    let folder =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../conformance/suite/src/tests/kernels/shaders");
    let mut files =
        Vec::from_iter(std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()));
    files.retain(|file| file.extension().is_some_and(|ending| ending == "spv"));
    files.sort();
    survive_mutations(files.iter().map(|file| std::fs::read(file).unwrap()).collect(), 2000);
}

fn survive_mutations(samples: Vec<Vec<u8>>, usual_count: u64) {
    let count = std::env::var("RADDLE_TEST_MUTATIONS").map_or(usual_count, |n| n.parse().unwrap());
    let (mut accepted, mut panicked) = (0, Vec::new());
    for seed in 0..count {
        let bytes = raddle_producers::mutate(&samples[seed as usize % samples.len()], seed);
        match std::panic::catch_unwind(|| read(&bytes, &[]).map(|module| lower(&module)).is_ok()) {
            Ok(is_ok) => accepted += u64::from(is_ok),
            Err(_) => panicked.push(seed),
        }
    }
    assert_eq!(panicked, [0u64; 0], "the seeds that panic");
    assert!((count / 20..count / 2).contains(&accepted), "{accepted} of {count} were accepted");
}

#[test]
fn a_module_that_is_cut_off_anywhere_is_refused() {
    for spirv in samples() {
        for length in (4..spirv.len()).step_by(4).chain([spirv.len() - 1]) {
            match read(&spirv[..length], &[]) {
                Err(error) => assert!(error.to_string().contains("cut off"), "{length}: {error}"),
                // Up to its first entry point, a module is a valid empty library.
                Ok(module) => assert!(module.functions.is_empty() && length < 400, "{length}"),
            }
        }
    }
}

#[test]
fn damage_is_placed_by_instruction_and_function() {
    for (body, phrase) in [
        ("OpStore %out %nowhere", "is not defined where it is used"),
        ("%x = OpIAdd %u64 u32:1 u32:1", "wrong number or type"),
        ("%x = OpCompositeExtract %u32 v2u32:1,2 2", "no member 2"),
        ("OpBranch %start\n%next = OpLabel", "first block"),
    ] {
        let spirv = Assembly { body, ..EMPTY }.build();
        assert_refused(&spirv, &[phrase, "damaged", " at word ", "in function \"k\"", "spirv-val"]);
    }
}

#[test]
fn a_value_is_not_used_where_its_definition_may_not_have_run() {
    let body = "
        OpBranchConditional %true %side %join
        %side = OpLabel
        %x = OpLoad %u64 %out
        OpBranch %join
        %join = OpLabel
        OpStore %out %x";
    assert_refused(&Assembly { body, ..EMPTY }.build(), &["not defined", "damaged"]);
}

/// `count` lines, each from its number and the one before.
fn chain(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).fold(String::new(), |mut text, n| {
        writeln!(text, "{}", line(n, n - 1)).unwrap();
        text
    })
}

#[test]
fn types_that_are_too_deep_or_grow_too_fast_are_refused() {
    let deep = chain(1000, |n, before| format!("%t{n} = OpTypeStruct %t{before}"));
    let doubling =
        |count| chain(count, |n, before| format!("%t{n} = OpTypeStruct %t{before} %t{before}"));
    let copies = chain(1000, |n, _| format!("%copy{n} = OpUndef %t16"));
    for (types, body) in [
        (deep, ""),
        (doubling(60), ""),
        (doubling(30), "%x = OpUndef %t30"),
        (doubling(16), &copies),
    ] {
        let declarations = &format!("%t0 = OpTypeStruct %u8\n{types}");
        let outcome = read(&Assembly { declarations, body, ..EMPTY }.build(), &[]).map(|_| ());
        assert!(matches!(outcome, Err(ReadError::TooLarge { .. })), "{outcome:?}");
    }
}

#[test]
fn long_chains_of_blocks_calls_and_constants_need_no_stack() {
    const LENGTH: usize = 10_000;
    let constants =
        chain(LENGTH, |n, before| format!("%c{n} = OpSpecConstantOp %u32 IAdd %c{before} u32:1"));
    let blocks =
        chain(LENGTH, |n, _| format!("OpBranchConditional %true %b{n} %end\n%b{n} = OpLabel"));
    let calls = chain(LENGTH, |n, before| {
        format!(
            "%f{before} = OpFunction %void None %procedure\n%l{n} = OpLabel
            %r{n} = OpFunctionCall %void %f{n}\nOpReturn\nOpFunctionEnd"
        )
    });
    let spirv = Assembly {
        annotations: &format!("OpExecutionModeId %k LocalSizeId %c{LENGTH} u32:1 u32:1"),
        declarations: &format!("%procedure = OpTypeFunction %void\n%c0 = OpConstantNull %u32\n{constants}"),
        body: &format!("{blocks}%r = OpFunctionCall %void %f0\nOpBranch %end\n%end = OpLabel"),
        functions: &format!("{calls}%f{LENGTH} = OpFunction %void None %procedure\n%l = OpLabel\nOpReturn\nOpFunctionEnd"),
        ..EMPTY
    }
    .build();
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let module = small_stack.spawn(move || read(&spirv, &[])).unwrap().join().unwrap().unwrap();
    assert_eq!(module.kernels[0].signature.required_local_size, Some([LENGTH as u32, 1, 1]));
    assert_eq!(module.functions.len(), LENGTH + 3);
}
