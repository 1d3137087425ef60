import csv
import io

import pytest

from codepick.errors import InputError
from codepick.formats.csv_tables import read_table

PEOPLE = [
    ["id", "name", "city", "score"],
    ["1", "Ana", "Rome", "2,5"],
    ["2", "O'Neil", "Oslo; Bern", "3,5"],
]
TITLES = [
    [],
    [["People"]],
    [["People, by city"], []],
    [["People"], ["Exported:", "2024-01-02"], []],
]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        table = read_table(tmp_path / "t.csv")
        return [table.columns, *table.rows]

    return read


def saved(rows, delimiter, left=0, right=0):
    """As a spreadsheet does it, with every row as wide as the sheet."""
    width, text = max(map(len, rows)) + right, io.StringIO()
    padded = ([""] * left + row + [""] * (width - len(row)) for row in rows)
    csv.writer(text, delimiter=delimiter).writerows(padded)
    return text.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("title", TITLES)
def test_empty_columns_change_nothing(read, delimiter, title):
    for width in (3, 4) if title else (1, 2, 3, 4):
        rows = [row[:width] for row in PEOPLE]
        for left, right in [(0, 0), (0, 1), (0, 40), (1, 0), (2, 2)]:
            assert read(saved(title + rows, delimiter, left, right)) == rows


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("title", TITLES)
@pytest.mark.parametrize("body", [PEOPLE[1:], [["a", "b", "", ""], ["c", "d", "x", "y"]]])
def test_a_header_may_leave_columns_unnamed(read, delimiter, title, body):
    rows = [["id", "name", "", ""], *body]
    assert read(saved(title + rows, delimiter)) == rows
    assert read(saved(title + rows, delimiter, left=1, right=2)) == rows


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a,,b\n1,,2\n", [["a", "b"], ["1", "2"]]),
        ("Title\na,b,,\n1,2,,\n", [["a", "b"], ["1", "2"]]),
        ("id,,\n1,x,y\n", [["id", "", ""], ["1", "x", "y"]]),
        (",a\n0,x\n", [["", "a"], ["0", "x"]]),
        ("By,Ana,,\na,b,c,d\n1,2,3,4\n", [[*"abcd"], [*"1234"]]),
        ("By:,Ana,,\na,b,c,d\nw,x,y,z\n", [[*"abcd"], [*"wxyz"]]),
        ("By,Ana,,\n\na,b,c,d\nw,x,y,z\n", [[*"abcd"], [*"wxyz"]]),
        ("Sales,,\nshop,2023,2024\nx,1,2\n", [["shop", "2023", "2024"], ["x", "1", "2"]]),
        (
            "a;b;c\n1,5;x\n2,5;y;z\n3,5;w\n",
            [[*"abc"], ["1,5", "x", ""], ["2,5", "y", "z"], ["3,5", "w", ""]],
        ),
        ("id,tags\n1,x|y\n2,z|w\n", [["id", "tags"], ["1", "x|y"], ["2", "z|w"]]),
        ("id;code\n1;f('a','b','c')\n", [["id", "code"], ["1", "f('a','b','c')"]]),
        ("id,code\n1,  x\n2,  y\n", [["id", "code"], ["1", "  x"], ["2", "  y"]]),
        ('a, b\n1,   "x, y"\n', [["a", "b"], ["1", "x, y"]]),
        ("name\nAna\nLee, K\nBo\n", [["name"], ["Ana"], ["Lee, K"], ["Bo"]]),
    ],
)
def test_the_delimiter_and_the_header_are_found(read, text, rows):
    assert read(text) == rows


@pytest.mark.parametrize("text", ["a,b\n1,2\nSource: me\n", "price\n1,5\n2,5\n"])
def test_rows_that_do_not_fit_are_refused(read, text):
    with pytest.raises(InputError, match="this row has"):
        read(text)
