"""`yofo doctor --train`: the library's self-test, on the workers that a run from this shell would get."""

from functools import partial

from pipeline.config.params import load_params
from pipeline.distributed.checkpoints import trial_checkpoints
from pipeline.distributed.cluster import ray_cluster
from pipeline.distributed.resources import worker_needs
from pipeline.workspace import paths
from yofo.devices import choose_device
from yofo.run.resolve import resolve


def train_every_recipe() -> None:
    from yofo.self_test import report, self_test

    params = load_params() if paths.PARAMS.exists() else resolve({})
    workers = params.train.workers
    with trial_checkpoints() as checkpoints, ray_cluster():
        from pipeline.distributed.driver import run_jobs
        from pipeline.distributed.scheduling import live_nodes

        needs = worker_needs("train", params.train, live_nodes())
        print(f"workers: {workers}; CPUs of each: {needs.cpus}; GPUs: {needs.gpus}", flush=True)
        cache = checkpoints.work_folder / "frozen"
        run = partial(run_jobs, "train", checkpoints=checkpoints, cache_folder=cache)
        device = choose_device(params.device)
        results = self_test(device, run, workers=workers, device=params.train.device)
    report(results)
