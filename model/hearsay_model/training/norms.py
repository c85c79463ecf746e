"""The script that predicts the word norms: `python -m hearsay_model.training.norms GLASGOW.csv`.

The Glasgow Norms (Scott, Keitel, Becirspahic, Yao and Sereno, 2019; CC BY 4.0) rate too few words
to cover posts. Kernel ridge regression on word embeddings extends them to a wide vocabulary.
Every value in the table is a prediction, also for words that people rated.
"""

import csv
import gzip
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import KFold, cross_val_predict
from textblob.en import lexicon

from hearsay_model.text.lexicons import NORMS, NORMS_FILE

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_COLUMNS = ("Familiarty.M", "Concreteness.M", "Imag.M", "AoA.M")  # As the file spells them.
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")
_SCALE = (1, 7)


def read_ratings(path: Path) -> dict[str, list[float]]:
    """Return the ratings by word, averaged over its senses, such as "bank (river)"."""
    senses = defaultdict(list)
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            word = row["Words"].partition("(")[0].strip().lower()
            senses[word].append([float(row[column]) for column in _COLUMNS])
    return {word: np.mean(rows, axis=0).tolist() for word, rows in senses.items()}


def main(glasgow: Path) -> None:
    ratings = read_ratings(glasgow)
    encoder = SentenceTransformer(_ENCODER)
    rated = encoder.encode(list(ratings), batch_size=256)
    targets = np.array(list(ratings.values()))
    center = targets.mean(axis=0)

    regression = KernelRidge(kernel="rbf", gamma=1.0, alpha=0.3)
    folds = KFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(regression, rated, targets - center, cv=folds)
    for norm, predicted, actual in zip(NORMS, held_out.T, targets.T, strict=True):
        print(f"{norm}: cross-validated r = {np.corrcoef(predicted, actual)[0, 1]:.2f}")

    regression.fit(rated, targets - center)
    candidates = {*ratings, *encoder.tokenizer.get_vocab(), *lexicon}
    words = sorted(filter(_WORD.fullmatch, candidates))
    lines = [",".join(["word", *(f"predicted_{norm}" for norm in NORMS)])]
    for chunk in np.array_split(words, 20):
        vectors = encoder.encode(chunk.tolist(), batch_size=256)
        rows = np.clip(regression.predict(vectors) + center, *_SCALE)
        for word, row in zip(chunk, rows, strict=True):
            lines.append(",".join([word, *(f"{rating:.1f}" for rating in row)]))
    NORMS_FILE.write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), mtime=0))
    print(f"Wrote {len(words):,} words to {NORMS_FILE}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
