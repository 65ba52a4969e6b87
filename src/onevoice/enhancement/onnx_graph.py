"""A network file's graph on ONNX Runtime."""

import numpy as np

from onevoice.core.arrays import Array
from onevoice.enhancement.stage import Product


class Graph:
    """The ONNX graph `name` of `network`, with its weights. It runs on one thread, and is thread-safe."""

    def __init__(self, network: Product, name: str) -> None:
        import onnxruntime  # the planner imports every stage

        prefix, options = f"{name}.", onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # they hold 50 MB and save no time
        weights = {key.removeprefix(prefix): x for key, x in network.arrays.items() if key.startswith(prefix)}
        self._weights = [onnxruntime.OrtValue.ortvalue_from_numpy(x.astype(np.float32)) for x in weights.values()]
        options.add_external_initializers(list(weights), self._weights)
        model = network[name].tobytes()
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)
        except Exception as error:  # its errors have no other common base class
            raise ValueError(f"ONNX Runtime cannot load '{name}'") from error
        self._input_names = [each.name for each in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        return self._session.run(None, dict(zip(self._input_names, inputs, strict=True)))
