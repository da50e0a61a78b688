package local

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"agentcontroller/shared/httpapi"
)

// firstByteWait is what a stopping server gives a connection that has not asked for anything yet. Browsers keep such spares.
const firstByteWait = 500 * time.Millisecond

// Serve answers on the listeners and runs the workers until ctx ends. Then it drains: it takes nothing
// new, and gives what has begun until Grace is over. Sockets close last, since requests wait for connectors.
func (s *Server) Serve(ctx context.Context, listeners ...net.Listener) error {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer s.sockets.Wait()
	defer end()
	group, ctx := errgroup.WithContext(ctx)
	s.serving = ctx
	s.life = life
	var silent sync.Map
	server := &http.Server{
		Handler: http.HandlerFunc(s.route), BaseContext: func(net.Listener) context.Context { return life }, ConnContext: noteConnection,
		ReadTimeout: clientTimeout, WriteTimeout: clientTimeout, ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: maxHeadBytes,
		ErrorLog: slog.NewLogLogger(s.gateway.Log.Handler(), slog.LevelDebug), // every port scan fails a handshake
		ConnState: func(conn net.Conn, state http.ConnState) {
			s.connections.follow(conn, state)
			silent.Delete(conn)
			if state == http.StateNew {
				silent.Store(conn, nil)
			}
		},
	}
	server.RegisterOnShutdown(func() {
		select {
		case <-time.After(firstByteWait):
		case <-life.Done():
		}
		for conn := range silent.Range {
			_ = conn.(net.Conn).Close()
		}
	})
	s.pollQueues(ctx)
	s.workers.Go(func() { s.tickEachMinute(ctx) })
	awaitRoom := func() {
		s.requestSlots.awaitRoom(ctx)
		s.relaySlots.awaitRoom(ctx)
	}
	for _, listener := range listeners {
		group.Go(func() error {
			if err := server.Serve(pace(life, listener, awaitRoom)); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		})
	}
	<-ctx.Done()
	defer time.AfterFunc(s.Grace, end).Stop()
	if server.Shutdown(life) != nil {
		_ = server.Close() // what is cut off was not acknowledged
	}
	s.workers.Wait()
	return group.Wait()
}

func noteConnection(ctx context.Context, conn net.Conn) context.Context {
	ctx = context.WithValue(ctx, connectionKey{}, conn)
	if _, encrypted := conn.(*tls.Conn); encrypted {
		return httpapi.OverTLS(ctx)
	}
	return ctx
}
