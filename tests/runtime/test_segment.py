import os

import numpy as np
import pytest

from cllab.runtime.segment import Segment


@pytest.mark.parametrize("nbytes", [4096, 2 << 20, (5 << 20) + 4096])
def test_two_mappings_share_their_bytes_whatever_the_pages(nbytes):
    segment = Segment(nbytes)
    mine = np.asarray(segment)
    theirs = np.asarray(Segment(nbytes, os.dup(segment.descriptor), fenced=True))
    mine[::1000] = 7
    segment.use_huge_pages()
    theirs[-1] = 9
    expected = np.zeros(nbytes, np.uint8)
    expected[::1000], expected[-1] = 7, 9
    assert np.array_equal(mine, expected) and np.array_equal(theirs, expected)
