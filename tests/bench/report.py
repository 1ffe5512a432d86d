"""Tables and units."""

import math
from collections.abc import Sequence


def rounded(value: float) -> str:
    """To three digits, or to a whole number."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0}f}"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{rounded(seconds)} s"
    return f"{rounded(seconds * 1e3)} ms" if seconds >= 1e-3 else f"{rounded(seconds * 1e6)} µs"


def megabytes(count: float) -> str:
    return f"{count / 1e6:.1f} MB"


def percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def table(*titles: str) -> None:
    print()
    row(*titles)
    print("|" + "---|" * len(titles), flush=True)


def columns(title: str, heads: Sequence[str], figures: Sequence[dict[str, str]]) -> None:
    """One column for each set of figures."""
    table(title, *heads)
    for name in figures[0]:
        row(name, *(column[name] for column in figures))
