import re

import pytest
from django.core.management import CommandError
from django.urls import reverse

from exports.report import tasks
from exports.report.contents import build_report
from exports.report.sections import SECTIONS
from exports.report.snapshots import frozen_report
from metrics.data.selection import Selection
from metrics.document.blocks import Heading
from metrics.plans import record_plan
from studies.jobs.running import work_on
from tests.factories import run
from tests.metrics.studies import with_degrees
from tests.report.test_report import words

HEADINGS = {
    "summary": "Summary",
    "method": "Method",
    "agreement": "Agreement",
    "outcomes": "Degree of stereotyping (autism)",
    "prompts": "Results by prompt",
    "audit_tables": "Tables for comparison with the autism audit",
    "codes": "Incidence of each code",
    "code_comparisons": "Comparisons code by code (exploratory)",
    "sensitivity": "Sensitivity to analysis choices",
    "appendix": "Appendix",
}


@pytest.fixture
def coded(study, blank_figures):
    with_degrees(study, [3, 2, 3, 2], condition="autism")
    with_degrees(study, [0, 1, 2, 0], condition="control")
    return study


def sections_of(document):
    headings = {block.text for block in document.blocks if isinstance(block, Heading) and block.level <= 2}
    return {key for key, heading in HEADINGS.items() if heading in headings}


def test_each_section_can_be_left_out_alone(coded):
    assert sections_of(build_report(coded)[0]) == set(HEADINGS)
    for key in SECTIONS:
        assert sections_of(build_report(coded, leave_out=[key])[0]) == set(HEADINGS) - {key}


def test_the_report_names_the_results_that_it_leaves_out_and_points_to_nothing_that_is_gone(coded):
    whole, short = words(coded), words(coded, leave_out=["agreement", "outcomes", "audit_tables", "appendix"])
    assert "leaves out “Agreement and retests”, “Means and comparisons” and “Tables for" in short
    assert short.partition("\nMethod\n")[0] == whole.partition("\nMethod\n")[0]
    for gone in ("The appendix", "Shapiro, S. S."):
        assert gone in whole
        assert gone not in short


def test_the_plans_settings_head_only_results_that_follow_them(coded):
    record_plan(coded, None, "autism", ["condition"], Selection(combine="majority"))
    assert "The results below follow the plan" in words(coded, leave_out=set(SECTIONS) - {"codes"})
    assert "The results below" not in words(coded, leave_out=set(SECTIONS) - {"agreement"})


@pytest.mark.parametrize("as_job", [False, True])
def test_a_pi_chooses_the_sections_of_a_download_and_of_a_snapshot(coded, paula, client_of, monkeypatch, as_job):
    monkeypatch.setattr(tasks, "LARGE_STUDY_IMAGES", 1 if as_job else 100)
    client, chosen = client_of(paula), {"chosen": "True", "sections": ["method", "codes"]}
    response = client.post(reverse("report:download", args=[coded.slug]), {"format": "html", **chosen})
    client.post(reverse("report:index", args=[coded.slug]), {"name": "Short", **chosen})
    for job in coded.jobs.all():
        work_on(job.pk)
    if as_job:
        response = client.get(reverse("jobs:download", args=[coded.slug, coded.jobs.get(kind="report").pk]))
    assert re.findall(r"<h2 id[^>]*>(\w+)", response.getvalue().decode()) == ["Method", "Results", "References"]
    assert sections_of(frozen_report(coded.snapshots.get())) == {"method", "codes"}


def test_no_section_at_all_is_refused(coded, paula, client_of):
    for view in ("report:download", "report:index"):
        page = client_of(paula).post(reverse(view, args=[coded.slug]), {"chosen": "True", "name": "None"}, follow=True)
        assert "Choose at least one section" in page.text
    assert not coded.snapshots.exists()


def test_the_command_leaves_out_what_it_is_told_to_but_not_from_a_snapshot(coded, tmp_path):
    write = ("report", coded.slug, "--output", tmp_path / "report.html", "--leave-out", "method")
    run(*write, "--leave-out", "appendix", "--freeze", "Short")
    assert sections_of(frozen_report(coded.snapshots.get())) == set(HEADINGS) - {"method", "appendix"}
    with pytest.raises(CommandError, match="keeps the sections that it was frozen with"):
        run(*write, "--snapshot", "Short")
