import truerate as tr


def fit(frame, **options):
    return tr.group_metrics(frame, "y", "y_hat", by="group", **options).to_polars()


def summarise(table):
    names = [name.removesuffix("_low") for name in table.columns if name.endswith("_low")]
    return {name: table[name].to_list() for name in names}
