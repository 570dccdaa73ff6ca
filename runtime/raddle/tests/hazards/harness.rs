//! Runs a kernel in every way that could change how it is compiled.

use raddle::bytemuck::Pod;
use raddle::{Buffer, Device, Launch, Mode, Module};
use raddle_producers::Producer;

/// Global and local sizes: groups that no vector width divides, and last groups that are short.
const SHAPES: [([usize; 2], [usize; 2]); 5] = [
    ([3, 1], [1, 1]),
    ([39, 1], [13, 1]),
    ([14, 6], [7, 3]),
    ([164, 1], [64, 1]),
    ([37, 5], [16, 4]),
];

/// The length of `in`, and the least length of `out`.
pub const WORDS: usize = 1024;

/// What `out` holds before the launch.
pub const UNTOUCHED: u32 = 0xdead_beef;

/// What `in` holds.
pub fn input(index: u32) -> u32 {
    (index + 1).wrapping_mul(0x9e37_79b9) >> 16
}

/// A work-item, with the names that the kernel has for it.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// The linear global id.
    pub g: u32,
    /// The linear local id.
    pub l: u32,
    /// The local id in dimension 0.
    pub column: u32,
    /// The size of its group.
    pub n: u32,
    /// `in[g]`.
    pub x: u32,
    /// The `x` of each in its group.
    pub group: &'a [u32],
}

/// One module on one device, in one mode.
pub struct Way {
    pub module: Module,
    pub mode: Mode,
    pub producer: Producer,
}

/// The reference, then the host checked and unchecked; each from plain and from optimized SPIR-V.
pub fn ways(source: &str) -> Vec<Way> {
    let on_each_device = |producer: Producer| {
        let spirv = producer.compile(source).unwrap_or_else(|error| panic!("{error}"));
        [("reference", Mode::Checked), ("host", Mode::Checked), ("host", Mode::Unchecked)].map(
            |(device, mode)| Way {
                module: Module::new(&raddle::device(device).unwrap(), &spirv).unwrap(),
                mode,
                producer,
            },
        )
    };
    [Producer::Source, Producer::Clang15(2)].into_iter().flat_map(on_each_device).collect()
}

impl Way {
    pub fn device(&self) -> &Device {
        self.module.device()
    }

    pub fn buffer<T: Pod>(&self, values: &[T]) -> Buffer<T> {
        Buffer::from_slice(self.device(), values).unwrap()
    }

    pub fn launch(&self, global: impl Into<raddle::Size>) -> Launch {
        self.module.kernel("k").unwrap().launch(global)
    }

    pub fn run(&self, launch: Launch) {
        let pending = match self.mode {
            Mode::Checked => launch.run(),
            // SAFETY: the kernels of these tests stay in bounds.
            Mode::Unchecked => unsafe { launch.run_unchecked() },
        };
        pending
            .and_then(|pending| pending.wait())
            .unwrap_or_else(|error| panic!("{self}: {error}"));
    }
}

impl std::fmt::Display for Way {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} from {}, {:?}", self.device(), self.producer, self.mode)
    }
}

/// Holds `out[g]` to `expected` for each work-item, and the rest of `out` to what it was.
///
/// Beside the names of [`Item`], `body` has `scratch`, local memory with a word for each of the
/// group; `zero`, which the compiler cannot know; and `SYNC`, a barrier.
pub fn each_item(body: &str, expected: impl Fn(Item) -> u32) {
    each_item_with("", body, expected);
}

/// The same, with `functions` before the kernel.
pub fn each_item_with(functions: &str, body: &str, expected: impl Fn(Item) -> u32) {
    let source = format!(
        "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
        {functions}
        kernel void k(global uint *out, global const uint *in, uint zero) {{
            local uint scratch[64];
            uint g = get_global_id(1) * get_global_size(0) + get_global_id(0);
            uint l = get_local_id(1) * get_local_size(0) + get_local_id(0);
            uint n = get_local_size(0) * get_local_size(1), x = in[g];
            {body}
        }}"
    );
    let ways = ways(&source);
    let inputs: Vec<_> = (0..WORDS as u32).map(input).collect();
    for (global, local) in SHAPES {
        let mut wanted = vec![UNTOUCHED; WORDS];
        for ids in groups(global, local) {
            let group: Vec<_> = ids.iter().map(|&g| input(g)).collect();
            for (l, &g) in (0..).zip(&ids) {
                wanted[g as usize] = expected(Item {
                    g,
                    l,
                    column: (g as usize % global[0] % local[0]) as u32,
                    n: ids.len() as u32,
                    x: input(g),
                    group: &group,
                });
            }
        }
        for way in &ways {
            let out = way.buffer(&[UNTOUCHED; WORDS]);
            way.run(way.launch(global).local(local).arg(&out).arg(&way.buffer(&inputs)).arg(0u32));
            let out = out.to_vec().unwrap();
            if let Some(g) = (0..WORDS).find(|&g| out[g] != wanted[g]) {
                panic!(
                    "{way}, {global:?} in groups of {local:?}: out[{g}] is {}, not {}",
                    out[g], wanted[g]
                );
            }
        }
    }
}

/// The linear global ids of each group.
fn groups([width, height]: [usize; 2], [across, down]: [usize; 2]) -> Vec<Vec<u32>> {
    let group = |left: usize, top: usize| {
        let row = |y| (left..width.min(left + across)).map(move |x| (y * width + x) as u32);
        (top..height.min(top + down)).flat_map(row).collect()
    };
    (0..height)
        .step_by(down)
        .flat_map(|top| (0..width).step_by(across).map(move |left| group(left, top)))
        .collect()
}
