package factory_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/model/factory"
)

const seed = "key,type,encoding,value\nagentctl,namespace,,\ndev_id,data,string,dev_1\ndev_secret,data,string,s3\nroot_ca,data,string,\"one\ntwo\"\n"

func TestASeedIsReadAsSpreadsheetsSaveIt(t *testing.T) {
	for name, saved := range map[string]string{
		"as written":    seed,
		"semicolons":    strings.ReplaceAll(seed, ",", ";"),
		"Excel's hint":  "sep=;\n" + strings.ReplaceAll(seed, ",", ";"),
		"tabs":          strings.ReplaceAll(seed, ",", "\t"),
		"CR":            strings.ReplaceAll(seed, "\n", "\r"),
		"BOM and CRLF":  "\uFEFF" + strings.ReplaceAll(seed, "\n", "\r\n"),
		"a comment":     "# Desk\n\n" + seed + ",,,\n",
		"a short row":   strings.Replace(seed, "namespace,,", "namespace", 1),
		"moved columns": "\"Value\"; KEY ;note\ndev_1;dev_id;x\n s3 ;dev_secret;\n\"one\ntwo\";root_ca;\n",
	} {
		values, err := factory.ReadSeed(saved)
		assert.NoError(t, err, name)
		assert.Subset(t, values, map[string]string{"dev_id": "dev_1", "dev_secret": "s3", "root_ca": "one\ntwo"}, name)
	}
}

func TestABadSeedNamesItsFault(t *testing.T) {
	for cause, saved := range map[string]string{
		"not UTF-8":                       "\xff\xfek\x00e\x00y\x00",
		"columns key and value":           strings.ReplaceAll(seed, ",", "|"),
		"no value for the key dev_secret": strings.Replace(seed, "s3", "", 1),
		"line 5":                          strings.TrimSuffix(seed, "\"\n"),
	} {
		_, err := factory.ReadSeed(saved)
		assert.ErrorContains(t, err, cause)
	}
}
