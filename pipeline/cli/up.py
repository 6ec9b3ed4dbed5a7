def up() -> None:
    """Start Ray, Prefect and MLflow, with the deployments."""
    from pipeline.services import supervisor

    supervisor.up()
