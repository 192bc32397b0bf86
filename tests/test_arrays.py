import os
import subprocess
import sys

import numpy as np
import pytest

from congestion_env.arrays import inner

LONG_SUM = """
import numpy as np
from congestion_env.arrays import inner
rows = np.random.default_rng(0).normal(size=(2, 20, 50_001))
print(inner(*rows).tolist())
"""


@pytest.mark.parametrize("size", [0, 5, 8192, 8193, 30_000])
def test_an_inner_product_is_the_sum_of_products(size):
    assert inner(np.arange(size), np.ones((2, size))).tolist() == [size * (size - 1) / 2] * 2


def test_a_long_inner_product_has_the_same_bits_on_any_number_of_threads():
    one, two = (
        subprocess.check_output(
            [sys.executable, "-c", LONG_SUM], env=os.environ | {"OPENBLAS_NUM_THREADS": threads}
        )
        for threads in "12"
    )
    assert one == two
