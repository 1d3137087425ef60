import pytest
from patched import repository


@pytest.fixture
def calc(tmp_path):
    return repository(tmp_path / "calc")
