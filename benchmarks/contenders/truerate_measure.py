import truerate as tr
from benchmarks.contenders.truerate_segments import summarise as summarise
from benchmarks.model_tables import ARGUMENTS, METRICS


def fit(frame, measure, **options):
    if measure in METRICS:
        return tr.find_weak_spots(frame, metric=measure, **ARGUMENTS[measure], **options)
    return tr.find_segments(frame, **ARGUMENTS[measure], **options)
