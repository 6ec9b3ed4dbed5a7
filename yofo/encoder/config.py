"""The sizes of an encoder."""

from pydantic import BaseModel, ConfigDict


class EncoderConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    vocabulary: int
    positions: int
    hidden: int
    feed_forward: int
    heads: int
    layers: int
    activation: str
    norm_epsilon: float

    def layer_flops(self, window: int) -> float:
        """For one token in one layer. Attention is counted over half a window."""
        return self.hidden * (8 * self.hidden + 4 * self.feed_forward + 2 * window)
