from coding import codec
from coding.versions import current_version
from tests.factories import make_study

CODEBOOK = (
    "code,kind,values\na,yes_no,\nb,ordinal,low|high\nc,ordinal," + "|".join(map(str, range(101))) + "\nd,yes_no,"
)


def test_the_stored_form_never_changes(db):
    version = current_version(make_study(codebook=CODEBOOK))
    given = {"a": "yes", "b": "unsure", "c": "100"}
    assert codec.pack(version, given) == "1/\x94."
    assert codec.unpack(version, "1/\x94.") == given
    assert codec.unpack_many(version, ["1/\x94.", "0100"]).tolist() == [[1, -1, 100, -2], [0, 1, 0, 0]]
