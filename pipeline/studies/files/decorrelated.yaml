claim: YOFO beats the two-phase methods on three beer aspects.
scales:
  small:
    - {aspect: [appearance], model: [YOFO, RNP, DR, MGR, MCD]}
    - {aspect: [aroma, palate], model: [YOFO, DR]}
    - {aspect: [aroma], model: [RNP]} # what the skew study starts from
  paper:
    - {aspect: [appearance, aroma, palate], model: [YOFO, sentence, RNP, DR, MGR, MCD]}
published:
  note: >-
    from the DR and MGR papers, with the full training data and texts cut at 256 words.
  sources: [beer, beer-small]
  by: [model, aspect]
  f1:
    RNP: {appearance: 73.2, aroma: 64.9, palate: 61.5}
    MGR: {appearance: 83.7, aroma: 76.5, palate: 66.6}
    DR: {appearance: 84.5, aroma: 77.3, palate: 67.4}
