//! The host drops guards, clamps and checks in the groups that a test shows to be away from every
//! edge. These launches lie on both sides of those edges, and at the ends of the index types.

use fastrand::Rng;
use raddle::{Buffer, Module};
use raddle_producers::Producer;

/// Each reads `in` as `AT(index)`. `x`, `y`, `a`, `b`, `c` and `n` are of one integer type, `T`.
const BODIES: &[&str] = &[
    "AT(x + a);",
    "AT(a - x);",
    "AT(y * b + x - c); AT(y * b + x + 1);",
    "AT(x * y + a);",
    "AT((x - a) * b + c);",
    "AT((x + a) * -3 + c);",
    "AT((uchar)(x + a)); AT((short)(x + c));",
    "AT((x + a) >> 2);",
    "AT(clamp(x + a, (T)0, n) + min(y, b));",
    "AT(max((T)(x - a), (T)c) + get_local_id(0));",
    "if (x + a < n) AT(x + a);",
    "if (x > 0 && x <= n && y != b) AT(x - 1); else sum += 7;",
    "if (x >= c || x == a) sum += 3; else AT(x);",
    "sum = x + a < b ? 1 : x * c == n ? 2 : 3;",
    "for (T i = a; i < n; i++) AT(i + x);",
    "for (T i = a; i <= n; i += 5) AT(i * b + x);",
    "for (T i = x; i < n; i += (b & 15) + 1) AT(i);",
    "for (T i = a; i != n; i++) AT(x + i);",
    "T i = a; do AT(x + i); while (++i < n); AT(i);",
    "T i = a; for (; i < n; i += 2) if (x + i < c) AT(x + i); AT(x + i);",
    "for (T i = 0; i < (b & 7); i++) for (T j = i; j < n; j += 3) AT(j + x - i);",
    "for (T i = a; i < n - i; i++) AT(i + x);",
];

const TYPES: [(&str, usize); 4] = [("int", 4), ("uint", 4), ("long", 8), ("ulong", 8)];

/// `AT` counts the turns, so that every loop ends.
fn source(body: &str, ty: &str) -> String {
    format!(
        "#define AT(i) do {{ sum = sum * 31 + in[i]; if (++turns > 70) goto end; }} while (0)
        typedef {ty} T;
        kernel void k(global uint *out, global const uint *in, T a, T b, T c, T n) {{
            T x = get_global_id(0), y = get_global_id(1);
            uint sum = 0, turns = 0;
            {body}
            end: out[get_global_linear_id()] = sum;
        }}"
    )
}

/// Mostly small, and now and then next to a power of two at which some type wraps.
fn number(rng: &mut Rng) -> i64 {
    let near = [1 << 31, 1 << 32, 1 << 30, 1 << 15, -1 << 31, 1 << 48, 1 << 62, i64::MIN];
    match rng.u32(..12) {
        0 => near[rng.usize(..near.len())].wrapping_add(rng.i64(-40..40)),
        1 => rng.i64(-20..0),
        2..6 => rng.i64(0..4),
        _ => rng.i64(0..70),
    }
}

struct Case {
    numbers: [i64; 4],
    size: usize,
    offset: [usize; 2],
}

impl Case {
    /// The result with `length` words of input, or nothing after an access out of bounds.
    fn run(&self, module: &Module, length: u32) -> Option<Vec<u32>> {
        let input = Buffer::from_slice(module.device(), &Vec::from_iter(1..=length)).unwrap();
        let out = Buffer::<u32>::zeroed(module.device(), 48 * 4).unwrap();
        let launch = module.kernel("k").unwrap().launch([48, 4]).local([16, 2]).offset(self.offset);
        let numbers = self.numbers.map(|n| raddle::Argument::bytes(&n.to_le_bytes()[..self.size]));
        match launch.arg(&out).arg(&input).args(numbers).run().unwrap().wait() {
            Ok(()) => Some(out.to_vec().unwrap()),
            Err(error) if error.to_string().contains("out of bounds") => None,
            Err(error) => panic!("{error}"),
        }
    }
}

#[test]
fn the_shortest_buffer_that_the_reference_accepts_is_the_shortest_that_the_host_does() {
    const LONGEST: u32 = 1024;
    let (mut rng, mut fitted) = (Rng::with_seed(1), 0);
    for (index, body) in BODIES.iter().enumerate() {
        for (ty, size) in [TYPES[0], TYPES[1 + index % 3]] {
            let spirv = Producer::Source.compile(&source(body, ty)).unwrap();
            let [reference, host] = ["reference", "host"]
                .map(|name| Module::new(&raddle::device(name).unwrap(), &spirv).unwrap());
            for _ in 0..16 {
                let numbers = [(); 4].map(|()| number(&mut rng));
                let offset = [
                    if rng.bool() { 0 } else { number(&mut rng).unsigned_abs() as usize },
                    rng.usize(..3),
                ];
                let case = Case { numbers, size, offset };
                let lengths = Vec::from_iter(1..=LONGEST);
                let too_short = match case.run(&reference, LONGEST) {
                    None => LONGEST,
                    Some(_) => lengths
                        .partition_point(|&length| case.run(&reference, length).is_none())
                        as u32,
                };
                fitted += u32::from(too_short < LONGEST);
                for length in [too_short.max(1), too_short + 1] {
                    assert!(
                        case.run(&host, length) == case.run(&reference, length),
                        "{body} of {ty}, a b c n = {numbers:?}, offset {offset:?}, {length} words"
                    );
                }
            }
        }
    }
    assert!(fitted > 200, "only {fitted} launches were in bounds");
}
