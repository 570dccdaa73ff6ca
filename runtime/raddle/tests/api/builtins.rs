//! The built-in kernels of the CPU devices.

use raddle::{Argument, Buffer, Number};

use crate::harness::{Rig, each, refused};

/// Small integers, so that every order of summing is exact.
fn products_are_exact<T>(rig: &Rig, name: &str) -> raddle::Result<()>
where
    T: Number + From<i16> + PartialEq,
{
    let mut random = fastrand::Rng::with_seed(2);
    for [n, m, k, batch] in
        [[1, 1, 1, 1], [3, 2, 0, 1], [5, 7, 3, 2], [131, 127, 129, 1], [70, 91, 120, 3]]
    {
        let mut numbers = |count| (0..count).map(|_| random.i16(-9..=9)).collect::<Vec<_>>();
        let [a, b, c] = [m * k, k * n, m * n].map(|count| numbers(count * batch));
        let expected = (0..c.len()).map(|index| {
            let (column, row, matrix) = (index % n, index / n % m, index / (n * m));
            let (a, b) = (&a[matrix * m * k..], &b[matrix * k * n..]);
            T::from((0..k).map(|i| a[row * k + i] * b[i * n + column]).sum::<i16>())
        });
        let expected: Vec<T> = expected.collect();
        let [a, b, c] = [&a, &b, &c].map(|numbers| {
            let numbers: Vec<_> = numbers.iter().copied().map(T::from).collect();
            Buffer::from_slice(&rig.device, &numbers).unwrap()
        });
        drop(
            rig.device
                .builtin(name)?
                .launch([n, m, batch])
                .arg(&c)
                .arg(&a)
                .arg(&b)
                .arg(k as u32)
                .run()?,
        );
        assert!(c.to_vec()? == expected, "{name}: {batch} of {m} x {k} x {n}");
    }
    Ok(())
}

#[test]
fn matrices_are_multiplied() {
    each(|rig| {
        products_are_exact::<f32>(rig, "gemm_f32")?;
        products_are_exact::<f64>(rig, "gemm_f64")
    });
}

#[test]
fn each_row_of_keys_is_sorted_and_the_rest_is_left() {
    each(|rig| {
        let mut random = fastrand::Rng::with_seed(3);
        for [row, rows] in [[1, 1], [7, 5], [100_001, 1], [20_000, 3]] {
            let mut keys: Vec<_> = (0..row * rows + 2).map(|_| random.u32(..)).collect();
            let buffer = Buffer::from_slice(&rig.device, &keys)?;
            drop(rig.device.builtin("sort_u32")?.launch([row, rows]).arg(&buffer).run()?);
            keys[..row * rows].chunks_mut(row).for_each(<[u32]>::sort);
            assert!(buffer.to_vec()? == keys, "{rows} of {row}");
        }
        Ok(())
    });
}

#[test]
fn a_built_in_kernel_is_checked_however_it_is_launched() {
    each(|rig| {
        refused(rig.device.builtin("fft"), &["\"fft\"", "gemm_f32, gemm_f64, sort_u32"]);
        let (keys, sort) = (rig.zeros::<u32>(4), rig.device.builtin("sort_u32")?);
        // SAFETY: a built-in kernel is always checked.
        let short = unsafe { sort.launch(5).arg(&keys).run_unchecked() }?;
        refused(short.wait(), &["needs 5 elements", "holds 4"]);
        refused(sort.launch(1).arg(Argument::null()).run()?.wait(), &["holds 0"]);
        refused(sort.launch(2).offset(1).arg(&keys).run(), &["no offset"]);
        refused(sort.launch(2).local(1).groups(1, 1).arg(&keys).run(), &["range of groups"]);
        let x = rig.zeros::<f32>(4);
        refused(sort.launch(4).arg(&x).run(), &["\"keys\"", "buffer of f32"]);
        let square =
            rig.device.builtin("gemm_f32")?.launch([2, 2]).arg(&x).arg(&x).arg(&x).arg(2u32);
        refused(square.run()?.wait(), &["overlaps argument 1"]);
        Ok(())
    });
}
