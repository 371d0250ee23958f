"""What a constraint tells of where its references led."""

import json
import pickle

import localgen


def saved(folder, **schemas):
    for name, schema in schemas.items():
        (folder / f"{name}.json").write_text(json.dumps(schema))
    return localgen.json_schema(folder / ".." / folder.name / "main.json")


def test_a_reference_becomes_its_target_and_data_stays_data():
    leaf = {"$anchor": "leaf", "const": {"$ref": "#"}}
    members = {"next": {"$ref": "#"}, "default": {"$ref": "#leaf"}, "$ref": {"$ref": "#/components/list"}}
    schema = {"properties": members, "$defs": {"leaf": leaf}, "components": {"list": {"items": {"$ref": "#leaf"}}}}
    constraint = localgen.json_schema(schema)
    resolved = constraint.resolved_schema
    assert resolved["properties"]["next"]["$ref"] is resolved
    assert resolved["properties"]["default"]["$ref"] == leaf
    assert resolved["properties"]["$ref"]["$ref"] == {"items": {"$ref": leaf}}
    resolved.clear()
    assert constraint.resolved_schema.keys() == schema.keys()
    assert (constraint.schema, constraint.referenced_files) == (schema, ())


def test_what_leads_to_no_part_of_the_schema_stays_a_text():
    schema = {"items": {"$ref": "http://json-schema.org/draft-07/schema#"}, "$defs": {"unused": {"$ref": "#/nowhere"}}}
    assert localgen.json_schema(schema).resolved_schema == schema


def test_files_are_found_by_name_and_by_id_and_outlive_the_disk(tmp_path):
    members = {"a": {"$ref": "https://example.com/s/a.json"}, "b": {"$ref": "b.json"}}
    constraint = saved(
        tmp_path,
        main={"$id": "https://example.com/s/main.json", "properties": members},
        a={"type": "null"},
        b={"anyOf": [{"$ref": "c.json"}, {"type": "array", "items": {"$ref": "main.json"}}]},
        c={"type": "integer"},
        unrelated={},
    )
    for path in tmp_path.iterdir():
        path.unlink()
    for each in (constraint, pickle.loads(pickle.dumps(constraint))):
        assert [path.name for path in each.referenced_files] == ["b.json", "c.json", "a.json"]
        assert each.resolved_schema["properties"]["a"]["$ref"] == {"type": "null"}


def test_other_kinds_have_no_references():
    assert (localgen.regex("a").resolved_schema, localgen.regex("a").referenced_files) == (None, ())
