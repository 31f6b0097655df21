import truerate as tr


def fit(frame):
    return tr.find_drivers(frame, failure="failed")


def summarise(result):
    return len(result.drivers)
