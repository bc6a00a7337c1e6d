from cllab.render.summary import summary
from tests.render.records import PROFILE, span


def test_totals_by_kind_and_name():
    assert summary(PROFILE).text.splitlines() == [
        "kind      name  count   total    mean     bytes  GB/s",
        "range     step      1  100 ms  100 ms",
        "build     blur      1   69 ms   69 ms",
        "kernel    blur      2   30 ms   15 ms",
        "download  img       1    2 ms    2 ms   977 KiB   0.5",
        "upload    img       1    1 ms    1 ms  3.81 MiB     4",
    ]


def test_none_and_very_many():
    assert summary([]).text == "Nothing was recorded."
    text = summary([span(str(index), 0, 1) for index in range(105)]).text
    assert text.endswith("Not shown: 5 more, taking 5 s in all.")
