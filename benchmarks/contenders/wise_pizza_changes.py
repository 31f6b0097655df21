from wise_pizza import explain_changes_in_average


def prepare(frame):
    return frame.assign(failed=frame["failed"].astype(float), rows=1.0)


def fit(frame, since):
    later = frame["time"] >= since
    dimensions = list(frame.columns.drop(["time", "failed", "rows"]))
    return explain_changes_in_average(frame[~later], frame[later], dimensions, "failed", "rows")


def summarise(result):
    return [str(segment["segment"]) for segment in result.segments]
