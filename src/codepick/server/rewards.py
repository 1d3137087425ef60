"""Rewards for a trainer on another machine. They come from the same code as they would there."""

from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..errors import InputError, cause_of
from ..formats.trainer_rows import from_json
from ..pipeline.engine import Engine
from ..pipeline.rewards import SENT_OPTIONS, Group, Marking
from ..settings import Settings
from .config import Config
from .requests import MOST_CANDIDATES, with_registered


class _Rollouts(BaseModel):
    prompt: str
    row: str = Field(description="The data set's columns, as JSON or in Python's notation.")
    texts: list[str] = Field(max_length=MOST_CANDIDATES)


class RewardsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    reward: Literal["hidden_tests", "agreement"]
    fractional: bool = False
    time_budget: float = Field(10, ge=0.01)
    options: dict[str, Any] = Field({}, description=f"Any of {', '.join(SENT_OPTIONS)}.")
    groups: list[_Rollouts] = Field(max_length=MOST_CANDIDATES)

    def settings(self, config: Config) -> Settings:
        for name in self.options.keys() - SENT_OPTIONS:
            raise InputError(f"options: {name} is the server's to set")
        asked, own = Settings.of({"strict": True, **self.options}), config.settings
        for name in ("timeout", "memory"):
            if getattr(asked, name) > getattr(own, name):
                raise InputError(f"{name} is over the server's own --{name}, {getattr(own, name)}")
        if own.strict and not asked.strict:
            raise InputError("this server is strict")
        return own.but(**asked.model_dump(include=set(SENT_OPTIONS)))

    def marks(self, engine: Engine, config: Config) -> list[dict[str, Any]]:
        marking = Marking(self.reward, self.fractional, self.time_budget)
        groups = []
        for each in self.groups:
            if not isinstance(row := from_json(each.row), dict):
                raise InputError("groups: a row is an object")
            groups.append(Group(each.prompt, row, each.texts))
        work = partial(marking.of, engine=engine, resolve=partial(with_registered, config=config))
        return [
            {
                "marks": [{"error": cause_of(m)} if isinstance(m, Exception) else m for m in marks],
                "warnings": warnings,
            }
            for marks, warnings in engine.stream(work, groups)
        ]
