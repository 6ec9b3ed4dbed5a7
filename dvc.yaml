# The stage graph. `yofo init` copies this file into each workspace.
vars:
  - workspace_format: 4

stages:
  # Runs once in a new clone, where git has brought neither data/ nor the links to the code.
  link:
    cmd: python -m pipeline.link
    outs:
      - .yofo/linked:
          cache: false

  # Refuses bad settings before any result is touched, links the data, and fingerprints each
  # stage's code, settings and encoder.
  check:
    cmd: python -m pipeline.check ${workspace_format}
    deps:
      - params.yaml
      - data
      - .yofo/linked
      - .yofo/code/yofo
      - .yofo/code/pipeline
    outs:
      - .yofo/fingerprints

  prepare:
    cmd: python -m pipeline.prepare
    params: [seed, prepare]
    deps:
      - .yofo/fingerprints/prepare
      - data
    outs:
      - artifacts/data
      - artifacts/records/prepare.json

  # It reads only a few keys of train, whose values are in its fingerprint.
  teach:
    cmd: python -m pipeline.teach
    deps:
      - .yofo/fingerprints/teach
      - artifacts/data
    outs:
      - artifacts/answers.parquet
      - artifacts/records/teach.json

  train:
    cmd: python -m pipeline.train
    params: [seed, train]
    deps:
      - .yofo/fingerprints/train
      - artifacts/data
      - artifacts/answers.parquet
    outs:
      - artifacts/model
      - artifacts/model.hashes.json
      - artifacts/held_out.parquet
      - artifacts/records/train.json

  extract:
    cmd: python -m pipeline.extract
    params: [extract]
    deps:
      - .yofo/fingerprints/extract
      - artifacts/data
      - artifacts/model
      - artifacts/held_out.parquet
    outs:
      - artifacts/rationales
      - artifacts/records/extract.json

  retrain:
    cmd: python -m pipeline.retrain
    params: [seed, retrain]
    deps:
      - .yofo/fingerprints/retrain
      - artifacts/rationales
    outs:
      - artifacts/classifiers/rationale
      - artifacts/records/retrain.json

  # Apart from retrain, so that new rationales do not train it again.
  full_text:
    cmd: python -m pipeline.full_text
    params: [seed, retrain]
    deps:
      - .yofo/fingerprints/full_text
      - artifacts/data
    outs:
      - artifacts/classifiers/full_text
      - artifacts/records/full_text.json

  evaluate:
    cmd: python -m pipeline.evaluate
    params: [seed, evaluate]
    deps:
      - .yofo/fingerprints/evaluate
      - artifacts/data
      - artifacts/answers.parquet
      - artifacts/rationales
      - artifacts/model
      - artifacts/held_out.parquet
      - artifacts/classifiers/full_text
      - artifacts/records/prepare.json
      - artifacts/records/teach.json
      - artifacts/records/train.json
      - artifacts/records/retrain.json
      - artifacts/records/full_text.json
    outs:
      - artifacts/report.html
      - artifacts/errors.csv
      - artifacts/plots
      - artifacts/records/evaluate.json
    metrics:
      - metrics.json

  # It has no outputs, so DVC's run cache never stands in for it.
  publish:
    cmd: python -m pipeline.publish
    params: [seed, prepare, train, extract, retrain, evaluate, publish]
    deps:
      - artifacts/records/prepare.json
      - artifacts/records/teach.json
      - artifacts/records/train.json
      - artifacts/records/extract.json
      - artifacts/records/retrain.json
      - artifacts/records/full_text.json
      - artifacts/records/evaluate.json

plots:
  - artifacts/plots/training.json:
      title: Training
      x: step
      y: [loss, cross_entropy, kept_share]
  - artifacts/plots/dev.json:
      title: Dev after each epoch
      x: epoch
      y: [balanced_accuracy, random_mask_balanced_accuracy, decisiveness]
  - artifacts/plots/layers.json:
      title: Share of dev words that each layer sees
      x: layer
      y: [kept, target]
  - artifacts/plots/shares.json:
      title: Word F1 against the share kept
      x: kept
      y: [f1, random_f1]
