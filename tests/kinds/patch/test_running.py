import shutil
import subprocess
import sys

import pytest
from harness import lacking
from patched import (
    CODE,
    CORE,
    FIX,
    IDLE,
    PROJECT,
    PYTEST,
    TEST_CORE,
    TESTS,
    commit,
    diff,
    ranked,
    repository,
    write_files,
)

import codepick


def passes(folder, command, candidate="", **options):
    return codepick.check("", [candidate], [command], repository=folder, **options)[0].passed


@pytest.mark.parametrize("sandbox", ["auto", "landlock"])
def test_an_editable_install_imports_the_copy(tmp_path, sandbox):
    files = {path.replace("src/", "lib/"): text for path, text in PROJECT.items()}
    folder = repository(tmp_path / "calc", files)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    [site] = (tmp_path / "env").glob("lib/*/site-packages")
    (site / "calc.pth").write_text(str(folder / "lib"))
    command = (
        "cd tests && PYTHONPATH=. python -c 'from calc.core import mean; assert mean([1]) == 1'"
    )
    options = {"python": tmp_path / "env", "sandbox": sandbox}
    assert passes(folder, command, FIX.replace("src/", "lib/"), **options)
    assert not passes(folder, command, **options)
    assert passes(folder, f"! cat {folder}/lib/calc/core.py", **options)


def test_secrets_are_left_out_and_the_projects_other_files_are_not(calc):
    key = "-----BEGIN PRIVATE KEY-----\n"
    commit(
        calc,
        dict.fromkeys(["credentials.json", ".npmrc", "password_reset.html", ".flake8"], "x")
        | {"k": key},
    )
    write_files(calc, dict.fromkeys([".env", "my.log", "new.txt", "private/a"], "x"))
    hidden = ["credentials.json", ".npmrc", "k", ".env", "my.log", "private/a", ".git"]
    absent = " && ".join(f"test ! -e {name}" for name in hidden)
    assert passes(calc, f"{absent} && cat password_reset.html .flake8 new.txt", hide="private")
    assert passes(calc, "test -e k && test ! -e new.txt", base="main", path=calc / "k")


@pytest.mark.parametrize("base", ["main", None])
def test_what_an_install_left_is_there_though_git_ignores_it(calc, base):
    commit(calc, {".gitignore": "_version.py\nnode_modules\nlocal.py\n"})
    write_files(
        calc, dict.fromkeys(["src/calc/_version.py", "node_modules/a/b.js", "local.py"], "")
    )
    command = "cat src/calc/_version.py node_modules/a/b.js && test ! -e local.py"
    assert passes(calc, f"{command} && ! touch node_modules/a/c", base=base)


def test_no_run_leaves_anything_for_the_next(calc):
    spoils = (
        "echo 1/0 >> src/calc/limits.py; rm -r tests; ln -s / tests; mkdir -p a/b; chmod 0 a src"
    )
    checks = "test ! -e a && test ! -L tests && python -c 'import calc.limits'"
    found = codepick.check("", [FIX, IDLE], [spoils, checks] * 2, repository=calc, workers=1)
    assert all(found)


def test_a_test_that_flickers_on_the_base_counts_against_nobody(calc):
    coins = "import os, pytest\n\n\n@pytest.mark.parametrize('n', range(30))\ndef test_coin(n):\n    assert os.urandom(1)[0] % 2\n"
    commit(calc, {"tests/test_coins.py": coins})
    found = ranked(calc, [IDLE, FIX], run=f"{PYTEST} -k 'coin or mean'")
    assert found.best == 1 and any("flicker" in warning for warning in found.warnings)
    assert len(found.patches[0].fixed + found.patches[0].broken) < 3  # of about 15


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("pytset -q", "not found"),
        ("python -m nose9", "needs nose9"),
        (f"{PYTEST} tests/absent.py", "absent.py"),
    ],
)
def test_a_command_that_cannot_run_is_told_before_any_candidate(calc, started, run, cause, caplog):
    with caplog.at_level("INFO", "codepick.runs"), pytest.raises(codepick.InputError, match=cause):
        ranked(calc, [FIX, IDLE], run=run)
    assert len(caplog.records) == 1


def test_a_missing_dependency_is_no_verdict_but_a_missing_function_is(calc):
    commit(
        calc, {TEST_CORE: "from calc.core import median\n\n\ndef test_it():\n    assert median\n"}
    )
    adds = diff({CORE: CODE + "median = mean\n"})
    assert ranked(calc, [IDLE, adds]).patches[1].fixed == (f"{TEST_CORE}::test_it",)
    commit(calc, {"tests/conftest.py": "import absent_library\n"})
    with pytest.raises(codepick.InputError, match=r"needs absent_library.*--python"):
        ranked(calc, [IDLE, adds])
    with pytest.raises(codepick.InputError, match="needs absent_library"):
        passes(calc, PYTEST, adds)


def test_an_endless_patch_costs_only_itself(calc):
    endless = diff({CORE: CODE.replace("def mean(xs):", "def mean(xs):\n    while True: pass")})
    found = codepick.check("", [endless, FIX], [f"{PYTEST} -k mean"], repository=calc, timeout=2)
    assert [verdict.status for verdict in found] == ["timeout", "pass"]


def test_a_second_job_runs_only_what_is_new(calc, caplog):
    ranked(calc, [FIX, IDLE])
    with caplog.at_level("INFO", "codepick.runs"):
        caplog.clear()
        ranked(calc, [IDLE, FIX])
        assert not caplog.records
        write_files(calc, {TEST_CORE: TESTS.replace("== 3", "== 2")})
        assert ranked(calc, [IDLE, FIX]).patches[1].broken


UNITTEST = """\
import io, unittest
from m import VALUE
class T(unittest.TestCase):
    def test_value(self):
        with self.subTest("a b"):
            print("test_other ... FAIL")
            self.assertEqual(VALUE, 2)
    def test_other(self):
        unittest.TextTestRunner(io.StringIO()).run(unittest.FunctionTestCase(lambda: 1 / 0))
"""
NODE = """\
const { describe, it } = require("node:test"), { equal } = require("node:assert");
describe("the module", () => { it("has two", () => equal(require("../m.js"), 2)); it("loads", () => {}); });
"""
GO = 'package m\n\nimport "testing"\n\nfunc TestValue(t *testing.T) {\n\tif Value != 2 {\n\t\tt.Fatal(Value)\n\t}\n}\n'
JUNIT = """echo "<testsuite><testcase classname='m' name='has two'>$(grep -q 2 m || echo '<failure/>')</testcase></testsuite>" > out.xml"""
RUNNERS = {
    "python": ("PYTHONPATH=. python -m unittest", {"m.py": "VALUE = 1\n", "test_m.py": UNITTEST}, "test_m.T.test_value"),
    "node": ("node --test", {"m.js": "module.exports = 1;\n", "test/m.test.js": NODE}, "test/m.test.js::the module::has two"),
    "go": ("go test ./...", {"m.go": "package m\n\nconst Value = 1\n", "go.mod": "module m\n", "m_test.go": GO}, "m::TestValue"),
    "grep": ("sh check.sh", {"m": "1\n", "check.sh": JUNIT}, "m::has two"),
    "sh": ("sh check.sh", {"m": "1\n", "check.sh": "grep -q 2 m\n"}, "sh check.sh"),
}  # fmt: skip


@pytest.mark.parametrize("program", RUNNERS)
def test_results_come_test_by_test_from_each_runner(tmp_path, program):
    run, files, test = RUNNERS[program]
    if program != "python" and not shutil.which(program):
        lacking(f"needs {program}")
    folder, (name, text) = repository(tmp_path / "m", files), next(iter(files.items()))
    patches = [diff({name: text.replace("1", value)}, files) for value in "32"]
    patches.append(diff({list(files)[-1]: "\n"}, files))
    found = ranked(folder, patches, run=run)
    assert [(p.fixed, p.broken) for p in found.patches] == [((), ()), ((test,), ()), ((), ())]
