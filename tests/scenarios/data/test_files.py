import numpy as np
import pandas as pd
import pytest

from misspec.estimators import MisspecError
from misspec.scenarios.data.files import DataSource, read_design

CLEAN = [[1.5, -2.25, 1234.5], [1, 2, 3]]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "y,x\n1.5,1\n-2.25,2\n1234.5,3",
        "\ufeffy,x\r\n1.5,1\r\n-2.25,2\r\n1234.5,3\r\n",
        "y,x\r1.5,1\r-2.25,2\r1234.5,3\r",
        "sep=;\ny;x\n1,5;1\n-2,25;2\n1.234,5;3\n",
        "y\tx\n1,5\t1\n−2,25\t2\n1\u00a0234,5\t3\n",
        'Values of y and x\nMade by me, in May\n\n Y , X \n1.5, 1\n\n,\n-2.25, 2\n"1,234.5", 3\n\n',
        'id,x,remark,y\n1,1,"two\nlines",+1.5\n2,2,,-2.25,\n3,3,"a, b",1.2345E+3\n',
        "  y    x\n  1.5  1\n -2.25 2\n1234.5 3\n",
        '"y" "x"\n"1" 1.5 1\n"5" -2.25 2\n"7" 1234.5 3\n',
        "y\tx\nfirst\t1.5\t1\nsecond\t-2.25\t2\nthird\t1234.5\t3\n",
        '"y","x"\n"a",1.5,1\n"b",-2.25,2\n"c",1234.5,3\n',
        "größe;y;x\r\né;1,5;1\r\nü;-2,25;2\r\nß;1\u00a0234,5;3\r\n".encode("cp1252"),
        "y\tx\r\n1.5\t1\r\n−2.25\t2\r\n1234.5\t3\r\n".encode("utf-16"),
    ],
)
def test_files_as_people_save_them(saved, text):
    assert DataSource(saved(text)).read(["y", "x"]).values.tolist() == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("y;x\n1.234;1\n2.345;2\n", r"row 2: y = '1.234' may have decimals or thousands"),
        ('y,x\n"1,234",1\n', "decimals or thousands"),
        ("y;x\n1,5;1\n2,5;2\n3.25;3\n", r"row 4: y = '3.25' is not a number with the decimal mark ','"),
        ("Title\ny,x\n1,1\n\n<0.5,2\n", "row 5: y = '<0.5' is not a number"),
        ("y,x\n1,5,2\n", "row 2: it has 3 cells"),
        ('y,x,remark\n1,1,"open\n2,2,b\n3,3,c\n', "row 2: .* quotation marks"),
        ("id,y,x\na,1,1\nb,2,2\nTotal,3,3\n", "row 4: id = 'Total' marks a summary"),
        ("y x z\n1 2 3\n1 3\n", "row 3: a cell is missing"),
        ("y,x,y\n1,2,3\n", "2 columns named 'y'"),
        ("y,xx\n1,2\n", "unknown column 'x'; did you mean 'xx'"),
        ("1,2\n3,4\n", "no header"),
        ("y,x\n", "no rows"),
        ("\n", "is empty"),
        ("y\tx\n1.5\t1\t7\n2.5\t2\t8\n", "row 2: it has 3 cells"),
        (b"PK\x03\x04\0\0", "not plain text"),
        ("y,x\n1,2\n3,4,5,6,7,8,9\n", "row 3: it has 7 cells"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(saved, content, message):
    with pytest.raises(MisspecError, match=message):
        DataSource(saved(content)).read(["y", "x"])


@pytest.mark.parametrize(
    ("text", "decimal", "y"),
    [
        ("y;x\n1.234;1\n", ",", 1234),
        ("y;x\n1.234;1\n", ".", 1.234),
        ("y;x\n1.234;0,5\n", None, 1234),
        ("y\tx\n1.234\t0,5\n", None, 1234),
        ('y,x\n"1,234",0.5\n', None, 1234),
        ("y,x\n1.234,1\n", None, 1.234),
        ("y,x\nTRUE,1\n", None, 1),
    ],
)
def test_the_decimal_mark_comes_from_the_option_or_another_column(saved, text, decimal, y):
    assert DataSource(saved(text)).read(["y", "x"], decimal).values[0, 0] == y


@pytest.mark.parametrize("suffix", ["xlsx", "dta", "csv.gz", "csv.zip", "CSV.bz2", "csv.xz"])
def test_other_formats_go_by_suffix(tmp_path, suffix):
    frame, path = pd.DataFrame({"y": CLEAN[0], "x": CLEAN[1]}), tmp_path / f"data.{suffix}"
    {"xlsx": frame.to_excel, "dta": frame.to_stata}.get(suffix, frame.to_csv)(path)
    assert DataSource(path).read(["y", "x"]).values.tolist() == CLEAN


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        pd.DataFrame({"version": [2]}).to_excel(book, sheet_name="about")
        pd.DataFrame({"Y": CLEAN[0], "x": CLEAN[1]}).to_excel(book, sheet_name="data", startrow=3, startcol=2)
    read = DataSource(tmp_path / "data.xlsx").read(["y", "x"])
    assert (read.values.tolist(), read.rows.tolist()) == (CLEAN, [5, 6, 7])


def test_a_damaged_workbook_gets_one_line(tmp_path):
    (tmp_path / "data.xlsx").write_text("y\n1\n")
    with pytest.raises(MisspecError, match=r"^cannot read .*data.xlsx: .*$"):
        DataSource(tmp_path / "data.xlsx").read(["y"])


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ("y\n1.234\n2.345\n", [1.234, 2.345]),
        ("y\n1,5\n2\n", [1.5, 2]),
        ('"y"\n"1" 420\n"2" 135\n', [420, 135]),
        ("y\n1 420\n2 135\n", [420, 135]),
        ('"y"\n"4";4,5\n"9";1,5\n', [4.5, 1.5]),
    ],
)
def test_one_column(saved, text, y):
    assert DataSource(saved(text)).read(["y"]).values.tolist() == [y]


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ","), ("\t", ","), (",", ",")])
def test_every_bit_of_random_numbers_survives(saved, sep, decimal):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(500, 2)) * 10.0 ** rng.integers(-30, 30, (500, 2))
    text = pd.DataFrame(values, columns=["a", "b"]).to_csv(sep=sep, decimal=decimal)
    assert np.array_equal(read_design(saved(text), ["a", "b"]), values)


def test_parquet_with_nullable_text_and_boolean_columns(tmp_path):
    columns = {"a": pd.array([1, None], "Int64"), "b": [True, False], "c": ["1.5", None]}
    pd.DataFrame(columns).to_parquet(tmp_path / "d.parquet")
    read = DataSource(tmp_path / "d.parquet").read(["a", "b", "c"])
    np.testing.assert_array_equal(read.values, [[1, np.nan], [1, 0], [1.5, np.nan]])


def test_a_design_may_lack_no_value(saved):
    with pytest.raises(MisspecError, match="row 3: x is missing"):
        read_design(saved("x,w\n1,2\nNA,3\n"), ["x"])
