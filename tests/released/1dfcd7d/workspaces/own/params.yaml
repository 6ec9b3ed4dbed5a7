# Everything that changes a result. After an edit, `dvc repro` reruns what it affects.
seed: 0                           # for the splits, the weights and the noise

prepare:
  source: file                    # file, demo (synthetic), beer-small, beer, beer-correlated, hotel-small, hotel or movies
  aspect: label                   # the label to predict and explain
  file: tickets.csv               # source file: its name in data/
  encoding: null                  # source file: its encoding; null detects it
  header: true                    # source file: false numbers the columns from 1
  text: ["text"]                  # source file: the text columns, which are joined
  labels: [{"column": "label", "verbatim": true, "map": {}}]  # source file: each label column, and its map from values or ranges to classes
  where: {}                       # source file: read only the rows with one of these values in each column
  min_class_rows: 2               # source file: a class with fewer rows is left out
  split: null                     # source file: the column that says train, dev or test
  group: null                     # source file: rows that share this column's value stay in one split
  test_file: null                 # source file: a test file in data/
  gold: null                      # source file: the test file's column of rationales; null finds it by name
  marked_file: null               # source file: a file in data/ of texts with the right words marked, to learn from
  test_share: 0.1                 # source file: share of rows kept apart for the final figures
  dev_share: 0.1                  # share of rows for dev, where the source has no dev file
  balance: false                  # down-sample train and dev to equal classes [the loss weights the classes]
  max_rows: null                  # cap on train rows, and on dev rows; a file's dev and test get a quarter
  decorrelate: false              # keep the rows whose rating the other ratings predict worst
  correlate: false                # keep the rows whose rating agrees most with the other ratings
  target_correlation: 0.35        # the mean correlation with the other aspects to reach
  first_sentence_view: false      # also write train's first sentences, as train.skew_epochs cuts them
  demo_rows: 2000                 # synthetic reviews for train and dev
  demo_correlation: 0.3           # correlation between the synthetic aspects

train:
  method: yofo                    # yofo, or a two-phase baseline, which has no recipe: rnp, dr, mgr or mcd
  recipe: auto                    # paper, stable, word, sentence, auto
  encoder: encoder   # hub name or folder of a pre-trained encoder
  max_steps: null                 # stop after this many steps
  attention_dropout: 0.0          # on attention weights; slow on a CPU
  workers: 1                      # Ray Train workers, each with one GPU or a share of the CPUs
  device: auto                    # auto, cpu or gpu
  precision: auto                 # auto trains in bfloat16 where the hardware has it; or float32
  sparsity: null                  # s: the share of words KEPT
  unsure_share: 0.08              # the share of dev on which the model may be unsure; 0 for never
  k: null                         # layers that gather context before words are chosen; null fits the encoder
  threshold: dev                  # dev sets it to keep s of the dev words; or a keep probability
  skew_epochs: 0                  # epochs on the start of each text, without selection, before training
  skew_form: first_sentence       # first_sentence, or forced_mask for whole texts with 15 tokens kept
  skew_holdout: 0.3               # share of train that only those epochs see; 0 lets them memorise all of it
  skew_generator: null            # first teach the gate to tell this share of labels by the first token
  longest_sentence: 30            # words; a longer sentence is cut at a pause
  gate_noise: 1.0                 # scale of the Gumbel noise in training
  other_sparsity: null            # the share of each other aspect; null is s, or what there is room for
  topics: 5                       # unlabelled rivals of the aspects
  cohesion_weight: 0.5            # reward for grouping like sentences
  trim_sentences: false           # neither read nor mark punctuation that stands alone at a sentence's ends
  gate_neighbours: 0              # sentences heard on each side [they would tell the gate which sentence is the first]
  gate_position: 0.0              # the most that position adds to a logit; 0 is blind [later texts may be laid out otherwise]
  length_pull: 1.0                # penalty on a sentence for the text already kept above it; higher holds the share nearer s
  reader_epochs: null             # passes in which the encoder learns from the kept sentences; null fits the number of rows
  rationale_unit: null            # word or sentence; null is word, or what the marked examples have
  # From here on, null takes the value that is shown for (paper | stable | word | sentence).
  max_length: null                # word pieces in one window (256 | 512 | 512 | 128)
  long_texts: null                # windows reads a longer text whole; truncate cuts it (truncate | windows | windows | windows)
  epochs: 2                       # passes over the train split (3 | 3 | 4 | 8)
  batch_size: null                # texts per step, over all workers (8 | 16 | 32 | 32)
  learning_rate: null             # AdamW's peak rate for the encoder (0.00015 | 0.0001 | 0.0001 | 0.0002)
  dropout: null                   # on hidden states (0.0 | 0.1 | 0.1 | 0.2)
  frozen_layers: null             # lower layers computed once and not trained; null fits the encoder (null | null | null | null)
  head_learning_rate: null        # the same for gates and the head (0.001 | 0.0005 | 0.001 | 0.001)
  checkpoint: null                # the epoch that is best on dev, or the last (last | best | last | last)
  other_aspects: null             # ratings to learn beside the main one ([] | [] | all | all)
  graded: null                    # also learn each rating's value, not only its class (false | false | true | true)
  unit: null                      # what a gate keeps or drops: piece, word or sentence (piece | piece | unused | sentence)
  gate_bias: null                 # starting log-odds of keeping (3.0 | 0.0 | unused | 0.0)
  gate_scale: null                # factor on the gate's logits (1.0 | 4.0 | unused | 1.0)
  sparsity_weight: null           # beta (1.0 | 0.5 | unused | 1.0)
  context: null                   # what the encoder sees at once: the text, or one sentence (text | text | unused | sentence)

extract:
  batch_tokens: 4096              # word pieces per batch; lower it to save memory
  skip_train: false               # explain dev and test alone; needs retrain.skip

retrain:
  encoder: encoder   # hub name or folder of a pre-trained encoder
  max_length: 512                 # word pieces in one window
  long_texts: windows             # windows reads a longer text whole; truncate cuts it
  epochs: 1                       # passes over the train split
  max_steps: null                 # stop after this many steps
  batch_size: 16                  # texts per step, over all workers
  learning_rate: 0.0001           # AdamW's peak rate for the encoder
  dropout: 0.1                    # on hidden states
  attention_dropout: 0.0          # on attention weights; slow on a CPU
  workers: 1                      # Ray Train workers, each with one GPU or a share of the CPUs
  device: auto                    # auto, cpu or gpu
  precision: auto                 # auto trains in bfloat16 where the hardware has it; or float32
  frozen_layers: null             # lower layers computed once and not trained; null fits the encoder
  head_learning_rate: 0.001       # the same for gates and the head
  pooling: attention              # attention lets the words vote, as in the recipe word; or cls, or mean
  patience: 2                     # stop after this many epochs that are no better on dev
  max_rows: null                  # cap on the train rows that these classifiers learn from
  complement: false               # also train one on what the rationales leave out
  skip: false                     # train none of them; figures that need them are absent

evaluate:
  examples: 60                    # highlighted texts in the report
  faithfulness_texts: 5           # texts for comprehensiveness and sufficiency; 0 skips them
  bootstrap_samples: 1000         # resamples behind the F1 intervals

publish:
  experiment: yofo                # the MLflow experiment
  run_name: null                  # null names a run by its data and settings
  tags: {}                        # more tags for the run, as in {team: search}
  log_texts: null                 # true sends your texts to any MLflow; null to the workspace's own alone; false to none
  register_as: null               # a name in MLflow's model registry
  alias: null                     # an alias for that version, unless its gate failed or it is worse on dev
