#!/usr/bin/env bash
# Usage: archive.sh WHEEL NAME OUTPUT_DIRECTORY
# Copies WHEEL to OUTPUT_DIRECTORY, and creates NAME.tar.gz there with the wheel's binaries and man pages.
set -euo pipefail
wheel=$1
name=$2
output_directory=$3

temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
python -m zipfile -e "$wheel" "$temp_directory/wheel"
mkdir -p "$temp_directory/$name" "$output_directory"
mv "$temp_directory"/wheel/*.data/scripts "$temp_directory/$name/bin"
mv "$temp_directory"/wheel/*.data/data/share "$temp_directory/$name/share"
chmod +x "$temp_directory/$name"/bin/*
cp "$(dirname "$0")/../LICENSE" "$temp_directory/$name"
tar -C "$temp_directory" -cz "$name" >"$output_directory/$name.tar.gz"
cp "$wheel" "$output_directory"
