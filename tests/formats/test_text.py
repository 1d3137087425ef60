import tracemalloc

import pytest

from codepick.errors import CodepickWarning, InputError
from codepick.formats.text import lines, read_text


@pytest.fixture
def save(tmp_path):
    def save(data):
        (tmp_path / "file").write_bytes(data)
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "text",
    ["José", "São João,Ação\n", "a;5 €\n", "ÅÄÖ\n", "„Spaß“ für\n", "x\n" * 99_999 + "é\né\n"],
    ids=lambda text: text[:9],
)
def test_western_text_is_read_with_one_warning(save, text):
    with pytest.warns(CodepickWarning, match="Windows-1252") as warned:
        assert read_text(save(text.encode("cp1252"))) == text
    assert len(warned) == 1


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_is_read_wherever_its_emoji_stand(save, encoding):
    for place in range(12, 40):
        text = f"{'a' * place}📊;5 €\r\n"
        assert read_text(save(text.encode(encoding))) == text


@pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
def test_joined_files_keep_their_own_encodings(save):
    data = "é\r".encode("utf-8-sig") + "ö\r\n".encode("cp1252") + "→\x85\n".encode("utf-8-sig")
    assert list(lines(save(data))) == ["é\r", "ö\r\n", "→\x85\n"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04\x14\0", "a zip archive or a spreadsheet"),
        (b"\x7fELF\2\1\1" + bytes(57), "binary data"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d", "neither UTF-8 nor"),
        ("東京,大阪府\n".encode("shift_jis"), "save it as UTF-8"),
        (("x" * 99).encode("utf-16")[:-1], "damaged"),
    ],
)
@pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
def test_what_cannot_be_read_is_named(save, data, cause):
    with pytest.raises(InputError, match=cause):
        read_text(save(data))


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r", "utf-8"), ("\n", "utf-16")]
)
def test_a_large_file_is_never_held_whole(save, ending, encoding):
    path = save((("é" * 999 + ending) * 2000).encode(encoding))
    next(lines(path))  # imports are not counted
    tracemalloc.start()
    count = sum(1 for _ in lines(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 2000 and peak < 500_000
