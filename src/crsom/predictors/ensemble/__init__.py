"""The default predictor: a blend of a linear model, boosted trees and a perceptron."""
