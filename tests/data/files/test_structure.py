"""Separators, quotes, headers, totals, encodings and compression."""

import bz2
import csv
import io
import lzma
import random
import zipfile
from datetime import timedelta

import openpyxl
import pyarrow as pa
import pytest
from helpers import small_batches

import truerate as tr


@pytest.fixture
def read(tmp_path):
    def written(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tr.read(path, **options)

    return written


def workbook(text, *merged):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in csv.reader(io.StringIO(text)) if isinstance(text, str) else text:
        book.active.append([None if cell == "" else cell for cell in row])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(saved)
    return saved.getvalue()


def test_random_tables_in_random_dialects(read):
    rng, refused = random.Random(0), 0
    for _ in range(150):
        names = [f"name{place}" for place in range(rng.randint(2, 5))]
        signs = [*"abcé ,;|\t'\"\n"]
        rows = [
            ["".join([*rng.choices(signs, k=rng.randint(0, 4)), "x"]).strip() for _ in names]
            for _ in range(rng.randint(2, 30))
        ]
        text, quote = io.StringIO(), rng.choice('""\'')
        csv.writer(
            text,
            delimiter=rng.choice(",;|\t"),
            quotechar=quote,
            quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
            lineterminator=rng.choice(["\n", "\r\n"]),
        ).writerows([names, *rows])
        try:
            table = read(text.getvalue().encode(rng.choice(["utf-8", "utf-16"])), quote=quote)
        except tr.InputError:
            refused += 1
        else:
            assert [table.columns, *map(list, table.rows())] == [names, *rows]
    assert refused < 30


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((same, same) for same in ["'s Gravendeel", "boys'", '5" disk', '"Big" box', 'a "b" c']),
        ('"a,b"', "a,b"),
        (' "a,b" ', "a,b"),
        ('"a ""b"""', 'a "b"'),
        (r'"a \"b\""', 'a "b"'),
        ('"C:\\"', "C:\\"),
        ('"a\n\nb"', "a\n\nb"),
    ],
)
def test_quotes(read, written, value):
    with small_batches(rows=100, characters=500):
        table = read("n,part\n" + f"1,{written}\n2,nut\n" * 90)
    assert table["part"].to_list() == [value, "nut"] * 90


def test_a_quote_that_swallows_rows(read):
    text = 'part,n\n"long,1\nnut,0\npipe 3",1\n'
    with pytest.raises(tr.InputError, match=r"line 2.*--quote none"):
        read(text)
    assert read(text, quote="none")["part"].to_list() == ['"long', "nut", 'pipe 3"']


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("a,b,,,", "a|b|column_3|column_4|column_5"),
        (",,,d,e", "column_1|column_2|column_3|d|e"),
        ("a,b,c,d,", "a|b|c|d|column_5"),
        ("b,c,d,e", "column_1|b|c|d|e"),
        ("# of,b,c,d,e", "# of|b|c|d|e"),
        ("#,b,c,d,e", "#|b|c|d|e"),
        ("# one, two, three, four, five\na,b,c,d,e", "a|b|c|d|e"),
        ("Made by:,Ann,,,\na,b,c,d,e", "a|b|c|d|e"),
        ("k,X,,Y,\n,m,n,m,n", "k|X m|X n|Y m|Y n"),
        (",X,,Y,\nk,m,n,m,n", "k|X m|X n|Y m|Y n"),
        ("Title,,,,\n,X,X,Y,Y\nk,m,n,m,n", "k|X m|X n|Y m|Y n"),
    ],
)
def test_headers(read, header, names):
    table = read(header + "\n" + "".join(f"s{row},10,{row},9,2\n" for row in range(6)))
    assert (table.columns, table.height) == (names.split("|"), 6)


def test_a_row_of_units_in_a_short_table(read):
    with pytest.raises(tr.InputError, match="row of units"):
        read("k,cost\n,$\na,1\nb,2\nc,3\n")
    assert read("k,cost\n,NA\na,1\nb,2\nc,3\n").height == 4


def test_merged_group_names(read):
    book = workbook("k,X,,Y,\n,a,b,c,d\ns,1,2,3,4\nt,1,2,3,4", "A1:A2", "B1:C1", "D1:E1")
    assert read(book).columns == ["k", "X a", "X b", "Y c", "Y d"]


@pytest.mark.parametrize("save", [str, workbook])
@pytest.mark.parametrize(
    "rows",
    [
        *(
            f"a,x,1\nb,x,2\n{label},3\nc,y,4\nd,y,5"
            for label in ["Subtotal x,", "x Total,", "x,Total", "Summe,"]
        ),
        "Total,,12\na,x,1\nb,x,2\nc,y,4\nd,y,5",
        "a,x,1\nb,x,2\nTotal,,3\nc,y,4\nd,y,5\nTotal,,9\nGrand total,,12",
        "a,x,1\nb,x,2\nc,y,4\nd,y,5\nTOTAL:,,12\nSource: office,,",
        "a,x,1\nb,x,2\nc,y,4\nd,y,5\n,,12",
    ],
)
def test_totals(read, save, rows):
    content = save(f"k,g,n\n{rows}\n")
    with pytest.raises(tr.InputError, match="--totals drop"):
        read(content)
    assert read(content, totals="drop")["n"].to_list() == [1, 2, 4, 5]


def test_a_firm_named_total_is_data(read):
    assert read("firm,n\n" + "Shell,4\nTotal,3\nBP,5\nTotal Energies,1\n" * 5).height == 20


def test_formulas_and_durations(read):
    with pytest.raises(tr.InputError, match="formulas in B2"):
        read(workbook("a,b\n1,=A2+1"))
    took = read(workbook([["k", "took"], ["a", timedelta(hours=30)], ["b", timedelta(hours=3)]]))
    assert took["took"][0] == 10 * took["took"][1]


@pytest.mark.parametrize("repeats", [1, 60])
@pytest.mark.parametrize(
    ("value", "encoding"),
    [
        *((value, "cp1252") for value in ["£3", "España", "Genève", "Tromsø", "€5", "20 °C"]),
        *((value, "cp1250") for value in ["Łódź", "Plzeň", "Győr"]),
        ("Москва", "cp1251"),
        ("Zürich", "utf-16-le"),
    ],
)
def test_an_encoding_is_right_or_refused(read, value, encoding, repeats):
    content = ("item,price\n" + f"{value},1\n" * repeats).encode(encoding)
    assert read(content, encoding=encoding)["item"][0] == read(content.decode(encoding))["item"][0]
    try:
        assert read(content).equals(read(content, encoding=encoding))
    except tr.InputError as error:
        assert "--encoding" in str(error)  # noqa: PT017


def test_a_bad_byte_in_utf8_is_reported(read, caplog):
    table = read(b"city,n\n" + "Zürich,1\n".encode() * 50 + b"x\xff,2\n")
    assert table["city"][-2:].to_list() == ["Zürich", "x\ufffd"]
    assert "1 byte(s) are not utf-8" in caplog.text


def zipped(content):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("data/table.csv", content)
    return saved.getvalue()


@pytest.mark.parametrize(
    "compress", [bz2.compress, lzma.compress, zipped, lambda data: pa.compress(data, "zstd", True)]
)
def test_compressed_files(read, compress):
    content = compress(b"k,n\na,1\n")
    assert read(content).rows() == [("a", 1)]
    with pytest.raises(tr.InputError, match="cannot read"):
        read(content[:-6])
