"""The frozen word vectors of a BiGRU: a GloVe file's, or a pre-trained encoder's made as narrow."""

from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from yofo.data.corpus import open_text, parsing
from yofo.encoder.pretrained import Pretrained
from yofo.errors import UserError

_WIDTH, _SPREAD = 100, 0.5  # like the GloVe vectors of the published methods
_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")
_LONGEST_WINDOW = 4096


def vectors_of_encoder(pretrained: Pretrained) -> Pretrained:
    """The first principal components of its word pieces' embeddings."""
    pieces = pretrained.piece_vectors
    pieces = torch.nn.functional.normalize(pieces - pieces.mean(0), dim=1).double()
    axes = torch.linalg.eigh(pieces.T @ pieces).eigenvectors[:, -_WIDTH:]
    narrow = (pieces @ axes).float()
    return Pretrained.of_vectors(
        narrow * _SPREAD / narrow.std(), pretrained.tokenizer, _LONGEST_WINDOW
    )


def read_glove(path: Path) -> Pretrained:
    """A word that it lacks is spelt from those that it has, so "clean." is "clean" and "."."""
    vectors: dict[str, np.ndarray] = {}
    width = 0
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            if line.strip():
                with parsing(path, number, "a word and its vector, as in a GloVe file"):
                    width = width or len(line.split()) - 1
                    word, *values = line.rstrip().rsplit(" ", width)  # a word may hold a space
                    if len(values) != width or width < 2:
                        raise ValueError(f"it has {len(values)} numbers")
                    vectors.setdefault(word, np.array(values, dtype=np.float32))
    if not vectors:
        raise UserError(f"{path} is empty. Set train.word_vectors to a GloVe file, or to null.")
    table = dict.fromkeys(_SPECIAL, np.zeros(width, np.float32)) | vectors
    numbers = {word: number for number, word in enumerate(table)}
    tokenizer = Tokenizer(
        models.WordPiece(numbers, unk_token="[UNK]", continuing_subword_prefix="")
    )
    if all(word == word.lower() for word in vectors):
        tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return Pretrained.of_vectors(
        torch.from_numpy(np.stack([*table.values()])), tokenizer, _LONGEST_WINDOW
    )
