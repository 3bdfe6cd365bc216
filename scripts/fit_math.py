"""Fits the polynomials of compiler/lowering/emit/vector_math.cpp, and prints them with the lowest power first."""

import math
from collections.abc import Callable

import numpy as np


def fit(name: str, target: Callable[[float], float], low: float, high: float, above: int, below: int = 0) -> None:
    """A near-minimax rational function, in relative error, by Lawson's reweighted least squares."""
    x = low + (high - low) * (1 - np.cos(np.linspace(1e-4, np.pi - 1e-4, 4000))) / 2
    y = np.array([target(float(point)) for point in x])
    scale = max(abs(low), abs(high))
    powers = np.vander(x / scale, max(above, below) + 1, increasing=True)
    system = np.hstack([powers[:, : above + 1], -y[:, None] * powers[:, 1 : below + 1]])
    weights, denominator = np.ones_like(x), np.ones_like(x)
    for _ in range(300):
        rows = np.sqrt(weights) / np.abs(y * denominator)
        solution = np.linalg.lstsq(system * rows[:, None], y * rows, rcond=None)[0]
        p, q = solution[: above + 1], np.concatenate([[1.0], solution[above + 1 :]])
        denominator = powers[:, : below + 1] @ q
        error = np.abs(powers[:, : above + 1] @ p / denominator / y - 1)
        weights = weights * (error + 1e-30) / np.mean(weights * error)
    print(f"{name}: error {error.max():.1e}")
    for coefficients in (p, q) if below else (p,):
        print("  {" + ", ".join(f"{c / scale**i:.9g}" for i, c in enumerate(coefficients)) + "}")


def scaled_erfc(t: float) -> float:
    x = 2 / t - 2
    return math.erfc(x) * math.exp(x * x) / t


def main() -> None:
    fit("(exp(r) - 1) / r", lambda r: math.expm1(r) / r, -0.3466, 0.3466, 5)
    fit("tanh(x) / x in x^2", lambda s: math.tanh(math.sqrt(s)) / math.sqrt(s), 0, 81, 4, 4)
    fit("erf(x) / x in x^2", lambda s: math.erf(math.sqrt(s)) / math.sqrt(s), 0, 15.3, 5, 5)
    fit("erfc(x) exp(x^2) / t in t = 2 / (2 + x)", scaled_erfc, 1 / 6, 1, 8)
    fit("(log(1 + f) - f) / f^2", lambda f: (math.log1p(f) - f) / f**2, -0.293, 0.4143, 8)
    fit("(sin(r) / r - 1) / r^2 in r^2", lambda s: (math.sin(math.sqrt(s)) / math.sqrt(s) - 1) / s, 1e-4, 0.62, 3)
    fit("(cos(r) - 1) / r^2 in r^2", lambda s: (math.cos(math.sqrt(s)) - 1) / s, 1e-4, 0.62, 3)
    fit("(atan(z) / z - 1) / z^2 in z^2", lambda s: (math.atan(math.sqrt(s)) / math.sqrt(s) - 1) / s, 1e-4, 1, 8)


if __name__ == "__main__":
    main()
