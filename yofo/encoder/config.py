"""The sizes of an encoder, and how its makers use it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class EncoderConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    vocabulary: int
    positions: int
    hidden: int
    feed_forward: int
    heads: int
    layers: int
    activation: str = "gelu"
    norm_epsilon: float = 1e-12
    prefix: str = ""  # what it was trained to find before a text
    pooling: Literal["mean", "cls"] = "mean"  # how it makes one vector of a text
    unknown_votes: bool = True  # whether a piece that its tokenizer does not know has a vote
    # Whether it learnt from the longer words of `runtime.text.stretches`, with no emoji read by its name.
    by_stretches: bool = False
    # Whether it gives the same when it is cut off at a layer as that layer does within the whole.
    cuts_cleanly: bool = False
    stock: dict[str, Any] | None = None  # its config.json, if `transformers` has to run it
