"""Coder-Reviewer under its paper's conditions: one model writes 25 samples, and scores them.

Scores go to codepick's cache as they come, so the script resumes.
"""

from math import comb
from pathlib import Path

import numpy as np
from common import machine, parser
from own_samples import DTYPE, MODEL, with_work
from ranker_data import OWN, Data, gain, row

from codepick.models import LocalModel

POOL, SAMPLES = f"humaneval{OWN}", 25
NAMES = {"coder": "Coder", "reviewer": "Reviewer", "coder-reviewer": "Coder-Reviewer"}
PLOT = Path(__file__).parents[1] / "docs" / "coder-reviewer.svg"


def by_count(passes, scores):
    """The exact mean pass@1 over all subsets of each size. Ties count as their mean."""
    scores = np.array(scores)
    ordered = [100 * passes[scores == score].mean() for score in sorted(scores, reverse=True)]
    return [
        sum(own * comb(len(scores) - 1 - place, count - 1) for place, own in enumerate(ordered))
        / comb(len(scores), count)
        for count in np.minimum(np.arange(1, SAMPLES + 1), len(scores))
    ]


def curves(data, graded, method, scorer):
    rankings = data.rankings(POOL, graded, method, scorer=scorer, workers=1)
    passes = (each.outcomes[0] for each in graded)
    pairs = zip(passes, rankings, strict=True)
    return np.array([by_count(own, r.scores if r else np.zeros(len(own))) for own, r in pairs])


def plot(found):
    import matplotlib.figure

    matplotlib.rcParams.update({"svg.hashsalt": "codepick", "svg.fonttype": "none"})
    figure = matplotlib.figure.Figure(figsize=(8, 3.2), layout="constrained")
    for axes, reject in zip(figure.subplots(1, 2, sharey=True), ("false", "true"), strict=True):
        for method, name in NAMES.items():
            for normalize, style in (("false", "-"), ("true", ":")):
                label = name + ", normalised" * (normalize == "true")
                means, colour = found[method, normalize, reject].mean(0), [*NAMES].index(method)
                axes.plot(range(1, SAMPLES + 1), means, f"C{colour}{style}", label=label)
        title = f"{'With' if reject == 'true' else 'Without'} the filter of degenerate programs"
        axes.set(title=title, xlabel="samples", ylabel="pass@1, %" * (reject == "false"))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def main():
    given = with_work(parser(__doc__)).parse_args()
    data, scorer = Data(given.data, given.work), LocalModel(MODEL, chat=False, dtype=DTYPE)
    graded = data.test(POOL, SAMPLES)
    floor = np.array([each.picked()[0] for each in graded])
    oracle = 100 * np.mean([each.outcomes[0].any() for each in graded])
    print(f"{machine()}; {len(graded)} problems, random {floor.mean():.1f}, oracle {oracle:.1f}")
    found = {}
    row("Normalised", "Filter", "Coder", "Coder's best", "Coder-Reviewer", "Over Coder")
    for normalize in ("false", "true"):
        for reject in ("false", "true"):
            for method in NAMES:
                spelled = f"{method}:normalize={normalize}:reject={reject}"
                found[method, normalize, reject] = curves(data, graded, spelled, scorer)
            coder, both = (found[name, normalize, reject] for name in ("coder", "coder-reviewer"))
            best = f"{coder.mean(0).max():.1f} at {coder.mean(0).argmax() + 1}"
            last = coder[:, -1], both[:, -1]
            row(normalize, reject, last[0].mean(), best, last[1].mean(), gain(last[1], last[0]))
    plot(found)


if __name__ == "__main__":
    main()
