//! The forms in which a kernel reaches the driver.

use std::io::Write;
use std::process::{Command, Stdio};

use opencl_sys::*;
use raddle_core::{Argument, Buffer, Launch, Listing, Mode, Module, Recorder};
use raddle_mux::{Capabilities, ErrorKind};
use raddle_producers::Producer;

use super::driver::Driver;
use super::{COUNT, fails, kernel};

/// Gives the driver a version that no cache has seen.
fn update(driver: &Driver) {
    let version = format!("{:?} {}\0", std::time::SystemTime::now(), std::process::id());
    driver.answer(CL_DRIVER_VERSION, version.as_bytes());
}

#[test]
fn a_binary_is_cached_for_one_version_of_the_driver() {
    let driver = Driver::new();
    for _ in 0..2 {
        update(&driver);
        let device = driver.device();
        for form in ["source", "binary"] {
            let x = Buffer::<i32>::zeroed(&device, 1).unwrap();
            drop(kernel(&device, COUNT).launch(1).arg(&x).run().unwrap());
            assert_eq!((x.to_vec().unwrap(), driver.programs()), (vec![1], vec![form]));
        }
    }
}

#[test]
fn a_module_is_handed_over_only_for_a_plain_launch_and_a_listed_version() {
    let driver = Driver::new();
    let spirv = Producer::Clang15(2).compile(COUNT).unwrap();
    let listed = format!("SPIR-V_1.{}\0", spirv[5]);
    let is_handed =
        |versions: &str, spirv: &[u8], mode, shape: fn(Launch, Buffer<i32>) -> Launch| {
            driver.answer(CL_DEVICE_IL_VERSION, versions.as_bytes());
            let device = driver.device();
            let kernel = Module::new(&device, spirv).unwrap().kernel("k").unwrap();
            // The driver refuses the module, so each launch ends up written.
            shape(kernel.launch(2).local(1), Buffer::zeroed(&device, 40).unwrap())
                .prepare(mode)
                .unwrap();
            driver.programs().contains(&"SPIR-V")
        };
    let plain = |launch: Launch, x: Buffer<i32>| launch.arg(&x);
    assert!(is_handed(&listed, &spirv, Mode::Unchecked, plain));
    assert!(!is_handed("SPIR-V_1.9\0", &spirv, Mode::Unchecked, plain));
    assert!(!is_handed(&listed, &spirv, Mode::Checked, plain));
    assert!(!is_handed(&listed, &spirv, Mode::Unchecked, |it, x| it.arg(&x).groups(1, 1)));
    assert!(!is_handed(&listed, &spirv, Mode::Unchecked, |it, x| it.arg(&x).offset(1)));
    assert!(!is_handed(&listed, &spirv, Mode::Unchecked, |it, x| it.arg(&x).local(3)));
    assert!(!is_handed(&listed, &spirv, Mode::Unchecked, |it, x| it.arg(&x.slice(32..).unwrap())));
    let imports = Producer::Source.compile(COUNT);
    let prints =
        Producer::Clang15(2).compile(r#"kernel void k(global int *x) { *x = printf("!"); }"#);
    for spirv in [imports, prints].map(Result::unwrap) {
        assert!(!is_handed(&format!("SPIR-V_1.{}\0", spirv[5]), &spirv, Mode::Unchecked, plain));
    }
}

#[test]
fn a_built_in_kernel_is_offered_if_it_builds_and_is_checked() {
    let driver = Driver::new();
    driver.answer(CL_DEVICE_BUILT_IN_KERNELS, b"unknown.kernel;pocl.add.i8\0");
    assert!(!driver.device().info().capabilities.contains(Capabilities::BUILTINS));
    let add = c"kernel void add(global char *restrict a, global char *restrict b, global char *restrict c) {
        size_t i = get_global_id(0); c[i] = a[i] + b[i]; }";
    driver.with(|script| script.source = Some(add));
    let device = driver.device();
    assert_eq!(device.builtins().unwrap().len(), 1);
    let (add, x) = (
        device.builtin("pocl_add_i8").unwrap(),
        Buffer::from_slice(&device, &[1u8, 2, 3, 4, 5, 6]).unwrap(),
    );
    let launch =
        |count| add.launch(count).arg(&x).arg(&x.slice(2..).unwrap()).arg(&x.slice(3..).unwrap());
    launch(2).run().unwrap().wait().unwrap();
    fails(launch(4).run().unwrap().wait(), ErrorKind::Fault, &["argument 2", "holds 3"]);
    assert_eq!(x.to_vec().unwrap(), [1, 2, 3, 4, 6, 6]);
}

/// It uses all that OpenCL C 1.2 lacks and the writer supplies, and names that are not C's.
const MODERN: &str = r#"
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    global int größe = 3, *global latest = &größe;
    kernel void $k(global int *facts, local half *report, image2d_t in, sampler_t how, write_only image2d_t out) {
        int own = 1, *any = facts[0] ? &own : facts[1] ? (int *)latest : (int *)report;
        report[0] = ctz(*any) + work_group_scan_exclusive_add(own) + sub_group_reduce_add(own);
        write_imagef(out, (int2)(*any, 1), read_imagef(in, how, (float2)report[1]));
        printf("\"??/\\ fact99999 %s %v2hlf %f\n", *any ? "*/ yes" : "no", (float2)own, (float)own);
    }"#;

#[test]
fn the_text_is_plain_opencl_c_1_2_with_no_name_of_the_module() {
    let driver = Driver::new();
    let kernel = Module::from_source(&driver.device(), MODERN).unwrap().kernel("$k").unwrap();
    let text = kernel.listing(Listing::Ir, None, Mode::Checked).unwrap();
    assert!(text.is_ascii() && !text.contains('$') && !text.contains("EXTENSION"), "{text}");
    let flags = "-x cl -cl-std=CL1.2 --target=spir64 -fsyntax-only -Werror -Xclang -cl-ext=-all,+cl_khr_byte_addressable_store -";
    let mut clang =
        Command::new("clang-22").args(flags.split(' ')).stdin(Stdio::piped()).spawn().unwrap();
    clang.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    assert!(clang.wait().unwrap().success(), "{text}");
}

#[test]
fn pointers_keep_their_meaning_in_memory_and_between_arguments() {
    let source = "
        typedef struct node { int value; struct node *next; } node;
        global node last = { 1000, 0 };
        kernel void k(global int *out, global node *heap, global int *same) {
            local node shared;
            node own = { 1, heap };
            heap->value = 10; heap->next = &shared;
            shared.value = 100; shared.next = &last;
            for (node *at = &own; at; at = at->next) out[0] += at->value++;
            out[1] = same - out;
            *(global float *)same = 2;
            out[2] = out[3] + (int)((ulong)heap % 16);
        }";
    let driver = Driver::new();
    let device = driver.device();
    let (kernel, heap) = (kernel(&device, source), Buffer::<u64>::zeroed(&device, 3).unwrap());
    let heap = heap.slice(1..).unwrap().region().with_element(None);
    for sum in [1111, 1112] {
        let out = Buffer::<i32>::zeroed(&device, 4).unwrap();
        drop(
            kernel
                .launch(1)
                .arg(&out)
                .arg(heap.clone())
                .arg(&out.slice(3..).unwrap())
                .run()
                .unwrap(),
        );
        assert_eq!(out.to_vec().unwrap(), [sum, 3, 0x4000_0008, 0x4000_0000]);
    }
}

#[test]
fn a_value_may_be_larger_than_the_drivers_parameters() {
    let source = "
        typedef struct { int n[400]; } many;
        kernel void k(global int *out, many all) { *out = all.n[*out]; }";
    let driver = Driver::new();
    let device = driver.device();
    let (out, all) = (Buffer::from_slice(&device, &[399]).unwrap(), Vec::from_iter(1000..1400));
    let all = Argument::bytes(bytemuck::cast_slice::<i32, u8>(&all));
    drop(kernel(&device, source).launch(1).arg(&out).arg(all).run().unwrap());
    assert_eq!(out.to_vec().unwrap(), [1399]);
}

#[test]
fn work_items_that_have_returned_take_no_part_in_their_group() {
    let source = "
        kernel void k(global int *out) {
            int l = get_local_id(0);
            if (l % 3 == 0) return;
            out[l] = 100 * work_group_reduce_add(l) + work_group_scan_exclusive_add(l);
        }";
    let driver = Driver::new();
    let device = driver.device();
    let out = Buffer::<i32>::zeroed(&device, 7).unwrap();
    // SAFETY: the kernel stays in its buffer.
    drop(unsafe { kernel(&device, source).launch(7).local(7).arg(&out).run_unchecked() }.unwrap());
    assert_eq!(out.to_vec().unwrap(), [0, 1200, 1201, 0, 1203, 1207, 0]);
}

#[test]
fn a_fault_among_barriers_is_laid_to_its_own_launch() {
    let source = "
        kernel void k(global int *out) {
            local int shared[8];
            int l = get_local_id(0);
            for (int turn = 0; turn < 50; turn++) {
                shared[l + (get_global_id(0) == 13) * turn] = turn;
                barrier(CLK_LOCAL_MEM_FENCE);
                out[get_global_id(0)] = shared[0];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }";
    let driver = Driver::new();
    let device = driver.device();
    let (out, mut recorder) = (Buffer::<i32>::zeroed(&device, 16).unwrap(), Recorder::new(&device));
    for (source, items) in [(COUNT, 16), (source, 16), (COUNT, 24)] {
        recorder.launch(&kernel(&device, source).launch(items).local(8).arg(&out)).unwrap();
    }
    let result = device.queue().submit(&recorder.finish(), &[], &[]).unwrap().wait();
    fails(result, ErrorKind::Fault, &["(13, 0, 0)", "index 8", "local variable"]);
}
