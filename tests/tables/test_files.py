import gzip
import io
import random
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from skerry.tables import as_table, in_time_order
from skerry.tables.files import decoding, text
from skerry_shared.data import table as table_module
from skerry_shared.errors import InputError

CLEAN = "x,y\n1.5,-2\n1234.25,4\n3,0.125\n"
VALUES = {"x": [1.5, 1234.25, 3], "y": [-2, 4, 0.125]}
BODY = CLEAN.removeprefix("x,y\n")


def listed(table):
    return {name: column.tolist() for name, column in table.columns.items()}


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'x,y\n"1,5",-2\n"1234,25",4\n3,"0,125"\n',
    "aligned by spaces": "      x      y\n    1.5     -2 \n1234.25      4\n      3  0.125\n",
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "thousands points": "x;y\n1,5;-2\n1.234,25;4\n3;0,125\n",
    "thousands spaces": "x;y\n1,5;-2\n1\u202f234,25;4\n3;0,125\n",
    "typographic minus": CLEAN.replace("-", "−"),
    "accountants' minus": CLEAN.replace("-2", "(2)"),
    "Fortran's exponent": CLEAN.replace("1.5", "0.15D+01"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "x,y\n" + BODY.replace("\n", ",\n"),
    "empty rows": "\nx,y\n\n1.5,-2\n,\n1234.25,4\n  \n3,0.125\n,\n\n",
    "title": "Results of run 7, second try\n\n" + CLEAN,
    "padded title": "Results,\n,\n" + CLEAN,
    "details": "Author,Kim\nRate,100\nDate,2024-01-31\n\n" + CLEAN,
    "many details": "".join(f"Setting {n}: {n} mm\n" for n in range(12)) + CLEAN,
    "details like rows": "Rate,100,1\nGain,5,2\n\nname,x,y\na," + BODY.replace("\n", "\na,")[:-2],
    "MATLAB's comments": "% a run\n% x y\n" + BODY.replace(",", " "),
    "comments": "# made by, a logger\n# x, in metres\n" + CLEAN.replace("3,", "# pause\n3,"),
    "header as a comment": "# a run\n# x y\n" + BODY.replace(",", " "),
    "header as a comment with commas": "# x,y\n" + BODY,
    "units": "x,y\nm,kg\n" + BODY,
    "groups": "Sizes,\n" + CLEAN,
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "totals": CLEAN.replace("\n", ",a\n") + "1238.75,2.125,Total\nSource: the lab\n",
    "two files joined": CLEAN.replace("3,", "x,y\n3,"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "pandas index": ",x,y\n0,1.5,-2\n5,1234.25,4\n7,3,0.125\n",
    "R row names": '"x" "y"\n"1" 1.5 -2\n"2" 1234.25 4\n"3" 3 0.125\n',
    "names with hashes": "id,x,y\n#1,1.5,-2\n#2,1234.25,4\n#3,3,0.125\n",
    "words with separators": 'x,y,note\n1.5,-2,"a;b, c"\n1234.25,4,"d;\ne"\n3,0.125,f;g 1 2\n',
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAME)
def test_a_file_as_people_save_it_gives_the_clean_table(read, way):
    table = read(SAME[way])
    assert listed(table) == VALUES
    assert not table.faults


@pytest.mark.parametrize("rows", [3, 3000])
@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Größe;Höhe", "cp1252"),
        ("t;T (°C)", "cp1252"),
        ("x;µm", "cp1252"),
        ("Température;Durée", "cp1252"),
        ("año;área m²", "cp1252"),
        ("é;y", "utf-8"),
        ("時間;é", "utf-16"),
    ],
)
def test_names_survive_their_encoding(read, header, encoding, rows):
    table = read((header + "\r\n" + "1,25;-3\r\n" * rows).encode(encoding))
    assert list(table.columns) == header.split(";")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (BODY, {"x0": VALUES["x"], "x1": VALUES["y"]}),
        ("A title\n" + BODY, {"x0": VALUES["x"], "x1": VALUES["y"]}),
        ("0,1\n1.5,2.5\n3.5,4.5\n", {"x0": [1.5, 3.5], "x1": [2.5, 4.5]}),
        ("0,1\n1,2\n2,4\n", {"x0": [0, 1, 2], "x1": [1, 2, 4]}),
        ("1\n2.5\n", {"x0": [1, 2.5]}),
        ("y\n1,5\n2,25\n3\n", {"y": [1.5, 2.25, 3]}),
        ("my level\n1,5\n2,25\n", {"my level": [1.5, 2.25]}),
        ("a;b\n1,234;2,345\n", {"a": [1.234], "b": [2.345]}),
        ("a;b\n1.234;2.34\n", {"a": [1.234], "b": [2.34]}),
        ("nm,400,500\n1,2,3\n4,5,6\n", {"nm": [1, 4], "400": [2, 5], "500": [3, 6]}),
        ("t,x\n0,1\n1.5,2.5\n", {"t": [0, 1.5], "x": [1, 2.5]}),
        ("T,P\nK,bar\n1,2\n", {"T": [1], "P": [2]}),
        ("y\n1\n1.524\n", {"y": [1, 1.524]}),
        ("x,of\n1,mean\n2,max\n3,mean\n", {"x": [1, 2, 3]}),
        ("x,sex\n1,Male\n3,Total\n2,Male\n5,Total\n", {"x": [1, 3, 2, 5]}),
        ("x,on\n1,True\n2,FALSE\n", {"x": [1, 2], "on": [1, 0]}),
        ("x,y\n1,2 kg\n2,3 kg\n", {"x": [1, 2], "y": [2, 3]}),
        ("%,y\n1,2\n3,4\n", {"%": [1, 3], "y": [2, 4]}),
        ("m,s\n1,2\n", {"m": [1], "s": [2]}),
        ("NaN,inf,None,y\n1,2,3,4\n", {"NaN": [1], "inf": [2], "None": [3], "y": [4]}),
        ("May,June\n1,2\n", {"May": [1], "June": [2]}),
        ("# of items,cost\n1,2\n", {"of items": [1], "cost": [2]}),
    ],
)
def test_headers_and_lone_columns(read, content, expected):
    assert listed(read(content)) == expected


@pytest.mark.parametrize("missing", ["", "NA", "#N/A", "n/a", "NaN", "null", "#DIV/0!", "-"])
@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_missing_value_keeps_its_place(read, missing, row):
    cells = ["1", "2", "3"]
    cells[row] = missing
    table = read("x,y\n" + "".join(f"{cell},5\n" for cell in cells))
    assert_array_equal(np.isnan(table.columns["x"]), np.arange(3) == row)


def test_a_lone_column_tells_a_missing_value_from_an_empty_line(read):
    assert_array_equal(read('y\n1\n""\n2\n\n3\n').columns["y"], [1, np.nan, 2, 3])


def test_what_is_left_out_is_counted_and_named(read):
    table = read("Title\nname,x,y\na,1,2\n\nb,NA,3\nTotal,1,5\n").only(["X"]).complete_rows()
    assert table.notes == (
        "Lines above the data that were skipped (1): 1.",
        "Lines of comments or totals left out (1): 6.",
        "Empty lines left out (1): 4.",
        "Columns not used (2): y, name.",
        "Rows left out for missing values in x (1): data rows 2.",
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("x,y\n1,2\nabout 3,4\n5,6\n", "line 3 holds 'about 3', which is not a number"),
        ("x,y\noops,2\n3,4\n5,6\n", "line 2 holds 'oops'"),
        ("x,y\n1,2\n3,4\n5,6\nno data,7\n", "line 5 holds 'no data'"),
        ("x\n1\n1_0\n3\n", "line 3 holds '1_0'"),
        ('x,y\n"1,234",2\n"5,678",4\n', "could mark decimals or thousands"),
        ('x\n"1,234"\n987\n', "could mark decimals or thousands"),
        ("x;y\n1.234;1\n987;2\n", "could mark decimals or thousands"),
        ("x;y\n1,5;1\n2.5;2\n3,5;3\n", "line 3 holds '2.5', but other numbers"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3 .* has 3 cells where the header has 2"),
        ("x,y\n1,5,2,5\n3,5,4,5\n7,5,1,5\n", "line 2 .* has 4 cells where the header has 2"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n", "line 3 .* has 2 cells"),
        ('x,y,z\n1,2,a\n3,4,"b\n5,6,c\n7,8,d\n', "line 3 .* opens a quote"),
        ('x,y,z\n1,2,a\n3,4,"b\n5,6,c', "line 3 .* opens a quote"),
        ("x,x,y\n1,2,3\n", "2 columns named 'x'"),
        ("X ,ｘ\n1,2\n", "could mean"),
        ("xx,y\n1,2\n", "did you mean 'xx'"),
        (b"PK\x03\x04 cut short", "cannot be read"),
        (bytes(range(256)) * 9, "not a table|no rows"),
        ("1," * 3000 + "1\n", "over the limit of 2,000"),
        ("1" * (3 << 20), "a line of over"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).resolve("x")


def test_a_missing_file_gets_a_suggestion(tmp_path):
    (tmp_path / "planets.csv").write_text(CLEAN)
    with pytest.raises(InputError, match=r"did you mean 'planets.csv'"):
        as_table(tmp_path / "planet.csv")
    with pytest.raises(InputError, match="directory"):
        as_table(tmp_path)


def test_a_file_past_the_limit_is_refused_from_its_first_block(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 1000)
    monkeypatch.setattr(table_module, "MAX_CELLS", 10_000)
    with pytest.raises(InputError, match="over 10,000 numbers"):
        read("x,y\n" + "1,2\n" * 500 + "1,2,3\n" + "1,2\n" * 100_000)


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", "."), (" ", ".")])
def test_blocks_read_in_bulk_agree_with_the_file_read_whole(read, monkeypatch, separator, mark):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "when": pd.date_range("2024-01-01", periods=3000, freq="h"),
            "x": rng.normal(size=3000),
            "y": np.where(rng.random(3000) < 0.1, np.nan, 10.0 ** rng.uniform(-30, 30, 3000)),
            "late": np.where(np.arange(3000) < 1500, np.nan, 1.5),
            "note": rng.choice(["a", "two\nlines", "b,c"], 3000),
        }
    )
    content = frame.to_csv(sep=separator, decimal=mark, na_rep="NA", index=False)
    monkeypatch.setattr(text, "BLOCK", 5000)
    table = read(content.replace("\n2024-03-01 00", "\n\n# a comment\n2024-03-01 00"))
    for name in ("x", "y", "late"):
        assert_array_equal(table.columns[name], frame[name])
    assert_array_equal(table.dates["when"].instants, frame["when"])


def test_a_flaw_deep_in_a_large_file_is_found_by_its_line(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 1000)
    with pytest.raises(InputError, match="line 2002 holds 'oops'"):
        read("x,y\n" + "1,2\n" * 2000 + "oops,2\n" + "1,2\n" * 2000).resolve("x")


def saved(kind):
    frame, stream = pd.DataFrame(VALUES), io.BytesIO()
    if kind == "xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet("Data")
        for row in [["A title"], [], ["x", "y"], *frame.to_numpy().tolist()]:
            sheet.append([None, *row])
        book.save(stream)
    elif kind == "parquet":
        frame.set_index(pd.Index([3, 1, 7])).to_parquet(stream)
    elif kind == "npz":
        np.savez(stream, **VALUES)
    else:
        np.save(stream, np.array(frame.to_records(index=False)))
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "npz", "npy"])
def test_binary_files_are_known_whatever_their_name(read, kind):
    assert listed(read(saved(kind))) == VALUES


def test_a_pickle_inside_an_array_is_never_loaded(read):
    stream = io.BytesIO()
    np.save(stream, np.array([{}], object))
    with pytest.raises(InputError, match="cannot be read"):
        read(stream.getvalue())


def test_standard_input_is_read_without_heavy_libraries():
    script = (
        "import sys; from skerry.tables import as_table;"
        "print(as_table('-').rows, {'pandas', 'pyarrow', 'scipy', 'numba'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=CLEAN, capture_output=True, text=True)
    assert done.stdout == "3 set()\n"


@pytest.mark.parametrize(
    "data",
    [
        VALUES,
        pd.DataFrame(VALUES),
        pd.DataFrame(VALUES).astype("Float64"),
        pd.DataFrame(VALUES).astype(str),
        pd.DataFrame(VALUES).astype(object).assign(name="a"),
        pa.table(VALUES),
        pl.DataFrame(VALUES, strict=False),
        pl.DataFrame(VALUES, strict=False).lazy(),
    ],
    ids=lambda data: type(data).__name__,
)
def test_frames_and_dictionaries(data):
    assert listed(as_table(data)) == VALUES


@pytest.mark.parametrize(
    "data",
    [
        [1, None, 3],
        np.ma.masked_equal([1, 2, 3], 2),
        pd.Series([1, None, 3], dtype="Int64"),
        pl.Series([1, None, 3]),
        np.array([[1], [np.nan], [3]], np.float32),
    ],
    ids=lambda data: type(data).__name__,
)
def test_an_unnamed_series_is_x0(data):
    assert_array_equal(as_table(data).columns["x0"], [1, np.nan, 3])


@pytest.mark.parametrize(
    "data",
    [None, 5, [], {}, [[1, 2], [3]], {"a": [1], "b": [1, 2]}, {"a": 1}, np.zeros((2, 2, 2)), [1j]],
)
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InputError):
        as_table(data)


def test_a_mangled_file_is_read_or_refused_in_one_line(read):
    rng = random.Random(0)
    samples = [way if isinstance(way, bytes) else way.encode() for way in SAME.values()]
    samples += [saved(kind) for kind in ("xlsx", "parquet", "npz", "npy")] + [gzip.compress(CLEAN.encode())]
    refusals = []
    for _ in range(600):
        content = bytearray(rng.choice(samples))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.randint(0, 3)] = rng.choices(
                b'\n\r,;. "#-e019\t\0\xff:/', k=rng.randint(0, 3)
            )
        try:
            assert read(bytes(content)).rows > 0
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert not any("\n" in refusal for refusal in refusals)


@pytest.mark.parametrize("content", ["y\n1\n5\n\n2\n", "x,y\n1,4\n5,1\n,\n2,7\n"])
def test_an_empty_row_that_may_be_a_gap_in_a_series_is_refused(read, content):
    with pytest.raises(InputError, match=r"line 4 .* write NA"):
        in_time_order(read(content), None)
    assert in_time_order(read(content), "none").rows == 3


@pytest.mark.parametrize(
    "content",
    ["y\n\n1\n5\n2\n\n\n", "y\n1\n\n5\n\n2\n", "x,y\n4,1\n1,5\n\n7,2\n", "n,y\n0,1\n1,5\n,\n2,2\n"],
)
def test_an_empty_row_that_is_plainly_spacing_is_closed_up(read, content):
    assert_array_equal(in_time_order(read(content), None).columns["y"], [1, 5, 2])


def test_a_missing_last_value_of_a_lone_column_keeps_its_place(read):
    assert_array_equal(read('y\n1\n2\n""\n').columns["y"], [1, 2, np.nan])


def test_a_letter_after_a_head_of_plain_ascii_is_never_garbled(read, monkeypatch):
    monkeypatch.setattr(decoding, "_EXAMINED_BYTES", 100)
    content = "town,y\n" + "Bonn,1\nUlm,2\n" * 20 + "Köln,3\n"
    assert "Köln" in read(content).category("town").labels
    with pytest.raises(InputError, match="--encoding"):
        read(content.encode("cp1252"))
