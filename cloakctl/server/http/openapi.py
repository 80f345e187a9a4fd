"""The daemon's OpenAPI description, from the verb declarations."""

from cloakctl.client.remote.protocol import OWNER_HEADER
from cloakctl.contract.declare import Verb
from cloakctl.server.listen import HEALTH_ROUTE
from cloakctl.server.schema import Schema, arguments_schema, object_schema, result_schema, served_verbs
from cloakctl.version import __version__
from registry.errors import CloakError

VERBS_ROUTE = "/v1/verbs/"
FILES_ROUTE = "/v1/files/"
_FAILURE = {"default": {"$ref": "#/components/responses/Failure"}}
_BYTES: Schema = {"application/octet-stream": {}}


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}


def _operation(name: str, summary: str, content: Schema, **more: object) -> Schema:
    responses = {"200": {"description": "The result.", "content": content}, **_FAILURE}
    return {"operationId": name, "summary": summary, "responses": responses, **more}


def _verb_operation(verb: Verb) -> Schema:
    arguments = arguments_schema(verb) | {"additionalProperties": False}
    return _operation(
        verb.name.replace(" ", "_").replace("-", "_"),
        verb.summary,
        _json(result_schema(verb.result_type)),
        description=verb.doc,
        parameters=[{"$ref": "#/components/parameters/Owner"}],
        requestBody={"required": "required" in arguments, "content": _json(arguments)},
    )


def description() -> Schema:
    text, anything = {"type": "string"}, _json({"type": "object"})
    failure: Schema = {"error": text, "code": {**text, "examples": sorted(CloakError.by_code)}, "hint": text}
    command = {"type": "object", "properties": {"verb": text, "args": {"type": "object"}}}
    failure["remedy"] = {"type": "array", "items": command, "description": "The commands that the hint names."}
    overwrite = {"name": "overwrite", "in": "query", "schema": {"type": "boolean"}}
    files = {
        "parameters": [{"name": "path", "in": "path", "required": True, "schema": text}],
        "get": _operation("file_get", "Fetch a file from the server's files folder.", _BYTES),
        "put": _operation(
            "file_put", "Store a file there.", anything, parameters=[overwrite], requestBody={"content": _BYTES}
        ),
    }
    owner = {"name": OWNER_HEADER, "in": "header", "schema": text, "description": "Who is calling, for owned tabs."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "cloakctl", "version": __version__},
        "security": [{"token": []}],
        "paths": {
            HEALTH_ROUTE: {"get": _operation("health", "Say that the server is up.", anything, security=[])},
            FILES_ROUTE + "{path}": files,
            **{VERBS_ROUTE + verb.name.replace(" ", "/"): {"post": _verb_operation(verb)} for verb in served_verbs()},
        },
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {"Owner": owner},
            "responses": {"Failure": {"description": "A failure.", "content": _json(object_schema(failure, failure))}},
        },
    }
