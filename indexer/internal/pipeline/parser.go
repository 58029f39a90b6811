package pipeline

import "github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"

// Parser is a Renderer whose Event is the parsed one.
type Parser struct{ *Renderer }

// Parser gives the renderer's view of the parsed event.
func (r *Renderer) Parser() *Parser { return &Parser{r} }

// Event is Renderer.Parsed.
func (p *Parser) Event() *step.Event { return p.Parsed() }

// Binding is Renderer.Stream.
func (p *Parser) Binding() *Stream { return p.Stream() }
