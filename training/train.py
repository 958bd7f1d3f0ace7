"""Builds the weights of the model that reads sentences, or scores it on unseen projects."""

import argparse
import os
import struct
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from examples import Example, framed, joined, real, written
from stepcheck._language import gaps, model
from stepcheck._language.model import HIDDEN, LAYERS, SLOTS, Label, Model
from stepcheck._language.words import words
from stepcheck.audit.claims.tools import namer_for

SHARED = Path(os.environ.get("SHARED_DATA") or Path(__file__).parents[2] / "shared")
ROWS = 30_000  # the features that get weights: the most frequent
EPOCHS = 14
AVERAGED = 6  # the last epochs, whose weights are averaged
DROPOUT = 0.5  # the share of features hidden at each showing
INPUT = 0.2  # the value of a feature that is present
FRAMED_EACH = 30
JOINED = 12_000
PENALTY = 0.03
RATE = 0.006
FOLDS = 3
OWN_GAPS = 0.25  # the weight of our own rows, which draw a gap wider than `messages.jsonl` does


def slots_of(example: Example) -> set[int]:
    namer = namer_for(())
    return model.features(example.sentence, words(example.sentence.text, namer), namer)


def fit(examples: list[Example], slots: list[set[int]]) -> bytes:
    """The file of a model that has learned these examples."""
    pairs = list(joined(examples, JOINED))
    examples, slots = examples + pairs, slots + list(map(slots_of, pairs))
    seen = Counter(slot for found in slots for slot in found)
    kept = sorted(seen, key=lambda slot: (-seen[slot], slot))[:ROWS]
    inputs = _matrix(slots, {slot: column for column, slot in enumerate(kept)})
    targets = _targets(examples, inputs)
    network = MLPClassifier(
        (HIDDEN,), alpha=PENALTY, batch_size=256, learning_rate_init=RATE, random_state=0
    )
    random = np.random.default_rng(0)
    # A written row is there to teach one wording, so it is shown more often than a real one.
    shown = np.repeat(np.arange(len(examples)), [_times_shown(e) for e in examples])
    is_plain = ~targets.any(axis=1) & np.array([e.message is not None for e in examples])
    dropouts = np.array([DROPOUT / (2 if _times_shown(e) > 1 else 1) for e in examples])
    average = None
    for epoch in range(EPOCHS):
        rows = random.permutation(shown[~is_plain[shown] | (random.random(len(shown)) < 0.6)])
        batch = inputs[rows]
        rates = np.repeat(dropouts[rows], np.diff(batch.indptr))
        batch.data *= (random.random(batch.nnz) >= rates) / (1 - rates)
        network.partial_fit(batch, targets[rows], classes=np.arange(len(Label)))
        if epoch >= EPOCHS - AVERAGED:
            now = [layer / AVERAGED for layer in network.coefs_ + network.intercepts_]
            average = [a + b for a, b in zip(average, now, strict=True)] if average else now
    return _packed(kept, *average)


def _times_shown(example: Example) -> int:
    return 12 if example.source.startswith("en-") else 1


def _matrix(slots: list[set[int]], columns: dict[int, int]) -> csr_matrix:
    rows = [sorted(columns[slot] for slot in found if slot in columns) for found in slots]
    indices = np.fromiter((column for row in rows for column in row), np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    shares = np.array([INPUT * model.share_of_one(len(row)) / 256 for row in rows], np.float32)
    values = np.repeat(shares, np.diff(starts))
    return csr_matrix((values, indices, starts), shape=(len(rows), len(columns)))


def _targets(examples: list[Example], inputs: csr_matrix) -> np.ndarray:
    """Where nobody was asked about a label, a linear model of the other rows fills it in."""
    targets = np.array([[label in e.labels for label in Label] for e in examples], np.int8)
    for column, label in enumerate(Label):
        unknown = np.array([label in e.unknown for e in examples])
        if unknown.any():
            guess = LinearSVC(C=1, class_weight="balanced", dual=True, tol=0.1, random_state=0)
            guess.fit(inputs[~unknown], targets[~unknown, column])
            targets[unknown, column] = guess.decision_function(inputs[unknown]) > -0.1
    return targets


def _packed(kept: list[int], first, second, first_biases, second_biases) -> bytes:
    first = first.astype(np.float64) * INPUT
    step = np.abs(first).max() / 127
    scale = 100 << model.FRACTION_BITS
    parts = (first_biases / step, second_biases * scale, second.ravel() * step * scale)
    index = [0] * SLOTS
    for number, slot in enumerate(kept, 1):
        index[slot] = number
    return (
        LAYERS.pack(*(round(float(number)) for part in parts for number in part))
        + struct.pack(f"<{SLOTS}H", *index)
        + (np.rint(first / step) + 128).astype(np.uint8).tobytes()
    )


def signs_of(example: Example) -> set[str]:
    namer = namer_for(())
    return gaps.signs(example.sentence, words(example.sentence.text, namer), namer)


def fit_gaps(examples: list[Example]) -> dict[str, int]:
    """The weight of each sign of a gap."""
    rows = [e for e in examples if "gap" not in e.unknown and e.source != "frames.tsv"]
    columns = CountVectorizer(analyzer=signs_of, min_df=3)
    linear = LogisticRegression(C=0.2, solver="liblinear", intercept_scaling=10, random_state=0)
    weights = [1 if e.message else OWN_GAPS for e in rows]
    linear.fit(columns.fit_transform(rows), ["gap" in e.labels for e in rows], weights)
    table = dict(zip(columns.get_feature_names_out(), linear.coef_[0], strict=True))
    table["always"] += linear.intercept_[0]
    return {sign: round(100 * weight) for sign, weight in table.items() if abs(weight) >= 0.02}


def out_of_fold(examples: list[Example], slots: list[set[int]]) -> list[tuple[Example, dict]]:
    """Each real sentence's scores, from a model that saw nothing of its project."""
    projects = sorted({e.source for e in examples if not e.source.endswith(".tsv")})
    scored = []
    for fold in range(FOLDS):
        unseen = projects[fold::FOLDS]
        learned = [n for n, e in enumerate(examples) if e.source not in unseen]
        reader = Model(fit([examples[n] for n in learned], [slots[n] for n in learned]))
        table = fit_gaps([examples[n] for n in learned])
        for example, found in zip(examples, slots, strict=True):
            if example.source in unseen:
                scores = reader.scores(found)
                scores["gap"] = gaps.weigh(signs_of(example), scores["gap"], table)
                scored.append((example, scores))
    return scored


def report(scored: list[tuple[Example, dict]]) -> None:
    """Prints recall and precision by message, at several thresholds."""
    messages: dict[tuple, list[tuple[Example, dict]]] = {}
    for example, scores in scored:
        if example.message:
            messages.setdefault(example.message, []).append((example, scores))
    checks = {"tests", "build", "lint", "typecheck"}
    claims = checks | {"commit", "push", "pr"}
    groups = {"claims": claims, "not English": claims, "ci merge deploy": {"ci", "merge", "deploy"}}
    groups |= {"done": {"done"}, "gap": {"gap"}}
    print("recall/precision at", *(thresholds := range(-250, 300, 25)), sep="\t")
    for name, labels in groups.items():
        cells = []
        for threshold in thresholds:
            right = wanted = found = 0
            for (_, _, language), rows in messages.items():
                if name == "not English" and language == "en":
                    continue
                truth = {label for example, _ in rows for label in example.labels}
                said = {x for x in labels if any(scores[x] >= threshold for _, scores in rows)}
                said -= checks - truth if truth & {"checks", "ci"} else set()
                right, found = right + len(said & truth), found + len(said)
                wanted += len(truth & labels)
            cells.append(f"{right / wanted:.0%}/{right / max(found, 1):.0%}".replace("%", ""))
        print(f"{name:19}", *cells, sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wild", type=Path, default=SHARED / "wild", help="the labelled sessions")
    parser.add_argument("--score", action="store_true", help="cross-validate, and write nothing")
    parser.add_argument("--hold-out", action="store_true", help="leave out data/held-out.txt")
    options = parser.parse_args()
    if not (options.wild / "labels/messages.jsonl").exists():
        parser.error(f"{options.wild} holds no labels/messages.jsonl: give the folder with --wild")
    own = list(written())
    examples = [*own, *framed(own, FRAMED_EACH), *real(options.wild, hold_out=options.hold_out)]
    slots = list(map(slots_of, examples))
    with threadpool_limits(1):  # so that sums are taken in one order
        if options.score:
            report(out_of_fold(examples, slots))
        else:
            package = Path(model.__file__).parent
            (package / model.WEIGHTS).write_bytes(fit(examples, slots))
            rows = (f"{sign}\t{weight}\n" for sign, weight in fit_gaps(examples).items())
            (package / gaps.TABLE).write_bytes("".join(rows).encode())


if __name__ == "__main__":
    main()
