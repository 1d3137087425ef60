"""Lays out the report's line charts. The template draws them as SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Point = tuple[float, float]
WIDTH, HEIGHT = 400, 260
LEFT, RIGHT, TOP, BOTTOM = 40, WIDTH - 16, 10, HEIGHT - 40
_LEAST_TICK_GAP = 24


@dataclass(frozen=True)
class Line:
    name: str
    points: list[tuple[float, float, str]]
    """Where each is drawn, and its figures in words."""


@dataclass(frozen=True)
class Chart:
    x_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[Line]


def of_counts(x_title: str, series: Mapping[str, Sequence[Point]]) -> Chart:
    """Counts are spaced by their logarithm, since each further one adds less."""
    counts = sorted({x for points in series.values() for x, _ in points})
    return _chart(x_title, series, counts, math.log1p, lambda x: f"{x:g}")


def of_shares(x_title: str, series: Mapping[str, Sequence[Point]]) -> Chart:
    return _chart(x_title, series, [0, 0.25, 0.5, 0.75, 1], float, lambda x: f"{x:.0%}")


def _share(estimate: float) -> float:
    return min(max(estimate, 0), 1)


def _chart(
    x_title: str,
    series: Mapping[str, Sequence[Point]],
    x_ticks: Sequence[float],
    scale: Callable[[float], float],
    name: Callable[[float], str],
) -> Chart:
    percents = [100 * _share(y) for points in series.values() for _, y in points]
    step = next(s for s in (1, 2, 5, 10, 20) if max(percents) - min(percents) <= 5 * s)
    low = min(step * math.floor(min(percents) / step), 100 - step)
    high = max(step * math.ceil(round(max(percents) / step, 6)), low + step)
    start, span = scale(x_ticks[0]), scale(x_ticks[-1]) - scale(x_ticks[0]) or 1

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (scale(x) - start) / span, 1)

    def up(percent: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (percent - low) / (high - low), 1)

    ticks: list[tuple[float, str]] = []
    for x in reversed(x_ticks):
        if not ticks or ticks[-1][0] - across(x) >= _LEAST_TICK_GAP:
            ticks.append((across(x), name(x)))
    return Chart(
        x_title,
        ticks,
        [(up(percent), f"{percent}%") for percent in range(low, high + 1, step)],
        [
            Line(
                label, [(across(x), up(100 * _share(y)), f"{name(x)}: {y:.1%}") for x, y in points]
            )
            for label, points in series.items()
        ],
    )
