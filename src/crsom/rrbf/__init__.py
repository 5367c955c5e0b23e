"""The networks of the rRBF papers, and Kohonen's map, which they generalise."""

from crsom.estimators.som import SOM
from crsom.rrbf.autoencoder import RRBFAutoencoder
from crsom.rrbf.classifier import RRBFClassifier
from crsom.rrbf.stack import SRRBFClassifier
from crsom.rrbf.teacher import floating_teacher

__all__ = ["SOM", "RRBFAutoencoder", "RRBFClassifier", "SRRBFClassifier", "floating_teacher"]
