"""Neither the list of imports nor an undo keeps, or brings back, what was erased."""

import pytest
from django.core.management import CommandError

from coding import team
from coding.models import Decision, Rating
from coding.rating import skip
from studies.models import JournalPage
from tests.coding.test_team import whole_database
from tests.factories import code, hand_out, make_images, run, waiting

ERASURES = [{"erase_identity": True}, {"erase_ratings": True}, {"erase_identity": True, "erase_ratings": True}]


@pytest.fixture
def bring(study, tmp_path):
    """Imports rows of coder, answer and note for the study's one image, and returns the import."""
    make_images(study, 1)

    def import_rows(file_name, *rows, flags=(), command="import_ratings"):
        lines = ["image,coder,blue,note", *(f"image-000.png,{row}" for row in rows)]
        (tmp_path / file_name).write_text("\n".join(lines))
        run(command, "audit", tmp_path / file_name, *flags)
        return study.imports.last()

    return import_rows


def found(*traces):
    stored = whole_database().lower()
    return [trace for trace in traces if trace in stored]


@pytest.mark.parametrize("erasure", ERASURES)
def test_undoing_each_import_in_turn_brings_nothing_back(study, paula, bring, erasure):
    first = bring("Zofia.csv", "zofia,yes,first words", "kim,no,kept words")
    second = bring("zofia-again.csv", "zofia,no,second words", flags=["--replace"])
    zofia = study.members.get(name="zofia")
    traces = ["first words", "second words", *(["zofia"] if "erase_identity" in erasure else [])]
    assert found(*traces) == traces
    team.leave(zofia, paula, **erasure)
    for record, ratings in ((second, 1), (first, 0)):
        assert found(*traces, "kept words") == ["kept words"]
        run("undo_import", "audit", record.pk)
        assert Rating.objects.filter(assignment__member=zofia).count() == ratings * ("erase_ratings" not in erasure)
    assert found(*traces) == []


@pytest.mark.parametrize("erasure", ERASURES)
def test_an_undo_does_not_restore_the_note_that_a_coder_wrote_on_screen(study, paula, ada, bring, erasure):
    hand_out(study, 1)
    code(waiting(ada)[0], note="words from the screen", blue="yes")
    record = bring("sheet.csv", "ada,no,words from the sheet", flags=["--replace"])
    team.leave(ada, paula, **erasure)
    run("undo_import", "audit", record.pk)
    assert found("words from the") == []
    assert Rating.objects.count() == ("erase_ratings" not in erasure)


def test_an_undo_does_not_restore_a_skip(study, paula, ada, bring):
    hand_out(study, 1)
    skip(waiting(ada)[0])
    record = bring("sheet.csv", "ada,no,")
    assert "skipped" in repr(list(JournalPage.objects.values()))
    team.leave(ada, paula, erase_ratings=True)
    assert found("skipped") == []
    run("undo_import", "audit", record.pk)
    assert not ada.assignments.exists()


def test_an_undo_does_not_restore_a_decision_that_followed_erased_answers(study, paula, bring):
    flags = ["--consensus", "decisions", "--replace"]
    bring("first.csv", "zofia,yes,", "kim,no,", "consensus,yes,", flags=flags, command="import_sheet")
    second = bring("second.csv", "consensus,no,", flags=flags, command="import_sheet")
    assert list(Decision.objects.values_list("value", "superseded")) == [("yes", True), ("no", False)]
    team.leave(study.members.get(name="zofia"), paula, erase_ratings=True)
    run("undo_import", "audit", second.pk)
    assert list(Decision.objects.values_list("value", "superseded")) == [("yes", True)]


def test_erased_answers_cannot_be_imported_again_after_an_undo(study, paula, bring):
    record = bring("sheet.csv", "zofia,yes,her words", "kim,no,")
    team.leave(study.members.get(name="zofia"), paula, erase_ratings=True)
    assert "whose answers were erased" in run("undo_import", "audit", record.pk)
    with pytest.raises(CommandError, match="erased at their request"):
        bring("sheet.csv", "zofia,yes,her words", "kim,no,")


def test_file_names_and_earlier_spellings_go_with_the_name(study, paula, bring):
    run("undo_import", "audit", bring("Sofia's try.csv", "sofia,yes,").pk)
    bring("Z. Nowak.csv", "zosia,yes,")
    run("rename", "audit", "coder", "zosia", "zofia")
    bring("zofka.csv", "zofka,yes,")
    run("rename", "audit", "coder", "zofka", "zofia", "--merge")
    bring("kim, checked by Zofia.csv", "kim,no,")
    bring("lee.csv", "lee,no,")
    team.leave(study.members.get(name="zofia"), paula, erase_identity=True)
    assert found("sofia", "nowak", "zosia", "zofka", "zofia") == []
    assert [record.source for record in study.imports.all()] == ["(file names erased)"] * 4 + ["lee.csv"]
