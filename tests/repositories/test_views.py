import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from harness import lacking
from patched import CORE, PROJECT, commit, fingerprint, git, repository, write_files

from codepick import InputError
from codepick.repositories.git import EXECUTABLE, LINK, File
from codepick.repositories.hidden import Hidden
from codepick.repositories.views import Views
from codepick.sandbox import Limits, Sandbox
from codepick.settings import Settings

SECRET = "hunter2hunter2"
KEY = f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    for name in ("VIRTUAL_ENV", "PYTHONPATH", "CARGO_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(params=["auto", "landlock"])
def views(request):
    with ExitStack() as cleanup:

        def of(top, python=None, **options):
            settings = Settings.of({"sandbox": request.param} | options)
            sandbox = cleanup.enter_context(closing(Sandbox(settings)))
            return Views(top, Hidden(top, settings.hide, settings.path), settings, sandbox, python)

        yield of


@pytest.fixture
def view(views):
    with ExitStack() as cleanup:
        yield lambda *top, **options: cleanup.enter_context(closing(views(*top, **options).open()))


@pytest.fixture
def calc(tmp_path):
    return repository(tmp_path / "calc")


def printed(view, script, **variables):
    done = view.run(script, variables, Limits(60))
    assert done.failure is None, (done.stdout + done.stderr).decode()
    return done.stdout.decode(errors="replace").strip()


def shell(folder, script):
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True, capture_output=True)


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            lacking(f"needs {program}")


def environment(folder, pth=None):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [site] = folder.glob("lib/*/site-packages")
    if pth:
        (site / "calc.pth").write_text(str(pth))
    return site


def test_a_view_is_the_checkout_as_it_is_and_writes_go_nowhere(views, calc):
    commit(calc, {".gitignore": "build/\n"})
    write_files(calc, {"build/made.txt": "ignored", "new.txt": "untracked"})
    before, each = fingerprint(calc), views(calc)
    with closing(each.open()) as first:
        assert printed(first, "cat build/made.txt new.txt; pwd") == f"ignoreduntracked{first.root}"
        assert (
            printed(first, "git status --short; git log --format=%s -1") == "?? new.txt\nA change"
        )
        printed(first, f"echo 1 > new.txt; mkdir -p a/b ~/c; touch {first.private}/d; rm -r build")
        assert printed(first, "cat new.txt; ls -d a/b") == "1\na/b"
        assert os.listdir(first.private) == ["d"]
        first.run(f"rm -r tests; ln -s / tests; chmod 0 src; touch {calc}/new.txt", {}, Limits(9))
    with closing(each.open()) as second:
        assert printed(second, "cat build/made.txt new.txt") == "ignoreduntracked"
        printed(second, f"! ls -d a && ! ls ~/c && test ! -L tests && cat {CORE}")
        assert not os.listdir(second.private)
    assert fingerprint(calc) == before


def test_namespaces_put_it_at_the_checkouts_own_path(tmp_path):
    top, settings = repository(tmp_path / "a b,c:d\\e"), Settings()
    with closing(Sandbox(settings)) as sandbox:
        with closing(Views(top, Hidden(top, (), ()), settings, sandbox, None).open()) as view:
            where = printed(view, "pwd")
        assert (where == str(top)) == sandbox.mechanism(tree=True).startswith("namespaces")


def test_files_are_written_deleted_and_never_through_a_link(view, calc, tmp_path):
    write_files(outside := tmp_path / "outside", {"core.py": "mine"})
    seen = view(calc)
    seen.write(
        {"run": File(b"echo ran", EXECUTABLE), "to": File(b"run", LINK), "pyproject.toml": None}
    )
    assert printed(seen, "./to; test ! -e pyproject.toml") == "ran"
    printed(seen, f"rm -r src/calc run; ln -s {outside} src/calc; ln -s {outside}/core.py run")
    seen.write({CORE: None})
    seen.write({CORE: File(b"new"), "run": File(b"er"), "tests": File(b"!"), "to/a": File(b"")})
    assert printed(seen, f"cat {CORE} run tests to/a") == "newer!"
    seen.write({"to/a": None})
    printed(seen, "test ! -e to")
    assert (outside / "core.py").read_text() == "mine"
    with pytest.raises(InputError, match="inside the repository"):
        seen.write({"../outside/core.py": None})


def test_builds_and_bytecode_see_each_change_of_the_same_size(view, tmp_path):
    needs("make")
    files = {"m.py": "V = 0\n", "Makefile": "out: m.py\n\t@cp m.py out\n", ".gitignore": "out\n"}
    shell(top := repository(tmp_path / "m", files), "make")
    seen = view(top)
    for value in (1, 2):
        seen.write({"m.py": File(b"V = %d\n" % value)})
        script = "make 2>&1; cat out; python -c 'import m; print(m.V)'"
        assert printed(seen, script) == f"V = {value}\n{value}"


def test_it_tells_what_the_last_run_wrote_and_what_none_has_read(view, calc):
    seen = view(calc)
    seen.write({"a": File(b"a"), "b": File(b"b"), "c": File(b"")})
    printed(seen, "cat a c; echo 1 > early")
    printed(seen, f"echo 2 > src/late; echo >> {CORE}; ln -s /etc/passwd link; git add early")
    seen.write({"d": File(b"d")})
    assert seen.written().keys() == {"src/late", CORE}
    assert Path(seen.written()["src/late"]).read_text() == "2\n"
    assert seen.unread() in ({"b", "d"}, None)


def test_no_secret_is_in_reach(view, calc, home, monkeypatch):
    url = f"https://me:{SECRET}@localhost/r.git"
    commit(calc, {"password_reset.html": "", ".gitignore": "node_modules\n.env\nlocal*\n"})
    mirror = f"<mirrors><mirror><id>ours</id><url>{url}</url></mirror></mirrors>"
    servers = f"<servers><server><id>a</id><password>{SECRET}</password></server></servers>"
    own = {
        ".env": SECRET,
        "deep/er/k": KEY,
        "notes/my-secrets.txt": SECRET,
        "local.yml": f"password: {SECRET}",
        ".agent/settings.json": f'{{"API_TOKEN": "{SECRET}"}}',
        ".npmrc": f"node-linker=hoisted\n//localhost/:_authToken={SECRET}\n",
        "node_modules/a/test.pem": "harmless",
        "private/a": SECRET,
        "venv/pyvenv.cfg": "",
        "venv/bin/activate": f"export MODE=debugging\nexport API_TOKEN={SECRET}\n",
        ".git/hooks/pre-push": SECRET,
        ".git/FETCH_HEAD": url,
        ".git/logs/HEAD": url,
    }
    write_files(calc, own)
    write_files(
        home,
        {
            ".ssh/id_rsa": KEY,
            "diary": SECRET,
            ".local/share/keyrings/a": SECRET,
            ".local/bin/tool": "",
            "maven/boot/a.jar": "",
            "maven/conf/settings.xml": f"<settings>{servers}{mirror.replace('ours', 'all')}</settings>",
            ".gitconfig": f"[user]\nname = Me\n[github]\ntoken = {SECRET}\n",
            ".m2/settings.xml": f"<settings><!-- {SECRET} -->{servers}{mirror}</settings>",
            ".cargo/credentials.toml": SECRET,
            ".cargo/config.toml": f'[build]\njobs = 1\n[registries.a]\ntoken = "{SECRET}"\n',
            ".config/pip/pip.conf": f"[global]\nindex-url = {url}\n",
            ".config/pypoetry/auth.toml": SECRET,
            ".config/mise/config.toml": f'[env]\nDB = "{SECRET}"\n',
        },
    )
    git(calc, "remote", "add", "origin", url)
    git(calc, "config", "http.extraheader", f"AUTHORIZATION: basic {SECRET}")
    git(calc, "config", f"url.{url}.insteadOf", "x:")
    shell(home, "mkdir maven/bin; echo > maven/bin/mvn; chmod +x maven/bin/mvn")
    monkeypatch.setenv("PATH", f"{home}/.local/bin:{home}/maven/bin:{home}:{os.environ['PATH']}")
    for name, value in {"ANY": SECRET, "UV_INDEX": url, "MAVEN_OPTS": f"-Dpass={SECRET}"}.items():
        monkeypatch.setenv(name, value)
    seen = view(calc, hide="private")
    every = " ".join(map(str, [*calc.rglob("*"), *home.rglob("*")]))
    assert SECRET not in printed(seen, f"env; grep -Rah '' . ~; cat {every}; true")
    kept = "cat .npmrc node_modules/a/test.pem password_reset.html ~/.m2/settings.xml ~/.cargo/c*"
    kept += " venv/bin/activate ~/.m2/conf/settings.xml"
    found = printed(seen, f"{kept}; git config user.name; git remote get-url origin")
    assert "debugging" in found and "<id>all" in found
    for harmless in ("hoisted", "harmless", "<id>ours", "jobs", "Me", "https://localhost/r.git"):
        assert harmless in found


def test_git_neither_prints_nor_misses_a_hidden_file(view, calc):
    commit(calc, {".env": f"old {SECRET}", "gone.pem": f"gone {SECRET}"})
    commit(calc, {".env": SECRET, "gone.pem": None, "k": KEY, "private/a": f"a {SECRET}"})
    git(calc, "gc", "-q")
    seen = view(calc, hide="private")
    assert printed(seen, "git status --short") == ""
    assert SECRET not in printed(seen, "git log -p; git diff; git archive HEAD; git show HEAD:k")


def test_hidden_tells_by_name_by_option_and_by_content(calc):
    commit(
        calc, {"credentials.json": "", "k": KEY, "shown.pem": KEY, "private/a": "", ".flake8": ""}
    )
    hidden = Hidden(calc, ["private", "*.csv"], [str(calc / "shown.pem")])
    assert hidden.paths == {"credentials.json", "k", "private"}
    assert all(map(hidden.hides, ["a/.env", ".aws/config", "private/b/c", "a/b.csv"]))
    assert not any(map(hidden.hides, ["k", "shown.pem", "secrets/view.py", ".env.example"]))
    assert hidden.hides("k", KEY.encode()) and not hidden.hides("k.py", KEY.encode())


def test_git_works_in_a_linked_worktree_with_a_submodule(view, calc, tmp_path):
    library = repository(tmp_path / "library", {"a": "a"})
    local = "-c", "protocol.file.allow=always"
    git(calc, *local, "submodule", "-q", "add", library, "library")
    git(calc, "commit", "-qm", "Add a library")
    git(calc, "worktree", "add", "-q", inner := calc / "attempts" / "one")
    git(inner, *local, "submodule", "-q", "update", "--init")
    for folder in (calc, inner):
        git(folder / "library", "remote", "add", "other", f"https://{SECRET}@localhost")
    script = """git diff-index --quiet HEAD && git status --short && git log --format=%s -1 &&
        git -C library remote get-url other &&
        git -c user.name=a -c user.email=a@localhost commit -qm more --allow-empty"""
    before = fingerprint(calc)
    assert printed(view(inner), script) == "Add a library\nhttps://localhost"
    assert printed(view(calc), f"{script} && ls attempts") == "Add a library\nhttps://localhost"
    assert fingerprint(calc) == before


@pytest.mark.parametrize("place", ["calc/.venv", "env"])
def test_an_editable_install_and_its_scripts_lead_to_the_view(view, tmp_path, place):
    files = {path.replace("src/", "lib/"): text for path, text in PROJECT.items()}
    top, env = repository(tmp_path / "calc", files), tmp_path / place
    environment(env, top / "lib")
    (env / "bin/most").write_text(f"#!{env}/bin/python\nimport calc.limits as m; print(m.MOST)")
    (env / "bin/most").chmod(0o755)
    seen = view(top, str(env) if place == "env" else None)
    seen.write({"lib/calc/limits.py": File(b"MOST = 7\n")})
    assert (
        printed(seen, "cd tests; most; PYTHONPATH=. most; env -i $VIRTUAL_ENV/bin/most")
        == "7\n7\n7"
    )
    assert "10" not in printed(seen, f"cat {top}/lib/calc/limits.py; touch $VIRTUAL_ENV/new")
    assert not (env / "new").exists()


def test_an_installed_release_does_not_shadow_the_view(view, calc, tmp_path):
    write_files(
        environment(tmp_path / "env"), {"calc/__init__.py": "", "calc/limits.py": "MOST = 0"}
    )
    script = "python -c 'import calc.limits as m; print(m.MOST)'"
    assert printed(view(calc, str(tmp_path / "env")), f"{script}; PYTHONPATH= {script}") == "10\n10"


@pytest.mark.parametrize("is_active", [False, True])
def test_an_idle_environment_does_not_shadow_the_shells_managers(
    view, calc, home, monkeypatch, is_active
):
    environment(calc / ".venv")
    for folder, whose in ((calc / ".venv/bin", "project"), (home / "bin", "shell")):
        write_files(folder, dict.fromkeys(("uv", "lint"), f"#!/bin/sh\necho {whose}"))
        shell(folder, "chmod +x uv lint")
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    if is_active:
        monkeypatch.setenv("VIRTUAL_ENV", str(calc / ".venv"))
    found = printed(view(calc), "uv; lint; .venv/bin/uv").split()
    assert found == ["project" if is_active else "shell", "project", "project"]


def test_tools_work_behind_links_and_shims(view, calc, home, monkeypatch):
    write_files(environment(home / "tools/lint"), {"lint.py": "print('linted')"})
    programs = {
        "tools/lint/bin/lint": f"#!{home}/tools/lint/bin/python\nimport lint",
        ".manager/shims/old": f'#!/bin/sh\nexec {home}/.manager/versions/"$(cat .version)"/old',
        ".manager/versions/1/old": "#!/bin/sh\necho one",
    }
    write_files(home, programs)
    write_files(calc, {".version": "1"})
    shell(home, f"chmod +x {' '.join(programs)}; mkdir bin; ln -s ../tools/lint/bin/lint bin")
    monkeypatch.setenv("PATH", f"{home}/bin:{home}/.manager/shims:{os.environ['PATH']}")
    assert printed(view(calc), "lint; old") == "linted\none"


def test_workspace_links_lead_to_the_view(view, tmp_path):
    needs("node")
    top = repository(
        tmp_path / "m", {"core/index.js": "exports.v = 1", ".gitignore": "node_modules"}
    )
    shell(top, "mkdir node_modules; ln -s ../core node_modules/a; ln -s $PWD/core node_modules/b")
    seen = view(top)
    seen.write({"core/index.js": File(b"exports.v = 2")})
    assert printed(seen, """node -p 'require("a").v * require("b").v'""") == "4"


def test_a_configured_build_folder_builds_the_view(view, tmp_path):
    needs("cmake", "make", "cc")
    lists = (
        "project(m C)\nadd_library(v SHARED v.c)\nadd_executable(m m.c)\ntarget_link_libraries(m v)"
    )
    files = {
        "CMakeLists.txt": lists,
        "v.c": '#include "v.h"\nint v() { return V; }',
        "v.h": "#define V 1",
    }
    files |= {
        "m.c": '#include <stdio.h>\nint v(); int main() { printf("%d", v()); }',
        ".gitignore": "b",
    }
    shell(top := repository(tmp_path / "m", files), "cmake -B b; cmake --build b")
    seen = view(top)
    assert printed(seen, "b/m") == "1"
    seen.write({"v.h": File(b"#define V 2")})
    assert printed(seen, "cmake --build b >&2 && b/m") == "2"


def test_a_tools_cache_can_be_read_and_written_but_stays_as_it_is(views, calc, home):
    commit(calc, {"pom.xml": ""})
    write_files(home, {".m2/repository/a/1/a.jar": "jar" * 5000, ".m2/repository/a/index": "old"})
    before, each = fingerprint(home), views(calc)
    script = "cd ~/.m2/repository/a && cat index && wc -c < 1/a.jar && mkdir 2 && echo new > index"
    for _ in range(2):
        with closing(each.open()) as seen:
            assert printed(seen, script) == "old15000"
    assert fingerprint(home) == before


def test_an_installer_finds_the_users_local_wheels(view, calc, home, monkeypatch):
    settings = f"[global]\nfind-links =\n  {home}/one\n  {home}\nindex-url = file://{home}/two\n"
    write_files(home, {"one/a": "1", "two/a": "2", "three/a": "3", "diary": SECRET})
    write_files(home, {".config/pip/pip.conf": settings})
    monkeypatch.setenv("PIP_FIND_LINKS", f"{home}/three")
    script = f"cat {home}/one/a {home}/two/a $PIP_FIND_LINKS/a {home}/diary; true"
    assert printed(view(calc), script) == "123"


@pytest.mark.parametrize("is_installed", [False, True])
def test_uv_installs_from_its_cache(view, calc, home, monkeypatch, is_installed):
    needs("uv")
    write_files(home, {".config/uv/uv.toml": 'link-mode = "copy"\n'})
    about = "Metadata-Version: 2.1\nWheel-Version: 1.0\nName: tiny\nVersion: 1\n"
    (home / "wheels").mkdir()
    monkeypatch.setenv("UV_FIND_LINKS", str(home / "wheels"))
    with zipfile.ZipFile(home / "wheels/tiny-1-py3-none-any.whl", "w") as archive:
        archive.writestr("tiny/__init__.py", "print('imported')")
        for name, text in {"METADATA": about, "WHEEL": about, "RECORD": ""}.items():
            archive.writestr(f"tiny-1.dist-info/{name}", text)
    script = f"uv pip install -q --python {sys.executable} --no-index tiny --target"
    shell(home, f"{script} {calc / '.tox/py/site-packages' if is_installed else 'first'}")
    before, seen = fingerprint(home), view(calc)
    assert printed(seen, f"{script} t && cd t && python -c 'import tiny'") == "imported"
    if is_installed:
        assert printed(seen, "find t -name __init__.py; touch t/tiny/new") == "t/tiny/__init__.py"
    assert fingerprint(home) == before


@pytest.mark.parametrize("setting", ["", "package = editable"])
def test_tox_is_told_to_build_a_wheel_unless_the_project_chooses(view, calc, setting):
    write_files(calc, {".tox/.pkg/pyvenv.cfg": "", "tox.ini": f"[testenv]\n{setting}\n"})
    assert ("testenv.package=wheel" in view(calc).variables.get("TOX_OVERRIDE", "")) != bool(
        setting
    )


@pytest.mark.parametrize("views", ["landlock"], indirect=True)
def test_maven_does_not_try_to_download(view, calc, home):
    needs("mvn")
    write_files(home, {".m2/settings.xml": "<settings><offline>false</offline></settings>"})
    assert "in offline mode" in printed(view(calc), "mvn -B a:b:1:c; true")


def test_variables_are_passed_on_request(view, calc, monkeypatch):
    monkeypatch.setenv("NAMED", "a")
    monkeypatch.setenv("OTHER", "b")
    seen = view(calc, env=["NAMED", "GIVEN=c=d", "UNSET"])
    assert (
        printed(seen, "echo $NAMED ${OTHER-no} $GIVEN ${UNSET-no} $LAID", LAID="e")
        == "a no c=d no e"
    )
    assert Settings.of({"env": {"A": "1", "NAMED": None}}).variables() == {"A": "1", "NAMED": "a"}
    assert SECRET not in str(Settings.of({"env": f"A={SECRET}"}).signature())


@pytest.mark.parametrize("options", [{"env": "=1"}, {"env": [1]}, {"port": 0}, {"port": "db"}])
def test_a_bad_variable_or_port_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Settings.of(options)


def test_the_identity_follows_what_could_change_a_result(calc, home, monkeypatch):
    commit(calc, {".gitignore": "*.gen\nnode_modules\n__pycache__\nattempts\n"})
    write_files(calc, {"node_modules/a/lib/a.js": "1"})
    write_files(home, {"m/shims/tool": "", "m/versions/1/bin/tool": "1"})
    monkeypatch.setenv("PATH", f"{home}/m/shims:{Path(sys.executable).parent}:{os.defpath}")
    with closing(Sandbox(Settings())) as sandbox:

        def identity(**options):
            return Views(calc, Hidden(calc, (), ()), Settings.of(options), sandbox, None).identity

        found = [identity()]
        git(calc, "worktree", "add", "-q", "attempts/one")
        git(calc, "gc", "-q")
        write_files(calc, {"src/__pycache__/a.pyc": "", "node_modules/a/__pycache__/a.pyc": ""})
        assert identity() == found[0]
        for path in (
            calc / "a.gen",
            calc / "node_modules/a/lib/a.js",
            home / "m/versions/1/bin/tool",
        ):
            path.write_text("changed")
            found.append(identity())
        found += [identity(env="A=1"), identity(env="A=2"), identity(port=5432)]
    assert len(set(found)) == len(found)
