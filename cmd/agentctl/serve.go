package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"agentcontroller/infra/local"
	"agentcontroller/infra/memory"
	"agentcontroller/shared/app"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/settings"
)

// storage says where a gateway's data is.
type storage struct{ dataDir, platform string }

func (s *storage) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&s.dataDir, "data", defaultDataDir(), "the gateway's data folder")
	command.Flags().StringVar(&s.platform, "platform", "embedded", "embedded, or aws to use TABLE_NAME, BUCKET_NAME and WORK_QUEUE_URL")
}

func newBase() (wiring.Base, error) {
	loaded, err := settings.Load(os.Environ())
	return wiring.Base{Settings: loaded, Clock: clockwork.NewRealClock(), Log: newLog()}, err
}

func (s *storage) open(ctx context.Context) (gateway *app.App, release func() error, err error) {
	base, err := newBase()
	if err != nil {
		return nil, nil, err
	}
	switch strings.ToLower(strings.TrimSpace(s.platform)) {
	case "embedded":
		return wiring.Embedded(ctx, base, s.dataDir)
	case "aws":
		gateway, err = wiring.AWS(ctx, base)
		return gateway, func() error { return nil }, err
	default:
		return nil, nil, misuse("--platform must be embedded or aws")
	}
}

type serveFlags struct {
	storage
	reachFlags
}

func (f *serveFlags) addFlags(command *cobra.Command) {
	f.storage.addFlags(command)
	f.reachFlags.addFlags(command)
}

func serveCommand() *cobra.Command {
	var flags serveFlags
	command := &cobra.Command{Use: "serve", Short: "Run the gateway and its workers", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		h, err := flags.host(ctx)
		if err != nil {
			return err
		}
		defer h.close()
		h.sayAddresses()
		signedIn, err := h.gateway.Accounts.SignedIn(ctx, h.owner.UserID)
		if err == nil && !signedIn {
			err = h.invite(ctx, "")
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		return h.serve(ctx)
	})
	flags.addFlags(command)
	return command
}

// host is a gateway that is ready to serve.
type host struct {
	gateway  *app.App
	server   *local.Server
	listener net.Listener
	// loopback is there when listener speaks HTTPS.
	loopback net.Listener
	direct   *directHost
	dataDir  string
	// url reaches it from this machine.
	url string
	// owner is the account of whoever runs it.
	owner audit.Actor
	close func()
}

func (f *serveFlags) host(ctx context.Context) (*host, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	gateway, release, err := f.open(ctx)
	if errors.Is(err, wiring.ErrInUse) {
		return nil, fmt.Errorf("another agentctl is serving %s. Stop it, or choose another folder with --data", f.dataDir)
	}
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listenAddr(gateway.Settings))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w. Choose another address with --addr", err), release())
	}
	h := &host{gateway: gateway, server: local.New(gateway), listener: listener, dataDir: f.dataDir, url: localURL(listener.Addr().String())}
	h.server.DataDir = f.dataDir
	h.server.Grace = httpapi.Timeout
	h.close = func() {
		for _, listener := range h.listeners() {
			_ = listener.Close() // Serve may have
		}
		withdrawOperatorLogin(f.dataDir)
		h.unshare(context.WithoutCancel(ctx))
		if err := release(); err != nil {
			gateway.Log.Error("Cannot close the data folder.", "error", err)
		}
	}
	err = h.reach(ctx, f.reachFlags)
	if err == nil {
		err = gateway.Settings.CheckProduction()
	}
	if err == nil {
		h.direct = newDirectHost(gateway, h.url, f.dataDir)
		gateway.Machines.Direct = h.direct
		err = h.despiteFullDisk(h.leaveCredentials(ctx), "the command line's credentials")
	}
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *host) listeners() []net.Listener {
	if h.loopback != nil {
		return []net.Listener{h.listener, h.loopback}
	}
	return []net.Listener{h.listener}
}

// localURL is how this machine reaches a server that listens on addr.
func localURL(addr string) string {
	if name, port, _ := net.SplitHostPort(addr); net.ParseIP(name).IsUnspecified() {
		addr = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + addr
}

// serve runs the gateway, its discovery and the connectors of its direct environments, until ctx ends.
func (h *host) serve(ctx context.Context) error {
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	slow := time.AfterFunc(math.MaxInt64, func() {
		note("Finishing what has begun, for up to %s. A second signal ends it at once.", h.server.Grace)
	})
	defer slow.Stop()
	defer context.AfterFunc(ctx, func() { slow.Reset(time.Second) })()
	beside.Go(func() { h.direct.run(ctx) })
	beside.Go(func() { memory.Manage(ctx) })
	listening := h.listener.Addr().(*net.TCPAddr).AddrPort()
	if address := discoveryURL(h.gateway.Settings, listening); address != "" {
		beside.Go(func() { h.server.AnswerDiscovery(ctx, "", address, listening.Port()) })
	}
	return h.server.Serve(ctx, h.listeners()...)
}
