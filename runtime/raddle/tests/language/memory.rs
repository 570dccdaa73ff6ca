//! Structs, arrays, address spaces and program-scope variables.

use crate::harness::{ALL, ANY_WIDTH, SOUND, assert_same, check, random};

/// `size` bytes with these fields in them.
fn record<const SIZE: usize>(fields: &[(usize, &[u8])]) -> [u8; SIZE] {
    let mut bytes = [0xee; SIZE];
    fields.iter().for_each(|&(at, field)| bytes[at..][..field.len()].copy_from_slice(field));
    bytes
}

#[test]
fn values_of_every_kind_are_passed_as_arguments() {
    let source = "
        typedef struct { char c; float3 v; short s[3]; double d; } Padded;
        typedef struct __attribute__((packed)) { char c; int i; short s; } Packed;
        typedef union { struct { char c; int i; } padded; uchar bytes[8]; } Either;
        kernel void k(global double *out, char c, ushort s, long l, float3 v, double d,
                      Padded padded, Packed packed, Either either) {
            padded.s[0] += get_global_id(0);
            out += 12 * get_global_id(0);
            out[0] = c; out[1] = s; out[2] = l; out[3] = v.z; out[4] = d;
            out[5] = padded.c; out[6] = padded.v.y; out[7] = padded.s[0] + padded.s[2];
            out[8] = padded.d; out[9] = packed.i; out[10] = packed.s; out[11] = either.bytes[2];
        }";
    let padded: [u8; 48] = record(&[
        (0, &[7]),
        (20, &1.5f32.to_le_bytes()),
        (32, &[10, 0, 0, 0, 20, 0]),
        (40, &2.25f64.to_le_bytes()),
    ]);
    let packed: [u8; 7] = record(&[(1, &(-77i32).to_le_bytes()), (5, &300i16.to_le_bytes())]);
    check(source, ALL, |subject| {
        let launch = subject.launch("k", [3], [3]).value(-3i8).value(60000u16).value(-1i64 << 40);
        let launch = launch.value([1.0f32, 2.0, 3.0, 0.0]).value(0.125f64).value(padded);
        let found: Vec<[f64; 12]> =
            launch.value(packed).value([1u8, 2, 3, 4, 5, 6, 7, 8]).results(3);
        let long = -(2f64.powi(40));
        let own = |sum| [-3.0, 60000.0, long, 3.0, 0.125, 7.0, 1.5, sum, 2.25, -77.0, 300.0, 3.0];
        assert_eq!(found, [30.0, 31.0, 32.0].map(own));
    });
}

#[test]
fn structs_are_copied_passed_and_returned_whole() {
    let source = "
        typedef struct { uint key; uint values[3]; } Inner;
        typedef struct { Inner inner[2]; } Outer;
        __attribute__((noinline)) Inner bump(Inner x, uint at) { x.values[at] += x.key; return x; }
        kernel void k(global Outer *out, global const Outer *in) {
            size_t i = get_global_id(0);
            Outer own = in[i];
            own.inner[1] = bump(own.inner[0], i % 3);
            out[i] = own;
        }";
    let input = random(8 * 19, 1000);
    check(source, ALL, |subject| {
        let found: Vec<u32> = subject.launch("k", [19], [19]).buffer(&input).results(input.len());
        let expected = input.chunks(8).enumerate().flat_map(|(i, outer)| {
            let mut both = outer[..4].repeat(2);
            both[5 + i % 3] += outer[0];
            both
        });
        assert_same(&found, expected);
    });
}

#[test]
fn private_arrays_are_initialized_and_indexed() {
    let source = "
        kernel void k(global uint *out, global const uint *in) {
            size_t i = get_global_id(0);
            uint counts[300] = {0}, primes[5] = {2, 3, 5, 7, 11}, grid[3][4];
            bool seen[4] = {false, true, false, false};
            for (uint n = 0; n < 12; n++) {
                counts[in[i + n] % 300] += primes[n % 5];
                grid[n / 4][n % 4] = in[i + n];
            }
            seen[in[i] % 4] = true;
            out[i] = counts[in[i + 3] % 300] + counts[299] + grid[i % 3][i % 4] + seen[i % 4];
        }";
    let input = random(40, 900);
    check(source, ALL, |subject| {
        let found: Vec<u32> = subject.launch("k", [29], [16]).buffer(&input).results(29);
        let expected = (0..29).map(|i| {
            let own = &input[i..i + 12];
            let count = |bin| {
                (0..12)
                    .filter(|&n| own[n] % 300 == bin)
                    .map(|n| [2, 3, 5, 7, 11][n % 5])
                    .sum::<u32>()
            };
            let seen = i % 4 == 1 || own[0] as usize % 4 == i % 4;
            count(own[3] % 300) + count(299) + own[i % 3 * 4 + i % 4] + u32::from(seen)
        });
        assert_same(&found, expected);
    });
}

#[test]
fn a_generic_pointer_knows_where_it_points() {
    let source = "
        __attribute__((noinline)) int visit(int *p) {
            *p += 1;
            return 1000 * *p + 100 * (to_global(p) != 0) + 10 * (to_local(p) != 0) + (to_private(p) != 0);
        }
        kernel void k(global int *out, local int *shared) {
            size_t i = get_global_id(0);
            int own = 3;
            out[i] = 1;
            shared[get_local_id(0)] = 2;
            int *p = i % 3 == 0 ? (int *)&out[i] : i % 3 == 1 ? (int *)&shared[get_local_id(0)] : (int *)&own;
            int seen = visit(p);
            if (i % 3 == 1 && (*(local int *)p != 3 || get_fence(p) != CLK_LOCAL_MEM_FENCE)) seen = -1;
            out[i] = seen;
        }";
    check(source, ANY_WIDTH, |subject| {
        let found: Vec<i32> = subject.launch("k", [20], [10]).local_bytes(40).results(20);
        assert_same(&found, (0..20).map(|i| [2100, 3010, 4001][i % 3]));
    });
}

#[test]
fn pointers_are_compared_subtracted_and_made_from_integers() {
    let source = "
        kernel void k(global long *out, global const int *in, global const int *none) {
            global const int *p = in + get_global_id(0), *end = in + 9;
            out += 4 * get_global_id(0);
            out[0] = end - p;
            out[1] = *(global const int *)((uintptr_t)p + sizeof(int));
            for (; p < end; p += 2) out[2] += *p;
            out[3] = none ? *none : ((global const uchar *)end)[-4];
        }";
    let input: Vec<i32> = (10..19).collect();
    check(source, ALL, |subject| {
        let found: Vec<[i64; 4]> = subject.launch("k", [8], [8]).buffer(&input).null().results(8);
        assert_same(&found, (0..8).map(|i| [9 - i, 11 + i, (10 + i..19).step_by(2).sum(), 18]));
    });
}

#[test]
fn narrow_indices_wrap() {
    let source = "
        kernel void k(global uint *out, global const uint *in, uint start) {
            uint i = get_global_id(0);
            out[i] = in[(uchar)(i + 250)] + (in + 128)[(char)(i + 120)] + in[start + i >> 24];
        }";
    let input = random(256, 1000);
    check(source, ALL, |subject| {
        let launch = subject.launch("k", [32], [32]).buffer(&input).value(u32::MAX - 4);
        let expected = (0..32).map(|i| {
            input[(i + 250) % 256] + input[(i + 248) % 256] + input[if i < 5 { 255 } else { 0 }]
        });
        assert_same(&launch.results(32), expected);
    });
}

#[test]
fn constant_tables_keep_their_layout() {
    let source = r#"
        typedef struct { char tag; float2 point; long big; } Entry;
        constant Entry entries[3] = {{1, {0.5f, 1.5f}, -5}, {2, {2.5f, 3.5f}, 1L << 33}};
        constant char text[] = "raddle";
        kernel void k(global double *out, constant short *in) {
            size_t i = get_global_id(0);
            out[i] = (double)entries[i].tag + entries[i].point.y + entries[i].big + text[2 * i] + in[i];
        }"#;
    check(source, ALL, |subject| {
        let found: Vec<f64> = subject.launch("k", [3], [3]).buffer(&[1i16, -2, 3]).results(3);
        assert_eq!(found, [-2.5 + 114.0 + 1.0, 5.5 + 2f64.powi(33) + 100.0 - 2.0, 108.0 + 3.0]);
    });
}

#[test]
fn program_scope_variables_last_from_launch_to_launch() {
    let source = "
        global int total = 5;
        global int history[4];
        kernel void add(global int *out, int amount) {
            static global int calls;
            history[calls++] = total += amount;
        }
        kernel void report(global int *out) { out[get_global_id(0)] = history[get_global_id(0)]; }";
    check(source, ALL, |subject| {
        for amount in [1, 10, 100] {
            subject.launch("add", [1], [1]).value(amount).results::<i32>(1);
        }
        assert_eq!(subject.launch("report", [4], [4]).results::<i32>(4), [6, 16, 116, 0]);
    });
}

#[test]
fn variables_start_as_pointers_to_others() {
    let source = r#"
        global int numbers[4] = {10, 20, 30, 40};
        global int *global third = &numbers[2];
        int *global anywhere = numbers + 1;
        constant char *constant words[2] = {"ab", "cd"};
        kernel void k(global int *out, int one) {
            third[one] += 1;
            out[0] = numbers[3];
            out[1] = *anywhere;
            out[2] = words[one][one];
        }"#;
    check(source, SOUND, |subject| {
        assert_eq!(subject.launch("k", [1], [1]).value(1).results::<i32>(3), [41, 20, 100]);
    });
}

#[test]
fn a_pointer_into_a_table_is_a_constant() {
    let source = "
        constant int table[4] = {10, 20, 30, 40};
        constant int *global third = &table[2];
        kernel void k(global int *out) { *out = third[1]; }";
    check(source, ALL, |subject| assert_eq!(subject.launch("k", [1], [1]).results::<i32>(1), [40]));
}

#[test]
fn the_widest_vectors_are_private_variables() {
    let source =
        "kernel void k(global long16 *out) { volatile long16 own = *out; *out = own + 1; }";
    check(source, ALL, |subject| {
        assert_eq!(subject.launch("k", [1], [1]).updates(&[4i64; 16]), [5; 16]);
    });
}

#[test]
fn variables_have_the_alignment_that_they_ask_for() {
    let source = "
        global char before, wide __attribute__((aligned(256)));
        kernel void k(global ulong *out, ulong mask) {
            local char odd[3], shared __attribute__((aligned(128)));
            char first[3], own __attribute__((aligned(64)));
            out[0] = (uintptr_t)&before | (uintptr_t)odd | (uintptr_t)first;
            out[0] = (uintptr_t)&wide & mask | (uintptr_t)&shared & mask >> 1 | (uintptr_t)&own & mask >> 2;
        }";
    check(source, ALL, |subject| {
        assert_eq!(subject.launch("k", [1], [1]).value(255u64).updates(&[1u64]), [0]);
    });
}
