import csv

import numpy as np
import pytest

from wayfix import InputError
from wayfix.formats.tables import read_table, write_table


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "time,x\n1000.5,-2\n3,4.25\n",
        "\ufefftime,x\r\n1000.5,-2\r\n3,4.25",
        "time;x\n1000,5;-2\n3;4,25\n",
        "sep=;\nTime (s);X [m]\n1.000,5;\N{MINUS SIGN}2\n3;4,25\n;\n",
        'Run of 3 May,\n\n"time","x"\n"1,000.5","-2"\n\n"3","4.25"\n',
        "time\tx\t\n1000.5\t-2\t\n3\t4.25\t\n",
        "# made by hand\n# time x\n  1000.5   -2\n3\t4.25  # the last\n",
        "x , time\n-2 , 1.0005E+03\n4.25 , 3\n",
        "time x\r1000,5 -2\r3 4,25\r",
        ",time,x\n0,1000.5,-2\n1,3,4.25\n",
        "time,x\n1000.5,-2\ntime,x\n3,4.25\n",
        "time,x\ns,m\n1000.5,-2\n3,4.25\n",
        "time_s,X mm\n1000.5,-2\n3,4.25\n",
        "Monday\n# time,x\n1000.5,-2\n3,4.25\n",
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert read(text).numbers("time", "x").tolist() == [[1000.5, -2], [3, 4.25]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,x\n1,2\n\n3,four\n", "line 4: column x needs a number like 1.5, not 'four'"),
        ("time,x\n1,2\n3\n", "line 3: column x .* has none"),
        ("time;x\n1,234;2\n", "line 2: 1,234 may hold decimals or thousands"),
        ("time;x\n1.5;2\n3;4,5\n", "line 3"),
        ("time,x\n1,2\n3,4,5\n", "line 3: it has 3 cells"),
        ("time,y\n1,2\n", "headed x, and has time, y"),
        ("time,x,X\n1,2,3\n", "2 columns called x"),
        ("# nothing\n", "empty"),
    ],
)
def test_a_doubt_is_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text).numbers("time", "x")


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("header", ["", "a b c d\n"])
@pytest.mark.parametrize(
    "row",
    ["#N/A 2 3 4", "#DIV/0! 2 3 4", "#WERT! #WERT! #WERT! 4", "NA NA NA 4", "1 #N/A 3 4", "Err:502 - - 4"],
)
def test_no_row_is_dropped(read, separator, header, row):
    table = read(f"{header}{row}\n5 6 7 8\n{row}\n5 6 7 8\n".replace(" ", separator))
    assert table.header == tuple(header.split())
    assert table.numbers(3)[:, 0].tolist() == [4, 8, 4, 8]
    with pytest.raises(InputError, match=f"line {1 + bool(header)}: column . needs a number"):
        table.numbers(0, 1)


def test_a_first_row_with_gaps_is_not_taken_for_the_headings(read):
    table = read("name,a,b,c\nfirst,,,1\nsecond,2,3,4\nthird,2,3,4\n")
    assert table.numbers("c")[:, 0].tolist() == [1, 4, 4]


@pytest.mark.parametrize("none", ["", "-", "[-]"])
def test_a_row_of_units_belongs_to_the_headings(read, none):
    table = read(f"time,x,id\n[ms],cm,{none}\n1,2,3\n")
    assert [table.unit(table.find(name)) for name in ("time", "x", "id")] == [1e-3, 1e-2, 1]


@pytest.mark.parametrize(
    ("factor", "headings"),
    [
        (1, ["x (map)", "yaw [base_link]", "x (robot1/odom)", "x (ground truth)", "t (seconds since epoch)"]),
        (1e-3, ["x (map) [mm]", "x (map, mm)", "x (in mm)", "x (map) mm", "x_mm (odom)", "time (unix ms)"]),
        (np.pi / 180, ["yaw (0-360 deg)", "yaw (in degrees)"]),
        (0.0254, ["x (in)", "x (map) [in]"]),
    ],
)
def test_a_remark_in_brackets_hides_no_unit(read, factor, headings):
    table = read(";".join(headings) + "\n" + "1;" * len(headings))
    assert [table.unit(column) for column in range(len(headings))] == [factor] * len(headings)


@pytest.mark.parametrize(
    ("heading", "encoding"),
    [("yaw (Grad)", "utf-8"), ("yaw (map) [Grad]", "utf-8"), ("yaw (0.1 deg)", "utf-8"), ("yaw °", "cp1252")],
)
def test_a_unit_is_never_guessed(read, heading, encoding):
    with pytest.raises(InputError, match=r"the unit of 'yaw .*' is not known"):
        read(f"time,{heading}\n1,2\n", encoding).unit(1)


def test_other_encodings_are_refused(read):
    with pytest.raises(InputError, match="UTF-8"):
        read("time,x\n1,2\n", "utf-16")


def test_units_and_missing_cells(read):
    table = read("t_ms,turn (deg/s),speed [km/h],yaw°,m\n1,,#N/A,nan,5\n")
    assert [table.unit(column) for column in range(5)] == pytest.approx(
        [1e-3, np.pi / 180, 1 / 3.6, np.pi / 180, 1]
    )
    np.testing.assert_array_equal(table.numbers(*range(5), missing=True), [[1, np.nan, np.nan, np.nan, 5]])


def test_written_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(
        tmp_path / "t.csv",
        ["a"],
        [["=1+1", "-2+cmd", "@x", 'a,"b"', -1.5, "-1.5", np.nan, None, np.int64(3)]],
    )
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows[1] == ["'=1+1", "'-2+cmd", "'@x", 'a,"b"', "-1.5", "-1.5", "", "", "3"]
