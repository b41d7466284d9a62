"""The tables of tests. Each takes contrasts of one kind."""

from collections.abc import Sequence

from metrics.analysis.comparisons import Adjusted
from metrics.analysis.contrast import Contrast
from metrics.document import numbers
from metrics.document.blocks import Table
from metrics.document.tables import Column, Entry, table
from metrics.findings.common import BRACKETS, difference_format, factor_columns, level_name, unit
from metrics.findings.contrasts import Tests, contrast_name, direction_note, fixed_factors, shown_factors
from metrics.outcomes import Outcome
from metrics.stats.estimate import Estimate
from metrics.stats.significance import Significance
from studies.text import listed


def p_entry(result: Significance) -> Entry:
    """The p value, or a dash that points to the reason why there is none."""
    return Estimate.undefined(result.reason) if result.p is None else result.p


def place_columns(contrasts: Sequence[Contrast]) -> list[Column]:
    return factor_columns(fixed_factors(contrasts), shown_factors(contrasts))


def place_entries(contrast: Contrast) -> list[Entry]:
    return [level_name(contrast.within, factor) for factor in fixed_factors([contrast])]


def paired_table(title: str, outcome: Outcome, contrasts: Sequence[Contrast], tests: Tests) -> Table:
    paired = [tests[contrast]["paired_t"] for contrast in contrasts]
    columns = [
        *place_columns(contrasts),
        Column("Comparison"),
        Column("Pairs", numbers.count),
        Column("Pairs left out", numbers.count, visible=any(contrast.pairs_left_out for contrast in contrasts)),
        Column("Difference", difference_format(outcome), interval=True),
        Column("t", numbers.decimal),
        Column("df", numbers.count, visible=False),
        *_p_columns(paired),
        Column("dz", numbers.decimal),
    ]
    rows: list[list[Entry]] = [
        [
            *place_entries(contrast),
            contrast_name(contrast),
            contrast.pairs,
            contrast.pairs_left_out,
            *(test.result.difference, test.result.statistic, test.result.df),
            *_p_entries(test),
            test.result.cohen_dz,
        ]
        for contrast, test in zip(contrasts, paired, strict=True)
    ]
    incomplete = (
        " A pair is left out if one side has no coded image." if any(c.pairs_left_out for c in contrasts) else ""
    )
    note = (
        f"{direction_note(contrasts[0])}"
        f"Paired t tests on each prompt pair’s difference in means, in {unit(outcome)}; degrees of freedom are the "
        f"pairs less one.{incomplete} dz is Cohen’s effect size for paired data. {BRACKETS} {_families(paired)}"
    )
    return table(f"{title}: paired tests", columns, rows, note)


def rank_table(title: str, contrasts: Sequence[Contrast], tests: Tests) -> Table:
    whitney, signed = ([tests[contrast][name] for contrast in contrasts] for name in ("mann_whitney", "wilcoxon"))
    columns = [
        *place_columns(contrasts),
        Column("Comparison"),
        Column("n₁", numbers.count, csv_label="First side images"),
        Column("n₂", numbers.count, csv_label="Second side images"),
        Column("U", numbers.rank_sum, csv_label="Mann-Whitney U"),
        Column("z", numbers.decimal),
        *_p_columns(whitney),
        Column("η²", numbers.coefficient, csv_label="Eta squared"),
        Column("Rank-biserial r", numbers.coefficient, visible=False),
        Column("Wilcoxon W", numbers.rank_sum, visible=False),
        Column("Wilcoxon p", numbers.p_value, visible=False),
        Column("Wilcoxon p", numbers.p_value, csv_label="Wilcoxon Holm p"),
    ]
    rows: list[list[Entry]] = [
        [
            *place_entries(contrast),
            contrast_name(contrast),
            *map(len, contrast.sides),
            *(test.result.statistic, test.result.z, *_p_entries(test)),
            *(test.result.eta_squared, test.result.rank_biserial),
            *(wilcoxon.result.statistic, wilcoxon.result.p),
            p_entry(wilcoxon.result) if wilcoxon.p_holm is None else wilcoxon.p_holm,
        ]
        for contrast, test, wilcoxon in zip(contrasts, whitney, signed, strict=True)
    ]
    note = (
        "Mann-Whitney tests on images, which treat images of one prompt as independent. U belongs to the first side, "
        "and η² is the effect size. The last column is the p of Wilcoxon’s signed-rank test on pair "
        f"means{', Holm-adjusted' if any(test.family_size > 1 for test in signed) else ''}. {_families(whitney)}"
    )
    return table(f"{title}: Mann-Whitney and Wilcoxon tests", columns, rows, note)


def overall_table(title: str, contrasts: Sequence[Contrast]) -> Table:
    columns = [
        *place_columns(contrasts),
        Column(f"{contrasts[0].factor.capitalize()}s", numbers.count),
        Column("N", numbers.count, csv_label="Images"),
        Column("H", numbers.decimal, csv_label="Kruskal-Wallis H"),
        Column("Kruskal-Wallis p", numbers.p_value),
        Column("η²", numbers.coefficient, csv_label="Eta squared"),
        Column("Pairs", numbers.count),
        Column("χ²", numbers.decimal, csv_label="Friedman chi squared"),
        Column("Friedman p", numbers.p_value),
        Column("W", numbers.coefficient, csv_label="Kendall W"),
    ]
    rows: list[list[Entry]] = []
    for contrast in contrasts:
        kruskal, friedman = contrast.tests["kruskal_wallis"], contrast.tests["friedman"]
        rows.append(
            [
                *place_entries(contrast),
                *(len(contrast.levels), sum(map(len, contrast.sides))),
                *(kruskal.statistic, p_entry(kruskal), kruskal.eta_squared),
                *(contrast.pairs, friedman.statistic, p_entry(friedman), friedman.kendall_w),
            ]
        )
    note = (
        "H is the Kruskal-Wallis test on N images, with effect size η². χ² is Friedman’s test on pair means, with "
        f"effect size Kendall’s W. Degrees of freedom are the {contrasts[0].factor}s less one."
    )
    return table(f"{title}: Kruskal-Wallis and Friedman tests", columns, rows, note)


def _p_columns(tests: Sequence[Adjusted]) -> list[Column]:
    return [
        Column("p", numbers.p_value),
        Column("Holm p", numbers.p_value, visible=any(test.family_size > 1 for test in tests)),
        Column("Family size", numbers.count, visible=False),
    ]


def _p_entries(test: Adjusted) -> list[Entry]:
    return [p_entry(test.result), test.p_holm, test.family_size]


def _families(tests: Sequence[Adjusted]) -> str:
    sizes = sorted({test.family_size for test in tests} - {0})
    if max(sizes, default=1) == 1:
        return "Each test stands alone, so p is not adjusted."
    return f"Holm p is p adjusted for running a family of {listed(map(str, sizes), 'or')} related tests."
