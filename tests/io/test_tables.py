import csv

import pytest

from onevoice.core.errors import InputError
from onevoice.io.tables import read_table, unescape_cell, write_table
from onevoice.io.text_table import Table


@pytest.mark.parametrize(
    "text",
    [
        "speaker,path\nZoë,a/b.wav\n",
        "\ufeffspeaker;path\r\nZoë;a\\b.wav\r\n",
        "My list, of May;;\n;;\n Speaker ;PATH;\n\n Zoë ;a/b.wav;\n;;\n",
        'path\tnote\tspeaker\r"a/b.wav"\t"x, y; z"\tZoë',
        "sep=;\nspeaker;path\nZoë;a/b.wav",
    ],
)
def test_list_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    (row,) = read_table(tmp_path / "list.csv", ["speaker", "path"])[1]
    assert (row["speaker"], row.resolve_path("path")) == ("Zoë", tmp_path / "a/b.wav")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("speaker,path\nZoë,a".encode("cp1252"), "UTF-8"),
        (b"who,where\n", "no row names the columns"),
        (b"speaker,path\na,b,c\n", "line 2"),
        (b"speaker,path,path\na,b,c\n", "twice"),
    ],
)
def test_ambiguous_list_is_rejected_with_the_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"list\.csv.*{cause}"):
        read_table(tmp_path / "list.csv", ["speaker", "path"])


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    cells = ["=1+1", "@x", "-6dB", "+cmd", "-6", "plain"]
    write_table(tmp_path / "out.csv", ["=header"], [[*cells, -1.5, float("nan")]])
    header, row = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert (header, row) == (["'=header"], ["'=1+1", "'@x", "'-6dB", "'+cmd", "-6", "plain", "-1.5", ""])
    assert [unescape_cell(cell) for cell in row[:6]] == cells


def test_text_stays_text_in_latex_and_markdown():
    table = Table("Title", ["a_b", "c"], [[r"\input{x} 5% <b>|", "-1.0 ± 0.2"]])
    assert (
        r"\textbackslash{}input\{x\} 5\% \textless{}b\textgreater{}\textbar{} & $-$1.0 $\pm$ 0.2 \\" in table.to_latex()
    )
    assert r"| \\input{x} 5% \<b\>\| | -1.0 ± 0.2 |" in table.to_markdown()
