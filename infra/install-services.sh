#!/usr/bin/env bash
# Installs what the cluster tests lack into the folder given, from conda-forge.
set -euo pipefail
folder="$(realpath -m "${1:?Give the folder to install into.}")"
export PATH="$PATH:$folder/bin"

missing=()
command -v weed >/dev/null || missing+=(seaweedfs)
command -v docker-compose >/dev/null || missing+=(docker-compose)
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
if ((${#missing[@]} == 0)); then
    exit 0
fi
if ! conda="$(command -v micromamba || command -v mamba || command -v conda)"; then
    echo "Error: installing ${missing[*]} needs micromamba, mamba or conda. Install one of them." >&2
    exit 1
fi
[[ -d "$folder/conda-meta" ]] && action=install || action=create
"$conda" "$action" --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "${missing[@]}"
