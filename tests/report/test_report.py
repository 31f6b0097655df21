import warnings
from concurrent.futures import ThreadPoolExecutor, wait

import matplotlib
import polars as pl
import pytest
from matplotlib import pyplot
from report.samples import KINDS, sample
from typer.testing import CliRunner

import truerate as tr
from truerate.cli import app
from truerate.demo import FLIGHTS

matplotlib.use("agg")


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
@pytest.mark.parametrize("kind", KINDS)
def test_plot_gives_a_figure_and_takes_axes(kind):
    figure, (_, ax) = pyplot.subplots(1, 2)
    assert sample(kind).plot(ax) is figure
    assert ax.has_data() or ax.texts
    sample(kind).plot().canvas.draw()
    pyplot.close("all")


def test_the_flights_report_is_small_however_many_rows_there_are():
    flights = pl.read_parquet(FLIGHTS, columns=["carrier", "origin", "distance", "cancelled"])
    sizes = [
        len(tr.find_segments(table, "cancelled", top=3).to_html())
        for table in (flights[::8], flights)
    ]
    assert sizes[1] < 1.2 * sizes[0]
    assert len(sample("flights").to_html().encode()) < 500_000


def test_a_result_holds_no_value_that_its_segments_do_not_need():
    table = {
        "host": ["aa", "bb"] * 300,
        "failed": [1, 0, 0, 0] * 150,
        "email": [f"{row % 3}@secret.example" for row in range(600)],
        "referrer": [f"/reset?token=secret{row % 5}" for row in range(600)],
    }
    result = tr.find_segments(table, "failed")
    assert [segment.description for segment in result.segments] == ["host = aa"]
    for shown in (result.to_html(), result._repr_html_(), str(result.to_dict())):
        assert "secret" not in shown


def test_drawing_a_report_never_touches_the_settings_or_the_warning_filters():
    result = sample("metrics")
    alone = result.to_html()

    def state():
        return dict(dict.items(matplotlib.rcParams)), list(warnings.filters)

    style = {"font.size": 22, "font.family": "serif", "text.usetex": True, "axes.facecolor": "red"}
    with matplotlib.rc_context(style), ThreadPoolExecutor(3) as pool:
        before = state()
        reports = [pool.submit(result.to_html) for _ in range(3)]
        while wait(reports, timeout=0.01).not_done:
            assert state() == before
        assert state() == before
    assert {report.result() for report in reports} == {alone}


def test_a_report_is_never_written_over_data(tmp_path):
    for name in ("data.csv", "data.html"):
        (path := tmp_path / name).write_text("g,failed\na,1\nb,0\n")
        command = ["rates", str(path), "--failure", "failed", "--report"]
        refused = CliRunner().invoke(app, [*command, str(path)])
        assert (refused.exit_code, path.read_text()) == (2, "g,failed\na,1\nb,0\n")
    assert CliRunner().invoke(app, [*command, str(tmp_path / "out.html")]).exit_code == 0
    assert "group_rates(data=…, failure=&#39;failed&#39;)" in (tmp_path / "out.html").read_text(
        "utf-8"
    )


def test_a_failed_write_leaves_the_old_report_and_nothing_else(tmp_path, monkeypatch):
    (path := tmp_path / "report.html").write_text("old")

    def full_disk(self, text, encoding):
        self.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(path), "write_text", full_disk)
    with pytest.raises(tr.InputError, match="No space left"):
        sample("counts").to_html(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("report.html", "old")
    ]
