package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest nesting that Parse accepts.
const MaxDepth = 128

// ErrTooDeep reports nesting beyond MaxDepth.
var ErrTooDeep = fmt.Errorf("nested more than %d levels deep", MaxDepth)

// Parse reads one JSON value. Repeated keys, invalid UTF-8 and lone surrogates are errors.
func Parse(raw []byte) (*Node, error) {
	p := parser{decoder: jsontext.NewDecoder(bytes.NewBuffer(raw)), batch: min(len(raw)/8+1, 256)}
	root, err := p.value(nil, "")
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	}
	if err != nil {
		return nil, err
	}
	end := p.decoder.InputOffset()
	if _, err := p.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("text follows the value after offset %d", end)
	}
	return root, nil
}

type parser struct {
	decoder *jsontext.Decoder
	spare   []Node // allocated batch nodes at a time
	batch   int
}

func (p *parser) value(parent *Node, key string) (*Node, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if len(p.spare) == 0 {
		p.spare = make([]Node, p.batch)
	}
	n := &p.spare[0]
	p.spare = p.spare[1:]
	n.Parent, n.Key = parent, key
	switch token.Kind() {
	case 't', 'f':
		n.Kind, n.Text = Bool, token.String()
	case '0':
		n.Kind, n.Text = Number, token.String()
	case '"':
		n.Kind, n.Text = String, token.String()
	case '[':
		n.Kind = Array
		return n, p.children(n)
	case '{':
		n.Kind = Object
		return n, p.children(n)
	default:
		n.Kind = Null
	}
	return n, nil
}

func (p *parser) children(n *Node) error {
	if p.decoder.StackDepth() > MaxDepth {
		return ErrTooDeep
	}
	for closing := jsontext.Kind(n.Brackets()[1]); p.decoder.PeekKind() != closing; {
		var key string
		if n.Kind == Object {
			name, err := p.decoder.ReadToken()
			if err != nil {
				return err
			}
			key = name.String()
		} else {
			key = strconv.Itoa(len(n.Children))
		}
		child, err := p.value(n, key)
		if err != nil {
			return err
		}
		n.Children = append(n.Children, child)
	}
	_, err := p.decoder.ReadToken()
	return err
}
