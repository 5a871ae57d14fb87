"""The failures that a user is told about in one plain message, with no traceback."""


class EvaluationError(Exception):
    """A job could not finish."""

    exit_code = 1


class InputError(EvaluationError):
    """A file, a setting or the set-up is wrong, and the user can mend it."""

    exit_code = 2
