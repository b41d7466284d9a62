"""Figures and tables on a page, and as downloads."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, cast

from django.core.cache import cache
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest, HttpResponseBase, QueryDict
from django.urls import reverse
from django.utils.http import content_disposition_header

from metrics.document.blocks import Block, Chart, Exhibit, Heading, Text
from metrics.document.tables import csv_text
from studies.errors import UserError
from studies.models import Member

FILE_NAME = r"(?P<key>[a-z0-9-]+)\.(?P<format>csv|svg|png)"
CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "svg": "image/svg+xml", "png": "image/png"}
MOST_UNFOLDED_ROWS = 30
FEWEST_HEADINGS_TO_LIST = 4
CHART_SECONDS = 600


@dataclass(frozen=True)
class Shown:
    """A block, with what a page adds to an exhibit."""

    block: Block
    figure: str = ""
    svg: str = ""
    png: str = ""
    csv: str = ""
    folded: bool = False


def on_a_page(
    request: HttpRequest, member: Member, blocks: list[Block], file_route: str, *arguments: int
) -> dict[str, Any]:
    """The context of metrics/blocks.html. `file_route` names the route that calls `download`, with its `arguments`."""
    headings = [
        (place, each.text) for place, each in enumerate(blocks) if isinstance(each, Heading) and each.level == 1
    ]
    leads = (block for block in blocks if isinstance(block, Text) and block.role == "lead")
    return {
        "blocks": [_shown(request, member, block, file_route, arguments) for block in blocks],
        "contents": headings if len(headings) >= FEWEST_HEADINGS_TO_LIST else [],
        "why_empty": None if any(isinstance(block, Exhibit) for block in blocks) else next(leads, None),
    }


def _shown(request: HttpRequest, member: Member, block: Block, file_route: str, arguments: tuple[int, ...]) -> Shown:
    if not isinstance(block, Exhibit):
        return Shown(block)

    def address(format: str, query: QueryDict = request.GET) -> str:
        path = reverse(file_route, args=[member.study.slug, *arguments, block.key, format])
        return f"{path}?{query.urlencode()}" if query else path

    folded = (block.supplementary and block.chart is not None) or len(block.table.rows) > MOST_UNFOLDED_ROWS
    if block.chart is None:
        return Shown(block, csv=address("csv"), folded=folded)
    query = request.GET.copy()
    query["shown"] = digest = hashlib.sha256(repr(block.chart).encode()).hexdigest()[:24]
    cache.set(_chart_key(member, digest), block.chart, CHART_SECONDS)
    return Shown(block, address("svg", query), address("svg"), address("png"), address("csv"), folded)


def download(
    request: HttpRequest, member: Member, key: str, format: str, findings: Callable[[], list[Block]]
) -> HttpResponseBase:
    """Downloads are always computed afresh. Only the picture on a page reuses the chart that the page just made."""
    inline = format == "svg" and "shown" in request.GET
    if inline and (chart := cache.get(_chart_key(member, request.GET["shown"]))):
        return _file(_drawn(member, chart, format), format)
    try:
        blocks = findings()
    except UserError as error:
        return HttpResponseBadRequest(str(error), content_type="text/plain; charset=utf-8")
    exhibit = next((block for block in blocks if isinstance(block, Exhibit) and block.key == key), None)
    name = "" if inline else "-".join(filter(None, [member.study.slug, request.GET.get("outcome"), key]))
    if exhibit and format == "csv":
        return _file(csv_text(exhibit.table, simulated=member.study.simulated).encode("utf-8-sig"), format, name)
    if exhibit and exhibit.chart:
        return _file(_drawn(member, exhibit.chart, format), format, name)
    raise Http404("These results have no such figure or table.")


def _chart_key(member: Member, digest: str) -> str:
    return f"chart:{member.study_id}:{hashlib.sha256(digest.encode()).hexdigest()}"


def _drawn(member: Member, chart: Chart, format: str) -> bytes:
    from metrics.document.figures import draw  # Matplotlib takes most of a second to load.

    return draw(chart, cast(Literal["svg", "png"], format), simulated=member.study.simulated)


def _file(content: bytes, format: str, name: str = "") -> HttpResponse:
    # A drawing styles itself inline and may embed pictures. It may do nothing else.
    headers = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
    if name:
        name = "".join(character if character.isalnum() or character in "-_" else "-" for character in name)
        headers["Content-Disposition"] = str(content_disposition_header(True, f"{name}.{format}"))
    return HttpResponse(content, content_type=CONTENT_TYPES[format], headers=headers)
