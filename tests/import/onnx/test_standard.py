"""The standard's node tests, with their inputs as constants, as a model mostly has them.

Sequences, optionals and narrow types, which no .npy file holds, are built and taken apart by
further nodes.
"""

import re
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.loader import load_model_tests
from running import Refused, run

# These record one draw of NumPy's generator.
RANDOM = "bernoulli|training_dropout(?!.*zero_ratio)"
# docs/onnx.md says why.
REFUSED = "ai_onnx_ml_(tree|label)|dequantizepacked|image_decoder|dilations_large.*pad_is_1.*True"


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def is_narrow(array):
    return array.dtype.isbuiltin != 1 and array.dtype.kind not in "OUS"


class Closed:
    """A test's model with no inputs, and outputs that are plain tensors."""

    def __init__(self, test):
        self.model, self.wanted = type(test.model)(), []
        self.model.CopyFrom(test.model)
        self.graph = self.model.graph
        given, results = test.data_sets[0]
        for info, value in zip(test.model.graph.input, given, strict=False):
            self.build(info.name, info.type, value)
        del self.graph.input[:], self.graph.output[:]
        for info, value in zip(test.model.graph.output, results, strict=True):
            self.expose(info.name, info.type, value)
        if all(opset.domain for opset in self.model.opset_import):
            self.model.opset_import.add(version=21)

    def add(self, op, inputs, output, **attributes):
        self.graph.node.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def build(self, name, kind, value):
        if kind.HasField("optional_type"):
            held = kind.optional_type.elem_type
            inputs = [] if value is None else [self.build(f"{name}/held", held, value)]
            return self.add("Optional", inputs, name, type=held)
        if kind.HasField("sequence_type"):
            held = kind.sequence_type.elem_type
            if parts := [self.build(f"{name}/{i}", held, part) for i, part in enumerate(value)]:
                return self.add("SequenceConstruct", parts, name)
            return self.add("SequenceEmpty", [], name, dtype=held.tensor_type.elem_type)
        tensor = self.graph.initializer.add()
        tensor.CopyFrom(
            value if isinstance(value, TensorProto) else numpy_helper.from_array(as_array(value))
        )
        tensor.name = name
        return name

    def expose(self, name, kind, value):
        if kind.HasField("optional_type"):
            if value is None:
                return self.plain(self.add("OptionalHasElement", [name], f"{name}/has"), False)
            held = self.add("OptionalGetElement", [name], f"{name}/got")
            return self.expose(held, kind.optional_type.elem_type, value)
        if not kind.HasField("sequence_type"):
            return self.plain(name, value)
        self.plain(self.add("SequenceLength", [name], f"{name}/length"), len(value))
        for i, part in enumerate(value):
            index = self.add("Constant", [], f"{name}/index{i}", value_int=i)
            self.plain(self.add("SequenceAt", [name, index], f"{name}/at{i}"), part)

    def plain(self, name, value):
        array = as_array(value)
        # What rounding to bfloat16 in another order may change.
        slack = 2**-6 if array.dtype.name == "bfloat16" else 0
        if is_narrow(array):
            name = self.add("Cast", [name], f"{name}/wide", to=TensorProto.FLOAT)
            array = array.astype(np.float32)
        self.graph.output.add(name=name)
        self.wanted.append((array, slack))


def outcome(test):
    closed = Closed(test)
    try:
        for got, (want, slack) in zip(run(closed.model, {}), closed.wanted, strict=True):
            if want.dtype.kind in "OU":
                want = np.char.encode(want.astype(str), "utf-8")
            assert got.shape == want.shape, f"{got.shape} is not {want.shape}"
            assert got.dtype == want.dtype or want.dtype.kind == "S", (
                f"{got.dtype} is not {want.dtype}"
            )
            if want.dtype.kind == "f":
                rtol = max(test.rtol, slack, 2**-9 if want.dtype == np.float16 else 0)
                np.testing.assert_allclose(got, want, rtol=rtol, atol=max(test.atol, 1e-6))
            else:
                np.testing.assert_array_equal(got, want)
    except Refused as error:
        return (
            None if re.search(REFUSED, test.name) and "UNIMPLEMENTED" in str(error) else str(error)
        )
    except AssertionError as error:
        return str(error)
    return "is listed as refused, but runs" if re.search(REFUSED, test.name) else None


class Standard(unittest.TestCase):
    def test_each_node_gives_the_right_values_or_a_refusal(self):
        warnings.simplefilter("ignore")
        tests = [test for test in load_model_tests(kind="node") if not re.search(RANDOM, test.name)]
        self.assertGreater(len(tests), 2000)
        with ThreadPoolExecutor(2) as pool:
            outcomes = zip(tests, pool.map(outcome, tests), strict=True)
            faults = [
                f"{test.name}: {' '.join(why.split())[:250]}" for test, why in outcomes if why
            ]
        self.assertFalse(bool(faults), "\n".join([f"{len(faults)} of {len(tests)}", *faults]))
