"""The formats that are left to SciPy. A script may import their names, but not make one."""

from typing import Any, NoReturn

from ._view import left_to_scipy


class _Absent:
    def __new__(cls, *arguments: Any, **options: Any) -> NoReturn:
        raise left_to_scipy(cls.__name__[:3])


class dia_array(_Absent):
    """Use SciPy's, which Spargel's constructors take."""


class dia_matrix(_Absent):
    """Use SciPy's, which Spargel's constructors take."""


class dok_array(_Absent):
    """Use SciPy's, which Spargel's constructors take."""


class dok_matrix(_Absent):
    """Use SciPy's, which Spargel's constructors take."""


class lil_array(_Absent):
    """Use SciPy's, which Spargel's constructors take."""


class lil_matrix(_Absent):
    """Use SciPy's, which Spargel's constructors take."""
