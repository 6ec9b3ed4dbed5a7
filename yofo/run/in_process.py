"""A whole run in this process, with the steps that the pipeline's stages take."""

from yofo.data.tables import Splits
from yofo.devices import choose_device
from yofo.rationalizer import Rationalizer
from yofo.report.findings import Findings
from yofo.run.compare import fit_baselines, retrain_on_rationales, retrains, train_on_full_texts
from yofo.run.evaluate import Context, evaluate, explained
from yofo.run.params import Params
from yofo.run.train import train
from yofo.training.fit import Runner


def run_all(splits: Splits, params: Params, run: Runner) -> tuple[Rationalizer, Findings]:
    trained, history = train(splits, params, run, with_curve=True)
    trained.method.to(device := choose_device(params.device))
    model, rationales, judge = Rationalizer(trained), {}, None
    others, suspects = fit_baselines(splits.tables, params)
    if retrains(splits.tables, params):
        rationales = {name: explained(model, splits.tables[name]) for name in ("train", "dev")}
        others |= retrain_on_rationales(rationales, params, run)[0]
        figures, fitted = train_on_full_texts(splits.tables, params, run)
        fitted["full_text"].model.method.to(device)
        others, judge = others | figures, Rationalizer(fitted["full_text"].model)
    return model, evaluate(
        model, splits, params, rationales, Context(history, others, suspects, judge)
    )
