claim: YOFO leads in F1 and in accuracy when the aspects correlate, at 10, 20 and 30% kept.
scales:
  small:
    - {aspect: [correlated aroma], train.sparsity: [0.1, 0.2, 0.3], model: [YOFO, sentence, DR]}
    - {aspect: [aroma], model: [YOFO]} # the reference
  paper:
    - prepare.source: [beer-correlated]
      aspect: [appearance, aroma, palate]
      train.sparsity: [0.1, 0.2, 0.3]
      model: [YOFO, sentence, RNP, DR, MGR, MCD]
published:
  note: from the MGR and MCD papers, with texts cut at 256 words.
  sources: [beer-correlated]
  by: [model, train.sparsity, aspect]
  f1:
    RNP:
      0.1: {appearance: 23.6, aroma: 37.6, palate: 24.0}
      0.2: {appearance: 42.0, aroma: 43.5, palate: 27.8}
      0.3: {appearance: 30.5, aroma: 36.4, palate: 22.6}
    MGR:
      0.1: {appearance: 65.0, aroma: 62.8, palate: 61.1}
      0.2: {appearance: 79.8, aroma: 71.9, palate: 57.3}
      0.3: {appearance: 71.1, aroma: 60.1, palate: 38.7}
    MCD:
      0.1: {appearance: 63.9, aroma: 65.8, palate: 53.1}
      0.2: {appearance: 82.3, aroma: 72.8, palate: 50.5}
      0.3: {appearance: 73.4, aroma: 60.4, palate: 42.9}
