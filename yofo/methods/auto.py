"""The recipe `auto`: `word` for short texts, and `sentence` for long ones unless it costs accuracy."""

from yofo.methods.sentence.settings import SentenceSettings, sentence_share
from yofo.methods.settings import Task, TrainSettings

_MOST_COST = 0.02  # of balanced dev accuracy


def choose(accuracies: dict[str, float]) -> tuple[str, str]:
    """Between word and sentence, by their balanced dev accuracies, with the reason."""
    word, sentence = accuracies["word"], accuracies["sentence"]
    cheap = word - sentence <= _MOST_COST + 1e-9
    return "sentence" if cheap else "word", (
        f"the texts are long, and sentence costs {'no more' if cheap else 'more'} than "
        f"{100 * _MOST_COST:g} points of balanced dev accuracy ({sentence:.1%}, against word's {word:.1%})"
    )


def against_sentences(task: Task, sentence: TrainSettings) -> str:
    """Why `sentence` is not worth training with these settings. It is empty if it is."""
    assert isinstance(sentence, SentenceSettings)
    if task.few_labels:
        return "there are few labels"
    if task.multi:
        return "a text can have several labels"
    if task.marking and task.marking.teaches_extent:
        return "the marked examples have words marked, and not sentences"
    if (share := sentence_share(task.texts, sentence.longest_sentence)) > sentence.sparsity:
        return f"the texts are short, and one sentence is already {share:.0%} of the words"
    return ""
