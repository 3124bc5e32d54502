"""What all parts of a spec share."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ...core.errors import InputError


class Section(BaseModel):
    """A part of the spec. An unknown key is an error: a misspelt limit must not fall back to its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def parse(cls, content: Any, place: str = "") -> Self:
        """Validates, and reports every problem at once. `place` is where this section stands in the spec."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise InputError(*_problems(error, cls.model_json_schema(), place)) from None


class Method(BaseModel):
    """A method by name, with its own settings beside it: `boosted`, or `{name: vae, preset: paper}`."""

    model_config = ConfigDict(extra="allow", frozen=True)

    name: str

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, content: Any) -> Any:
        return {"name": content} if isinstance(content, str) else content

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def __str__(self) -> str:
        settings = ", ".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.name} ({settings})" if settings else self.name


def did_you_mean(word: str, known: list[str]) -> str:
    close = [name for name in known if name.casefold() == word.casefold()] or get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _problems(error: ValidationError, schema: dict[str, Any], place: str) -> Iterator[str]:
    sections = [schema, *schema.get("$defs", {}).values()]
    keys = [key for section in sections for key in section.get("properties", {})]
    for problem in error.errors(include_input=False):
        where = ".".join(str(part) for part in (place, *problem["loc"]) if part != "") or "spec"
        if problem["type"] == "extra_forbidden":
            word = str(problem["loc"][-1])
            hint = did_you_mean(word, [key for key in keys if key != word])
            yield f"{where}: unknown key.{hint or ' Remove it, or move it to its section.'}"
        elif problem["type"] == "missing":
            yield f"{where}: this key is required. Add it."
        else:
            yield f"{where}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}."
