"""Byte counts in words, in the decimal units that the hub shows."""


def describe(size: int) -> str:
    """For example "3.4 GB"."""
    return f"{_number(size, size)} {_unit(size)[0]}"


def describe_part(done: int, total: int) -> str:
    """For example "1.2 of 3.4 GB"."""
    return f"{_number(done, total)} of {describe(total)}"


def _number(size: int, scale: int) -> str:
    name, unit = _unit(scale)
    return f"{size / unit:.1f}" if name == "GB" else f"{size / unit:.0f}"


def _unit(size: int) -> tuple[str, int]:
    if size >= 10**9:
        return "GB", 10**9
    return ("MB", 10**6) if size >= 10**6 else ("kB", 10**3)
