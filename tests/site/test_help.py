import re

import pytest

from tropescope.views.help import CODER_PAGES, FOLDER, PI_PAGES


def test_each_reader_starts_at_their_own_guide(paula, ada, client_of):
    assert client_of(paula).get("/help/").url == "/help/pi-guide/"
    assert client_of(ada).get("/help/").url == "/help/coder-guide/"
    assert "Deployment" not in client_of(ada).get("/help/coder-guide/").text
    assert client_of(ada).get("/help/settings/").status_code == 404


def test_every_page_of_the_manual_is_served_and_listed_in_the_readme():
    pages = {path.stem for path in FOLDER.glob("*.md")}
    assert pages == {*PI_PAGES, *CODER_PAGES}
    assert pages == set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\.md\)", (FOLDER.parent / "README.md").read_text(), re.M))


@pytest.mark.parametrize("page", PI_PAGES + CODER_PAGES)
def test_each_link_leads_to_a_page_and_heading_that_exist(page, paula, client_of):
    client = client_of(paula)
    manual = client.get(f"/help/{page}/").text.partition('<div class="manual">')[2]
    assert "<h1>" in manual
    for path, anchor in re.findall(r'href="(?!https)([^"#]*)#?([^"]*)"', manual):
        target = client.get(path or f"/help/{page}/")
        assert target.status_code == 200, path
        assert not anchor or f'id="{anchor}"' in target.text, (path, anchor)
    for file in re.findall(r"\]\((?!https|#)([^)#]+)", (FOLDER / f"{page}.md").read_text()):
        assert (FOLDER / file).exists(), file
