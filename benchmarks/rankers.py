"""Trains the ready rankers, and scores them on problems and generators that they have not seen.

`validation` compares recipes without touching a test pool. `functions` scores CodeRanker and RankEF
on HumanEval, `others` scores LEVER and the ranker for SQL, and `speed` times one ranking. `ship`
copies the first seed's rankers into the package. Rankers are kept in --work and the backbone's
output in the cache, so the script resumes.
"""

import json
import pickle
import shutil
import time
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import ranker_data as sources
from common import machine, parser
from own_samples import with_work
from ranker_data import HUMANEVAL, OWN, Data, gain, row

import codepick
from codepick.pipeline.engine import Engine
from codepick.problem import Task
from codepick.rankers import saved
from codepick.rankers.hyperparameters import SURPRISAL_DEFAULTS
from codepick.rankers.inputs import continuing_input
from codepick.settings import Settings

SEEDS, STRATEGIES = range(3), ("hard", "soft", "intermediate")
SURPRISAL = {"surprisal": True, "mutants": 2, "steps": 260, "checkpoints": 1}
HEADS = {
    "backbone": "answerdotai/ModernBERT-base",
    "revision": "8949b909ec900327062f0ebf497f51aef5e6f0c8",
    "layers": 3,
    "frozen_layers": 3,
    "pooling": "mean",
    "comments": False,
    "head_width": 16,
    "max_length": 192,
    "task_length": 32,
    "gold": False,
    "samples": 6,
    "balance": True,
    "batch_size": 16,
    "steps": 500,
    "checkpoints": 5,
    "learning_rate": 3e-3,
    "weight_decay": 1.0,
    "ranking_weight": 1.0,
}
RECIPES = {
    "coderanker-function": (sources.FUNCTIONS, SURPRISAL),
    "rankef-function": (sources.FUNCTIONS, SURPRISAL),
    "lever-function": (sources.FUNCTIONS_WITH_TESTS, HEADS | {"mutants": 1}),
    "coderanker-sql": (sources.QUERIES, HEADS | {"max_length": 128}),
    "lever-sql": (sources.QUERIES, HEADS | {"max_length": 128}),
    "lever-script": (sources.SCRIPTS, HEADS | {"task_length": 64}),
}
UNSHIPPED = "coderanker-sql"
"""It does not clearly beat a random pick on a generator that it has not seen."""
# The rankers share what their backbone has read, as long as that fits in its memory.
READ_TOGETHER = 60


def untrained(problem):
    """The backbone's mean log-probability, with visibly broken programs last."""
    from codepick.rankers.torch.reader import reader_of

    kind = Engine(Settings(cache=False)).kind(Task.of(problem))
    programs = (kind.extract(candidate.text) for candidate in problem.candidates)
    shown = [continuing_input(kind, program, comments=False)[0] for program in programs]
    reader = reader_of(SURPRISAL_DEFAULTS["backbone"], SURPRISAL_DEFAULTS["revision"], 512)
    means = np.array([-float(each.values[:, 0].float().mean()) for each in reader.read(shown)])
    lengths = [sum(map(len, one.lines)) for one in shown]
    return means, means - 100 * np.array([sum(one.flaws) for one in shown]), np.log1p(lengths)


def correlation(scores, lengths):
    """Within problems, between the ranks of the scores and the log of the length."""
    ranks = ((np.array(own)[:, None] > own).mean(1) for own in scores)
    centred = (np.concatenate([own - own.mean() for own in side]) for side in (ranks, lengths))
    return f"{np.corrcoef(*centred)[0, 1]:+.2f}"


def feedback_figures(ranked):
    """Of programs that parse, since the parser tells of the others.

    Lines are counted from the prompt's end, where guessing the commonest does best.
    """
    found = [
        (verdict, said, graded.problem.prompt.rstrip().count("\n"))
        for graded, ranking in ranked
        if ranking
        for verdict, said in zip(graded.verdicts, ranking.diagnoses, strict=True)
        if verdict.fault != "syntax-error"
    ]
    raises = np.array([verdict.status == "error" for verdict, _, _ in found])
    is_named = np.array([bool(said.error) for _, said, _ in found])
    if not is_named.any():
        return ["it names no error"]
    cells = [100 * share.mean() for share in (raises, raises[is_named], is_named[raises])]
    both = [found[at] for at in np.flatnonzero(raises & is_named)]
    errors = [(verdict.error, said.error) for verdict, said, _ in both]
    lines = [(v.line - head, (said.line or 0) - head) for v, said, head in both if v.line]
    for pairs in (errors, lines):
        commonest = max(Counter(truth for truth, _ in pairs).values())
        cells += [100 * np.mean([a == b for a, b in pairs]), 100 * commonest / len(pairs)]
    return cells


class Study:
    def __init__(self, data, work):
        self.data, self.work = data, work

    def ranker(self, name, seed=0, **changes):
        folder = self.work / "-".join([name, *(f"{k}={v}" for k, v in changes.items()), str(seed)])
        if not (folder / saved.DESCRIPTION).exists():
            own, options = RECIPES[name]
            pools, validation = self.data.training(own)
            options = options | changes | {"seed": seed, "overwrite": True}
            codepick.train(name.partition("-")[0], pools, folder, validate=validation, **options)
        return folder

    def function_rankers(self):
        found = {"coderanker": [self.ranker("coderanker-function", seed) for seed in SEEDS]}
        for way in STRATEGIES:
            found[way] = [self.ranker("rankef-function", seed, strategy=way) for seed in SEEDS]
        return found

    def validation(self):
        row("Ranker", "pass@1", "Random", "Pairs in order")
        for name, folders in self.function_rankers().items():
            abouts = [saved.open_ranker(folder).description for folder in folders]
            best = [next(h for h in a.history if h["step"] == a.chosen_step) for a in abouts]
            row(name, *(100 * np.mean([h[n] for h in best]) for n in ("pass@1", "random", "pairs")))

    def functions(self):
        for pool in HUMANEVAL:
            graded, rankings, plain = self.data.test(pool), defaultdict(list), []
            for start in range(0, len(graded), READ_TOGETHER):
                some = graded[start : start + READ_TOGETHER]
                for name, folders in self.function_rankers().items():
                    method = name if name == "coderanker" else "rankef"
                    for seed, folder in enumerate(folders):
                        found = self.data.rankings(pool, some, method, 2, ranker=folder)
                        rankings[name, seed] += found
                if not (kept := self.work / f"untrained-{pool}-{start}.pickle").exists():
                    own = [untrained(g.problem) if g.is_mixed(2) else None for g in some]
                    kept.write_bytes(pickle.dumps(own))
                plain += pickle.loads(kept.read_bytes())
            self._report(pool, graded, rankings, plain)

    def _report(self, pool, graded, rankings, plain):
        scores = {
            "log-probability": [[own and list(own[0]) for own in plain]],
            "and flags": [[own and list(own[1]) for own in plain]],
        }
        for (name, _), found in rankings.items():
            scores.setdefault(name, []).append([own and own.scores for own in found])
        floor, lengths = np.array([g.picked() for g in graded]), [own[2] for own in plain if own]
        print(f"\n{pool}: random {floor[:, 0].mean():.1f}, exec@1 {floor[:, 1].mean():.1f}")
        row("Ranker", "pass@1", "Over random", "exec@1", "Length", "Seeds", "Over untrained", "Over CodeRanker")  # fmt: skip
        means = {}
        for name, seeds in scores.items():
            each = np.array(
                [[g.picked(s) for g, s in zip(graded, own, strict=True)] for own in seeds]
            )
            own = means[name] = each.mean(0)
            gains = [gain(own[:, metric], floor[:, metric]) for metric in (0, 1)]
            spread = " ".join(f"{figure:.1f}" for figure in each[:, :, 0].mean(1))
            beside = [gain(own[:, 0], means.get(n, own)[:, 0]) for n in ("and flags", "coderanker")]
            length = correlation([s for s in seeds[0] if s], lengths)
            row(name, own[:, 0].mean(), *gains, length, spread, *beside)
        if pool == HUMANEVAL[0]:
            row("Strategy", "All that raise", "Of those it names", "Of those that raise, it names", "Error", "Commonest", "Line", "Commonest")  # fmt: skip
            for name in STRATEGIES:
                seeds = [list(zip(graded, rankings[name, seed], strict=True)) for seed in SEEDS]
                row(name, *feedback_figures([pair for own in seeds for pair in own]))
                row(f"{name}, first seed", *feedback_figures(seeds[0]))

    def others(self):
        """The ready ones, on generators that they have not seen, and on GSM8K."""
        row("Pool", "LEVER", "Over random", "Over errors pruned", "Over `vote`")
        for pool in [*HUMANEVAL, "spider-chatgpt", "gsm8k-codex", "ds1000-mixed"]:
            self._beside(pool, 20, "lever", "random", "random:executable=true", "vote")
        likeliest = "coder:normalize=true:reject=false:executable=true"
        row("Pool", "LEVER", "Over random", "Over the likeliest that runs", "Over `prior=share`")
        self._beside(f"humaneval{OWN}", 25, "lever", "random", likeliest, "lever:prior=share")
        row("Pool", "CodeRanker", "Over random")
        self._beside("spider-chatgpt", 20, "coderanker", "random", ranker=self.ranker(UNSHIPPED))

    def _beside(self, pool, samples, *methods, **options):
        graded = self.data.test(pool, samples)
        own, *others = (self.data.figures(pool, graded, m, **options)[:, 0] for m in methods)
        row(f"`{pool}`", own.mean(), *(gain(own, other) for other in others))

    def speed(self):
        """Each method has problems of its own, since the backbone remembers what it has read."""
        problems = [each.problem for each in self.data.test(HUMANEVAL[0])]
        for number, method in enumerate(("coderanker", "rankef", "lever")):
            seconds = []
            for problem in problems[number::15]:
                start = time.perf_counter()
                codepick.rank(problem, method=method, cache=False, timeout=0.1)
                seconds.append(time.perf_counter() - start)
            low, middle, high = np.percentile(seconds[1:], [0, 50, 100])
            print(f"{method}: {middle:.2f} s ({low:.2f} to {high:.2f}) of {len(seconds) - 1}")

    def ship(self, *names):
        for name in names or RECIPES.keys() - {UNSHIPPED}:
            changes = {"strategy": "hard"} if name.startswith("rankef") else {}
            target = Path(saved.__file__).with_name(saved.READY) / name
            shutil.copytree(self.ranker(name, **changes), target, dirs_exist_ok=True)
            about = json.loads((target / saved.DESCRIPTION).read_text())
            about["pools"] = list(RECIPES[name][0].pools)
            (target / saved.DESCRIPTION).write_text(json.dumps(about) + "\n")


def main():
    flags = with_work(parser(__doc__))
    flags.add_argument("part", choices=["validation", "functions", "others", "speed", "ship"])
    flags.add_argument("names", nargs="*", help=f"to ship: any of {', '.join(RECIPES)}, or all")
    given = flags.parse_args()
    warnings.simplefilter("ignore", codepick.CodepickWarning)
    print(machine())
    getattr(Study(Data(given.data, given.work), given.work), given.part)(*given.names)


if __name__ == "__main__":
    main()
