claim: >-
  Each change from the recipe paper to the recipe stable earns its place. That is our claim, and not
  the paper's. A step has the changes of all steps before it.
parts:
  paper: &paper {train.recipe: paper}
  # The penalties are means over the gates. One gate of three is left, so this keeps their pull on it.
  selecting gates: &gates
    {<<: *paper, train.gates: selecting, train.sparsity_weight: 0.333, train.contiguity_weight: 1}
  renormalised mask: &mask {<<: *gates, train.mask: renormalised}
  mean pooling: &pooling {<<: *mask, train.pooling: mean}
  even start: &start {<<: *pooling, train.gate_bias: 0}
  scaled logits: &scale {<<: *start, train.gate_scale: 4}
  smoothing: &smoothing {<<: *scale, train.gate_smoothing: 21}
  expected contiguity: &expected {<<: *smoothing, train.contiguity_term: expected}
  rising contiguity: {<<: *expected, train.contiguity_ramp: true}
  demo: # the recipe's own values, as on aroma, with the epochs for about as many steps
    preset: demo
    train.k: 5
    train.frozen_layers: 3
    train.contiguity_weight: 3
    train.learning_rate: 1.5e-4
    train.head_learning_rate: 1.0e-3
    train.epochs: 8
  small aroma: {preset: beer-small-aroma, train.k: 5, train.frozen_layers: 3}
scales:
  small:
    - data: [demo, small aroma]
      step: &steps
        - paper
        - selecting gates
        - renormalised mask
        - mean pooling
        - even start
        - scaled logits
        - smoothing
        - expected contiguity
        - rising contiguity
  paper:
    - {data: [aroma], step: *steps}
