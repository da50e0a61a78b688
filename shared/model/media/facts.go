package media

// Facts is what a file says about itself. What it does not say is zero.
type Facts struct {
	ContentType   string
	Width, Height int
	// Seconds may fall short by the last fragment of a streamed file.
	Seconds              float64
	SampleRate, Channels int
}

// Inspector reads a whole file, as inspect.File does. It is passed in, since the
// libraries of the formats would load at the start of every function that imports them.
type Inspector func(data []byte) (Facts, error)
