"""A load of known size for gpu_check.py, on CUDA's first GPU.

It holds HELD_MIB and multiplies matrices for the given number of seconds, with
SPIKE_MIB more for a while between two rows. It marks each stage as a phase, and
prints its speed as JSON.
"""

import json
import os
import sys
import time

HELD_MIB = 2048
SPIKE_MIB = 1024
SPIKE_SECONDS = 3.0
ROW_SECONDS = 10


def mark(phase: str) -> None:
    with open(os.environ.get("GPUTRACK_MARKS", os.devnull), "a") as marks:
        print(phase, file=marks)


def main(seconds: float) -> None:
    import torch  # here, so that gpu_check.py can import the sizes without it

    def allocate(mib: int) -> "torch.Tensor":
        return torch.zeros(mib << 20, dtype=torch.uint8, device="cuda")

    left = torch.randn(4096, 4096, dtype=torch.float16, device="cuda")
    product = torch.empty_like(left)

    def work_until(end: float) -> int:
        products = 0
        while True:
            for _ in range(20):
                torch.matmul(left, left, out=product)
            torch.cuda.synchronize()
            products += 20
            if time.time() >= end:
                return products

    held = allocate(HELD_MIB)
    work_until(time.time() + min(5, seconds))
    mark("steady")
    start = time.time()
    speed = work_until(start + seconds) / (time.time() - start)

    if seconds >= ROW_SECONDS:
        mark("spike")
        # Rows fall on multiples of the interval; the spike keeps clear of them.
        work_until((time.time() // ROW_SECONDS + 1) * ROW_SECONDS + 2)
        spike = allocate(SPIKE_MIB)
        work_until(time.time() + SPIKE_SECONDS)
        del spike
        torch.cuda.empty_cache()
        work_until((time.time() // ROW_SECONDS + 1) * ROW_SECONDS + 1)
    mark("exit")
    del held
    print(json.dumps({"products_per_second": speed}))


if __name__ == "__main__":
    main(float(sys.argv[1]))
