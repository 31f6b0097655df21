import truerate as tr


def fit(frame, since=None):
    return tr.find_changes(frame, failure="failed", since=since)


def summarise(result):
    return [segment.sql for segment in result.segments]
