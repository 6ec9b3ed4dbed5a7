# A preset is a list of parts, and a later part overrides an earlier one. A part groups its values by
# the reason for them, which params.yaml and a run's record show. Values under `plain` need none.
# A part with `only` holds for those `recipes`, and `on` that encoder, whose layers it counts.
parts:
  - &minilm sentence-transformers/all-MiniLM-L6-v2
  - &small
    plain: {train.recipe: sentence}
  - &taught
    plain: {train.recipe: taught}
  - &e5
    only: {recipes: [stable]}
    plain: {train.encoder: intfloat/e5-small-v2}
  - &few_steps {train.learning_rate: 4.0e-4, train.head_learning_rate: 3.0e-3, train.contiguity_weight: 1.0}
  # On palate and hotel reviews, a mask on the last layer alone hardly changes the prediction.
  - &early_gate
    only: {recipes: [paper], "on": *minilm}
    or the gate is no better than random:
      {train.k: 4, train.frozen_layers: 2, train.epochs: 2, train.contiguity_weight: 1.5, train.gate_delay: 0.1}
  - &bert
    plain: {train.recipe: paper}
    the paper's: {train.decay: cliff, train.gate_noise: 1.0, train.sparsity_term: layerwise}
    MARE's: &mare_bert {train.encoder: google-bert/bert-base-uncased, train.upper_gate_bias: 10.0}
    our guess; 0.5 is the gate's own choice: {train.threshold: dev}
    our guess:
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
  - &late_gate
    only: {recipes: [paper, stable]}
    MARE's: {train.k: 9}
  - &paper
    only: {recipes: [paper]}
    the paper's:
      train.gates: all
      train.unit: piece
      train.mask: post_softmax
      train.gate_scale: 1.0
      train.gate_smoothing: 1
      train.contiguity_term: sampled
      train.contiguity_ramp: false
    MARE's: &mare
      train.gate_bias: 10.0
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
    our guess: {train.pooling: cls, train.frozen_layers: 0, train.checkpoint: best, train.dropout: 0.1}
  - &beer
    the paper's: {prepare.source: beer}
  # No settings are known for hotel.
  - &hotel
    the paper's: {prepare.source: hotel}
    our guess, from beer: *mare_bert
  - &as_on_beer
    only: {recipes: [paper]}
    our guess, from beer: {<<: *mare, train.k: 9, train.sparsity_weight: 1.0}

presets:
  demo:
    - plain: {prepare.source: demo}
      about one sentence in four: {train.sparsity: 0.25}
    - only: {recipes: [stable, paper]}
      for few steps: {train.k: 5, train.frozen_layers: 4, train.learning_rate: 4.0e-4, train.contiguity_weight: 1.0}
    - only: {recipes: [stable]}
      for few steps: {train.sparsity_weight: 1.0}
    - only: {recipes: [paper]}
      for few steps: {train.head_learning_rate: 3.0e-3, train.epochs: 4}
  beer-small-appearance:
    - *taught
    - *e5
    - plain: {prepare.source: beer-small, prepare.aspect: appearance}
      the published share of gold words: {train.sparsity: 0.185}
  beer-small-aroma:
    - *taught
    - *e5
    - plain: {prepare.source: beer-small, prepare.aspect: aroma}
      the published share of gold words: {train.sparsity: 0.156}
  beer-small-palate:
    - *taught
    - *e5
    - plain: {prepare.source: beer-small, prepare.aspect: palate}
      the published share of gold words: {train.sparsity: 0.124}
    - *early_gate
  hotel-small-cleanliness:
    - *small
    - plain: {prepare.source: hotel-small, prepare.aspect: cleanliness, train.gate_neighbours: 0}
      the published share of gold words: {train.sparsity: 0.089}
      hotel rationales are phrases: {train.longest_sentence: 18, train.trim_sentences: true}
      training texts start with a title, and others need not: {train.gate_position: 0.0}
      holds a small share on short texts: {train.length_pull: 8.0}
    - only: {recipes: [sentence, taught]}
      the ratings move together, and take each other's sentences: {train.other_aspects: []}
    - *early_gate
    - only: {recipes: [stable], "on": *minilm}
      as in the study hotel:
        {<<: *few_steps, train.k: 5, train.frozen_layers: 5, train.epochs: 2, train.dropout: 0.0, train.sparsity_weight: 1.0}
  movies:
    - *small
    - plain: {prepare.source: movies, prepare.aspect: sentiment}
      our guess: {train.sparsity: 0.2}
    - only: {recipes: [paper]}
      or most of a review goes unread: {train.long_texts: windows}
    - only: {recipes: [paper], "on": *minilm}
      for a few long texts:
        {<<: *few_steps, train.learning_rate: 3.0e-4, train.frozen_layers: 4, train.epochs: 2, train.batch_size: 4, train.gate_delay: 0.15}
  paper-beer-appearance:
    - *bert
    - *late_gate
    - *paper
    - *beer
    - plain: {prepare.aspect: appearance}
      MARE's: {train.sparsity: 0.19}
    - only: {recipes: [paper]}
      MARE's: {train.contiguity_weight: 0.7}
  paper-beer-aroma: [*bert, *late_gate, *paper, *beer, {plain: {prepare.aspect: aroma}, MARE's: {train.sparsity: 0.16}}]
  paper-beer-palate: [*bert, *late_gate, *paper, *beer, {plain: {prepare.aspect: palate}, MARE's: {train.sparsity: 0.13}}]
  paper-hotel-location:
    - *bert
    - *late_gate
    - *paper
    - *hotel
    - *as_on_beer
    - {plain: {prepare.aspect: location}, the published share of gold words: {train.sparsity: 0.085}}
  paper-hotel-service:
    - *bert
    - *late_gate
    - *paper
    - *hotel
    - *as_on_beer
    - {plain: {prepare.aspect: service}, the published share of gold words: {train.sparsity: 0.115}}
  paper-hotel-cleanliness:
    - *bert
    - *late_gate
    - *paper
    - *hotel
    - *as_on_beer
    - {plain: {prepare.aspect: cleanliness}, the published share of gold words: {train.sparsity: 0.089}}

# What a run on a user's own texts starts from.
own file:
  - plain:
      prepare.source: file
      prepare.dev_share: 0.1
      prepare.min_class_rows: 2
      train.recipe: auto
    the loss weights the classes: {prepare.balance: false}
    later texts may be laid out otherwise: {train.gate_position: 0.0}
    they would tell the gate which sentence is the first: {train.gate_neighbours: 0}
  - only: {recipes: [auto, word]}
    no label goes unused: {prepare.cross_validate: true}
