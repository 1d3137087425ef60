"""Scripted servers and a small real model. No test may use the user's account."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from harness import need
from models.fakes import ScriptedServer

from codepick import ModelError
from codepick.models import LocalModel

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def no_account(monkeypatch):
    """With no key, codepick refuses the client's default address instead of contacting it."""
    for name in list(os.environ):
        if name.startswith("OPENAI_") or name in ("CODEPICK_API_KEY", "CODEPICK_MODEL"):
            monkeypatch.delenv(name)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, ",".join(filter(None, [os.environ.get(name), "127.0.0.1"])))


@pytest.fixture
def serve():
    servers = []

    def start(answer):
        servers.append(ScriptedServer(answer))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def with_torch():
    need("torch", "transformers")


@pytest.fixture(scope="session")
def small_model(with_torch):
    model = LocalModel(SMALL_MODEL, device="cpu", dtype="float32")
    try:
        assert model.chat
    except ModelError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"the model cannot be fetched: {error}")
    return model


@pytest.fixture(scope="session")
def served(small_model, tmp_path_factory):
    """The small model, behind `transformers serve`."""
    need("fastapi", "uvicorn")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log = tmp_path_factory.mktemp("serve") / "log"
    arguments = [sys.executable, "-m", "transformers.cli.transformers", "serve", small_model.name]
    arguments += [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--device",
        "cpu",
        "--dtype",
        "float32",
    ]
    quiet = os.environ | {"HF_HUB_DISABLE_UPDATE_CHECK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    with log.open("w") as output:
        process = subprocess.Popen(arguments, stdout=output, stderr=output, env=quiet)
    try:
        deadline = time.monotonic() + 300
        while True:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()
