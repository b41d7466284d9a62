"""Holds every reply that any test gets from the API to the OpenAPI document, with no extra fields allowed."""

import json
import re
from fnmatch import fnmatch
from functools import cache

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from tropescope.api.document import openapi


def hold_replies_to_the_document(get_response):
    """A middleware of the tests' settings."""

    def checked(request):
        response = get_response(request)
        operation = operation_of(request)
        # Other refusals all have one open-ended shape.
        if operation and (response.status_code < 300 or response.status_code == 409):
            check(operation, response)
        return response

    return checked


def operation_of(request):
    match = request.resolver_match
    if match and match.namespace == "api":
        path = "/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", match.route)
        return openapi()["paths"].get(path, {}).get(request.method.lower())
    return None


def check(operation, response):
    name, status = operation["operationId"], str(response.status_code)
    assert status in operation["responses"], f"The document does not say that {name} can answer {status}."
    described = operation["responses"][status].get("content", {})
    if not described:
        assert not response.content, f"The document says that {name} sends nothing with {status}."
        return
    kind = response["Content-Type"].partition(";")[0]
    assert any(fnmatch(kind, pattern) for pattern in described), f"The document does not say that {name} sends {kind}."
    if kind in described and kind == "application/json":
        errors = _validator(json.dumps(described[kind]["schema"])).iter_errors(json.loads(response.content))
        if error := best_match(errors):
            raise AssertionError(f"{name} differs from the OpenAPI document at {error.json_path}: {error.message}")


@cache
def _validator(schema):
    return Draft202012Validator(_closed(json.loads(schema)))


def _closed(schema):
    """From OpenAPI 3.0's dialect to JSON Schema, allowing only the fields that are named."""
    if "$ref" in schema:
        return _closed(openapi()["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    closed = dict(schema)
    if "properties" in schema:
        closed["properties"] = {name: _closed(field) for name, field in schema["properties"].items()}
        closed.setdefault("additionalProperties", False)
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            closed[keyword] = _closed(schema[keyword])
    for keyword in {"allOf", "anyOf", "oneOf"} & set(schema):
        closed[keyword] = [_closed(each) for each in schema[keyword]]
    return {"if": {"type": "null"}, "else": closed} if schema.get("nullable") else closed
