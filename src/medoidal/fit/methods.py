"""The methods that users may name. Each solver's module is imported when it is first used."""

import importlib

from medoidal.solvers.problem import Solver

METHODS = ("auto", "thorough", "exact", "fasterpam", "pam", "alternate", "clara")


def solver_for(method: str) -> Solver:
    return importlib.import_module(f"medoidal.solvers.{method}").solve
