"""A small table of text, formatted for a terminal, Markdown or LaTeX, with all markup in its cells escaped."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

LEGEND = "The best value is bold. A dagger marks one that is worse than the best in a paired test at 95%."
LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"$\pm$"},
}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    label_columns: int = 1  # leading columns, aligned left; the others hold numbers and are aligned right
    bold_cells: Collection[tuple[int, int]] = ()  # by row and column: the best values
    marked_cells: Collection[tuple[int, int]] = ()  # those that are significantly worse than the best

    def to_text(self) -> str:
        """Format the title and the rows in fixed-width columns."""
        rows = self._sanitize_rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        formats = [f"{'<' if index < self.label_columns else '>'}{width}" for index, width in enumerate(widths)]
        lines = ("  ".join(map(format, row, formats)).rstrip() for row in rows)
        return "\n".join([*filter(None, [self.title]), *lines])

    def to_markdown(self) -> str:
        """Format the rows as a pipe table."""
        header, *rows = self._decorate_rows(partial(re.sub, r"([\\`*_|<>\[\]$&~])", r"\\\1"), "**{}**", "\N{DAGGER}")
        alignments = [":--"] * self.label_columns + ["--:"] * (len(header) - self.label_columns)
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, alignments, *rows))

    def to_latex(self) -> str:
        """Format the rows as a `tabular` for the booktabs package."""
        header, *rows = (
            " & ".join(x) + r" \\" for x in self._decorate_rows(_escape_latex, r"\textbf{{{}}}", r"\rlap{$^\dagger$}")
        )
        alignments = "l" * self.label_columns + "r" * (len(self.header) - self.label_columns)
        lines = [
            f"% {' '.join(self.title.split())}",
            *[f"% {LEGEND}"] * bool(self.bold_cells),
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
        ]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def _decorate_rows(self, escape: Callable[[str], str], bold_format: str, mark: str) -> list[list[str]]:
        rows = [[escape(cell) for cell in row] for row in self._sanitize_rows()]
        for row, column in self.bold_cells:
            rows[row + 1][column] = bold_format.format(rows[row + 1][column])
        for row, column in self.marked_cells:
            rows[row + 1][column] += mark
        return rows

    def _sanitize_rows(self) -> list[list[str]]:
        return [[re.sub(r"[\x00-\x1f\x7f]+", " ", cell) for cell in row] for row in (self.header, *self.rows)]


def format_number(value: float, digits: int = 1) -> str:
    """Format `value` with `digits` decimals. NaN becomes an empty string.

    >>> format_number(-0.04), format_number(0.8125, 3), format_number(float("nan"))
    ('0.0', '0.812', '')
    """
    return "" if value != value else f"{value:z.{digits}f}"


def _escape_latex(cell: str) -> str:
    return re.sub(r"^-(?=\d)", "$-$", "".join(LATEX_ESCAPES.get(character, character) for character in cell))
