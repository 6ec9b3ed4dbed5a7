claim: Rationales alone keep nearly all of the accuracy, on beer and on hotel.
set: {retrain.skip: false, extract.skip_train: false, retrain.complement: true}
parts:
  BERT-Tiny:
    retrain.encoder: google/bert_uncased_L-2_H-128_A-2
    retrain.frozen_layers: 0
    retrain.pooling: mean
    retrain.head_learning_rate: 5.0e-4
    retrain.learning_rate: 3.0e-4
    retrain.epochs: 3
    retrain.max_rows: 2000
scales:
  small:
    - {aspect: [cleanliness, aroma], model: [YOFO], retrained: [BERT-Tiny]}
    - {aspect: [appearance], model: [taught], retrained: [BERT-Tiny]}
  paper:
    - {aspect: [appearance, aroma, palate, location, service, cleanliness], model: [YOFO, taught]}
figures:
  retrained on full texts: retrain.full_text_balanced_accuracy
  on rationales: retrain.rationale_balanced_accuracy
  on all but the rationales: retrain.complement_balanced_accuracy
  on random spans: retrain.random_balanced_accuracy
