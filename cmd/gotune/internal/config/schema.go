package config

import (
	"maps"
	"strings"
)

// schemaURL is where editors fetch the schema from.
const schemaURL = "https://raw.githubusercontent.com/gotune/gotune/main/docs/gotune.schema.json"

type object = map[string]any

var (
	anyString    = object{"type": "string"}
	anyScalar    = object{"type": []string{"string", "number", "boolean"}}
	oneOrMany    = anyOf(anyString, listOf(anyScalar))
	switchSchema = object{"enum": []any{true, false, "yes", "no", "on", "off"}}
)

func anyOf(schemas ...object) object { return object{"anyOf": schemas} }

func listOf(item object) object { return object{"type": "array", "items": item} }

func mapOf(value object) object {
	return object{"type": []string{"object", "null"}, "additionalProperties": value}
}

// described returns a copy of schema that has a flag's usage as its description.
func described(schema object, usage string) object {
	usage = strings.NewReplacer("`", "", "; repeatable", "").Replace(usage)
	schema = maps.Clone(schema)
	schema["description"] = strings.ToUpper(usage[:1]) + usage[1:] + "."
	return schema
}

func fieldsSchema(fields []field) object {
	properties := object{}
	for _, f := range fields {
		properties[f.key] = described(f.schema, f.description)
	}
	return object{"type": "object", "properties": properties, "additionalProperties": false}
}

func (o Option) schema() object {
	switch {
	case o.OnlyChoices:
		return object{"enum": o.Choices}
	case o.Choices != nil:
		return object{"type": "string", "examples": o.Choices}
	case o.Type == Count:
		return object{"type": []string{"integer", "string"}, "minimum": 0, "pattern": `^\d+$`}
	case o.Type == Switch:
		return switchSchema
	case o.Type == List:
		return anyOf(object{"type": []string{"string", "integer"}}, listOf(anyScalar))
	}
	return object{"type": []string{"string", "number"}}
}

func sectionSchema(section string) object {
	properties := object{}
	for _, o := range Options {
		if o.Section == section && !o.FlagOnly {
			properties[o.key()] = described(o.schema(), o.Usage)
		}
	}
	for _, p := range structuredKeys() {
		if p.section == section && p.schema == nil {
			properties[p.key] = described(sectionSchema(p.key), p.description)
		} else if p.section == section {
			properties[p.key] = described(p.schema, p.description)
		}
	}
	return object{
		"type": []string{"object", "null"}, "properties": properties,
		"patternProperties": object{"^x-": true}, "additionalProperties": false,
	}
}

// Schema returns the JSON Schema of gotune.yaml, as a value to encode.
func Schema() any {
	schema := sectionSchema("")
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["$id"] = schemaURL
	schema["title"] = "gotune experiment"
	return schema
}
