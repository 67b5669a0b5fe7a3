"""A Dask cluster on this machine."""


def local_cluster(folder, *, workers: int, threads: int):
    from distributed import LocalCluster

    loopback = "127.0.0.1:0"
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": loopback},
        worker_dashboard_address=loopback,
        local_directory=str(folder),
    )
