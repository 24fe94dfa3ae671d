import numpy as np


def half(z):
    return z / 2


def middle(y):
    return np.median(y)
