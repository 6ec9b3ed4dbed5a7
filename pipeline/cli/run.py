from pathlib import Path


def run() -> None:
    """Run this workspace's pipeline as a Prefect flow."""
    from pipeline.config.params import load_params
    from pipeline.flows.embedded import embed_prefect, run_flow
    from pipeline.runner.preflight import check

    check(load_params())  # fail before the slow start of Prefect's server
    embed_prefect(Path())
    from pipeline.flows.stages import run_pipeline, stage_graph

    stage_graph(Path.cwd())  # a broken dvc.yaml gets a message, not a crashed flow
    run_flow(lambda: run_pipeline(Path.cwd(), return_state=True))
