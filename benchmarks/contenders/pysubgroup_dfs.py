import pysubgroup as ps


def fit(frame):
    task = ps.SubgroupDiscoveryTask(
        frame,
        ps.BinaryTarget("failed", True),
        ps.create_selectors(frame, ignore=["failed"]),
        qf=ps.StandardQF(0.5),
        result_set_size=10,
        depth=3,
    )
    return ps.DFS(ps.BitSetRepresentation).execute(task)


def summarise(result):
    return [str(subgroup) for _, subgroup in result.to_descriptions()]
