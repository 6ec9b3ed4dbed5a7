"""Digests of code, files and settings. None depends on a clock or on where the code lies."""

import ast
import hashlib
import json
from importlib.util import resolve_name
from pathlib import Path

from pipeline.workspace.links import CODE_ROOT, PACKAGES, local_weights
from yofo import __version__
from yofo.encoder.hub import config_path

_OURS = tuple(f"{package}." for package in PACKAGES)
# These modules shape no result, except through the settings, whose values a fingerprint has.
_PLUMBING = (
    *(
        f"pipeline.{name}"
        for name in ("config", "process", "tracking", "workspace", "runner.stage")
    ),
    *(f"yofo.{name}" for name in ("settings", "run.params", "run.resolve")),
)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def digest_files(*paths: Path) -> str:
    """Of the content of files, and of all files in folders."""
    hashes = []
    for path in paths:
        for file in sorted(p for p in (path, *path.rglob("*")) if p.is_file()):
            with file.open("rb") as content:
                hashes.append(hashlib.file_digest(content, "sha256").hexdigest())
    return digest(hashes)


def weights_digest(source: str) -> str:
    """Of an encoder's folder or a file of vectors. For a hub name it is the cached revision."""
    files = local_weights(source)
    return digest_files(*files) if files else config_path(source).parent.name


def code_fingerprint(module: str, root: Path = CODE_ROOT) -> str:
    """Of the version, and of the code that a module of `pipeline` computes its result with."""
    modules = _imported_from(root / "pipeline" / f"{module}.py", root, set())
    # A module's templates and data share its stem.
    files = (file for one in sorted(modules) for file in sorted(one.parent.glob(f"{one.stem}.*")))
    texts = [
        file.read_text(encoding="utf-8") for file in files if file.suffix in (".py", ".j2", ".yaml")
    ]
    return digest(__version__, texts)


def _imported_from(module: Path, root: Path, seen: set[Path]) -> set[Path]:
    seen.add(module)
    for node in ast.walk(ast.parse(module.read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            package = ".".join(module.parent.relative_to(root).parts)
            source = resolve_name("." * node.level + (node.module or ""), package)
            names = [source, *(f"{source}.{alias.name}" for alias in node.names)]
        for name in (n for n in names if n.startswith(_OURS) and not n.startswith(_PLUMBING)):
            stem = root / name.replace(".", "/")
            for path in (stem.with_suffix(".py"), stem / "__init__.py"):
                if path not in seen and path.is_file():
                    _imported_from(path, root, seen)
    return seen
