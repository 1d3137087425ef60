import sqlite3
from contextlib import closing

import openai
import pytest
from harness import need, serving
from models.fakes import ScriptedServer


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    """One server for most tests, in front of an upstream that each scripts anew."""
    shop = tmp_path_factory.mktemp("shop") / "shop.sqlite"
    with closing(sqlite3.connect(shop)) as connection:
        connection.executescript("CREATE TABLE orders (n); INSERT INTO orders VALUES (1), (2);")
    upstream = ScriptedServer(lambda body: upstream.answer(body))
    flags = ["--upstream", upstream.url, "--database", f"shop={shop}", "-n", 3, "--timeout", 600]
    flags += ["--max-n", 8, "--max-body", "100KB", "--max-queue", 2, "--allow-host", "pick.test"]
    with closing(upstream), serving(*flags) as server:
        yield server, upstream


@pytest.fixture
def server(running):
    return running[0]


@pytest.fixture
def upstream(running):
    scripted = running[1]
    for seen in (
        scripted.bodies,
        scripted.raw,
        scripted.keys,
        scripted.paths,
        scripted.connections,
    ):
        seen.clear()
    scripted.answer = lambda body: (500, "no request was expected")
    return scripted


@pytest.fixture
def connect():
    need("httpx")
    import httpx

    clients = []

    def client(server):
        clients.append(httpx.Client(base_url=server.url, trust_env=False, timeout=120))
        return clients[-1]

    yield client
    for made in clients:
        made.close()


@pytest.fixture
def http(server, connect):
    return connect(server)


@pytest.fixture
def client(server, http):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="theirs", max_retries=0)
