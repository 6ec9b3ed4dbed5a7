# Named settings that every study can use, for each scale. Studies that agree on all of a run's
# settings share that run.
small:
  appearance: {preset: beer-small-appearance}
  aroma: {preset: beer-small-aroma}
  palate: {preset: beer-small-palate}
  cleanliness: {preset: hotel-small-cleanliness, prepare.max_rows: 3000}
  correlated aroma: {preset: beer-small-aroma, prepare.correlate: true, prepare.target_correlation: 0.6}

  # `stable` on a small encoder: only its last layer is masked and trained, and the rest is cached.
  YOFO:
    train.recipe: stable
    train.encoder: sentence-transformers/all-MiniLM-L6-v2
    train.frozen_layers: 5
    train.k: 5
    train.epochs: 2
    train.dropout: 0
    train.learning_rate: 4.0e-4
    train.head_learning_rate: 3.0e-3
    train.sparsity_weight: 1
    train.contiguity_weight: 1
  # From one binary label, as all the others learn.
  sentence: {train.recipe: sentence, train.other_aspects: [], train.graded: false}
  taught: {train.recipe: taught, train.other_aspects: [], train.graded: false}
  # Five epochs of RNP take about as long as YOFO's run.
  RNP: {train.method: rnp, train.epochs: 5}
  DR: {train.method: dr, train.epochs: 5}
  MGR: {train.method: mgr, train.epochs: 5}
  MCD: {train.method: mcd, train.epochs: 5}

paper:
  appearance: {preset: paper-beer-appearance}
  aroma: {preset: paper-beer-aroma}
  palate: {preset: paper-beer-palate}
  location: {preset: paper-hotel-location}
  service: {preset: paper-hotel-service}
  cleanliness: {preset: paper-hotel-cleanliness}

  YOFO: {train.recipe: paper}
  sentence:
    train.recipe: sentence
    train.encoder: sentence-transformers/all-MiniLM-L6-v2
    train.other_aspects: []
    train.graded: false
  taught:
    train.recipe: taught
    train.encoder: sentence-transformers/all-MiniLM-L6-v2
    train.other_aspects: []
    train.graded: false
  # Within the published ranges. For their GloVe vectors, add --set train.word_vectors=FILE.
  RNP: &published
    train.method: rnp
    train.epochs: 300
    train.learning_rate: 1.0e-4
    train.batch_size: 128
    train.sparsity_weight: 10
    train.contiguity_weight: 10
    train.contiguity_ramp: false
    train.long_texts: truncate
  DR: {<<: *published, train.method: dr}
  MGR: {<<: *published, train.method: mgr}
  MCD: {<<: *published, train.method: mcd}
