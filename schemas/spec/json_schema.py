"""The JSON Schema of a spec, for editors. They see YAML's own types, where `load_spec` sees only text."""

import json
from typing import Any

from .document import TEMPLATES, Spec

SCALAR = {"type": ["string", "number", "boolean"]}


def spec_schema() -> str:
    schema: dict[str, Any] = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Spec.model_json_schema()}
    sections = schema["$defs"]
    sections["Method"] = {"anyOf": [{"type": "string"}, sections["Method"]]}
    sections["Source"]["properties"]["delimiter"]["anyOf"].append({"const": "tab"})
    for key in ("sheet", "table"):
        sections["Source"]["properties"][key]["anyOf"].append({"type": "number"})
    column = sections["Column"]["properties"]
    lists = column["levels"]["anyOf"][0], column["nonresponse"]["anyOf"][1], column["empty"], column["missing_codes"]
    for codes in lists:
        codes["items"] = SCALAR
    column["labels"]["additionalProperties"] = SCALAR
    column["<<"] = {"description": "A template whose keys this column takes, unless it has its own."}
    schema["properties"][TEMPLATES] = {"type": "object", "description": "YAML anchors for what columns share."}
    schema["properties"]["keep"]["anyOf"][0]["items"] = SCALAR
    sections["Masking"]["properties"]["groups"]["additionalProperties"]["items"] = SCALAR
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
