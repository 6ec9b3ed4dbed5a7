"""What training found, beside the weights. It is stored in yofo.json."""

from dataclasses import dataclass, field


@dataclass
class TrainingRecord:
    """A model of an earlier release may have the default in any field."""

    version: str | None = None
    seed: int | None = None
    encoder_digest: str = ""  # of the pre-trained weights, by which stored features are found

    # What it learnt from.
    data: str = ""
    text_columns: list[str] = field(default_factory=list)
    query_column: str = ""
    label_map: dict[str, str | None] = field(default_factory=dict)
    rows: int | None = None  # that are labelled
    marked: int = 0  # of those, the ones with marked words
    teachers: list[str] = field(default_factory=list)  # beside the labels
    zero_shot: str = ""  # the name of the model that labelled texts for it
    unlabelled: int = 0  # texts
    # The packed hashes of its labelled texts, of the marked ones, and of the unlabelled ones. They would
    # confirm a guess of a text, so they are stored beside the folder: see `yofo.saving.hashes`.
    learnt_keys: str = ""
    marked_keys: str = ""
    taught_keys: str = ""
    disputed_keys: str = ""  # of the texts that it labels otherwise than its zero-shot teacher did

    # How good it is. The figures are of answers by models that had not learnt from those rows.
    folds: int = 0
    held_out_rows: int = 0
    held_out: dict[str, float] = field(default_factory=dict)
    other_aspects: dict[str, list[int]] = field(default_factory=dict)  # the right answers, and all
    # The balanced accuracy on the same rows with fewer labels, as (labels, accuracy), and with k = 0.
    learning_curve: list[tuple[int, float]] = field(default_factory=list)
    static_accuracy: float | None = None
    # Under the effort fast or best, that of each candidate, by its title, after it learnt from a sample.
    candidates: dict[str, float] = field(default_factory=dict)
    chosen_candidate: str = ""
    sample_rows: int = 0
    pre_training: dict[str, float] = field(default_factory=dict)  # the figures after a skew

    # In sentences.
    choices: list[str] = field(default_factory=list)  # among the candidates
    background: str = ""
    decision: str = ""
    warnings: list[str] = field(default_factory=list)

    @property
    def knows_its_texts(self) -> bool:
        return bool(self.learnt_keys) or self.rows == 0

    @property
    def is_unmeasured(self) -> bool:
        """Whether training had no row to hold out."""
        return self.rows is not None and not self.held_out_rows
