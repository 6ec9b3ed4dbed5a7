# A preset is a list of parts, and a later part overrides an earlier one. A part groups its values by
# where they come from, which params.yaml shows beside them. Values under `plain` get no such note.
parts:
  - &small
    plain: {train.recipe: sentence}
  - &paper
    plain: {train.recipe: paper}
    the paper's:
      train.decay: cliff
      train.gates: all
      train.unit: piece
      train.mask: post_softmax
      train.gate_scale: 1.0
      train.gate_smoothing: 1
      train.gate_noise: 1.0
      train.sparsity_term: layerwise
      train.contiguity_term: sampled
      train.contiguity_ramp: false
    MARE's: &mare
      train.encoder: google-bert/bert-base-uncased
      train.k: 9
      train.gate_bias: 10.0
      train.upper_gate_bias: 10.0
      train.gate_delay: 0.0
      train.contiguity_weight: 3.0
      train.max_length: 256
      train.long_texts: truncate
      train.epochs: 5
      train.batch_size: 64
      train.learning_rate: 3.0e-5
      train.head_learning_rate: 3.0e-5
    MARE's, as its code runs: {train.sparsity_weight: 1.0}
    our guess; a cliff is the same for every d: {train.d: 1}
    our guess; 0.5 is the gate's own choice: {train.threshold: dev}
    our guess:
      train.pooling: cls
      train.frozen_layers: 0
      train.checkpoint: best
      train.dropout: 0.1
      train.attention_dropout: 0.1
      retrain.encoder: google-bert/bert-base-uncased
      retrain.frozen_layers: 0
      retrain.pooling: cls
      retrain.max_length: 256
      retrain.long_texts: truncate
      retrain.epochs: 3
      retrain.batch_size: 64
      retrain.learning_rate: 3.0e-5
      retrain.head_learning_rate: 3.0e-5
      retrain.dropout: 0.1
      retrain.attention_dropout: 0.1
  - &beer
    the paper's: {prepare.source: beer}
  # No settings are known for hotel.
  - &hotel
    the paper's: {prepare.source: hotel}
    our guess, from beer: {<<: *mare, train.sparsity_weight: 1.0}

presets:
  demo:
    - about one sentence in four: {train.sparsity: 0.25}
      plain:
        train.encoder: sentence-transformers/all-MiniLM-L6-v2
        train.k: 5
        train.frozen_layers: 4
        train.learning_rate: 4.0e-4
        train.sparsity_weight: 1.0
        train.contiguity_weight: 1.0
  beer-small-appearance:
    - *small
    - plain: {prepare.source: beer-small, prepare.aspect: appearance}
      the published share of gold words: {train.sparsity: 0.185}
  beer-small-aroma:
    - *small
    - plain: {prepare.source: beer-small, prepare.aspect: aroma}
      the published share of gold words: {train.sparsity: 0.156}
  beer-small-palate:
    - *small
    - plain: {prepare.source: beer-small, prepare.aspect: palate}
      the published share of gold words: {train.sparsity: 0.124}
  hotel-small-cleanliness:
    - *small
    - plain: {prepare.source: hotel-small, prepare.aspect: cleanliness, train.gate_neighbours: 0}
      the published share of gold words: {train.sparsity: 0.089}
      hotel rationales are phrases: {train.longest_sentence: 18, train.trim_sentences: true}
      the ratings move together, and take each other's sentences: {train.other_aspects: []}
      training texts start with a title, and others need not: {train.gate_position: 0.0}
      holds a small share on short texts: {train.length_pull: 8.0}
  movies:
    - *small
    - plain: {prepare.source: movies, prepare.aspect: sentiment}
      our guess: {train.sparsity: 0.2}
  paper-beer-appearance:
    - *paper
    - *beer
    - plain: {prepare.aspect: appearance}
      MARE's: {train.sparsity: 0.19, train.contiguity_weight: 0.7}
  paper-beer-aroma: [*paper, *beer, {plain: {prepare.aspect: aroma}, MARE's: {train.sparsity: 0.16}}]
  paper-beer-palate: [*paper, *beer, {plain: {prepare.aspect: palate}, MARE's: {train.sparsity: 0.13}}]
  paper-hotel-location:
    - *paper
    - *hotel
    - {plain: {prepare.aspect: location}, the published share of gold words: {train.sparsity: 0.085}}
  paper-hotel-service:
    - *paper
    - *hotel
    - {plain: {prepare.aspect: service}, the published share of gold words: {train.sparsity: 0.115}}
  paper-hotel-cleanliness:
    - *paper
    - *hotel
    - {plain: {prepare.aspect: cleanliness}, the published share of gold words: {train.sparsity: 0.089}}

# What `yofo init --data` starts from.
own data:
  - plain:
      prepare.source: file
      prepare.dev_share: 0.1
      prepare.first_sentence_view: false
      train.recipe: auto
    the loss weights the classes: {prepare.balance: false}
    later texts may be laid out otherwise: {train.gate_position: 0.0}
    they would tell the gate which sentence is the first: {train.gate_neighbours: 0}
