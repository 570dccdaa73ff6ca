//! A first launch: `y += a * x`, in the program's own vectors, with no copy.
//!
//! `cargo run -p raddle --example saxpy`

use raddle::{Buffer, Module};

const SOURCE: &str = "
    kernel void saxpy(global float *y, global const float *x, float a) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    }";

pub(crate) fn main() -> raddle::Result<()> {
    let device = raddle::device("host")?;
    let saxpy = Module::from_source(&device, SOURCE)?.kernel("saxpy")?;
    let x = Buffer::wrap(&device, (0..1000).map(|i| i as f32).collect())?;
    let y = Buffer::wrap(&device, vec![1f32; 1000])?;

    saxpy.launch(y.len()).arg(&y).arg(&x).arg(2f32).run()?.wait()?;

    // A launch that would leave its buffers is an error, and does no harm.
    let too_far = saxpy.launch(1).offset(y.len()).arg(&y).arg(&x).arg(2f32).run()?.wait();
    println!("one past the end: {}", too_far.unwrap_err());

    let y = y.into_vec()?;
    assert_eq!([y[0], y[1], y[999]], [1.0, 3.0, 1999.0]);
    println!("y[999] = {}", y[999]);
    Ok(())
}
