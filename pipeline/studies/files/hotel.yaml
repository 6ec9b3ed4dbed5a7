claim: YOFO beats the two-phase methods on hotel reviews too.
scales:
  # Each has a beer cell, to show the two test sets side by side.
  small:
    - {aspect: [cleanliness], model: [YOFO, DR]}
    - {aspect: [aroma], model: [YOFO]}
  paper:
    - {aspect: [location, service, cleanliness], model: [YOFO, sentence, RNP, DR, MGR, MCD]}
    - {aspect: [aroma], model: [YOFO]}
counts:
  words in a test text: test.mean_words
  positive texts: test.classes.positive.rows
  negative texts: test.classes.negative.rows
  rationales that say too much: test.too_much
  too little: test.too_little
published:
  note: >-
    from the DR and MGR papers, with the full training data, which is reported to contain the test
    reviews.
  sources: [hotel, hotel-small]
  by: [model, aspect]
  f1:
    RNP: {location: 47.1, service: 33.5, cleanliness: 31.6}
    MGR: {location: 56.2, service: 45.7, cleanliness: 40.7}
    DR: {location: 57.0, service: 47.2, cleanliness: 41.8}
