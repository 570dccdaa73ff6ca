//! Runs expressions of OpenCL C over a list of inputs.

use raddle::{Buffer, Module};

use crate::format::Format;
use crate::inputs::Input;

pub const DEVICES: [&str; 2] = ["host", "reference"];

/// With so few groups, all run the code that a short last one needs, so it is compiled once.
const GROUP: usize = 4096;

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
    columns: Buffer<f64>,
}

impl Runner {
    pub fn on_each_device(format: Format, expressions: &[&str], inputs: &[Input]) -> [Self; 2] {
        let text = kernels(format, expressions);
        let fields: [fn(&Input) -> f64; 4] = [|i| i.x, |i| i.y, |i| i.z, |i| i.n.into()];
        let columns: Vec<f64> = fields.iter().flat_map(|field| inputs.iter().map(field)).collect();
        DEVICES.map(|name| {
            let device = raddle::device(name).unwrap();
            let module = Module::from_source(&device, &text).unwrap();
            Self { module, columns: Buffer::from_slice(&device, &columns).unwrap() }
        })
    }

    /// The value of the expression with this index, for each input.
    pub fn run(&self, index: usize) -> Vec<f64> {
        let count = self.columns.len() / 4;
        let out = Buffer::zeroed(self.module.device(), count).unwrap();
        let launch = self.module.kernel(&format!("k{index}")).unwrap().launch(count).local(GROUP);
        launch.arg(&out).arg(&self.columns).run().unwrap().wait().unwrap();
        out.to_vec().unwrap()
    }
}
