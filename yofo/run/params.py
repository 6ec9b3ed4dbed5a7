"""Every setting of a run, typed. `resolve` fills them in, and params.yaml is their written form."""

import re
from collections.abc import Collection
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from yofo.devices import Device
from yofo.methods.plain import PlainSettings
from yofo.methods.settings import FitSettings, TrainSettings
from yofo.run.presets import Value
from yofo.settings import PrepareSettings, Section, about
from yofo.text.values import as_text
from yofo.zero_shot.names import has_weights


class RetrainSettings(PlainSettings):
    max_rows: int | None = about(
        "cap on the train rows that these classifiers learn from", default=None, ge=4
    )
    complement: bool = about("also train one on what the rationales leave out", default=False)
    skip: bool = about("train none of them; figures that need them are absent", default=False)


class ExtractSettings(Section):
    batch_tokens: int = about("word pieces per batch; lower it to save memory", default=4096, ge=1)
    skip_train: bool = about("explain dev and test alone; needs retrain.skip", default=False)


class EvaluateSettings(Section):
    examples: int = about("texts that the report shows at once; 0 leaves all out", default=60, ge=0)
    faithfulness_texts: int = about(
        "texts for comprehensiveness and sufficiency; 0 skips them", default=100, ge=0
    )
    bootstrap_samples: int = about("resamples behind the F1 intervals", default=1000, ge=10)


class PublishSettings(Section):
    experiment: str = about("the MLflow experiment", default="yofo", min_length=1, max_length=250)
    run_name: str | None = about("null names a run by its data and settings", default=None)
    tags: dict[str, str] = about("more tags for the run, as in {team: search}", default={})
    log_texts: bool | None = about(
        "true sends your texts to any MLflow; null to the workspace's own alone; false to none",
        default=None,
    )
    register_as: str | None = about("a name in MLflow's model registry", default=None)
    alias: str | None = about(
        "an alias for that version, unless it failed a check or is clearly worse", default=None
    )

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
    preset: str | None = about("the values that a null or a missing key starts from", default=None)
    seed: int = about("for the splits, the weights and the noise", default=0, ge=0, lt=2**31)
    prepare: PrepareSettings = PrepareSettings()
    extract: ExtractSettings = ExtractSettings()
    retrain: RetrainSettings = RetrainSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    publish: PublishSettings = PublishSettings()
    # These are no keys. `candidates` has the `train` section, once for each recipe that auto tries.
    candidates: dict[str, TrainSettings] = Field({}, exclude=True)
    given: dict[str, Any] = Field({}, exclude=True)  # what they were resolved from
    values: dict[str, Value] = Field({}, exclude=True)  # of every key that applies
    notes: list[str] = Field([], exclude=True)  # what the log should say of them

    @property
    def train(self) -> TrainSettings:
        """Under auto it is the first candidate's, which has the encoder and the workers of all."""
        return next(iter(self.candidates.values()))

    @property
    def name(self) -> str:
        """The recipe or the baseline, for tags and tables."""
        return "auto" if len(self.candidates) > 1 else self.train.name

    def flat(self, sections: Collection[str] | None = None) -> dict[str, Any]:
        """The values by their keys, of these sections and keys, or of all."""
        wanted = (k for k in self.values if not sections or {k, k.split(".")[0]} & {*sections})
        return {key: self.values[key].value for key in wanted}

    @property
    def device(self) -> Device:
        """For all that follows training. A model from a GPU can still be scored without one."""
        return "cpu" if self.train.device == "cpu" else "auto"

    @property
    def trained(self) -> dict[str, FitSettings]:
        """By section, what is trained. Under retrain, the device auto follows train's."""
        device = self.device if self.retrain.device == "auto" else self.retrain.device
        later = self.retrain.model_copy(update={"device": device})
        return {"train": self.train, **({} if self.retrain.skip else {"retrain": later})}

    def weights_sources(self) -> dict[str, str]:
        """By section, the pre-trained weights that its training starts from."""
        sources = {section: settings.weights_source for section, settings in self.trained.items()}
        name = self.train.teacher_name
        return sources | ({"teacher": name} if name and has_weights(name) else {})
