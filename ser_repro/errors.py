"""The one kind of error that is the user's to mend."""


class InputError(ValueError):
    """The call or its input is unusable. The message is one line that names the cause; commands exit with 2."""
