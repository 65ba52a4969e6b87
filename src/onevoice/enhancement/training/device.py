"""The training device and its capabilities."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])


def select_device() -> torch.device:
    """Return a CUDA GPU if there is one, and otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_native_bfloat16(device: torch.device) -> bool:
    """Return whether `device` has bfloat16 instructions. Emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@cache
def compile_for_gpu(function: Function, device: torch.device) -> Function:
    """Return `function`, with its kernels fused if `device` is a GPU. For a CPU that would need a C++ compiler."""
    return cast(Function, torch.compile(function, dynamic=False)) if device.type == "cuda" else function


def capture_graph(run_step: Callable[[], None]) -> "torch.cuda.CUDAGraph":
    """Record `run_step` as a CUDA graph, after warm-up calls that compile its kernels and create its FFT plans."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            run_step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        run_step()
    return graph


@contextmanager
def limit_torch_threads() -> Iterator[int]:
    """Use one thread in the block, so that sums do not depend on the core count, and yield the previous count."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)  # the thread pool would also hang after a fork
    try:
        yield thread_count
    finally:
        torch.set_num_threads(thread_count)
