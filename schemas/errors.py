"""The name under which the Python interface documents its error."""

from ..core.errors import InputError as InputError
