package config

import "strings"

// schemaURL is where editors fetch the schema from.
const schemaURL = "https://raw.githubusercontent.com/gotune/gotune/main/docs/gotune.schema.json"

type object = map[string]any

var (
	anyScalar    = object{"type": []string{"string", "number", "boolean"}}
	oneOrMany    = object{"anyOf": []object{{"type": "string"}, listOf(anyScalar)}}
	switchSchema = object{"enum": []any{true, false, "yes", "no", "on", "off"}}
)

func listOf(item object) object { return object{"type": "array", "items": item} }

func mapOf(value object) object {
	return object{"type": []string{"object", "null"}, "additionalProperties": value}
}

func described(schema object, about string) object {
	about = strings.NewReplacer("`", "", "; repeatable", "").Replace(about)
	with := object{"description": strings.ToUpper(about[:1]) + about[1:] + "."}
	for key, value := range schema {
		with[key] = value
	}
	return with
}

func fieldsSchema(fields []field) object {
	properties := object{}
	for _, f := range fields {
		properties[f.key] = described(f.schema, f.about)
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
		return oneOrMany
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
	for _, p := range parts() {
		if p.section == section && p.schema == nil {
			properties[p.key] = described(sectionSchema(p.key), p.about)
		} else if p.section == section {
			properties[p.key] = described(p.schema, p.about)
		}
	}
	return object{"type": []string{"object", "null"}, "properties": properties, "patternProperties": object{"^x-": true}, "additionalProperties": false}
}

// Schema returns the JSON Schema of gotune.yaml, as a value to encode.
func Schema() any {
	schema := sectionSchema("")
	schema["$schema"], schema["$id"], schema["title"] = "http://json-schema.org/draft-07/schema#", schemaURL, "gotune experiment"
	return schema
}
