"""Holds one workload on the loader's first device, and answers as worker.rs does.

Arguments: KERNEL SOURCE OPTIONS GLOBAL LOCAL RESULTS, and then each of the kernel's as
`local=BYTES`, `buffer=FILE` or `NUMPY_TYPE=NUMBER`.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl


def argument(context: cl.Context, text: str) -> Any:
    kind, value = text.split("=", 1)
    if kind == "local":
        return cl.LocalMemory(int(value))
    if kind == "buffer":
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(context, flags, hostbuf=np.fromfile(value, np.uint8))
    return np.dtype(kind).type(value)


def main() -> None:
    name, source, options, global_text, local_text, results, *given = sys.argv[1:]
    global_size = tuple(map(int, global_text.split()))
    local_size = tuple(map(int, local_text.split())) or None
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, source).build(options), name)
    arguments = [argument(context, text) for text in given]

    def launch() -> float:
        start = time.perf_counter()
        kernel(queue, global_size, local_size, *arguments).wait()
        return time.perf_counter() - start

    launch()
    print(f"reply:PyOpenCL {cl.VERSION_TEXT}", flush=True)
    for line in sys.stdin:
        request, rest = line.rstrip("\n").split(" ", 1)
        times: list[float] = []
        if request == "launch":
            count, seconds = rest.split()
            end = time.perf_counter() + float(seconds)
            while len(times) < int(count) or time.perf_counter() < end:
                times.append(launch())
        else:
            with Path(rest).open("wb") as file:
                for buffer in arguments[: int(results)]:
                    contents = np.empty(buffer.size, np.uint8)
                    cl.enqueue_copy(queue, contents, buffer)
                    contents.tofile(file)
        print("reply:", *times, flush=True)


if __name__ == "__main__":
    main()
