import numba
import numpy as np
import pytest

from trackwright.tracking.lanes import BLOCK, block, clamped, four, quad, root, store


@numba.njit
def worked_in_lanes(a, b, results):
    x, y = quad(a), quad(b)
    store(results[0], (x + y) * (2 - x) / y)
    store(results[1], root(abs(x)) * 3)
    store(results[2], clamped(x, y - 0.5, y + 0.5))
    store(results[3], four(x[3], x[2], 7, y[0]))
    return block(a) < block(b), block(a) <= b[1], b[1] < block(a)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_lanes_agree_with_numpy(kind):
    rng = np.random.default_rng(0)
    for _ in range(50):
        a, b = rng.normal(0, 1, (2, BLOCK + 1)).astype(kind)[:, 1:]  # Not aligned as vectors are.
        a[1], a[9], results = b[1], np.nan, np.zeros((4, 5), kind)
        bits = worked_in_lanes(a, b, results)
        x, y = a[:4].astype(float), b[:4].astype(float)
        expected = [(x + y) * (2 - x) / y, np.sqrt(abs(x)) * 3, x.clip(y - 0.5, y + 0.5), [x[3], x[2], 7, y[0]]]
        np.testing.assert_allclose(results, np.column_stack([expected, np.zeros(4)]), rtol=1e-6)
        assert list(bits) == [mask @ 2 ** np.arange(BLOCK) for mask in (a < b, a <= b[1], b[1] < a)]
