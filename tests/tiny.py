"""Tiny random encoders and jobs, made without the network."""

import string
from collections import Counter

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from pipeline.runner.training import starting_point
from yofo.data.benchmarks.demo import generate
from yofo.data.corpus import CLASSES, star_polarity
from yofo.encoder.config import Aspect
from yofo.settings import TrainSettings
from yofo.text.batch import Batch
from yofo.text.pieces import PieceSplitter
from yofo.training.job import Examples, Job, network_config
from yofo.training.labels import LabelColumn

LAYERS = 4
ASPECT = Aspect(name="service", classes=CLASSES)
ROWS = [row for row in generate(120, "service", 0.3, "tests") if row.label]
TEXTS = [row.text for row in ROWS]


def word_piece_tokenizer():
    """Common words are whole and the rest are spelt out, so some words have many pieces."""
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    letters = [*string.ascii_lowercase, *string.digits]
    words = Counter(word.strip(".,!") for text in TEXTS for word in text.lower().split())
    pieces = [*specials, *string.punctuation, *letters, *(f"##{letter}" for letter in letters)]
    pieces = dict.fromkeys(pieces + [word for word, _ in words.most_common(200)])
    tokenizer = Tokenizer(models.WordPiece({p: n for n, p in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(specials)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]")


def byte_level_tokenizer():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(TEXTS, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")


def save_encoder(folder, kind="bert"):
    tokenizer = byte_level_tokenizer() if kind == "roberta" else word_piece_tokenizer()
    inner = {"hidden_dim": 64} if kind == "distilbert" else {"intermediate_size": 64}
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
        max_position_embeddings=258,
        # At the usual 0.02 attention is almost uniform, and a wrong mask would hardly show.
        initializer_range=0.15,
        **inner,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def make_job(encoder, rows=ROWS[:64], dev_rows=ROWS[64:96], settings=None, **options):
    by_sentence = options.get("recipe") == "sentence"
    usual = {"encoder": encoder, "k": None if by_sentence else 2, "precision": "float32"}
    settings = settings or TrainSettings.model_validate(usual | options)
    pretrained = starting_point(settings)
    several = getattr(settings, "other_aspects", None) == "all"

    def columns(rows):
        main = LabelColumn("service", CLASSES, [row.label for row in rows])
        if not several:
            return [main]
        # Beside the binary one, a graded column with neutral rows, and five classes with blanks.
        food = [row.raw["food"] for row in rows]
        stars = [str(int(row.raw["atmosphere"])) if n % 3 else None for n, row in enumerate(rows)]
        return [
            main,
            LabelColumn("food", CLASSES, list(map(star_polarity, food)), food),
            LabelColumn("atmosphere", tuple("12345"), stars),
        ]

    config = network_config(settings, pretrained.config, [c.aspect for c in columns(rows)])
    splitter = PieceSplitter.for_network(pretrained.tokenizer, config)

    def examples(rows, cut=None):
        return Examples.of([row.text[:cut] for row in rows], columns(rows), splitter)

    parts = examples(rows), examples(dev_rows), examples(rows, 30)
    return Job(settings, 0, config, pretrained.weights, *parts)


def halving_network(job):
    """An untrained network in which each gate drops about half of the tokens that reach it."""
    network = job.new_network().eval()
    batch = Batch.of(job.train.texts[:16])
    with torch.no_grad():
        for index, gate in enumerate(network.gates.values()):
            output = network(batch)
            alive = batch.droppable & (output.masks[index - 1][:, 0] > 0 if index else True)
            logits = output.gate_logits[index][:, 0][alive]
            gate.drop_and_keep.bias[1] -= (logits.median() + 1e-3) / gate.place.scale
    return network


def lively_network(job):
    """An untrained sentence network in which no weight starts at zero."""
    network = job.new_network().eval()
    with torch.no_grad():
        network.standardise_by(network.sentence_vectors(Batch.of(job.train.texts)))
        for weights in (*network.sentence_gate.parameters(), *network.heads.parameters()):
            weights.normal_(std=0.3)
    return network
