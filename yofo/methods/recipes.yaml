# A recipe is a method with a set of `train` values. A key that it leaves out has its default.
#   defining: a run that overrides one of these is called custom
#   tuned:    the other values
#   deep:     these replace tuned values on an encoder of more than six layers
# A method that is named without a recipe takes its first one here.

# The paper's model, changed so that its gate learns from a few thousand texts on a CPU.
stable:
  method: yofo
  defining:
    gates: selecting
    unit: piece
    context: text
    mask: renormalised
    pooling: mean
    contiguity_term: expected

# The model as its authors describe it. What they leave open suits little data.
paper:
  method: yofo
  defining:
    gates: all
    unit: piece
    context: text
    mask: post_softmax
    pooling: cls
    gate_scale: 1.0
    gate_smoothing: 1
    contiguity_term: sampled
    contiguity_ramp: false
  tuned:
    gate_bias: 3.0  # from MARE's 10, a gate does not move within a short run
    gate_delay: 0.0
    sparsity_weight: 1.0
    contiguity_weight: 3.0
    max_length: 256
    long_texts: truncate
    epochs: 3
    batch_size: 8  # the gate needs some 800 steps to settle on whole phrases
    learning_rate: 1.5e-4  # at 4e-4, some runs learn no gate
    head_learning_rate: 1.0e-3
    dropout: 0.0
    checkpoint: last
  deep:
    gate_delay: 0.2  # BERT's classifier needs some 170 steps to learn, and a gate sets in 30
    contiguity_weight: 4.0
    epochs: 2
    learning_rate: 1.0e-4
    head_learning_rate: 5.0e-4

# The paper's network. Its gate is taught by a chain of sentences, and not by the label's gradient.
taught:
  method: taught
  tuned:
    other_aspects: all
    graded: true
    checkpoint: last
    dropout: 0.0
    epochs: 1
    batch_size: 8
    learning_rate: 3.0e-4

# Frozen layers gather context, and then the words vote. It is quick, and good on short texts.
word:
  method: word
  defining: {frozen_layers: null}
  tuned:
    other_aspects: all
    graded: true
    checkpoint: last  # an epoch at a high rate can win on dev, and mark much worse
    batch_size: 32
    head_learning_rate: 1.0e-3

# A quick gate chooses whole sentences, and the encoder reads those alone: that is a certificate.
sentence:
  method: sentence
  defining: {unit: sentence, context: sentence, frozen_layers: null}
  tuned:
    other_aspects: all
    graded: true
    checkpoint: last
    dropout: 0.2
    gate_scale: 1.0
    sparsity_weight: 1.0
    max_length: 128
    epochs: 8
    batch_size: 32
    learning_rate: 2.0e-4
    head_learning_rate: 1.0e-3

# Training chooses one of these recipes.
auto:
  method: auto
  candidates: [word, sentence, taught]
