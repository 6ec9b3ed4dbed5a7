"""What a GPU needs, as far as a CPU can show it."""

import os
import sys
from dataclasses import replace
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from pipeline.distributed import resources
from pipeline.distributed.jobs import in_more_parts
from pipeline.distributed.resources import Node, worker_needs
from pipeline.process.failures import as_user_error
from tests.helpers.commands import run
from tests.helpers.tiny import (
    backward,
    halving_network,
    lively_network,
    make_job,
    of_preset,
    run_jobs,
)
from yofo import Rationalizer, UserError, devices, self_test
from yofo.methods.settings import FitSettings
from yofo.text.batch import send
from yofo.training.loop import Trainer

QUIET = {"dropout": 0.0, "attention_dropout": 0.0, "gate_noise": 0.0}
CPU = torch.device("cpu")
MODELS = [
    {"recipe": "stable"},
    {"recipe": "paper"},
    {"recipe": "stable", "selector": "ltp"},
    {"recipe": "word"},
    {"recipe": "sentence", "teacher": True},
    {"recipe": "sentence"},
    {"method": "mgr", "gate_bias": 0.5},
]


class OuterProducts(TorchDispatchMode):
    """It finds the products that torch 2.13 gives to Triton on CUDA."""

    alarms = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.alarms += func is torch.ops.aten.bmm.default and args[0].shape[2] == 1
        return func(*args, **kwargs or {})


def test_a_mean_by_matrix_product_would_need_a_compiler():
    with OuterProducts() as watch:
        (torch.ones(3, 1, 5) @ torch.ones(3, 5, 4, requires_grad=True)).sum().backward()
    assert watch.alarms


@pytest.mark.parametrize("options", MODELS)
def test_no_model_needs_a_compiler(encoder, options):
    trainer = Trainer(make_job(encoder, **options), None)
    with OuterProducts() as watch:
        backward(trainer, range(8), 0.2)
    assert not watch.alarms


@pytest.fixture
def one_old_gpu(monkeypatch):
    """The driver lists a GPU, and this build of torch has no kernel for it."""
    if torch.cuda.is_available():
        pytest.skip("this machine has a GPU that works")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(resources, "is_surely_cpu", lambda name: False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    caches = devices.usable_gpus, resources.count_gpus
    yield [cache.cache_clear() for cache in caches]
    for cache in caches:
        cache.cache_clear()


def test_a_gpu_counts_only_if_torch_can_run_on_it(one_old_gpu, model_folder):
    assert devices.choose_device() == CPU
    assert resources.this_machine().gpus == 0
    assert os.environ["CUDA_VISIBLE_DEVICES"] == ""
    for name in ("gpu", "cuda:0", "tpu"):
        with pytest.raises(UserError, match="Choose auto or cpu"):
            Rationalizer.from_pretrained(model_folder, device=name)


def test_trains_device_holds_for_the_later_stages():
    def later(*assignments):
        params = of_preset("demo", None, assignments)
        return params.device, params.trained["retrain"].device

    assert later("train.device=cpu") == ("cpu", "cpu")
    assert later("train.device=cpu", "retrain.device=gpu") == ("cpu", "gpu")
    assert later("train.device=gpu") == ("auto", "auto")


def test_a_worker_leaves_cpus_for_the_other_gpus():
    for node in (Node(16, 8), Node(8, 8), Node(64, 4)):
        assert worker_needs("train", FitSettings(), [node]).cpus * node.gpus <= node.cpus


def test_only_cuda_gets_a_copy_that_does_not_block():
    class Values:
        def pin_memory(self):
            return self

        def to(self, device, non_blocking=False):
            return non_blocking

    assert send(Values(), torch.device("cuda"))
    assert not send(Values(), torch.device("mps"))


@pytest.mark.parametrize("options", MODELS)
def test_a_batch_in_parts_has_the_whole_batchs_gradient(encoder, options):
    job = make_job(encoder, **options | QUIET)
    network = job.new_method()
    if options.get("recipe") == "sentence":
        network = lively_network(job)
    elif options in MODELS[:2]:
        network = halving_network(job)

    def gradient(parts):
        trainer = Trainer(replace(job, parts=parts), None)
        trainer.method.load_state_dict(network.state_dict())
        terms = backward(trainer, range(11), 0.7)
        return terms | {n: p.grad for n, p in trainer.method.named_parameters() if p.requires_grad}

    torch.testing.assert_close(gradient(4), gradient(1), atol=2e-5, rtol=1e-4)


def with_room_for(texts, job):
    def forward(method, given):
        if method.training and len(given[0].texts) > texts:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    trainer = Trainer(job, None)
    trainer.method.register_forward_pre_hook(forward)
    return trainer


def test_training_goes_on_when_memory_runs_out(encoder):
    job = make_job(encoder, frozen_layers=0, max_steps=3, gate_bias=8.0, **QUIET)
    small, whole = with_room_for(5, job), Trainer(job, None).run()
    assert small.run().curves["train"][0] == pytest.approx(whole.curves["train"][0], abs=1e-4)
    assert small.stepper.parts == 4
    with pytest.raises(torch.OutOfMemoryError) as raised:
        with_room_for(0, job).run()
    assert "The GPU's memory ran out" in str(as_user_error(raised.value))


def test_several_workers_start_again_with_more_parts_while_that_can_help(encoder):
    jobs, full = {"model": make_job(encoder, workers=2, batch_size=8)}, [torch.OutOfMemoryError()]
    assert in_more_parts(jobs, [OSError()]) is None
    jobs = in_more_parts(in_more_parts(jobs, full), full)
    assert jobs["model"].parts == 4
    assert in_more_parts(jobs, full) is None


_ON_A_NAMED_GPU = """
import os
from pipeline.distributed import cluster
from pipeline.distributed.resources import Node
cluster.this_machine = lambda: Node(1, 1)
with cluster.ray_cluster():
    from pipeline.distributed.node_check import require_usable_nodes
    from pipeline.distributed.ray_data import map_on_devices
    print(*set(map_on_devices(lambda device: lambda _: f"{device}:{os.getpid()}", range(4), True)))
    try:
        require_usable_nodes([], use_gpus=True)
    except ValueError as error:
        print(error)
"""


@pytest.mark.pipeline
def test_gpu_tasks_share_a_process_and_a_gpu_that_cannot_run_is_named():
    processes, refusal = run(sys.executable, "-c", _ON_A_NAMED_GPU).stdout.splitlines()[-2:]
    assert processes.startswith("cuda:")
    assert len(processes.split()) == 1
    assert "offers 1 GPUs, and its torch can run on 0" in refusal


def test_the_self_test_tells_a_device_that_computes_wrongly(monkeypatch):
    def at_another_rate(jobs, on_point):
        faster = {"head_learning_rate": 0.1}
        jobs = {
            n: replace(j, settings=j.settings.model_copy(update=faster)) for n, j in jobs.items()
        }
        return run_jobs(jobs, on_point=on_point)

    monkeypatch.setattr(self_test, "_MODELS", {"word": {"recipe": "word"}})
    self_test.report(self_test.self_test(CPU, partial(run_jobs, device=CPU)))
    with pytest.raises(UserError, match="computes word otherwise"):
        self_test.report(self_test.self_test(CPU, at_another_rate))


def test_the_self_test_needs_none_of_the_large_packages():
    code = "import sys, yofo.self_test; print(*{name.split('.')[0] for name in sys.modules})"
    large = {"ray", "mlflow", "prefect", "dvc", "datasets", "pipeline"}
    assert not large & set(run(sys.executable, "-c", code).stdout.split())
