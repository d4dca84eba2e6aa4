"""The generated JSON Schema files, as a client in another language would use them."""

import json

from jsonschema import Draft202012Validator

from ladderline.schemas.generate import FOLDER


def validator_for(name):
    return Draft202012Validator(json.loads((FOLDER / f"{name}.schema.json").read_text("utf-8")))
