"""Files, prompts and codes under the names and spellings that other programs give them."""

import json

import pytest
from PIL.PngImagePlugin import PngInfo

from coding.versions import current_version
from generation.importing.sources import Sources
from studies.errors import UserError
from studies.models import Study
from tests.exchange.helpers import answers_in, as_bytes, workbook, zipped
from tests.exchange.spreadsheet_files import ods, xls
from tests.factories import make_image, picture, run
from tropescope.moving.sources import read_source

MANIFEST = [["file", "model"], ["a.png", "Flux"]]
MANIFESTS = {
    "Manifest.csv": b"file,model\na.png,Flux\n",
    "MANIFEST.TSV": b"file\tmodel\na.png\tFlux\n",
    "manifest.xlsx": as_bytes(workbook(Sheet=MANIFEST)),
    "manifest.xls": xls(Sheet=MANIFEST),
    "Manifest.ods": ods(Sheet=MANIFEST),
}
JOB = "Job ID: 0a1b2c3d-1111-2222-3333-444455556666"


def label_studio_export(saved, uploaded, control="puzzle"):
    answer = {"from_name": control, "type": "choices", "value": {"choices": ["Yes"]}}
    task = {
        "data": {"image": f"/data/upload/3/1a2b3c4d-{uploaded}"},
        "annotations": [{"completed_by": 1, "result": [answer]}],
    }
    return saved("export.json", json.dumps([task]))


def refi_code(name, *children, codable=True):
    return f'<Code guid="{name}" name="{name}" isCodable="{str(codable).lower()}">{"".join(children)}</Code>'


@pytest.mark.parametrize("folder", ["", "Our study/"])
@pytest.mark.parametrize("name", MANIFESTS)
def test_a_zips_own_manifest_is_used_in_any_case_and_format(study, saved, folder, name):
    files = {f"{folder}a.png": picture(), folder + name: MANIFESTS[name]}
    run("import_images", "audit", saved("images.zip", zipped(files)))
    assert study.images.get().model.name == "Flux"


def test_of_several_manifests_the_csv_is_used_or_the_user_chooses(saved):
    both = {"manifest.csv": "file,model\na.png,SDXL\n", "manifest.xlsx": MANIFESTS["manifest.xlsx"]}
    with Sources(saved("images.zip", zipped(both)), None) as sources:
        assert [row["model"] for row in sources.own_manifest()] == ["SDXL"]
        assert "Not read: “manifest.xlsx”" in sources.warnings[0]
    several = Sources(saved("images.zip", zipped(MANIFESTS)), None)
    with several, pytest.raises(UserError, match="could each be the manifest"):
        several.own_manifest()


def test_a_downloads_list_of_contents_is_no_manifest(study, saved):
    run("import_images", "audit", saved("images.zip", zipped({"a.png": picture(), "MANIFEST.txt": "One picture"})))
    assert study.images.count() == 1


@pytest.mark.parametrize("name", ["a.jfif", "a.JFIF", "a.jpe"])
def test_a_jpeg_is_imported_and_matched_under_a_browsers_suffix(study, saved, name):
    run("import_images", "audit", saved("images.zip", zipped({name: picture(format="JPEG")})))
    run("import_ratings", "audit", saved("ratings.csv", "image,coder,puzzle\na,kim,yes\n"))
    assert study.images.get().file
    assert answers_in(study) == {(name, "kim", "puzzle"): "yes"}


@pytest.mark.parametrize(
    ("prompt", "encoding"),
    [("Show an autistic person’s room", "utf-8"), ("自閉症の人", "utf-8"), ("Une élève à l'école", "latin-1")],
)
def test_a_prompt_in_a_pngs_plain_text_is_matched_whichever_way_it_was_written(study, saved, prompt, encoding):
    run("import_prompts", "audit", saved("prompts.csv", f"prompt,condition,pair\n{prompt},autism,room\n"))
    text = PngInfo()
    text.add(b"tEXt", b"Description\0" + f"{prompt} --v 7 {JOB}".encode(encoding))
    run("import_images", "audit", saved("images.zip", zipped({"a.png": picture(pnginfo=text)})))
    assert study.images.get().prompt == study.prompts.get()


def test_a_label_studio_upload_finds_the_file_whose_name_it_changed(study, saved):
    images = saved("images.zip", zipped({"portrait 1 (2).png": picture()}))
    run("import_sheet", "audit", label_studio_export(saved, "portrait_1_2.png"), "--images", images)
    assert study.images.get().file_name == "portrait 1 (2).png"
    assert list(answers_in(study).values()) == ["yes"]


def test_a_label_studio_upload_finds_the_studys_image_or_says_that_it_could_be_two(study, saved):
    make_image(study, "portrait 1 (2).png")
    path = label_studio_export(saved, "portrait_1_2.png")
    run("import_ratings", "audit", path)
    assert answers_in(study) == {("portrait 1 (2).png", "1", "puzzle"): "yes"}
    make_image(study, "portrait 1 2.png")
    with pytest.raises(UserError, match=r"could be the image “portrait 1 \(2\).png” or “portrait 1 2.png”"):
        read_source(path.name, path, [], study=study)


@pytest.mark.parametrize("control", [None, "", " "])
def test_a_label_studio_answer_to_no_control_is_refused(saved, control):
    path = label_studio_export(saved, "a.png", control)
    with pytest.raises(UserError, match="task 1: an answer has no “from_name”"):
        read_source(path.name, path, [])


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("codes", "names"),
    [
        (
            [refi_code(group, refi_code("Unclear"), codable=False) for group in ("Gender", "Age")],
            ["Gender › Unclear", "Age › Unclear"],
        ),
        (
            [refi_code(who, refi_code("Age", refi_code("Old"), codable=False)) for who in ("Parent", "Child")],
            ["Parent", "Parent › Age › Old", "Child", "Child › Age › Old"],
        ),
        ([refi_code("Other"), refi_code("other"), refi_code("Blue")], ["Other", "other (2)", "Blue"]),
    ],
    ids=["parents", "grandparents", "no parents"],
)
def test_refi_codes_that_share_a_name_can_be_told_apart(saved, codes, names):
    path = saved("codes.qdc", f"<CodeBook><Codes>{''.join(codes)}</Codes></CodeBook>")
    run("create_study", "own", "--codebook", path)
    assert [code.name for code in current_version(Study.objects.get()).active_codes] == names
