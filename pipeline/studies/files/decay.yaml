claim: >-
  The cliff is the best decay, a late k is best, and layer-wise control beats the last layer alone.
parts:
  k 3, d 3: {train.frozen_layers: 3, train.k: 3, train.d: 3}
  k 4, d 2: {train.frozen_layers: 4, train.k: 4, train.d: 2}
  k 5, d 1: {}
  k 0, d 4: {train.k: 0, train.d: 4}
  k 3, d 4: {train.k: 3, train.d: 4}
  k 6, d 4: {train.k: 6, train.d: 4}
  k 9, d 3: {train.k: 9, train.d: 3}
  k 11, d 1: {train.k: 11, train.d: 1}
scales:
  small:
    - {aspect: [aroma], model: [YOFO], layers: ["k 5, d 1", "k 3, d 3"], train.decay: [cliff]}
    - aspect: [aroma]
      model: [YOFO]
      layers: ["k 4, d 2"]
      train.decay: [cliff, linear, exponential, logarithmic]
    - aspect: [aroma]
      model: [YOFO]
      layers: ["k 4, d 2"]
      train.decay: [cliff]
      train.sparsity_term: [last]
  paper:
    - aspect: [appearance, aroma, palate]
      model: [YOFO]
      layers: ["k 0, d 4", "k 3, d 4", "k 6, d 4", "k 9, d 3"]
      train.decay: [cliff, linear, exponential, logarithmic]
    - {aspect: [appearance, aroma, palate], model: [YOFO], layers: ["k 11, d 1"], train.decay: [cliff]}
    - aspect: [appearance, aroma, palate]
      model: [YOFO]
      layers: ["k 9, d 3"]
      train.decay: [cliff]
      train.sparsity_term: [last]
