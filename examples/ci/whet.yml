# A GitHub Actions workflow that keeps models fast. Copy it to .github/workflows.
#
# It expects self-hosted machines with whet installed, since shared ones differ from run to run, and:
#   models/*.tflite    the models
#   tuning/all.jsonl   the log so far, which may be empty; replace it with the artifact "log"
#   tuning/MACHINE/MODEL.json   optional baselines; replace them with the artifacts "gate-MACHINE"
# The actions run on Node 24, which takes version 2.327.1 or later of GitHub's runner.
name: whet

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tune:
    strategy:
      matrix:
        machine: [x64, arm64]
    runs-on: [self-hosted, linux, "${{ matrix.machine }}"]
    env:
      MACHINE: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@v5
      - name: Tune, going on from what is known
        run: |
          cp tuning/all.jsonl "$MACHINE.jsonl"
          whet tune models/*.tflite --db "$MACHINE.jsonl" --time 5m --top 5 --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: tuned-${{ matrix.machine }}
          path: ${{ matrix.machine }}.jsonl

  merge:
    needs: tune
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          pattern: tuned-*
          path: tuned
          merge-multiple: true
      - name: Report on all trials, then keep the best
        run: |
          mkdir out
          for model in models/*.tflite; do
            whet report "$model" --db tuned/*.jsonl --log-only -o "out/$(basename "$model" .tflite).html"
          done
          whet merge tuned/*.jsonl -o out/all.jsonl --top 5
      - uses: actions/upload-artifact@v6
        with:
          name: log
          path: out

  gate:
    needs: merge
    strategy:
      fail-fast: false
      matrix:
        machine: [x64, arm64]
    runs-on: [self-hosted, linux, "${{ matrix.machine }}"]
    env:
      MACHINE: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: log
          path: merged
      - name: Fail if a task is untuned or a model is slower
        run: |
          mkdir out
          for model in models/*.tflite; do
            name=$(basename "$model" .tflite)
            whet compile "$model" --db merged/all.jsonl --require-tuned -o "out/$name.so"
            gate=()
            if [[ -f tuning/$MACHINE/$name.json ]]; then
              gate=(--baseline "tuning/$MACHINE/$name.json" --max-regression 5%)
            fi
            whet bench "$model" --db merged/all.jsonl "${gate[@]}" \
              --markdown "$GITHUB_STEP_SUMMARY" --json >"out/$name.json"
          done
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: gate-${{ matrix.machine }}
          path: out
