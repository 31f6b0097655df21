"""scikit-learn estimators built on the same smoothing."""

from truerate.analyses.tree import describe_tree
from truerate.models.bart import BartClassifier, BartRegressor
from truerate.models.encoder import SmoothedTargetEncoder
from truerate.models.tree import SmoothedTreeClassifier, SmoothedTreeRegressor

__all__ = [
    "BartClassifier",
    "BartRegressor",
    "SmoothedTargetEncoder",
    "SmoothedTreeClassifier",
    "SmoothedTreeRegressor",
    "describe_tree",
]
