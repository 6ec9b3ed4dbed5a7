"""The typed form of params.yaml. A field's description becomes its comment in that file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from yofo.errors import suggest
from yofo.methods.recipes import RECIPES, TWO_PHASE
from yofo.text.values import as_text

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
YOFO, DEFAULT_SELECTOR = "yofo", "transkimmer"

Decay = Literal["cliff", "linear", "exponential", "logarithmic"]
MaskForm = Literal["post_softmax", "renormalised", "zeroed"]
Pooling = Literal["cls", "mean"]
Unit = Literal["piece", "word", "sentence"]
Context = Literal["text", "sentence"]
Precision = Literal["auto", "float32"]
LongTexts = Literal["windows", "truncate"]


def about(description: str, **limits: Any) -> Any:
    return Field(description=description, **limits)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class LabelSettings(Section):
    column: str
    map: dict[str, str | None] | None = None  # None has it worked out from the values

    @field_validator("map", mode="before")
    @classmethod
    def _numbers_need_no_quotes(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {as_text(key): as_text(name) or None for key, name in given.items()}


class PrepareSettings(Section):
    source: str = about(
        "file, demo (synthetic), beer-small, beer, beer-correlated, hotel-small, hotel or movies",
        default="demo",
    )
    aspect: str = about("the label to predict and explain", default="service")
    file: str | None = about("source file: its name in data/", default=None)
    text: list[str] = about("source file: the text columns, which are joined", default=[])
    labels: list[LabelSettings] = about(
        "source file: each label column, and its map from values or ranges to classes", default=[]
    )
    group: str | None = about(
        "source file: rows that share this column's value stay in one split", default=None
    )
    test_file: str | None = about("source file: a test file in data/", default=None)
    gold: str | None = about(
        "source file: the test file's column of rationales; null finds it by name", default=None
    )
    test_share: float = about(
        "source file: share of rows kept apart for the final figures", default=0.1, ge=0, lt=1
    )
    dev_share: float = about(
        "share of rows for dev, where the source has no dev file", default=0.15, gt=0, lt=1
    )
    balance: bool = about("down-sample train and dev to equal classes", default=True)
    max_rows: int | None = about(
        "cap on train rows, and on dev rows; a file's dev and test get a quarter",
        default=None,
        ge=4,
    )
    decorrelate: bool = about(
        "keep the rows whose rating the other ratings predict worst", default=False
    )
    correlate: bool = about(
        "keep the rows whose rating agrees most with the other ratings", default=False
    )
    target_correlation: float = about(
        "the mean correlation with the other aspects to reach", default=0.35, ge=0, le=1
    )
    first_sentence_view: bool = about(
        "also write the table that train.skew_epochs needs", default=True
    )
    demo_rows: int = about("synthetic reviews for train and dev", default=2000, ge=20)
    demo_correlation: float = about(
        "correlation between the synthetic aspects", default=0.3, ge=0, le=1
    )

    @model_validator(mode="after")
    def _resamples_one_way(self) -> Self:
        if self.correlate and self.decorrelate:
            raise ValueError("correlate and decorrelate are both true. Set one of them to false")
        return self


class FitSettings(Section):
    """What every training run needs, with or without a gate."""

    encoder: str = about(
        "hub name or folder of a BERT, RoBERTa or DistilBERT", default=SMALL_ENCODER, min_length=1
    )
    frozen_layers: int | None = about(
        "lower layers computed once and not trained; null fits the encoder", default=None, ge=0
    )
    pooling: Pooling = about("cls, or the mean of the kept tokens", default="mean")
    max_length: int = about("word pieces in one window", default=512, ge=8)
    long_texts: LongTexts = about(
        "windows reads a longer text whole; truncate cuts it", default="windows"
    )
    epochs: int = about("passes over the train split", default=2, ge=1)
    max_steps: int | None = about("stop after this many steps", default=None, ge=1)
    batch_size: int = about("texts per step, over all workers", default=16, ge=1)
    learning_rate: float = about("AdamW's peak rate for the encoder", default=1e-4, gt=0, le=1)
    head_learning_rate: float = about("the same for gates and the head", default=5e-4, gt=0, le=1)
    dropout: float = about("on hidden states", default=0.1, ge=0, lt=1)
    attention_dropout: float = about("on attention weights; slow on a CPU", default=0.0, ge=0, lt=1)
    workers: int = about(
        "Ray Train workers, each with one GPU or a share of the CPUs", default=1, ge=1
    )
    device: Literal["auto", "cpu", "gpu"] = about("auto, cpu or gpu", default="auto")
    precision: Precision = about(
        "auto trains in bfloat16 where the hardware has it; or float32", default="auto"
    )

    @model_validator(mode="after")
    def _every_worker_gets_a_text(self) -> Self:
        if self.batch_size < self.workers:
            raise ValueError(
                f"batch_size ({self.batch_size}) is shared among {self.workers} workers, which "
                "leaves some with no text. Raise batch_size or lower workers"
            )
        return self


class TrainSettings(FitSettings):
    recipe: str = about("paper, stable or sentence", default="stable")
    method: str = about(
        "yofo, or a two-phase baseline, which has no recipe: rnp, dr, mgr or mcd", default=YOFO
    )
    selector: str = about("transkimmer, tr-bert, power-bert or ltp", default=DEFAULT_SELECTOR)
    reader: Literal["gru", "transformer"] = about(
        "baselines: gru, or transformer for the encoder's layers", default="gru"
    )
    word_vectors: str | None = about(
        "baselines: a GloVe file for the gru; null takes the encoder's embeddings", default=None
    )
    sparsity: float = about("s: the share of words KEPT", default=0.2, gt=0, lt=1)
    k: int | None = about(
        "layers below the gates; null is three quarters, or all in `sentence`", default=None, ge=0
    )
    other_sparsity: float | None = about(
        "the share of each other aspect; null is s, or what there is room for",
        default=None,
        gt=0,
        lt=1,
    )
    d: int = about("layers over which the share falls to s", ge=0)
    decay: Decay = about("cliff, linear, exponential or logarithmic", default="cliff")
    threshold: Literal["dev"] | Annotated[float, Field(gt=0, lt=1)] = about(
        "dev sets it to keep s of the dev words; or a keep probability", default="dev"
    )
    skew_epochs: int = about(
        "epochs on first sentences, without selection, before training", default=0, ge=0
    )
    skew_generator: float | None = about(
        "first teach the gate to tell this share of labels by the first token",
        default=None,
        gt=0.5,
        lt=1,
    )
    gates: Literal["all", "selecting"] = about("all trained layers, or the d selecting ones")
    unit: Unit = about("what a gate keeps or drops: piece, word or sentence")
    context: Context = about("what the encoder sees at once: the text, or one sentence")
    other_aspects: Literal["all"] | list[str] = about("ratings to learn beside the main one")
    graded: bool = about("also learn each rating's value, not only its class")
    checkpoint: Literal["best", "last"] = about("the epoch that is best on dev, or the last")
    longest_sentence: int = about("words; a longer sentence is cut at a pause", default=30, ge=2)
    topics: int = about("sentence gate: unlabelled rivals of the aspects", default=5, ge=1)
    cohesion_weight: float = about(
        "sentence gate: reward for grouping like sentences", default=0.5, ge=0
    )
    gate_neighbours: int = about(
        "sentence gate: sentences heard on each side", default=2, ge=0, le=100
    )
    gate_position: float = about(
        "sentence gate: the most that position adds to a logit; 0 is blind", default=2.0, ge=0
    )
    length_pull: float = about(
        "sentence gate: logits lost for each s of a text that ranks higher", default=1.0, ge=0
    )
    mask: MaskForm = about("post_softmax (the authors'), renormalised, or zeroed hidden states")
    gate_bias: float = about("starting log-odds of keeping")
    gate_scale: float = about("factor on the gate's logits", gt=0)
    gate_smoothing: int = about("odd width of a Hann window over the logits; 1 is none", ge=1)
    gate_noise: float = about("scale of the Gumbel noise in training", default=1.0, ge=0)
    sparsity_weight: float = about("beta", ge=0)
    sparsity_term: Literal["layerwise", "last"] = about(
        "layerwise, or the last layer alone", default="layerwise"
    )
    contiguity_weight: float = about("gamma", ge=0)
    contiguity_term: Literal["sampled", "expected"] = about("on the sampled mask, or expected")
    contiguity_ramp: bool = about("raise gamma from 0 over the run")

    @model_validator(mode="before")
    @classmethod
    def _fill_from_recipe(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        name = str(given.get("recipe", cls.model_fields["recipe"].default))
        if name not in RECIPES:
            raise ValueError(f"there is no recipe {name!r}. {suggest(name, RECIPES)}")
        values = RECIPES[name] if given.get("method", YOFO) == YOFO else TWO_PHASE
        return given | {key: value for key, value in values.items() if given.get(key) is None}

    @property
    def reads_by_gru(self) -> bool:
        return self.method != YOFO and self.reader == "gru"

    @property
    def glove(self) -> str | None:
        return self.word_vectors if self.reads_by_gru else None

    @property
    def kind(self) -> str:
        """What a table calls it: the recipe, or the baseline."""
        return self.recipe if self.method == YOFO else self.method

    @property
    def certified(self) -> bool:
        return self.unit == "sentence" and self.context == "sentence"

    def shares(self, aspects: int) -> tuple[float, ...]:
        """The share to keep for each aspect, the main one first."""
        room = (1 - self.sparsity) / max(1, aspects - 1)
        return (self.sparsity, *[self.other_sparsity or min(self.sparsity, room)] * (aspects - 1))

    @model_validator(mode="after")
    def _combination_is_supported(self) -> Self:
        needs: dict[str, object] = {"long_texts": "windows"} if self.context == "sentence" else {}
        if self.certified:
            needs |= {"gates": "selecting", "pooling": "mean", "mask": "renormalised"}
            needs |= {"gate_smoothing": 1, "contiguity_weight": 0}
        chosen = f"unit = {self.unit} and context = {self.context}"
        if self.method != YOFO:
            chosen = f"method = {self.method}"
            needs = {"context": "text", "other_aspects": [], "graded": False, "gates": "selecting"}
            needs |= {"mask": "zeroed", "pooling": "mean"}
        if self.certified or self.method != YOFO:
            needs["selector"] = DEFAULT_SELECTOR
        for key, value in needs.items():
            if getattr(self, key) != value:
                raise ValueError(
                    f"{key} = {getattr(self, key)} does not go with {chosen}. Set train.{key} to {value}"
                )
        if self.word_vectors and self.reader != "gru":
            raise ValueError(
                "word_vectors are for a baseline's gru. Set train.word_vectors to null"
            )
        return self

    @field_validator("gate_smoothing")
    @classmethod
    def _window_has_a_centre(cls, width: int) -> int:
        if width % 2 == 0:
            raise ValueError(f"{width} is even, so the window has no centre. Use {width + 1}")
        return width


class RetrainSettings(FitSettings):
    max_rows: int | None = about(
        "cap on the train rows that these classifiers learn from", default=None, ge=4
    )
    complement: bool = about("also train one on what the rationales leave out", default=False)
    skip: bool = about("train none of them; figures that need them are absent", default=False)


class ExtractSettings(Section):
    batch_tokens: int = about("word pieces per batch; lower it to save memory", default=4096, ge=1)
    skip_train: bool = about("explain dev and test alone; needs retrain.skip", default=False)


class EvaluateSettings(Section):
    examples: int = about("highlighted texts in the report", default=60, ge=0)
    faithfulness_texts: int = about(
        "texts for comprehensiveness and sufficiency; 0 skips them", default=100, ge=0
    )
    bootstrap_samples: int = about("resamples behind the F1 intervals", default=1000, ge=10)


class PublishSettings(Section):
    experiment: str = about("the MLflow experiment", default="yofo", min_length=1, max_length=250)
    run_name: str | None = about("null names a run by its data and settings", default=None)
    tags: dict[str, str] = about("more tags for the run, as in {team: search}", default={})
    log_texts: bool = about("false keeps every text of the data out of MLflow", default=True)
    register_as: str | None = about("a name in MLflow's model registry", default=None)
    alias: str | None = about("an alias for the registered version", default=None)

    @field_validator("tags", mode="before")
    @classmethod
    def _tags_suit_mlflow(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name in map(str, given):
            if not re.fullmatch(r"\w[\w .-]{0,249}", name) or name.startswith(("yofo.", "mlflow.")):
                raise ValueError(
                    f"{name!r} cannot be a tag's name. Use letters, digits, spaces and _ . -, "
                    "and neither yofo. nor mlflow. at the start"
                )
        return {str(name): as_text(value) for name, value in given.items()}

    @model_validator(mode="after")
    def _registry_takes_the_names(self) -> Self:
        if self.register_as is not None and not re.fullmatch(
            r"[^/:@%]*\w[^/:@%]*", self.register_as
        ):
            raise ValueError("register_as has to be a name without / : @ or %. Change it")
        if self.alias is not None and self.register_as is None:
            raise ValueError("an alias belongs to a registered model. Set register_as too")
        if self.alias is not None and not re.fullmatch(
            r"(?ai)(?!(latest|v\d+)$)[\w-]+", self.alias
        ):
            raise ValueError(
                f"MLflow does not allow the alias {self.alias!r}. Use a word such as champion"
            )
        return self


class Params(Section):
    seed: int = about("for the splits, the weights and the noise", default=0, ge=0, lt=2**31)
    prepare: PrepareSettings = PrepareSettings()
    train: TrainSettings = TrainSettings.model_validate({})
    extract: ExtractSettings = ExtractSettings()
    retrain: RetrainSettings = RetrainSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    publish: PublishSettings = PublishSettings()
