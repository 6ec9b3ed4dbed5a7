"""SetFit, in an environment of its own. It reads a task as JSON, and prints its predictions."""

import json
import sys
import tempfile
import time

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

PAIRS_A_TEXT = 5  # of each kind; its default of all pairs would take hours on a CPU

if __name__ == "__main__":
    task = json.load(sys.stdin)
    model = SetFitModel.from_pretrained(task["encoder"])
    rows = Dataset.from_dict({"text": task["texts"], "label": task["labels"]})
    with tempfile.TemporaryDirectory() as folder:
        options = {"num_iterations": PAIRS_A_TEXT, "seed": task["seed"], "save_strategy": "no"}
        arguments = TrainingArguments(folder, report_to="none", show_progress_bar=False, **options)
        trainer = Trainer(model, arguments, train_dataset=rows)
        started = time.monotonic()
        trainer.train()
        seconds = time.monotonic() - started
    print(json.dumps({"seconds": seconds, "labels": list(map(str, model.predict(task["test"])))}))
