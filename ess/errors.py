"""The root of every error that the library raises."""


class EssError(Exception):
    """Input was refused. The message names the cause, and is fit to show to a person."""


class FileError(EssError):
    """A file could not be read or written."""


class LimitError(EssError):
    """Input is past one of the stated limits of size or nesting."""
