import numpy as np
import pytest

from cllab import ArgumentError, Span
from cllab.widgets import timeline
from tests.widgets.screen import Screen


def test_spans_travel_by_lane_and_row():
    spans = [
        Span("k", "kernel", "gpu", "stream 1", 0, 0, 3, 4),
        Span("all", "range", "", "host", 0, 0, 0, 9),
        Span("k", "kernel", "gpu", "stream 1", 0, 0, 1, 2),
    ]
    ((header, buffers),) = Screen(timeline(spans)).heard("spans")
    columns = dict(zip(header["columns"], map(np.frombuffer, buffers), strict=True))
    assert [(lane["stream"], lane["rows"]) for lane in header["lanes"]] == [
        ("host", [1]),
        ("stream 1", [2]),
    ]
    assert columns["start"].tolist() == [0, 1, 3]
    assert [header["groups"][int(at)]["name"] for at in columns["group"]] == ["all", "k", "k"]


def test_a_path_is_refused():
    with pytest.raises(ArgumentError) as caught:
        timeline("run.json")
    assert str(caught.value) == (
        "timeline takes a profile or its spans, not a str. Record one with cllab.profile(), or "
        "read one with cllab.Profile.load(path)."
    )
