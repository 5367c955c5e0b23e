"""Why a model predicts what it does: contributions, effects and contrasts.

explainer.py        the `Explainer`, which gives Shapley values that add up to an output
structured.py       those of the default ensemble, from its members' structure
sampling.py         those of any other network (`foreign/shapley.py` has other libraries' models)
reason_sample.py    the contributions of some training rows, which `clusters` groups
related.py          columns that say nearly the same, and so count as one reason
effects.py          a column's mean contribution by its values, levels, cycles or words
interactions.py     pairs of columns whose effects depend on each other
contrast.py         the columns that set some rows apart from the others
spectrum.py         columns that sample one curve
counterfactuals.py  the smallest change that turns a row, among `choices.py` and `formulas.py`
"""
