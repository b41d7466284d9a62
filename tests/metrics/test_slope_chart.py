from itertools import pairwise
from xml.etree import ElementTree

import pytest

from metrics.document.blocks import Point, SlopeChart
from metrics.document.figures import draw

ROUNDS = ["baseline", "follow-up"]


@pytest.mark.parametrize("narrow", [False, True])
def test_lines_that_end_at_one_height_keep_their_labels_apart_and_in_order(narrow):
    ends = {f"Model {number}": 2 + number / 1000 for number in range(17)}
    points = [
        Point(name, value, series=step)
        for name, end in ends.items()
        for step, value in zip(ROUNDS, (3, end), strict=True)
    ]
    chart = SlopeChart("Degree", "Mean", ROUNDS, points, [0, 10], remarks={"Model 0": "fell"})
    drawing = ElementTree.fromstring(draw(chart, "svg", simulated=False, narrow=narrow))
    labels = [each for each in drawing.findall(".//{*}text") if each.text.startswith("Model")]
    heights = [float(each.get("y") or each.get("transform").rstrip(")").split()[-1]) for each in labels]
    assert len(labels) == 17
    assert all(lower - upper >= (17 if narrow else 8.5) for lower, upper in pairwise(heights))
    assert "3.00 → 2.00 (fell)" in "".join(drawing.itertext())
    assert drawing.get("width") == ("252pt" if narrow else "468pt")
