"""Drafts from OpenAPI: they are valid, their service passes them, and they say what they leave out."""

import datetime
import json
import uuid
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from fastapi import Depends, FastAPI, Form, Header, HTTPException, Query, UploadFile
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from ess import load, run, synthesize
from ess.target import HttpTarget
from tests.http.support import Service, served
from tests.support import ess


class Owner(BaseModel):
    plate: str = Field(pattern=r"^[A-Z]{2}-\d{3}$")
    since: datetime.date
    deputy: "Owner | None" = None


class NewCar(BaseModel):
    seats: int = Field(gt=1, le=9, multiple_of=3, alias="seatCount")
    fuel: Literal["petrol", "e-85", "1"]
    owner: Owner
    colours: list[str] = Field(min_length=2)
    price: Decimal
    state: str | None


class Car(NewCar):
    id: uuid.UUID


def garage(*, answers_wrongly=False):
    app, cars = FastAPI(title="Garage Nº 1"), {}

    @app.post("/cars", status_code=201, dependencies=[Depends(HTTPBearer())])
    def add_car(
        car: NewCar, x_tenant: Annotated[str, Header()], lang: Annotated[str, Query(examples=["en"])]
    ) -> Car:
        assert lang == "en"
        made = Car(id=uuid.uuid4(), **car.model_dump(by_alias=True))
        cars[made.id] = made
        return JSONResponse(made.model_dump(mode="json"), 201) if answers_wrongly else made

    @app.get("/cars")
    def list_cars(fuel: str | None = None) -> list[Car]:
        return list(cars.values())

    @app.get("/cars/{id}", responses={404: {"description": "No such car"}})
    def read_car(id: uuid.UUID) -> Car:
        if id not in cars:
            raise HTTPException(404)
        return cars[id]

    @app.delete("/cars/{id}", status_code=204)
    def scrap(id: uuid.UUID):
        del cars[id]

    @app.get("/prices/{fuel}")
    def prices(fuel: Literal["petrol", "diesel"], days: Annotated[list[int], Query()]) -> dict[str, float]:
        return {str(day): 1.5 for day in days}

    @app.post("/photos")
    def upload(photo: UploadFile, caption: Annotated[str, Form(min_length=20)]) -> list[int]:
        return [photo.size]

    return app


def drafted(tmp_path, document, name="api.json"):
    text = document if isinstance(document, str) else json.dumps(document)
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return ess("init", tmp_path / "spec", "--openapi", tmp_path / name)


def test_a_service_passes_its_own_draft_until_it_breaks_its_document(tmp_path, monkeypatch):
    done = drafted(tmp_path, garage().openapi())
    assert "6 operation(s): 5 command(s), 1 view(s)" in done.stdout
    assert ess("validate", "--strict", tmp_path / "spec").exit_code == 0
    monkeypatch.setenv("GARAGE_NO_1_TOKEN", "abc")
    monkeypatch.setenv("GARAGE_NO_1_X_TENANT", "north")
    model = load(tmp_path / "spec")
    suite, failed = synthesize(model), []
    for app in (garage(), garage(answers_wrongly=True)):
        with HttpTarget(model, app, tmp_path / "spec/http.yaml") as target:
            failed.append(list(run(suite, target).not_passed))
    assert failed == [[], ["garage_no_1.api.AddCar/outcome/ok"]]
    tried = {name.split("/")[0].rpartition(".")[2] for name in suite.scenarios}
    assert tried >= {"AddCar", "ReadCar", "Prices", "Upload"}
    text = (tmp_path / "spec/api.yaml").read_text()
    assert "invariants: [value > 1, value <= 9]" in text
    assert "TODO: if this adds a row, write `creates: garage_no_1.api.Car`, `instance: id`" in text


OLDER = """
openapi: 3.0.3
info: {title: "Café", version: 1.10}
servers: [{url: "https://cafe.example/v2/"}]
paths:
  /cups:
    head: {responses: {200: {description: OK}}}
    put:
      parameters: [{$ref: "elsewhere.yaml#/Trace"}]
    post:
      operationId: "pour: a cup"
      parameters: [{name: trace, in: cookie}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Cup"}}}}
      responses:
        200: {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Cup"}}}}
        409: {description: "Too hot.\\nformat: ess/1"}
components:
  schemas:
    Vessel:
      required: [id, litres]
      properties:
        id: {type: integer, readOnly: true}
        litres: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 0.50}
    Cup:
      allOf:
        - $ref: "#/components/schemas/Vessel"
        - required: [milk]
          properties:
            milk: {type: string, enum: ["no", "a\\": b", null], nullable: true}
            saucer: {oneOf: [{type: string}, {type: integer}]}
            loop: {$ref: "#/components/schemas/Loop"}
    Loop: {$ref: "#/components/schemas/Loop"}
"""


def test_openapi_3_0_in_yaml_as_people_save_it(tmp_path):
    done = drafted(tmp_path, "\ufeff" + OLDER.replace("\n", "\r\n"), "api.yaml")
    assert done.stdout.splitlines()[3:-1] == [
        "3 operation(s): 1 command(s), 0 view(s)",
        "left out: HEAD /cups, for a HEAD, OPTIONS or TRACE",
        "left out: PUT /cups, for a `$ref` to another file",
        "left out in 2 place(s): a `$ref` that leads back to itself, which stands as Json",
        "left out in 1 place(s): an optional header or cookie",
        "left out in 1 place(s): all but the first alternative of a `oneOf` or `anyOf` in a request",
        "left out in 1 place(s): a choice among schemas, which stands as Json",
    ]
    assert "--target http://localhost:8000/v2 " in done.stdout
    model = load(tmp_path / "spec")
    command = model.commands["cafe.api.PourACup"]
    assert [each.name for each in command.input] == ["litres", "milk", "saucer", "loop"]
    assert [each.name for each in command.response] == ["id", "litres", "milk", "saucer", "loop"]
    litres, milk = command.input[:2]
    assert [each.text for each in model.types[litres.type.name].body.invariants] == [
        "value > 0",
        "value <= 0.5",
    ]
    assert milk.presence == "null_when_absent"
    assert [each.naming.wire for each in model.types[milk.type.of.name].body.variants] == ["no", 'a": b']


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"swagger": "2.0"}, "Swagger 2.0"),
        ({"openapi": "3.2.0", "paths": {}}, "3.0 or 3.1"),
        ("[]", "not an OpenAPI document"),
        ('{"openapi":\n"3.1.0",,}', "api.json:2: not valid JSON"),
        ("openapi: 3.1.0\npaths: {\n", "api.json:3: not valid YAML"),
        ({"openapi": "3.1.0", "paths": {"/a": {"get": 1}, "/b": []}}, "no operation that can be drafted"),
    ],
)
def test_a_document_that_is_refused_writes_nothing(tmp_path, document, words):
    done = drafted(tmp_path, document)
    assert done.exit_code == 1
    assert words in done.stderr
    assert not (tmp_path / "spec").exists()


def test_a_document_at_a_url(tmp_path):
    with served(
        Service(lambda request: (200, OLDER.encode()) if request.path == "/api.yaml" else (404, {}))
    ) as url:
        missing, found = (
            ess("init", tmp_path, "--openapi", f"{url}/{name}.yaml") for name in ("other", "api")
        )
    assert "status 404" in missing.stderr
    assert f"--target {url}/v2 " in found.stdout


def test_a_draft_replaces_no_file(tmp_path):
    (tmp_path / "spec").mkdir()
    (tmp_path / "spec/http.yaml").write_text("mine")
    assert drafted(tmp_path, OLDER).exit_code == 1
    assert [each.read_text() for each in (tmp_path / "spec").iterdir()] == ["mine"]
