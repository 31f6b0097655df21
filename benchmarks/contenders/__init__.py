"""One module a contender, imported only in that contender's own environment.

`fit(frame)` is the timed call. It takes a pandas frame, in which the segment searches expect a
boolean column `failed`. An optional `prepare(frame)` converts the frame for `fit` before the clock
starts. An optional `summarise(result)` gives what the suite needs back, as JSON.
"""
