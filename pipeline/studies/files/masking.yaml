claim: >-
  Masking attention beats zeroing hidden states. The authors mask after the softmax, and the table
  has the renormalised mask beside theirs.
seeds_by_scale: {demo: [0]}
parts:
  synthetic: {preset: demo, train.recipe: stable, retrain.skip: true}
scales:
  demo:
    - {data: [synthetic], train.mask: [post_softmax, zeroed]}
  small:
    - {aspect: [aroma], model: [YOFO], train.mask: [renormalised, post_softmax, zeroed]}
  paper:
    - aspect: [appearance, aroma, palate]
      model: [YOFO]
      train.mask: [post_softmax, renormalised, zeroed]
