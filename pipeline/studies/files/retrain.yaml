claim: Rationales alone keep nearly all of the accuracy, on beer and on hotel.
set: {retrain.skip: false, extract.skip_train: false, retrain.complement: true}
parts:
  MiniLM's last layer:
    retrain.encoder: sentence-transformers/all-MiniLM-L6-v2
    retrain.frozen_layers: 5
    retrain.learning_rate: 4.0e-4
    retrain.max_rows: 2000
scales:
  small:
    - {aspect: [aroma, cleanliness], model: [YOFO], retrained: [MiniLM's last layer]}
  paper:
    - {aspect: [appearance, aroma, palate, location, service, cleanliness], model: [YOFO]}
figures:
  retrained on full texts: retrain.full_text_balanced_accuracy
  on rationales: retrain.rationale_balanced_accuracy
  on all but the rationales: retrain.complement_balanced_accuracy
  on random spans: retrain.random_balanced_accuracy
