//! Runs expressions of OpenCL C over a list of inputs.

use raddle_kernel::ir::{FunctionId, GlobalId, Module, Op, Value};
use raddle_kernel::launch::{Argument, Grid};
use raddle_kernel::{Globals, interpret, maths, read, source};

use crate::format::Format;
use crate::inputs::Input;

pub const DEVICES: [&str; 2] = ["routines", "reference"];

/// A kernel `k0`, `k1`, ... for each expression. Numbers come and go as doubles, which is exact.
fn kernels(format: Format, expressions: &[&str]) -> String {
    let Format { name: real, word, .. } = format;
    let kernel = |(index, expression)| {
        format!(
            "kernel void k{index}(global double *out, global const double *in) {{
                size_t i = get_global_id(0), count = get_global_size(0);
                {real} x = in[i], y = in[count + i], z = in[2 * count + i], part;
                {real}3 u = ({real}3)(x, y, z);
                int n = in[3 * count + i], integer;
                out[i] = ({expression});
            }}\n"
        )
    };
    let kernels: String = expressions.iter().enumerate().map(kernel).collect();
    format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\ntypedef {word} word;\n{kernels}")
}

/// The kernels of some expressions on one device, with their inputs.
pub struct Runner {
    module: Module,
    columns: Vec<f64>,
}

impl Runner {
    pub fn on_each_device(format: Format, expressions: &[&str], inputs: &[Input]) -> [Self; 2] {
        let text = kernels(format, expressions);
        let spirv = source::compile_text("maths.cl", &text, &Default::default()).unwrap();
        let fields: [fn(&Input) -> f64; 4] = [|i| i.x, |i| i.y, |i| i.z, |i| i.n.into()];
        let columns: Vec<f64> = fields.iter().flat_map(|field| inputs.iter().map(field)).collect();
        let module = read(&spirv, &[]).unwrap();
        [with_routines(module.clone()), module]
            .map(|module| Self { module, columns: columns.clone() })
    }

    /// The value of the expression with this index, for each input.
    pub fn run(&self, index: usize) -> Vec<f64> {
        let (mut out, mut columns) = (vec![0.0; self.columns.len() / 4], self.columns.clone());
        let count = out.len() as u64;
        let grid = Grid {
            dimensions: 1,
            global: [count, 1, 1],
            local: [64, 1, 1],
            offset: [0; 3],
            first_group: [0; 3],
            group_count: [count.div_ceil(64), 1, 1],
        };
        let arguments = [&mut out, &mut columns].map(|numbers| Argument::Buffer {
            address: numbers.as_mut_ptr().cast(),
            size: size_of_val(&numbers[..]),
        });
        let globals = Globals::new(&self.module).unwrap();
        let kernel = self.module.kernel(&format!("k{index}")).unwrap();
        // SAFETY: the variables are the module's, and the buffers outlive the call.
        unsafe { interpret(&self.module, &globals, kernel, &grid, &arguments) }.unwrap();
        out
    }
}

/// Makes each maths function a call of the library's routine.
fn with_routines(mut module: Module) -> Module {
    for index in 0..module.functions.len() {
        let mut function = module.functions[index].clone();
        for block in function.reachable_blocks() {
            for value in std::mem::take(&mut function[block].body) {
                let node = function[value].clone();
                if let Op::Math(math) = node.op {
                    let (library, id) = maths::routine(math, function[node.args[0]].ty);
                    let mut routine = library.functions[id.index()].clone();
                    for value in (0..routine.value_count()).map(Value::new) {
                        if let Op::Global(id) = &mut routine[value].op {
                            *id = GlobalId::new(module.globals.len() + id.index());
                        }
                    }
                    module.globals.extend(library.globals.iter().cloned());
                    let call = Op::Call(FunctionId::new(module.functions.len()));
                    module.functions.push(routine);
                    let call = function.add_node(call, raddle_kernel::ir::Type::Void, &node.args);
                    function[block].body.push(call);
                    (function[value].op, function[value].args) = (Op::Result(0), [call][..].into());
                }
                function[block].body.push(value);
            }
        }
        module.functions[index] = function;
    }
    module
}
