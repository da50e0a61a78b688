package openapi

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

func newRegistry() huma.Registry {
	huma.DefaultArrayNullable = false
	registry := huma.NewMapRegistry("#/components/schemas/", schemaName)
	for wireType, shownAs := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[wire.Time]():                 reflect.TypeFor[time.Time](),
		reflect.TypeFor[wire.String]():               reflect.TypeFor[*string](),
		reflect.TypeFor[wire.Patch[wire.String]]():   reflect.TypeFor[*string](),
		reflect.TypeFor[wire.Patch[[]wire.String]](): reflect.TypeFor[[]string](),
		reflect.TypeFor[wire.Patch[bool]]():          reflect.TypeFor[bool](),
		reflect.TypeFor[wire.Patch[*bool]]():         reflect.TypeFor[*bool](),
		reflect.TypeFor[wire.Patch[*int]]():          reflect.TypeFor[*int](),

		reflect.TypeFor[wire.Patch[*notification.QuietHours]](): reflect.TypeFor[*notification.QuietHours](),
		reflect.TypeFor[wire.Patch[*protocol.ModelSelection]](): reflect.TypeFor[*protocol.ModelSelection](),
	} {
		registry.RegisterTypeAlias(wireType, shownAs)
	}
	return registry
}

// schemaName tells command.View from device.View.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	subject := path.Base(t.PkgPath())
	aboveModels := strings.Contains(t.PkgPath(), "/functions/") || strings.Contains(t.PkgPath(), "/feature/")
	if aboveModels || slices.Contains([]string{".", "core", "httpapi"}, subject) || strings.EqualFold(name, subject) {
		return name
	}
	return strings.ToUpper(subject[:1]) + subject[1:] + name
}

// behindPointer reports a field that is promoted through an embedded pointer, at any depth.
func behindPointer(t reflect.Type, index []int) bool {
	for depth := 1; depth < len(index); depth++ {
		if t.FieldByIndex(index[:depth]).Type.Kind() == reflect.Pointer {
			return true
		}
	}
	return false
}

// loosen says what the library cannot see: that objects may gain fields, that
// a pointer may be null, and that an embedded pointer's fields may be absent.
func loosen(registry huma.Registry) {
	for name, schema := range registry.Map() {
		schema.AdditionalProperties = nil
		t := registry.TypeFromRef("#/components/schemas/" + name)
		for _, field := range reflect.VisibleFields(t) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := schema.Properties[key]
			if behindPointer(t, field.Index) {
				schema.Required = slices.DeleteFunc(schema.Required, func(required string) bool { return required == key })
			}
			if property != nil && property.Ref != "" && field.Type.Kind() == reflect.Pointer && slices.Contains(schema.Required, key) {
				null := &huma.Schema{Enum: []any{nil}}
				schema.Properties[key] = &huma.Schema{Description: property.Description, AnyOf: []*huma.Schema{{Ref: property.Ref}, null}}
			}
		}
		schema.PrecomputeMessages()
	}
}
