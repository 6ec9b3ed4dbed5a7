"""Any other encoder of `transformers`, run by that library. It takes no token mask."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig


class StockEncoder(nn.Module):
    layers = ()  # it has none that another runtime could take over

    def __init__(self, config: EncoderConfig, frozen: int = 0, random: bool = False) -> None:
        """Its weights are left unset unless they are to be `random`, since drawing them takes seconds."""
        import transformers
        from transformers.initialization import no_init_weights

        super().__init__()
        assert config.stock is not None
        stock: Any = config.stock | {"num_hidden_layers": config.layers, "dtype": "float32"}
        for per_layer in ("layer_types", "attention_window"):
            if isinstance(stock.get(per_layer), list):
                stock[per_layer] = stock[per_layer][: config.layers]
        with nullcontext() if random else no_init_weights():
            model: Any = transformers.AutoModel.from_config(
                transformers.AutoConfig.for_model(**stock)
            )
        if getattr(model, "pooler", None):  # its output is never read, but some always call it
            model.pooler = nn.Identity()
        self.model, self.frozen = model.requires_grad_(not frozen).eval(), frozen
        self.depth, self.width = config.layers, config.hidden

    @property
    def embeddings(self) -> nn.Module:
        return self.model.get_input_embeddings()

    @property
    def piece_table(self) -> Tensor:
        return self.model.get_input_embeddings().weight

    def train(self, mode: bool = True) -> "StockEncoder":
        return super().train(False)

    def load_state_dict(self, weights: Any, *_: Any, **__: Any) -> Any:  # type: ignore[override]
        """From the weights of the whole model, which may have more layers than this one."""
        return self.model.load_state_dict({key: weights[key] for key in self.model.state_dict()})

    def top(
        self, ids: Tensor, real: Tensor, cached: Tensor | None = None, depth: int | None = None
    ) -> Tensor:
        """As `Encoder.top`. Its layers are all frozen or none, so no other depth is ever needed."""
        if cached is not None:
            return cached
        return self.model(input_ids=ids, attention_mask=real.long()).last_hidden_state

    def outputs(self, ids: Tensor, real: Tensor, depths: Sequence[int]) -> list[Tensor]:
        """As `Encoder.outputs`."""
        states = self.states(depths, input_ids=ids, attention_mask=real.long())
        return [hidden[:, : ids.shape[1]] for hidden in states]  # Longformer pads them

    def states(self, depths: Sequence[int], **inputs: Tensor) -> list[Tensor]:
        output = self.model(**inputs, output_hidden_states=True)
        # The last state may have a norm of its own.
        layers = [*output.hidden_states[:-1], output.last_hidden_state]
        return [layers[depth] for depth in depths]
