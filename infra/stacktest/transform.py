"""Prints template.yaml as JSON, after SAM's transform."""

import json
import sys
from pathlib import Path

from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

template = yaml_parse(Path(sys.argv[1]).read_text(encoding="utf-8"))
for resource in template["Resources"].values():
    # sam deploy uploads each function first.
    if "CodeUri" in resource.get("Properties", {}):
        resource["Properties"]["CodeUri"] = "s3://code/" + resource["Properties"]["CodeUri"]
json.dump(Translator({}, Parser()).translate(template, {}), sys.stdout)
