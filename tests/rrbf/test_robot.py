import numpy as np

from crsom import RRBFClassifier
from examples import robot


def test_a_sensor_reads_the_gap_to_the_obstacle_that_it_faces():
    x, y, radius = robot.OBSTACLES[1]
    place = np.array([x - radius - robot.BODY - 0.05, y])
    readings = robot.sense(place, heading=1e-9 - np.radians(robot.SENSOR_DEGREES[0]))
    assert np.isclose(robot.clearance(place), 0.05)
    assert np.isclose(readings[0], 1 - 0.05 / robot.SENSOR_RANGE)


def test_danger_learned_on_one_drive_is_recognised_on_another():
    (X, y, _), (X_new, y_new, _) = robot.drive(2000, seed=0), robot.drive(1000, seed=1)
    commonest = max(np.mean(y_new == label) for label in set(y_new))
    assert RRBFClassifier(random_state=0).fit(X, y).score(X_new, y_new) > commonest + 0.2
