//! What the writer of OpenCL C writes computes what the module does.

use std::io::{Seek, Write};
use std::process::Command;

use raddle_core::{Argument, Buffer, Device, Module, Registry};
use raddle_kernel::opencl_c::{self, Options};
use raddle_producers::Producer;
use raddle_random::{Case, compare};

raddle_conformance::conformance_test!(raddle_written::Written);

/// The reference device, and the one under test.
fn devices() -> [Device; 2] {
    let mut registry = Registry::new();
    registry.link::<raddle_reference::Reference>();
    registry.link::<raddle_written::Written>();
    ["reference", "written"].map(|name| registry.device(name).unwrap())
}

fn written(source: &str, checked: bool) -> Result<opencl_c::Written, opencl_c::WriteError> {
    let module = raddle_kernel::read(&Producer::Source.compile(source).unwrap(), &[]).unwrap();
    opencl_c::write(&module, &module.kernels[0], Options::new(checked))
}

#[test]
fn random_kernels_agree_with_the_reference() {
    let has_no_sub_groups =
        |case: &Case| !Case::source(std::slice::from_ref(case)).contains("sub_group");
    let cases: Vec<Case> = (0..).map(Case::new).filter(has_no_sub_groups).take(16).collect();
    let spirv = Producer::Source.compile(&Case::source(&cases)).unwrap();
    let [reference, device] = devices().map(|device| Module::new(&device, &spirv).unwrap());
    for case in &cases {
        // SAFETY: the modules are of these cases, and both devices interpret.
        unsafe { compare(case, &reference, &device) }.unwrap_or_else(|why| panic!("{why}\n{case}"));
    }
}

/// It uses all that OpenCL C 1.2 lacks and the writer supplies, and names that are not C's.
const MODERN: &str = r#"
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    global int größe = 3, *global latest = &größe;
    kernel void $k(global int *facts, local half *report, image2d_t in, sampler_t how, write_only image2d_t out) {
        int own = 1, *any = facts[0] ? &own : facts[1] ? (int *)latest : (int *)report;
        report[0] = ctz(*any) + work_group_scan_exclusive_add(own);
        write_imagef(out, (int2)(*any, 1), read_imagef(in, how, (float2)report[1]));
        printf("\"??/\\ %s %v2hlf %f\n", *any ? "*/ yes" : "no", (float2)own, (float)own);
    }"#;

#[test]
fn the_text_is_plain_opencl_c_1_2_with_no_name_of_the_module() {
    for checked in [false, true] {
        let written = written(MODERN, checked).unwrap();
        assert_eq!(written.extensions, [""; 0]);
        assert!(written.text.is_ascii() && !written.text.contains(['$']), "{}", written.text);
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(written.text.as_bytes()).and_then(|()| file.rewind()).unwrap();
        let flags = "-x cl -cl-std=CL1.2 --target=spir64 -fsyntax-only -Werror -Xclang -cl-ext=-all,+cl_khr_byte_addressable_store -";
        let output = Command::new("clang-22").args(flags.split(' ')).stdin(file).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn what_a_device_must_have_is_named() {
    let source = "kernel void k(global double *x, global long *n) { *x *= atom_max(n, 1); }";
    let expected = ["cl_khr_fp64", "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"];
    assert_eq!(written(source, false).unwrap().extensions, expected);
    let source = "kernel void k(global int *x) { *x = sub_group_reduce_add(*x); }";
    let message = written(source, false).unwrap_err().to_string();
    assert!(message.contains("\"k\" uses sub-groups"), "{message}");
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
    for device in devices() {
        let kernel = Module::from_source(&device, source).unwrap().kernel("k").unwrap();
        let heap = Buffer::<u64>::zeroed(&device, 3).unwrap().slice(1..).unwrap();
        for sum in [1111, 1112] {
            let out = Buffer::<i32>::zeroed(&device, 4).unwrap();
            let arguments: [Argument; 3] = [
                (&out).into(),
                heap.region().with_element(None).into(),
                (&out.slice(3..).unwrap()).into(),
            ];
            kernel.launch([1]).args(arguments).run().unwrap().wait().unwrap();
            assert_eq!(out.to_vec().unwrap(), [sum, 3, 0x4000_0008, 0x4000_0000], "on {device}");
        }
    }
}

/// The interpreter fails a launch in which work-items wait at different barriers.
#[test]
fn a_fault_among_barriers_is_reported_as_the_reference_does() {
    let source = "
        kernel void k(global int *out) {
            local int shared[8];
            int l = get_local_id(0);
            for (int turn = 0; turn < 5; turn++) {
                shared[l + (get_global_id(0) == 13) * turn] = turn;
                barrier(CLK_LOCAL_MEM_FENCE);
                out[get_global_id(0)] = shared[0];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }";
    let [expected, found] = devices().map(|device| {
        let kernel = Module::from_source(&device, source).unwrap().kernel("k").unwrap();
        let out = Buffer::<i32>::zeroed(&device, 16).unwrap();
        let error = kernel.launch([16]).local([8]).arg(&out).run().unwrap().wait().unwrap_err();
        error.to_string().replace(&device.to_string(), "")
    });
    assert!(expected.contains("(13, 0, 0)") && expected.contains("index 8"), "{expected}");
    assert_eq!(found, expected);
}
