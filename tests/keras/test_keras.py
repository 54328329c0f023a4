"""Every class of keras.layers and every function of keras.ops gives TensorFlow's results in weft.

WEFT_BIN is the folder of the weft program. KERAS_CASES, a regular expression, picks some names.
"""

import inspect
import os
import re
import unittest

import layer_cases
import op_cases
import tensorflow_cases
from comparison import compare, keras


def public_names(modules, is_wanted):
    """For each class or function, all the names that it has."""
    names = {}
    for module in modules:
        for name, member in inspect.getmembers(module, is_wanted):
            if not name.startswith("_"):
                names.setdefault(member, set()).add(name)
    return names.values()


class KerasTest(unittest.TestCase):
    def check_coverage(self, public, listed):
        known = listed.CASES.keys() | listed.NOT_EXPORTED.keys()
        self.assertEqual([names for names in public if not names & known], [])
        self.assertEqual(known - set().union(*public), set())

    def check_results(self, cases):
        for name, uses in cases.items():
            if not re.search(os.environ.get("KERAS_CASES", ""), name):
                continue
            for index, case in enumerate(uses):
                with self.subTest(name, use=index):
                    keras.utils.set_random_seed(index)
                    compare(case)

    def test_every_layer_is_listed(self):
        self.check_coverage(public_names([keras.layers], inspect.isclass), layer_cases)

    def test_every_function_is_listed(self):
        modules = [keras.ops, *dict(inspect.getmembers(keras.ops, inspect.ismodule)).values()]
        self.check_coverage(public_names(modules, inspect.isfunction), op_cases)

    def test_layers(self):
        self.check_results(layer_cases.CASES)

    def test_functions(self):
        self.check_results(op_cases.CASES)

    def test_tensorflow_functions(self):
        self.check_results(tensorflow_cases.CASES)
