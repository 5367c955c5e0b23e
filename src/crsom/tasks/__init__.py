"""What a model predicts, and the loss that it is trained on.

Three things define a task. `classes/` has them for classification, and `values/` for regression.

- A **Target** (`target.py`) faces the user. It checks y and turns it into an array, the *truth*,
  and it turns a model's outputs back into predictions, table columns and words. It knows nothing
  about training.
- An **Objective** (`objective.py`) faces training, like LightGBM's objective. It encodes the truth,
  and gives the loss of any *logits* (a predictor's raw scores), their gradient and Hessian, and the
  outputs that they stand for. The trees, the linear model and the perceptron learn the task through
  it alone. One Target may have several Objectives.
- A **link** (`links.py`) is the compiled part of an Objective. Numba kernels cannot call methods,
  so they are passed an integer that selects an inverse link function together with the gradient and
  Hessian of one loss.

The data flow as: y → `Target.encode` → truth → `Objective.encoded` → encoded target → training →
logits → `Objective.outputs` → outputs → `Target.predictions` → predictions.

To add a loss for classes or for values, these places need an entry:

1. A subclass of `Objective`, with `@record` and a `kind` of its own. Model files find the class by
   that `kind`, provided that its module is imported.
2. In `links.py`, a new link number with a branch in both `write_gradients` and `inverse_link`,
unless
   an existing link has the same gradient. A number without a branch raises no error, and silently
   gets another link's formulas.
3. The estimator's `_learn_objective`, in `estimators/`, which chooses the Objective for a fit.
4. For `encoder=None`, a `MixtureLoss` and a branch in `choosing.mixture_loss`.
5. For `partial_fit`, `streams/target_shift.py` and `streams/replay.py`, which know only `LogLoss`
   and `Deviance`. A subclass of either is treated as its parent.
6. A case in `tests/predictors/test_gradients.py`, which checks against finite differences.

ONNX export needs no entry, because it traces `outputs` and `coordinates`; they may use only the
NumPy functions that `onnx/tensor.py` translates. A few training defaults differ by link, and a
search for `.link` finds them.

A new kind of y needs all that, and also a subclass of `Target`, an estimator, and entries in
`TARGETS` and `task_of` (`choosing.py`), the table of models in `workflow/mapping.py`, `task` in
`cli/options.py` and `workflow/options.py`, `evaluate/evaluation.py` and `onnx/export.py`.
Elsewhere, code that tests for `Classes` treats any other Target as `Values`.
"""

from crsom.tasks.choosing import TARGETS, task_of
from crsom.tasks.classes.labels import UNLABELLED, Classes
from crsom.tasks.rates.targets import Hazards, Rates
from crsom.tasks.target import Target
from crsom.tasks.values.quantities import Values

__all__ = ["TARGETS", "UNLABELLED", "Classes", "Hazards", "Rates", "Target", "Values", "task_of"]
