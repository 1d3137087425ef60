"""A verdict is what the language's own tools say, and a test that they would not run is no pass."""

import json
import os
import shutil
import subprocess
from contextlib import closing
from itertools import product

import pytest
from harness import lacking
from specimens import newest_tools, require
from tasks import bound_kind
from ways_of_testing import (
    JEST,
    NAMESAKES,
    NEVER_RUN,
    OWN_OPERATORS,
    PARTIAL,
    PROGRAMS,
    RIGHT,
    WHOLE,
    WRONG,
)

from codepick.languages.cases import ReplyMemory

JARS = "junit4 hamcrest junit-jupiter-api apiguardian-api".split()
CLASS_PATH = ":".join([".", *(f"/usr/share/java/{name}.jar" for name in JARS)])
# The file that holds the program and then the test, and the command.
PLAIN = {
    "node": ("main.js", "node main.js"),
    "tsc": ("main.ts", "tsc --skipLibCheck --lib es2020 main.ts && node main.js"),
    "gcc": ("main.c", "gcc main.c && ./a.out"),
    "g++": ("main.cpp", "g++ main.cpp && ./a.out"),
    "java": ("Main.java", "javac Main.java && java -ea Main"),
    "junit": (
        "MainTest.java",
        f"javac -cp {CLASS_PATH} MainTest.java && java -cp {CLASS_PATH}:"
        "/usr/share/java/junit-platform-console-standalone.jar "
        "org.junit.platform.console.ConsoleLauncher --fail-if-no-tests -c MainTest",
    ),
    "go": ("main_test.go", "go test -vet=off main_test.go"),
    "rustc": ("main.rs", "rustc --edition 2021 --test main.rs && ./main"),
}


def by_language(names):
    return [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]


def passes(language, program, tests):
    """For each test. They share one build, as in a ranking."""
    require(language)
    kind = bound_kind(language=language, entry_point="f", tests=tests, candidates=[program])
    with closing(kind.sandbox), closing(kind.runner(ReplyMemory())) as runner:
        run = runner.start(kind.extract(program))
        results = list(run.results(runner.tests(tests), 5))
    print(*zip(tests, (result.cause for result in results), strict=True), sep="\n")
    return [result.status == "pass" for result in results]


def plainly(folder, command):
    if not shutil.which("bwrap"):
        lacking("needs bubblewrap")
    walls = "--ro-bind / / --dev /dev --proc /proc --unshare-all".split()
    walls += ["--bind", folder, folder, "--chdir", folder]
    environment = os.environ | {"GOCACHE": f"{folder}/cache", "TMPDIR": f"{folder}/temporary"}
    environment["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # a quick start
    (folder / "temporary").mkdir(exist_ok=True)
    command = ["bwrap", *walls, "sh", "-c", command]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def plain_verdicts(folder, tool, program, tests):
    if tool == "junit" and not os.path.exists("/usr/share/java/junit-jupiter-api.jar"):
        lacking("needs the packages junit4 and junit5")
    (file, command), verdicts = PLAIN[tool], []
    for test in tests:
        # Go and Java want their imports before any declaration, and Go its package before those.
        package, _, code = program.rpartition("\n")
        parts = (package, test, code) if file.endswith((".go", ".java")) else (program, test)
        (folder / file).write_text("\n".join(parts))
        verdicts.append(plainly(folder, command).returncode == 0)
    return verdicts


@pytest.mark.parametrize("language", by_language(PROGRAMS))
def test_verdicts_are_those_of_the_plain_tools(language, tmp_path):
    require(language)
    ways = {tool: tests for (name, tool), tests in WHOLE.items() if name == language}
    whole = [test for tests in ways.values() for test in tests]
    partial, never = PARTIAL[language], NEVER_RUN[language]
    for body in (RIGHT, WRONG):
        program = PROGRAMS[language].format(body)
        plain = [v for tool in ways for v in plain_verdicts(tmp_path, tool, program, ways[tool])]
        assert any(plain) if body == RIGHT else not all(plain)
        wanted = [*plain, *[body == RIGHT] * len(partial), *[False] * len(never)]
        tests = [*whole, *partial, *never]
        found = passes(language, program, tests)
        assert dict(zip(tests, found, strict=True)) == dict(zip(tests, wanted, strict=True))


def test_verdicts_are_those_of_jest_whether_or_not_it_is_installed(tmp_path, monkeypatch):
    programs = [PROGRAMS["javascript"].format(body) for body in (RIGHT, WRONG)]
    for number, (program, test) in enumerate(product(programs, JEST)):
        (tmp_path / f"{number:02}.test.js").write_text(f"{program}\n{test}")
    with monkeypatch.context() as installed:
        installed.setenv("PATH", str(newest_tools() / "bin"), prepend=":")
        done = plainly(tmp_path, """jest --json --runInBand --config '{"transform": {}}'""")
        results = sorted(json.loads(done.stdout)["testResults"], key=lambda each: each["name"])
        plain = [result["status"] == "passed" for result in results]
        assert [v for program in programs for v in passes("javascript", program, JEST)] == plain
        only_jests = (
            "it('a', () => { const g = jest.fn(); g(f(3)); expect(g).toHaveBeenCalledWith(6); });"
        )
        assert passes("javascript", programs[0], [only_jests]) == [True]
    assert [v for program in programs for v in passes("javascript", program, JEST)] == plain


@pytest.mark.parametrize("language", by_language(NAMESAKES))
def test_a_programs_names_do_not_replace_the_tests(language):
    declarations, tests = NAMESAKES[language]
    for body in (RIGHT, WRONG):
        program = f"{PROGRAMS[language].format(body)}\n{declarations}"
        assert passes(language, program, tests) == [body == RIGHT] * len(tests)


@pytest.mark.parametrize("language", by_language(OWN_OPERATORS))
def test_a_programs_operators_do_not_decide_the_tests_comparisons(language):
    found = {row: passes(language, row[0], [row[1]])[0] for row in OWN_OPERATORS[language]}
    assert found == {row: row[2] for row in found}
