"""What a preview asks about a study's design: names that are nearly the same, and a missing control."""

from collections.abc import Collection, Iterable, Iterator

from generation.models import CONTROL
from studies.near_names import nearly
from studies.summary import Doubt
from studies.text import counted, quoted, some_of

NO_CONTROL = "control"  # the key of that doubt
MOST_NAMES = 200  # each new name is compared with all the others


def near_names(kind: str, stored: Iterable[str], new: Iterable[str]) -> Iterator[Doubt]:
    """`new` are this import's names, commonest first, so that the rarer spelling is the one in doubt."""
    known = [name for name in stored if name]
    for name in [name for name in new if name and name not in known][:MOST_NAMES]:
        if like := nearly(name, known):
            text = (
                f"The {kind}s {quoted(like)} and {quoted(name)} are spelled almost alike, "
                "but are kept apart in the results."
            )
            choices = [(like, f"They are one {kind}: {quoted(like)}"), ("", f"They are two {kind}s")]
            yield Doubt(f"{kind}:{name}", text, choices)
        known.append(name)


def missing_control(stored: Collection[str], new: Iterable[str]) -> Iterator[Doubt]:
    """Also where the study has a control, since its files may go on calling that by the PI's own word."""
    brought = set(new)
    own = sorted(brought - {"", *stored})
    if not own or CONTROL in brought:
        return
    choices = [(name, f"{quoted(name)} is the control") for name in own[:MOST_NAMES]]
    if CONTROL in stored:
        text = (
            f"The study has a control, and these files name none, but bring {counted(len(own), 'new condition')}: "
            f"{some_of(map(quoted, own), 8)}."
        )
        otherwise = "These files hold no control"
    else:
        conditions = some_of(map(quoted, sorted({*stored, *own} - {""})), 8)
        text = f"None of the conditions ({conditions}) is the control, so these images are not compared with one."
        otherwise = "None of these: the controls come later, or there are none"
    yield Doubt(NO_CONTROL, text, [*choices, ("", otherwise)])
