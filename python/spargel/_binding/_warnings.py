"""SciPy's categories of warning, so that a script's filters for them keep working."""


class SparseWarning(Warning):
    """The base of the warnings about sparse arrays."""


class SparseEfficiencyWarning(SparseWarning):
    """An operation is slow, or its result is nearly full."""
