# After an edit, `dvc repro` reruns what it affects. A null under train, or a key that is not here,
# takes the value of the preset or else of the recipe. `yofo init --dry-run` lists every key.
seed: 0                           # for the splits, the weights and the noise

prepare:
  aspect: label                   # the label to predict and explain [your file]
  file: tickets.csv               # source file: its name in data/ [your file]
  text: ["text"]                  # source file: the text columns, which are joined [your file]
  labels: [{"column": "label", "map": {}, "multi": false}]  # source file: each label column, and its map from values or ranges to classes [your file]
  where: {}                       # source file: read only the rows with one of these values in each column [your file]
  min_class_rows: 2               # source file: a class with fewer rows is left out [your file]
  split: null                     # source file: the column that says train, dev or test [your file]
  group: null                     # source file: rows that share this column's value stay in one split [your file]
  test_file: null                 # source file: a test file in data/
  marked_file: null               # source file: a file in data/ of texts with the right words marked, to learn from
  more_files: []                  # source file: files in data/ with more rows, such as a sheet of `yofo suggest` [your file]
  unlabelled_file: null           # source file: a file in data/ of texts without labels, to learn from
  classes: {}                     # source file: classes by their names, each with a description that may be empty [your file]
  max_rows: null                  # cap on train rows, and on dev rows; a file's dev and test get a quarter

train:
  method: null                    # yofo, word, sentence, auto, or a baseline: rnp, dr, mgr or mcd; null takes the recipe's [auto; the preset own file]
  recipe: auto                    # a method with values: stable, paper, word, sentence, auto [the preset own file]
  encoder: encoder  # hub name or folder of a pre-trained encoder
  epochs: null                    # passes over the train split [each candidate's recipe]
  max_steps: 10                   # stop after this many steps
  workers: 1                      # Ray Train workers, each with one GPU or a share of the CPUs
  device: auto                    # auto, cpu or gpu
  frozen_layers: null             # lower layers computed once and not trained; null fits the encoder [the recipe word]
  sparsity: null                  # s: the share of words KEPT [each candidate's recipe]
  unsure_share: 0.08              # the share of dev on which the model may be unsure; 0 for never
  decision: balanced              # balanced, accuracy, or a precision for one class, as in spam>=0.95
  background: null                # the class that marks nothing; null finds it, and off has none
  k: null                         # layers that gather context before words are chosen; null fits the encoder

extract:
  skip_train: false               # explain dev and test alone; needs retrain.skip

retrain:
  encoder: encoder  # hub name or folder of a pre-trained encoder [train.encoder]
  max_rows: null                  # cap on the train rows that these classifiers learn from
  skip: false                     # train none of them; figures that need them are absent

evaluate:
  examples: 60                    # texts that the report shows at once; 0 leaves all out
  faithfulness_texts: 5           # texts for comprehensiveness and sufficiency; 0 skips them

publish:
  experiment: yofo                # the MLflow experiment
  run_name: null                  # null names a run by its data and settings
  tags: {}                        # more tags for the run, as in {team: search}
  log_texts: null                 # true sends your texts to any MLflow; null to the workspace's own alone; false to none
  register_as: null               # a name in MLflow's model registry
  alias: null                     # an alias for that version, unless it failed a check or is clearly worse
