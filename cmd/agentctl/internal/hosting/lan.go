package hosting

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"slices"

	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/settings"
)

var errNoLAN = errors.New("this machine has no private address on a local network. Join one, name the address with --addr, or use --tunnel or --tailscale")

// virtualInterface matches what containers, virtual machines and VPNs add, which no phone can reach.
var virtualInterface = lazy.Regexp(
	`(?i)^(docker|br-|bridge\d{3}|veth|virbr|vmnet|vmware|vboxnet|virtualbox|lx[cd]br|incusbr|podman|cni|flannel|u?tun|tap|wg|zt|tailscale)`,
)

// interfaceAddr is one address of a network interface.
type interfaceAddr struct {
	name  string
	flags net.Flags
	addr  netip.Addr
}

// lanURL is how the local network reaches a server that listens on this address.
func lanURL(listening netip.AddrPort) (_ string, err error) {
	addr := listening.Addr().Unmap()
	if addr.IsUnspecified() {
		addr, err = chooseLAN(interfaceAddrs())
	}
	return "http://" + netip.AddrPortFrom(addr, listening.Port()).String(), err
}

// discoveryURL is what boards that look for a gateway are told. It is empty when they must be told nothing.
func discoveryURL(s settings.Settings, listening netip.AddrPort) string {
	addr := listening.Addr().Unmap()
	if !bool(s.Discovery) || s.DeploymentMode == "cloud" || (!addr.IsUnspecified() && !addr.IsPrivate()) {
		return ""
	}
	if s.RequireTLS {
		return string(s.PublicBaseURL) // the plain address would refuse them
	}
	if address, err := lanURL(listening); err == nil {
		return address
	}
	return ""
}

func interfaceAddrs() (all []interfaceAddr) {
	interfaces, _ := net.Interfaces() // what cannot be listed cannot be chosen
	for _, each := range interfaces {
		addrs, _ := each.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				all = append(all, interfaceAddr{each.Name, each.Flags, prefix.Addr()})
			}
		}
	}
	return all
}

// chooseLAN picks a private IPv4 address of a real interface, in the range that homes use most.
func chooseLAN(all []interfaceAddr) (netip.Addr, error) {
	usable := slices.DeleteFunc(all, func(a interfaceAddr) bool {
		return a.flags&(net.FlagRunning|net.FlagPointToPoint|net.FlagLoopback) != net.FlagRunning ||
			!a.addr.Is4() || !a.addr.IsPrivate() || virtualInterface().MatchString(a.name)
	})
	if len(usable) == 0 {
		return netip.Addr{}, errNoLAN
	}
	rank := func(a interfaceAddr) int { return slices.Index([]byte{192, 10, 172}, a.addr.As4()[0]) }
	return slices.MinFunc(usable, func(a, b interfaceAddr) int { return cmp.Compare(rank(a), rank(b)) }).addr, nil
}
