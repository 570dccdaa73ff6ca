"""PyOpenCL's generated kernels against NumPy, on the loader's first device.

The argument names the function to run.
"""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
from pyopencl import clmath
from pyopencl.algorithm import RadixSort, copy_if
from pyopencl.clrandom import PhiloxGenerator
from pyopencl.scan import InclusiveScanKernel

COUNT = 100_003
NUMBERS = np.random.default_rng(1).integers(0, 1000, COUNT, dtype=np.int32)


def arrays(queue: cl.CommandQueue) -> None:
    x = cl_array.to_device(queue, NUMBERS).astype(np.float64)
    y = clmath.sin(x) * 2 + x
    np.testing.assert_allclose(y.get(), np.sin(NUMBERS) * 2 + NUMBERS, rtol=1e-14)


def reductions(queue: cl.CommandQueue) -> None:
    x = cl_array.to_device(queue, NUMBERS)
    assert cl_array.sum(x).get() == NUMBERS.sum()
    assert cl_array.max(x).get() == NUMBERS.max()


def scans(queue: cl.CommandQueue) -> None:
    x = cl_array.to_device(queue, NUMBERS)
    kept, count, _ = copy_if(x, "ary[i] > 700")
    np.testing.assert_array_equal(kept.get()[: count.get()], NUMBERS[NUMBERS > 700])
    InclusiveScanKernel(queue.context, np.int32, "a + b", neutral="0")(x)
    np.testing.assert_array_equal(x.get(), NUMBERS.cumsum())


def sorts(queue: cl.CommandQueue) -> None:
    sort = RadixSort(queue.context, "int *x", key_expr="x[i]", sort_arg_names=["x"])
    (result,), _ = sort(cl_array.to_device(queue, NUMBERS), key_bits=10)
    np.testing.assert_array_equal(result.get(), np.sort(NUMBERS))


def random_numbers(queue: cl.CommandQueue) -> None:
    generator = PhiloxGenerator(queue.context, seed=1)
    uniform = generator.uniform(queue, COUNT, np.float32).get()
    counts, _ = np.histogram(uniform, bins=10, range=(0, 1))
    assert counts.sum() == COUNT
    np.testing.assert_allclose(counts, COUNT / 10, rtol=0.05)
    normal = generator.normal(queue, COUNT, np.float64).get()
    np.testing.assert_allclose([normal.mean(), normal.std()], [0, 1], atol=0.02)


def main() -> None:
    platform = cl.get_platforms()[0]
    assert platform.name == "Raddle", platform.name
    globals()[sys.argv[1]](cl.CommandQueue(cl.Context(platform.get_devices()[:1])))


if __name__ == "__main__":
    main()
