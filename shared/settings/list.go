package settings

import (
	"reflect"
	"strings"
)

// Setting describes one variable, from its field's tags.
type Setting struct {
	Name, Default, Doc string
	// Field is its name in Settings.
	Field string
	// Parameter sets it in template.yaml. The tag aws gives another name, or "stack" or "unused" for none.
	Parameter string
	// FromStack is true when the template supplies the value.
	FromStack bool
}

// All lists the settings in the order of their fields.
func All() (all []Setting) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Settings]()) {
		setting := Setting{Name: field.Tag.Get("env"), Default: field.Tag.Get("envDefault"), Doc: field.Tag.Get("doc"), Field: field.Name}
		if setting.Name == "" {
			continue
		}
		switch onAWS := field.Tag.Get("aws"); onAWS {
		case "stack", "unused":
			setting.FromStack = onAWS == "stack"
		case "":
			for word := range strings.SplitSeq(setting.Name, "_") {
				setting.Parameter += word[:1] + strings.ToLower(word[1:])
			}
		default:
			setting.Parameter = onAWS
		}
		all = append(all, setting)
	}
	return all
}
