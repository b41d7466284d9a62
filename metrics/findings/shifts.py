"""The exhibit that coder groups and retests share."""

from collections.abc import Iterator, Sequence

from metrics.analysis.shifts import Shift
from metrics.document import numbers
from metrics.document.blocks import DotChart, Exhibit
from metrics.document.tables import Column, Entry, table
from metrics.findings.common import BRACKETS, LINES, difference_format, fits_a_figure, points_of, unit, value_format
from studies.text import counted


def shift_phrase(found: Shift) -> str:
    difference = numbers.with_interval(found.difference, difference_format(found.outcome))
    amount, _, bounds = difference.partition(", ")
    return f"“{found.outcome.name}” ({amount} {unit(found.outcome)}{', ' if bounds else ''}{bounds})"


def clear_shifts(shifts: Sequence[Shift]) -> list[Shift]:
    """Largest first, relative to each outcome's range."""
    clear = [found for found in shifts if found.is_clear]
    return sorted(clear, key=lambda found: -round(abs(found.difference.value or 0) / found.outcome.span, 9))


def shift_exhibits(key: str, title: str, first: str, second: str, shifts: Sequence[Shift]) -> Iterator[Exhibit]:
    """Shares, then outcomes in points, since the two cannot have one axis."""
    for is_share in (True, False):
        alike = [found for found in shifts if found.outcome.is_share == is_share and found.images]
        if not alike:
            continue
        outcome = alike[0].outcome
        columns = [
            Column("Code" if is_share else "Scale or code"),
            Column("Images", numbers.count),
            Column(first, value_format(outcome)),
            Column(second, value_format(outcome)),
            Column("Difference", difference_format(outcome), interval=True),
            Column("p", numbers.p_value, visible=False),
            Column("Holm p", numbers.p_value),
            Column(f"Images higher: {first}", numbers.count),
            Column(f"Images higher: {second}", numbers.count),
        ]
        rows: list[list[Entry]] = [
            [s.outcome.name, s.images, s.first, s.second, s.difference, s.p, s.p_holm, s.first_higher, s.second_higher]
            for s in alike
        ]
        axis = f"{first} minus {second}, in {unit(outcome)}"
        note = (
            f"Differences are {axis}, on the same images. {BRACKETS} These are not adjusted, but Holm p is, for all "
            f"{counted(sum(found.p is not None for found in shifts), 'test')} of codes and scales."
        )
        named = f"{title}: {'how often each code is seen' if is_share else 'mean scores'}"
        points = [point for found in alike for point in points_of(found.outcome.name, found.difference)]
        chart = DotChart(named, axis[0].upper() + axis[1:], points, references=[0], percent=is_share, note=LINES)
        drawn = len(points) > 1 and fits_a_figure(points)
        yield Exhibit(
            f"{key}-{'codes' if is_share else 'scores'}", table(named, columns, rows, note), chart if drawn else None
        )
