"""A table as CSV, Markdown and LaTeX. Whatever its cells hold stays text in each. Blender can import this."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Entry:
    text: str
    values: tuple[float | None, ...] = ()  # with all their digits, for CSV
    rank: int = 0  # 1 is bold and underlined, 2 bold, 3 underlined

    @property
    def bold(self) -> bool:
        return self.rank in (1, 2)

    @property
    def underlined(self) -> bool:
        return self.rank in (1, 3)


@dataclass(frozen=True)
class Head:
    lines: tuple[str, ...]  # from the top; neighbours with the same first lines share them
    name: str = ""  # in CSV, where its lines will not do
    parts: tuple[str, ...] = ("",)  # what each of an entry's values is


@dataclass(frozen=True)
class Table:
    caption: str
    stub: list[str]  # the headings of the columns that name a row
    heads: list[Head]
    rows: list[tuple[list[str], list[Entry]]] = field(default_factory=list)

    def header(self) -> list[list[tuple[str, int]]]:
        """Each line of the heads, as texts with the number of columns that they span."""
        depth = max((len(head.lines) for head in self.heads), default=1)
        lines = [head.lines + ("",) * (depth - len(head.lines)) for head in self.heads]
        return [
            [(top[-1], len(list(same))) for top, same in itertools.groupby(line[: level + 1] for line in lines)]
            for level in range(depth)
        ]

    def body(self) -> Iterator[tuple[bool, list[str], list[Entry]]]:
        """Whether each row begins a group, and the row with its group's name only where it does."""
        for _, group in itertools.groupby(self.rows, key=lambda row: row[0][0]):
            for index, (names, entries) in enumerate(group):
                yield not index and len(self.stub) > 1, ["", *names[1:]] if index else names, entries


def as_text(value: Any) -> Any:
    """A spreadsheet would run a cell that begins like a formula."""
    risky = isinstance(value, str) and value != "-" and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


def csv_lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue()


def csv_records(rows: Sequence[dict[str, Any]]) -> str:
    """A row may lack some of the columns."""
    names = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
    return csv_lines([names, *([row.get(name) for name in names] for row in rows)])


def _flat(head: Head) -> str:
    return " ".join(filter(None, head.lines[-2:])).removeprefix("Metric ")


def to_csv(table: Table) -> str:
    names = [f"{head.name or _flat(head)} {part}".strip() for head in table.heads for part in head.parts]

    def fields(head: Head, entry: Entry) -> Sequence[Any]:
        return entry.values or [entry.text] * len(head.parts)

    rows = ([*stub, *itertools.chain(*map(fields, table.heads, entries))] for stub, entries in table.rows)
    return csv_lines([[*table.stub, *names], *rows])


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _markdown(text: str) -> str:
    # Viewers also make links of bare addresses, and formulas of what lies between dollars.
    return re.sub(r"[\\`*_\[\]<>|&~$@]|:(?=/)|(?<=www)\.", r"\\\g<0>", _one_line(text))


def to_markdown(table: Table) -> str:
    def styled(entry: Entry) -> str:
        text = f"<u>{_markdown(entry.text)}</u>" if entry.underlined else _markdown(entry.text)
        return f"**{text}**" if entry.bold else text

    lines = [
        list(map(_markdown, [*table.stub, *map(_flat, table.heads)])),
        ["---"] * len(table.stub) + ["---:"] * len(table.heads),
        *([*map(_markdown, names), *map(styled, entries)] for _, names, entries in table.body()),
    ]
    return "\n".join([_markdown(table.caption), "", *(f"| {' | '.join(line)} |" for line in lines), ""])


_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*-`"}  # After \\ these would be its options, and pairs join into one sign.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}"}
    | {"\N{PLUS-MINUS SIGN}": r"$\pm$", "\N{UPWARDS ARROW}": r"$\uparrow$", "\N{DOWNWARDS ARROW}": r"$\downarrow$"}
    | {"\N{SUPERSCRIPT TWO}": "$^2$"}
)


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def to_latex(table: Table) -> str:
    """For the packages booktabs and graphicx. A table that is wider than the page is shrunk."""

    def styled(entry: Entry) -> str:
        text = rf"\underline{{{_latex(entry.text)}}}" if entry.underlined else _latex(entry.text)
        return rf"\textbf{{{text}}}" if entry.bold else text

    lines = []
    for level, spans in enumerate(table.header()):
        stub = [_latex(name) if level == 0 else "" for name in table.stub]
        lines.append(
            " & ".join([*stub, *(rf"\multicolumn{{{n}}}{{c}}{{{_latex(text)}}}" for text, n in spans)]) + r" \\"
        )
    for index, (opens, names, entries) in enumerate(table.body()):
        lines += [r"\midrule"] * (opens or not index)
        lines.append(" & ".join([*map(_latex, names), *map(styled, entries)]) + r" \\")
    return "\n".join([
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}", r"\centering", rf"\caption{{{_latex(table.caption)}}}",
        r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(table.stub)}{'c' * len(table.heads)}}}",
        r"\toprule", *lines, r"\bottomrule", r"\end{tabular}}", r"\end{table*}", "",
    ])  # fmt: skip


WRITERS = {".csv": to_csv, ".md": to_markdown, ".tex": to_latex}
