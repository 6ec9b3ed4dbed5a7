claim: >-
  Masking attention beats zeroing hidden states. The authors mask after the softmax, and the table
  has the renormalised mask beside theirs.
scales:
  small:
    - {aspect: [aroma], model: [YOFO], train.mask: [renormalised, post_softmax, zeroed]}
  paper:
    - aspect: [appearance, aroma, palate]
      model: [YOFO]
      train.mask: [post_softmax, renormalised, zeroed]
