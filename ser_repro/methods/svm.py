"""The baseline of Tao et al. 2022, section 3.6."""

from dataclasses import dataclass
from pathlib import Path

from ser_repro.features.cache import FrontEnd
from ser_repro.features.labelled import Arrays
from ser_repro.features.smile import FeatureSet, Framing, Functionals
from ser_repro.methods.base import Method
from ser_repro.training.classifier import Classifier
from ser_repro.training.hyperplanes import SVM
from ser_repro.training.linear import LinearClassifier, fit_linear
from ser_repro.training.task import Task


@dataclass(frozen=True, kw_only=True)
class Svm(Method):
    """The 6373 ComParE functionals and a linear SVM."""

    name = "svm"
    feature_set: FeatureSet = "ComParE"
    framing: Framing = "stock"

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"vector": Functionals(self.feature_set, self.framing)}

    def learn(self, task: Task) -> Classifier:
        return LinearClassifier(*fit_linear(SVM, task.train, task.classes, task.seed))

    def restore(self, folder: Path, arrays: Arrays) -> Classifier:
        return LinearClassifier(arrays)
