"""What is stored as JSON in the vault."""

from typing import ClassVar

from pydantic import BaseModel


class Record(BaseModel):
    file_name: ClassVar[str]
    """Part of the stored format. The class may be renamed, but not its file."""
