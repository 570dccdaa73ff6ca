//! Random kernels of the indices that the analysis knows: affine, guarded, clamped and wrapping, in
//! loops of every form. Most are a sound pattern or just beside one. They may race, and may go out
//! of bounds.

use fastrand::Rng;

use crate::check::Launch;

const ELEMENTS: usize = 3000;
/// How far into its buffer a kernel's element 0 may lie, so that negative indices are often valid.
const MARGIN: usize = 200;

struct Writer {
    rng: Rng,
    /// The counters of the enclosing loops.
    counters: Vec<String>,
    /// The index that most accesses use.
    own: String,
    names: u32,
}

pub fn kernels(seeds: &[u64]) -> (String, Vec<Launch>) {
    let (sources, launches): (Vec<_>, _) = seeds.iter().map(|&seed| kernel(seed)).unzip();
    (sources.concat(), launches)
}

fn kernel(seed: u64) -> (String, Launch) {
    #[rustfmt::skip]
    const LOCAL: &[&[usize]] = &[&[1], &[4], &[5], &[8], &[16], &[4, 2], &[3, 3], &[1, 4], &[4, 4], &[2, 2, 2]];
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let local = LOCAL[rng.usize(..LOCAL.len())];
    let mut global: Vec<_> =
        local.iter().map(|size| size * rng.usize(1..=6 - local.len())).collect();
    for (global, local) in global.iter_mut().zip(local) {
        *global -= if rng.u32(..6) == 0 { rng.usize(..*local) } else { 0 };
    }
    let mut near = |size: usize| size as i32 + [0, 0, 0, -1, -3, 2][rng.usize(..6)];
    let (w, h) = (near(global[0]), near(global.get(1).copied().unwrap_or(2)));
    let n = near(global.iter().product::<usize>() * 2);
    let values = [w, h, n, rng.i32(1..6), rng.i32(-3..4), i32::MAX - rng.i32(0..12)];
    let mut buffer = || {
        let bytes = if rng.u32(..8) == 0 { 4 * MARGIN + rng.usize(..400) } else { 4 * ELEMENTS };
        (0..bytes).map(|byte| if byte % 4 == 0 { rng.u8(..5) } else { 0 }).collect()
    };
    let mut inputs = vec![buffer(), buffer(), buffer(), buffer()];
    inputs.extend(values.map(|value| value.to_le_bytes().to_vec()));
    let mut launch = Launch::new(&format!("k{seed}"), &global, local, inputs);
    if rng.u32(..8) == 0 {
        launch.grid.offset[0] = [1, 7, 250, (1 << 32) - 5][rng.usize(..4)];
    }

    let mut writer = Writer { rng, counters: Vec::new(), own: String::new(), names: 0 };
    let ty = writer.pick(&["int", "int", "int", "uint", "long", "ulong"]);
    writer.own = writer.pattern(local.len());
    let body: String = (0..writer.rng.u32(1..4)).map(|_| writer.statement(0)).collect();
    let source = format!(
        "kernel void k{seed}(global int *a, global int *b, global int *in, global int *sums,
                 int w, int h, int n, int k, int d, int big) {{ // {values:?}
{ty} x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
{ty} lx = get_local_id(0), ly = get_local_id(1), gx = get_group_id(0), gy = get_group_id(1);
int sx = get_local_size(0), nx = get_global_size(0), sum = 0;
a += {MARGIN}, b += {MARGIN}, in += {MARGIN};
{body}sums[get_global_linear_id()] = sum;
}}
"
    );
    (source, launch)
}

impl Writer {
    fn pick(&mut self, options: &[&str]) -> String {
        options[self.rng.usize(..options.len())].to_owned()
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    /// An index that gives each work-item a place of its own, if the arguments suit it.
    fn pattern(&mut self, dimensions: usize) -> String {
        self.pick(match dimensions {
            1 => &[
                "x",
                "x",
                "x * k",
                "2 * x",
                "n - x",
                "gx * sx + lx",
                "gx * 20 + lx",
                "lx * 6 + gx",
                "x * d",
                "gx",
            ],
            2 => &[
                "y * w + x",
                "y * nx + x",
                "x * h + y",
                "2 * (y * w + x)",
                "2 * y * w + x",
                "(h - y) * 24 + x",
                "gy * 9 + gx",
            ],
            _ => &["(z * h + y) * w + x", "(z * 8 + y) * 9 + x", "(x * 7 + z) * 6 + y"],
        })
    }

    fn atom(&mut self) -> String {
        match self.rng.choice(&self.counters).cloned() {
            Some(counter) if self.chance(45) => counter,
            _ => self.pick(&["x", "x", "x", "y", "y", "lx", "ly", "gx", "gy", "k", "d"]),
        }
    }

    fn bound(&mut self) -> String {
        self.pick(&["w", "w - 1", "h", "h - 1", "n", "k", "d", "0", "1", "2", "5", "sx"])
    }

    fn term(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.atom();
        }
        let (x, bound) = (self.term(depth - 1), self.bound());
        let (small, divisor) =
            (self.pick(&["1", "-1", "2", "-2", "d", "k"]), self.pick(&["2", "3", "4", "8", "k"]));
        match self.rng.u32(..26) {
            0 | 1 => format!("clamp((int)({x} + {small}), 0, max({bound}, 0))"),
            2 => format!("{}((int){x}, {bound})", self.pick(&["min", "max"])),
            3 => format!("min((uint)({x} + {small}), 9u)"),
            4 => format!("(({x} + {small}) / {divisor})"),
            5 => format!("(({x} + {small}) % {divisor})"),
            6 => format!("({x} / {divisor} * {} + {x} % {divisor})", self.pick(&[&divisor, "9"])),
            7 => format!(
                "({x} {})",
                self.pick(&[
                    "& 3", "& ~3", "& 6", "& 5", "^ 1", "| 2", "^ k", ">> 1", "<< 1", ">> k"
                ])
            ),
            8 => format!(
                "({})({x} + {})",
                self.pick(&["uchar", "char"]),
                self.pick(&["120", "250", "-3"])
            ),
            9 => format!("(int)((uint){x} + big + big + 24)"),
            10 | 11 => {
                format!("({} ? {x} + {small} : {})", self.condition(1), self.pick(&[&x, &bound]))
            }
            12 => format!("({x} * {})", self.atom()),
            13 => format!("({x} + in[lx])"),
            14 => format!("(~{x} + 9)"),
            15 => format!("({x} + ({}))", self.condition(0)),
            16..20 => format!("({x} + {} * {small})", self.atom()),
            20..23 => format!("({x} + {small})"),
            _ => x,
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (x, bound) = (self.term(depth.min(1)), self.bound());
        match self.rng.u32(..16) {
            0..3 => self.pick(&[
                "x < w",
                "x < w && y < h",
                "y < h",
                "x > 0 && x < w - 1",
                "lx == 0",
                "x == w - 1",
            ]),
            3 => format!("{} < n", self.own),
            4 => format!("(uint)({x} - 1) < (uint)({bound})"),
            5 => format!("(int)((uint){x} + big) > 0"),
            6 => "in[lx] > 1".to_owned(),
            7..10 if depth > 0 => {
                let joint = self.pick(&["&&", "&&", "||"]);
                format!("({}) {joint} ({})", self.condition(depth - 1), self.condition(depth - 1))
            }
            _ => format!("{x} {} {bound}", self.pick(&["<", "<", "<=", ">", ">=", "==", "!="])),
        }
    }

    fn index(&mut self) -> String {
        let (own, counter) = (self.own.clone(), self.counters.last().cloned());
        match (self.rng.u32(..16), counter) {
            (0..3, Some(counter)) => counter,
            (3..7, Some(counter)) => {
                let [outer, inner] =
                    [["1", "1", "k", "3"], ["1", "w", "n", "100"]].map(|each| self.pick(&each));
                format!("({own}) * {outer} + {counter} * {inner}")
            }
            (7 | 8, _) => format!("{own} + {}", self.pick(&["1", "-1", "w", "n", "d", "700"])),
            (9 | 10, _) => format!("{} * w + {}", self.term(1), self.term(1)),
            (11 | 12, _) => self.term(2),
            _ => own,
        }
    }

    fn access(&mut self) -> String {
        let (index, buffer) = (self.index(), self.pick(&["a", "a", "b"]));
        match self.rng.u32(..16) {
            0..3 => format!("sum += in[{index}];\n"),
            3 => format!("sum += {buffer}[{index}];\n"),
            4 | 5 => format!("{buffer}[{index}] += 1;\n"),
            6 => format!("vstore2((int2)(1, 2), 0, {buffer} + ({index}));\n"),
            7 => format!("((global char *){buffer})[{index}] = 1;\n"),
            8 => format!("({} ? a : b)[{index}] = 1;\n", self.condition(0)),
            _ => format!("{buffer}[{index}] = 1;\n"),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u32(..20) {
            _ if depth > 2 => self.access(),
            0..4 => format!("if ({}) {{\n{}}}\n", self.condition(2), self.body(depth)),
            4 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}\n",
                self.condition(2),
                self.body(depth),
                self.body(depth)
            ),
            5 if self.counters.is_empty() => format!("if (!({})) return;\n", self.condition(1)),
            5 => format!(
                "if ({}) {};\n",
                self.condition(1),
                self.pick(&["break", "continue", "return"])
            ),
            6..10 if self.counters.len() < 2 => self.cycle(depth),
            _ => self.access(),
        }
    }

    fn body(&mut self, depth: u32) -> String {
        (0..1 + u32::from(self.chance(35))).map(|_| self.statement(depth + 1)).collect()
    }

    /// A loop that ends within some hundred turns.
    fn cycle(&mut self, depth: u32) -> String {
        self.names += 1;
        let i = format!("i{}", self.names);
        let bound = self.bound();
        let start = self.pick(&["0", "0", "1", "d", "lx", "(int)x % 4"]);
        let head = match self.rng.u32(..14) {
            0 => "for (int # = lx; # < n; # += sx)".to_owned(),
            1 => "for (uint # = x; # < n; # += nx)".to_owned(),
            2 => "for (int # = gx * 7 + lx; # < min((int)gx * 7 + 7, n); # += sx)".to_owned(),
            3 => format!("for (int # = {bound}; # >= (int)({start}); # -= k)"),
            4 => "for (uint # = k + lx; # > 0; #--)".to_owned(),
            5 => format!(
                "for (int # = 0; # != {}; # += {})",
                self.pick(&["2 * k", "2 * lx"]),
                self.rng.u32(1..3)
            ),
            6 => format!("for (uchar # = {}; # != k; #++)", self.pick(&["0", "250", "lx"])),
            7 => "for (uint # = -3; # > 2 || # < k - 3u && # < 2; #++)".to_owned(),
            8 => format!(
                "for (int # = 0; # < {} && # < 6; #++)",
                self.pick(&["in[lx]", "(int)lx", "(int)gx"])
            ),
            9 => "for (int # = 1; # < n; # *= 2)".to_owned(),
            _ => format!(
                "for (int # = {start}; # {} {bound}; # += {})",
                self.pick(&["<", "<="]),
                self.pick(&["1", "1", "2", "k"])
            ),
        };
        self.counters.push(i.clone());
        let body = self.body(depth);
        self.counters.pop();
        match self.rng.u32(..10) {
            0 => format!("{{ int {i} = {start}; do {{\n{body}}} while (++{i} < {bound}); }}\n"),
            1 => format!(
                "{{ global int *p = a + ({}); int {i} = 0;\nfor (; {i} < k; {i}++, p += {}) {{ *p = 1;\n{body}}}\nb[{i}] = 1; }}\n",
                self.own.clone(),
                self.pick(&["1", "w", "n"])
            ),
            _ => format!("{} {{\n{body}}}\n", head.replace('#', &i)),
        }
    }
}
