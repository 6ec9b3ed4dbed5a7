"""The keys that several methods have, each with its meaning and its limits. A method gives the default."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from yofo.methods.effort import Effort
from yofo.settings import about
from yofo.text.batch import Unit


def _odd(width: int) -> int:
    if width % 2 == 0:
        raise ValueError(f"{width} is even, so the window has no centre. Use {width + 1}")
    return width


_SHARE = Field(gt=0, lt=1)

MaxLength = Annotated[int, about("word pieces in one window", ge=8)]
Epochs = Annotated[int, about("passes over the train split", ge=1)]
BatchSize = Annotated[int, about("texts per step, over all workers", ge=1)]
LearningRate = Annotated[float, about("AdamW's peak rate for the encoder", gt=0, le=1)]
HeadLearningRate = Annotated[
    float, about("AdamW's peak rate for the gates and the head", gt=0, le=1)
]
Dropout = Annotated[float, about("dropout on hidden states", ge=0, lt=1)]
FrozenLayers = Annotated[
    int | None, about("lower layers computed once and not trained; null fits the encoder", ge=0)
]
GatheringLayers = Annotated[
    int | None,
    about("layers that gather context before words are chosen; null fits the encoder", ge=0),
]
EffortLevel = Annotated[
    Effort, about("fast runs no layer; best also tries larger encoders and fine-tuning")
]
OtherAspects = Annotated[Literal["all"] | list[str], about("ratings to learn beside the main one")]
Graded = Annotated[bool, about("also learn each rating's value, not only its class")]

# Of any gate.
Threshold = Annotated[
    Literal["dev"] | Annotated[float, _SHARE],
    about("dev sets it to keep s of the dev words; or a keep probability"),
]
GateUnit = Annotated[Unit, about("what a gate keeps or drops: piece, word or sentence")]
Context = Annotated[
    Literal["text", "sentence"], about("what the encoder sees at once: the text, or one sentence")
]
LongestSentence = Annotated[int, about("words; a longer sentence is cut at a pause", ge=2)]
GateBias = Annotated[float, about("starting log-odds of keeping")]
GateScale = Annotated[float, about("factor on the gate's logits", gt=0)]
GateNoise = Annotated[float, about("scale of the Gumbel noise in training", ge=0)]
SparsityWeight = Annotated[float, about("beta, the weight of the sparsity penalty", ge=0)]
OtherSparsity = Annotated[
    float | None,
    about("the share of each other aspect; null is s, or what there is room for", gt=0, lt=1),
]

# Of a gate that scores each token, and is penalised for scattering them.
GateSmoothing = Annotated[
    int, about("odd width of a Hann window over the logits; 1 is none", ge=1), AfterValidator(_odd)
]
ContiguityWeight = Annotated[float, about("gamma, the weight of the contiguity penalty", ge=0)]
ContiguityTerm = Annotated[
    Literal["sampled", "expected"], about("on the sampled mask, or expected")
]
ContiguityRamp = Annotated[bool, about("raise gamma from 0 over the run")]

# Of a gate over sentences, which may be the teacher of another.
Topics = Annotated[int, about("unlabelled rivals of the aspects", ge=1)]
TrimSentences = Annotated[
    bool, about("neither read nor mark punctuation that stands alone at a sentence's ends")
]
GateNeighbours = Annotated[
    int, about("the neighbours on each side that affect a sentence's score", ge=0, le=100)
]
GatePosition = Annotated[float, about("the most that position adds to a logit; 0 is blind", ge=0)]

# Of the pre-training that provokes interlocking.
SkewEpochs = Annotated[
    int, about("epochs on the start of each text, without selection, before training", ge=0)
]
SkewForm = Annotated[
    Literal["first_sentence", "forced_mask"],
    about("first_sentence, or forced_mask for whole texts with 15 tokens kept"),
]
SkewHoldout = Annotated[
    float,
    about("share of train that only those epochs see; 0 lets them memorise all of it", ge=0, lt=1),
]
SkewGenerator = Annotated[
    float | None,
    about("first teach the gate to tell this share of labels by the first token", gt=0.5, lt=1),
]
