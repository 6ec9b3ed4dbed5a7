"""What the two-phase methods share. To later stages it is a network with one gate, on top."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yofo.encoder.config import NetworkConfig
from yofo.methods.gating import gumbel_keep, hann_smooth, number_units, unit_mean
from yofo.methods.protocol import Judge, Output, Terms
from yofo.methods.two_phase.readers import BiGru, Transformer
from yofo.methods.yofo.model import Network, TrainingOptions
from yofo.text.batch import Batch


def _reader(config: NetworkConfig, options: TrainingOptions) -> BiGru | Transformer:
    if config.encoder.layers:
        return Transformer(config.encoder, options.dropout, options.attention_dropout)
    return BiGru(config.encoder.hidden)


class Generator(nn.Module):
    def __init__(self, config: NetworkConfig, options: TrainingOptions) -> None:
        super().__init__()
        assert config.gate is not None
        self.reader, self.scale = _reader(config, options), config.gate.scale
        self.norm, self.dropout = nn.LayerNorm(self.reader.width), nn.Dropout(options.dropout)
        self.drop_and_keep = nn.Linear(self.reader.width, 2)
        self.bias = options.gate_bias

    def forward(self, vectors: Tensor, real: Tensor) -> Tensor:
        """(window, 1, token): the log-odds of keeping."""
        features = self.dropout(self.norm(self.reader(vectors, real)))
        return self.drop_and_keep(features).float().diff().mT * self.scale + self.bias


class Predictor(nn.Module):
    def __init__(self, config: NetworkConfig, options: TrainingOptions) -> None:
        super().__init__()
        self.reader, self.dropout = _reader(config, options), nn.Dropout(options.dropout)
        self.head = nn.Linear(self.reader.width, len(config.aspects[0].classes))

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        """(text, class), from the maximum over each text's tokens."""
        features = self.reader(vectors, batch.real).masked_fill(~batch.real[..., None], -torch.inf)
        by_window = features.max(1).values
        owners = batch.owners.argmax(1, keepdim=True).expand_as(by_window)
        by_text = by_window.new_full((batch.owners.shape[1], by_window.shape[1]), -torch.inf)
        return self.head(self.dropout(by_text.scatter_reduce(0, owners, by_window, "amax"))).float()


class TwoPhaseNetwork(Network):
    generator_count = 1

    def __init__(self, config: NetworkConfig, options: TrainingOptions | None = None) -> None:
        embeddings = config.encoder.model_copy(update={"layers": 0})
        super().__init__(config.model_copy(update={"encoder": embeddings, "gate": None}), options)
        self.config = config
        self.encoder.requires_grad_(False)
        del self.heads
        self.generators = nn.ModuleList(
            Generator(config, self.options) for _ in range(self.generator_count)
        )
        self.predictor = Predictor(config, self.options)

    def take_pretrained(self, weights: dict[str, Tensor]) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): w for k, w in weights.items() if k.startswith(prefix)}

        self.encoder.embeddings.load_state_dict(part("embeddings."))
        for module in self.modules():
            if isinstance(module, Transformer):
                module.layers.load_state_dict(part("layers."))

    def part_of(self, parameter: str) -> str:
        return ".".join(parameter.split(".")[:2]) if parameter.startswith("gen") else "predictor"

    def forward(
        self,
        batch: Batch,
        select: bool = True,
        given: Tensor | None = None,
        remove: bool = True,
        thresholds: Tensor | None = None,
        progress: float = 1.0,
    ) -> Output:
        output = self.choose(batch, 0, thresholds) if select else Output([], [], [])
        if given is not None:
            output.masks = [given.float()]
        output.logits = [self.predictor(self.vectors(batch, *output.masks), batch)]
        return output

    def vectors(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        """(window, token, hidden), and zero where `mask` drops a token."""
        if self.config.encoder.layers:
            vectors = self.encoder.embeddings(batch.ids)
        else:
            vectors = functional.embedding(batch.ids, self.encoder.embeddings.pieces)
        return vectors if mask is None else vectors * mask.mT

    def choose(self, batch: Batch, generator: int = 0, thresholds: Tensor | None = None) -> Output:
        """One generator's mask and its logits, without a prediction."""
        gate, droppable = self.config.gate, batch.droppable[:, None]
        assert gate is not None
        logits = self.generators[generator](self.vectors(batch), batch.real)
        logits = hann_smooth(logits, droppable.float(), gate.smoothing)
        units = None if gate.unit == "piece" else number_units(batch.units(gate.unit))
        if units is not None:
            logits = unit_mean(logits, units)
        if self.training:
            keep = gumbel_keep(logits, self.options.gate_noise, units)
        else:
            keep = (logits > (self.thresholds if thresholds is None else thresholds)).float()
        return Output([], [torch.where(droppable, keep, 1.0) * batch.real[:, None]], [logits])

    def losses(self, batch: Batch, judge: Judge, turn: int) -> Terms:
        raise NotImplementedError
