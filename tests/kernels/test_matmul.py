import numpy as np
import pytest

from cd3t.kernels.matmul import product_plus, sparse_product_plus


@pytest.mark.parametrize("rows", range(1, 16))
def test_a_product_writes_its_slice_and_nothing_else(rows):
    rng = np.random.default_rng(rows)
    a, b = rng.random((7, rows), np.float32).T, rng.random((7, 32), np.float32)
    total = np.ones((rows + 1, 64), np.float32)
    expected = total.copy()
    expected[:rows, 16:48] += a @ b
    product_plus(a, b, total[:rows, 16:48], total[:rows, 16:48])
    np.testing.assert_allclose(total, expected, rtol=1e-6)


@pytest.mark.parametrize("inner", [0, 5, 16, 64, 71, 130])
@pytest.mark.parametrize(
    ("columns", "nonzero"), [(64, 0), (64, 0.4), (192, 0.4), (64, 1), (48, 0.4)]
)
def test_skipping_zeros_changes_no_bit(inner, columns, nonzero):
    rng = np.random.default_rng(inner)
    a = rng.standard_normal((7, inner + 3), np.float32) * (rng.random((7, inner + 3)) < nonzero)
    a[:, inner:] = np.nan  # `b` has no rows for these
    b, start = (rng.standard_normal((rows, columns), np.float32) for rows in (inner, 7))
    found, dense = start.copy(), start.copy()
    sparse_product_plus(a, b, found, found)
    product_plus(a, b, dense, dense)
    np.testing.assert_array_equal(found, dense)
    np.testing.assert_allclose(found, a[:, :inner].astype(float) @ b + start, atol=2e-5)


def test_a_nan_is_not_taken_for_a_zero():
    a, out = np.zeros((3, 20), np.float32), np.zeros((3, 64), np.float32)
    a[0, 2] = a[2, 18] = np.nan
    sparse_product_plus(a, np.ones((20, 64), np.float32), out, out)
    assert np.isnan(out).all(1).tolist() == [True, False, True]
