import html
import re

import pytest

from metrics.navigation import TABS
from metrics.pages import PAGES
from metrics.views import layout
from tests.metrics.test_pages import address, links, table_of


def open_parts(page):
    return [html.unescape(each) for each in re.findall(r'class="part" open[^>]*><summary><h2>([^<]+)', page.text)]


def test_five_tabs_lead_to_every_page():
    assert len(TABS) <= 5
    assert {f"metrics:{name}" for name in PAGES} <= {entry.route for tab in TABS for entry in tab.entries}


def test_a_long_table_sends_its_first_rows_and_pages_lead_to_every_row(full, paula, client_of, monkeypatch):
    monkeypatch.setattr(layout, "MOST_ROWS_SENT", 2)
    monkeypatch.setattr(layout, "ROWS_ON_A_PAGE", 3)
    client, names = client_of(paula), []
    page = client.get(address(full, "prompts"), {"round": "baseline"})
    assert page.text.count("<tr><td") == 2
    (link,) = links(page, "table=prompts")
    for number in (1, 2):
        names += re.findall(r">(autism \d)</a>", client.get(f"{address(full, 'prompts')}{link}&page={number}").text)
    assert names == [row["Prompt"] for row in table_of(client.get(links(page, r"\.csv")[0]))]
    assert len(names) == 6


@pytest.mark.parametrize(
    ("name", "query", "heading"),
    [
        ("comparisons", {}, "Each condition against its control, all models together (exploratory)"),
        ("comparisons", {"open": "model-paired"}, "Model against model (exploratory)"),
        ("codes", {"kind": "model"}, "Model against model, code by code (exploratory)"),
    ],
)
def test_the_part_that_was_asked_for_is_the_one_that_is_open(full, paula, client_of, name, query, heading):
    assert open_parts(client_of(paula).get(address(full, name), query)) == [heading]
