//! What cannot be run gets an error that names the cause and the cure.

use raddle_kernel::read;

use crate::harness::assembly::{Assembly, EMPTY, assemble};
use crate::harness::{Producer, build};

#[track_caller]
pub fn assert_refused(spirv: &[u8], phrases: &[&str]) {
    let message = read(spirv, &[]).map(|_| ()).expect_err(phrases[0]).to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message:?} lacks {phrases:?}");
}

#[test]
fn other_files_are_told_from_modules() {
    for bytes in [&b""[..], b"\x03\x02", b"kernel void k() {}\n\n", b"BC\xc0\xde"] {
        assert_refused(bytes, &["not a SPIR-V module", "--target=spirv64"]);
    }
}

#[test]
fn a_later_version_is_refused() {
    let mut spirv = EMPTY.build();
    spirv[5] = 7;
    assert_refused(&spirv, &["SPIR-V 1.7", "1.0 to 1.6"]);
}

#[test]
fn other_kinds_of_module_are_refused() {
    for (old, new, phrases) in [
        ("Physical64", "Physical32", ["32-bit pointers", "spirv64"]),
        ("OpEntryPoint Kernel", "OpEntryPoint Vertex", ["graphics shader \"k\"", "vertex stage"]),
        ("OpCapability Kernel", "OpCapability Pipes", ["a pipe", "use buffers"]),
        ("OpCapability Kernel", "OpCapability DeviceEnqueue", ["enqueue", "from the host"]),
        ("OpCapability Kernel", "OpCapability NamedBarrier", ["NamedBarrier", "without"]),
        ("OpTypeInt 16 0", "OpTypeInt 24 0", ["integer of 24 bits", "8, 16, 32 or 64"]),
    ] {
        assert_refused(&assemble("1.6", &EMPTY.text().replace(old, new)), &phrases);
    }
}

#[test]
fn mipmaps_and_multisampled_images_are_refused() {
    let mipmaps = EMPTY.text().replace("OpCapability Kernel", "OpCapability ImageMipmap");
    assert_refused(&assemble("1.6", &mipmaps), &["mipmaps", "one level"]);
    let declarations = "%image = OpTypeImage %void 2D 0 0 1 0 Unknown ReadOnly";
    assert_refused(&Assembly { declarations, ..EMPTY }.build(), &["multisampled", "one sample"]);
}

#[test]
fn what_another_module_would_define_is_named() {
    let function = "int missing(int); kernel void k(global int *out) { *out = missing(1); }";
    let variable = "extern global int missing; kernel void k(global int *out) { *out = missing; }";
    for producer in [Producer::Source, Producer::Clang22(0), Producer::Clang15(2)] {
        assert_refused(&build(producer, function), &["function \"missing\"", "\"k\"", "define it"]);
        assert_refused(&build(producer, variable), &["variable \"missing\"", "define it"]);
    }
}

#[test]
fn recursion_is_refused() {
    let source = "
        int walk(int n) { return n < 2 ? n : walk(n - 1) + walk(n - 2); }
        kernel void k(global int *out) { *out = walk(*out); }";
    for producer in [Producer::Source, Producer::Clang22(0)] {
        assert_refused(&build(producer, source), &["recursion through \"walk\"", "use a loop"]);
    }
}

#[test]
fn what_a_kernel_may_not_ask_is_refused() {
    let annotations = "OpExecutionMode %k SubgroupSize 32";
    assert_refused(&Assembly { annotations, ..EMPTY }.build(), &["sub-group size of 32", "remove"]);
    for (body, phrases) in [
        ("OpControlBarrier u32:1 u32:1 u32:0", ["scope Device", "launch another"]),
        ("%x = OpAtomicIAdd %u16 %out u32:1 u32:0 u16:1", ["atomic operation on i16", "32 or 64"]),
        ("%x = OpDPdx %f32 f32:1", ["OpDPdx at word", "not supported"]),
    ] {
        assert_refused(&Assembly { body, ..EMPTY }.build(), &phrases);
    }
}
