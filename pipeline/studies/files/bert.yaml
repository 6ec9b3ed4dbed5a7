claim: >-
  The equations as written learn rationales on BERT, and on appearance a fresh BERT loses about three
  points of accuracy when it reads those alone.
seeds: [0]
parts:
  # Two epochs over the top four layers take about an hour and a half on one core.
  BERT: {train.recipe: paper, train.encoder: google-bert/bert-base-uncased}
  retrained:
    retrain.skip: false
    extract.skip_train: false
    retrain.encoder: google-bert/bert-base-uncased
    retrain.pooling: mean
    retrain.max_length: 256
    retrain.long_texts: truncate
    retrain.epochs: 1
    retrain.head_learning_rate: 5.0e-4
scales:
  small:
    - {aspect: [appearance], model: [BERT], with: [retrained]}
    - {aspect: [aroma, palate], model: [BERT]}
figures:
  majority class: retrain.majority_balanced_accuracy
  retrained on full texts: retrain.full_text_balanced_accuracy
  on rationales: retrain.rationale_balanced_accuracy
  on random spans: retrain.random_balanced_accuracy
