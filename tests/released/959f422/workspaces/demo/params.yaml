# Everything that changes a result. After an edit, `dvc repro` reruns what it affects.
seed: 0                           # for the splits, the weights and the noise

prepare:
  source: demo                    # file, demo (synthetic), beer-small, beer, beer-correlated, hotel-small, hotel or movies
  aspect: service                 # the label to predict and explain
  file: null                      # source file: its name in data/
  text: []                        # source file: the text columns, which are joined
  labels: []                      # source file: each label column, and its map from values or ranges to classes
  group: null                     # source file: rows that share this column's value stay in one split
  test_file: null                 # source file: a test file in data/
  gold: null                      # source file: the test file's column of rationales; null finds it by name
  test_share: 0.1                 # source file: share of rows kept apart for the final figures
  dev_share: 0.15                 # share of rows for dev, where the source has no dev file
  balance: true                   # down-sample train and dev to equal classes
  max_rows: null                  # cap on train rows, and on dev rows; a file's dev and test get a quarter
  decorrelate: false              # keep the rows whose rating the other ratings predict worst
  correlate: false                # keep the rows whose rating agrees most with the other ratings
  target_correlation: 0.35        # the mean correlation with the other aspects to reach
  first_sentence_view: true       # also write the table that train.skew_epochs needs
  demo_rows: 60                   # synthetic reviews for train and dev
  demo_correlation: 0.3           # correlation between the synthetic aspects

train:
  recipe: stable                  # paper, stable or sentence
  encoder: encoder     # hub name or folder of a BERT, RoBERTa or DistilBERT
  max_steps: null                 # stop after this many steps
  workers: 1                      # Ray Train workers, each with one GPU or a share of the CPUs
  device: auto                    # auto, cpu or gpu
  precision: auto                 # auto trains in bfloat16 where the hardware has it; or float32
  method: yofo                    # yofo, or a two-phase baseline, which has no recipe: rnp, dr, mgr or mcd
  selector: transkimmer           # transkimmer, tr-bert, power-bert or ltp
  reader: gru                     # baselines: gru, or transformer for the encoder's layers
  word_vectors: null              # baselines: a GloVe file for the gru; null takes the encoder's embeddings
  sparsity: 0.25                  # s: the share of words KEPT [about one sentence in four]
  k: 2                            # layers below the gates; null is three quarters, or all in `sentence`
  other_sparsity: null            # the share of each other aspect; null is s, or what there is room for
  decay: cliff                    # cliff, linear, exponential or logarithmic
  threshold: dev                  # dev sets it to keep s of the dev words; or a keep probability
  skew_epochs: 0                  # epochs on first sentences, without selection, before training
  skew_generator: null            # first teach the gate to tell this share of labels by the first token
  longest_sentence: 30            # words; a longer sentence is cut at a pause
  topics: 5                       # sentence gate: unlabelled rivals of the aspects
  cohesion_weight: 0.5            # sentence gate: reward for grouping like sentences
  gate_neighbours: 2              # sentence gate: sentences heard on each side
  gate_position: 2.0              # sentence gate: the most that position adds to a logit; 0 is blind
  length_pull: 1.0                # sentence gate: logits lost for each s of a text that ranks higher
  gate_noise: 1.0                 # scale of the Gumbel noise in training
  sparsity_term: layerwise        # layerwise, or the last layer alone
  # From here on, null takes the recipe's value, shown as (paper | stable | sentence).
  frozen_layers: 1                # lower layers computed once and not trained; null fits the encoder (0 | null | null)
  pooling: null                   # cls, or the mean of the kept tokens (cls | mean | mean)
  max_length: null                # word pieces in one window (256 | 512 | 128)
  long_texts: null                # windows reads a longer text whole; truncate cuts it (truncate | windows | windows)
  epochs: 1                       # passes over the train split (5 | 3 | 8)
  batch_size: null                # texts per step, over all workers (64 | 16 | 32)
  learning_rate: 0.0004           # AdamW's peak rate for the encoder (3.0e-05 | 0.0001 | 0.0001)
  head_learning_rate: null        # the same for gates and the head (3.0e-05 | 0.0005 | 0.001)
  dropout: null                   # on hidden states (0.1 | 0.1 | 0.2)
  attention_dropout: null         # on attention weights; slow on a CPU (0.1 | 0.0 | 0.0)
  d: null                         # layers over which the share falls to s (1 | 1 | 0)
  gates: null                     # all trained layers, or the d selecting ones (all | selecting | selecting)
  unit: null                      # what a gate keeps or drops: piece, word or sentence (piece | piece | sentence)
  context: null                   # what the encoder sees at once: the text, or one sentence (text | text | sentence)
  other_aspects: null             # ratings to learn beside the main one ([] | [] | all)
  graded: null                    # also learn each rating's value, not only its class (false | false | true)
  checkpoint: null                # the epoch that is best on dev, or the last (best | best | last)
  mask: null                      # post_softmax (the authors'), renormalised, or zeroed hidden states (post_softmax | renormalised | renormalised)
  gate_bias: null                 # starting log-odds of keeping (10.0 | 0.0 | 0.0)
  gate_scale: null                # factor on the gate's logits (1.0 | 4.0 | 1.0)
  gate_smoothing: null            # odd width of a Hann window over the logits; 1 is none (1 | 21 | 1)
  sparsity_weight: 1.0            # beta (3.0 | 0.5 | 1.0)
  contiguity_weight: 1.0          # gamma (3.0 | 0.5 | 0.0)
  contiguity_term: null           # on the sampled mask, or expected (sampled | expected | expected)
  contiguity_ramp: null           # raise gamma from 0 over the run (false | true | false)

extract:
  batch_tokens: 4096              # word pieces per batch; lower it to save memory
  skip_train: false               # explain dev and test alone; needs retrain.skip

retrain:
  encoder: encoder     # hub name or folder of a BERT, RoBERTa or DistilBERT
  frozen_layers: 3                # lower layers computed once and not trained; null fits the encoder
  pooling: mean                   # cls, or the mean of the kept tokens
  max_length: 512                 # word pieces in one window
  long_texts: windows             # windows reads a longer text whole; truncate cuts it
  epochs: 1                       # passes over the train split
  max_steps: null                 # stop after this many steps
  batch_size: 16                  # texts per step, over all workers
  learning_rate: 0.0004           # AdamW's peak rate for the encoder
  head_learning_rate: 0.0005      # the same for gates and the head
  dropout: 0.1                    # on hidden states
  attention_dropout: 0.0          # on attention weights; slow on a CPU
  workers: 1                      # Ray Train workers, each with one GPU or a share of the CPUs
  device: auto                    # auto, cpu or gpu
  precision: auto                 # auto trains in bfloat16 where the hardware has it; or float32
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
  log_texts: true                 # false keeps every text of the data out of MLflow
  register_as: null               # a name in MLflow's model registry
  alias: null                     # an alias for the registered version
