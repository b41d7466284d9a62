import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from coding.importing.ratings import RatingsPart
from coding.versions import current_version
from studies.errors import UserError
from studies.jobs.running import work_on
from studies.models import Study
from tests.exchange.helpers import answers_in, as_bytes, import_tidy_files, results, workbook, zipped
from tests.factories import make_image, make_rating, picture, run

pytestmark = pytest.mark.django_db
EXPECTED = {
    ("a.png", "Kim", "puzzle"): "yes",
    ("a.png", "Kim", "negative_emotion"): "no",
    ("a.png", "Lee", "puzzle"): "no",
    ("a.png", "Lee", "negative_emotion"): "unsure",
}
KIM, LEE = ([["Image", "Puzzle pieces", "negative emotion"], ["a.png", *row]] for row in ([1, 0], [0, "Not sure"]))


def as_csv(rows):
    return "\n".join(";".join(map(str, row)) for row in rows)


def test_the_authors_own_sheet_gives_the_results_of_the_tidy_files(university):
    tidy = import_tidy_files(university)
    run("create_study", "own", "--codebook", university / "codebook.csv")
    command = [
        *(
            "import_sheet",
            "own",
            university / "original/bia_study_images.csv",
            "--control",
            "Neutral",
            "--round",
            "2025",
        ),
        *("--rename", "model:DALL-E (GPT 5.1)=DALL-E", "--rename", "model:Midjourney (v.7)=Midjourney"),
    ]
    run(*command)
    codes = list(current_version(tidy).by_key)
    assert len(answers_in("own")) == 640
    assert answers_in("own") == answers_in("tidy")
    assert results("own", *codes) == results("tidy", *codes)
    assert str(Study.objects.get(slug="own").rounds.get().date) == "2025-11-23"
    assert "Nothing to change" in run(*command)


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        (
            {
                "s.csv": "img,Kim_puzzle,Kim_Negative_Emotion,puzzle (Lee),negative emotion (Lee),Mean_puzzle\n"
                "a.png,1,0,0,unsure,#DIV/0!"
            },
            [],
        ),
        ({"s.csv": ",Kim,,Lee,\nimage,puzzle,negative_emotion,puzzle,negative_emotion\na.png,y,n,n,unsure"}, []),
        ({"s.xlsx": as_bytes(workbook(Kim=KIM, Lee=LEE))}, []),
        ({"s.xlsx": as_bytes(workbook(Kim=KIM, About=[["By"], ["us"]], Lee=LEE))}, ["--skip-sheet", "about"]),
        ({"Kim.csv": as_csv(KIM), "Lee.csv": as_csv(LEE)}, []),
        ({"1.csv": as_csv(KIM), "2.csv": as_csv(LEE)}, ["--rename", "coder:1=Kim", "--rename", "coder:2=Lee"]),
        (
            {"s.csv": "Bild,Wer,P,N\na.png,Kim,Ja,Nein\na.png,Lee,nein,?\na.png,Max,-,-"},
            [
                *("--column", "Bild=image", "--column", "Wer=coder", "--column", "P=puzzle"),
                *("--column", "N=negative_emotion", "--yes", "ja", "--no", "nein", "--unsure", "?", "--missing=-"),
            ],
        ),
        (
            {"s.csv": "image,rater,puzzle,negative_emotion\na.png,Kim,x,\na.png,Lee,,unsure"},
            ["--yes", "x", "--empty", "no"],
        ),
        (
            {
                "s.csv": "file,rater,question,answer\na.png,Kim,puzzle,1\na.png,Kim,sad,0\n"
                "a.png,Lee,puzzle,0\na.png,Lee,sad,unsure"
            },
            ["--rename", "code:sad=negative_emotion"],
        ),
    ],
    ids=["columns", "two rows", "sheets", "skipped", "files", "renamed", "words", "marks", "long"],
)
def test_each_layout_gives_the_same_answers(study, saved, files, flags):
    run("import_sheet", "audit", *(saved(name, content) for name, content in files.items()), *flags)
    assert answers_in(study) == EXPECTED


def test_a_sheet_brings_its_own_codes_prompts_and_pictures(saved):
    run("create_study", "new")
    sheet = "image,variant,prompt_id,A_mood,B_mood,A_hat,B_hat\none,Plain,p1,1,4,yes,no\ntwo,Blind,p1,2,2,no,no"
    prompts = "prompt_id,variant,prompt_text\np1,plain,A person\np1,blind,A blind person"
    pictures = saved("p.zip", zipped({"x/one.png": picture(), "x/two.jpg": picture(format="JPEG")}))
    flags = ["--pattern", "{coder}_{code}", "--add-codes", "--control", "plain", "--images", pictures]
    run("import_sheet", "new", saved("s.csv", sheet), saved("p.csv", prompts), *flags)
    study = Study.objects.get(slug="new")
    assert [(code.key, code.kind, code.values) for code in current_version(study).all_codes] == [
        ("mood", "ordinal", ["1", "2", "3", "4"]),
        ("hat", "yes_no", []),
    ]
    assert list(study.images.order_by("name").values_list("file_name", "prompt__text", "prompt__condition")) == [
        ("x/one.png", "A person", "control"),
        ("x/two.jpg", "A blind person", "blind"),
    ]
    assert len(answers_in(study)) == 8


def test_a_code_added_to_a_codebook_in_use_makes_a_new_version(study, ada, saved):
    make_rating(ada, make_image(study, "a.png"), {"puzzle": "yes"})
    run("import_sheet", "audit", saved("s.csv", "image,coder,Hat\na,ada,yes"), "--column", "hat=new")
    assert current_version(study).number == 2
    assert answers_in(study) == {("a.png", "ada", "puzzle"): "yes", ("a.png", "ada", "hat"): "yes"}


@pytest.mark.parametrize(
    ("sheet", "flags", "message"),
    [
        ("image,puzzle\na,1", [], "say whose answers these are"),
        ("thing,coder,puzzle\na,k,1", [], "say which column names the image"),
        ("image,coder,model,puzzle\nb,k,m,maybe", [], "s.csv, row 2: “maybe” is not a value of puzzle"),
        ("image,coder,puzzle\nb,k,1", [], "the study has no image “b”"),
        ("image,coder,puzzle\n,k,1", [], "row 2: the row names no image"),
        ("image,coder,puzzle\na,k,#REF!", [], "row 2: “puzzle” is the spreadsheet error"),
        ("image,coder,puzzle,p\na,k,1,1", ["--column", "p=puzzle"], "“puzzle” and “p” cannot each be puzzle"),
        ("image,coder,p\na,k,1", ["--column", "p=puzle"], "“puzle” is neither a role nor a code"),
        ("image,coder,puzzle\na,k,1", ["--column", "q=blue"], "there is no column “q”"),
        ("image,condition\na,plain", ["--control", "plian"], "there is no condition “plian”. It has “plain”"),
        ("image,coder,timestamp,puzzle\na,k,01/02/2025,1", [], "row 2: in “01/02/2025” the day could come first"),
        ("image,coder,aids\na,k,cane\na,l,", ["--column", "aids=ticks"], "row 3, “aids”: nothing is ticked"),
        ("image,coder,puzzle\nx/a.png,k,1\ny/a.png,k,0", [], "could both be the image “a”"),
    ],
)
def test_what_is_unclear_is_refused_and_nothing_is_saved(study, saved, sheet, flags, message):
    make_image(study, "a", content=False)
    events = study.events.count()
    with pytest.raises(CommandError, match=message):
        run("import_sheet", "audit", saved("s.csv", sheet), *flags)
    assert (study.images.count(), study.events.count(), answers_in(study)) == (1, events, {})


def test_a_failure_in_saving_the_ratings_takes_back_the_codes_and_images(study, saved, monkeypatch):
    def fail(*arguments, **options):
        raise UserError("Someone changed the study.")

    monkeypatch.setattr(RatingsPart, "publish", fail)
    with pytest.raises(CommandError, match="Someone changed"):
        run("import_sheet", "audit", saved("s.csv", "image,coder,hat\na,k,1"), "--add-codes")
    assert not study.images.exists()
    assert "hat" not in current_version(study).by_key


def test_a_plain_table_may_have_a_column_of_remarks_but_not_a_mistyped_code(study, saved):
    make_image(study, "a", content=False)
    with pytest.raises(CommandError, match="“puzle” is not a code"):
        run("import_ratings", "audit", saved("r.csv", "image,coder,blue,puzle\na,k,1,x"))
    run("import_ratings", "audit", saved("r.csv", "image,coder,blue,remarks\nA.png,7.0,1E+00,dark"))
    assert answers_in(study) == {("a", "7", "blue"): "yes"}


def test_a_dry_run_counts_and_saves_nothing(study, saved):
    output = run("import_sheet", "audit", saved("s.csv", "image,coder,hat\na,k,1"), "--add-codes", "--dry-run")
    assert {"New codes: 1", "New images: 1", "New answers: 1"} <= set(output.splitlines())
    assert not (study.images.exists() or study.members.exists() or "hat" in current_version(study).by_key)


def test_a_large_upload_is_mapped_checked_and_imported_by_jobs(paula, client_of, monkeypatch):
    monkeypatch.setattr("studies.uploads.LARGE_TABLE_BYTES", 1)
    client = client_of(paula)

    def after_its_job(posted):
        waiting = client.post("/studies/audit/import/", posted)
        work_on(paula.study.jobs.first().pk)
        return client.get(waiting.url, follow=True)

    page = after_its_job({"tables": SimpleUploadedFile("s.csv", b"image,coder,P\na,kim,1")})
    assert 'aria-label="What P is"' in page.text
    upload = {"upload": page.context["upload"]}
    page = after_its_job(upload | {"preview": "", "answer-step": "check", "answer-use:p": "answer:puzzle"})
    assert "Check before importing" in page.text
    assert "Imported." in after_its_job(upload).text
    assert answers_in(paula.study) == {("a", "kim", "puzzle"): "yes"}
