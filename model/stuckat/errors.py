"""The errors that stuckat raises on purpose, each with the exit status it gives a command."""


class StuckatError(Exception):
    """The base of every deliberate error. Its message is one line that names the cause."""

    exit_status = 2


class InputError(StuckatError, ValueError):
    """A file, option or argument is wrong."""


class MissingToolError(StuckatError):
    """A program or an optional package that the job needs is not installed."""


class CheckError(StuckatError):
    """A check could not be passed: a simulator crashed, hung, drove X or ran no test."""

    exit_status = 1
