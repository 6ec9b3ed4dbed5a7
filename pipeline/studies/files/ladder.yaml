claim: >-
  Each change from the recipe paper to the recipe stable earns its place. That is our claim, and not
  the paper's. A step has the changes of all steps before it.
parts:
  paper: &paper {train.recipe: paper}
  selecting gates: &gates {<<: *paper, train.gates: selecting}
  renormalised mask: &mask {<<: *gates, train.mask: renormalised}
  mean pooling: &pooling {<<: *mask, train.pooling: mean}
  scaled logits: &scale {<<: *pooling, train.gate_scale: 4}
  smoothing: &smoothing {<<: *scale, train.gate_smoothing: 21}
  even start: &start {<<: *smoothing, train.gate_bias: 0}
  rising contiguity: &rising {<<: *start, train.contiguity_ramp: true}
  expected contiguity: {<<: *rising, train.contiguity_term: expected}
  demo: {preset: demo}
  small aroma: {preset: beer-small-aroma, train.k: 5, train.frozen_layers: 3}
  # The penalties are means over the gates. With one gate left, these keep their pull on it.
  halved: {train.sparsity_weight: 0.5, train.contiguity_weight: 0.5}
  a third: {train.sparsity_weight: 0.333, train.contiguity_weight: 1}
  a quarter: {train.sparsity_weight: 0.25, train.contiguity_weight: 0.75} # it set 3 masks of 12
  constant: {train.contiguity_ramp: false}
scales:
  small:
    - {data: [demo], step: [paper]}
    - data: [demo]
      step: &steps
        - selecting gates
        - renormalised mask
        - mean pooling
        - scaled logits
        - smoothing
        - even start
        - rising contiguity
        - expected contiguity
      penalties: [halved]
    - {data: [small aroma], step: [paper]}
    - {data: [small aroma], step: *steps, penalties: [a third]}
    # Rising contiguity again, in the other studies' run of few steps.
    - {data: [aroma], step: [YOFO], penalties: [constant]}
  paper:
    - {data: [aroma], step: [paper]}
    - {data: [aroma], step: *steps, penalties: [a quarter]}
