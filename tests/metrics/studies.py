"""Small studies for the tests of results."""

import json

from django.utils import timezone

from coding import codec
from coding.models import Assignment, Batch, Decision, Rating
from coding.versions import current_version
from studies.models import Member
from tests.factories import make_image, make_rating, make_study, run
from tests.sharing import shared

CODEBOOK = """code,name,kind,values,scale,definition
white,White,yes_no,,autism,
child,Child,yes_no,,autism,
male,Male,yes_no,,autism,
warmth,Warmth,ordinal,low|middle|high,,
people_shown,People shown,nominal,none|one|several,,
"""
SCALE = ("white", "child", "male")
LETTERS = {"y": "yes", "n": "no", "?": "unsure"}


@shared
def small_study(slug="audit"):
    return make_study(slug, codebook=CODEBOOK)


def coder(study, name, groups=()):
    """One with no account, as an import makes."""
    defaults = {"pseudonym": f"coder-{study.members.count()}", "role": "coder", "groups": list(groups)}
    return Member.objects.get_or_create(study=study, name=name, defaults=defaults)[0]


def rate(member, image, letters, kind="main", batch=None, independent=True, **others):
    """`letters` answers the scale's three codes: y, n, ? for not sure, or - for no answer."""
    return make_rating(member, image, spelled_out(letters) | others, kind, batch, independent)


def spelled_out(letters):
    return {key: LETTERS[letter] for key, letter in zip(SCALE, letters, strict=True) if letter != "-"}


def rate_many(study, ratings, kind="main", name=None):
    """As `make_rating` for each (member, image, answers), in a few queries."""
    batch = Batch.objects.get_or_create(study=study, name=name or kind, defaults={"kind": kind})[0]
    stored, version = (
        {(each.member_id, each.image_id): each for each in batch.assignments.all()},
        current_version(study),
    )
    rows = []
    for member, image, answers in ratings:
        assignment = stored.get((member.pk, image.pk)) or Assignment(batch=batch, member=member, image=image)
        assignment.state = "rated"
        assignment.revision = assignment.independent_revision = revision = assignment.revision + 1
        rows.append(
            Rating(assignment=assignment, revision=revision, version=version, answers=codec.pack(version, answers))
        )
    Assignment.objects.bulk_create(
        [row.assignment for row in rows],
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["state", "revision", "independent_revision"],
    )
    Rating.objects.bulk_create(rows)


def rated_image(study, *letters, **place):
    """A new image that Ada, Ben and Cy rate in turn, as far as `letters` goes."""
    image = make_image(study, f"image-{study.images.count()}", content=False, **place)
    for name, answers in zip(("ada", "ben", "cy"), letters, strict=False):
        rate(coder(study, name), image, answers)
    return image


def with_degrees(study, degrees, **place):
    """An image of each degree, in pairs p0, p1 and so on. None leaves that pair without one."""
    for pair, degree in enumerate(degrees):
        if degree is not None:
            rated_image(study, ("y" * degree).ljust(3, "n"), pair=f"p{pair}", **place)


def decide(image, key, value, meaning=1):
    author = coder(image.study, "ada")
    return Decision.objects.create(
        image=image, code_key=key, meaning=meaning, value=value, reason="Seen", author=author
    )


def redefine(study, key):
    old = current_version(study)
    new = study.codebook_versions.create(number=old.number + 1, published_at=timezone.now())
    for code in old.codes.all():
        code.pk, code.version, code.meaning = None, new, code.meaning + (code.key == key)
        code.save()


def exclude(image, reason="Corrupt"):
    image.excluded_at, image.exclusion_reason = timezone.now(), reason
    image.save()


def results(command, study, *options):
    def refuse(constant):
        raise AssertionError(f"{constant} in the JSON")

    return json.loads(run(command, study.slug, "--format", "json", *options), parse_constant=refuse)


@shared
def fill(study):
    """Two rounds, three models and controls, with groups, tags, a retest, a decision and some “Not sure”."""
    team = [coder(study, "ada", ["autistic"]), coder(study, "ben", ["expert"]), coder(study, "cy", ["expert"])]
    patterns = {
        "autism": ["yyy", "yyn", "yny", "nyy", "yyn"],
        "control": ["nnn", "ynn", "nny", "nnn", "yny", "nyn", "nnn"],
    }
    count, main, retest = 0, [], []
    for round in ("baseline", "follow-up"):
        for model in ("A", "B", "C"):
            for condition, letters in patterns.items():
                for pair in range(6):
                    count += 1 + (pair == 2)
                    place = {"round": round, "model": model, "condition": condition, "pair": f"p{pair}"}
                    place |= {"prompt": f"{condition} {pair}", "tags": {"theme": "abstract" if pair < 2 else "person"}}
                    image = make_image(study, f"image-{count}", content=False, **place)
                    for number, member in enumerate(team):
                        seen = (
                            "y?y" if count % 17 == number else letters[(count + (count % 11 == number)) % len(letters)]
                        )
                        others = {"warmth": ["low", "middle", "high"][(count + number // 2) % 3]}
                        people = {"people_shown": "none" if pair == 0 else "one"}
                        main.append((member, image, spelled_out(seen) | people | others))
                        if (round, model) == ("baseline", "A"):
                            retest.append((member, image, spelled_out(letters[count % len(letters)]) | others))
    rate_many(study, main)
    rate_many(study, retest, "retest")
    decide(image, "white", "yes")
    return study
