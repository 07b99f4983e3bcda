package schema

import (
	"net/url"
	"strings"

	"deg/schema/internal/jsontree"
)

// referenceIndex finds the targets of references in constant time.
type referenceIndex struct {
	children map[childKey]*jsontree.Node
	named    map[string]*jsontree.Node   // by $id, and by $id and anchor
	base     map[*jsontree.Node]*url.URL // of each $ref
}

type childKey struct {
	parent *jsontree.Node
	key    string
}

// add indexes n. A longer $id than maxID is not indexed, which bounds the cost of resolving relative ones.
func (x *referenceIndex) add(n *jsontree.Node, base *url.URL) {
	const maxID = 512
	for _, keyword := range n.Children {
		if keyword.Kind != jsontree.String || keyword.Key != "$id" && keyword.Key != "id" {
			continue
		}
		if id, err := base.Parse(keyword.Text); err == nil && len(id.String()) <= maxID {
			x.name(id, n)
			base = withFragment(id, "")
			x.name(base, n)
		}
	}
	for _, child := range n.Children {
		x.children[childKey{n, child.Key}] = child
		switch {
		case child.Kind != jsontree.String:
			x.add(child, base)
		case child.Key == "$ref":
			x.base[child] = base
		case child.Key == "$anchor":
			x.name(withFragment(base, child.Text), n)
		}
	}
}

func (x *referenceIndex) name(id *url.URL, n *jsontree.Node) {
	if x.named[id.String()] == nil {
		x.named[id.String()] = n
	}
}

func withFragment(address *url.URL, fragment string) *url.URL {
	changed := *address
	changed.Fragment, changed.RawFragment = fragment, ""
	return &changed
}

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

func (x *referenceIndex) follow(n *jsontree.Node, pointer string) *jsontree.Node {
	for _, key := range strings.Split(pointer, "/")[1:] {
		n = x.children[childKey{n, pointerUnescaper.Replace(key)}]
	}
	return n
}

// resolve returns the schema that a $ref names, or nil after an error.
func (d *reader) resolve(ref *jsontree.Node) *jsontree.Node {
	if !d.expect(ref, jsontree.String, "a string") {
		return nil
	}
	if d.index == nil {
		base := &url.URL{Scheme: "schema", Path: "/"}
		d.index = &referenceIndex{map[childKey]*jsontree.Node{}, map[string]*jsontree.Node{base.String(): d.root}, map[*jsontree.Node]*url.URL{}}
		d.index.add(d.root, base)
	}
	var target *jsontree.Node
	if address, err := d.index.base[ref].Parse(ref.Text); err == nil {
		target = d.index.named[address.String()]
		if strings.HasPrefix(address.Fragment, "/") {
			target = d.index.follow(d.index.named[withFragment(address, "").String()], address.Fragment)
		}
	}
	// Generators that give every definition an id still mean pointers to start at the root.
	if target == nil && strings.HasPrefix(ref.Text, "#/") {
		target = d.index.follow(d.root, ref.Text)
	}
	r, met := d.rules[target]
	switch {
	case target == nil && strings.HasPrefix(ref.Text, "#"):
		d.fail(InvalidSchema, ref, "this $ref names nothing in the schema")
	case target == nil:
		d.fail(UnsupportedSchema, ref, "other documents are never fetched; copy the schema into $defs and refer to it there")
	case met && r == nil:
		d.fail(UnsupportedSchema, ref, recursive)
		return nil
	}
	return target
}
