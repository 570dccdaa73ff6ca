//! What a module tells of its kernels.

use raddle_kernel::ir::{Space, Type};
use raddle_kernel::read;
use raddle_kernel::reflect::{DataType, ParameterKind, Signature};

use crate::harness::assembly::{Assembly, EMPTY};
use crate::harness::{ALL, Producer, build};

fn signatures(producer: Producer, source: &str) -> Vec<Signature> {
    let module = read(&build(producer, source), &[]).unwrap();
    module.kernels.into_iter().map(|kernel| kernel.signature).collect()
}

const PARAMETERS: &str = "
    typedef struct { char tag; float3 at; } Point;
    kernel void k(global float4 *out, constant short *table, local ulong *shared, uchar small,
                  double2 pair, Point point) {
        size_t i = get_global_id(0);
        shared[i] = table[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = (float4)(point.at, shared[small] + pair.y);
    }";

#[test]
fn parameters_have_their_kinds_and_types() {
    use {DataType::*, ParameterKind::*};
    let point =
        Struct { fields: vec![(0, Scalar(Type::I8)), (16, Vector(Type::F32, 3))], size: 32 };
    let expected = [
        (Buffer(Space::Global), Vector(Type::F32, 4)),
        (Buffer(Space::Constant), Scalar(Type::I16)),
        (Local, Scalar(Type::I64)),
        (Value, Scalar(Type::I8)),
        (Value, Vector(Type::F64, 2)),
        (Value, point),
    ];
    for &producer in ALL {
        let [signature] = &signatures(producer, PARAMETERS)[..] else { panic!("{producer}") };
        let found: Vec<_> = signature.parameters.iter().map(|p| (p.kind, p.data.clone())).collect();
        assert_eq!((signature.name.as_str(), &found[..]), ("k", &expected[..]), "{producer}");
    }
}

#[test]
fn parameters_from_source_keep_their_names() {
    let parameters = signatures(Producer::Source, PARAMETERS).remove(0).parameters;
    let names: Vec<_> = parameters.into_iter().filter_map(|parameter| parameter.name).collect();
    assert_eq!(names, ["out", "table", "shared", "small", "pair", "point"]);
}

#[test]
fn a_source_may_hold_no_kernel() {
    for &producer in ALL {
        assert_eq!(signatures(producer, "#define NOTHING"), [], "{producer}");
    }
}

#[test]
fn each_kernel_has_its_own_needs() {
    let source = "
        __attribute__((noinline)) int pick(int i) { volatile int own[1000]; own[i] = i; return own[i / 2]; }
        kernel void plain(global int *out) { out[get_global_id(0)] = pick(get_global_size(0)); }
        __attribute__((reqd_work_group_size(8, 4, 1))) kernel void tiled(global int *out) {
            volatile local int tile[32];
            out[0] = tile[out[1]];
        }
        kernel void asks(global int *out) { out[0] = get_num_groups(0); }";
    for &producer in ALL {
        let all = signatures(producer, source);
        let [plain, tiled, asks] =
            ["plain", "tiled", "asks"].map(|name| all.iter().find(|s| s.name == name).unwrap());
        let facts = |s: &Signature| (s.required_local_size, s.local_bytes, s.observes_groups);
        assert_eq!(facts(plain), (None, 0, false), "{producer}");
        assert_eq!(facts(tiled), (Some([8, 4, 1]), 128, true), "{producer}");
        assert_eq!(facts(asks), (None, 0, true), "{producer}");
        assert!((4000..4100).contains(&plain.private_bytes), "{producer}: {plain:?}");
        assert!(tiled.private_bytes < 100, "{producer}: {tiled:?}");
    }
}

#[test]
fn specialization_constants_are_listed_and_may_set_the_local_size() {
    let annotations = "
        OpExecutionModeId %k LocalSizeId %width u32:2 u32:1
        OpName %width \"width\"
        OpDecorate %width SpecId 7";
    let declarations = "%width = OpSpecConstant %u32 16";
    let spirv = Assembly { annotations, declarations, ..EMPTY }.build();
    let module = read(&spirv, &[(7, 64)]).unwrap();
    assert_eq!(module.kernels[0].signature.required_local_size, Some([64, 2, 1]));
    let [width] = &module.spec_constants[..] else { panic!("{:?}", module.spec_constants) };
    assert_eq!(
        (width.id, width.name.as_deref(), width.ty, width.default),
        (7, Some("width"), Type::I32, 16)
    );
    assert_eq!(
        read(&spirv, &[(8, 1)]).unwrap_err().to_string(),
        "the module has no specialization constant with id 8; its ids are [7]"
    );
}
