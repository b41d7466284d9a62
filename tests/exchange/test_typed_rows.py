from dataclasses import replace
from datetime import UTC, datetime

import pytest

from coding.importing import import_ratings
from coding.importing.layout import BLANK, Layout
from coding.importing.parsing import RatingsFile
from studies.errors import InputError
from studies.tables import read_table
from tests.exchange.helpers import answers_in
from tests.factories import make_image, make_member, run
from tropescope.moving import chosen_files
from tropescope.moving.mapping import Mapping
from tropescope.moving.mapping_form import read_mapping
from tropescope.moving.translation import Translation

pytestmark = pytest.mark.django_db
SHEET = (
    "image,coder,puzzle,blue,note,last_saved_at,batch\n"
    "a,Kim,1,0,dark,2025-03-14 10:00,paper\n"
    "a,Lee,no,,,15/03/2025,paper\n"
)


def read(translation):
    layout = Layout(translation.study, list(translation.answers.new.values()))
    translation.problems.raise_if_any()
    file = translation.ratings_file(layout, list(translation.new_images))
    file.read(lambda: None)
    return file


def outline(file):
    def answers(entry):
        given = ((slot, letter) for slot, letter in enumerate(entry.answers) if letter != BLANK)
        return {file.layout.codes[slot].key: file.layout.value(slot, letter) for slot, letter in given}

    return {key: (answers(entry), entry.note, entry.saved_at) for key, entry in file.entries.items()}


def test_a_mapped_sheet_and_an_own_table_give_the_same_entries(study, saved):
    path = saved("s.csv", SHEET)
    own = RatingsFile(study, read_table(path), Layout(study), None, ["a"])
    own.read(lambda: None)
    mapped = read(Translation(study, [("s.csv", path)], Mapping()))
    expected = {
        ("paper", -1, "Kim"): ({"puzzle": "yes", "blue": "no"}, "dark", datetime(2025, 3, 14, 10, tzinfo=UTC)),
        ("paper", -1, "Lee"): ({"puzzle": "no"}, "", datetime(2025, 3, 15, tzinfo=UTC)),
    }
    assert outline(own) == outline(mapped) == expected
    assert own.carries_notes
    assert mapped.carries_notes
    assert not read(Translation(study, [("s.csv", saved("t.csv", "image,coder,blue\na,k,1"))], Mapping())).carries_notes


def test_rows_past_the_sample_are_read_once(study, saved, monkeypatch):
    make_image(study, "0", content=False)
    rows = "".join(f"{number},Neutral,kim,1,13/02/2025\n" for number in range(300))
    path, seen, read_source = (
        saved("s.csv", f"image,variant,coder,puzzle,timestamp\n{rows}"),
        [],
        chosen_files.read_source,
    )

    def counting(*arguments, **options):
        [incoming] = read_source(*arguments, **options)

        def all_rows():
            for row in incoming.table.all_rows():
                seen.append(row.number)
                yield row

        return [replace(incoming, table=replace(incoming.table, all_rows=all_rows))]

    monkeypatch.setattr(chosen_files, "read_source", counting)
    translation = Translation(study, [("s.csv", path)], Mapping())
    assert (len(read(translation).entries), len(translation.warnings), translation.overlaps.differing) == (300, 0, 0)
    assert seen.count(301) == 1


def test_the_ratings_can_still_be_had_as_a_table(study, saved):
    make_image(study, "a", content=False)
    import_ratings(study, None, Translation(study, [("s.csv", saved("s.csv", SHEET))], Mapping()).ratings())
    assert answers_in(study) == {
        ("a", "Kim", "puzzle"): "yes",
        ("a", "Kim", "blue"): "no",
        ("a", "Lee", "puzzle"): "no",
    }


def test_there_may_be_no_tables(study):
    translation = Translation(study, [], read_mapping({"model": "SD", "word:model:SD": "SDXL"}))
    translation.problems.raise_if_any()
    assert translation.manifest() is translation.prompts() is translation.ratings_file(Layout(study), []) is None
    assert (translation.warnings, translation.mapping.model) == ([], "SDXL")


def test_a_coder_who_is_left_out_causes_no_fault_and_shapes_no_code(study, saved):
    path = saved("s.csv", "image,coder,puzzle,mood\na,Kim,1,1\nb,Kim,0,2\na,Lee,#REF!,2\nb,lee,maybe,9")
    translation = Translation(study, [("s.csv", path)], read_mapping({"leave-out-coder:Lee": "yes", "use:mood": "new"}))
    assert [member.name for member in read(translation).new_members] == ["Kim"]
    assert translation.answers.new["mood"].values == ["1", "2"]


def test_with_correct_a_conflict_is_no_fault_and_the_control_is_not_recalled(study, saved):
    path = saved("s.csv", "image,variant,model\na,Neutral,SD\nb,Blind,SD")
    run("import_sheet", "audit", path, "--control", "neutral")
    answers = {"word:model:SD": "FLUX"}
    with pytest.raises(InputError, match="choose to correct it"):
        Translation(study, [("s.csv", path)], read_mapping(answers)).problems.raise_if_any()
    translation = Translation(study, [("s.csv", path)], read_mapping(answers | {"correct": "yes"}))
    translation.problems.raise_if_any()
    assert [(row["model"], row["condition"]) for row in translation.manifest()] == [
        ("FLUX", "neutral"),
        ("FLUX", "blind"),
    ]


def test_any_name_can_be_renamed_to_one_that_the_study_has(study, saved):
    make_member(study, "kim")
    heading = "image,round,model,condition,pair,coder,puzzle\n"
    run("import_sheet", "audit", saved("s.csv", f"{heading}a,Wave,Midjourney,autism,Desk,kim,1"))
    slips = {"round": "Wav", "model": "Midjurney", "condition": "Autsim", "pair": "Dsek", "coder": "Kimm"}
    names = {"round": "Wave", "model": "Midjourney", "condition": "autism", "pair": "Desk", "coder": "kim"}
    path = saved("t.csv", f"{heading}b,{','.join(slips.values())},1\nc,Wave,Midjourney,Nuetral,Desk,kim,0")
    answers = {f"word:{kind}:{slips[kind]}": names[kind] for kind in names}
    answers |= {"word:condition:Nuetral": "Neutral", "control": "Neutral"}
    translation = Translation(study, [("t.csv", path)], read_mapping(answers))
    slipped, control = translation.manifest()
    assert {kind: slipped[kind] for kind in names} | {"coder": "kim"} == names
    assert control["condition"] == "control"
    assert read(translation).new_members == []
