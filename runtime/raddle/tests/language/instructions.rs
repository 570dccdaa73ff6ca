//! Instructions and forms of module that OpenCL C does not lead to, or only by chance.

use std::fmt::Write;

use raddle::Constant;

use crate::harness::assembly::{Assembly, EMPTY};
use crate::harness::check_module;

/// Runs `module`'s body and then each instruction, whose second word is its result's type, and
/// compares the result's bits. Result `n` is `%rn`. One that is given as `None` is not stored.
fn check_results(
    module: Assembly<'_>,
    specialization: &[(u32, Constant)],
    rows: &[(&str, Option<u64>)],
) {
    let (mut declarations, mut body) = (module.declarations.to_owned(), module.body.to_owned());
    for (n, (instruction, expected)) in rows.iter().enumerate() {
        writeln!(body, "\n%r{n} = {instruction}").unwrap();
        if expected.is_some() {
            let ty = instruction.split(' ').nth(1).unwrap();
            writeln!(declarations, "\n%to{n} = OpTypePointer CrossWorkgroup {ty}").unwrap();
            writeln!(body, "%at{n} = OpPtrAccessChain %global_u64 %out u64:{n}").unwrap();
            writeln!(body, "%cast{n} = OpBitcast %to{n} %at{n}\nOpStore %cast{n} %r{n}").unwrap();
        }
    }
    let spirv = Assembly { declarations: &declarations, body: &body, ..module }.build();
    check_module(&spirv, specialization, |subject| {
        let found: Vec<u64> = subject.launch("k", [1], [1]).results(rows.len());
        for (&(instruction, expected), found) in rows.iter().zip(found) {
            assert_eq!(found, expected.unwrap_or(found), "{instruction}");
        }
    });
}

fn int(value: i32) -> Option<u64> {
    Some((value as u32).into())
}

fn float(value: f32) -> Option<u64> {
    Some(value.to_bits().into())
}

#[test]
fn remainders_take_the_sign_that_their_instruction_names() {
    check_results(
        EMPTY,
        &[],
        &[
            ("OpSRem %u32 u32:-7 u32:3", int(-1)),
            ("OpSMod %u32 u32:-7 u32:3", int(2)),
            ("OpSMod %u32 u32:7 u32:-3", int(-2)),
            ("OpSMod %u32 u32:6 u32:-3", int(0)),
            ("OpFRem %f32 f32:-7.5 f32:2", float(-1.5)),
            ("OpFMod %f32 f32:-7.5 f32:2", float(0.5)),
            ("OpFMod %f32 f32:7.5 f32:-2", float(-0.5)),
        ],
    );
}

#[test]
fn wide_arithmetic_gives_both_halves() {
    let module = Assembly { declarations: "%pair = OpTypeStruct %u32 %u32", ..EMPTY };
    check_results(
        module,
        &[],
        &[
            ("OpIAddCarry %pair u32:-1 u32:3", Some(1 << 32 | 2)),
            ("OpIAddCarry %pair u32:-4 u32:3", Some(0xffff_ffff)),
            ("OpISubBorrow %pair u32:2 u32:3", Some(1 << 32 | 0xffff_ffff)),
            ("OpISubBorrow %pair u32:3 u32:3", Some(0)),
            ("OpUMulExtended %pair u32:-2 u32:3", Some(0xffff_fffe * 3)),
            ("OpSMulExtended %pair u32:-2 u32:3", Some(-6i64 as u64)),
        ],
    );
}

#[test]
fn bit_fields_may_be_empty_or_whole() {
    check_results(
        EMPTY,
        &[],
        &[
            ("OpBitReverse %u16 u16:0x1234", Some(0x1234u16.reverse_bits().into())),
            ("OpBitReverse %u64 u64:0x123456789", Some(0x1_2345_6789u64.reverse_bits())),
            ("OpBitCount %u32 u64:0xff000000ff", Some(16)),
            ("OpBitFieldInsert %u32 u32:0x12345678 u32:0xabc u32:8 u32:8", Some(0x1234_bc78)),
            ("OpBitFieldInsert %u32 u32:5 u32:9 u32:0 u32:32", Some(9)),
            ("OpBitFieldInsert %u32 u32:5 u32:9 u32:1 u32:0", Some(5)),
            ("OpBitFieldSExtract %u32 u32:0x12c4 u8:4 u8:4", int(-4)),
            ("OpBitFieldUExtract %u32 u32:0x12c4 u8:4 u8:4", Some(12)),
            ("OpBitFieldUExtract %u32 u32:-1 u8:0 u8:32", int(-1)),
            ("OpBitFieldSExtract %u32 u32:-1 u8:3 u8:0", Some(0)),
            ("OpShiftLeftLogical %u64 u64:3 u8:40", Some(3 << 40)),
        ],
    );
}

#[test]
fn integer_dot_products_extend_by_sign_and_saturate() {
    check_results(
        EMPTY,
        &[],
        &[
            ("OpSDot %u32 v2u8:-2,3 v2u8:5,-7", int(-31)),
            ("OpUDot %u32 v2u8:254,3 v2u8:5,249", int(254 * 5 + 3 * 249)),
            ("OpSUDot %u32 u32:0x01fe u32:0xff02 PackedVectorFormat4x8Bit", int(-4 + 255)),
            ("OpSDotAccSat %u32 v2u8:-2,0 v2u8:5,0 u32:0x80000003", int(i32::MIN)),
            ("OpUDotAccSat %u32 v2u8:2,1 v2u8:5,1 u32:-3", int(-1)),
        ],
    );
}

#[test]
fn rare_conversions_and_tests_of_floats_hold() {
    check_results(
        EMPTY,
        &[],
        &[
            ("OpSatConvertSToU %u8 u32:-5", Some(0)),
            ("OpSatConvertUToS %u8 u32:-5", Some(127)),
            ("OpQuantizeToF16 %f32 f32:2049", float(2048.0)),
            ("OpQuantizeToF16 %f32 f32:-1e-6", float(-0.0)),
            ("OpVectorTimesScalar %v2f16 v2f16:1,-2 f16:2", Some(0xc400_4000)),
            ("OpLessOrGreater %bool f32:1 f32:2", Some(1)),
            ("OpFUnordEqual %bool f32:0x1.8p+128 f32:2", Some(1)),
            ("OpFOrdNotEqual %bool f32:0x1.8p+128 f32:2", Some(0)),
            ("OpLogicalEqual %bool %false %false", Some(1)),
            ("OpExtInst %f32 %std fmin_common f32:1 f32:2", float(1.0)),
            ("OpExtInst %f32 %std fmax_common f32:1 f32:2", float(2.0)),
            ("OpSNegate %u32 u32:5", int(-5)),
        ],
    );
}

#[test]
fn composites_are_taken_apart_and_put_together() {
    let declarations = "
        %row = OpTypeArray %u8 u32:3
        %mixed = OpTypeStruct %u8 %row %v2u16
        %nothing = OpConstantNull %mixed
        %large = OpTypeArray %u32 u32:1000
        %private_large = OpTypePointer Function %large
        %private_u32 = OpTypePointer Function %u32
        %zeros = OpConstantNull %large";
    let body = "
        %first = OpVariable %private_large Function %zeros
        %second = OpVariable %private_large Function
        %place = OpAccessChain %private_u32 %first u32:777
        OpStore %place u32:5
        %before = OpLoad %large %first
        OpCopyMemory %second %first
        OpStore %place u32:6";
    check_results(
        Assembly { declarations, body, ..EMPTY },
        &[],
        &[
            ("OpCompositeConstruct %row u8:1 u8:2 u8:3", Some(0x03_0201)),
            ("OpCompositeInsert %mixed %r0 %nothing 1", Some(0x0302_0100)),
            ("OpCompositeInsert %mixed u16:9 %r1 2 1", Some(0x0009_0000_0302_0100)),
            ("OpCompositeExtract %u8 %r2 1 2", Some(3)),
            ("OpSelect %mixed %false %r2 %r1", Some(0x0302_0100)),
            ("OpCompositeConstruct %v4u8 u8:1 v2u8:2,3 u8:4", Some(0x0403_0201)),
            ("OpVectorShuffle %v3u8 %r5 v2u8:7,8 5 0xffffffff 1", None),
            ("OpVectorShuffle %v2u8 %r6 %r6 0 5", Some(0x0208)),
            ("OpCompositeExtract %u32 %before 777", Some(5)),
            ("OpLoad %large %second", None),
            ("OpCompositeInsert %large u32:1 %r9 0", None),
            ("OpCompositeExtract %u32 %r10 777", Some(5)),
            ("OpCompositeExtract %u32 %r10 999", Some(0)),
            ("OpSizeOf %u32 %first", Some(4000)),
        ],
    );
}

#[test]
fn pointers_are_related_without_integers() {
    check_results(
        EMPTY,
        &[],
        &[
            ("OpPtrAccessChain %global_u64 %out u32:3", None),
            ("OpPtrAccessChain %global_u64 %r0 u8:-3", None),
            ("OpPtrDiff %u32 %out %r0", int(-3)),
            ("OpPtrEqual %bool %out %r1", Some(1)),
            ("OpPtrNotEqual %bool %out %r1", Some(0)),
        ],
    );
}

#[test]
fn floats_are_updated_atomically() {
    let body = "%p = OpBitcast %global_f32 %out\nOpAtomicStore %p u32:1 u32:0 f32:1.5";
    check_results(
        Assembly { body, ..EMPTY },
        &[],
        &[
            ("OpAtomicFAddEXT %f32 %p u32:1 u32:0 f32:2", None),
            ("OpAtomicFMinEXT %f32 %p u32:1 u32:0 f32:-1", float(3.5)),
            ("OpAtomicFMaxEXT %f32 %p u32:1 u32:0x10 f32:-0.5", float(-1.0)),
            ("OpAtomicLoad %f32 %p u32:1 u32:2", float(-0.5)),
        ],
    );
}

#[test]
fn products_are_fused_only_where_the_module_allows() {
    let rows = |fused: bool| {
        let sum = float(if fused { 2f32.powi(-24) } else { 0.0 });
        [("OpFMul %f32 f32:0x1.001p0 f32:0x1.001p0", None), ("OpFSub %f32 %r0 f32:0x1.002p0", sum)]
    };
    check_results(EMPTY, &[], &rows(true));
    for annotations in ["OpExecutionMode %k ContractionOff", "OpDecorate %r0 NoContraction"] {
        check_results(Assembly { annotations, ..EMPTY }, &[], &rows(false));
    }
}

#[test]
fn specialization_reaches_expressions_sizes_and_initializers() {
    let annotations = "
        OpDecorate %count SpecId 3
        OpDecorate %flag SpecId 4
        OpDecorate %scale SpecId 9";
    let declarations = "
        %count = OpSpecConstant %u32 5
        %flag = OpSpecConstantFalse %bool
        %scale = OpSpecConstant %f32 1.5
        %twice = OpSpecConstantOp %u32 IMul %count u32:2
        %chosen = OpSpecConstantOp %u32 Select %flag %twice u32:-1
        %both = OpSpecConstantComposite %v2u32 %count %chosen
        %swapped = OpSpecConstantOp %v2u32 VectorShuffle %both %both 1 0
        %array = OpTypeArray %u16 %twice
        %global_array = OpTypePointer CrossWorkgroup %array
        %table = OpVariable %global_array CrossWorkgroup
        %variable = OpVariable %global_f32 CrossWorkgroup %scale";
    let given = [(3, 7u32.into()), (4, true.into()), (9, 2f32.into())];
    let cases = [
        (&[][..], [5 << 32 | 0xffff_ffff, 20, 1.5f32.to_bits().into()]),
        (&given, [7 << 32 | 14, 28, 0x4000_0000]),
    ];
    for (specialization, [swapped, size, scale]) in cases {
        check_results(
            Assembly { annotations, declarations, ..EMPTY },
            specialization,
            &[
                ("OpCopyObject %v2u32 %swapped", Some(swapped)),
                ("OpSizeOf %u32 %table", Some(size)),
                ("OpLoad %f32 %variable", Some(scale)),
            ],
        );
    }
}

#[test]
fn decorations_reach_their_targets_through_groups() {
    let annotations = "
        OpDecorate %group SaturatedConversion
        OpDecorate %group FPRoundingMode RTP
        %group = OpDecorationGroup
        OpGroupDecorate %group %r0 %r1";
    check_results(
        Assembly { annotations, ..EMPTY },
        &[],
        &[
            ("OpConvertFToU %u8 f32:1.25", Some(2)),
            ("OpConvertFToU %u8 f32:1000", Some(255)),
            ("OpConvertFToU %u8 f32:1.25", Some(1)),
        ],
    );
}

#[test]
fn what_the_validator_rejects_is_accepted_where_its_meaning_is_plain() {
    // A block stands before its dominator, a phi names a predecessor twice, a dead block uses an
    // id that nothing defines, and a pointer has a stride.
    let annotations = "OpDecorate %global_u64 ArrayStride 8";
    let body = "
        OpBranch %first
        %second = OpLabel
        %sum = OpIAdd %u32 %early u32:1
        OpSwitch %sum %last 8 %last
        %dead = OpLabel
        OpStore %out %nowhere
        OpBranch %last
        %first = OpLabel
        %early = OpIAdd %u32 u32:3 u32:4
        OpBranch %second
        %last = OpLabel";
    check_results(
        Assembly { annotations, body, ..EMPTY },
        &[],
        &[("OpPhi %u32 %sum %second %sum %second u32:0 %dead", Some(8))],
    );
}

#[test]
fn every_version_is_read_in_either_byte_order() {
    for version in ["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"] {
        let little = Assembly { version, body: "OpStore %out u64:0x123456789", ..EMPTY }.build();
        let big: Vec<u8> = little.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
        for spirv in [little, big] {
            check_module(&spirv, &[], |subject| {
                assert_eq!(subject.launch("k", [1], [1]).results::<u64>(1), [0x1_2345_6789]);
            });
        }
    }
}

#[test]
fn a_variable_may_start_as_a_pointer_to_itself() {
    let declarations = "
        OpTypeForwardPointer %global_node CrossWorkgroup
        %node = OpTypeStruct %u32 %global_node
        %global_node = OpTypePointer CrossWorkgroup %node
        %initial = OpSpecConstantComposite %node u32:42 %ring
        %ring = OpVariable %global_node CrossWorkgroup %initial";
    check_results(
        Assembly { declarations, ..EMPTY },
        &[],
        &[
            ("OpLoad %node %ring", None),
            ("OpCompositeExtract %global_node %r0 1", None),
            ("OpAccessChain %global_u32 %r1 u32:0", None),
            ("OpLoad %u32 %r2", Some(42)),
        ],
    );
}
