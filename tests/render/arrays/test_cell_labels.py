import numpy as np
import pytest

from cllab.render.arrays.cell_labels import cell_labels
from cllab.render.arrays.pictures import picture


@pytest.mark.parametrize(
    ("values", "letters", "expected"),
    [
        ([1840.25, 1841.25], 5, ["1840", "1841"]),
        ([1840.25, 1840.5, 0.123456], 9, ["1840.2", "1840.5", "0.123"]),
        ([1840.25, 1840.26], 5, ["1840", "1840"]),
        ([1e20, 1.5e-7, 1e20], 9, ["1e20", "1.5e-7", "1e20"]),
        ([np.nan, -np.inf, np.nan], 5, ["nan", "-inf", "nan"]),
        ([2**62 + 1, 0], 5, [str(2**62 + 1), "0"]),
    ],
)
def test_labels(values, letters, expected):
    assert cell_labels(np.array([values]), letters) == [expected]


def test_unequal_values_read_differently_given_room():
    values = (1000 + np.random.default_rng(0).random((12, 12)) / 100).astype(np.float32)
    labels = np.array(cell_labels(values, 14))
    assert len(np.unique(labels)) == len(np.unique(values))
    np.testing.assert_allclose(labels.astype(float), values, rtol=1e-5)


def test_a_heat_map_has_them_too():
    texts = picture(np.array([[1840.25, 1841.25]])).figure.axes[0].texts
    assert [text.get_text() for text in texts] == ["1840", "1841"]
