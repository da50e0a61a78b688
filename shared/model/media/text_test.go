package media_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/model/media"
)

func TestSpeechIsTidiedAndCodeIsLeftAlone(t *testing.T) {
	for raw, want := range map[string]string{
		"  run the\r\n tests ":                   "Run the tests.",
		"hello , world":                          "Hello, world.",
		"build -t app . --json id,title":         "build -t app . --json id,title",
		"run ruff check .":                       "run ruff check .",
		"run find src ! -name x":                 "run find src ! -name x",
		"list pid,comm for me":                   "List pid,comm for me.",
		"élan vital":                             "Élan vital.",
		"запусти тесты":                          "Запусти тесты.",
		"run test 42":                            "Run test 42.",
		"is it done?":                            "Is it done?",
		"main.go needs v1.2":                     "main.go needs v1.2",
		"open main.go and bump to v1.2 please":   "Open main.go and bump to v1.2 please.",
		"call fmt.Println in README.MD":          "Call fmt.Println in README.MD",
		"see https://example.com/A.B?q=a,b&X=1":  "See https://example.com/A.B?q=a,b&X=1",
		"https://example.com:8080/a is down":     "https://example.com:8080/a is down.",
		"run test:unit on std::vector and 1,000": "Run test:unit on std::vector and 1,000",
		"cat .env then cd .. then git add .":     "cat .env then cd .. then git add .",
		"iPhone first":                           "iPhone first.",
		"请运行测试，然后修复main.go。":                     "请运行测试，然后修复main.go。",
		"你好,世界":                                  "你好,世界",
		"运行 npm test":                            "运行 npm test",
		"请运行测试\n 然后提交":                           "请运行测试然后提交",
		" [BLANK_AUDIO]\n":                       "",
	} {
		got := media.Normalize(raw)
		assert.Equal(t, want, got)
		assert.Equal(t, want, media.Normalize(got), "a second pass changes nothing")
		assert.True(t, media.Compare(raw, got).ContentPreserved, raw)
	}
}

func TestACutTranscriptIsNotPreserved(t *testing.T) {
	raw := strings.Repeat("word ", 2500)
	change := media.Compare(raw, media.Normalize(raw))
	assert.Equal(t, media.Change{Changed: true, RawLength: 12_500, NormalizedLength: 12_000, FirstDivergenceIndex: new(9600)}, change)
}
