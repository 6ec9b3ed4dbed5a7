"""Several GRUs in step, with their backward pass written out.

On a CPU, torch's own GRU records every small operation of every token, and takes twice as long.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

# Each takes the gradient of an activation's output, and that output.
_through_sigmoid, _through_tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward


def run_together(grus: Sequence[nn.GRU], inputs: Sequence[Tensor]) -> Tensor:
    """Of one-layer GRUs, each with its (window, token, feature): (GRU, window, token, unit)."""
    onto_gates, bias, recurrent, recurrent_bias = (
        torch.stack([getattr(gru, f"{name}_l0") for gru in grus])
        for name in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
    )
    by_token = torch.stack([vectors.transpose(0, 1) for vectors in inputs])
    driven = torch.baddbmm(bias[:, None], by_token.flatten(1, 2), onto_gates.mT)
    driven = driven.unflatten(1, by_token.shape[1:3])
    states: Tensor = _Recurrence.apply(driven, recurrent, recurrent_bias)
    return states.transpose(1, 2)


def run_apart(grus: Sequence[nn.GRU], inputs: Sequence[Tensor]) -> Tensor:
    """The same by torch's own code, which a GPU has fused."""
    return torch.stack([gru(vectors)[0] for gru, vectors in zip(grus, inputs, strict=True)])


class _Recurrence(torch.autograd.Function):
    """Tensors are (GRU, token, window, ...), and the gates are in torch's order: reset, update, new."""

    @staticmethod
    def forward(context: Any, driven: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        grus, tokens, windows, _ = driven.shape
        units = weight.shape[-1]
        states = driven.new_zeros(grus, tokens + 1, windows, units)
        state, across, bias = states[:, 0], weight.mT.contiguous(), bias[:, None]
        context.steps = []
        for own, place in zip(driven.unbind(1), states.unbind(1)[1:], strict=True):
            own_gates, own_new = own.split(2 * units, -1)
            gates, recalled = torch.baddbmm(bias, state, across).split(2 * units, -1)
            reset, update = (gates + own_gates).sigmoid_().chunk(2, -1)
            new = torch.addcmul(own_new, reset, recalled).tanh_()
            state = torch.lerp(new, state, update, out=place)
            if any(context.needs_input_grad):
                context.steps.append((reset, update, new, recalled))
        context.save_for_backward(states, weight)
        return states[:, 1:]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (d_states,), (states, weight) = gradients, context.saved_tensors
        earlier, units = states[:, :-1], weight.shape[-1]
        # Of the gates before their activations: the inputs' part of them, and the state's part.
        d_driven, d_recalled = (states.new_empty(*earlier.shape[:-1], 3 * units) for _ in range(2))
        d_state = torch.zeros_like(states[:, 0])
        for token, (reset, update, new, recalled) in reversed(list(enumerate(context.steps))):
            d_state += d_states[:, token]
            carried = d_state * update
            d_new = _through_tanh(d_state - carried, new)
            d_reset = _through_sigmoid(d_new * recalled, reset)
            d_update = _through_sigmoid(d_state * (earlier[:, token] - new), update)
            d_driven[:, token] = torch.cat([d_reset, d_update, d_new], -1)
            d_recalled[:, token] = d_gates = torch.cat([d_reset, d_update, d_new * reset], -1)
            d_state = carried.baddbmm_(d_gates, weight)
        d_recalled = d_recalled.flatten(1, 2)
        return d_driven, d_recalled.mT @ earlier.flatten(1, 2), d_recalled.sum(1)
