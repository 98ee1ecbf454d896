# A GitHub Actions workflow that keeps models fast, and ends in one library of each model for a fleet
# of several kinds of processor. Copy it to .github/workflows.
#
# It expects self-hosted machines with whet installed, since shared ones differ from run to run. Each
# has its target as a label. The targets are of one architecture: for another, make another copy.
#   models/*.tflite    the models
#   tuning/all.jsonl   the log so far, which may be empty; replace it with the artifact "log"
#   tuning/TARGET/MODEL.json   optional baselines; replace them with the artifacts "gate-TARGET"
#   whet.toml          flags for every command, such as dim = ["seq=1..512"]; it may be empty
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
        target: [x86-64-v4, x86-64-v3]
    runs-on: [self-hosted, linux, "${{ matrix.target }}"]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - name: Tune, going on from what is known
        run: |
          cp tuning/all.jsonl "$TARGET.jsonl"
          whet tune models/*.tflite --config whet.toml --target "$TARGET" --db "$TARGET.jsonl" \
            --time 5m --top 5 --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: tuned-${{ matrix.target }}
          path: ${{ matrix.target }}.jsonl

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
            whet report "$model" --config whet.toml --db tuned/*.jsonl --log-only \
              -o "out/$(basename "$model" .tflite).html"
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
        target: [x86-64-v4, x86-64-v3]
    runs-on: [self-hosted, linux, "${{ matrix.target }}"]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: log
          path: merged
      - name: Fail if a model is slower
        run: |
          mkdir out
          for model in models/*.tflite; do
            name=$(basename "$model" .tflite)
            gate=()
            if [[ -f tuning/$TARGET/$name.json ]]; then
              gate=(--baseline "tuning/$TARGET/$name.json" --max-regression 5%)
            fi
            whet bench "$model" --config whet.toml --target "$TARGET" --db merged/all.jsonl \
              "${gate[@]}" --markdown "$GITHUB_STEP_SUMMARY" --json >"out/$name.json"
          done
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: gate-${{ matrix.target }}
          path: out

  library:
    needs: gate
    # The most capable machine can check the code for every target.
    runs-on: [self-hosted, linux, x86-64-v4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: log
          path: merged
      - name: Compile for all targets, the most demanding first, and fail if a task is untuned
        run: |
          mkdir out
          for model in models/*.tflite; do
            whet compile "$model" --config whet.toml --target x86-64-v4 --target x86-64-v3 \
              --db merged/all.jsonl --require-tuned -o "out/$(basename "$model" .tflite).so"
          done
      - uses: actions/upload-artifact@v6
        with:
          name: libraries
          path: out
