//! Pointers, their allocations, and the module's variables.

use raddle_kernel::Globals;
use raddle_kernel::ir::{Global, GlobalId, Module, Relocation, Space};
use raddle_kernel::launch::Cause;

use crate::{line, run};

fn cause(prelude: &str, body: &str) -> Cause {
    run(prelude, body, line(1, 1), 4).unwrap_err().cause
}

#[test]
fn a_pointer_keeps_its_allocation_wherever_it_points() {
    let prelude = "typedef struct { int pad; global int *p; } Box;";
    let body = "Box a = {0, out - 100}, b; b = a; b.p[101] = 7;";
    assert_eq!(run(prelude, body, line(1, 1), 2).unwrap(), [0, 7]);
    let Cause::OutOfBounds { allocation, allocation_size, offset, size, writes } =
        cause("", "global int *far = out + 1000; far[1] = 1;")
    else {
        panic!("the access is out of bounds");
    };
    assert!(allocation.starts_with("argument 0"), "{allocation}");
    assert_eq!((allocation_size, offset, size, writes), (16, 4004, 4, true));
}

#[test]
fn each_variable_bounds_its_accesses() {
    for space in ["private", "local", "constant"] {
        let initial = if space == "constant" { "= {1, 2}" } else { "" };
        let body = format!("{space} int a[2] {initial}, b[2] {initial}; *out = b[i] + a[i + 2];");
        let cause = cause("", &body);
        let is_past_the_end = matches!(
            cause,
            Cause::OutOfBounds { allocation_size: 8, offset: 8, writes: false, .. }
        );
        assert!(is_past_the_end, "{space}: {cause}");
    }
}

#[test]
fn an_integer_becomes_a_pointer_into_what_lies_there() {
    let body = "int mine = 5;
                ((global int *)((ulong)out + 8))[-1] = *(private int *)(ulong)&mine;";
    assert_eq!(run("", body, line(1, 1), 2).unwrap(), [0, 5]);
    assert_eq!(cause("", "*(global int *)(ulong)(i + 64) = 1;"), Cause::WildPointer);
    assert_eq!(cause("", "global int *none = i ? out : 0; *out = *none;"), Cause::WildPointer);
}

#[test]
fn a_constant_cannot_be_written() {
    let cause = cause("constant int table[2] = {1, 2};", "*(global int *)(ulong)&table[i] = 3;");
    assert!(matches!(cause, Cause::WriteToConstant(_)), "{cause}");
}

#[test]
fn a_pointer_to_a_dead_variable_stays_within_it() {
    let prelude =
        "private int *leak(void) { int gone[2] = {1, 2}; private int *p = gone; return p; }";
    let cause = cause(prelude, "private int *p = leak(); p[i + 1] = 1; p[i + 2] = 1;");
    assert!(matches!(cause, Cause::OutOfBounds { offset: 8, .. }), "{cause}");
}

#[test]
fn undefined_memory_is_zero_for_each_work_item_and_group() {
    let body = "local int shared[2]; int own[2]; out[i] = ++shared[i / 8] * 10 + ++own[i / 8];";
    assert_eq!(run("", body, line(4, 2), 4).unwrap(), [11, 21, 11, 21]);
}

#[test]
fn a_misaligned_atomic_works() {
    let body = "atomic_add((global int *)((global char *)out + 3), 0x101);";
    assert_eq!(run("", body, line(5, 5), 2).unwrap(), [5 << 24, 5]);
}

fn variable(size: u64, align: u64, relocations: Vec<Relocation>) -> Global {
    let mut global = Global::new(Space::Global, size, align);
    (global.initial, global.relocations) = (vec![9], relocations);
    global
}

#[test]
fn variables_are_aligned_initialized_and_relocated() {
    let [first, second] = [0, 1].map(GlobalId::new);
    let pointer = Relocation { at: 8, target: first, addend: 2 };
    let globals = vec![variable(3, 1, vec![]), variable(16, 256, vec![pointer])];
    let globals = Globals::new(&Module::of_globals(globals)).unwrap();
    assert_eq!(globals.address(second) as usize % 256, 0);
    // SAFETY: the variable has 16 bytes and is aligned.
    let words = unsafe { globals.address(second).cast::<[u64; 2]>().read() };
    assert_eq!(words, [9, globals.address(first) as u64 + 2]);
}

#[test]
fn variables_too_large_for_memory_are_an_error() {
    for size in [1 << 60, u64::MAX] {
        let globals = vec![variable(size, 8, vec![]); 2];
        let error = Globals::new(&Module::of_globals(globals)).unwrap_err();
        assert!(error.bytes >= size);
    }
}
