"""Tables and zip names in older code pages, and the encoding that the user chooses."""

import json
import struct
import zipfile
import zlib

import pytest
from django.core.management import CommandError

from coding.versions import current_version
from generation.importing.sources import Sources
from studies.errors import InputError, UserError
from studies.models import Study
from studies.tables import ENCODINGS, read_table
from tests.exchange.helpers import answers_in
from tests.factories import picture, run

OLDER = {
    "cp932": "教室、子ども",
    "gb18030": "一个孩子",
    "mac_roman": "Une élève",
    "cp1251": "Ребёнок",
    "cp949": "자폐 아동",
}
WESTERN = ["Zoë", "niño", "Núñez", "Straße", "Größe", "à la", "déjà vu", "ÉLÈVE", "it’s", "“quoted”", "£5", "é"]
NAMES = {"cp850": "irmão_1.png", "cp852": "głuchy_1.png", "cp949": "자폐_1.png", "cp932": "表情_1.png"}


def sheet(note, encoding):
    return f"image,note\r\na.png,{note}\r\n".encode(encoding)


def note_in(content, **options):
    (row,) = read_table(content, name="t.csv", required=["image"], **options)
    return row["note"]


def windows_zip(path, written, unicode_path="", **others):
    """`zipfile` marks any name that is not ASCII as UTF-8, so the name's bytes are put in afterwards."""
    stand_in = "?" * len(written)
    member = zipfile.ZipInfo(stand_in)
    if unicode_path:
        field = struct.pack("<BL", 1, zlib.crc32(written)) + unicode_path.encode()
        member.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, picture())
        for name, content in others.items():
            archive.writestr(name, content)
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), written))
    return path


@pytest.mark.parametrize("note", WESTERN)
def test_a_short_western_sheet_needs_no_choice(note):
    assert note_in(sheet(note, "cp1252")) == note


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("chosen", ["", "cp932"])
def test_unicode_is_read_as_unicode_whatever_was_chosen_for_the_files_beside_it(encoding, chosen):
    table = read_table(sheet("Zoë 自閉症", encoding), encoding=chosen)
    assert ([row["note"] for row in table], table.warnings) == (["Zoë 自閉症"], [])


def test_plain_ascii_is_not_changed_by_a_choice():
    assert note_in(sheet("plain", "ascii"), encoding="utf-16") == "plain"


def test_an_accent_far_down_a_long_file_is_seen():
    content = b"image,note\n" + b"a.png,plain\n" * 30_000 + "b.png,Zoë\n".encode("cp1252")
    assert list(read_table(content))[-1]["note"] == "Zoë"


@pytest.mark.parametrize("encoding", OLDER)
def test_another_code_page_is_read_once_it_is_chosen_and_is_named_as_the_cause_until_then(encoding):
    content = sheet(OLDER[encoding], encoding)
    assert note_in(content, encoding=encoding) == OLDER[encoding]
    with pytest.raises(InputError, match=r"text encoding.*--encoding"):
        note_in(content)


def test_text_that_could_be_western_is_shown_for_checking():
    (warning,) = read_table(sheet("głuchy", "cp1250")).warnings
    assert "“g³uchy”" in warning
    assert "--encoding" in warning


def test_a_wrong_or_unknown_choice_is_named():
    with pytest.raises(InputError, match=r"its text encoding is not Unicode \(UTF-8\)"):
        note_in(sheet("Zoë", "cp1252"), encoding="utf-8")
    for unknown in ["klingon", "base64", "a\0b"]:
        with pytest.raises(UserError, match="There is no text encoding"):
            note_in(sheet("a", "ascii"), encoding=unknown)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_choice_on_the_page_reads_a_table(encoding):
    assert note_in(sheet("a", encoding), encoding=encoding) == "a"


@pytest.mark.django_db
def test_a_study_is_created_from_a_codebook_in_a_chosen_encoding(saved):
    path = saved("codes.csv", "code,name\nchild,教室、子ども\n".encode("cp932"))
    with pytest.raises(CommandError, match="--encoding"):
        run("create_study", "own", "--codebook", path)
    run("create_study", "own", "--codebook", path, "--encoding", "cp932")
    assert [code.name for code in current_version(Study.objects.get()).active_codes] == ["教室、子ども"]


def test_a_label_studio_export_that_an_editor_saved_as_utf_16_is_read(study, saved):
    tasks = [{"image": "é.png", "annotator": 1, "puzzle": "Yes"}]
    run("import_sheet", "audit", saved("export.json", json.dumps(tasks, ensure_ascii=False).encode("utf-16")))
    assert answers_in(study) == {("é.png", "1", "puzzle"): "yes"}


@pytest.mark.parametrize("encoding", NAMES)
def test_a_windows_zip_has_its_true_names_once_the_encoding_is_chosen(tmp_path, encoding):
    path = windows_zip(tmp_path / "images.zip", NAMES[encoding].encode(encoding))
    with Sources(path, None, encoding=encoding) as sources:
        assert list(sources.files) == [NAMES[encoding]]
        assert sources.files[NAMES[encoding]].read().startswith(b"\x89PNG")


@pytest.mark.parametrize("encoding", NAMES)
def test_without_a_choice_a_windows_zip_names_the_cause(tmp_path, encoding):
    path = windows_zip(tmp_path / "images.zip", NAMES[encoding].encode(encoding))
    cause = r"which text encoding its names have.*--encoding"
    with pytest.raises(UserError, match=cause), Sources(path, None) as sources:
        assert "--encoding" in sources.warnings[0]
        sources.find(NAMES[encoding])


@pytest.mark.parametrize(
    ("written", "unicode_path", "name"),
    [
        ("학생_2.png".encode(), "", "학생_2.png"),  # as macOS writes it
        ("학생_2.png".encode("cp949"), "학생_2.png", "학생_2.png"),  # as WinRAR and Info-ZIP do
        ("café_1.png".encode("cp437"), "", "café_1.png"),  # as the format prescribes
    ],
)
def test_zip_names_that_need_no_choice(tmp_path, written, unicode_path, name):
    with Sources(windows_zip(tmp_path / "images.zip", written, unicode_path), None) as sources:
        assert list(sources.files) == [name]


def test_one_choice_serves_a_windows_zip_and_the_unicode_manifest_in_it(tmp_path):
    manifest = {"manifest.csv": "file\nirmão_1.png\n"}
    path = windows_zip(tmp_path / "images.zip", "irmão_1.png".encode("cp850"), **manifest)
    with Sources(path, None, encoding="cp850") as sources:
        (row,) = sources.own_manifest()
        assert sources.find(row["file"]).path == "irmão_1.png"
