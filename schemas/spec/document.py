"""The spec: one YAML file that describes a release."""

from collections import ChainMap
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field, PrivateAttr, field_validator, model_validator

from ...core.columns import modelled, with_role
from ...core.errors import InputError
from ...core.scales import as_numbers
from ..rules.expressions import Node, Tree
from ..rules.formulas import Formula
from .columns import Column
from .imputation import Imputation
from .keeping import keep_problems, with_unkept_dropped
from .operations import Editions, NewData, Schedule
from .output import Output
from .policy import Loosened, Policy
from .section import Section, did_you_mean
from .source import Source
from .synthesis import Synthesis

LONGEST_FILE_NAME = 255
TEMPLATES = "templates"
"""A place for YAML anchors. It says nothing itself."""
FROM_DATA = "If this is a data file, `synthgate init` writes its spec."


class Analysis(Section):
    """What the file's users will do with it. Utility is measured on this."""

    target: str | None = None
    """The column that models trained on the file must predict."""
    regressions: list[str] = []
    """Formulas such as `income ~ age + sex`."""

    @field_validator("regressions")
    @classmethod
    def _are_formulas(cls, texts: list[str]) -> list[str]:
        for text in texts:
            Formula.parse(text)
        return texts


class Spec(Section):
    name: str = Field(pattern=r"^\w[\w.-]*$", max_length=80)
    """Names the folder under releases/."""
    title: str | None = None
    credit: str | None = None
    """Who made the source data, for the report and the codebook."""
    source: Source
    keep: list[str] | None = Field(default=None, min_length=1)
    """The only columns to release. The file's others need no entry under `columns`."""
    columns: dict[str, Column] = Field(min_length=1)
    seed: int | None = Field(default=None, ge=0)
    """Mixed with the vault's secret key, so that a published spec does not give the random draws away."""
    imputation: Imputation = Imputation()
    synthesis: Synthesis = Synthesis()
    analysis: Analysis = Analysis()
    policy: Policy = Policy()
    output: Output = Output()
    schedule: Schedule | None = None
    new_data: NewData = NewData()
    editions: Editions = Editions()
    webhook: str | None = Field(default=None, pattern=r"^(https?://|\$)\S+$")
    """An address that hears of each outcome. $NAME stands for an environment variable, which keeps a token out."""
    _written: dict[str, Column] | None = PrivateAttr(default=None)

    @model_validator(mode="before")
    @classmethod
    def _without_templates(cls, content: Any) -> Any:
        return {key: content[key] for key in content if key != TEMPLATES} if isinstance(content, dict) else content

    @field_validator("name")
    @classmethod
    def _fits_a_folder(cls, name: str) -> str:
        if len(name.encode()) > LONGEST_FILE_NAME:
            raise ValueError(f"a folder's name may have at most {LONGEST_FILE_NAME} bytes; shorten it")
        return name

    def describing(self, columns: dict[str, Column]) -> Self:
        """For the table that is left once `keep` and `synthesis.mask` have been applied."""
        spec = self.model_copy(update={"columns": columns})
        spec._written = self._written or self.columns
        return spec

    @property
    def as_written(self) -> Self:
        return self.model_copy(update={"columns": self._written}) if self._written else self

    @property
    def loosened(self) -> Loosened:
        """With any, a release is restricted and needs a reason."""
        value, default = float(self.synthesis.min_units), float(Synthesis().min_units)
        return self.policy.loosened | ({"min_units": {"value": value, "default": default}} if value < default else {})


def load_spec(path: Path | str, data: Path | None = None) -> Spec:
    """Reads and checks a spec. `data` takes the place of its source file."""
    path = Path(path)
    try:
        content = yaml.load(path.read_bytes(), _TextLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a spec; `synthgate init` writes one.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(
            f"{place}: not valid YAML in UTF-8. Check the indentation, brackets and quotes. " + FROM_DATA
        ) from None
    if not isinstance(content, dict) or not content.keys() & Spec.model_fields.keys():
        # Its keys are not listed: a data file given by mistake would put its cells in the message.
        raise InputError(f"{path}: not a spec. It needs name, source and columns; `synthgate init` writes one.")
    spec = Spec.parse(content)
    if problems := list(keep_problems(spec.keep, spec.columns)):
        raise InputError(*problems)
    spec.columns.update(with_unkept_dropped(spec.columns, spec.keep))
    for name, column in spec.columns.items():
        if column.drop:  # its rules go with it
            spec.columns[name] = column.model_copy(update={"skip_if": None, "rules": []})
    if problems := list(_broken_references(spec)):
        raise InputError(*problems)
    source = spec.source.model_copy(update={"path": data.absolute()}) if data else spec.source
    return spec.model_copy(update={"source": source.relative_to(path.absolute().parent)})


def _broken_references(spec: Spec) -> Iterator[str]:
    usable = modelled(spec.columns)
    if not usable:
        yield "columns: every column is an identifier or dropped. Keep at least one to release."
    named = [("analysis.target", spec.analysis.target)] if spec.analysis.target else []
    named += [("editions.may_change", name) for name in spec.editions.may_change]
    for formula in map(Formula.parse, spec.analysis.regressions):
        named += [("analysis.regressions", name) for name in formula.columns]
        for factor in {formula.response, *chain(*formula.terms)}:
            if factor.function == "log" and spec.synthesis.is_banded(factor.column):
                yield f"analysis.regressions: {factor.column} is put into bands, which have no logarithm. Remove log()."
    for name, column in spec.columns.items():
        if rule := column.skip_rule:
            named += [(f"columns.{name}.skip_if", other) for other in rule.columns]
        for rule in column.edit_rules:
            named += [(f"columns.{name}.rules", other) for other in rule.columns]
            if name not in rule.columns:
                yield f"columns.{name}.rules: a rule does not name {name}. List it under one of its own columns."
        for rule in filter(None, [column.skip_rule, *column.edit_rules]):
            for other in _ranked_columns(rule.tree):
                if other in spec.columns and not _is_in_numeric_order(spec.columns[other]):
                    yield f"columns.{name}: < and > do not follow the levels of {other}. Name them, with `in [...]`."
    yield from chain(spec.synthesis.problems(spec.columns), spec.synthesis.mask_problems(spec.columns))
    for place, name in named:
        if spec.keep and name not in spec.keep and (name in spec.columns or not did_you_mean(name, usable)):
            yield f"{place}: it uses {name}, which is not under keep. Add it there, or remove what uses it."
        elif name in spec.columns and name not in usable:
            yield f"{place}: it uses {name}, which is dropped or an identifier. Remove the one, or keep the other."
        elif name not in usable:
            hint = did_you_mean(name, usable) or " Name a released column, and put text values in quotes."
            yield f"{place}: {name} is not a released column.{hint}"
    if spec.policy.purpose == "analysis" and not spec.analysis.regressions:
        yield "policy.purpose: analysis needs the analyses. List their formulas under analysis.regressions."
    if spec.synthesis.mask and spec.imputation.release:
        yield "synthesis.mask: an imputed release is not synthesized. Move this to imputation.release.mask."
    if len(with_role(spec.columns, "household")) > 1:
        yield "columns: more than one has the role household. Keep it on one."


def _ranked_columns(tree: Tree) -> Iterator[str]:
    if isinstance(tree, Node):
        yield from tree.columns if tree.verb in ("<", "<=", ">", ">=") else chain(*map(_ranked_columns, tree.parts))


def _is_in_numeric_order(column: Column) -> bool:
    """A rule compares text by the alphabet, which would pass unnoticed for the order of an ordinal's levels."""
    points = as_numbers([level for level in column.levels or [] if level not in column.missing_codes])
    return column.type != "ordinal" or bool((points[:-1] < points[1:]).all())


class _TextLoader(yaml.BaseLoader):
    """Leaves every scalar as text for the spec to type: YAML alone turns the codes 01 and no into 1 and False."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping, merged, unset = {}, {}, set()
        for key_node, value_node in node.value:
            key = self.construct_scalar(key_node)
            if key == "<<" and key_node.style is None:
                merged = self._merged(value_node) | merged
                continue
            if key in mapping:
                raise InputError(f"spec, line {key_node.start_mark.line + 1}: this key is given twice. Keep one.")
            is_unset = getattr(value_node, "style", "") is None and value_node.value in ("", "~", "null")
            if is_unset:
                unset.add(key)
            else:
                mapping[key] = self.construct_object(value_node, deep=True)
        return {key: value for key, value in merged.items() if key not in unset} | mapping

    def _merged(self, node: Any) -> dict[Any, Any]:
        """What YAML's merge key `<<` brings in. Of several mappings, the first has the last word."""
        given = self.construct_object(node, deep=True)
        parts = given if isinstance(given, list) else [given]
        if not all(isinstance(part, dict) for part in parts):
            raise InputError(f"spec, line {node.start_mark.line + 1}: `<<` takes a template. Write `<<: *name`.")
        return dict(ChainMap(*parts))
