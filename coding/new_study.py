import re
from collections.abc import Collection, Sequence

from django.db import transaction
from django.utils import timezone

from coding.codebooks.files import table_codes, template_codes
from coding.models import Code, CodebookVersion
from studies import audit
from studies.errors import UserError
from studies.members import add_member
from studies.models import Member, Study, User
from studies.tables import Table
from studies.text import quoted


@transaction.atomic
def create_study(
    slug: str,
    creator: User | None,
    *,
    title: str = "",
    templates: Sequence[str] = (),
    codebook: Table | None = None,
    simulated: bool = False,
    turn_on: Collection[str] = (),
) -> Study:
    """A study with the first version of its codebook. A creator who has an account becomes its PI.

    `turn_on` names codes that a template has switched off.
    """
    check_slug(slug)
    if len(title) > 200:
        raise UserError("A title can have at most 200 characters.")
    codes = [code for name in dict.fromkeys(templates) for code in template_codes(name)]
    for code in codes:
        code.active = code.active or code.key in turn_on
    if codebook is not None:
        codes += table_codes(codebook, beside=codes)

    study = Study.objects.create(slug=slug, title=title or slug, simulated=simulated)
    version = CodebookVersion.objects.create(study=study, number=1, published_at=timezone.now())
    for position, code in enumerate(codes):
        code.version, code.position = version, position
    Code.objects.bulk_create(codes)
    audit.record(study, creator, "study.created", templates=list(templates), codes=len(codes))
    if creator:
        add_member(study, creator, creator.username, Member.Role.PI)
    return study


def check_slug(slug: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", slug):
        raise UserError(f"{quoted(slug)} cannot be a study's short name. Use up to 60 of a-z, 0-9, - and _.")
    if Study.objects.filter(slug__iexact=slug).exists():
        raise UserError(f"The short name {quoted(slug)} is taken. Choose another.")
