# The deployments. The worker that `make up` starts registers them.
name: yofo

# YOFO is installed where the worker runs, so there is no code to fetch.
pull: []

deployments:
  - name: run
    entrypoint: pipeline.flows.deployed.run
    description: One pipeline run of a preset, with overrides, in a workspace of its own.
    work_pool:
      name: yofo

  - name: grid
    entrypoint: pipeline.flows.deployed.grid
    description: A pipeline run for each combination of the values in `vary`.
    work_pool:
      name: yofo

  - name: study
    entrypoint: pipeline.flows.deployed.study
    description: A study's runs and its table. Runs that are up to date are not repeated.
    work_pool:
      name: yofo
