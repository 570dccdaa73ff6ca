//! What the compiler makes of some idioms. Other tests show that the results are right; these show
//! that the code is the fast kind.

use raddle_kernel::analysis::{Cfg, Loops};
use raddle_kernel::ir::{Module, Op};
use raddle_kernel::passes::images::Bindings;
use raddle_kernel::source;

use super::*;
use crate::isa::{Isa, Level};

fn read(text: &str) -> Module {
    let spirv = source::compile_text("test.cl", text, &Default::default()).unwrap();
    raddle_kernel::read(&spirv, &[]).unwrap()
}

fn isa(level: Level, features: &str) -> Isa {
    Isa { level, features: features.to_owned(), has_slow_gather: false }
}

fn vectorize<'i>(module: &Module, checked: bool, local: [u32; 3], isa: &'i Isa) -> Vectorized<'i> {
    let kernel = &module.kernels[0];
    let variant = Variant {
        local: Local::Exact(local),
        small_buffers: true,
        disjoint_buffers: true,
        counts: Counts::new(),
        bindings: Bindings::example(&kernel.signature),
    };
    Vectorized::new(module, kernel, checked, &variant, isa).unwrap()
}

/// The version that most groups run, with checks, for AVX2.
fn usual(text: &str, local: [u32; 3]) -> Version {
    let isa = isa(Level::Avx2, "");
    let Vectorized { general, interior, .. } = vectorize(&read(text), true, local, &isa);
    interior.map_or(general, |(_, version)| version)
}

impl Version {
    /// How many nodes of a kind lie in at least `depth` loops.
    fn count(&self, depth: u32, is_wanted: impl Fn(Op) -> bool) -> usize {
        let in_region = |function: &Function| {
            let cfg = Cfg::new(function);
            let loops = Loops::new(function, &cfg);
            let blocks = cfg.order.iter().filter(|&&block| loops.depth(block) >= depth);
            let body = blocks.flat_map(|&block| &function[block].body);
            body.filter(|&&value| is_wanted(function[value].op)).count()
        };
        self.regions.all.iter().map(|region| in_region(&region.function)).sum()
    }
}

fn is_access(op: Op) -> bool {
    matches!(op, Op::Load { .. } | Op::Store { .. })
}

#[test]
fn an_interior_group_has_no_guard_clamp_or_check() {
    let version = usual(
        "kernel void k(global float *out, global const float *in, int w, int h) {
            int x = get_global_id(0), y = get_global_id(1);
            if (x >= w || y >= h) return;
            out[y * w + x] = in[y * w + max(x - 1, 0)] + (y + 1 < h ? in[(y + 1) * w + x] : 0);
        }",
        [32, 4, 1],
    );
    let is_test = |op| {
        matches!(
            op,
            Op::Check { .. } | Op::Compare(_) | Op::Binary(raddle_kernel::ir::BinaryOp::SMax)
        )
    };
    assert_eq!((version.count(0, is_test), version.count(0, is_access)), (0, 3));
}

#[test]
fn a_product_sums_in_a_register_and_shares_loads_among_rows() {
    let version = usual(
        "kernel void k(global float *c, global const float *a, global const float *b, int n) {
            int j = get_global_id(0), i = get_global_id(1);
            if (i < n && j < n)
                for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
        }",
        [16, 16, 1],
    );
    assert_eq!(version.count(1, is_access), 2);
    assert_eq!(version.count(0, |op| matches!(op, Op::Check { .. })), 0);
    assert!(version.plans[0].tile.rows > 1);
}

#[test]
fn a_small_array_in_nested_loops_lives_in_registers() {
    let version = usual(
        "kernel void k(global uint *out, int rounds) {
            uint s[4] = {1, 2, 3, get_global_id(0)};
            for (int r = 0; r < rounds; r++)
                for (int i = 0; i < 4; i++) s[i] += s[(i + 1) & 3] ^ r;
            out[get_global_id(0)] = s[0];
        }",
        [64, 1, 1],
    );
    assert_eq!(version.count(0, is_access), 1);
}

#[test]
fn a_pixel_is_one_access() {
    let text = "kernel void k(global uchar4 *out, global const uchar4 *in) {
        out[get_global_id(0)] = in[get_global_id(0)].zyxw;
    }";
    assert_eq!(usual(text, [64, 1, 1]).count(0, is_access), 2);
}

#[test]
fn the_steps_of_a_reduction_end_early() {
    let version = usual(include_str!("../../../../kernels/reduce.cl"), [256, 1, 1]);
    let ends_early = version.regions.all.iter().map(|region| region.first_idle.is_some());
    assert_eq!(Vec::from_iter(ends_early), [false, true]);
}

#[test]
fn an_index_from_a_float_is_converted_once_for_its_pointer_and_its_check() {
    let version = usual(
        "kernel void k(global uint *a, global uint *b, global const uint *in, float f) {
            global uint *p = (in[get_local_id(0)] & 1 ? a : b) + (uint)(f + get_local_id(0));
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_inc(p);
        }",
        [64, 1, 1],
    );
    let is_conversion = |op| op == Op::Convert(raddle_kernel::ir::Conversion::FloatToUnsigned);
    assert_eq!(version.count(0, is_conversion), 1);
}

#[test]
fn hundreds_of_checks_leave_only_the_groups_at_an_edge_scalar() {
    let terms: String = (0..700).map(|k| format!("sum = sum * 3 + in[g + {k}];")).collect();
    let module = read(&format!(
        "kernel void k(global uint *out, global const uint *in) {{
            int g = get_global_id(0), sum = 0;
            {terms}
            out[g] = sum;
        }}"
    ));
    let isa = isa(Level::Avx2, "");
    let kernel = vectorize(&module, true, [64, 1, 1], &isa);
    let reasons = kernel.versions().map(|version| version.plans[0].reason);
    assert_eq!(Vec::from_iter(reasons), [None, Some(plan::Reason::ManyChecks)]);
}

#[test]
fn a_ragged_loop_of_gathers_stays_scalar_and_one_of_arithmetic_does_not() {
    let width = |text| usual(text, [64, 1, 1]).plans[0].tile.width;
    assert_eq!(width(include_str!("../../../../kernels/spmv.cl")), 1);
    assert!(width(include_str!("../../../../kernels/mandelbrot.cl")) > 8);
}

#[test]
fn only_an_inner_loop_has_a_counting_argument() {
    let module = read(include_str!("../../../../kernels/kmeans.cl"));
    assert_eq!(counting_arguments(&module, &module.kernels[0]).unwrap(), [3]);
}

/// Whatever this CPU has.
#[test]
#[cfg(target_arch = "x86_64")]
fn each_family_of_instructions_gets_its_own_registers() {
    let module = read(include_str!("../../../../kernels/black_scholes.cl"));
    let avx512 = "+avx512f,+avx512bw,+avx512dq,+avx512vl";
    for (isa, widest) in [
        (isa(Level::Sse, ""), "%xmm"),
        (isa(Level::Avx2, "+avx2,+fma"), "%ymm"),
        (isa(Level::Avx512, avx512), "%zmm"),
    ] {
        let text = vectorize(&module, true, [100, 1, 1], &isa).llvm_ir();
        let assembly = llvm::compile(text, &isa, llvm::Output::Assembly).unwrap();
        let assembly = String::from_utf8(assembly).unwrap();
        let found = ["%zmm", "%ymm", "%xmm"].into_iter().find(|name| assembly.contains(name));
        assert_eq!(found, Some(widest));
    }
}

#[test]
fn wide_vectors_are_transposed_and_code_by_the_lane_is_bounded() {
    let isa = isa(Level::Avx2, "");
    let lanes_moved = |body: &str| {
        let module = read(&format!(
            "kernel void k(global float16 *out, global float16 *in) {{
                size_t i = get_global_id(0); {body} }}"
        ));
        let code = vectorize(&module, false, [64, 1, 1], &isa);
        (code.general.plans[0].tile.width, code.llvm_ir().matches("load float, ").count())
    };
    let (width, loads) = lanes_moved("out[i] = sqrt(in[i]);");
    assert!(width >= 8 && loads <= 32, "{loads} loads of one lane, at a width of {width}");
    let rows: String =
        (0..24).map(|j| format!("out[i * 24 + {j}] = sqrt(in[i * 24 + {j}]);")).collect();
    assert_eq!(lanes_moved(&rows), (1, 24 * 16));
}

#[test]
fn a_load_under_a_condition_reuses_the_one_that_decided_it() {
    let text = "kernel void k(global int *a, global const int *at) {
        global int *p = a + at[get_global_id(0)];
        if (*p > 7) p[1] = *p;
    }";
    assert_eq!(usual(text, [64, 1, 1]).count(0, |op| matches!(op, Op::Load { .. })), 2);
}

#[test]
fn a_loop_prefetches_only_what_lies_far_apart() {
    let prefetches = |index: &str| {
        let module = read(&format!(
            "kernel void k(local float *sums, global const float *a, int n) {{
                float sum = 0;
                for (int i = 0, j = get_local_id(0); i < n; i++) sum += a[{index}];
                sums[get_local_id(0)] = sum;
            }}"
        ));
        let isa = isa(Level::Avx2, "");
        vectorize(&module, false, [16, 1, 1], &isa)
            .llvm_ir()
            .matches("call void @llvm.prefetch")
            .count()
    };
    assert_eq!(["i * n + j", "i * 1024 + j", "i + j", "i * i + j"].map(prefetches), [1, 1, 0, 0]);
}

#[test]
fn the_components_of_a_wide_vector_are_worked_a_few_at_a_time() {
    let steps = "x = fma(x, y, y); y = fma(y, x, x);".repeat(8);
    let version = usual(
        &format!(
            "kernel void k(global float16 *out, int n) {{
                float16 x = out[get_global_id(0)], y = -x;
                while (n--) {{ {steps} }}
                out[get_global_id(0)] = y; }}"
        ),
        [64, 1, 1],
    );
    let function = &version.regions.all[0].function;
    let steps = Vec::from_iter(function.body().filter(|&value| function[value].op == Op::Fma));
    // The second step of the first chain comes after the first of each in its batch.
    assert_eq!(steps.iter().position(|&step| function[step].args.contains(&steps[0])), Some(6));
}
