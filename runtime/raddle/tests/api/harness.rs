//! The devices and kernels that the tests share.

use std::fmt::Debug;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use raddle::{Buffer, CommandBuffer, Device, Kernel, Launch, Module, Recorder, Registry, source};

const SOURCE: &str = "
    kernel void append(global ulong *x, ulong digit) {
        x[get_global_id(0)] = x[get_global_id(0)] * 10 + digit;
    }
    kernel void groups(global uint *out) {
        out[get_global_linear_id()] = 100 * get_num_groups(0) + 10 * get_group_id(1) + get_group_id(0);
    }
    typedef struct { char small; double large; } Pair;
    kernel void values(global float *out, Pair pair, float3 vector, local float *shared,
                       global int *absent) {
        shared[get_local_id(0)] = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = pair.small + pair.large + vector.z + (absent == 0)
            + shared[get_local_size(0) - 1 - get_local_id(0)];
    }
    kernel void wide(global float8 *x) { x[0] += 1; }
    __attribute__((reqd_work_group_size(4, 3, 1))) kernel void fixed(global uint *x) { x[0] = 1; }
    kernel void hoard(global uint *x) {
        volatile uint all[20 << 20];
        all[x[0]] = 1;
        x[1] = all[x[2]];
    }
    kernel void sub_groups(global uint *out) {
        out[0] = get_max_sub_group_size();
        out[1] = get_num_sub_groups();
    }
    typedef struct Node { global struct Node *next; long value; } Node;
    kernel void total(global long *sum, global Node *node) {
        for (; node; node = node->next) *sum += node->value;
    }
    kernel void before(global int *x) { x[-1] = x[0]; }
    kernel void endless(volatile global uint *x) { if (get_global_id(0) > 0) while (x[0] == 0); }
";

pub static SPIRV: LazyLock<Vec<u8>> = LazyLock::new(|| compile(SOURCE));

pub fn compile(text: &str) -> Vec<u8> {
    source::compile_text("test.cl", text, &source::Options::default()).unwrap()
}

/// Cargo builds a target's library beside the tests that link the target.
pub fn library(target: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(format!("libraddle_{target}.so"))
}

/// A device, with the kernels above.
pub struct Rig {
    pub device: Device,
    pub module: Module,
    origin: &'static str,
}

/// `host` and `reference` linked, and then both loaded.
pub static RIGS: LazyLock<[Rig; 4]> = LazyLock::new(|| {
    let mut loaded = Registry::new();
    for target in ["host", "reference"] {
        // SAFETY: it is this workspace's own library.
        unsafe { loaded.load_library(&library(target)) };
    }
    assert!(loaded.problems().is_empty(), "{:?}", loaded.problems());
    let rig = |registry: &Registry, target, origin| {
        let device = registry.device(target).unwrap();
        Rig { module: Module::new(&device, &SPIRV).unwrap(), device, origin }
    };
    [
        rig(raddle::registry(), "host", "linked"),
        rig(raddle::registry(), "reference", "linked"),
        rig(&loaded, "host", "loaded"),
        rig(&loaded, "reference", "loaded"),
    ]
});

pub fn each(test: impl Fn(&Rig) -> raddle::Result<()>) {
    for rig in &*RIGS {
        println!("on {}, {}", rig.device, rig.origin);
        test(rig).unwrap_or_else(|error| panic!("{error}"));
    }
}

impl Rig {
    pub fn kernel(&self, name: &str) -> Kernel {
        self.module.kernel(name).unwrap()
    }

    pub fn zeros<T: raddle::bytemuck::Pod>(&self, length: usize) -> Buffer<T> {
        Buffer::zeroed(&self.device, length).unwrap()
    }

    /// Adds a decimal digit to each element, so that the result shows what ran, in what order.
    pub fn append(&self, x: &Buffer<u64>, digit: u64) -> Launch {
        self.kernel("append").launch(x.len()).local(1).arg(x).arg(digit)
    }

    /// A launch that reads past the end of `x`.
    pub fn overrun(&self, x: &Buffer<u64>) -> Launch {
        self.append(x, 9).offset(x.len())
    }

    pub fn record(&self, launches: impl IntoIterator<Item = Launch>) -> CommandBuffer {
        let mut recorder = Recorder::new(&self.device);
        launches.into_iter().for_each(|launch| recorder.launch(&launch).unwrap());
        recorder.finish()
    }
}

/// Submits the commands and waits for them.
pub fn run(commands: &CommandBuffer) -> raddle::Result<()> {
    commands.device().queue().submit(commands, &[], &[])?.wait()
}

/// Holds that `result` is an error whose message has all of `words`.
#[track_caller]
pub fn refused<T: Debug>(result: raddle::Result<T>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

/// An executor that polls only when it is woken.
pub fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
