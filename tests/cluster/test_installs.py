"""YOFO as it is installed elsewhere: by the Dockerfile's steps, from a wheel and from git."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from pipeline.workspace.links import CODE_ROOT
from tests.helpers.commands import run, set_options
from tests.helpers.tiny import as_default_encoder

CASES = CODE_ROOT / "tests/cases"


def tiny(encoder):
    settings = {"train.encoder": encoder, "retrain.encoder": encoder, "train.k": 2}
    return set_options(settings | {"train.frozen_layers": 1, "retrain.max_steps": 2})


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_install_runs_the_readmes_commands_outside_the_checkout(form, encoder, tmp_path):
    # It borrows the packages that YOFO needs, and not the link to the checkout among them.
    run(sys.executable, "-m", "venv", venv := tmp_path / "venv")
    (site,) = venv.glob("lib/*/site-packages")
    (site / "others.pth").write_text(sysconfig.get_path("purelib"))
    pip, source = (venv / "bin/python", "-m", "pip"), f"git+{CODE_ROOT.as_uri()}"
    if form == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, CODE_ROOT)
        (source,) = tmp_path.glob("*.whl")
    run(*pip, "install", "--no-deps", "--ignore-installed", source)
    variables = {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
    readme = (CODE_ROOT / "README.md").read_text(encoding="utf-8")
    commands, snippet = re.findall(r"```\w+\n((?:yofo|import) .*?)```", readme, re.DOTALL)
    cache = as_default_encoder(encoder, tmp_path / "hub")
    run("bash", "-ec", commands, cwd=tmp_path, **variables, **cache)
    assert (
        "charged twice" in run("python", "-c", snippet, cwd=tmp_path, **variables, **cache).stdout
    )
    assert (tmp_path / "served/MLmodel").is_file()
    work = tmp_path / "w"
    run(
        "yofo",
        "init",
        work,
        "--data",
        CASES / "plain.csv",
        *tiny(encoder),
        cwd=tmp_path,
        **variables,
    )
    run("python", "-m", "dvc", "repro", cwd=work, **variables)
    assert (work / ".yofo/code/yofo").resolve() == site / "yofo"
    given = ("--input", CASES / "plain.csv", "--output", "explained.html")
    run("yofo", "explain", "artifacts/model", *given, cwd=work, **variables)
    assert (work / "explained.html").read_text().count("<article>") == 60


def dockerfile_steps():
    text = (CODE_ROOT / "infra/Dockerfile").read_text().replace("\\\n", " ")
    return [line.split(maxsplit=1) for line in text.splitlines() if line[:1].isupper()]


@pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("debootstrap"), reason="it needs root and debootstrap"
)
def test_the_dockerfiles_steps_give_a_root_that_trains_without_a_compiler(encoder, tmp_path):
    root, folder, user = tmp_path / "root", "/", "0"
    # pip inside finds its packages as pip outside does.
    variables = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    variables["PATH"] = "/opt/python/bin:/usr/sbin:/usr/bin"

    def inside(script):
        mounts = 'mount -t proc none "$0/proc" && mount --rbind /dev "$0/dev" && exec "$@"'
        enter = ["chroot", f"--userspec={user}:{user}", root, "env", "-i", f"--chdir={folder}"]
        home = {"HOME": "/root" if user == "0" else "/home/yofo", "LANG": "C.UTF-8"}
        given = [f"{name}={value}" for name, value in (variables | home).items()]
        command = ["unshare", "--mount", "sh", "-c", mounts, root, *enter, *given]
        return run(*command, "sh", "-ec", script)

    def copy(source, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target)

    try:
        for kind, rest in dockerfile_steps():
            if kind == "FROM":  # Debian's own Python 3.11 stands in for that image's
                assert rest == "python:3.11-slim-bookworm"
                needs = "--include=python3-venv,ca-certificates"
                run("debootstrap", "--variant=minbase", needs, "bookworm", root)
                inside("python3 -m venv /opt/python")
                for name in {"PIP_CERT", "PIP_FIND_LINKS"} & variables.keys():
                    copy(Path(variables[name]), root / "pip" / name)
                    variables[name] = f"/pip/{name}"
            elif kind == "RUN":
                inside(rest)
            elif kind == "COPY":
                *sources, target = rest.split()
                for source in sources:
                    copy(
                        CODE_ROOT / source, root / folder[1:] / (source if sources[1:] else target)
                    )
            elif kind == "WORKDIR":
                (root / (folder := rest)[1:]).mkdir(exist_ok=True)
            elif kind == "USER":
                user = rest
            elif kind == "ENV":
                variables |= dict(pair.split("=", 1) for pair in rest.split())
        assert inside("command -v cc gcc clang g++ || echo none").stdout == "none\n"
        copy(Path(encoder), root / "encoder")
        run("chmod", "-R", "a+rX", root / "encoder")
        options = shlex.join([*tiny("/encoder"), "--set=prepare.demo_rows=100"])
        assert "Report:" in inside(f"yofo init w {options} && cd w && dvc repro").stdout
    finally:
        run("rm", "-rf", "--one-file-system", root)  # it takes gigabytes
