import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import truerate as tr
from benchmarks.classified_tables import shifted_tables


def scored(rng, rows, share, shift=0.0):
    """One feature, N(0, 1) against N(1.8, 1); `p` is calibrated for a share of 20%."""
    y = rng.random(rows) < share
    x = rng.normal(size=rows) + 1.8 * y + shift
    return pl.DataFrame({"y": y, "x": x, "y_hat": x >= 1.67, "p": expit(1.8 * (x - 1.67))})


def judged(rng, rows, share, tpr, fpr, **keys):
    y = rng.random(rows) < share
    frame = pl.DataFrame({"y": y, "y_hat": rng.random(rows) < np.where(y, tpr, fpr)})
    return frame.with_columns(**{name: pl.lit(key) for name, key in keys.items()})


def estimate(new, labelled, **options):
    return tr.estimate_share(new.drop("y"), labelled, "y", "y_hat", **options)


def failed(result):
    return [check.name for check in result.checks if not check.passed]


def covers(group, truth):
    return group.low <= truth <= group.high


@pytest.mark.filterwarnings("ignore:'C' was deprecated:FutureWarning")
def test_the_reference_simulation():
    """The threshold of about 1.67 is learnt anew each time, which is half the spread of
    counting."""
    rng, found = np.random.default_rng(0), []
    for _ in range(400):
        training = scored(rng, 3000, 0.2)
        model = LogisticRegression(C=1e6).fit(training.select("x").to_numpy(), training["y"])
        new, labelled = (
            own.with_columns(p=model.predict_proba(own.select("x").to_numpy())[:, 1])
            for own in (scored(rng, 2000, 0.5), scored(rng, 500, 0.2))
        )
        adjusted, default = (
            tr.estimate_share(new.drop("y"), labelled, "y", score="p", method=method).groups[0]
            for method in ("adjusted", "auto")
        )
        found.append((adjusted.counted, adjusted.share, default.share, covers(default, 0.5)))
    counted, adjusted, default, covered = np.array(found).T
    assert counted.mean() == pytest.approx(0.298, abs=0.004)  # 0.2996 in theory
    assert counted.std() == pytest.approx(0.015, abs=0.002)
    assert adjusted.mean() == pytest.approx(0.5, abs=0.01)  # a ratio runs 0.005 high here
    assert adjusted.std() == pytest.approx(0.058, abs=0.006)
    assert np.sqrt(np.mean((default - 0.5) ** 2)) <= 0.036
    assert covered.mean() >= 0.93


@pytest.mark.parametrize("method", ["weighted", "calibrated", "em"])
@pytest.mark.parametrize("score", ["p", "x", "overconfident"])
def test_score_methods_do_not_need_calibrated_scores(method, score):
    rng = np.random.default_rng(1)
    new, labelled = (
        own.with_columns(overconfident=expit(6 * own["x"].to_numpy() - 3))
        for own in (scored(rng, 30_000, 0.6), scored(rng, 10_000, 0.2))
    )
    result = estimate(new, labelled, score=score, method=method)
    assert result.method == method
    assert result.groups[0].share == pytest.approx(0.6, abs=0.02)
    assert not failed(result)


def test_scores_that_have_moved_fail_the_check_and_open_the_interval():
    rng, covered = np.random.default_rng(2), []
    for _ in range(30):
        result = estimate(scored(rng, 5000, 0.3, shift=0.5), scored(rng, 3000, 0.2), score="p")
        covered.append(covers(result.groups[0], 0.3))
        assert "scores_fit" in failed(result)
    assert np.mean(covered) >= 0.9


def test_checks_rarely_fail_when_all_is_well():
    rng = np.random.default_rng(3)
    results = [
        estimate(
            *(
                t.with_columns(week=rng.integers(5, size=len(t)))
                for t in (scored(rng, 3000, 0.1), scored(rng, 400, 0.2))
            ),
            score="p",
            by="week",
        )
        for _ in range(100)
    ]
    assert sum(result.alarming for result in results) <= 7


def test_periods_share_their_draws_so_a_change_is_surer_than_its_ends():
    rng = np.random.default_rng(4)
    weeks = {"W9": 0.3, "W10": 0.35}
    new = pl.concat([judged(rng, 50_000, share, 0.7, 0.1, week=w) for w, share in weeks.items()])
    first, second = estimate(new, judged(rng, 300, 0.2, 0.7, 0.1), by="week").groups
    assert (first.group, first.change) == ({"week": "W9"}, None)
    assert first.high > second.low
    assert 0 < second.change_low < 0.05 < second.change_high
    assert second.change == second.share - first.share


def test_a_judge_that_favours_one_model_is_corrected_by_that_models_labels():
    rng, fprs = np.random.default_rng(5), {"ours": 0.4, "theirs": 0.05, "other": 0.05}
    new, labelled = (
        pl.concat([judged(rng, rows, 0.5, 0.9, fpr, model=model) for model, fpr in fprs.items()])
        for rows in (10_000, 600)
    )
    result = estimate(new, labelled, by="model")
    assert failed(result) == ["stable_rates"]
    assert "its own rates" in result.reason
    assert all(covers(group, 0.5) and abs(group.share - 0.5) < 0.06 for group in result.groups)


def test_a_bias_that_few_labels_cannot_prove_is_still_inside_the_interval():
    rng, fprs = np.random.default_rng(7), {"a": 0.35, "b": 0.1, "c": 0.1, "d": 0.1}
    covered = 0
    for _ in range(100):
        new, labelled = (
            pl.concat(
                [judged(rng, rows, 0.5, 0.9, fpr, model=model) for model, fpr in fprs.items()]
            )
            for rows in (3000, 60)
        )
        covered += covers(estimate(new, labelled, by="model").groups[0], 0.5)
    assert covered >= 90


def test_later_periods_get_the_method_that_wins_the_backtest():
    rng = np.random.default_rng(6)

    def weeks(numbers, low, high, tpr, fpr):
        shares = rng.uniform(low, high, len(numbers))
        tables = [
            judged(rng, 4000, s, rng.uniform(*tpr), rng.uniform(*fpr), week=w)
            for w, s in zip(numbers, shares, strict=True)
        ]
        return pl.concat(tables), shares

    for method, setting in {
        "adjusted": (0.1, 0.6, (0.55, 0.65), (0.01, 0.02)),
        "count": (0.02, 0.03, (0.05, 0.5), (0.005, 0.035)),
    }.items():
        (labelled, _), (new, shares) = weeks(range(25), *setting), weeks(range(25, 65), *setting)
        result = estimate(new, labelled, by="week")
        assert result.method == method
        assert np.mean([covers(*pair) for pair in zip(result.groups, shares, strict=True)]) >= 0.9
        assert result.labels_to_halve is None
    # Counting won on shares of 2 to 3%, which says little of a share of 40%.
    assert covers(
        estimate(judged(rng, 4000, 0.4, 0.3, 0.02, week=70), labelled, by="week").groups[0], 0.4
    )


def favouring_flags(rng, table):
    return pl.Series(rng.random(len(table)) < np.where(table["y_hat"], 0.3, 0.04))


def test_truth_in_the_new_rows_holds_under_any_shift_and_any_review_rate():
    rng, covered = np.random.default_rng(7), []
    stale = judged(rng, 1000, 0.2, 0.95, 0.01)
    for run in range(100):
        new = judged(rng, 5000, 0.1, 0.6, 0.1)
        new = new.with_columns(y=pl.when(favouring_flags(rng, new)).then("y"))
        result = tr.estimate_share(new, stale if run % 2 else None, "y", "y_hat")
        assert result.method == "stratified"
        covered.append(covers(result.groups[0], 0.1))
    assert np.mean(covered) >= 0.92


def test_reviews_of_flagged_rows_only_overrule_a_stale_false_alarm_rate():
    rng = np.random.default_rng(10)
    new = judged(rng, 5000, 0.1, 0.8, 0.2)
    new = new.with_columns(y=pl.when(new["y_hat"] & pl.Series(rng.random(5000) < 0.3)).then("y"))
    (only,) = tr.estimate_share(new, judged(rng, 1000, 0.1, 0.8, 0.1), "y", "y_hat").groups
    assert only.low < 0.1 < only.high < 0.15


def test_reviews_that_follow_the_score():
    rng, covered = np.random.default_rng(11), []
    for _ in range(200):
        new = scored(rng, 5000, 0.2)
        reviewed = pl.Series(rng.random(5000) < np.where(new["x"] > 1, 0.5, 0.02))
        result = tr.estimate_share(
            new.with_columns(y=pl.when(reviewed).then("y")), truth="y", score="p"
        )
        covered.append(covers(result.groups[0], 0.2))
    assert np.mean(covered) >= 0.9


def test_a_favour_too_slight_to_prove_on_few_labels_still_widens_the_interval():
    rng, covered = np.random.default_rng(12), []
    for _ in range(60):
        new, labelled = (
            pl.concat([judged(rng, rows, 0.5, 0.9, 0.1 if m else 0.35, model=m) for m in range(5)])
            for rows in (3000, 60)
        )
        wary, pooled = (
            estimate(new, own, by="model") for own in (labelled, labelled.drop("model"))
        )
        covered.append([covers(result.groups[0], 0.5) for result in (wary, pooled)])
    assert np.mean(covered, axis=0)[1] < 0.1 < 0.7 < np.mean(covered, axis=0)[0]


def test_error_rates_that_drift_steadily():
    rng = np.random.default_rng(13)
    labelled, new = (
        pl.concat([judged(rng, 2000, 0.2, 0.8, 0.05 + 0.01 * week, week=week) for week in weeks])
        for weeks in (range(8), range(8, 16))
    )
    assert all(covers(group, 0.2) for group in estimate(new, labelled, by="week").groups)


def test_ten_classes_cover_and_raise_few_false_alarms():
    rng, names = np.random.default_rng(14), [f"p{k}" for k in range(10)]

    def table(rows, shares):
        y = rng.choice(10, rows, p=shares)
        p = softmax(2 * rng.normal(2 * np.eye(10)[y]), axis=1)
        return pl.DataFrame(p, names).with_columns(y=y, y_hat=p.argmax(axis=1))

    outcomes = []
    for _ in range(25):
        new = table(3000, [0.7] + [0.3 / 9] * 9)
        result = estimate(new, table(600, [0.1] * 10), score=names, positive=0)
        reviewed = new.with_columns(y=pl.when(pl.Series(rng.random(3000) < 0.04)).then("y"))
        own = tr.estimate_share(reviewed, None, "y", "y_hat", positive=0).groups[0]
        outcomes.append((not result.alarming, covers(result.groups[0], 0.7), covers(own, 0.7)))
    assert (np.mean(outcomes, axis=0) >= 0.88).all()


def test_a_labelled_table_that_favoured_flagged_rows_takes_weights():
    rng, covered = np.random.default_rng(8), []
    for _ in range(100):
        pool = judged(rng, 5000, 0.1, 0.8, 0.05)
        labelled = pool.filter(favouring_flags(rng, pool))
        labelled = labelled.with_columns(w=pl.when("y_hat").then(1 / 0.3).otherwise(1 / 0.04))
        new = judged(rng, 5000, 0.2, 0.8, 0.05)
        covered.append(covers(estimate(new, labelled, weight="w").groups[0], 0.2))
    assert np.mean(covered) >= 0.92
    assert failed(estimate(new, labelled)) == ["in_range"]


@pytest.mark.parametrize(
    "options", [{}, {"score": ["p_dog", "p_cat", "p_fox"]}, {"interval": "bootstrap"}]
)
def test_three_classes(options):
    rng, names = np.random.default_rng(9), np.array(["cat", "dog", "fox"])

    def animals(rows, shares):
        y = rng.choice(3, rows, p=shares)
        p = softmax(rng.normal(1.5 * np.eye(3)[y]), axis=1)
        scores = {f"p_{name}": own for name, own in zip(names, p.T, strict=True)}
        return pl.DataFrame({"y": names[y], "y_hat": names[p.argmax(axis=1)], **scores})

    truth = {"cat": 0.7, "dog": 0.3, "fox": 0.0}
    new, labelled = animals(20_000, list(truth.values())), animals(6000, [0.2, 0.3, 0.5])
    result = estimate(new, labelled, **options)
    (only,) = json.loads(json.dumps(result.to_dict(), allow_nan=False))["groups"]
    assert sum(only["share"].values()) == pytest.approx(1)
    assert only["share"] == pytest.approx(truth, abs=0.03)
    assert all(only["low"][name] <= share <= only["high"][name] for name, share in truth.items())
    assert result.to_polars()["class"].to_list() == list(truth)
    assert (
        estimate(new, labelled, positive="DOG", **options).groups[0].share == only["share"]["dog"]
    )


LABELLED = pl.DataFrame({"y": [1] * 100 + [0] * 400, "y_hat": [1] * 55 + [0] * 425 + [1] * 20})
NEW = pl.DataFrame({"y_hat": [1] * 596 + [0] * 1404})


def spelled(table, no, yes):
    return table.select(pl.all().replace_strict({0: no, 1: yes}))


@pytest.mark.parametrize(
    ("in_labelled", "in_new"),
    [
        (("no", "yes"), (False, True)),
        ((0.0, 1.0), ("N", "Y ")),
        (("not spam", "spam"), ("Not Spam", "SPAM")),
        (("pass", "fail"), ("PASS", "FAIL")),
        ((-1, 1), ("-1", "1")),
    ],
)
def test_spellings_that_have_an_obvious_reading(in_labelled, in_new):
    result = tr.estimate_share(spelled(NEW, *in_new), spelled(LABELLED, *in_labelled), "y", "y_hat")
    assert result.groups == tr.adjusted_count(596, 2000, 55, 45, 20, 380).groups


def test_rows_without_a_label_are_counted():
    new = pl.concat([NEW, pl.DataFrame({"y_hat": [None] * 3}, NEW.schema)])
    result = tr.estimate_share(new, LABELLED, "y", "y_hat")
    assert (result.groups[0].rows, result.left_out["new"]) == (2000, 3)
    assert "Left out: 3 new rows" in str(result)


@pytest.mark.parametrize(
    ("new", "labelled", "options", "message"),
    [
        (NEW / 2 + 0.1, LABELLED, {}, "not labels; pass a classifier's scores as score"),
        (NEW, LABELLED.filter(y=1), {}, "no labelled row has the true class 0"),
        (spelled(NEW, "ham", "spam"), LABELLED, {}, "spell the classes alike"),
        (spelled(NEW, "a", "b"), spelled(LABELLED, "a", "b"), {}, "positive='b'"),
        (NEW, LABELLED, {"positive": "maybe"}, "no class 'maybe'"),
        (NEW, LABELLED, {"method": "em"}, "needs the classifier's scores"),
        (NEW, LABELLED, {"by": "week"}, 'no column "week"'),
        (NEW, LABELLED.with_columns(w=-1), {"weight": "w"}, "0 or more"),
        (NEW, None, {}, 'no column "y"'),
    ],
)
def test_bad_tables(new, labelled, options, message):
    with pytest.raises(tr.InputError, match=message):
        tr.estimate_share(new, labelled, "y", "y_hat", **options)


def test_group_keys_match_whatever_their_letter_case():
    new = pl.DataFrame({"site": ["EU", "US"] * 200, "flag": [1, 0, 0, 0] * 100})
    flags = [1, 1, 0, 1, 0, 0, 0, 1] * 50
    labelled = new.with_columns(flag=pl.Series(flags), y=pl.Series([1, 1, 0, 0] * 100))
    typed = labelled.with_columns(pl.col("site").str.to_lowercase() + " ")
    one, other = (tr.estimate_share(new, own, "y", "flag", by="site") for own in (labelled, typed))
    assert one.to_dict() == other.to_dict()


def test_rare_classes_do_not_blow_up_the_intervals_of_all():
    shares, covered = np.arange(1, 11) / 55, []
    for seed in range(40):
        new, labelled = shifted_tables(5000, shares, seed, labelled_prior=np.full(10, 0.1))
        scores = [name for name in new.columns if name.startswith("p")]
        result = tr.estimate_share(new.drop("y", strict=False), labelled, "y", score=scores)
        low, high = result.to_polars().select("low", "high").to_numpy().T
        assert result.alarming or (high - low).mean() < 0.2
        covered += [(low <= shares) & (shares <= high)]
    assert np.mean(covered) >= 0.93
