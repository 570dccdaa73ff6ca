//! The forms in which a kernel reaches the driver.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;

use raddle_core::{Argument, Buffer, Device, Kernel, Launch, Listing, Mode, Module, Recorder};
use raddle_kernel::vulkan::Habits;
use raddle_mux::ErrorKind;

use super::driver::{self, BINDS};
use super::{fails, kernel};

#[test]
fn the_listing_is_a_valid_module() {
    let source = r#"
        global int size = 3, *global latest = &size;
        kernel void k(global int *out, local long *room, image2d_t in, sampler_t how) {
            int own[9] = { 1 }, *any = out[0] ? own + out[2] : out[1] ? (int *)latest : (int *)room;
            atom_add(room, ctz(*any) + work_group_scan_exclusive_add(*any));
            while (*(volatile global int *)out) *any = read_imagef(in, how, (float2)sin((double)*any)).x;
            printf("%s %v2hlf\n", *any ? "yes" : "no", (float2)*any);
        }"#;
    let text =
        kernel(&driver::device(), source).listing(Listing::Assembly, None, Mode::Checked).unwrap();
    let mut tools = Command::new("sh");
    tools.args([
        "-c",
        "spirv-as --target-env vulkan1.2 - -o - | spirv-val --target-env vulkan1.2 -",
    ]);
    let mut tools = tools.stdin(Stdio::piped()).spawn().unwrap();
    tools.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    assert!(tools.wait().unwrap().success(), "{text}");
}

#[test]
fn a_grid_past_the_limit_on_groups_is_cut_with_its_large_arguments() {
    let source = "
        typedef struct { int n[100]; } many;
        kernel void k(global int *out, many all) {
            out[get_global_linear_id()] += all.n[get_group_id(0) + 8 * get_group_id(1) + 40 * get_group_id(2)];
        }";
    let device = driver::posing(|it| it.limits.max_compute_work_group_count = [3, 2, 1], None);
    let (out, all) =
        (Buffer::<i32>::zeroed(&device, 15 * 5 * 2).unwrap(), Vec::from_iter(1000..1100));
    let launch = kernel(&device, source).launch([15, 5, 2]).local([2, 1, 1]).arg(&out);
    drop(launch.arg(Argument::bytes(bytemuck::cast_slice::<i32, u8>(&all))).run().unwrap());
    assert_eq!(
        out.to_vec().unwrap(),
        Vec::from_iter((0..150).map(|i| 1000 + i % 15 / 2 + 8 * (i / 15)))
    );
}

#[test]
fn ifs_may_be_nested_deeper_than_a_driver_allows() {
    const DEPTH: u32 = 100;
    let opening =
        String::from_iter((0..DEPTH).map(|level| format!("if (i > {level}) {{ *x += 1; ")));
    let closing = "} else *x *= 2; ".repeat(DEPTH as usize);
    let source = format!(
        "kernel void k(volatile global uint *x) {{ uint i = get_global_id(0); x += i; {opening}{closing} }}"
    );
    let device = driver::device();
    let x = Buffer::<u32>::zeroed(&device, 104).unwrap();
    // SAFETY: the kernel stays in its buffer.
    drop(unsafe { kernel(&device, &source).launch(104).local(8).arg(&x).run_unchecked() }.unwrap());
    assert_eq!(
        x.to_vec().unwrap(),
        Vec::from_iter((0..104).map(|i| if i < DEPTH { 2 * i } else { DEPTH }))
    );
}

#[test]
fn work_items_keep_what_they_left_a_loop_with() {
    let source = "
        kernel void k(global int *out, global const int *in) {
            for (int i = get_global_id(0); i < in[4]; i += get_global_size(0)) {
                int at = 0, seen;
                do seen = in[at++]; while (seen <= i);
                out[i] = (long)(i - 2) >= 1 ? seen : -seen;
            }
        }";
    let device = driver::device();
    let (out, numbers) = (
        Buffer::<i32>::zeroed(&device, 5).unwrap(),
        Buffer::from_slice(&device, &[1, 2, 3, 4, 5]).unwrap(),
    );
    drop(kernel(&device, source).launch(5).local(5).arg(&out).arg(&numbers).run().unwrap());
    assert_eq!(out.to_vec().unwrap(), [-1, -2, -3, 4, 5]);
}

#[test]
fn a_pointer_in_memory_may_lead_anywhere_and_lie_before_its_array() {
    let source = "
        kernel void k(global long *out, global char *heap, local char *room) {
            char own[24], *volatile starts[3] = { own - 1, room - 1, heap - 1 };
            for (int i = 0; i < 3; i++) {
                char *start = starts[i];
                vstore2((int2)(i, 7), 0, (int *)(start + 5));
                *(long *)(start + 14) = *(long *)(start + 5) + 1;
                out[i] = *(long *)(start + 14);
            }
        }";
    let device = driver::device();
    let (out, heap) =
        (Buffer::<i64>::zeroed(&device, 3).unwrap(), Buffer::<u8>::zeroed(&device, 24).unwrap());
    let launch =
        kernel(&device, source).launch(1).arg(&out).arg(&heap).arg(Argument::local::<u8>(24));
    // SAFETY: each access lies within its array.
    drop(unsafe { launch.run_unchecked() }.unwrap());
    assert_eq!(out.to_vec().unwrap(), [1, 2, 3].map(|low| 7 << 32 | low));
}

#[test]
fn a_fault_ends_loops_and_barriers_and_is_laid_to_its_launch() {
    let searches = "
        kernel void k(global int *out, int wanted) {
            int i = 0;
            if (get_global_id(0) == 13) while (out[i] != wanted) i++;
            for (int turn = 0; turn < 50; turn++) barrier(CLK_GLOBAL_MEM_FENCE);
            if (i > 99) *out = i;
        }";
    let device = driver::device();
    let (out, mut recorder) = (Buffer::<i32>::zeroed(&device, 16).unwrap(), Recorder::new(&device));
    let kernel = kernel(&device, searches);
    for (wanted, region) in [(0, ..2), (1, ..16), (1, ..4)] {
        recorder
            .launch(&kernel.launch(16).local(8).arg(&out.slice(region).unwrap()).arg(wanted))
            .unwrap();
    }
    let result = device.queue().submit(&recorder.finish(), &[], &[]).unwrap().wait();
    fails(result, ErrorKind::Fault, &["(13, 0, 0)", "read out of bounds at index 16"]);
}

const SCALE: &str = "#version 450
    layout(local_size_x = 4) in;
    layout(set = 1, binding = 3) buffer X { int x[]; };
    layout(set = 1, binding = 5) uniform Y { int y; };
    layout(push_constant) uniform Constants { int a; };
    layout(constant_id = 0) const int B = 0;
    void main() { REPEAT x[gl_GlobalInvocationID.x] += a * y + B; }";

/// Whether a launch of it, on 8 of 100 numbers, is handed over.
fn is_handed(
    habits: Habits,
    repeat: &str,
    mode: Mode,
    shape: fn(Launch, &Buffer<i32>, &Buffer<i32>) -> Launch,
) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("scale.comp");
    std::fs::write(&file, SCALE.replace("REPEAT", repeat)).unwrap();
    let spirv = raddle_kernel::source::compile_glsl(&file, &Default::default()).unwrap();
    let (device, _alone) = driver::scripted(Some(habits));
    let module = Module::specialized(&device, &spirv, &[(0, 100i32.into())]).unwrap();
    let (x, y) = (
        Buffer::from_slice(&device, &[3; 100]).unwrap(),
        Buffer::from_slice(&device, &[3]).unwrap(),
    );
    let (launch, before) =
        (shape(module.kernel("main").unwrap().launch(8), &x, &y).arg(2), BINDS.load(SeqCst));
    let pending = match mode {
        Mode::Checked => launch.run(),
        // SAFETY: the shader stays in its buffers.
        _ => unsafe { launch.run_unchecked() },
    };
    drop(pending.unwrap());
    assert!(x.to_vec().unwrap().contains(&109), "{:?}", x.to_vec());
    BINDS.load(SeqCst) > before
}

#[test]
fn a_shader_is_handed_over_only_for_a_plain_launch_that_the_driver_gets_right() {
    let plain: fn(Launch, &Buffer<i32>, &Buffer<i32>) -> Launch = |it, x, y| it.arg(x).arg(y);
    let (good, bad, repeat) = (Habits::PERFECT, Habits::default(), "for (int i = 1; i < a; i++)");
    assert!(is_handed(bad, "", Mode::Unchecked, plain));
    assert!(is_handed(good, repeat, Mode::Unchecked, plain));
    assert!(!is_handed(bad, repeat, Mode::Unchecked, plain));
    assert!(!is_handed(good, "", Mode::Checked, plain));
    assert!(!is_handed(good, "", Mode::Unchecked, |it, x, y| it.arg(x).arg(y).groups(1, 1)));
    assert!(!is_handed(good, "", Mode::Unchecked, |it, x, y| it
        .arg(&x.slice(1..).unwrap())
        .arg(y)));
    assert!(!is_handed(good, "", Mode::Unchecked, |it, x, _| it
        .arg(x)
        .arg(&x.slice(64..).unwrap())));
}

/// One with a buffer `x`, in which `i` is the work-item.
fn shader(device: &Device, version: &str, body: &str) -> Kernel {
    let folder = tempfile::tempdir().unwrap();
    let source = format!(
        "#version 450
        #extension GL_KHR_shader_subgroup_basic : enable
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer X {{ uint n, x[]; }};
        void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
    );
    std::fs::write(folder.path().join("k.comp"), source).unwrap();
    let mut glslang = Command::new("glslangValidator");
    glslang.args(["--quiet", "--target-env", version, "k.comp"]).current_dir(&folder);
    assert!(glslang.status().unwrap().success());
    let spirv = std::fs::read(folder.path().join("comp.spv")).unwrap();
    Module::new(device, &spirv).unwrap().kernel("main").unwrap()
}

/// What `x` then holds, and whether the launch was handed over.
fn run_shader(kernel: &Kernel, n: u32) -> (raddle_core::Result<Vec<u32>>, bool) {
    let (x, before) = (Buffer::from_slice(kernel.device(), &[n; 65]).unwrap(), BINDS.load(SeqCst));
    // SAFETY: each shader here stays in its buffer.
    let ended = unsafe { kernel.launch(64).arg(&x).run_unchecked() }.unwrap().wait();
    (ended.and_then(|()| Ok(x.to_vec()?.split_off(1))), BINDS.load(SeqCst) > before)
}

#[test]
fn a_driver_that_loses_values_is_handed_only_loops_that_all_leave_together() {
    let (device, _alone) = driver::scripted(Some(Habits::default()));
    for (body, is_even, last) in [
        ("for (uint k = n; k > 0; k >>= 1) x[i]++;", true, 8),
        ("for (uint k = 0; k < n; k++) for (uint j = 0; j < k; j++) if (j < i) x[i]++;", true, 15),
        ("for (uint k = 0; k < i; k++) x[i]++;", false, 68),
        ("for (uint k = 0; k < n; k += 1 + i % 2) x[i]++;", false, 8),
        ("for (uint k = 0; k < n; k++) if (i > 2) { x[i]++; if (k == 1) break; }", false, 7),
        ("for (uint k = 0; k < n; k++) if (i > 2) x[i] += 2 + 0 * k++;", false, 11),
        ("while (x[i] < 9) x[i]++;", false, 9),
    ] {
        let (x, is_handed) = run_shader(&shader(&device, "vulkan1.2", body), 5);
        assert_eq!((is_handed, x.unwrap()[63]), (is_even, last), "{body}");
    }
}

#[test]
fn a_shader_that_is_handed_over_fails_if_its_loops_are_cut_short() {
    const MANY: u32 = 70_000;
    let (device, _alone) = driver::scripted(Some(Habits::default()));
    for version in ["vulkan1.0", "vulkan1.1", "vulkan1.2"] {
        let kernel = shader(&device, version, "for (uint k = 0; k < n; k++) x[i] += k & 1;");
        match run_shader(&kernel, MANY) {
            (Ok(x), true) => assert_eq!(x, [MANY + MANY / 2; 64]),
            (cut, true) => fails(cut, ErrorKind::Unsupported, &["\"main\" did not run to its end"]),
            (_, false) => panic!("it was not handed over, for {version}"),
        }
        assert_eq!(run_shader(&kernel, 1000).0.unwrap(), [1500; 64]);
    }
}

#[test]
fn a_shader_has_the_drivers_sub_groups_and_then_no_fixed_size() {
    let (device, _alone) = driver::scripted(None);
    let kernel = shader(&device, "vulkan1.2", "x[i] = gl_SubgroupSize;");
    let (groups, (x, is_handed)) =
        (kernel.groups(Mode::Unchecked).unwrap(), run_shader(&kernel, 0));
    assert!(is_handed && groups.sub_group_size().is_none());
    assert_eq!(x.unwrap(), [groups.size_multiple(); 64]);
    assert_eq!(kernel.groups(Mode::Checked).unwrap().sub_group_size(), Some(1));
}
