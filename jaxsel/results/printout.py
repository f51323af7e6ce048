"""A result in words and tables, for a terminal or a notebook."""

import html
import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from jaxsel.data.design import Name
from jaxsel.data.encoding import Input
from jaxsel.data.names import counted
from jaxsel.models.catalogue import describe
from jaxsel.objective.catalogue import entry, is_information
from jaxsel.results.fields import Fields, Role, Subset
from jaxsel.search.catalogue import REASONS

WIDTH = 100
NAME_WIDTH = 34
MAX_LEVELS = 12
MAX_MODELS = 10
MAX_REASONS = 6


class Table(NamedTuple):
    header: Sequence[str]
    align: str
    """`<` or `>` for each column."""
    rows: Sequence[Sequence[str]]


Block = Table | list[str]


def as_text(result: Fields, whole: bool = False) -> str:
    """Plain text of about 100 columns, with no markup and no control characters. `whole` cuts no table."""
    blocks = (_table_lines(b) if isinstance(b, Table) else _wrapped(b) for b in _blocks(result, whole))
    return "\n\n".join("\n".join(lines) for lines in blocks)


def as_html(result: Fields) -> str:
    """The same content as `as_text`, with real tables."""
    parts = (
        _table_html(block) if isinstance(block, Table) else f"<p>{'<br/>'.join(map(_escaped, block))}</p>"
        for block in _blocks(result, False)
    )
    # These classes keep a notebook from typesetting a name such as $a$.
    return '<div class="jaxsel tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"


def visible(name: object, width: int | None = None) -> str:
    """A name with its control characters spelt out, and its middle cut if it is wider than `width`."""
    # Persian and Indic words need the two joiners, which Python counts as unprintable.
    text = "".join(c if c.isprintable() or c in "\xa0\u200c\u200d" else ascii(c)[1:-1] for c in str(name))
    if width is None or cell_len(text) <= width:
        return text
    cuts = (f"{text[: keep - keep // 2]}...{text[len(text) - keep // 2 :]}" for keep in range(width, -1, -1))
    return next(cut for cut in cuts if cell_len(cut) <= width)


def criterion_label(result: Fields) -> str:
    label = visible(entry(result.criterion).label or describe(result.model).loss)
    return f"weighted {label}" if result.n_validation and is_information(result.criterion) else label


def score_label(score: float) -> str:
    return f"{score:.6f}" if 0.1 <= abs(score) < 1e10 else f"{score:.7g}"


def column_label(name: Name, width: int) -> str:
    """A position in an array gets a mark, or "+1 -2" would read as arithmetic."""
    return visible(name, width) if isinstance(name, str) else f"#{name}"


def _amount(count: float) -> str:
    return f"{count:,.0f}" if count == round(count) or count >= 1e5 else f"{count:,.6g}"


def _blocks(result: Fields, whole: bool) -> list[Block]:
    blocks: list[Block] = [_headline(result), _variables(result, whole)]
    if len(result.ranking) > 1:
        blocks.append(_rivals(result, len(result.ranking) if whole else MAX_MODELS))
    blocks.append(_search(result))
    if remarks := _remarks(result):
        blocks.append(remarks)
    return blocks


def _headline(result: Fields) -> list[str]:
    outcome = visible(result.target, NAME_WIDTH)
    if result.classes is not None:
        other, positive = (visible(label, NAME_WIDTH) for label in result.classes)
        outcome += f" ({positive} against {other})"
    chosen = f"{result.size:,} of {counted(result.candidates, 'variable')}"
    if not result.size:
        chosen = f"the intercept alone, out of {counted(result.candidates, 'variable')}"
    proof = "proven optimal" if result.optimal else "the best found, not proven optimal"

    training = result.n - result.n_validation
    part = "training " if result.n_validation else ""
    fit = f"n = {_amount(result.n)}"
    if result.n_validation:
        fit += f" ({_amount(training)} training, {_amount(result.n_validation)} validation)"
    fit += f"; {part}{describe(result.model).loss} {result.loss:.6g}"
    if result.explained is not None:
        fit += f", R-squared {result.explained:z.4f}"
    lines = [
        f"{visible(describe(result.model).title)} for {outcome}: {chosen}",
        f"{criterion_label(result)} {score_label(result.score)} ({proof})",
        fit,
    ]
    if result.hits is not None:
        lines.append(_tally(result.hits, training, part, result.baseline, result.auc))
    if result.validation_hits is not None and result.n_validation:
        held = result.n_validation, "validation ", result.validation_baseline, result.validation_auc
        lines.append(_tally(result.validation_hits, *held))
    return lines


def _tally(hits: float, rows: float, kind: str, baseline: float | None, auc: float | None) -> str:
    line = f"Classified rightly: {_amount(hits)} of {_amount(rows)} {kind}rows ({hits / rows:.1%})"
    line += "" if baseline is None else f"; commonest class {baseline:.1%}"
    return line + ("" if auc is None else f"; AUC {auc:.3f}")


def _variables(result: Fields, whole: bool) -> Table:
    ratio = describe(result.model).ratio

    def numbers(value: float) -> list[str]:
        return [f"{value:z.6g}", _ratio(value) if ratio else ""]

    roles, encoding = {role.variable: role for role in result.roles}, result.encoding
    terms: list[list[tuple[int, float]]] = [[] for _ in encoding.inputs]
    for (place, code), value in zip(encoding.columns, result.coefficients, strict=True):
        terms[place].append((code, value))

    blank = ["", "", ""]
    rows = [["(intercept)", f"{result.intercept:z.6g}", "", *blank]]
    # In the order of the coefficients, which keeps a group's columns together.
    for place in dict.fromkeys(place for place, _ in encoding.columns):
        source, own = encoding.inputs[place], terms[place]
        costs = _costs(roles.pop(source.name), result) if source.name in roles else blank
        rows.append(
            [
                column_label(source.name, NAME_WIDTH),
                *(["", ""] if source.levels else numbers(own.pop(0)[1])),
                *costs,
            ]
        )
        lines = [(0, ["reference", ""])] if source.levels else []
        lines += [(code, numbers(value)) for code, value in own]
        lines = [(code, ["not fitted", ""] if code in source.unfitted else cells) for code, cells in lines]
        shown = lines if whole or len(own) <= MAX_LEVELS else lines[: MAX_LEVELS - 1]
        labels = _labels(source, [code for code, _ in shown])
        rows += [[label, *cells, *blank] for label, (_, cells) in zip(labels, shown, strict=True)]
        if len(shown) < len(lines):
            rows.append([f"  and {len(lines) - len(shown):,} more levels", "", "", *blank])
    rows += [
        [f"{visible(name, NAME_WIDTH - 8)} (group)", "", "", *_costs(roles[name], result)] for name in roles
    ]

    header = ["variable", "coefficient", ratio, "cost to drop", "best stand-in", "cost to swap"]
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    align = "".join("<>>><>"[i] for i in used)
    return Table([header[i] for i in used], align, [[row[i] for i in used] for row in rows])


def _labels(source: Input, codes: list[int]) -> list[str]:
    """With their variable's name, unless that would cut one short."""
    labels = [source.label(code) for code in codes]
    prefix = f"{source.name} " if any(cell_len(label) > NAME_WIDTH - 2 for label in labels) else ""
    return [f"  {visible(label.removeprefix(prefix), NAME_WIDTH - 2)}" for label in labels]


def _ratio(coefficient: float) -> str:
    if abs(coefficient) > 700:
        return "inf" if coefficient > 0 else "0"
    # Per dollar or per gram, a ratio differs from 1 only in its later digits.
    digits = 4 if not 1e-9 < abs(coefficient) < 0.01 else 2 - math.floor(math.log10(abs(coefficient)))
    return f"{math.exp(coefficient):#.{digits}g}".rstrip(".")


def _costs(role: Role, result: Fields) -> list[str]:
    stand_in = "" if role.stand_in is None else column_label(role.stand_in, 20)
    return [_difference(role.drop_cost, result), stand_in, _difference(role.stand_in_cost, result)]


def _difference(value: float, result: Fields) -> str:
    if math.isnan(value):
        return ""
    if is_information(result.criterion):
        return f"{value:z.2f}"
    return f"{value:z.4f}" if entry(result.criterion).sign < 0 else f"{value:z.5g}"


def _rivals(result: Fields, most: int) -> Table:
    top = result.top
    weighted = ["weight"] if "weight" in top else []
    rows = [
        [
            str(rank + 1),
            score_label(subset.score),
            _difference(top["delta"][rank], result),
            *(f"{top[column][rank]:.3f}" for column in weighted),
            str(subset.size),
            _changes(result.ranking[0], subset) if rank else "(the best)",
        ]
        for rank, subset in enumerate(result.ranking[:most])
    ]
    header = ["rank", criterion_label(result), "delta", *weighted, "size", "change from the best"]
    if len(top) > most:
        rows.append([""] * (len(header) - 1) + [f"and {len(top) - most:,} more"])
    return Table(header, ">" * (len(header) - 1) + "<", rows)


def _changes(best: Subset, rival: Subset) -> str:
    ours, theirs = set(best.selected), set(rival.selected)
    added = [f"+{_word(name)}" for name in rival.selected if name not in ours]
    dropped = [f"-{_word(name)}" for name in best.selected if name not in theirs]
    return _listed(added + dropped, " ", 55)


def _word(name: Name) -> str:
    text = column_label(name, 24)
    return f'"{text}"' if " " in text or text[:1] in "+-" else text


def _listed(words: Sequence[str], separator: str, width: int) -> str:
    """As many of the words as fit, and a count of the rest."""
    for count in range(min(len(words), width), 0, -1):
        rest = f" and {len(words) - count:,} more" if count < len(words) else ""
        text = separator.join(words[:count]) + rest
        if cell_len(text) <= width or count == 1:
            return text
    return ""


def _search(result: Fields) -> list[str]:
    effort = f"{counted(result.evaluations, 'subset')} scored in {result.seconds:,.2f} s"
    stop = f"Stopped because {dict(REASONS.values()).get(result.stopped, visible(result.stopped))}."
    if result.starts > 1:
        stop += f" {result.agreed:,} of {result.starts:,} starts ended at this score."
    return [
        f"Search: {visible(result.method)}, seed {result.seed}; {effort} on {visible(result.device)}.",
        stop,
    ]


def _remarks(result: Fields) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in result.set_aside.items():
        by_reason[reason].append(name)
    groups = sorted(by_reason.items(), key=lambda group: -len(group[1]))
    lines = [
        f"Set aside ({visible(reason)}): {_listed([column_label(name, 30) for name in names], ', ', 60)}"
        for reason, names in groups[:MAX_REASONS]
    ]
    if rest := sum(len(names) for _, names in groups[MAX_REASONS:]):
        lines.append(f"Set aside for other reasons: {counted(rest, 'column')}")
    if result.n_validation:
        lines.append("Note: The search saw the validation rows, so the score is optimistic about new data.")
    return lines + [f"Note: {visible(note)}" for note in result.notes]


def _wrapped(sentences: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return [line for sentence in sentences for line in wrapper.wrap(sentence)]


def _table_lines(table: Table) -> list[str]:
    rows = [table.header, *table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, side: str, width: int) -> str:
        return f"{cell:{side}{width + len(cell) - cell_len(cell)}}"

    return ["  " + "  ".join(map(padded, row, table.align, widths)).rstrip() for row in rows]


def _escaped(text: str) -> str:
    # JupyterLab looks for pairs of dollar signs within one text node.
    return html.escape(text).replace("$", "<span>$</span>")


def _table_html(table: Table) -> str:
    styles = [f"text-align:{'left' if side == '<' else 'right'};white-space:pre" for side in table.align]

    def line(tag: str, row: Sequence[str]) -> str:
        cells = (f'<{tag} style="{s}">{_escaped(cell)}</{tag}>' for s, cell in zip(styles, row, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    body = "\n".join(line("td", row) for row in table.rows)
    return f"<table>\n<thead>{line('th', table.header)}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"
