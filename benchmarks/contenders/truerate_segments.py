import truerate as tr


def fit(frame):
    return tr.find_segments(frame, failure="failed", depth=3)


def summarise(result):
    return [segment.sql for segment in result.segments]
