"""Labelled rows that are some of the new rows. The yardstick is PPI++."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import truerate as tr
from truerate.data import source

OUTPUTS = {"flag": {"prediction": "flag"}, "score": {"score": "score"}}


def judged(rng, rows=3000, share=0.3):
    y = rng.random(rows) < share
    score = expit(1.8 * (rng.normal(size=rows) + 1.8 * y - 0.9))
    columns = {"y": y, "score": score, "flag": score >= 0.5, "team": rng.choice(["a", "b"], rows)}
    return pl.DataFrame(columns).with_row_index("id")


def ppi_width(y, f, unlabelled):
    """The width of the 95% interval of mean(y − λf) + λ·mean(unlabelled), at the best λ."""
    n, rest = len(y), len(unlabelled)
    power = np.cov(y, f, ddof=0)[0, 1] / ((1 + n / rest) * np.var(np.r_[f, unlabelled], ddof=1))
    power = np.clip(power, 0, 1)
    return 2 * 1.96 * np.sqrt(np.var(y - power * f) / n + power**2 * np.var(unlabelled) / rest)


def estimate(new, labelled, output="flag", **options):
    return tr.estimate_share(new.drop("y"), labelled, "y", **OUTPUTS[output], **options)


def figures(result):
    return np.array([(group.share, group.low, group.high) for group in result.groups])


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("by", [None, "team"])
def test_as_narrow_as_ppi_and_covers(output, by):
    rng, widths, covered = np.random.default_rng(1), [], []
    for _ in range(150):
        share, labels = rng.uniform(0.05, 0.5), int(10 ** rng.uniform(2, 3)) * (2 if by else 1)
        table = judged(rng, 6000, share)
        for group in estimate(table, table.head(labels), output, by=by).groups:
            rows = table.filter(**group.group) if by else table
            y, f = (rows[name].cast(float).to_numpy() for name in ("y", output))
            known = rows["id"].to_numpy() < labels
            widths.append((group.high - group.low, ppi_width(y[known], f[known], f[~known])))
            covered.append(group.low <= share <= group.high)
    ours, theirs = np.mean(widths, axis=0)
    # With labels the two have one variance, so the widths differ only by small-sample terms.
    assert ours / theirs < (1.02 if output == "flag" else 1)
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(
    ("new_id", "labelled_id"),
    [
        (pl.col("id"), pl.col("id").cast(pl.Float64)),
        (pl.col("id").cast(pl.String), pl.col("id")),
        (pl.format("t-{}", "id").cast(pl.Categorical), pl.format("t-{}", "id")),
        (pl.from_epoch("id"), pl.from_epoch("id").dt.cast_time_unit("ms")),
    ],
)
def test_any_id_gives_the_answer_of_a_partly_filled_column(output, new_id, labelled_id):
    table = judged(np.random.default_rng(2))
    labelled = table.sample(200, seed=0, shuffle=True)
    partly = table.with_columns(y=pl.when(pl.col("id").is_in(labelled["id"].to_list())).then("y"))
    labelled = labelled.with_columns(Ticket=labelled_id).cast({"score": pl.Float32})
    new = table.with_columns(ticket=new_id)
    result = estimate(*(t.drop("id").with_row_index() for t in (new, labelled)), output)
    assert '"ticket"' in result.reason
    expected = tr.estimate_share(partly, truth="y", **OUTPUTS[output])
    assert figures(result) == pytest.approx(figures(expected))


@pytest.mark.parametrize("output", OUTPUTS)
def test_batches_give_the_answer_of_memory(output, monkeypatch):
    table = judged(np.random.default_rng(3))
    labelled = table.sample(600, seed=0)
    expected = estimate(table, labelled, output, by="team")
    monkeypatch.setattr(source, "BATCH_ROWS", 256)
    result = estimate(table.lazy(), labelled.lazy(), output, by="team")
    assert result.method == "stratified"
    assert figures(result) == pytest.approx(figures(expected))


def test_an_id_may_repeat_in_each_group():
    table = judged(np.random.default_rng(4)).with_columns(id=pl.int_range(pl.len()).over("team"))
    assert estimate(table, table.head(300), by="team").method == "stratified"


def test_tables_that_only_number_their_rows_are_not_matched():
    rng = np.random.default_rng(5)
    new, labelled = judged(rng).drop("team"), judged(rng, 300)
    assert estimate(new, labelled).method == "adjusted"
    assert estimate(new, labelled, "score").method == "calibrated"
    never_flagged = (table.with_columns(flag=False) for table in (new, labelled))
    assert estimate(*never_flagged).method == "count"


def test_rows_that_differ_in_another_column_are_not_matched():
    table = judged(np.random.default_rng(6))
    assert estimate(table, table.head(300).with_columns(team=pl.lit("a"))).method == "adjusted"


def test_rows_picked_by_true_class_or_by_label_are_still_covered():
    table = judged(np.random.default_rng(7), 20_000, 0.1)
    for picked_by in ("y", "flag"):
        only = estimate(table, table.group_by(picked_by).head(300)).groups[0]
        assert only.low < table["y"].mean() < only.high


def test_scores_of_three_classes_narrow_the_interval():
    rng, shares, found = np.random.default_rng(8), [0.2, 0.3, 0.5], []
    for _ in range(100):
        y = rng.choice(3, 2000, p=shares)
        logits = rng.normal(size=(2000, 3)) + 1.5 * np.eye(3)[y]
        table = pl.DataFrame(logits, ["s0", "s1", "s2"]).with_row_index("id")
        table = table.with_columns(y=y, top=logits.argmax(axis=1))
        scored, plain = (
            tr.estimate_share(table.drop("y"), table.head(300), "y", **output).to_polars()
            for output in ({"score": ["s0", "s1", "s2"]}, {"prediction": "top"})
        )
        assert scored["share"].sum() == pytest.approx(1)
        found.append([scored["low"], scored["high"], plain["high"] - plain["low"]])
    low, high, plain_width = np.array(found).swapaxes(0, 1)
    assert np.mean((low <= shares) & (shares <= high)) >= 0.93
    assert np.mean(high - low) < 0.97 * plain_width.mean()
