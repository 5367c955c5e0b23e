"""A multilayer perceptron, its training by Adam, and its DeepLIFT attributions."""
