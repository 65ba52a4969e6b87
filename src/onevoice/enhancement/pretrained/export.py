"""Conversion between the PyTorch model and the arrays of a network file.

The file holds the weights once, as float16, and two ONNX graphs that take them as external initializers.
"""

import json
import logging
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from onevoice.core.arrays import Array
from onevoice.enhancement.pretrained.architecture import BIN_COUNT, Architecture
from onevoice.enhancement.pretrained.model import PretrainedModel
from onevoice.enhancement.stage import Product
from onevoice.enhancement.training.loop import create_seeded


def export_model(architecture: Architecture, weights: Mapping[str, Array]) -> Product:
    """Return the arrays of a network file, for the state dictionary `weights` of a model with `architecture`."""
    model = create_seeded(lambda: PretrainedModel(architecture), 0).eval().requires_grad_(False)
    exemplars, dynamic = torch.ones(1, 5, BIN_COUNT), torch.export.Dim.DYNAMIC
    inputs = (torch.ones(1, 2, 11, BIN_COUNT), torch.ones(1, 2, 11, BIN_COUNT), *model.encoder(exemplars))
    axes = [{1: dynamic, 2: dynamic}, {1: dynamic, 2: dynamic}, {1: dynamic}, {1: dynamic}, {1: dynamic}, {}]
    return Product(
        architecture=np.array(json.dumps(asdict(architecture))),
        encoder=export_graph(model.encoder, (exemplars,), [{1: dynamic}]),
        separator=export_graph(model.separator, inputs, axes),
        **{name: weight.astype(np.float16) for name, weight in weights.items()},
    )


def import_model(network: Product) -> PretrainedModel:
    """Return the model whose arrays `export_model` returned as `network`."""
    model = create_seeded(lambda: PretrainedModel(Architecture(**json.loads(str(network["architecture"])))), 0)
    model.load_state_dict({name: torch.tensor(network[name]) for name in model.state_dict()})
    return model


def export_graph(module: nn.Module, inputs: tuple[Tensor, ...], axes: list[Any]) -> Array:
    """Return the ONNX model of `module` as bytes, without weights and without the exporter's source paths."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        # The optimizer would merge and transpose weights. ONNX Runtime does that when it loads them.
        program = torch.onnx.export(module, inputs, dynamic_shapes=axes, optimize=False, verbose=False)
    assert program
    model, names = program.model_proto, module.state_dict().keys()
    graph = model.graph
    for item in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        item.ClearField("metadata_props")
    graph.ClearField("value_info")
    for tensor in graph.initializer:
        if tensor.name in names:
            onnx.external_data_helper.set_external_data(tensor, tensor.name)
            tensor.ClearField("raw_data")
    return np.frombuffer(model.SerializeToString(), np.uint8)
