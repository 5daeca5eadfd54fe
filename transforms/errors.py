"""Expected failures. A message names the file or key, and the remedy, in one or two lines."""

OUT_OF_MEMORY = (
    "The run needed more memory than it could get. Free some, or add --direct_num_workers=1."
)


class SimhydrateError(Exception):
    """The run failed and nothing was published."""

    exit_code = 1


class ConfigError(SimhydrateError):
    """Bad usage or configuration."""

    exit_code = 2


class LimitError(SimhydrateError):
    """The input is past a documented limit."""


class InputChangedError(SimhydrateError):
    """A file was deleted or replaced during the run. Another run will see what is there now."""
