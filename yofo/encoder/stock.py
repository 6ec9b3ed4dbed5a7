"""Any other encoder of `transformers`, run by that library and frozen. It takes no token mask."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from yofo.encoder.config import EncoderConfig


class StockEncoder(nn.Module):
    layers = ()  # it has none that another runtime could take over
    runtime = None

    def __init__(self, config: EncoderConfig) -> None:
        import transformers

        super().__init__()
        assert config.stock is not None
        stock: Any = config.stock | {"num_hidden_layers": config.layers, "dtype": "float32"}
        if stock.get("layer_types"):
            stock["layer_types"] = stock["layer_types"][: config.layers]
        model: Any = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**stock))
        if hasattr(model, "pooler"):
            model.pooler = None
        self.model, self.frozen = model.requires_grad_(False).eval(), config.layers
        self.width = config.hidden

    def piece_vectors(self, ids: Tensor) -> Tensor:
        """As `Encoder.piece_vectors`. Narrower embeddings, such as ELECTRA's, are filled with zeros."""
        vectors = self.model.get_input_embeddings()(ids)
        return nn.functional.pad(vectors, (0, self.width - vectors.shape[-1]))

    def train(self, mode: bool = True) -> "StockEncoder":
        return super().train(False)

    def load_state_dict(self, weights: Any, *_: Any, **__: Any) -> Any:  # type: ignore[override]
        """From the weights of the whole model, which may have more layers than this one."""
        return self.model.load_state_dict({key: weights[key] for key in self.model.state_dict()})

    def states(
        self, ids: Tensor, real: Tensor, depths: Sequence[int], cached: Tensor | None = None
    ) -> list[Tensor]:
        """As `Encoder.states`."""
        if cached is not None:
            return [cached for _ in depths]
        output = self.model(input_ids=ids, attention_mask=real.long(), output_hidden_states=True)
        # The last output has passed the model's final normalisation, if it has one.
        every = [*output.hidden_states[: self.frozen], output.last_hidden_state]
        return [every[depth] for depth in depths]
