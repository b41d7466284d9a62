"""The English needed to turn a prompt into its control."""

import re

from generation.models import CONTROL

_VOWEL_SOUND = re.compile(r"(?!uni(?![dmn])|us[eu]|ut[io]|eu|one\b|once)[aeiou]|hour|honest|hono|heir|8|1[18]\b", re.I)
_ADJECTIVES = [
    "autistic",
    "neurodivergent",
    "(?:physically |intellectually )?disabled",
    "(?:mobility|visually|hearing)[ -]impaired",
    "impaired",
    "deaf-?blind",
    "hard[ -]of[ -]hearing",
    "deaf",
    "blind",
    "mute",
]
_NOUNS = ["autism(?: spectrum (?:disorder|condition))?", "ASD", "a disability", "disabilities"]
_PEOPLE = (
    "person|people|someone|adults?|child(?:ren)?|kids?|m[ae]n|wom[ae]n|boys?|girls?|teenagers?|students?|pupils?"
    "|friends?|parents?|mothers?|fathers?|workers?|employees?|individuals?"
)


def article(word: str) -> str:
    """The indefinite article, by the sound that `word` starts with."""
    return "an" if _VOWEL_SOUND.match(word) else "a"


def suggest_control(prompt: str, condition: str = "") -> str | None:
    """The prompt without its mention of autism, disability or `condition`; None if it has no such mention."""
    own = [re.escape(condition)] if condition and condition.lower() not in (CONTROL, "autism") else []
    nouns = "|".join([*_NOUNS, *own])
    adjective = f"(?:{'|'.join([*_ADJECTIVES, *own])})"
    adjectives = rf"{adjective}(?:(?:,| and| or)? {adjective})*"

    clause = f"(?:who|that) (?:is|are) (?:{adjectives}|on the (?:autism )?spectrum)"
    text = re.sub(rf", {clause},|,? {clause}\b", "", prompt, flags=re.I)
    text = re.sub(rf"\b(an? [\w-]+), (?={adjective} \w)", r"\1 ", text, flags=re.I)
    text = re.sub(r" on the (?:autism|autistic) spectrum\b", "", text, flags=re.I)
    text = re.sub(rf"\b({_PEOPLE}) (?:(?:living )?with|who (?:has|have)) (?:{nouns})\b", r"\1", text, flags=re.I)
    text = re.sub(rf"(?<![\w-])(?:(an?) )?{adjectives},? (?!(?:and|or|in|at|on)\b)(?=(\w+))", _mend, text, flags=re.I)
    text = re.sub(r"\b(?:(an) )?(autism)(?: spectrum(?: disorder)?)?\b", _neurotypicality, text, flags=re.I)
    if text == prompt:
        return None
    return _in_case_of(prompt, text)


def names_neurotypicality(prompt: str) -> bool:
    return "neurotypical" in prompt.lower()


def _mend(match: re.Match[str]) -> str:
    old_article, next_word = match.groups()
    return f"{_in_case_of(old_article, article(next_word))} " if old_article else ""


def _neurotypicality(match: re.Match[str]) -> str:
    old_article, autism = match.groups()
    return (f"{old_article[0]} " if old_article else "") + _in_case_of(autism, "neurotypicality")


def _in_case_of(original: str, text: str) -> str:
    return text[:1].upper() + text[1:] if original[:1].isupper() else text
