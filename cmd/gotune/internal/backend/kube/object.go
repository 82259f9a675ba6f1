package kube

import "maps"

// An object is a map in a manifest. It is untyped, so that a template keeps the fields that gotune
// does not know.
type object map[string]any

func asObject(v any) (object, bool) {
	switch v := v.(type) {
	case object:
		return v, true
	case map[string]any:
		return v, true
	}
	return nil, false
}

// child returns the object under a key, and puts an empty one there if there is none.
func (o object) child(key string) object {
	c, ok := asObject(o[key])
	if !ok {
		c = object{}
		o[key] = c
	}
	return c
}

// at returns the object at a path of keys, or nil. Unlike child, it changes nothing.
func (o object) at(keys ...string) object {
	for _, key := range keys {
		o, _ = asObject(o[key])
	}
	return o
}

// children returns the objects in the list under a key.
func (o object) children(key string) (all []object) {
	list, _ := o[key].([]any)
	for _, v := range list {
		if c, ok := asObject(v); ok {
			all = append(all, c)
		}
	}
	return all
}

// add appends to the list under a key.
func (o object) add(key string, c object) {
	list, _ := o[key].([]any)
	o[key] = append(list, c)
}

// set sets the fields, replacing any that o has.
func (o object) set(fields object) { maps.Copy(o, fields) }

// fill sets those of the fields that o lacks.
func (o object) fill(fields object) {
	for key, v := range fields {
		if o[key] == nil {
			o[key] = v
		}
	}
}

// without deletes the keys from o, and returns o.
func (o object) without(keys ...string) object {
	for _, key := range keys {
		delete(o, key)
	}
	return o
}

// clone returns a deep copy, which is never nil.
func (o object) clone() object {
	c := object{}
	for key, v := range o {
		c[key] = cloneValue(v)
	}
	return c
}

func cloneValue(v any) any {
	if o, ok := asObject(v); ok {
		return o.clone()
	}
	list, ok := v.([]any)
	if !ok {
		return v
	}
	c := make([]any, len(list))
	for i := range list {
		c[i] = cloneValue(list[i])
	}
	return c
}
