//! Images, samplers and built-in kernels on the command line.

use raddle_producers::Producer;
use serde_json::json;

use crate::pictures::decode;
use crate::sandbox::{Sandbox, npy};

const KERNELS: &str = "
kernel void shift(write_only image2d_t to, read_only image2d_t from, sampler_t s, float by) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, s, (float2)(at.x + by, at.y + 0.5f)));
}
kernel void deepen(read_write image3d_t v) {
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    write_imagei(v, at, read_imagei(v, at) + 10 * at.z + 100 * at.x);
}
kernel void row(write_only image1d_buffer_t r) { write_imageui(r, get_global_id(0), 7); }";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("i.spv", Producer::Source.compile(KERNELS).unwrap());
    sandbox.write("x.npy", npy("<f4", "(2, 3)", &[0f32, 2.0, 4.0, 10.0, 20.0, 30.0]));
    sandbox
}

#[test]
fn a_sampler_filters_and_addresses_an_array() {
    let sandbox = sandbox();
    for (sampler, expected) in [
        ("nearest", [2.0, 4.0, 4.0, 20.0, 30.0, 30.0]),
        ("linear,clamp", [1.0, 3.0, 2.0, 15.0, 25.0, 15.0]),
    ] {
        let arguments = format!("out=y.bin:f32:2x3 in=x.npy sampler={sampler} 1");
        sandbox.succeeds(&format!("run i.spv --kernel shift --global 3,2 {arguments}"));
        assert_eq!(sandbox.numbers::<f32>("y.bin"), expected, "{sampler}");
    }
}

#[test]
fn a_picture_goes_through_images_unchanged() {
    let (sandbox, samples) = (sandbox(), Vec::from_iter(232..=255u8));
    sandbox.write("p.npy", npy("|u1", "(2, 3, 4)", &samples));
    for (from, to) in [("p.npy", "p.png"), ("p.png", "q.png")] {
        let arguments = format!("out={to}:u8:2x3x4 in={from} sampler=nearest 0.5");
        sandbox.succeeds(&format!("run i.spv --kernel shift --global 3,2 {arguments}"));
    }
    assert_eq!(decode(&sandbox.read("q.png")).1, samples);
}

#[test]
fn a_volume_is_reset_between_repeats_and_a_row_lies_in_a_buffer() {
    let sandbox = sandbox();
    sandbox.write("v.npy", npy("<i2", "(3, 1, 2)", &[-1i16; 6]));
    sandbox.succeeds("run i.spv --kernel deepen --global 2,1,3 --repeat 3 inout=v.npy:v.bin");
    assert_eq!(sandbox.numbers::<i16>("v.bin"), [-1, 99, 9, 109, 19, 119]);
    sandbox.succeeds("run i.spv --kernel row --global 2 out=r.bin:u32:3");
    assert_eq!(sandbox.numbers::<u32>("r.bin"), [7, 7, 0]);
    let kernels = &sandbox.json("inspect i.spv --kernel shift")["kernels"];
    assert_eq!([1, 2].map(|at| &kernels[0]["arguments"][at]["kind"]), ["image", "sampler"]);
}

#[test]
fn what_is_no_image_or_sampler_is_refused() {
    let sandbox = sandbox();
    for (arguments, words) in [
        ("out=y:f32:2x3x3 in=x.npy sampler=nearest", "1, 2 or 4 channels"),
        ("out=y:f32:6 in=x.npy sampler=nearest", "2 size(s)"),
        ("out=y:f64:2x3 in=x.npy sampler=nearest", "up to 32 bits, not f64"),
        ("out=y:f32:2x3 null sampler=nearest", "it is an image"),
        ("out=y:f32:2x3 in=x.npy 0", "it is a sampler"),
        ("out=y:f32:2x3 in=x.npy sampler=cubic", "`cubic` is none of nearest"),
        ("out=y:f32:2x3 in=x.npy sampler=repeat", "add `normalized`"),
    ] {
        sandbox.fails(&format!("run i.spv --kernel shift --global 3,2 {arguments} 0"), 2, &[words]);
    }
}

#[test]
fn a_built_in_kernel_is_listed_and_run() {
    let sandbox = Sandbox::new();
    assert!(sandbox.succeeds("devices").out.contains("sort_u32(global i32 *keys)"));
    let host = &sandbox.json("devices")["devices"][0];
    assert!(host["builtins"].as_array().unwrap().contains(&json!("sort_u32(global i32 *keys)")));
    assert!(host["counters"]["launches"].is_string(), "{host}");

    sandbox.write("keys", bytemuck::bytes_of(&[3u32, 1, 2]));
    sandbox.succeeds("run builtin:sort_u32 --global 3 inout=keys:sorted");
    assert_eq!(sandbox.numbers::<u32>("sorted"), [1, 2, 3]);
    sandbox.fails("run builtin:sort_u32 --global 4 inout=keys:x", 1, &["needs 4 elements"]);
    sandbox.fails("run builtin:sort --global 3 in=keys", 2, &["no built-in", "sort_u32"]);
    sandbox.fails(
        "run builtin:sort_u32 -D A --global 3 in=keys",
        2,
        &["a built-in kernel takes no"],
    );
}
