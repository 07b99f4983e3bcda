package main

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

// words spells an identifier as lower-case words.
func words(name string) string {
	name = strings.ToLower(camelHump.ReplaceAllString(name, "$1 $2"))
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' || r == ' ' }), " ")
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func title(text string) string {
	parts := strings.Split(text, " ")
	for i := range parts {
		parts[i] = capital(parts[i])
	}
	return strings.Join(parts, " ")
}

func plain(text string) string  { return text }
func snake(text string) string  { return strings.ReplaceAll(text, " ", "_") }
func kebab(text string) string  { return strings.ReplaceAll(text, " ", "-") }
func shout(text string) string  { return strings.ToUpper(snake(text)) }
func pascal(text string) string { return strings.ReplaceAll(title(text), " ", "") }

func camel(text string) string {
	first, rest, _ := strings.Cut(text, " ")
	return first + pascal(rest)
}

// Styles are repeated by how common they are.
var (
	labelStyles = []func(string) string{snake, snake, snake, snake, plain, plain, plain, title, capital, kebab, shout, pascal}
	nameStyles  = []func(string) string{snake, snake, snake, snake, snake, camel, title}
)
