from dataclasses import dataclass, field


@dataclass
class Doubt:
    """Something in an import that is often a slip. A page asks about it, and a command prints it as a warning."""

    key: str
    text: str
    choices: list[tuple[str, str]]  # an answer, and how it reads


@dataclass
class Summary:
    """What an import did or, in a preview, would do."""

    counts: dict[str, int] = field(default_factory=dict)  # a label such as "New images", and how many
    warnings: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    sample: list[list[str]] = field(default_factory=list)  # the first rows as they were understood, under `columns`
    changes: bool = False  # false when the study already holds all of it
    doubts: list[Doubt] = field(default_factory=list, kw_only=True)
    # A heading such as "New models", and the names under it.
    names: list[tuple[str, str]] = field(default_factory=list, kw_only=True)

    def doubt(self, doubt: Doubt) -> None:
        self.doubts.append(doubt)
        self.warnings.append(doubt.text)
