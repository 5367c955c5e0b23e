"""Figures from Hartono, Hollensen and Trappenberg (2015). Our copy of 2019 has no table."""

#: Table I: the mean SRI on training rows.
SRI = {
    "wine": {"CRSOM": 22.88, "SOM": 1.140, "random": 0.1251},
    "iris": {"CRSOM": 7.490, "SOM": 0.4737, "random": 0.2940},
    "thyroid": {"CRSOM": 15.792, "SOM": 0.4569, "random": 0.1414},
    "pima": {"CRSOM": 1.0294, "SOM": 0.0566, "random": 0.0439},
    "bupa": {"CRSOM": 0.8392, "SOM": 0.0698, "random": 0.0252},
    "balance": {"CRSOM": 0.969, "SOM": 0.1830, "random": 0.0558},
}

#: The captions of Figures 11 and 12: the SRI at each η2.
SWEEP_RATES = (0, 0.001, 0.005, 0.01, 0.015, 0.02, 0.05, 0.1)
SWEEP_SRI = {
    "wine": (0.8, 5.04, 30.8, 42.2, 32.8, 25.7, 7.96, 5.13),
    "pima": (0.63, 0.78, 0.95, 1.2, 1.2, 1.1, 0.83, 0.82),
}
