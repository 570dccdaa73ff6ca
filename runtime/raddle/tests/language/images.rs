//! Images from each producer, and what Raddle promises beyond OpenCL. The conformance suite holds
//! every format and sampler to the specification.

use raddle::Argument;
use raddle_kernel::image::{
    Addressing, ChannelOrder, ChannelType, Color, ColorClass, Filter, Format, ImageKind, Sampler,
};
use raddle_kernel::read;
use raddle_kernel::reflect::ParameterKind;

use crate::harness::assembly::{Assembly, EMPTY, assemble};
use crate::harness::{ALL, Producer, SOUND, Subject, assert_same, build, check, random};
use crate::refusals::assert_refused;

const fn format(order: ChannelOrder, ty: ChannelType) -> Format {
    Format::new(order, ty).unwrap()
}

const RED: Format = format(ChannelOrder::R, ChannelType::F32);
const DEPTH: Format = format(ChannelOrder::Depth, ChannelType::F32);
const SMOOTH: Sampler =
    Sampler { normalized: false, addressing: Addressing::ClampToEdge, filter: Filter::Linear };

/// An image whose texel `(x, y, z)` is `x + 10 y + 100 z`.
fn ramp(subject: &Subject, kind: ImageKind, format: Format, size: [usize; 3]) -> raddle::Image {
    let texel = |i| i % size[0] + 10 * (i / size[0] % size[1]) + 100 * (i / size[0] / size[1]);
    let texels: Vec<f32> = (0..size.iter().product()).map(|i: usize| texel(i) as f32).collect();
    subject.image(kind, format, size, &texels)
}

#[test]
fn every_kind_of_image_is_read_with_and_without_samplers() {
    let source = "
        constant sampler_t tiled = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
        float4 by_way_of(read_only image2d_t image, sampler_t sampler, float2 at) {
            return read_imagef(image, sampler, at);
        }
        kernel void k(global float *out, sampler_t smooth, read_only image1d_t row,
                      read_only image1d_buffer_t flat, read_only image1d_array_t rows,
                      read_only image2d_t plane, read_only image2d_array_t planes,
                      read_only image3d_t volume, read_only image2d_depth_t depth,
                      read_only image2d_array_depth_t depths) {
            const sampler_t bordered = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            out[0] = read_imagef(row, smooth, 2.0f).x;
            out[1] = read_imagef(flat, 3).x;
            out[2] = read_imagef(rows, smooth, (float2)(1.25f, 1.6f)).x;
            out[3] = by_way_of(plane, tiled, (float2)(1.3f, -0.1f)).x;
            out[4] = read_imagef(planes, smooth, (float4)(1, 2, 9, 0)).x;
            out[5] = read_imagef(volume, smooth, (float4)(1, 2, 1.25f, 0)).x;
            out[6] = read_imagef(volume, (int4)(3, 2, 1, 0)).x;
            out[7] = read_imagef(plane, bordered, (int2)(4, 1)).x;
            out[8] = read_imagef(plane, bordered, (int2)(3, 1)).w;
            out[9] = read_imagef(depth, smooth, (float2)(1, 1));
            out[10] = read_imagef(depths, (int4)(1, 2, 1, 0));
        }";
    // llvm-spirv 15 crashes on this unoptimized.
    let producers =
        [Producer::Source, Producer::Clang22(0), Producer::Clang22(2), Producer::Clang15(2)];
    check(source, &producers, |subject| {
        use ImageKind::*;
        let images = [
            (D1, RED, [4, 1, 1]),
            (D1Buffer, RED, [4, 1, 1]),
            (D1Array, RED, [4, 3, 1]),
            (D2, RED, [4, 3, 1]),
            (D2Array, RED, [4, 3, 2]),
            (D3, RED, [4, 3, 2]),
            (D2, DEPTH, [4, 3, 1]),
            (D2Array, DEPTH, [4, 3, 2]),
        ];
        let launch = images.into_iter().fold(
            subject.launch("k", [1], [1]).with(SMOOTH.into()),
            |launch, (kind, format, size)| launch.with((&ramp(subject, kind, format, size)).into()),
        );
        let expected = [1.5, 3.0, 20.75, 21.0, 115.5, 90.5, 123.0, 0.0, 1.0, 5.5, 121.0];
        assert_same(&launch.results::<f32>(11), expected);
    });
}

#[test]
fn integers_halves_and_depths_are_written_and_read_back() {
    let source = "
        kernel void k(global int *out, read_write image2d_t small, read_write image3d_t natural,
                      read_write image1d_t colour, write_only image2d_depth_t depth) {
            write_imagei(small, (int2)(1, 0), (int4)(-300, 300, -5, 5));
            write_imageui(natural, (int4)(0, 0, 1, 0), (uint4)(70000, -1, 7, 8));
            write_imageh(colour, 1, (half4)(0.25f, 2, -1, 0.5f));
            write_imagef(depth, (int2)(1, 0), 0.75f);
            atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
            vstore4(read_imagei(small, (int2)(1, 0)), 0, out);
            vstore4(as_int4(read_imageui(natural, (int4)(0, 0, 1, 0))), 1, out);
            vstore4(convert_int4_rte(100 * convert_float4(read_imageh(colour, 1))), 2, out);
        }";
    check(source, SOUND, |subject| {
        use {ChannelOrder::*, ChannelType::*, ImageKind::*};
        let images = [
            subject.image(D2, format(Rgba, I8), [2, 1, 1], &[0u32; 2]),
            subject.image(D3, format(Rg, U16), [1, 1, 2], &[0u32; 2]),
            subject.image(D1, format(Bgra, Unorm8), [2, 1, 1], &[0u32; 2]),
            subject.image(D2, format(Depth, Unorm16), [2, 1, 1], &[0u16; 2]),
        ];
        let launch = images.iter().fold(subject.launch("k", [1], [1]), |l, it| l.with(it.into()));
        let expected = [[-128, 127, -5, 5], [65535, 65535, 0, 1], [25, 100, 0, 50]];
        assert_same(&launch.results::<[i32; 4]>(3), expected);
        assert_eq!(images[2].block().to_vec::<u8>().unwrap(), [0, 0, 0, 0, 0, 255, 64, 128]);
        assert_eq!(images[3].block().to_vec::<u16>().unwrap(), [0, 49151]);
    });
}

#[test]
fn a_loop_sees_what_it_wrote_to_an_image_and_to_the_buffer_under_it() {
    let source = "
        kernel void k(global int *out, read_write image1d_buffer_t image, global int *under, int turns) {
            int x = get_global_id(0);
            for (int turn = 0; turn < turns; turn++) {
                write_imagei(image, x, 2 * read_imagei(image, x) + 1);
                atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
            }
            int before = under[x];
            barrier(CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE);
            write_imagei(image, x, (int4)7);
            barrier(CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE);
            out[x] = 10 * before + under[x];
        }";
    check(source, &[Producer::Source], |subject| {
        let under = subject.buffer(&Vec::from_iter(0..1000)).cast::<i32>().unwrap();
        let format = format(ChannelOrder::R, ChannelType::I32);
        let image = raddle::Image::over(&under.block([1000]).unwrap(), ImageKind::D1Buffer, format);
        let launch = subject.launch("k", [1000], [50]).with((&image.unwrap()).into());
        let found = launch.with((&under).into()).value(5).results::<i32>(1000);
        assert_same(&found, (0..1000).map(|x| 10 * (32 * x + 31) + 7));
    });
}

#[test]
fn an_image_may_reach_past_4_gib() {
    let source = "
        kernel void k(global uint *out, read_write image2d_t image) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            out[at.x + 16 * at.y] = read_imageui(image, at).x;
            write_imageui(image, at, (uint4)(at.x + 100 * at.y));
        }";
    check(source, &[Producer::Source], |subject| {
        // Only the pages that are touched take memory.
        const PITCH: usize = (1 << 29) + 8;
        let device = subject.buffer(&[0u8]).device().clone();
        let memory = raddle::Buffer::<u32>::zeroed(&device, 2 * PITCH + 16).unwrap();
        let block = memory.pitched([16, 3], [PITCH, 3 * PITCH]).unwrap();
        block.write(&Vec::from_iter(0..48u32)).unwrap();
        let format = format(ChannelOrder::R, ChannelType::U32);
        let image = raddle::Image::over(&block, ImageKind::D2, format).unwrap();
        let found = subject.launch("k", [16, 3], [16, 1]).with((&image).into()).results::<u32>(48);
        assert_same(&found, 0..48);
        assert_same(&block.to_vec::<u32>().unwrap(), (0..48).map(|i| i % 16 + 100 * (i / 16)));
    });
}

#[test]
fn queries_give_sizes_and_the_numbers_of_opencl() {
    let source = "
        kernel void k(global int *out, read_only image3d_t volume, write_only image2d_array_t planes) {
            vstore4(get_image_dim(volume), 0, out);
            out[4] = get_image_depth(volume);
            out[5] = get_image_width(planes);
            out[6] = get_image_height(planes);
            out[7] = get_image_array_size(planes);
            out[8] = get_image_channel_order(planes) == CLK_R;
            out[9] = get_image_channel_data_type(volume) == CLK_FLOAT;
        }";
    check(source, SOUND, |subject| {
        let volume = ramp(subject, ImageKind::D3, RED, [5, 6, 7]);
        let planes = ramp(subject, ImageKind::D2Array, RED, [4, 3, 2]);
        let launch = subject.launch("k", [1], [1]).with((&volume).into()).with((&planes).into());
        assert_same(&launch.results::<i32>(10), [5, 6, 7, 0, 7, 4, 3, 2, 1, 1]);
    });
}

#[test]
fn reflection_gives_the_type_of_each_image_and_sampler() {
    let source = "kernel void k(image2d_t a, write_only image1d_array_t b, sampler_t s,
                                read_write image2d_array_depth_t c, image1d_buffer_t d) {}";
    for &producer in ALL {
        let module = read(&build(producer, source), &[]).unwrap();
        let spelled = module.kernels[0].signature.parameters.iter().map(|it| match it.kind {
            ParameterKind::Image(ty) => ty.to_string(),
            other => format!("{other:?}"),
        });
        let expected = "read_only image2d_t, write_only image1d_array_t, Sampler, \
                        read_write image2d_array_depth_t, read_only image1d_buffer_t";
        assert_eq!(Vec::from_iter(spelled).join(", "), expected, "{producer}");
    }
}

/// Optimizers make such choices of two calls that differ in one argument.
#[test]
fn each_work_item_may_choose_its_image_and_its_sampler() {
    let text = Assembly {
        declarations: "
            %image = OpTypeImage %void 1D 0 0 0 0 Unknown ReadOnly
            %sampler = OpTypeSampler
            %both = OpTypeSampledImage %image
            %bordered = OpConstantSampler %sampler Clamp 0 Nearest
            %input = OpTypePointer Input %v3u64
            %ids = OpVariable %input Input",
        annotations: "OpDecorate %ids BuiltIn GlobalInvocationId",
        body: "
            %all = OpLoad %v3u64 %ids
            %id = OpCompositeExtract %u64 %all 0
            %odd = OpBitwiseAnd %u64 %id u64:1
            %is_odd = OpIEqual %bool %odd u64:1
            %is_late = OpUGreaterThan %bool %id u64:1
            %chosen = OpSelect %image %is_odd %second %first
            %how = OpSelect %sampler %is_late %given %bordered
            %sampled = OpSampledImage %both %chosen %how
            %color = OpImageSampleExplicitLod %v4f32 %sampled f32:2.25 Lod f32:0
            %red = OpCompositeExtract %f32 %color 0
            %wide = OpFConvert %f64 %red
            %place = OpPtrAccessChain %global_u64 %out %id
            %bits = OpBitcast %u64 %wide
            OpStore %place %bits",
        ..EMPTY
    }
    .text()
    .replace("%void %global_u64", "%void %global_u64 %image %image %sampler")
    .replace(
        "%start =",
        "%first = OpFunctionParameter %image\n%second = OpFunctionParameter %image
         %given = OpFunctionParameter %sampler\n%start =",
    );
    crate::harness::check_module(&assemble("1.6", &text), &[], |subject| {
        let first = ramp(subject, ImageKind::D1, RED, [4, 1, 1]);
        let halves = format(ChannelOrder::Luminance, ChannelType::F16);
        let second = subject.image(ImageKind::D1, halves, [2, 1, 1], &[0u16, 0x4700]);
        let images = [Argument::from(&first), Argument::from(&second), SMOOTH.into()];
        let launch = images.into_iter().fold(subject.launch("k", [4], [4]), |l, it| l.with(it));
        assert_same(&launch.results::<f64>(4), [2.0, 0.0, 1.75, 7.0]);
    });
}

#[test]
fn an_image_is_used_only_as_its_type_allows() {
    let declarations =
        "%image = OpTypeImage %void 1D 0 0 0 0 Unknown ReadOnly\n%none = OpUndef %image";
    let body = "OpImageWrite %none u32:0 v4f32:1,2,3,4";
    assert_refused(
        &Assembly { declarations, body, ..EMPTY }.build(),
        &["read_only image1d_t is written"],
    );

    // The undefined image stands for argument 0, which is a buffer.
    let body = "%size = OpImageQuerySize %u64 %none\nOpStore %out %size";
    let spirv = Assembly { declarations, body, ..EMPTY }.build();
    for name in ["reference", "host"] {
        let device = raddle::device(name).unwrap();
        let kernel = raddle::Module::new(&device, &spirv).unwrap().kernel("k").unwrap();
        let out = raddle::Buffer::<u64>::zeroed(&device, 1).unwrap();
        let error = kernel.launch([1]).arg(&out).run().unwrap().wait().unwrap_err();
        assert!(error.to_string().contains("work-item (0, 0, 0)"), "{error}");
    }
}

/// `Format::decode` and `encode` share no code with the host's compiler, and divide where it does not.
#[test]
fn every_small_channel_is_converted_as_the_host_side_functions_do() {
    use {ChannelOrder::*, ChannelType::*};
    const COUNT: usize = 2048;
    let source = "
        kernel void k(global float4 *out, read_only image1d_t in, write_only image1d_t back) {
            int x = get_global_id(0);
            out[x] = read_imagef(in, x);
            write_imagef(back, x, out[x]);
        }";
    check(source, &[Producer::Source], |subject| {
        for (order, ty) in
            [(R, Unorm8), (A, Snorm8), (Rgb, Unorm565), (Rgba, Unorm1010102), (Srgb, Unorm8)]
        {
            let format = format(order, ty);
            let texels = (0..COUNT as u32).map(|i| i.wrapping_mul(0x0040_1005) ^ i >> 10 << 1);
            let bytes: Vec<u8> = texels
                .flat_map(|bits| bits.to_le_bytes().into_iter().take(format.size()))
                .collect();
            let [from, to] = [&bytes, &vec![0; bytes.len()]]
                .map(|bytes| subject.image(ImageKind::D1, format, [COUNT, 1, 1], bytes));
            let launch = subject.launch("k", [COUNT], [64]).with((&from).into()).with((&to).into());
            let colors: Vec<Color> =
                bytes.chunks(format.size()).map(|it| format.decode(it)).collect();
            assert_same(&launch.results::<[u32; 4]>(COUNT), colors.iter().map(|it| it.to_bits()));
            let back = to.block().to_vec::<u8>().unwrap();
            assert_same(&back, colors.iter().flat_map(|&color| format.encode(color).unwrap()));
            // The least signed byte alone has a twin.
            assert!(ty == Snorm8 || back == bytes, "{format} does not survive a round trip");
        }
    });
    assert_eq!(RED.encode(Color::from_bits(ColorClass::Signed, [0; 4])), None);
}

#[test]
fn the_devices_agree_at_any_coordinate_and_stay_within_the_image() {
    const COUNT: usize = 1024;
    let source = "
        kernel void k(global float4 *out, global const float4 *at, read_only image3d_t in,
                      sampler_t sampler, write_only image3d_t to) {
            size_t i = get_global_id(0);
            float4 sum = read_imagef(in, sampler, at[i]) + read_imagef(in, sampler, as_int4(at[i]));
            out[i] = isnan(sum) ? -1 : sum;
            write_imagef(to, convert_int4_sat(at[i]), (float4)1);
        }";
    let spirv = build(Producer::Source, source);
    let wild = [f32::NAN, f32::INFINITY, f32::MIN, 4e9, -1e-30, 1e-44, -0.0, 2f32.powi(31)];
    let coordinate = |x: u32| wild.get(x as usize).copied().unwrap_or(x as f32 / 8.0 - 3.0);
    let at: Vec<f32> = random(4 * COUNT, 70).into_iter().map(coordinate).collect();
    let format = format(ChannelOrder::Rg, ChannelType::Unorm16);
    let modes =
        [Addressing::None, Addressing::Clamp, Addressing::Repeat, Addressing::MirroredRepeat];
    for (addressing, normalized) in modes.into_iter().zip([true, false, true, true]) {
        let sampler = Sampler { normalized, addressing, filter: Filter::Linear };
        let run = |subject: &Subject| {
            // The image is the middle of a buffer, with gaps between its rows and its slices.
            let memory = subject.buffer(&random(400, u32::MAX)).cast::<u32>().unwrap();
            let block = memory.slice(100..).unwrap().pitched([3, 4, 5], [7, 40]).unwrap();
            let to = raddle::Image::over(&block, ImageKind::D3, format).unwrap();
            let from = subject.image(ImageKind::D3, format, [5, 3, 2], &random(30, u32::MAX));
            let launch = subject.launch("k", [COUNT], [64]).buffer(&at).with((&from).into());
            let colors = launch.with(sampler.into()).with((&to).into()).results::<u32>(4 * COUNT);
            let mut expected = random(400, u32::MAX);
            for [x, y, z, _] in at.as_chunks().0.iter().map(|at| at.map(|s| s as i32)) {
                if (0..3).contains(&x) && (0..4).contains(&y) && (0..5).contains(&z) {
                    expected[(100 + x + 7 * y + 40 * z) as usize] = u32::MAX;
                }
            }
            assert_same(&memory.to_vec().unwrap(), expected);
            colors
        };
        let all: Vec<_> = Subject::on_each_device(&spirv, &[]).iter().map(run).collect();
        all[1..].iter().for_each(|colors| assert_same(colors, all[0].iter().copied()));
    }
}
