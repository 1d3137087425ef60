"""Results as a person reads them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from os.path import commonprefix, dirname

from rich import box
from rich.table import Table
from rich.text import Text

from ..results import Evaluation, Grading, Ranking, Verdict
from ..strings import shorten
from .console import note, out, plain

_MEMBERS_NAMED = 6
_MOST_VERDICTS_LISTED = 20
_COLOURS = {"pass": "green", "wrong": "red", "green": "green", "red": "red", "conflict": "red"}


def new_table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for header in headers:
        table.add_column(Text(plain(header)), overflow="fold")
    return table


def _cell(text: str) -> Text:
    word = text.partition(":")[0]
    return Text(plain(text), style=_COLOURS.get(word, ""))


def _name(candidate: int, names: Sequence[str]) -> str:
    return names[candidate] if names else f"#{candidate}"


def _heading(name: str | int | None, names: Sequence[str], summary: str) -> None:
    title = "" if names or name is None else f"{name}  "
    out().print(Text.assemble((plain(title), "bold"), plain(summary)))


def show_ranking(ranking: Ranking, names: Sequence[str] = ()) -> None:
    count, tied = len(ranking.scores), ranking.scores.count(max(ranking.scores))
    summary = f"{ranking.method} picks {_name(ranking.best, names)} of {count} candidates"
    summary += f" ({tied} tie for first)" if tied > 1 else ""
    if ranking.confidence is not None:
        summary += f", with confidence {ranking.confidence:.0%}"
    if ranking.abstained:
        summary = f"{ranking.method} abstains: its best has confidence {ranking.confidence:.0%}"
    _heading(ranking.id, names, summary)
    code = plain(ranking.code.strip("\n").rstrip())
    out().print()
    if out().is_terminal:
        from rich.syntax import Syntax  # slow to import

        theme = {"theme": "ansi_dark", "background_color": "default"}
        out().print(Syntax(code, ranking.language, word_wrap=True, **theme))  # type: ignore[arg-type]
    else:
        out().out(code)
    out().print()
    if ranking.diagnoses:
        out().print(_diagnoses_table(ranking, names))
        out().print()
    if ranking.patches:
        out().print(_patches_table(ranking, names))
        out().print()
        _show_base(ranking)
    elif ranking.groups:
        out().print(_groups_table(ranking, names))
        out().print()
    if judged := ranking.judgement:
        tokens = judged.prompt_tokens + judged.completion_tokens
        out().print(
            f"The judge, in {judged.requests} requests and {tokens:,} new tokens:", style="bold"
        )
        for each in judged.comparisons:
            pair = " and ".join(_name(candidate, names) for candidate in each.candidates)
            said = (
                "gave no clear verdict"
                if each.preferred is None
                else f"chose {_name(each.preferred, names)}"
            )
            out().print(plain(f"  between {pair}, {said}"))
        out().print()
    if wrong := ranking.wrong_tests:
        out().print(f"Generated tests judged wrong: {len(wrong)}", style="bold")
        for test in wrong[:_MEMBERS_NAMED]:
            out().print(f"  {plain(_brief(test, 120))}")
        out().print("  ...\n" if len(wrong) > _MEMBERS_NAMED else "")


def _diagnoses_table(ranking: Ranking, names: Sequence[str]) -> Table:
    leading = sorted(range(len(ranking.scores)), key=lambda i: -ranking.scores[i])[:_MEMBERS_NAMED]
    table = new_table("candidate", "score", "the ranker predicts")
    for candidate in leading:
        found = ranking.diagnoses[candidate]
        told = None if found.error else found.feedback
        parts = [found.error or found.fault, f"line {found.line}" if found.line else "", told]
        cells = _name(candidate, names), f"{found.probability:.0%}", ", ".join(filter(None, parts))
        table.add_row(*(Text(plain(_brief(cell, 200))) for cell in cells))
    return table


def _show_base(ranking: Ranking) -> None:
    if base := ranking.base:
        out().print(f"The base is {base.in_words()}.")
        out().print()
        if base.log:
            note(f"the logs are in {dirname(base.log)}")


def _patches_table(ranking: Ranking, names: Sequence[str]) -> Table:
    table = new_table("candidate", "run", "score", "fixed", "broken", "files", "lines", "why")
    table.columns[0].min_width = min(max(map(len, names), default=0), out().width // 4)
    for candidate in sorted(range(len(ranking.scores)), key=lambda i: -ranking.scores[i]):
        patch = ranking.patches[candidate]
        counts = (
            len(patch.fixed),
            len(patch.broken),
            patch.files,
            f"+{patch.added} -{patch.removed}",
        )
        why = "\n".join(_brief(reason, 200) for reason in patch.reasons)
        cells = (
            Text(plain(str(cell))) for cell in (f"{ranking.scores[candidate]:.2f}", *counts, why)
        )
        table.add_row(Text(plain(_name(candidate, names))), _cell(patch.state), *cells)
    return table


def _groups_table(ranking: Ranking, names: Sequence[str]) -> Table:
    groups = ranking.groups[: max(2, out().width // 22)]
    table = new_table("group", *(str(place) for place in range(1, len(groups) + 1)))

    def members(candidates: Sequence[int]) -> str:
        named = " ".join(_name(candidate, names) for candidate in candidates[:_MEMBERS_NAMED])
        return named + (f" ... ({len(candidates)})" if len(candidates) > _MEMBERS_NAMED else "")

    table.add_row("candidates", *(Text(plain(members(group.candidates))) for group in groups))
    if groups[0].passed is not None:
        table.add_row("tests passed", *(str(group.passed) for group in groups))
    table.add_row("score", *(f"{group.score:.4g}" for group in groups), end_section=True)
    for label in groups[0].outcomes:
        cells = list(map(_cell, _differences([group.outcomes[label] for group in groups], 60)))
        if len({cell.plain for cell in cells}) > 1:
            table.add_row(Text(plain(_brief(label, 120))), *cells)
    return table


def _differences(texts: Sequence[str], length: int) -> list[str]:
    """Shortened. If that would make them look alike, it is from where they part."""
    short = [_brief(text, length) for text in texts]
    if len(set(short)) == len(set(texts)):
        return short
    alike = [[commonprefix([a, b]) for b in texts if b != a] for a in texts]  # noqa: RUF071
    starts = [max(map(len, prefixes)) - length // 3 for prefixes in alike]
    return [
        _brief(f"...{text[start:]}" if start > 0 else text, length)
        for text, start in zip(texts, starts, strict=True)
    ]


def _brief(text: str, length: int) -> str:
    return shorten(text.replace("\n", " "), length)


def _detail(verdict: Verdict) -> str:
    parts = [
        f"test {verdict.test}" if verdict.test is not None else "",
        f"gave {verdict.value}" if verdict.value and verdict.status == "wrong" else "",
        f"expected {verdict.expected}" if verdict.expected else "",
        f"line {verdict.line}" if verdict.line else "",
        ": ".join(filter(None, [verdict.error, verdict.message])),
        "" if verdict.isolated else "not isolated",
    ]
    return _brief(", ".join(filter(None, parts)), 200)


def show_grading(grading: Grading, names: Sequence[str] = ()) -> None:
    counts = Counter(verdict.status for verdict in grading.verdicts)
    others = ", ".join(f"{n} {status}" for status, n in counts.most_common() if status != "pass")
    summary = f"{counts['pass']} of {len(grading.verdicts)} pass" + (
        f" ({others})" if others else ""
    )
    _heading(grading.id, names, summary)
    if names or len(grading.verdicts) <= _MOST_VERDICTS_LISTED:
        table = new_table("candidate", "verdict", "fault", "first failure")
        for index, verdict in enumerate(grading.verdicts):
            name = Text(plain(_name(index, names)))
            table.add_row(name, _cell(verdict.status), verdict.fault, Text(plain(_detail(verdict))))
        out().print(table)
        out().print()


def _confidence_in_words(found: Mapping[str, float]) -> str:
    words = (
        f"calibration error {found['calibration_error']:.3f}; "
        f"right on {found['accuracy_at_half']:.1%} of its more confident half"
    )
    if "coverage" in found:
        words += f"; answers {found['coverage']:.1%}"
    if "accuracy_when_answering" in found:
        words += f", and is right on {found['accuracy_when_answering']:.1%} of those"
    return words


def show_evaluation(evaluation: Evaluation) -> None:
    metrics = [m for m in evaluation.methods["random"] if not m.startswith("exec") or m == "exec@1"]
    table = new_table("method", "pass@1 (95%)", "over random (95%)", *metrics[1:])
    for name, figures in evaluation.methods.items():
        low, high = evaluation.intervals[name]["pass@1"]
        gain = ""
        if name != "random":
            least, most = evaluation.gain_intervals[name]["pass@1"]
            mean = evaluation.gains[name]["pass@1"]
            gain = f"{100 * mean:+.1f} ({100 * least:+.1f}, {100 * most:+.1f})"
        first, *rest = (f"{100 * figures[metric]:.1f}" for metric in metrics)
        table.add_row(Text(name), f"{first} ({100 * low:.1f}, {100 * high:.1f})", gain, *rest)
    out().print(table)
    for name, found in evaluation.confidence.items():
        out().print(f"\n{plain(name)}: {_confidence_in_words(found)}")
    settings = evaluation.settings
    out().print(
        f"\n{evaluation.problems} problems, in percent; {settings['timeout']:g} s a test, "
        f"{settings['memory'] >> 20} MB, seed {settings['seed']}",
        style="dim",
    )
