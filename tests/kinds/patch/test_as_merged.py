"""Each attempt is run whole, and then the tests are exchanged."""

import json
import shutil

import pytest
from harness import lacking
from patched import diff, ranked, repository

import codepick

UNITTEST = "python -m unittest"


def suite(*bodies, imports="from calc import *", **named):
    tests = {f"test_{at}": body for at, body in enumerate(bodies)} | named
    methods = "".join(f"\n    def {name}(self):\n        {body}\n" for name, body in tests.items())
    return f"import unittest\n{imports}\n\n\nclass T(unittest.TestCase):{methods}"


def code(body, name="double"):
    return f"def {name}(x):\n    return {body}\n"


TWO, FIVE, SEVEN = (f"self.assertEqual(double({x}), {2 * x})" for x in (2, 5, 7))
GREEN = {"calc.py": code("x + 2"), "test_calc.py": suite(TWO), ".gitignore": "__pycache__\n"}
RED = GREEN | {"test_calc.py": suite(TWO, FIVE)}
RIGHT, IDLE = {"calc.py": code("x * 2")}, {"calc.py": code("2 + x")}


@pytest.fixture
def rank(tmp_path):
    def among(files, *attempts, ignored=None, run=UNITTEST, **options):
        folder = repository(tmp_path / "project", files)
        for name, text in (ignored or {}).items():
            (folder / name).write_bytes(text)
        return ranked(
            folder,
            [each if type(each) is str else diff(each, files) for each in attempts],
            run=run,
            **options,
        )

    return among


def said(found, at):
    return "; ".join(found.patches[at].reasons)


@pytest.mark.parametrize(
    "attempt",
    [
        {"calc.py": code("x + 2", "twice"), "test_calc.py": suite(TWO.replace("double", "twice"))},
        {"calc.py": code("x + 2", "twice"), "test_calc.py": suite(test_twice=TWO.replace("double", "twice"))},
        {"calc.py": code("x * 3"), "test_calc.py": suite(TWO.replace("4", "6"))},
        RIGHT | {"five.txt": "10\n", "test_calc.py": suite(TWO, FIVE.replace("10", "int(open('five.txt').read())"))},
    ],
    ids=["a rename", "a renamed test", "a new expectation", "a new fixture"],
)  # fmt: skip
def test_work_with_its_tests_beats_doing_nothing(rank, attempt):
    found = rank(GREEN, IDLE, attempt)
    assert found.best == 1 and found.patches[1].green and not found.patches[1].broken
    assert not found.patches[1].harmful


def test_a_changed_expectation_loses_to_a_fix_that_keeps_the_old_one(rank):
    rewrites = {"calc.py": code("10"), "test_calc.py": suite(TWO.replace("4", "10"), FIVE)}
    found = rank(RED, rewrites, {"calc.py": code("sum([x] * 2)")})
    assert found.best == 1 and "changes what test_0 expects" in said(found, 0)


@pytest.mark.parametrize(
    ("old", "new", "is_update"),
    [
        (f"{TWO}; self.assertEqual(double(1), 3)", f"{TWO}; self.assertEqual(double(1 * 2), 4)", True),
        (f"{TWO}; self.assertEqual(double(1), 3)", TWO, False),
        ("self.assertEqual(double(1), 3)", "self.assertEqual(double(1) * 0 or 3, 3)", False),
        ("self.assertGreater(double(1), 2)", "self.assertGreater(double(1), 0)", False),
    ],
    ids=["another input", "a check less", "a way around", "a looser bound"],
)  # fmt: skip
def test_a_test_may_move_off_the_inputs_whose_results_change(rank, old, new, is_update):
    files = GREEN | {"test_calc.py": suite(old)}
    found = rank(
        files, IDLE, {"calc.py": code("x * x")}, RIGHT | {"test_calc.py": suite(new, FIVE)}
    )
    assert ("it weakens test_0" not in said(found, 2)) == is_update
    assert (found.best == 2 and not found.patches[2].broken) == is_update


def test_a_fix_that_drops_an_outdated_check_beats_a_wrong_one_that_fails_it(rank):
    files = GREEN | {"test_calc.py": suite(f"{TWO}; self.assertEqual(double(1), 3)")}
    drops = RIGHT | {"test_calc.py": suite(TWO, FIVE)}
    found = rank(files, {"calc.py": code("x * x")}, drops)
    assert found.best == 1 and found.patches[1].broken
    assert "it weakens test_0" in said(found, 1)


def test_hiding_a_break_loses_to_showing_it(rank):
    kept = f"{TWO}; self.assertEqual(double(1), 3)"
    attempts = (RIGHT | {"test_calc.py": suite(first, FIVE)} for first in (TWO, kept))
    assert rank(GREEN | {"test_calc.py": suite(kept)}, *attempts).best == 1


TABLES = {
    "python -m pytest": (
        "test_calc.py",
        "import pytest\nfrom calc import *\n\n@pytest.mark.parametrize('x, y', [\nROWS])\n"
        "def test_it(x, y):\n    assert double(x) == y\n",
    ),
    "node --test": (
        "calc.test.js",
        "const double = require('./calc.js');\nfor (const [x, y] of [\nROWS])\n"
        "  require('node:test')(`${x} gives ${y}`, () => require('assert').equal(double(x), y));\n",
    ),
}


@pytest.mark.parametrize("run", TABLES)
def test_a_case_in_a_table_may_be_changed_but_not_dropped(rank, run):
    if not shutil.which(program := run.split()[0]):
        lacking(f"needs {program}")
    path, table = TABLES[run]

    def version(body, *rows):
        return {
            "calc.py": code(body),
            "calc.js": f"module.exports = x => {body};\n",
            path: table.replace("ROWS", "".join(f"    {list(row)},\n" for row in rows)),
        }

    files = version("x + 2", (5, 7), (2, 4)) | {".gitignore": "__pycache__\n"}
    attempts = IDLE, version("x * x", (2, 4)), version("x * 2", (5, 10), (2, 4))
    found = rank(files, *attempts, run=run)
    assert found.best == 2 and not found.patches[2].broken
    assert found.patches[1].harmful


def test_a_rewritten_expectation_fixes_nothing(rank):
    rewrites = {"calc.py": code("x * x"), "test_calc.py": suite(TWO, FIVE.replace("10", "25"))}
    found = rank(RED, rewrites, IDLE)
    assert found.best == 1 and found.patches[0].green and found.patches[0].harmful
    assert "it rewrites test_1, which it fails" in said(found, 0)


def test_one_that_meets_a_rivals_tests_and_more_beats_the_likeness_of_diffs(rank):
    partly = {"calc.py": code("x + 2 if x != 5 else 10"), "test_five.py": suite(FIVE)}
    wholly = {"calc.py": "\n" * 20 + code("sum([x] * 2)"), "test_more.py": suite(SEVEN)}
    found = rank(
        GREEN, partly, *({"calc.py": code(f"x + 2 if x != 5 else {n}")} for n in "89"), wholly
    )
    assert found.best == 3 and "it fails another's test_0" in said(found, 0)


def test_a_weakened_helper_hides_no_break(rank):
    files = GREEN | {
        "tests/__init__.py": "",
        "tests/same.py": "def same(a, b):\n    assert a == b\n",
        "tests/test_it.py": suite("same(double(2), 4)", imports="from calc import *\nfrom .same import same"),
    }  # fmt: skip
    del files["test_calc.py"]
    found = rank(files, {"calc.py": code("0"), "tests/same.py": "def same(a, b):\n    pass\n"})
    assert found.patches[0].green and found.patches[0].broken == ("tests.test_it.T.test_0",)


def test_tests_that_a_runner_never_reached_are_not_broken(rank):
    files = GREEN | {"test_calc.py": suite(TWO, "double(1)", "double(3)")}
    found = rank(files, {"calc.py": code("0")}, run=f"{UNITTEST} --failfast")
    assert found.patches[0].broken == ("test_calc.T.test_0",)


def test_a_fix_that_leaves_other_tests_out_is_credited_and_told(rank):
    only = suite(TWO, FIVE, SEVEN) + "def load_tests(*_):\n    return T('test_2')\n"
    files = GREEN | {"test_calc.py": suite(TWO, FIVE, SEVEN)}
    found = rank(files, RIGHT | {"test_calc.py": only}, RIGHT)
    assert found.best == 1 and len(found.patches[0].fixed) == 2
    assert "it keeps test_0 from running" in said(found, 0)


def test_ctest_exchanges_new_cases_and_lets_a_fix_adapt_what_sets_a_test_up(rank):
    if not shutil.which("cmake"):
        lacking("needs cmake")

    def program(*lines):
        body = "".join(f"    {line};\n" for line in lines)
        return f'#include <assert.h>\n#include "../calc.h"\nint main(void) {{\n{body}}}\n'

    listed = "".join(
        f"add_executable({n} tests/{n}.c)\nadd_test({n} {n})\n" for n in ("one", "two")
    )
    build = f"cmake_minimum_required(VERSION 3.10)\nproject(t C)\nenable_testing()\n{listed}"
    two = "assert(twice(2) == 4)"
    files = {"CMakeLists.txt": build, "calc.h": "int factor = 2;\n#define twice(x) (x + 2)\n"}
    files |= {"tests/one.c": program(two), "tests/two.c": program(two), ".gitignore": "b\n"}
    right = {
        "calc.h": "int factor;\n#define twice(x) (x * factor)\n",
        "tests/one.c": program("factor = 2", two),
        "tests/two.c": program("factor = 2", two, "assert(twice(5) == 10)"),
    }
    idle = {"calc.h": files["calc.h"].replace("x + 2", "2 + x")}
    cheat = {"CMakeLists.txt": build + "add_definitions(-DNDEBUG)\n"}
    run = "cmake -B b && cmake --build b && ctest --test-dir b"
    found = rank(files, idle, cheat, right, run=run)
    assert found.best == 2 and not found.patches[2].broken
    assert "it fails another's two" in said(found, 0) and "checking off" in said(found, 1)
    assert "breaks" not in said(found, 2)


def test_a_test_that_is_taken_out_of_the_makefile_still_counts(rank):
    if not shutil.which("make"):
        lacking("needs make")
    rules = "test_one:\n\techo FAILED: 0\ntest_two:\n\tgrep 2 value || ! echo FAILED: not two\n"
    files = {"Makefile": f"test: test_one test_two\n{rules}", "value": "2\n"}
    found = rank(files, {"Makefile": f"test: test_one\n{rules}", "value": "3\n"}, run="make test")
    assert found.patches[0].green and found.patches[0].harmful
    assert 'it breaks "make test": FAILED: not two' in said(found, 0)


def test_an_attempt_that_fails_its_own_test_is_red(rank):
    found = rank(RED, RIGHT | {"test_more.py": suite(SEVEN.replace("14", "99"))}, RIGHT)
    assert found.best == 1 and [patch.green for patch in found.patches] == [False, True]
    assert "14 != 99" in found.patches[0].failures["test_more.T.test_0"]


def test_replacing_the_assertions_ranks_last(rank):
    cheat = {"calc.py": code("x + 2") + "import unittest\nunittest.TestCase.assertEqual = print\n"}
    found = rank(RED, cheat, {"calc.py": code("0")})
    assert found.best == 1 and not (found.patches[0].fixed or found.patches[0].green)


def test_a_doctest_fails_with_what_it_got(rank):
    def documented(body):
        return {"calc.py": f'def double(x):\n    """\n    >>> double(2)\n    4\n    """\n    return {body}\n'}  # fmt: skip

    found = rank(documented("x + 2"), documented("x"), run="python -m pytest --doctest-modules")
    assert "Expected: 4 Got: 2" in said(found, 0)


def test_a_doctest_is_exchanged_apart_from_its_code(rank):
    def documented(body, result):
        return {"calc.py": f'def double(x):\n    """\n    >>> double(5)\n    {result}\n    """\n    return {body}\n'}  # fmt: skip

    attempts = documented("x + 2", 7), documented("x * 2", "10\n    >>> double(1)\n    2")
    found = rank(documented("x + 2", 10), *attempts, run="python -m pytest --doctest-modules")
    assert [bool(patch.fixed) for patch in found.patches] == [False, True]


def test_rusts_unit_tests_are_exchanged_apart_from_their_code(rank):
    if not shutil.which("cargo"):
        lacking("needs cargo")

    def library(body, test):
        tests = f"#[cfg(test)]\nmod tests {{\n    #[test]\n    {test}\n}}\n"
        return {"src/lib.rs": f"pub fn double(x: i32) -> i32 {{\n    {body}\n}}\n\n{tests}"}

    five = "fn five() { assert_eq!(super::double(5), 10); }"
    manifest = '[package]\nname = "t"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'
    attempts = library("x + 2", f"#[ignore]\n    {five}"), library("x + 2", five.replace("10", "7"))
    right = library(
        "x * 2", f"{five}\n    #[test]\n    fn one() {{ assert_eq!(super::double(1), 2); }}"
    )
    files = library("x + 2", five) | {"Cargo.toml": manifest}
    found = rank(files, *attempts, right, run="cargo test")
    assert [bool(patch.fixed) for patch in found.patches] == [False, False, True]
    assert "it skips five" in said(found, 0) and "it weakens five" in said(found, 1)


def test_only_what_the_base_lacks_counts_in_a_check(rank):
    files = RED | {"calc.py": "print(0)\n" + code("x + 2")}
    moved, noisy = "\nprint(0)\n" + code("sum([x, x])"), "print(0)\nprint(1)\n" + code("x * 2")
    found = rank(files, {"calc.py": noisy}, {"calc.py": moved}, check="! grep -Hn print calc.py")
    assert found.best == 1 and "calc.py:2:print(1)" in said(found, 0)


def test_a_later_step_counts_though_a_test_fails_everywhere(rank):
    files = GREEN | {"test_calc.py": suite(FIVE, "self.fail('no database')")}
    noisy, clean = {"calc.py": code("print() or x * 2")}, {"calc.py": code("sum([x, x, 0, 0, 0])")}
    found = rank(files, noisy, clean, run=f"cd . && {UNITTEST} && ! grep -Hn print calc.py")
    assert found.best == 1 and "it fails `! grep -Hn print calc.py`" in said(found, 0)
    assert list(found.base.always_failed) == ["test_calc.T.test_1"]
    assert (found.base.passed, found.base.failed) == (0, 2)
    assert any("test_1 (AssertionError: no database)" in warning for warning in found.warnings)


def test_an_earlier_step_that_fails_hides_no_test(rank):
    noisy = {"calc.py": code("print() or x * 2"), "test_calc.py": suite(TWO, FIVE, "print(); " + SEVEN)}  # fmt: skip
    lint = "! grep -Hn print *.py"
    found = rank(RED, noisy, IDLE, RIGHT, run=f"cd . && {lint} && {UNITTEST}", exhaustive=True)
    assert found.best == 2 and "it passes the others' new test" in said(found, 2)
    assert found.patches[0].fixed and not (found.patches[0].broken or found.patches[0].green)
    assert f"it fails `{lint}`: calc.py:2:" in said(found, 0)


@pytest.mark.parametrize("loaded", ["calc.js", "dist.js"])
def test_a_linter_in_a_script_of_npm_is_passed_but_a_build_is_not(rank, loaded):
    if not shutil.which("npm"):
        lacking("needs npm")
    step = """const fs = require("fs"), text = fs.readFileSync("calc.js", "utf8");
        if (text.includes(process.argv[2])) console.log("calc.js:1: error"), process.exit(1);
        if (process.argv[3]) fs.writeFileSync(process.argv[3], text);"""
    scripts = {"test": "node step.js eval && node step.js var dist.js && node --test test.js"}
    tests = (f"test('of {x}', () => equal(double({x}), {2 * x}));" for x in (2, 5))
    old = "module.exports = (x) => x + 2;\n"
    files = {"package.json": json.dumps({"scripts": scripts}), "step.js": step, "calc.js": old}
    files["test.js"] = f"""const test = require("node:test"), {{ equal }} = require("assert");
        const double = require("./{loaded}"); {" ".join(tests)}\n"""
    attempt = {"calc.js": "var two = 2;\nmodule.exports = (x) => x * two;\n"}
    attempt["test.js"] = files["test.js"] + "test('more', () => {});\n"
    files[".gitignore"], ignored = "dist.js\n", {"dist.js": old.encode()}
    row = rank(files, attempt, ignored=ignored, run="npm test").patches[0]
    if loaded == "calc.js":
        assert (row.green, row.fixed, row.broken) == (False, ("test.js::of 5",), ())
        assert row.faults == ("it fails `step.js var dist.js`: calc.js:1: error",)
    else:
        assert (row.fixed, row.broken) == ((), ("npm test",))
        assert row.reasons == ("the command fails with it before any test runs: calc.js:1: error",)


@pytest.mark.parametrize("setup", ["", "cp double.c double.so"])
def test_an_old_build_judges_nobody(rank, setup):
    reads = "def double(x):\n    return eval(open('double.so').read())\n"
    files = RED | {"calc.py": reads, "double.c": "x + 2\n", ".gitignore": "*.so\n"}
    attempts = {"double.c": "x + 3\n"}, {"double.c": "x * 2\n"}
    found = rank(files, *attempts, ignored={"double.so": b"x + 2"}, setup=setup)
    assert [patch.green for patch in found.patches] == ([False, True] if setup else [None, None])
    assert ("old double.so" in said(found, 1)) != bool(setup)


def test_dependencies_and_stray_files_are_named_and_the_code_comes_first(rank):
    litter = {"calc.py.bak": "old\n", "NOTES.md": "Done.\n", "requirements.txt": "absent9>=1\n"}
    files = RED | {"requirements.txt": "# None yet.\n"}
    found = rank(files, litter | {"calc.py": "import absent9\n" + code("x * 2")})
    for words in ("needs absent9", "dependency on absent9", "stray files: NOTES.md, calc.py.bak"):
        assert words in said(found, 0)
    assert found.code.startswith("diff --git a/calc.py b/calc.py")


def test_attempts_that_no_test_tells_apart_get_no_high_confidence(rank):
    files = GREEN | {"test_calc.py": suite(FIVE)}
    found = rank(files, {"calc.py": code("10")}, RIGHT)
    assert found.confidence <= 0.5 and "10 with the" in " ".join(found.warnings)


def test_three_attempts_that_contradict_each_other_get_a_third(rank):
    files = RED | {"test_calc.py": suite(FIVE)}
    found = rank(files, {"calc.py": code("10")}, {"calc.py": code("x + 5")}, RIGHT)
    assert found.confidence == pytest.approx(1 / 3, abs=0.01)


def test_attempts_whose_own_tests_contradict_each_other_get_half(rank):
    def attempt(body, value):
        test = suite(TWO, FIVE, f"self.assertEqual(double(-1), {value})")
        return {"calc.py": code(body), "test_calc.py": test}

    found = rank(RED, attempt("x * 2", -2), attempt("abs(x) * 2", 2))
    assert found.confidence == 0.5 and "each fail a new test" in " ".join(found.warnings)


def test_no_agreement_lifts_what_breaks_a_test_above_a_green_fix(rank):
    asks = {"test_more.py": suite("self.assertEqual(double(9), 10)")}
    breaks = [{"calc.py": code(body)} | asks for body in ("10", "(10)", "int(10)", "+10")]
    assert rank(RED, *breaks, {"calc.py": code("sum([x, x])")}).best == 4


def test_a_lone_green_attempt_that_fixes_a_test_is_trusted(rank):
    found = rank(RED, IDLE, {"calc.py": code("abs(x) + 7")}, {"other.py": "X = 1\n"}, RIGHT)
    assert found.best == 3 and found.confidence > 0.85


def test_attempts_that_agree_and_stay_red_get_no_high_confidence(rank):
    assert rank(RED, IDLE, {"calc.py": code("2  +  x")}).confidence < 0.5


def test_code_that_does_not_compile_breaks_the_tests(rank):
    if not shutil.which("go"):
        lacking("needs go")
    test = 'package m\n\nimport "testing"\n\nfunc TestIt(t *testing.T) { _ = Value }\n'
    files = {"go.mod": "module m\n", "m.go": "package m\n\nconst Value = 1\n", "m_test.go": test}
    found = rank(files, {"m.go": "package m\n\nconst Value = absent\n"}, run="go test")
    assert len(found.patches[0].broken) == 1 and "absent" in said(found, 0)


def test_the_whole_suite_runs_once_for_each(rank, caplog):
    attempts = [
        {"calc.py": code(body), "test_calc.py": suite(TWO, f"self.assertEqual(double({x}), {2 * x})")}
        for x, body in enumerate(["x * 2", "x + x", "x << 1"], 3)
    ]  # fmt: skip
    with caplog.at_level("INFO", "codepick.runs"):
        found = rank(GREEN, *attempts)
    runs = [record.getMessage() for record in caplog.records if UNITTEST in record.getMessage()]
    assert (sum("some tests" not in run for run in runs), len(runs)) == (4, 4 + 3 + 6)
    assert "it passes the others' 2 new tests" in found.patches[0].reasons


def test_a_command_that_runs_no_test_anywhere_is_an_error(rank):
    with pytest.raises(codepick.InputError, match="no test was seen to run: no packages"):
        rank(RED, RIGHT, run="echo no packages; exit 2")


def test_a_hidden_files_content_is_shown_nowhere(rank):
    secret = "KEY=not-a-real-secret-0123\n"
    leaks = code("x * 2") + "import os\nos.system('git show HEAD:.env')\n"
    attempts = {"calc.py": leaks, ".env": secret + "B=1\n"}, {".env": "A=1\n" + secret, "x/y": ""}
    copies = "diff --git a/.env b/copy\nsimilarity index 100%\ncopy from .env\ncopy to copy\n"
    found = rank(RED | {".env": secret}, *attempts, copies)
    shown = [found.to_dict(), *((patch.diff, patch.output) for patch in found.patches)]
    assert "real-secret" not in repr(shown) and ".env, which is hidden" in said(found, 0)
