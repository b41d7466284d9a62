"""Fills in the Import page's forms by their labels, and sends what a browser would."""

from django.core.files.uploadedfile import SimpleUploadedFile
from lxml import html


class ImportPage:
    def __init__(self, client, files):
        """`files` are text or bytes, by name."""
        self._client = client
        contents = {name: each.encode() if isinstance(each, str) else each for name, each in files.items()}
        self._send({"tables": [SimpleUploadedFile(name, content) for name, content in contents.items()]})

    @property
    def text(self):
        return _text(self._main)

    @property
    def questions(self):
        return [
            _text(each) for each in self._main.xpath("//*[@class='card questions']/*/*[self::label or self::legend]")
        ]

    @property
    def found(self):
        return [_text(each) for each in self._main.xpath("//dl[@class='found']//dt")]

    @property
    def files(self):
        return {_text(row[0]): row[1].text for row in self._main.xpath("//*[@aria-label='Files']//tbody/tr")}

    def choose(self, label, choice):
        """Both by how they start."""
        field = self._field(label)
        if field.tag == "input":
            field.value = choice
        elif field.tag == "select":
            option = next(option for option in field.iter("option") if _text(option).startswith(choice))
            field.value = option.get("value")
        else:
            next(each for each in field.iter("label") if _text(each).startswith(choice))[0].checked = True
            for other in (each for each in field.iter("label") if not _text(each).startswith(choice)):
                other[0].checked = False
        return self

    def chosen(self, label):
        field = self._field(label)
        return field.value if field.tag == "input" else _text(_selected(field))

    def press(self, name):
        buttons = [button for button in self._main.iter("button") if _text(button) == name]
        assert buttons, f"No button “{name}” in: {self.text[:600]}"
        button = buttons[0]
        form = (
            self._main.get_element_by_id(button.get("form"))
            if button.get("form")
            else next(button.iterancestors("form"))
        )
        values = dict(form.form_values())
        for select in form.iter("select"):
            if "disabled" in _selected(select).attrib:
                del values[select.name]
        self._send(values | ({button.get("name"): button.get("value", "")} if button.get("name") else {}))
        return self

    def finish(self):
        """Previews and imports, by way of a second look at the choices, which must all be kept."""
        self.press("Show a preview")
        self.preview = self.text
        self.press("Change how they are read").press("Show a preview")
        assert self.text == self.preview
        self.press("Import")
        assert "Imported." in self.text
        return self

    def _field(self, label):
        for each in self._main.xpath("//label[@for] | //legend | //select[@aria-label] | //input[@aria-label]"):
            if each.get("aria-label", _text(each)).startswith(label):
                return self._main.get_element_by_id(each.get("for")) if each.tag == "label" else _owner(each)
        raise AssertionError(f"No field “{label}” in: {self.text[:600]}")

    def _send(self, values):
        response = self._client.post("/studies/audit/import/", values, follow=True)
        assert response.status_code == 200
        self._main = html.fromstring(response.text).find(".//main")


def _owner(element):
    return element.getparent() if element.tag == "legend" else element


def _selected(select):
    options = list(select.iter("option"))
    return next((option for option in options if "selected" in option.attrib), options[0])


def _text(element):
    return " ".join(element.text_content().split())
