"""scikit-learn estimators built on the same smoothing."""

from truerate.models.bart import BartClassifier, BartRegressor
from truerate.models.encoder import SmoothedTargetEncoder
from truerate.models.tree import SmoothedTreeClassifier, SmoothedTreeRegressor
from truerate.trees.summary import describe_tree

__all__ = [
    "BartClassifier",
    "BartRegressor",
    "SmoothedTargetEncoder",
    "SmoothedTreeClassifier",
    "SmoothedTreeRegressor",
    "describe_tree",
]
