package meter

// Usage is what is billed.
type Usage struct {
	// Requests, Frames and Jobs are invocations: by HTTP, by a socket's event, and by a queue.
	Requests, Frames, Jobs int
	ReadUnits, WriteUnits  int
	// Queued counts messages sent to a queue, and Posted those sent to a socket.
	Queued, Posted int
}

// List prices in us-east-1, in dollars, before any free tier.
const (
	ConnectionMinute = 0.25e-6
	// EdgeRequest is what CloudFront and its function add to a request.
	EdgeRequest = 1.10e-6

	request, socketMessage = 1.00e-6, 1.00e-6
	readUnit, writeUnit    = 0.125e-6, 0.625e-6
	// An invocation is taken to last 30 ms, at 256 MB.
	invocation = 0.20e-6 + 0.030*0.25*0.0000133334
	// A message is sent, received and deleted.
	queueMessage = 3 * 0.40e-6
)

// Plus adds.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		u.Requests + v.Requests, u.Frames + v.Frames, u.Jobs + v.Jobs,
		u.ReadUnits + v.ReadUnits, u.WriteUnits + v.WriteUnits, u.Queued + v.Queued, u.Posted + v.Posted,
	}
}

// Dollars is its price, without CloudFront.
func (u Usage) Dollars() float64 {
	return float64(u.Requests)*request + float64(u.Frames+u.Posted)*socketMessage + float64(u.Requests+u.Frames+u.Jobs)*invocation +
		float64(u.ReadUnits)*readUnit + float64(u.WriteUnits)*writeUnit + float64(u.Queued)*queueMessage
}
