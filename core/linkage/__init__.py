"""Record linkage: finding a table's people and columns in an earlier one, however it was saved or named since."""

from .records import NOT_FOUND, Linkage, link

__all__ = ["NOT_FOUND", "Linkage", "link"]
