"""Ray, Prefect and MLflow as services that a team shares."""
