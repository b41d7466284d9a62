"""A PI's way from results to a report, on a study in which every page has something to show."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from metrics.pages import PAGES

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

WCAG = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]}


def assert_readable(page):
    # A figure in a folded part is fetched only when it comes into sight. This fails if any cannot be drawn.
    page.evaluate("Promise.all([...document.images].map(image => { image.loading = 'eager'; return image.decode() }))")
    found = Axe().run(page, options=WCAG)
    assert found.violations_count == 0, found.generate_report()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def test_every_results_page_is_accessible_on_a_phone(full, paula, page_of):
    page = page_of(paula, viewport={"width": 320, "height": 640})
    for name in [*PAGES, "plan"]:
        page.goto(f"/studies/{full.slug}/results/{name}/")
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert_readable(page)


def test_a_pi_plans_reads_filters_freezes_and_opens_the_report(full, paula, page_of, tmp_path):
    page = page_of(paula)
    page.goto(f"/studies/{full.slug}/results/plan/")
    page.get_by_label("theme=abstract").check()
    page.get_by_role("button", name="Record this plan").click()
    page.get_by_role("link", name="Comparisons").click()
    planned = page.get_by_role("heading", name="all models together (planned)")
    planned.wait_for()

    page.get_by_text("How answers are counted").click()
    page.get_by_label("theme=abstract").uncheck()
    page.get_by_role("button", name="Show with these settings").click()
    page.get_by_role("heading", name="its control, all models together (exploratory)").wait_for()
    assert planned.count() == 0

    page.get_by_role("link", name="Report", exact=True).click()
    page.get_by_text("Write or change the statements").click()
    page.get_by_label("Funding").fill("This test had no funding.")
    page.get_by_role("button", name="Save the statements").click()
    page.get_by_text("The statements are saved.").wait_for()
    page.get_by_text("Choose the snapshot’s sections").click()
    page.get_by_role("checkbox", name="Appendix").uncheck()
    page.get_by_label("Name").fill("First submission")
    page.get_by_role("button", name="Freeze a snapshot").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="HTML").click()
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_text("snapshot “First submission”").wait_for()
    page.get_by_text("This test had no funding.").wait_for()
    assert page.get_by_role("heading", name="Appendix").count() == 0
    assert_readable(page)
