"""A whole run in this process, with the steps that the pipeline's stages take."""

from yofo.data.tables import Splits
from yofo.rationalizer import Rationalizer
from yofo.report.findings import Findings
from yofo.run.compare import fit_baselines, retrain_on_rationales, retrains, train_on_full_texts
from yofo.run.evaluate import Context, evaluate
from yofo.run.extract import explained
from yofo.run.params import Params
from yofo.run.teach import teach
from yofo.run.train import train
from yofo.training.fit import Compute


def run_all(splits: Splits, params: Params, compute: Compute) -> tuple[Rationalizer, Findings]:
    splits = teach(splits, params, progress=compute.progress)
    trained, curves, held_out = train(splits, params, compute, with_curve=True)
    trained.method.to(compute.device)
    model, rationales, judge, others = Rationalizer(trained), {}, None, dict[str, float]()
    if retrains(tables := splits.tables, params):
        dev = (
            held_out.take(range(len(tables["dev"])))
            if len(held_out)
            else explained(model, tables["dev"])
        )
        rationales = {"train": explained(model, tables["train"]), "dev": dev}
        others |= retrain_on_rationales(rationales, params, compute)[0]
        figures, fitted = train_on_full_texts(tables, params, compute)
        fitted["full_text"].model.method.to(compute.device)
        others, judge = others | figures, Rationalizer(fitted["full_text"].model)
    baselines, suspects = fit_baselines(splits, params, compute)
    return model, evaluate(
        model,
        splits,
        params,
        rationales,
        Context(held_out, curves, baselines | others, suspects, judge),
    )
