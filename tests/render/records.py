"""Records for the renderers' tests, and a reader for the HTML that they make."""

from html.parser import HTMLParser

from cllab.model.span import Span

HOSTILE = r"<script>alert(1)</script> & $\oops{$"

PROFILE = (
    Span("step", "range", "", "host", 0.0, 0.0, 0.0, 0.1),
    Span("blur", "build", "GPU", "host", 0.001, 0.001, 0.001, 0.07),
    Span("img", "upload", "GPU", "default", 0.071, 0.0715, 0.072, 0.073, 4_000_000),
    Span("blur", "kernel", "GPU", "default", 0.072, 0.0725, 0.08, 0.09),
    Span("blur", "kernel", "GPU", "stream 1", 0.072, 0.0725, 0.075, 0.095),
    Span("img", "download", "CPU", "default", 0.09, 0.09, 0.096, 0.098, 1_000_000),
)


def span(name, start, end, kind="kernel", stream="default"):
    return Span(name, kind, "GPU", stream, start, start, start, end)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(markup._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)
