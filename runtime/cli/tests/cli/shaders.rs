//! Shaders in GLSL and WGSL.

use serde_json::json;

use crate::sandbox::{Ending, Sandbox, npy};

const SCALE: &str = "#version 450
layout(local_size_x = 16) in;
layout(constant_id = 3) const int MORE = 0;
layout(binding = 1) readonly buffer In { int x[]; };
layout(binding = 0) buffer Out { int y[]; };
layout(push_constant) uniform Constants { ivec2 factors; int add; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    y[i] = x[i] * factors[i % 2] + add + MORE + EXTRA + 1000 * x.length();
}";

const MIXED: &str = "
struct Settings { scale: vec3<f32>, add: f32, turn: mat2x2<f32> }
@group(1) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(0) var<storage, read_write> out: array<f32>;
@group(0) @binding(1) var sky: texture_cube<f32>;
@group(0) @binding(2) var linear: sampler;
@id(7) override width: u32 = 2;
var<workgroup> total: atomic<u32>;

@fragment fn paint() -> @location(0) vec4<f32> { return textureSample(sky, linear, vec3(1.0)); }

@compute @workgroup_size(width)
fn sum(@builtin(global_invocation_id) id: vec3<u32>) {
    atomicAdd(&total, id.x);
    workgroupBarrier();
    let turned = settings.turn * settings.scale.yz;
    if id.x < arrayLength(&out) { out[id.x] = f32(atomicLoad(&total)) + turned.y + settings.add; }
}

@compute @workgroup_size(1) fn clear() { out[0] = 0.0; }";

fn with_scale() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("-s.comp", SCALE);
    sandbox.write("x", bytemuck::cast_slice(&Vec::from_iter(0..100i32)));
    sandbox
}

const RUN: &str = "run ./-s.comp -DEXTRA=20 --constant MORE=300 --global 100";

fn scaled() -> Vec<i32> {
    Vec::from_iter((0..100).map(|x| x * [2, -3][x as usize % 2] + 100_325))
}

#[test]
fn arguments_go_in_order_by_name_or_as_one_block() {
    let sandbox = with_scale();
    for arguments in [
        "out=y:i32:100 in=x 2,-3 5",
        "out=y:i32:100 in=x 2,-3,5",
        "add=5 In=in=x factors=2,-3 0.0=out=y:i32:100",
        "y=out=y:i32:100 in=x add=5 2,-3",
    ] {
        sandbox.write("y", "");
        sandbox.succeeds(&format!("{RUN} {arguments}"));
        assert_eq!(sandbox.numbers::<i32>("y"), scaled(), "{arguments}");
    }
}

#[test]
fn a_shader_is_vectorized_and_split_and_still_sees_whole_buffers() {
    let sandbox = with_scale();
    let report = sandbox.json("inspect ./-s.comp -DEXTRA=0 --global 100");
    let shader = &report["kernels"][0];
    assert!(shader["summary"].as_str().unwrap().starts_with("vector width"), "{shader:#}");
    assert_eq!(shader["splitting"]["axes"], json!(["disjoint"]));
    assert_eq!(shader["arguments"][1]["binding"]["binding"], 1);
    assert_eq!(shader["arguments"][3]["binding"], json!({ "offset": 8, "size": 4 }));
    for more in ["--device opencl", "--device reference --touches x=4"] {
        let line = format!("{RUN} --strategy sfr --device host {more} out=y:i32:100 in=x 2,-3 5");
        let report = sandbox.json(&line);
        assert_eq!(report["scheduling"]["shares"].as_array().unwrap().len(), 2, "{report:#}");
        assert_eq!(sandbox.numbers::<i32>("y"), scaled(), "{more}");
    }
    let line = format!("{RUN} --strategy sfr --device host --device reference --touches x=2");
    sandbox.fails(&format!("{line} out=z:i32:100 in=x 2,-3 5"), 1, &["out of bounds"]);
}

#[test]
fn wgsl_runs_with_overrides_beside_its_graphics() {
    let sandbox = Sandbox::new();
    sandbox.write("k.wgsl", MIXED);
    for constant in ["width=3", "7=3"] {
        let line = format!("run k.wgsl --kernel sum --constant {constant} --global 5");
        sandbox.succeeds(&format!("{line} settings=0,1,2,0.5,0,10,0,100 out=out=y:f32:5"));
        assert_eq!(sandbox.numbers::<f32>("y"), [213.5, 213.5, 213.5, 222.5, 222.5]);
    }
    sandbox.succeeds("run k.wgsl --kernel clear --global 1 inout=y:y");
    assert_eq!(sandbox.numbers::<f32>("y")[..2], [0.0, 213.5]);
}

#[test]
fn an_image_takes_its_declared_format_and_a_sampler_is_normalized() {
    let sandbox = Sandbox::new();
    let source = "
        @group(0) @binding(0) var to: texture_storage_2d<rgba8uint, write>;
        @group(0) @binding(1) var<uniform> unused: f32;
        @group(0) @binding(2) var picture: texture_2d<f32>;
        @group(0) @binding(3) var how: sampler;
        @compute @workgroup_size(1) fn main() {
            textureStore(to, vec2(0), vec4(u32(textureSampleLevel(picture, how, vec2(0.5), 0).x)));
        }";
    sandbox.write("k.wgsl", source);
    sandbox.write("x.npy", npy("<f4", "(1, 2)", &[10f32, 30.0]));
    for (sampler, expected) in [("linear", 20), ("linear,texels", 10)] {
        sandbox.succeeds(&format!(
            "run k.wgsl --global 1 out=y:u8:1x1x4 0 in=x.npy sampler={sampler}"
        ));
        assert_eq!(sandbox.read("y"), [expected; 4]);
    }
}

#[test]
fn what_is_wrong_with_a_shader_or_its_arguments_is_named() {
    let sandbox = with_scale();
    sandbox.write("k.wgsl", MIXED);
    sandbox.write("paint.wgsl", &MIXED[..MIXED.find("@compute").unwrap()]);
    sandbox.write("bad.wgsl", MIXED.replace("turned.y", "missing"));
    sandbox.write("deep.wgsl", format!("const x = {}1;", "(-".repeat(100_000)));
    sandbox.write("paint.frag", "");
    let unbounded = "#version 450\n#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) buffer B { int n; } all[];\nvoid main() { all[all[0].n].n = 1; }";
    sandbox.write("open.comp", unbounded);
    let sum = "run k.wgsl --kernel sum --global 1 out=y:f32:5";
    for (line, words) in [
        (&*format!("{RUN} out=y:i32:100"), &["x), set 0, binding 1, is not bound"][..]),
        (&format!("{RUN} out=y:i32:100 null 2,-3 5"), &["binding 1, is not bound"]),
        (&format!("{RUN} out=y:i32:100 in=x 2,-3"), &["add), push constant at byte 8"]),
        (&format!("{RUN} out=y:i32:100 in=x 2,-3 5 6"), &["takes 4 arguments, not 5"]),
        (&format!("{RUN} add=1 add=2"), &["add) is given twice"]),
        (&format!("{RUN} ad=1"), &["`ad=`", "i32 add"]),
        (&format!("{RUN} --local 8 out=y:i32:100 in=x 2,-3 5"), &["requires [16, 1, 1]"]),
        (&format!("{sum} out=z:f32:7"), &["\"settings\"", "at least 32 bytes", "28 bytes"]),
        (&format!("{sum} --constant height=1"), &["no override `height`", "has width"]),
        ("inspect ./-s.comp", &["-s.comp:9", "EXTRA"]),
        ("inspect ./-s.comp --define=-o=x", &["cannot define"]),
        ("inspect bad.wgsl", &["bad.wgsl:17", "missing"]),
        ("inspect deep.wgsl", &["does not compile"]),
        ("inspect paint.wgsl", &["graphics shader \"paint\"", "fragment"]),
        ("inspect paint.frag", &["graphics shader"]),
        ("inspect open.comp", &["array of descriptors", "fixed"]),
    ] {
        sandbox.fails(line, 2, words);
    }
    let mut command = sandbox.command("inspect open.comp");
    Ending::of(command.env("RADDLE_GLSLANG", "./absent")).expect(1, &["apt install glslang-tools"]);
}

/// Each is what follows the version, and the words that 4 work-items then leave in `r`.
const EXTENSIONS: [(&str, [u32; 4]); 6] = [
    (
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
        MAIN { f16mat2 m = f16mat2(1, 2, 3, 4); int8_t wraps = int8_t(127) + int8_t(i);
            r[i] = uint((m * f16vec2(i, 1)).y) + uint((uint64_t(wraps) << 8) >> 60) * 100; }",
        [4, 1506, 1508, 1510],
    ),
    (
        "#extension GL_EXT_shared_memory_block : require
        shared Words { uint words[4]; }; shared Pairs { uvec2 pairs[2]; };
        MAIN { words[i] = 10 * i; barrier(); r[i] = pairs[1 - i / 2].y; }",
        [30, 30, 10, 10],
    ),
    (
        "#extension GL_EXT_shader_atomic_float : require
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_ARB_gpu_shader_int64 : require
        layout(binding = 0) buffer Mixed { uint64_t wide; float sum; };
        MAIN { atomicAdd(wide, 0x80000001ul); atomicAdd(sum, 0.5); }",
        [4, 2, 2f32.to_bits(), 0],
    ),
    (
        "#pragma use_vulkan_memory_model
        #extension GL_KHR_memory_scope_semantics : require
        layout(binding = 0) coherent buffer Seen { uint seen[]; };
        MAIN { atomicStore(seen[i], i + 1, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
            memoryBarrierBuffer(); barrier(); uint other = seen[3 - i]; barrier(); seen[i] = other; }",
        [4, 3, 2, 1],
    ),
    (
        "#extension GL_ARB_shader_ballot : require
        #extension GL_ARB_shader_group_vote : require
        #extension GL_ARB_gpu_shader_int64 : require
        MAIN { r[i] = uint(ballotARB(i != 1)) + 100 * readInvocationARB(i, 2) + uint(allInvocationsARB(i < 3)); }",
        [213; 4],
    ),
    (
        "#extension GL_KHR_shader_subgroup_clustered : require
        MAIN { r[i] = subgroupClusteredAdd(i, 2) + 10 * gl_SubgroupSize; }",
        [81, 81, 85, 85],
    ),
];

#[test]
fn the_extensions_of_glsl_run() {
    let sandbox = Sandbox::new();
    let main = "layout(local_size_x = 4) in; layout(binding = 0) buffer R { uint r[]; };
        #define i gl_LocalInvocationIndex\nvoid main()";
    for (source, expected) in EXTENSIONS {
        sandbox.write("k.comp", format!("#version 450\n{}", source.replace("MAIN", main)));
        for device in ["reference", "host"] {
            sandbox.succeeds(&format!("run k.comp --device {device} --global 4 out=r:u32:4"));
            assert_eq!(sandbox.numbers::<u32>("r"), expected, "{device}: {source}");
        }
    }
}

#[test]
fn hlsl_runs_with_its_debug_information() {
    let sandbox = Sandbox::new();
    let source = "
        RWStructuredBuffer<float> results : register(u0);
        cbuffer Settings : register(b1) { row_major float2x3 m; };
        [numthreads(2, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
            uint count, stride;
            results.GetDimensions(count, stride);
            results[id.x] = mul(m, float3(1, 10, 100))[id.x] + 1000 * count;
        }";
    sandbox.write("k.hlsl", source);
    let mut glslang = std::process::Command::new("glslangValidator");
    glslang.args("-V -D -gVS -e main -S comp k.hlsl -o h.spv".split(' '));
    Ending::of(glslang.current_dir(sandbox.path(""))).expect(0, &[]);
    sandbox.succeeds("run h.spv --global 2 out=r:f32:2 1,2,3,4,5,6");
    assert_eq!(sandbox.numbers::<f32>("r"), [2321.0, 2654.0]);
}

#[test]
fn a_constant_table_is_read_in_place() {
    let sandbox = Sandbox::new();
    let table = Vec::from_iter((0..500).map(|n| (n * n).to_string())).join(",");
    let source = format!(
        "#version 450\nconst int SQUARES[] = {{{table}}}; layout(binding = 0) buffer R {{ int r; }};
        void main() {{ r = SQUARES[r + 21]; }}"
    );
    sandbox.write("k.comp", source);
    assert_eq!(sandbox.json("inspect k.comp")["kernels"][0]["private_bytes"], 0);
    sandbox.succeeds("run k.comp --global 1 out=r:i32:1");
    assert_eq!(sandbox.numbers::<i32>("r"), [441]);
}
