"""Times, sizes and counts as people read them."""


def format_seconds(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if abs(seconds) >= scale * 0.9995:
            return f"{_three_digits(seconds / scale)} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def format_bytes(count: int) -> str:
    for unit, shift in (("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >= 1 << shift:
            return f"{_three_digits(count / (1 << shift))} {unit}"
    return f"{count} B"


def plural(count: int, noun: str) -> str:
    """The noun as it stands after that count."""
    return noun if count == 1 else f"{noun}{'es' if noun.endswith('ch') else 's'}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(count, noun)}"


def _three_digits(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
