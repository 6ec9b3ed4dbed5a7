"""Tiny random encoders and jobs, made without the network."""

import shutil
import string
from collections import Counter
from functools import cache

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from pipeline.config.params import parse_assignments
from yofo.data.benchmarks.demo import generate
from yofo.data.corpus import CLASSES, star_polarity
from yofo.data.folds import folds_of
from yofo.encoder.language import SMALL_ENCODER
from yofo.encoder.pretrained import load_pretrained
from yofo.evaluation.classifiers import Labelled, tfidf_baseline
from yofo.methods.dataset import Dataset, LabelColumn
from yofo.methods.protocol import Aspect
from yofo.registry import method_of
from yofo.run.resolve import resolve, train_settings
from yofo.saving.folder import Model
from yofo.saving.record import TrainingRecord
from yofo.text.batch import Batch
from yofo.training import fit as training
from yofo.training.learn import learn
from yofo.training.loop import Trainer
from yofo.training.material import Material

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
    tokenizer = (
        byte_level_tokenizer() if kind in ("roberta", "camembert") else word_piece_tokenizer()
    )
    inner = {"hidden_dim": 64} if kind == "distilbert" else {"intermediate_size": 64}
    if kind == "modernbert":  # its usual special tokens lie beyond this vocabulary
        inner |= {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    if kind == "longformer":  # a published one has a window for each layer
        inner |= {"attention_window": [8] * LAYERS}
    if kind == "squeezebert":
        inner |= {"embedding_size": 32}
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


def as_default_encoder(encoder, folder, name=SMALL_ENCODER):
    """The environment of a process that finds this model in the hub's cache, under that name."""
    model, commit = folder / f"models--{name.replace('/', '--')}", "0" * 40
    shutil.copytree(encoder, model / "snapshots" / commit)
    (model / "refs").mkdir()
    (model / "refs/main").write_text(commit)
    return {"HF_HUB_CACHE": str(folder)}


def tiny_settings(encoder, **options):
    return train_settings(**{"encoder": encoder, "k": 2, "precision": "float32"} | options)


def of_preset(preset, recipe=None, assignments=()):
    return resolve({"preset": preset, "train.recipe": recipe} | parse_assignments(assignments))


def starting_point(settings):
    return method_of(settings).starting_point(settings, load_pretrained)


def fit(train, dev, settings, seed=0):
    """By the learner, with dev as its only fold."""
    columns = [
        LabelColumn(a.aspect, [*a.labels, *b.labels], [*a.ratings, *b.ratings])
        for a, b in zip(train.columns, dev.columns, strict=True)
    ]
    marks = [*train.marks, *[None] * len(dev.texts)] if train.marks else []
    rows = Dataset([*train.texts, *dev.texts], columns, marks)
    folds = folds_of([None] * len(train.texts) + [0] * len(dev.texts))
    with training.in_this_process() as compute:
        return learn(Material(rows, folds), [settings], seed, compute).model


def run_jobs(jobs, device=None, **options):
    with training.in_this_process(device) as compute:
        return compute.run(jobs, **options)


def cached_loader(job, folder):
    """It reads the stored output of the frozen layers."""
    (trainer := Trainer(job, folder)).load_features()
    return trainer.train


def dataset(rows, several=False):
    columns = [LabelColumn(ASPECT, [row.label for row in rows])]
    if several:
        # Beside the binary one, a graded column with neutral rows, and five classes with blanks.
        food = [row.raw["food"] for row in rows]
        stars = [str(int(row.raw["atmosphere"])) if n % 3 else None for n, row in enumerate(rows)]
        columns += [
            LabelColumn(Aspect("food", CLASSES, graded=True), list(map(star_polarity, food)), food),
            LabelColumn(Aspect("atmosphere", tuple("12345")), stars),
        ]
    return Dataset([row.text for row in rows], columns)


def make_jobs(encoder, rows=ROWS[:64], dev_rows=ROWS[64:96], settings=None, **options):
    settings = settings or tiny_settings(encoder, **options)
    several = dict(settings).get("other_aspects") == "all"
    parts = dataset(rows, several), dataset(dev_rows, several)
    return training.make_jobs("model", *parts, settings, 0, cache(load_pretrained))


def make_job(*given, teacher=False, **options):
    """The job of the model itself, or of its teacher."""
    return make_jobs(*given, **options)["model.teacher" if teacher else "model"]


def as_model(method):
    return Model(method, starting_point(method.settings).tokenizer, TrainingRecord())


def backward(trainer, rows, progress, turn=0):
    """The terms of one of the method's losses, whose gradient is left on its parameters."""
    batch = trainer.stepper.load(trainer.train, list(rows), progress)
    return trainer.stepper.backward(trainer.method.losses()[turn], batch)


def masks(output):
    """(gate, window, aspect, token)."""
    return torch.stack([one.mask for one in output.selections])


def halving_network(job):
    """An untrained model in which each gate drops about half of the tokens that reach it."""
    network = job.new_method().eval()
    batch = Batch.of(job.train.texts[:16])
    with torch.no_grad():
        for index, gate in enumerate(network.gates.values()):
            output = network(batch)
            alive = batch.droppable & (masks(output)[index - 1, :, 0] > 0 if index else True)
            logits = output.selections[index].scores[:, 0][alive]
            gate.drop_and_keep.bias[1] -= (logits.median() + 1e-3) / job.settings.gate_scale
    return network


def lively_network(job):
    """An untrained sentence model in which no weight starts at zero."""
    network = job.new_method().eval()
    with torch.no_grad():
        network.set_up([Batch.of(job.train.texts)], [10**6])
        for name, weights in network.named_parameters():
            if not name.startswith("encoder."):
                weights.normal_(std=0.3 if weights.shape[-1] < 64 else 0.1)
    return network


def tfidf_of(train, dev, target):
    """The baseline from two pairs of texts and labels."""
    folds = folds_of([None] * len(train[0]) + [0] * len(dev[0]))
    return tfidf_baseline(Labelled([*train[0], *dev[0]], [*train[1], *dev[1]], folds, target))
