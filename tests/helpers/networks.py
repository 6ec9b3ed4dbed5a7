"""Shapes of the paper's model, and ways to run and compare any model."""

import copy

import torch

from tests.helpers.tiny import LAYERS
from yofo.rationalizer import Rationalizer
from yofo.runtime.model import load
from yofo.saving.export import export_model
from yofo.training.callbacks import Callback

SHAPES = {
    "stable": {},
    "paper": {"recipe": "paper"},
    "gradual": {"k": 1, "d": 3, "frozen_layers": 0, "decay": "linear", "gate_smoothing": 5},
    "words": {"unit": "word", "gate_smoothing": 3},
    "windows": {"max_length": 24, "pooling": "cls"},
    "gate on top": {"k": LAYERS, "d": 0},
}


def close(first, second):
    torch.testing.assert_close(first, second, atol=1e-5, rtol=0)


class Recorder(Callback):
    def __init__(self):
        self.states, self.notes = [], []

    def checkpoint(self, state):
        self.states.append(copy.deepcopy(state))

    def note(self, text):
        self.notes.append(text)


def backends(model, folder):
    export_model(model.model, folder, int8=False)
    return [*(Rationalizer(model.model, name) for name in ("torch", "auto", "int8")), load(folder)]
