# After an edit, `dvc repro` reruns what it affects. A null under train, or a key that is not here,
# takes the value of the preset or else of the recipe. `yofo init --dry-run` lists every key.
preset: demo                      # the values that a null or a missing key starts from
seed: 0                           # for the splits, the weights and the noise

prepare:
  source: demo                    # file, demo (synthetic), beer-small, beer, beer-correlated, hotel-small, hotel or movies [the preset demo]
  aspect: service                 # the label to predict and explain
  file: null                      # source file: its name in data/
  encoding: null                  # source file: its encoding; null detects it
  header: true                    # source file: false numbers the columns from 1
  text: []                        # source file: the text columns, which are joined
  query: null                     # source file: the column of what each label is about; off never asks for one
  labels: []                      # source file: each label column, and its map from values or ranges to classes
  where: {}                       # source file: read only the rows with one of these values in each column
  min_class_rows: 1               # source file: a class with fewer rows is left out
  split: null                     # source file: the column that says train, dev or test
  group: null                     # source file: rows that share this column's value stay in one split
  test_file: null                 # source file: a test file in data/
  gold: null                      # source file: the test file's column of rationales; null finds it by name
  marked_file: null               # source file: a file in data/ of texts with the right words marked, to learn from
  more_files: []                  # source file: files in data/ with more rows, such as a sheet of `yofo suggest`
  unlabelled_file: null           # source file: a file in data/ of texts without labels, to learn from
  classes: {}                     # source file: classes by their names, each with a description that may be empty
  cross_validate: false           # source file: hold rows out only to judge by, and then learn from all but test
  test_share: 0.1                 # source file: share of rows kept apart for the final figures
  dev_share: 0.15                 # share of rows for dev, where the source has no dev file
  balance: true                   # down-sample train and dev to equal classes
  max_rows: null                  # cap on train rows, and on dev rows; a file's dev and test get a quarter
  decorrelate: false              # keep the rows whose rating the other ratings predict worst
  correlate: false                # keep the rows whose rating agrees most with the other ratings
  target_correlation: 0.35        # the mean correlation with the other aspects to reach
  demo_rows: 2000                 # synthetic reviews for train and dev
  demo_correlation: 0.3           # correlation between the synthetic aspects

train:
  method: null                    # yofo, taught, word, sentence, auto, or a baseline: rnp, dr, mgr or mcd; null takes the recipe's [yofo; the recipe stable]
  recipe: stable                  # a method with values: stable, paper, taught, word, sentence, auto
  encoder: sentence-transformers/all-MiniLM-L6-v2  # hub name or folder of a pre-trained encoder
  max_length: null                # word pieces in one window [512; the default]
  long_texts: null                # windows reads a longer text whole; truncate cuts it [windows; the default]
  epochs: null                    # passes over the train split [3; the default]
  max_steps: null                 # stop after this many steps
  batch_size: null                # texts per step, over all workers [16; the default]
  learning_rate: null             # AdamW's peak rate for the encoder [0.0004; the preset demo: for few steps]
  dropout: null                   # dropout on hidden states [0.1; the default]
  attention_dropout: 0.0          # dropout on attention weights; slow
  workers: 1                      # Ray Train workers, each with one GPU or a share of the CPUs
  device: auto                    # auto, cpu or gpu
  precision: auto                 # auto trains in bfloat16 where the hardware has it; or float32
  sparsity: 0.25                  # s: the share of words KEPT [the preset demo: about one sentence in four]
  checkpoint: null                # the epoch that is best on dev, or the last [best; the default]
  unsure_share: 0.08              # the share of dev on which the model may be unsure; 0 for never
  decision: balanced              # balanced, accuracy, or a precision for one class, as in spam>=0.95
  background: null                # the class that marks nothing; null finds it, and off has none
  ignore: []                      # words or phrases that the model never sees, as in [Acme]
  frozen_layers: null             # lower layers computed once and not trained; null fits the encoder [4; the preset demo: for few steps]
  head_learning_rate: null        # AdamW's peak rate for the gates and the head [0.0005; the default]
  other_aspects: null             # ratings to learn beside the main one [[]; the default]
  graded: null                    # also learn each rating's value, not only its class [false; the default]
  threshold: dev                  # dev sets it to keep s of the dev words; or a keep probability
  skew_epochs: 0                  # epochs on the start of each text, without selection, before training
  skew_form: first_sentence       # first_sentence, or forced_mask for whole texts with 15 tokens kept
  skew_holdout: 0.3               # share of train that only those epochs see; 0 lets them memorise all of it
  skew_generator: null            # first teach the gate to tell this share of labels by the first token
  unit: null                      # what a gate keeps or drops: piece, word or sentence [piece; the recipe stable]
  longest_sentence: 30            # words; a longer sentence is cut at a pause
  gate_bias: null                 # starting log-odds of keeping [0.0; the default]
  gate_scale: null                # factor on the gate's logits [4.0; the default]
  gate_noise: 1.0                 # scale of the Gumbel noise in training
  sparsity_weight: null           # beta, the weight of the sparsity penalty [1.0; the preset demo: for few steps]
  other_sparsity: null            # the share of each other aspect; null is s, or what there is room for
  gate_smoothing: null            # odd width of a Hann window over the logits; 1 is none [21; the default]
  contiguity_weight: null         # gamma, the weight of the contiguity penalty [1.0; the preset demo: for few steps]
  contiguity_term: null           # on the sampled mask, or expected [expected; the recipe stable]
  contiguity_ramp: null           # raise gamma from 0 over the run [true; the default]
  mask: null                      # post_softmax (the authors'), renormalised, or zeroed hidden states [renormalised; the recipe stable]
  selector: transkimmer           # transkimmer, tr-bert, power-bert or ltp
  k: null                         # layers that gather context before words are chosen; null fits the encoder [5; the preset demo: for few steps]
  d: 1                            # layers over which the share falls to s
  decay: cliff                    # cliff, linear, exponential or logarithmic
  gates: null                     # all trained layers, or the d selecting ones [selecting; the recipe stable]
  gate_delay: null                # share of the steps before the gates and penalties start [0.0; the default]
  upper_gate_bias: 20.0           # gate_bias of the gates above the selecting ones
  context: null                   # what the encoder sees at once: the text, or one sentence [text; the recipe stable]
  pooling: null                   # cls, or the mean of the kept tokens [mean; the recipe stable]
  sparsity_term: layerwise        # layerwise, or the last layer alone

extract:
  batch_tokens: 4096              # word pieces per batch; lower it to save memory
  skip_train: false               # explain dev and test alone; needs retrain.skip

retrain:
  encoder: sentence-transformers/all-MiniLM-L6-v2  # hub name or folder of a pre-trained encoder
  max_length: 512                 # word pieces in one window
  long_texts: windows             # windows reads a longer text whole; truncate cuts it
  epochs: 6                       # passes over the train split
  max_steps: null                 # stop after this many steps
  batch_size: 16                  # texts per step, over all workers
  learning_rate: 0.0001           # AdamW's peak rate for the encoder
  dropout: 0.1                    # dropout on hidden states
  attention_dropout: 0.0          # dropout on attention weights; slow
  workers: 1                      # Ray Train workers, each with one GPU or a share of the CPUs
  device: auto                    # auto, cpu or gpu
  precision: auto                 # auto trains in bfloat16 where the hardware has it; or float32
  frozen_layers: null             # lower layers computed once and not trained; null fits the encoder
  head_learning_rate: 0.001       # AdamW's peak rate for the gates and the head
  pooling: attention              # attention lets the words vote, as in the recipe word; or cls, or mean
  patience: 2                     # stop after this many epochs that are no better on dev
  max_rows: null                  # cap on the train rows that these classifiers learn from
  complement: false               # also train one on what the rationales leave out
  skip: false                     # train none of them; figures that need them are absent

evaluate:
  examples: 60                    # texts that the report shows at once; 0 leaves all out
  faithfulness_texts: 100         # texts for comprehensiveness and sufficiency; 0 skips them
  bootstrap_samples: 1000         # resamples behind the F1 intervals

publish:
  experiment: yofo                # the MLflow experiment
  run_name: null                  # null names a run by its data and settings
  tags: {}                        # more tags for the run, as in {team: search}
  log_texts: null                 # true sends your texts to any MLflow; null to the workspace's own alone; false to none
  register_as: null               # a name in MLflow's model registry
  alias: null                     # an alias for that version, unless it failed a check or is clearly worse
