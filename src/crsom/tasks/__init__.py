"""What is to be predicted. Each task has a folder, with its `Target` and its `Objective`.

A target reads the user's y and words the outputs. An objective is the link and the loss.
"""

from crsom.tasks.choosing import TARGETS, task_of
from crsom.tasks.classes.labels import UNLABELLED, Classes
from crsom.tasks.target import Target
from crsom.tasks.values.quantities import Values

__all__ = ["TARGETS", "UNLABELLED", "Classes", "Target", "Values", "task_of"]
