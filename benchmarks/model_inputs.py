"""What the contenders for group metrics and drift share. It also runs in peers' environments."""

SIX_METRICS = ("accuracy", "recall", "precision", "specificity", "f1", "mcc")


def reference_and_current(frame):
    rest = frame.drop(columns="current")
    return tuple(rest[frame["current"] == side].reset_index(drop=True) for side in (False, True))
