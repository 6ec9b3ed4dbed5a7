"""Digests of code, files and settings. None depends on a path or a clock."""

import ast
import hashlib
import json
from pathlib import Path

from pipeline.workspace.links import CODE_ROOT, PACKAGES
from yofo import __version__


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


def code_fingerprint(stage: str, root: Path = CODE_ROOT) -> str:
    """Of the version and of all that a stage imports, so that an edit to the report retrains nothing."""
    modules = _imported_from(root / "pipeline" / f"{stage}.py", root, set())
    # A module's templates share its stem.
    files = (
        file
        for module in sorted(modules)
        for file in sorted(module.parent.glob(f"{module.stem}.*"))
    )
    return digest(
        __version__,
        [file.read_text(encoding="utf-8") for file in files if file.suffix in (".py", ".j2")],
    )


def _imported_from(module: Path, root: Path, found: set[Path]) -> set[Path]:
    found.add(module)
    for node in ast.walk(ast.parse(module.read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and node.module:
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        for name in names:
            path = root / f"{name.replace('.', '/')}.py"
            if name.split(".")[0] in PACKAGES and path not in found and path.is_file():
                _imported_from(path, root, found)
    return found
