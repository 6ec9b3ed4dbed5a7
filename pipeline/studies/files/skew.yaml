claim: YOFO does not interlock after skewed pre-training of 10, 15 and 20 epochs, where RNP does.
scales:
  small:
    - {aspect: [aroma, palate], model: [YOFO, taught, sentence, RNP, DR], train.skew_epochs: [0, 20]}
    - {aspect: [aroma], model: [YOFO, RNP], train.skew_epochs: [20], train.skew_form: [forced_mask]}
    - {aspect: [aroma], model: [YOFO, sentence, RNP], train.skew_epochs: [20], train.skew_holdout: [0]}
  paper:
    - aspect: [aroma, palate]
      model: [YOFO, taught, sentence, RNP, DR, MGR, MCD]
      train.skew_epochs: [0, 10, 15, 20]
    - aspect: [palate]
      model: [YOFO, sentence, RNP, DR, MGR, MCD]
      train.skew_generator: [0.65, 0.7, 0.75]
figures: {memorised: skew.memorised}
published:
  note: from the DR paper, with the full training data and texts cut at 256 words.
  sources: [beer, beer-small]
  by: [model, aspect, train.skew_epochs]
  f1:
    RNP:
      aroma: {0: 64.9, 10: 61.5, 15: 49.3, 20: 11.0}
      palate: {0: 61.5, 10: 5.5, 15: 1.3, 20: 0.6}
    DR:
      aroma: {0: 77.3, 10: 76.5, 15: 76.6, 20: 76.8}
      palate: {0: 67.4, 10: 68.2, 15: 66.5, 20: 61.0}
