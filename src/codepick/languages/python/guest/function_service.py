"""Hosts one function candidate: it receives arguments and returns values, and learns no verdict."""

from __future__ import annotations

import operator
import sys
from collections import ChainMap
from types import CodeType, CoroutineType, ModuleType
from typing import Any

from ....sandbox.guest import tasks
from ....sandbox.guest.channel import Channel, rehearsal, start_clock, to_text
from ...values.guest import codec, faults, object_codec, object_graphs
from ...values.guest.codec import CONTAINERS, decoder, dumps, dumps_call
from . import aliasing, in_process, lossy_copies, printing
from .process_state import (
    RECURSION_LIMIT,
    StateSnapshot,
    import_all,
    library_state,
    reset_library_state,
)
from .process_state import warm_up_library as warm_up_library
from .test_runner import BOUND_METHOD

MODULE_NAME = object_codec.CANDIDATE_MODULE
_DEEPEST_DESCRIBED = 40
_ITEM_METHODS = ("__getitem__", "__setitem__", "__missing__")
_ENVELOPE_BRACKETS = dumps_call([], {}).count("[")


async def _anext(iterator: Any) -> Any:
    return await iterator.__anext__()


def _restore_generators(_: object, python: Any, numpy: Any) -> None:
    if python and (random := sys.modules.get("random")):
        random.setstate(python)
    if numpy and (random := sys.modules.get("numpy.random")):
        random.set_state(numpy)


_OPERATIONS: dict[str, Any] = {
    "getattr": getattr,
    "setattr": setattr,
    "getitem": operator.getitem,
    "setitem": operator.setitem,
    "eq": operator.eq,
    "get": lambda value: value,
    "contents": lambda value: value,
    "seed": _restore_generators,
    "aiter": lambda iterable: iterable.__aiter__(),
    "anext": _anext,
    **{f.__name__: f for f in (bool, len, iter, next, str, repr, int, float, abs)},
}


def _links(value: Any, before: aliasing.Places) -> str:
    try:
        found = aliasing.links(value, before)
    except RecursionError:
        return "[]"
    return to_text(found) if found else "[]"


def _extended_container(kind: type) -> str | None:
    """The built-in container that this class extends, if it adds methods that a copy lacks."""
    own = vars(kind) if kind.__module__ == MODULE_NAME else ()
    if any(name in _ITEM_METHODS or not name.startswith("_") for name in own):
        return next((name for name, base in CONTAINERS.items() if issubclass(kind, base)), None)
    return None


class LoadedProgram:
    def __init__(self) -> None:
        self.spec: dict[str, Any] = {}
        self._code: list[CodeType] = []
        self._names: Any = {}
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._describing: set[int] = set()
        self._tangled = self._awaiting = False
        self._loop: Any = None
        self._decode = decoder(
            handle=lambda payload: self._objects[payload[0]],
            member=lambda payload: object_codec.rebuild_member(self._class(payload[0]), payload[1]),
            record=lambda payload: object_codec.rebuild_record(self._class(payload[0]), payload[1]),
            graph=lambda payload: payload[1],
            object=lambda payload: self._object_graph().copy(payload),
            state=lambda payload: self._object_graph().update(payload),
        )
        self._graph: object_graphs.ObjectGraph | None = None
        self._recording: printing.Recording | None = None
        self._module = ModuleType(MODULE_NAME)
        self._snapshot: StateSnapshot | None = None
        self.spent = False
        self.load_failure = ""
        self._notes: list[str] = []
        self._exchanged: list[Any] = []
        self._set_up: dict[str, Any] = {}
        self._library_state: object = None

    def watch(self) -> None:
        """Take a snapshot to check against, for a program that could have side effects."""
        try:
            self.import_absent()
        except ImportError:
            return  # none of the program will run
        tasks.watch()
        if self.spec["watched"] is not None:
            self._snapshot = StateSnapshot(self.spec["watched"])

    def import_absent(self) -> None:
        if absent := self.spec["absent"]:
            package, line = absent
            exec(faults.compiled("\n" * (line - 1) + f"import {package}"), {})

    def load(self) -> None:
        if not self._code:
            self.import_absent()
            self._code = [faults.compiled(self.spec["code"])]
            if self.spec["setup"]:
                self._code.insert(0, faults.compiled(self.spec["setup"], "<setup>"))
        if self.spec["seeded"]:
            reset_library_state()
            self._library_state = library_state()
        if self._objects:
            self._objects, self._numbers, self._tangled = [], {}, False
        if self._loop:
            self._end_loop()
        if self._recording:
            self._end_recording()
        self._graph = None
        self._module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
        self._names = vars(self._module)
        if len(self._code) > 1:
            exec(self._code[0], self._names)
            self._set_up = dict(self._names)
        exec(self._code[-1], self._names)
        if BOUND_METHOD in self._names:
            self._names = ChainMap({self.spec["entry"]: self._names[BOUND_METHOD]}, self._names)

    def check_state(self) -> None:
        if self._snapshot:
            if self._loop:
                self._end_loop()
            start_clock(0)
            sys.modules.pop(MODULE_NAME, None)
            if not self._snapshot.is_clean():
                self.spent = True
                self._notes.append(lossy_copies.SIDE_EFFECT)

    def noted(self, line: str) -> str:
        if self._library_state and self._library_state != library_state():
            self._notes.append(lossy_copies.SIDE_EFFECT)
        if not self._notes:
            return line
        notes, self._notes = self._notes, []
        return f"{line}\t{' '.join(sorted(set(notes)))}"

    def check_references(self) -> None:
        exchanged, self._exchanged = self._exchanged, []
        if exchanged and lossy_copies.is_kept(exchanged, self._objects):
            self._notes.append(lossy_copies.KEPT)

    def perform(self, operation: str, target: str | int, arguments: str) -> str:
        """One step of a test, on a top-level name or on an object that was handed out earlier."""
        subject = self._objects[target] if isinstance(target, int) else self._names[target]
        if self._graph:
            self._graph.begin_message()
        given = self._decode(arguments)
        args, kwargs = given[0], given[1]
        received = self._graph.updated if self._graph else []
        holds_containers = arguments.count("[") > _ENVELOPE_BRACKETS or "bytearray" in arguments
        before = aliasing.places(given) if holds_containers else {}
        if received or (before and ('{"record"' in arguments or '{"member"' in arguments)):
            arguments = self._encode(given)  # as this side writes them, to compare with later
        try:
            if operation == "call":
                result = subject(*args, **kwargs) if kwargs else subject(*args)
            elif operation == "record":
                self._recording, result = printing.Recording(**kwargs), None
            elif operation == "recorded":
                result = self._end_recording()
            else:
                result = _OPERATIONS[operation](subject, *args)
        except BaseException:
            if before and self._changes(given, arguments, before, received) != "null":
                self._notes.append(lossy_copies.COPIED)
            raise
        if type(result) is CoroutineType:
            result = self._await(result)
            value = f'{{"awaited":{self._encode(result)}}}'
        elif type(result) is subject and (base := _extended_container(subject)):
            value = to_text({"handle": [self._number(result), subject.__name__, base]})
        else:
            value = self._encode(result)
        changes = self._changes(given, arguments, before, received) if before else "null"
        nested = value[0] in "[{" and (before or value.count("[") > 1)
        links = _links(result, before) if nested else "[]"
        if codec.uncommon:
            self._notes += lossy_copies.notes_on_values()
        if nested and '{"array"' in arguments and lossy_copies.shares_memory(result, before):
            self._notes.append(lossy_copies.COPIED)
        self._exchanged = [given, result] if before or value[0] in "[{" else []
        if changes == "null" and links == "[]":
            return f'["ok",{value}]'
        return f'["ok",{value},{changes},{links}]'

    def _encode(self, value: Any) -> str:
        if self._graph:
            self._graph.begin_message()
        return dumps(value, self._keep)

    def _changes(
        self, given: Any, arguments: str, before: aliasing.Places, received: list[Any]
    ) -> str:
        try:
            # Frames are slow to decode, and have no one truth value to compare to.
            if not received and '{"pd.' not in arguments and given == self._decode(arguments):
                return "null"
        except Exception:
            pass  # nor have arrays
        if (after := self._encode(given)) == arguments:
            return "null"
        # The test may still hold a node that the arguments no longer lead to.
        others = self._graph and self._graph.unwritten(received)
        detached = f",{dumps(others, self._keep)}" if others else ""
        return f"[{after},{_links(given, before)}{detached}]"

    def _end_recording(self) -> list[Any]:
        recording, self._recording = self._recording, None
        return recording.end() if recording else []

    def _object_graph(self) -> object_graphs.ObjectGraph:
        self._graph = self._graph or object_graphs.ObjectGraph(-1, self._travels, self._given_class)
        return self._graph

    def _travels(self, kind: type) -> bool:
        name = kind.__name__
        is_known = name in self.spec["classes"] or name in self._object_graph().classes
        return is_known and kind.__module__ == MODULE_NAME and object_graphs.is_linked(kind)

    def _given_class(self, name: str) -> type:
        """The program's own version of the class, or else the task's, or else one with no code."""
        found = self._names.get(name)
        if not isinstance(found, type) and name in self.spec["classes"]:
            names = {"__name__": MODULE_NAME}
            exec(faults.compiled(self.spec["helpers"], "<prompt>"), names)
            found = names[name]
        return found if isinstance(found, type) else type(name, (), {"__module__": MODULE_NAME})

    def _class(self, name: str) -> Any:
        return object_codec.loaded_class(name) or self._names[name.rpartition(":")[2]]

    def _await(self, coroutine: Any) -> Any:
        """One loop serves all the steps of a test, as it would in the test's own process."""
        self._awaiting = True
        if asyncio := sys.modules.get("asyncio"):
            self._loop = self._loop or asyncio.new_event_loop()
            result = self._loop.run_until_complete(coroutine)
        else:
            try:
                while True:
                    coroutine.send(None)
            except StopIteration as finished:
                result = finished.value
        self._awaiting = False
        return result

    def _end_loop(self) -> None:
        loop, self._loop = self._loop, None
        loop.close()

    def _number(self, value: Any) -> int:
        number = self._numbers.setdefault(id(value), len(self._objects))
        if number == len(self._objects):
            self._objects.append(value)
        return number

    def _keep(self, value: Any) -> Any:
        """Encodes an object as a number that refers to it here, with its state if that is known."""
        if self._graph or self.spec["classes"]:
            if copied := self._object_graph().describe(value, self._keep):
                return copied
        number = self._number(value)
        name, shared = type(value).__name__, self.spec["shared"]
        self._tangled |= number in self._describing
        described = None
        if number not in self._describing:
            # The candidate's own classes are described only so that its values can be compared.
            simple = not self._tangled and len(self._describing) < _DEEPEST_DESCRIBED
            known = object_codec.Everything() if simple and name != self.spec["entry"] else shared
            self._describing.add(number)
            try:
                described = object_codec.describe(value, known, self._keep)
            finally:
                self._describing.discard(number)
        if described is None:
            return {"handle": [number, name]}
        [payload] = described.values()
        payload.append(number)
        return described

    def attempt(self, step: list[Any], *, fresh: bool) -> str:
        try:
            if fresh:
                self.load()
        except BaseException as error:
            self.load_failure = self._failure(error, catchable=False)
            return self.load_failure
        if isinstance(step[1], str) and step[1] not in self._names:
            return self._failure(NameError(f"name {step[1]!r} is not defined"), catchable=False)
        try:
            return self.perform(*step)
        except BaseException as error:
            return self._failure(error)

    def run_in_process(self, test: dict[str, Any]) -> str:
        """Runs a test beside the program, which could therefore forge this verdict."""
        self.spent = True
        run = in_process.InProcessRun(test, self.spec["entry"], self._decode)
        try:
            self.load()
            run.run(self._module, self._set_up)
        except BaseException as error:
            return f"{self._failure(error)[:-1]},{to_text(run.operands.of_failure(error))}]"
        return to_text(["ok", test["password"]])

    def _failure(self, error: BaseException, *, catchable: bool = True) -> str:
        fault = faults.describe(error)
        if catchable and not lossy_copies.survives_copying(error):
            self._notes.append(lossy_copies.COPIED)
        self.spent |= fault[0] == "memory"
        if self._awaiting:
            self._awaiting, fault = False, (*fault[:4], f"{fault[4]} {faults.AWAITED}")
        return to_text(fault if catchable else (*fault[:-1], ""))


_WARM_UP = faults.compiled(
    "from typing import List\ndef f(x: List[int], y): return [x[0] / y, (y,)]"
)
# Made before the fork, since a child pays for each page that making one would touch.
_UNUSED = LoadedProgram()


_WARM_UP_SPEC = {
    "code": _WARM_UP,
    "setup": "",
    "absent": None,
    "shared": [],
    "classes": [],
    "imports": [],
    "seeded": False,
    "self_contained": True,
}
_WARM_UP_CALLS = [("call", "f", dumps_call([[1], divisor], {})) for divisor in (0, 1)]


def warm_up() -> None:
    """Serves a program of our own, over a line that leads back here."""
    sys.setrecursionlimit(RECURSION_LIMIT)
    with rehearsal(_WARM_UP_SPEC, ("calls", 0, _WARM_UP_CALLS)) as channel:
        _answer(channel, _begin(channel, LoadedProgram()))
    del sys.modules[MODULE_NAME]


def serve(channel: Channel) -> None:
    program = _begin(channel, _UNUSED)
    while True:
        _answer(channel, program)


def _begin(channel: Channel, program: LoadedProgram) -> LoadedProgram:
    spec = program.spec = channel.receive()
    codec.uncommon.clear()  # of what the worker was warmed up with
    if spec["imports"] or not spec["self_contained"]:
        start_clock(spec["import_seconds"])
        import_all(spec["imports"])
        if not spec["self_contained"]:
            program.watch()
        start_clock(0)
        channel.finish()
    return program


def _answer(channel: Channel, program: LoadedProgram) -> None:
    verb, limit, payload = channel.receive()
    if verb == "calls":
        for done, step in enumerate(payload, 1):
            start_clock(limit)
            line = program.attempt(step, fresh=True)
            if program.load_failure:
                for _ in payload[done - 1 :]:
                    channel.reply_line(program.load_failure)
                program.spent = True
                break
            if not program.spec["self_contained"]:
                program.check_state()
            channel.reply_line(program.noted(line))
            if program.spent:
                break
        start_clock(0)
    elif verb == "end":
        program.check_state()
    else:
        # One clock runs through all the steps of a test.
        if verb != "next":
            start_clock(limit)
        if verb == "in-process":
            channel.reply_line(program.run_in_process(payload))
        else:
            line = program.attempt(payload, fresh=verb == "first")
            program.check_references()
            channel.reply_line(program.noted(line))
    channel.finish(spent=program.spent)
