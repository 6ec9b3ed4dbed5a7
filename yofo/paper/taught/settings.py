"""The settings of the network whose gate is taught."""

from pydantic import Field

from yofo.encoder.hub import encoder_config
from yofo.errors import UserError
from yofo.methods import keys
from yofo.methods.recipes import RECIPES
from yofo.methods.sentence.settings import TeacherSettings
from yofo.methods.settings import Supervision, Task, TrainSettings, epochs_for, shared_out
from yofo.settings import about

_LEAST_STEPS, _MOST_EPOCHS = 300, 20
_TRAINED_BELOW = 3  # layers under the gate
# The keys that the teacher takes from this model. Its others are those of the recipe sentence.
_SHARED = {
    *("encoder", "workers", "device", "precision", "max_steps", "sparsity", "other_sparsity"),
    *("other_aspects", "graded", "topics", "longest_sentence", "trim_sentences"),
    *(
        "gate_neighbours",
        "gate_position",
        "skew_epochs",
        "skew_form",
        "skew_holdout",
        "skew_generator",
    ),
}


class TaughtSettings(TrainSettings):
    frozen_layers: keys.FrozenLayers = None
    head_learning_rate: keys.HeadLearningRate = 1e-3
    other_aspects: keys.OtherAspects = Field(default=[])
    graded: keys.Graded = False
    other_sparsity: keys.OtherSparsity = None
    k: keys.GatheringLayers = None
    threshold: keys.Threshold = "dev"
    unit: keys.GateUnit = "sentence"
    gate_smoothing: keys.GateSmoothing = 1
    gate_weight: float = about(
        "the weight of the gate's loss, beside the labels'", default=20.0, gt=0
    )
    # The rest are the teacher's.
    teacher_epochs: int = about("passes in which the gate's teacher learns", default=8, ge=1)
    topics: keys.Topics = 5
    longest_sentence: keys.LongestSentence = 30
    trim_sentences: keys.TrimSentences = False
    gate_neighbours: keys.GateNeighbours = 2
    gate_position: keys.GatePosition = 2.0
    skew_epochs: keys.SkewEpochs = 0
    skew_form: keys.SkewForm = "first_sentence"
    skew_holdout: keys.SkewHoldout = 0.3
    skew_generator: keys.SkewGenerator = None

    @property
    def supervision(self) -> Supervision:
        return Supervision(self.other_aspects, self.graded)

    def shares(self, aspects: int) -> tuple[float, ...]:
        return shared_out(self.sparsity, self.other_sparsity, aspects)

    def sentence_cutting(self) -> tuple[int | None, bool]:
        return self.longest_sentence if self.unit == "sentence" else None, False

    def gathering_layers(self, layers: int) -> int:
        """k."""
        return 2 * layers // 3 if self.k is None else self.k

    def frozen_count(self, layers: int) -> int:
        usual = max(0, self.gathering_layers(layers) - _TRAINED_BELOW)
        return usual if self.frozen_layers is None else self.frozen_layers

    def check(self, aspects: int = 1) -> None:
        super().check(aspects)
        layers = encoder_config(self.encoder).layers
        if not self.frozen_count(layers) <= (k := self.gathering_layers(layers)) <= layers:
            raise UserError(
                f"train.k is {k} and train.frozen_layers {self.frozen_count(layers)}, and {self.encoder} has "
                f"{layers} layers. Set train.k between the frozen layers and the last."
            )

    def teacher_settings(self) -> TeacherSettings:
        values = RECIPES["sentence"].tuned | self.model_dump(include=_SHARED)
        values |= {
            "epochs": self.teacher_epochs,
            "batch_size": max(values["batch_size"], self.workers),
        }
        return TeacherSettings.model_validate(values | {"method": "sentence_teacher"})

    def unsuited_to(self, task: Task) -> str:
        try:
            self.check()
        except UserError as error:  # the settings were meant for another candidate
            return str(error)
        return self.teacher_settings().unsuited_to(task)

    def fitted_to(self, task: Task) -> dict[str, tuple[object, str]]:
        changes = self.teacher_settings().fitted_to(task)
        changes |= {"teacher_epochs": changes.pop("epochs")} if "epochs" in changes else {}
        epochs = epochs_for(len(task.texts), self.batch_size, _LEAST_STEPS, _MOST_EPOCHS)
        if epochs > self.epochs:
            changes["epochs"] = epochs, "more than usual, since there are few rows"
        return changes
