"""What a model predicts, and the loss that it is trained on.

Three things define a task. `classes/` has them for classification, `values/` for regression, and
`rates/` for counts over an exposure and for times to an event.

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

To add a loss, these places need an entry. `rates/poisson.py` is a short example.

1. A subclass of `Objective`, with `@record` and a `kind` of its own. Model files find the class by
   that `kind`, provided that its module is imported.
2. In `links.py`, a new link number with a branch in both `write_gradients` and `inverse_link`,
   unless an existing link has the same gradient. A number without a branch raises no error, and
   silently gets another link's formulas. Trees and units take Newton steps, so a loss whose
   Hessian is zero, such as the quantile loss, must give a constant one instead.
3. The estimator's `_learn_objective`, in `estimators/`, which chooses the Objective for a fit.
   A setting that selects it is a field of that estimator. A foreign model must keep a plain one.
4. For `encoder=None`, a `MixtureLoss` and a branch in `choosing.mixture_loss`. Or let
   `_learn_objective` choose another loss in that case, as it does for rates.
5. For `partial_fit`, `streams/target_shift.py` and `streams/replay.py`, which know only `LogLoss`
   and `Deviance`, and treat a subclass of either as its parent. Or refuse the stream in
   `MapNetwork._partial_fit`, as is done for rates.
6. A case in `tests/predictors/test_gradients.py`, which checks against finite differences.

ONNX export needs no entry, because it traces `outputs` and `coordinates`. They may use only the
NumPy functions that `onnx/tensor.py` translates. A few training defaults differ by link, and a
search for `.link` in `predictors/` finds them. Only `Deviance` itself carries a trend on
(`predictors/ensemble/trend.py`). Scores and intervals take every prediction for a mean.

A new kind of y also needs a subclass of `Target`. The shortest way is that of `Rates`, which is a
subclass of `Values`, so that whatever handles a regression handles it too:

1. `MapNetwork._prepare` chooses it when `fit` is given a time at risk, and `workflow/labels.py` and
   `workflow/mapping.py` do so for the command line.
2. `_SCORES`, in `evaluate/evaluation.py`, names the class with its measures and its verdict, and
   `evaluate/baseline.py` its linear model.
3. A search for `Rates` finds the few other places where it differs from `Values`.

A Target that is neither `Classes` nor `Values` would also need an estimator, and entries in
`TARGETS` and `task_of` (`choosing.py`), `ESTIMATORS` in `workflow/estimator_choice.py`, `task` in
`cli/options.py`, and `onnx/export.py`. Most code takes any Target but `Classes` for `Values`.
"""

from crsom.tasks.choosing import TARGETS, task_of
from crsom.tasks.classes.labels import UNLABELLED, Classes
from crsom.tasks.rates.targets import Hazards, Rates
from crsom.tasks.target import Target
from crsom.tasks.values.quantities import Values

__all__ = ["TARGETS", "UNLABELLED", "Classes", "Hazards", "Rates", "Target", "Values", "task_of"]
