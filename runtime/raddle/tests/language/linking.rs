//! Modules that are linked into one, from the same producer or from different ones.

use raddle_kernel::{LinkError, LinkOutput, link, read};
use raddle_producers::validate;

use crate::harness::assembly::{Assembly, EMPTY};
use crate::harness::{ALL, Producer, assert_same, build, check_module};

const HEADER: &str = "
    typedef struct node { int value; global struct node *next; } node;
    typedef struct { float scale; long shift; } affine;
    extern constant int primes[5];
    extern global int calls;
    int sum(global node *list);
    float apply(affine map, float x);
    global int *middle(global int *all, int count);
    __attribute__((overloadable)) int twice(int x);
    kernel void mark(global int *out);";

const MAIN: &str = "
    static int own(void) { return 1; }
    global node nodes[2];
    kernel void k(global int *out) {
        nodes[0].value = 4; nodes[0].next = nodes + 1; nodes[1].value = 5;
        affine map = { 0.5f, 3 };
        calls = 0;
        out[0] = sum(nodes);
        out[1] = apply(map, 8) + map.shift;
        out[2] = primes[out[0] - 6] + own();
        *middle(out, 6) = twice(21);
        out[4] = calls;
        mark(out + 5);
    }";

const LIBRARY: &str = "
    static int own(void) { return 2; }
    constant int primes[5] = { 2, 3, 5, 7, 11 };
    global int calls = 0;
    int sum(global node *list) {
        int total = 0;
        for (calls++; list; list = list->next) total += list->value;
        return total;
    }
    float apply(affine map, float x) { calls++; map.shift *= own(); return x * map.scale + map.shift; }
    global int *middle(global int *all, int count) { return all + count / 2; }
    __attribute__((overloadable)) int twice(int x) { return 2 * x; }
    kernel void mark(global int *out) { out[get_global_id(0)] = 77; }";

fn executable(modules: &[&[u8]]) -> Result<Vec<u8>, LinkError> {
    link(modules, LinkOutput::Executable)
}

#[test]
fn functions_variables_and_kernels_are_found_in_modules_of_any_producer() {
    use Producer::{Clang15, Clang22, Source};
    for (user, definer) in [
        (Source, Source),
        (Source, Clang15(2)),
        (Clang15(0), Source),
        (Clang15(2), Clang15(0)),
        (Clang22(2), Clang15(0)),
        (Source, Clang22(0)),
    ] {
        println!("{user} with {definer}");
        let main = build(user, &format!("{HEADER}{MAIN}"));
        let library = build(definer, &format!("{HEADER}{LIBRARY}"));
        let linked = executable(&[&main, &library]).unwrap_or_else(|error| panic!("{error}"));
        if validate(&main).is_ok() && validate(&library).is_ok() {
            validate(&linked).unwrap();
        }
        check_module(&linked, &[], |subject| {
            assert_same(&subject.launch("k", [1], [1]).results::<i32>(6), [9, 13, 8, 42, 2, 77]);
            assert_same(&subject.launch("mark", [2], [1]).results::<i32>(3), [77, 77, 0]);
        });
    }
}

#[test]
fn a_library_is_linked_again_and_may_point_into_a_later_module() {
    let [main, middle, base] = [
        "extern global int *global chosen; int step(int);
         kernel void k(global int *out) { *out = step(*chosen); }",
        "extern global int table[]; int base(void); int never_defined(void);
         global int *global chosen = &table[2];
         int unused(void) { return never_defined(); }
         int step(int x) { return x + base(); }",
        "global int table[3] = { 10, 20, 30 }; int base(void) { return 4; }",
    ]
    .map(|source| build(Producer::Source, source));
    let library = link(&[&middle, &base], LinkOutput::Library).unwrap();
    validate(&library).unwrap();
    let open = link(&[&main], LinkOutput::Library).unwrap();
    let linked = executable(&[&open, &library]).unwrap();
    validate(&linked).unwrap();
    check_module(&linked, &[], |subject| {
        assert_same(&subject.launch("k", [1], [1]).results::<i32>(1), [34]);
    });
}

/// An operand that the linker took for the wrong kind would change what the reader makes of it.
#[test]
fn linking_keeps_the_meaning_of_every_kind_of_operand() {
    let source = "
        constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
        __attribute__((reqd_work_group_size(4, 2, 1)))
        kernel void four(global long *n, global float4 *v, global half *h, read_only image2d_t in,
                         write_only image2d_t out, volatile global int *flag) {
            local int shared[8];
            shared[get_local_id(0)] = work_group_scan_inclusive_add(*flag) + atomic_add(flag, 1);
            barrier(CLK_LOCAL_MEM_FENCE);
            switch (n[0]) { case 1: n[1] = 5; break; case 1L << 40: n[2] = shared[3]; break; case 9: n[3]++; }
            switch (*flag) { case 7: n[4] = 1; break; case 300: n[5] = 2; break; case 11: n[6]--; }
            for (int i = 0; i < *flag; i++) v[i].wzx = v[i + 1].xyw + vload3(i, (global float *)v);
            vstore_half4_rtz(read_imagef(in, smooth, v[0].xy), 1, h);
            write_imagei(out, (int2)(1, *flag), convert_int4_sat_rtn(v[2]));
            printf(\"%d\\n\", sub_group_reduce_max(*flag));
        }";
    let other = build(Producer::Source, "short unrelated(short x) { return x * 3; }");
    for &producer in ALL {
        let spirv = build(producer, source);
        let linked = link(&[&other, &spirv], LinkOutput::Library).unwrap();
        let plain = link(&[&spirv], LinkOutput::Library).unwrap();
        assert_eq!(validate(&linked).is_ok(), validate(&plain).is_ok(), "{producer}");
        assert!(validate(&spirv).is_err() || validate(&linked).is_ok(), "{producer}");
        let [before, after] = [&spirv, &linked].map(|spirv| {
            let module = read(spirv, &[]).unwrap();
            let kernel = &module.kernels[0];
            let code = raddle_kernel::passes::inline(&module, kernel.function).unwrap();
            (kernel.signature.clone(), code.to_string())
        });
        assert_eq!(before, after, "{producer}");
    }
}

#[test]
fn a_definition_that_may_be_repeated_yields_to_a_plain_one() {
    let definition = |linkage: &str, number: u32| {
        let text = Assembly {
            annotations: &format!("OpDecorate %f LinkageAttributes \"number\" {linkage}"),
            declarations: "%type = OpTypeFunction %u32",
            functions: &format!(
                "%f = OpFunction %u32 None %type\n%l = OpLabel\nOpReturnValue u32:{number}\nOpFunctionEnd"
            ),
            ..EMPTY
        }
        .text();
        crate::harness::assembly::assemble("1.6", &text.replace("\"k\"", &format!("\"k{number}\"")))
    };
    let main = build(
        Producer::Source,
        "int number(void); kernel void k(global int *out) { *out = number(); }",
    );
    let [first, second, plain] =
        [("LinkOnceODR", 1), ("LinkOnceODR", 2), ("Export", 3)].map(|(how, n)| definition(how, n));
    for (modules, expected) in [([&first, &second, &main], 1), ([&first, &main, &plain], 3)] {
        check_module(&executable(&modules.map(Vec::as_slice)).unwrap(), &[], |subject| {
            assert_same(&subject.launch("k", [1], [1]).results::<i32>(1), [expected]);
        });
    }
}

#[test]
fn symbols_that_are_missing_repeated_or_mismatched_are_named_with_their_modules() {
    let user = "int f(int); extern global int v; kernel void k(global int *out) { *out = f(v); }";
    let user = build(Producer::Source, user);
    let refusal = |others: &[&str]| {
        let others: Vec<_> = others.iter().map(|source| build(Producer::Source, source)).collect();
        let modules: Vec<_> = others.iter().chain([&user]).map(Vec::as_slice).collect();
        executable(&modules).unwrap_err().to_string()
    };
    let (f, v) = ("int f(int x) { return x; }", "global int v;");
    for (others, phrase) in [
        (&[v][..], "\"f\" is used in module 1, but no module defines it"),
        (&[f, "static global int v;"], "\"v\" is used in module 2, but no module defines it"),
        (&[f, v, f], "\"f\" is defined in both module 0 and module 2"),
        (&["kernel void k() {}"], "\"k\" is defined in both module 0 and module 1"),
        (
            &["int f(float4 x, global int *p) { return 0; }", v],
            "function i32(i32) in module 2, but a function i32(f32x4, global*) in module 0",
        ),
        (&[f, "global float v;"], "variable of i32 in module 2, but a global variable of f32"),
        (
            &[f, "constant int v = 1;"],
            "global variable of i32 in module 2, but a constant variable",
        ),
        (&["global int f;", v], "function i32(i32) in module 2, but a global variable"),
        (
            &[
                "int g(int); int f(int x) { return g(x); }",
                "int f(int); int g(int x) { return f(x); }",
                v,
            ],
            "recursion",
        ),
    ] {
        let message = refusal(others);
        assert!(message.contains(phrase), "{message:?} lacks {phrase:?}");
    }
    assert_eq!(executable(&[]), Err(LinkError::NoModules));
    let message = executable(&[&user, b"text"]).unwrap_err().to_string();
    assert!(message.starts_with("module 1 cannot be linked: this is not a SPIR-V"), "{message}");
}

#[test]
fn damaged_modules_are_linked_or_refused_without_a_panic() {
    let main = build(Producer::Clang15(2), &format!("{HEADER}{MAIN}"));
    let library = build(Producer::Source, &format!("{HEADER}{LIBRARY}"));
    let (mut random, mut refused) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..2000 {
        let mut modules = [main.clone(), library.clone()];
        let victim = &mut modules[random.usize(..2)];
        for _ in 0..random.usize(1..4) {
            let at = random.usize(5..victim.len() / 4) * 4 + 2 * usize::from(random.u8(..4) == 0);
            victim[at] = if random.bool() { random.u8(..) } else { victim[at].wrapping_sub(1) };
        }
        refused += usize::from(executable(&[&modules[0], &modules[1]]).is_err());
    }
    assert!((1..2000).contains(&refused), "{refused} were refused");
}
