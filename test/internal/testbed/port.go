package testbed

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// A port is a TCP port on loopback.
type port int32

func (p port) String() string { return "127.0.0.1:" + strconv.Itoa(int(p)) }

var portsGiven sync.Map

// freePort returns a port that nothing listens on. It stays below the range of outgoing connections, one of which
// could otherwise take it before its server starts, or while that server restarts.
func freePort() port {
	for {
		p := port(10000 + rand.IntN(20000))
		if _, given := portsGiven.LoadOrStore(p, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", p.String()); err == nil && listener.Close() == nil {
			return p
		}
	}
}

// FreeAddress returns one on loopback that nothing listens on.
func FreeAddress() string { return freePort().String() }
