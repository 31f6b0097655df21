"""An odd line of an access log gives its row, and leaves the other rows as they are."""

import pytest

import truerate as tr

LINE = '{start} [01/Mar/2025:10:00:00 +0000] "{request}" {response} "-" "curl/8"\n'
USUAL = {"start": "10.0.0.1 - -", "request": "GET /a HTTP/1.1", "response": "200 12"}
NO_REQUEST = {"method": None, "path": None, "protocol": None}


@pytest.mark.parametrize(
    ("part", "text", "changed"),
    [
        ("response", "000 12", {"status": 0}),
        ("response", "009 12", {"status": 9}),
        ("response", "- -", {"status": None, "bytes": 0}),
        ("start", "10.0.0.1 - test user", {"user": "test user"}),
        ("start", "10.0.0.1 - Lee, Ann - B [x]", {"user": "Lee, Ann - B [x]"}),
        ("start", '10.0.0.1 - ""', {}),
        ("start", "a.example 10.0.0.1 - test user", {"host": "a.example", "user": "test user"}),
        ("start", "a.example 10.0.0.1 ident ann", {"host": "a.example", "user": "ann"}),
        ("start", "a.example - - -", {"host": "a.example", "client": None}),
        ("start", "10.0.0.1, 10.0.0.2,10.0.0.3 - test user", {"user": "test user"}),
        ("start", '"10.0.0.1, 10.0.0.2" - -', {}),
        ("request", "GET /a b c HTTP/1.1", {"path": "/a b c"}),
        ("request", 'GET /a"b HTTP/1.1', {"path": '/a"b'}),
        ("request", r"\x16\x03 \x01", NO_REQUEST),
        ("request", "", NO_REQUEST),
        ("request", "-", NO_REQUEST),
    ],
)
def test_odd_lines(tmp_path, part, text, changed):
    path = tmp_path / "access.log"
    path.write_text(LINE.format(**USUAL) * 3 + LINE.format(**USUAL | {part: text}))
    usual, *_, odd = tr.read(path).to_dicts()
    assert (usual["client"], usual["path"], usual["status"]) == ("10.0.0.1", "/a", 200)
    assert odd == usual | changed
