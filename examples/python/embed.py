"""Embeds sentences with sentence-transformers/all-MiniLM-L6-v2, and prints how alike they are.

The model's ONNX export and its tokenizer are fetched once, and one library serves every size:

    pip install 'tokenizers>=1' huggingface_hub
    hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx tokenizer.json --local-dir minilm
    sizes="--dim batch_size=1..32 --dim sequence_length=1..256"
    whet tune minilm/onnx/model.onnx $sizes --db minilm.jsonl --time 5m
    whet compile minilm/onnx/model.onnx $sizes --db minilm.jsonl -o minilm.so
    python3 examples/python/embed.py minilm.so minilm/tokenizer.json [SENTENCE]...

To try it without tuning, leave out `whet tune` and --db.
"""

import argparse

import numpy as np
import whet
from numpy.typing import NDArray
from tokenizers import Encoding, Padding, Tokenizer, Truncation

SENTENCES = [
    "A man is playing a guitar.",
    "Someone strums an instrument on stage.",
    "The bank raised its interest rates.",
    "Loans have become more expensive this year.",
]


def embed_batch(model: whet.Model, encodings: list[Encoding]) -> NDArray[np.float32]:
    mask = np.array([each.attention_mask for each in encodings])
    outputs = model.run(
        {
            "input_ids": [each.ids for each in encodings],
            "attention_mask": mask,
            "token_type_ids": [each.type_ids for each in encodings],
        }
    )
    # An embedding is the mean of the sentence's own tokens, scaled to a length of 1.
    means = outputs["last_hidden_state"].mean(axis=1, where=mask[:, :, np.newaxis] == 1)
    embeddings: NDArray[np.float32] = means / np.linalg.norm(means, axis=1, keepdims=True)
    return embeddings


def embed(model: whet.Model, tokenizer: Tokenizer, sentences: list[str]) -> NDArray[np.float32]:
    most = {size.name: size.max for size in model.sizes}
    tokenizer.truncation = Truncation(most["sequence_length"])
    tokenizer.padding = Padding()  # Only to the longest sentence of a batch.
    encode = tokenizer.compile().encode_batch
    step = most["batch_size"]
    batches = (sentences[start : start + step] for start in range(0, len(sentences), step))
    return np.concatenate([embed_batch(model, encode(batch)) for batch in batches])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("library")
    parser.add_argument("tokenizer")
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    arguments = parser.parse_args()

    model = whet.load(arguments.library)
    embeddings = embed(model, Tokenizer.from_file(arguments.tokenizer), arguments.sentences)
    for sentence, similarities in zip(arguments.sentences, embeddings @ embeddings.T):
        print(*(f"{similarity:5.2f}" for similarity in similarities), "", sentence)


if __name__ == "__main__":
    main()
