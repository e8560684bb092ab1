"""The classical classifiers beside spamd: each learns the older half of the mail, then judges the newer."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics.pairwise import euclidean_distances, linear_kernel, rbf_kernel
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from spamd import SpamdError
from spamd.config import Settings
from spamd.evaluation import measures
from spamd.evaluation.measures import Rate
from spamd.evaluation.replay import scratch_site
from spamd.evaluation.summary import Table, describe_mail, show_interval
from spamd.evaluation.vectors import Halves, Matrix, Split, presence, reduced, tf_idf
from spamd.records import SITE, Source

MOST_COUNTED = 8  # occurrences of one feature, for the Manhattan distance


class Result(NamedTuple):
    name: str
    scores: NDArray[np.float64] | None  # above zero is spam; None if it could not be fitted
    seconds: float  # of processor time, from the excerpts to the last verdict


def _as_distances(distances: Matrix) -> Halves:
    """scikit-learn's own distances are slow on sparse rows, or need dense ones. Its k-NN takes them ready
    made, and reads only the shape of those among the older messages."""
    return Halves(np.zeros((distances.shape[1],) * 2, np.float32), distances)


def _euclidean(counts: Halves) -> Halves:
    return _as_distances(euclidean_distances(counts.newer, counts.older))


def _hamming(counts: Halves) -> Halves:
    return _as_distances(_euclidean(presence(counts)).newer ** 2)


def _manhattan(counts: Halves) -> Halves:
    """It is the Hamming distance between counts that are written in unary."""
    unary = (sparse.hstack([half > level for level in range(MOST_COUNTED)], "csr") for half in counts)
    return _hamming(Halves(*(half.astype(np.float32) for half in unary)))


def _jaccard(counts: Halves) -> Halves:
    older, newer = presence(counts)
    both = linear_kernel(newer, older)
    either = np.add.outer(newer.getnnz(axis=1), older.getnnz(axis=1)) - both
    return _as_distances(1 - both / np.maximum(either, 1))


def _gaussian_kernel(counts: Halves) -> Halves:
    older, newer = tf_idf(counts)
    return Halves(rbf_kernel(older, gamma=0.5), rbf_kernel(newer, older, gamma=0.5))


def _as_they_are(counts: Halves) -> Halves:
    return counts


_NEAREST = KNeighborsClassifier(5, weights="distance", metric="precomputed")

# By the form in which they are given the counts. The settings are usual ones for text, and were not searched.
ESTIMATORS: dict[Callable[[Halves], Halves], dict[str, Any]] = {
    presence: {
        "Bernoulli naive Bayes": BernoulliNB(alpha=0.01),
        "Decision tree": DecisionTreeClassifier(min_samples_leaf=5, random_state=0),
    },
    _as_they_are: {"Multinomial naive Bayes": MultinomialNB(alpha=0.1)},
    tf_idf: {
        "Logistic regression": LogisticRegression(C=100, solver="liblinear", dual=True, random_state=0),
        "Linear SVM": LinearSVC(random_state=0),
        "Perceptron": Perceptron(random_state=0),
        "k-NN, cosine": clone(_NEAREST).set_params(metric="cosine"),
    },
    _euclidean: {"k-NN, Euclidean": _NEAREST},
    _manhattan: {"k-NN, Manhattan": _NEAREST},
    _jaccard: {"k-NN, Jaccard": _NEAREST},
    _hamming: {"k-NN, Hamming": _NEAREST},
    _gaussian_kernel: {"Kernel SVM, Gaussian": SVC(C=10, kernel="precomputed")},
    reduced: {
        "LDA after SVD": LinearDiscriminantAnalysis(),
        "QDA after SVD": QuadraticDiscriminantAnalysis(reg_param=1e-4, tol=0),
        "Multilayer perceptron after SVD": MLPClassifier((32,), max_iter=300, random_state=0),
    },
}
CONTENDERS = 1 + sum(map(len, ESTIMATORS.values()))


def compare(split: Split, settings: Settings) -> Iterator[Result]:
    yield _spamd(split, settings)
    started = time.process_time()
    counts, truth = split.counts(), split.truth.older
    counting = time.process_time() - started
    for form, estimators in ESTIMATORS.items():
        started = time.process_time()
        try:
            halves = form(counts)
        except (SpamdError, ValueError):
            yield from (Result(name, None, 0.0) for name in estimators)
            continue
        preparing = counting + time.process_time() - started
        for name, estimator in estimators.items():
            started = time.process_time()
            scores = _fit_and_score(clone(estimator), halves, truth)
            yield Result(name, scores, preparing + time.process_time() - started)


def comparison_table(split: Split, results: Iterable[Result]) -> Table:
    truth = split.truth.newer
    ranked, unfitted = [], []
    for name, scores, seconds in results:
        if scores is None or not (ranking := measures.ranking_estimate(truth, scores)):
            unfitted.append((name, "not fitted", "", "", "", "", ""))
            continue
        wrong = (scores > 0) != truth
        shares = (
            f"{Rate.among(part.tolist()).percent:.2f}%" for part in (~wrong, wrong[~truth], wrong[truth])
        )
        row = name, f"{ranking.value:.3f}", show_interval(ranking, 3), *shares, f"{seconds:.1f}"
        ranked.append((ranking.value, row))
    return Table(
        f"Trained on the older {describe_mail(split.older)}; judging the newer {describe_mail(split.newer)}",
        ("Classifier", "(1-ROCA)%", "95% interval", "Accuracy", "Ham flagged", "Spam missed", "CPU seconds"),
        [row for _, row in sorted(ranked)] + unfitted,
    )


def _spamd(split: Split, settings: Settings) -> Result:
    """Like the others it learns nothing from the newer half, and draws its line at even odds."""
    with scratch_site(settings) as scratch:
        started = time.process_time()
        scratch.learn([one.label._replace(mailbox=SITE, source=Source.TRAIN) for one in split.older])
        scores = [scratch.judge(one.evidence).probability for one in split.newer]
        log_odds = special.logit(np.clip(scores, 1e-300, 1 - 1e-16))
        return Result("spamd", log_odds, time.process_time() - started)


def _fit_and_score(estimator: Any, halves: Halves, truth: NDArray[np.bool_]) -> NDArray[np.float64] | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # of convergence, which the table shows better
            estimator.fit(halves.older, truth)
            if hasattr(estimator, "decision_function"):
                scores = estimator.decision_function(halves.newer)
            else:  # naive Bayes's probabilities round to 0 and 1, which would lose their order
                by_class = getattr(estimator, "predict_joint_log_proba", estimator.predict_proba)
                scores = np.diff(by_class(halves.newer))[:, 0]
    except (ValueError, IndexError):  # LDA and QDA, when a class does not vary
        return None
    return scores if np.isfinite(scores).all() else None
